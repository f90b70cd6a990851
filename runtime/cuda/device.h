/* An engine on one GPU: its kernels and weights, loaded once and shared by its sessions there. */
#ifndef GOPT_RUNTIME_CUDA_DEVICE_H
#define GOPT_RUNTIME_CUDA_DEVICE_H

#include "runtime/cuda/driver.h"
#include "runtime/format/reader.h"

#include <pthread.h>

typedef struct GpuDevice {
    struct GpuDevice *next;
    int ordinal, handle;
    CudaDriver cuda;
    CudaContext context; /* the primary one, which the rest of the process shares */
    const EngineGpu *tables;
    CudaModule *modules;
    CudaFunction *kernels;
    CudaAddress weights;
} GpuDevice;

typedef struct GpuIdentity {
    int handle;
    int sm;           /* its compute capability: 86 is 8.6 */
    int shared_bytes; /* the most that a block can have */
} GpuIdentity;

GoptStatus gpu_identify(const CudaDriver *cuda, int ordinal, GpuIdentity *gpu);

/* The GPUs that an engine has been loaded on. */
typedef struct GpuDevices {
    pthread_mutex_t lock;
    GpuDevice *first;
} GpuDevices;

void gpu_devices_init(GpuDevices *devices);
void gpu_devices_release(GpuDevices *devices);
/* Loads the engine on that GPU, unless it is there already. Any thread may call it. */
GoptStatus gpu_devices_get(GpuDevices *devices, const EngineFile *file, int ordinal,
                           const GpuDevice **device);

/* The driver is called only between these two, which leave the caller's own context current. */
GoptStatus gpu_device_enter(const GpuDevice *device);
void gpu_device_leave(const GpuDevice *device);

/* `purpose` names the memory in the message of a failure. */
GoptStatus gpu_device_allocate(const GpuDevice *device, size_t bytes, const char *purpose,
                               CudaAddress *address);

#endif
