/* The part of the CUDA driver API that the emulator provides.
 *
 * With EMULATOR_CHECK_API it takes the types from the toolkit's cuda.h instead, so that a
 * declaration or a value that differs from NVIDIA's fails to compile. */
#ifndef EMULATOR_API_H
#define EMULATOR_API_H

#include <stddef.h>

#define CUDA_RESULTS(X)                                                                            \
    X(CUDA_SUCCESS, 0, "no error")                                                                 \
    X(CUDA_ERROR_INVALID_VALUE, 1, "invalid argument")                                             \
    X(CUDA_ERROR_OUT_OF_MEMORY, 2, "out of memory")                                                \
    X(CUDA_ERROR_NOT_INITIALIZED, 3, "initialization error")                                       \
    X(CUDA_ERROR_NO_DEVICE, 100, "no CUDA-capable device is detected")                             \
    X(CUDA_ERROR_INVALID_DEVICE, 101, "invalid device ordinal")                                    \
    X(CUDA_ERROR_INVALID_CONTEXT, 201, "invalid device context")                                   \
    X(CUDA_ERROR_NO_BINARY_FOR_GPU, 209, "no kernel image is available for the device")            \
    X(CUDA_ERROR_INVALID_PTX, 218, "a PTX JIT compilation failed")                                 \
    X(CUDA_ERROR_INVALID_HANDLE, 400, "invalid resource handle")                                   \
    X(CUDA_ERROR_ILLEGAL_STATE, 401, "the operation cannot be performed in the present state")     \
    X(CUDA_ERROR_NOT_FOUND, 500, "named symbol not found")                                         \
    X(CUDA_ERROR_ILLEGAL_ADDRESS, 700, "an illegal memory access was encountered")                 \
    X(CUDA_ERROR_CONTEXT_IS_DESTROYED, 709, "context is destroyed")                                \
    X(CUDA_ERROR_MISALIGNED_ADDRESS, 716, "misaligned address")                                    \
    X(CUDA_ERROR_LAUNCH_FAILED, 719, "unspecified launch failure")                                 \
    X(CUDA_ERROR_NOT_SUPPORTED, 801, "operation not supported")                                    \
    X(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, 900, "not permitted when a stream is capturing")      \
    X(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, 901, "an earlier error invalidated the capture")      \
    X(CUDA_ERROR_STREAM_CAPTURE_IMPLICIT, 906, "the legacy stream would depend on a capture")      \
    X(CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, 908, "the capture began in another thread")

#define CUDA_DEVICE_ATTRIBUTES(X)                                                                  \
    X(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1, )                                              \
    X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 2, )                                                    \
    X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 3, )                                                    \
    X(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 4, )                                                    \
    X(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 5, )                                                     \
    X(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 6, )                                                     \
    X(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 7, )                                                     \
    X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 8, )                                        \
    X(CU_DEVICE_ATTRIBUTE_WARP_SIZE, 10, )                                                         \
    X(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 16, )                                              \
    X(CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING, 41, )                                                \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75, )                                          \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76, )                                          \
    X(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, 97, )

#define CUDA_FUNCTION_ATTRIBUTES(X)                                                                \
    X(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 0, )                                                \
    X(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, 1, )                                                    \
    X(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, 3, )                                                     \
    X(CU_FUNC_ATTRIBUTE_PTX_VERSION, 5, )                                                          \
    X(CU_FUNC_ATTRIBUTE_BINARY_VERSION, 6, )                                                       \
    X(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, 8, )                                        \
    X(CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT, 9, )

#define CUDA_POINTER_ATTRIBUTES(X)                                                                 \
    X(CU_POINTER_ATTRIBUTE_CONTEXT, 1, )                                                           \
    X(CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 2, )                                                       \
    X(CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, 9, )                                                    \
    X(CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, 11, )                                                 \
    X(CU_POINTER_ATTRIBUTE_RANGE_SIZE, 12, )

#define CUDA_JIT_OPTIONS(X)                                                                        \
    X(CU_JIT_ERROR_LOG_BUFFER, 5, )                                                                \
    X(CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, 6, )

#define CUDA_CAPTURE_MODES(X)                                                                      \
    X(CU_STREAM_CAPTURE_MODE_GLOBAL, 0, )                                                          \
    X(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, 1, )                                                    \
    X(CU_STREAM_CAPTURE_MODE_RELAXED, 2, )

