/* Checks that a GPU can run an engine, and puts the engine on it. */
#include "runtime/cuda/device.h"

#include "runtime/status.h"

#include <stdlib.h>
#include <string.h>

enum { SHARED_BYTES_UNASKED = 48 * 1024 };

GoptStatus gpu_device_enter(const GpuDevice *device)
{
    return cuda_check(&device->cuda, device->cuda.push_context(device->context), "use the GPU");
}

void gpu_device_leave(const GpuDevice *device)
{
    CudaContext popped = NULL;
    device->cuda.pop_context(&popped);
}

GoptStatus gpu_device_allocate(const GpuDevice *device, size_t bytes, const char *purpose,
                               CudaAddress *address)
{
    CudaResult result = device->cuda.allocate(address, bytes);
    if (result != CUDA_OK)
        *address = 0;
    if (result == CUDA_OUT_OF_MEMORY)
        return STATUS_FAIL(GOPT_ERROR_MEMORY,
                           "GPU %d has too little free memory for %zu bytes of %s", device->ordinal,
                           bytes, purpose);
    return cuda_check(&device->cuda, result, "allocate memory on the GPU");
}

/* Choosing */

GoptStatus gpu_identify(const CudaDriver *cuda, int ordinal, GpuIdentity *gpu)
{
    int count = 0, major = 0, minor = 0;
    CudaResult result = cuda->device_count(&count);
    if (result == CUDA_OK && (ordinal < 0 || ordinal >= count))
        return STATUS_FAIL(GOPT_ERROR_ARGUMENT, "there is no GPU %d: the driver finds %d", ordinal,
                           count);
    if (result == CUDA_OK)
        result = cuda->device(&gpu->handle, ordinal);
    if (result != CUDA_OK)
        return cuda_check(cuda, result, "find the GPU");
    result = cuda->device_attribute(&major, CUDA_DEVICE_MAJOR, gpu->handle);
    if (result == CUDA_OK)
        result = cuda->device_attribute(&minor, CUDA_DEVICE_MINOR, gpu->handle);
    if (result == CUDA_OK)
        result =
            cuda->device_attribute(&gpu->shared_bytes, CUDA_DEVICE_MOST_SHARED_BYTES, gpu->handle);
    gpu->sm = 10 * major + minor;
    return cuda_check(cuda, result, "ask about the GPU");
}

/* A later GPU runs an earlier one's code, but may have less shared memory. */
static GoptStatus check_capable(const GpuDevice *device, int sm, int shared_bytes)
{
    const EngineGpu *tables = device->tables;
    if (sm < tables->sm)
        return STATUS_FAIL(GOPT_ERROR_UNSUPPORTED,
                           "GPU %d is too old: it is sm_%d, but the engine needs %s; compile the "
                           "model for an earlier target",
                           device->ordinal, sm, tables->target);
    for (int i = 0; i < tables->kernel_count; i++)
        if (tables->kernels[i].shared_bytes > shared_bytes)
            return STATUS_FAIL(GOPT_ERROR_UNSUPPORTED,
                               "the engine, compiled for %s, needs %d bytes of shared memory, but "
                               "GPU %d, an sm_%d, has %d; compile the model for this GPU",
                               tables->target, tables->kernels[i].shared_bytes, device->ordinal, sm,
                               shared_bytes);
    return GOPT_OK;
}

/* Loading */

/* An ELF image must be aligned, which it need not be in the engine's file. */
static bool load_cubin(const CudaDriver *cuda, const EngineGpuModule *code, CudaModule *module)
{
    void *image = code->cubin_bytes ? malloc(code->cubin_bytes) : NULL;
    bool is_loaded = image && cuda->load_module(
                                  module, memcpy(image, code->cubin, code->cubin_bytes)) == CUDA_OK;
    free(image);
    return is_loaded;
}

/* A cubin suits one family of GPUs, and no driver older than its toolkit. PTX suits the rest. */
static GoptStatus load_module(GpuDevice *device, int number)
{
    const EngineGpuModule *code = &device->tables->modules[number];
    CudaModule module = NULL;
    CudaResult result = load_cubin(&device->cuda, code, &module)
                            ? CUDA_OK
                            : device->cuda.load_module(&module, code->ptx);
    if (result == CUDA_OK)
        device->modules[number] = module;
    return cuda_check(&device->cuda, result, "load the engine's kernels");
}

static GoptStatus find_kernel(GpuDevice *device, int number)
{
    const CudaDriver *cuda = &device->cuda;
    const EngineGpuKernel *kernel = &device->tables->kernels[number];
    CudaFunction *function = &device->kernels[number];
    CudaResult result =
        cuda->find_function(function, device->modules[kernel->module], kernel->name);
    if (result == CUDA_OK && kernel->shared_bytes > SHARED_BYTES_UNASKED)
        result = cuda->set_function_attribute(*function, CUDA_FUNCTION_MOST_SHARED_BYTES,
                                              kernel->shared_bytes);
    return cuda_check(cuda, result, "prepare the engine's kernels");
}

