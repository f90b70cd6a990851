/* The part of the CUDA driver API that the runtime uses. It is declared here and found with dlopen,
 * so that neither building nor running on a CPU needs anything of NVIDIA's. A test compares these
 * declarations with the toolkit's cuda.h. */
#ifndef GOPT_RUNTIME_CUDA_DRIVER_H
#define GOPT_RUNTIME_CUDA_DRIVER_H

#include "runtime/gopt-runtime.h"

typedef unsigned CudaResult;
typedef unsigned long long CudaAddress;
typedef struct CUctx_st *CudaContext;
typedef struct CUmod_st *CudaModule;
typedef struct CUfunc_st *CudaFunction;
typedef struct CUstream_st *CudaStream;
typedef struct CUgraph_st *CudaGraph;
typedef struct CUgraphExec_st *CudaGraphExec;
typedef struct CUgraphNode_st *CudaGraphNode;

/* CUDA_KERNEL_NODE_PARAMS_v1 */
typedef struct CudaLaunch {
    CudaFunction function;
    unsigned grid[3], block[3], shared_bytes;
    void **parameters, **extra;
} CudaLaunch;

enum {
    CUDA_OK = 0,
    CUDA_OUT_OF_MEMORY = 2,
    CUDA_STUB_LIBRARY = 34,
    CUDA_NO_DEVICE = 100,

    CUDA_DEVICE_MAJOR = 75,
    CUDA_DEVICE_MINOR = 76,
    CUDA_DEVICE_MOST_SHARED_BYTES = 97,
    CUDA_FUNCTION_MOST_SHARED_BYTES = 8,
    CUDA_STREAM_NON_BLOCKING = 1,
    CUDA_CAPTURE_THREAD_LOCAL = 1,
};

/* Each is F(field, symbol, parameters), and returns a CudaResult. */
// clang-format off
#define CUDA_FUNCTIONS(F)                                                                          \
    F(version, cuDriverGetVersion, (int *))                                                        \
    F(init, cuInit, (unsigned))                                                                    \
    F(error_string, cuGetErrorString, (CudaResult, const char **))                                 \
    F(device_count, cuDeviceGetCount, (int *))                                                     \
    F(device, cuDeviceGet, (int *, int))                                                           \
    F(device_attribute, cuDeviceGetAttribute, (int *, unsigned, int))                              \
    F(retain_context, cuDevicePrimaryCtxRetain, (CudaContext *, int))                              \
    F(release_context, cuDevicePrimaryCtxRelease_v2, (int))                                        \
    F(push_context, cuCtxPushCurrent_v2, (CudaContext))                                            \
    F(pop_context, cuCtxPopCurrent_v2, (CudaContext *))                                            \
    F(load_module, cuModuleLoadData, (CudaModule *, const void *))                                 \
    F(unload_module, cuModuleUnload, (CudaModule))                                                 \
    F(find_function, cuModuleGetFunction, (CudaFunction *, CudaModule, const char *))              \
    F(set_function_attribute, cuFuncSetAttribute, (CudaFunction, unsigned, int))                   \
    F(allocate, cuMemAlloc_v2, (CudaAddress *, size_t))                                            \
    F(free, cuMemFree_v2, (CudaAddress))                                                           \
    F(allocate_pinned, cuMemAllocHost_v2, (void **, size_t))                                       \
    F(free_pinned, cuMemFreeHost, (void *))                                                        \
    F(upload, cuMemcpyHtoDAsync_v2, (CudaAddress, const void *, size_t, CudaStream))               \
    F(move, cuMemcpyDtoDAsync_v2, (CudaAddress, CudaAddress, size_t, CudaStream)) \
    F(download, cuMemcpyDtoHAsync_v2, (void *, CudaAddress, size_t, CudaStream))                   \
    F(create_stream, cuStreamCreate, (CudaStream *, unsigned))                                     \
    F(destroy_stream, cuStreamDestroy_v2, (CudaStream))                                            \
    F(synchronize, cuStreamSynchronize, (CudaStream))                                              \
    F(launch_kernel, cuLaunchKernel, (CudaFunction, unsigned, unsigned, unsigned, unsigned,        \
                                      unsigned, unsigned, unsigned, CudaStream, void **, void **)) \
    F(begin_capture, cuStreamBeginCapture_v2, (CudaStream, unsigned))                              \
    F(end_capture, cuStreamEndCapture, (CudaStream, CudaGraph *))                                  \
    F(instantiate, cuGraphInstantiateWithFlags, (CudaGraphExec *, CudaGraph, unsigned long long))  \
    F(launch_graph, cuGraphLaunch, (CudaGraphExec, CudaStream))                                    \
    F(create_graph, cuGraphCreate, (CudaGraph *, unsigned))                                        \
    F(destroy_graph, cuGraphDestroy, (CudaGraph))                                                  \
    F(destroy_graph_exec, cuGraphExecDestroy, (CudaGraphExec))

/* Drivers keep these first versions, but from CUDA 12 on the toolkit declares only their successors. */
#define CUDA_FIRST_VERSIONS(F)                                                                     \
    F(add_launch, cuGraphAddKernelNode,                                                            \
      (CudaGraphNode *, CudaGraph, const CudaGraphNode *, size_t, const CudaLaunch *))             \
    F(patch_launch, cuGraphExecKernelNodeSetParams,                                                \
      (CudaGraphExec, CudaGraphNode, const CudaLaunch *))
// clang-format on

typedef struct CudaDriver {
    void *library;
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define CUDA_FIELD(field, symbol, parameters) CudaResult(*field) parameters;
    CUDA_FUNCTIONS(CUDA_FIELD)
    CUDA_FIRST_VERSIONS(CUDA_FIELD)
#undef CUDA_FIELD
} CudaDriver;

/* Loads the driver, checks its age and starts it. Close it even after a failure. */
GoptStatus cuda_driver_open(CudaDriver *cuda);
void cuda_driver_close(CudaDriver *cuda);

/* GOPT_OK for CUDA_OK; otherwise it fails with "cannot ACTION: the driver's reason". */
GoptStatus cuda_check(const CudaDriver *cuda, CudaResult result, const char *action);

/* Generated code takes device addresses as pointers. */
static inline void *cuda_pointer(CudaAddress address)
{
    return (void *)(uintptr_t)address; // NOLINT(performance-no-int-to-ptr)
}

#endif