#define CUDA_FLAGS(X)                                                                              \
    X(CU_MEMORYTYPE_HOST, 1, )                                                                     \
    X(CU_MEMORYTYPE_DEVICE, 2, )                                                                   \
    X(CU_STREAM_NON_BLOCKING, 1, )

#ifdef EMULATOR_CHECK_API
#include <cuda.h>
#define CUDA_ENUM(Name, LIST) LIST(CUDA_CHECK_VALUE) typedef int Name##_is_checked
#define CUDA_CHECK_VALUE(name, value, text) _Static_assert(name == value, #name);
/* Taking the address fails unless cuda.h has declared this very name. */
#define CUDA_FUNCTION(name, ...)                                                                   \
    CUresult (*const name##_is_checked)(__VA_ARGS__) = name;                                       \
    _Static_assert(sizeof #name == sizeof CUDA_EXPANDED(name), "cuda.h renames " #name)
#define CUDA_EXPANDED(name) #name
#else
#define CUDA_ENUM(Name, LIST) typedef enum { LIST(CUDA_ENUMERATOR) } Name
#define CUDA_ENUMERATOR(name, value, text) name = value,
#define CUDA_FUNCTION(name, ...) __attribute__((visibility("default"))) CUresult name(__VA_ARGS__)
#endif

CUDA_ENUM(CUresult, CUDA_RESULTS);
CUDA_ENUM(CUdevice_attribute, CUDA_DEVICE_ATTRIBUTES);
CUDA_ENUM(CUfunction_attribute, CUDA_FUNCTION_ATTRIBUTES);
CUDA_ENUM(CUpointer_attribute, CUDA_POINTER_ATTRIBUTES);
CUDA_ENUM(CUjit_option, CUDA_JIT_OPTIONS);
CUDA_ENUM(CUstreamCaptureMode, CUDA_CAPTURE_MODES);
CUDA_ENUM(CudaFlag, CUDA_FLAGS);

typedef int CUdevice;
typedef unsigned long long CUdeviceptr;
typedef struct CUctx_st *CUcontext;
typedef struct CUmod_st *CUmodule;
typedef struct CUfunc_st *CUfunction;
typedef struct CUstream_st *CUstream;
typedef struct CUgraph_st *CUgraph;
typedef struct CUgraphExec_st *CUgraphExec;
typedef struct CUgraphNode_st *CUgraphNode;

CUDA_FUNCTION(cuInit, unsigned flags);
CUDA_FUNCTION(cuDriverGetVersion, int *version);
CUDA_FUNCTION(cuGetErrorName, CUresult result, const char **text);
CUDA_FUNCTION(cuGetErrorString, CUresult result, const char **text);

CUDA_FUNCTION(cuDeviceGet, CUdevice *device, int ordinal);
CUDA_FUNCTION(cuDeviceGetCount, int *count);
CUDA_FUNCTION(cuDeviceGetName, char *name, int size, CUdevice device);
CUDA_FUNCTION(cuDeviceGetAttribute, int *value, CUdevice_attribute attribute, CUdevice device);
CUDA_FUNCTION(cuDeviceTotalMem_v2, size_t *size, CUdevice device);

CUDA_FUNCTION(cuDevicePrimaryCtxRetain, CUcontext *context, CUdevice device);
CUDA_FUNCTION(cuDevicePrimaryCtxRelease_v2, CUdevice device);
CUDA_FUNCTION(cuCtxPushCurrent_v2, CUcontext context);
CUDA_FUNCTION(cuCtxPopCurrent_v2, CUcontext *context);
CUDA_FUNCTION(cuCtxSetCurrent, CUcontext context);
CUDA_FUNCTION(cuCtxGetCurrent, CUcontext *context);
CUDA_FUNCTION(cuCtxSynchronize, void);

CUDA_FUNCTION(cuModuleLoadData, CUmodule *module, const void *image);
CUDA_FUNCTION(cuModuleLoadDataEx, CUmodule *module, const void *image, unsigned count,
              CUjit_option *options, void **values);
CUDA_FUNCTION(cuModuleGetFunction, CUfunction *function, CUmodule module, const char *name);
CUDA_FUNCTION(cuModuleUnload, CUmodule module);
CUDA_FUNCTION(cuFuncSetAttribute, CUfunction function, CUfunction_attribute attribute, int value);
CUDA_FUNCTION(cuFuncGetAttribute, int *value, CUfunction_attribute attribute, CUfunction function);
CUDA_FUNCTION(cuLaunchKernel, CUfunction function, unsigned grid_x, unsigned grid_y,
              unsigned grid_z, unsigned block_x, unsigned block_y, unsigned block_z,
              unsigned shared_bytes, CUstream stream, void **arguments, void **extra);

CUDA_FUNCTION(cuMemAlloc_v2, CUdeviceptr *address, size_t size);
CUDA_FUNCTION(cuMemFree_v2, CUdeviceptr address);
CUDA_FUNCTION(cuMemGetInfo_v2, size_t *available, size_t *total);
CUDA_FUNCTION(cuMemAllocHost_v2, void **pointer, size_t size);
CUDA_FUNCTION(cuMemHostAlloc, void **pointer, size_t size, unsigned flags);
CUDA_FUNCTION(cuMemFreeHost, void *pointer);
CUDA_FUNCTION(cuPointerGetAttribute, void *value, CUpointer_attribute attribute,
              CUdeviceptr address);

CUDA_FUNCTION(cuMemcpyHtoD_v2, CUdeviceptr to, const void *from, size_t size);
CUDA_FUNCTION(cuMemcpyDtoH_v2, void *to, CUdeviceptr from, size_t size);
CUDA_FUNCTION(cuMemcpyDtoD_v2, CUdeviceptr to, CUdeviceptr from, size_t size);
CUDA_FUNCTION(cuMemcpyHtoDAsync_v2, CUdeviceptr to, const void *from, size_t size, CUstream stream);
CUDA_FUNCTION(cuMemcpyDtoHAsync_v2, void *to, CUdeviceptr from, size_t size, CUstream stream);
CUDA_FUNCTION(cuMemcpyDtoDAsync_v2, CUdeviceptr to, CUdeviceptr from, size_t size, CUstream stream);
CUDA_FUNCTION(cuMemsetD8_v2, CUdeviceptr to, unsigned char value, size_t count);
CUDA_FUNCTION(cuMemsetD32_v2, CUdeviceptr to, unsigned value, size_t count);
CUDA_FUNCTION(cuMemsetD8Async, CUdeviceptr to, unsigned char value, size_t count, CUstream stream);
CUDA_FUNCTION(cuMemsetD32Async, CUdeviceptr to, unsigned value, size_t count, CUstream stream);

CUDA_FUNCTION(cuStreamCreate, CUstream *stream, unsigned flags);
CUDA_FUNCTION(cuStreamDestroy_v2, CUstream stream);
CUDA_FUNCTION(cuStreamSynchronize, CUstream stream);
CUDA_FUNCTION(cuStreamBeginCapture_v2, CUstream stream, CUstreamCaptureMode mode);
CUDA_FUNCTION(cuStreamEndCapture, CUstream stream, CUgraph *graph);
CUDA_FUNCTION(cuGraphInstantiateWithFlags, CUgraphExec *executable, CUgraph graph,
              unsigned long long flags);
CUDA_FUNCTION(cuGraphLaunch, CUgraphExec executable, CUstream stream);
CUDA_FUNCTION(cuGraphDestroy, CUgraph graph);
CUDA_FUNCTION(cuGraphExecDestroy, CUgraphExec executable);
CUDA_FUNCTION(cuGraphCreate, CUgraph *graph, unsigned flags);

/* Drivers keep these first versions, but cuda.h declares only their successors. */
#ifndef EMULATOR_CHECK_API
typedef struct {
    CUfunction func;
    unsigned gridDimX, gridDimY, gridDimZ, blockDimX, blockDimY, blockDimZ, sharedMemBytes;
    void **kernelParams, **extra;
} CUDA_KERNEL_NODE_PARAMS_v1;

CUDA_FUNCTION(cuGraphAddKernelNode, CUgraphNode *node, CUgraph graph,
              const CUgraphNode *dependencies, size_t count,
              const CUDA_KERNEL_NODE_PARAMS_v1 *launch);
CUDA_FUNCTION(cuGraphExecKernelNodeSetParams, CUgraphExec executable, CUgraphNode node,
              const CUDA_KERNEL_NODE_PARAMS_v1 *launch);
#endif

#endif