/* On a stream of its own, so as not to wait for the rest of the process's work. */
static GoptStatus upload_weights(GpuDevice *device, const void *weights)
{
    const CudaDriver *cuda = &device->cuda;
    size_t bytes = device->tables->weights_bytes;
    if (bytes == 0)
        return GOPT_OK;
    GoptStatus status = gpu_device_allocate(device, bytes, "weights", &device->weights);
    if (status != GOPT_OK)
        return status;
    CudaStream stream = NULL;
    CudaResult result = cuda->create_stream(&stream, CUDA_STREAM_NON_BLOCKING);
    if (result == CUDA_OK) {
        result = cuda->upload(device->weights, weights, bytes, stream);
        if (result == CUDA_OK)
            result = cuda->synchronize(stream);
        cuda->destroy_stream(stream);
    }
    return cuda_check(cuda, result, "copy the weights to the GPU");
}

static GoptStatus load_engine(GpuDevice *device, const EngineFile *file)
{
    const EngineGpu *tables = device->tables;
    device->modules = calloc((size_t)tables->module_count + 1, sizeof(CudaModule));
    device->kernels = calloc((size_t)tables->kernel_count + 1, sizeof(CudaFunction));
    if (!device->modules || !device->kernels)
        return status_out_of_memory();
    GoptStatus status = gpu_device_enter(device);
    if (status != GOPT_OK)
        return status;
    for (int i = 0; status == GOPT_OK && i < tables->module_count; i++)
        status = load_module(device, i);
    for (int i = 0; status == GOPT_OK && i < tables->kernel_count; i++)
        status = find_kernel(device, i);
    if (status == GOPT_OK)
        status = upload_weights(device, file->weights);
    gpu_device_leave(device);
    return status;
}

static GoptStatus open_device(GpuDevice *device, const EngineFile *file)
{
    GpuIdentity gpu = {0};
    GoptStatus status = cuda_driver_open(&device->cuda);
    if (status == GOPT_OK)
        status = gpu_identify(&device->cuda, device->ordinal, &gpu);
    if (status == GOPT_OK)
        status = check_capable(device, gpu.sm, gpu.shared_bytes);
    if (status != GOPT_OK)
        return status;
    device->handle = gpu.handle;
    CudaContext context = NULL;
    CudaResult result = device->cuda.retain_context(&context, device->handle);
    if (result != CUDA_OK)
        return cuda_check(&device->cuda, result, "open the GPU");
    device->context = context;
    return load_engine(device, file);
}

static void destroy_device(GpuDevice *device)
{
    const CudaDriver *cuda = &device->cuda;
    if (device->context && cuda->push_context(device->context) == CUDA_OK) {
        if (device->weights)
            cuda->free(device->weights);
        for (int i = 0; device->modules && i < device->tables->module_count; i++)
            if (device->modules[i])
                cuda->unload_module(device->modules[i]);
        gpu_device_leave(device);
    }
    if (device->context)
        cuda->release_context(device->handle);
    cuda_driver_close(&device->cuda);
    free(device->modules);
    free(device->kernels);
    free(device);
}

/* The list */

void gpu_devices_init(GpuDevices *devices)
{
    pthread_mutex_init(&devices->lock, NULL);
    devices->first = NULL;
}

void gpu_devices_release(GpuDevices *devices)
{
    while (devices->first) {
        GpuDevice *device = devices->first;
        devices->first = device->next;
        destroy_device(device);
    }
    pthread_mutex_destroy(&devices->lock);
}

static GoptStatus add_device(GpuDevices *devices, const EngineFile *file, int ordinal,
                             const GpuDevice **added)
{
    GpuDevice *device = malloc(sizeof *device);
    if (!device)
        return status_out_of_memory();
    *device = (GpuDevice){devices->first, ordinal, .tables = &file->tables.gpu};
    GoptStatus status = open_device(device, file);
    if (status == GOPT_OK)
        *added = devices->first = device;
    else
        destroy_device(device);
    return status;
}

GoptStatus gpu_devices_get(GpuDevices *devices, const EngineFile *file, int ordinal,
                           const GpuDevice **device)
{
    pthread_mutex_lock(&devices->lock);
    *device = devices->first;
    while (*device && (*device)->ordinal != ordinal)
        *device = (*device)->next;
    GoptStatus status = *device ? GOPT_OK : add_device(devices, file, ordinal, device);
    pthread_mutex_unlock(&devices->lock);
    return status;
}
