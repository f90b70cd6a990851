// REQUIRES: cuda-toolkit
// RUN: %{plain-cc} -fsyntax-only -Werror -I%{root} -I%{cuda-include} %s
/* The runtime's declarations of the driver API are those of the toolkit. */
#include "runtime/cuda/driver.h"

#include <cuda.h>

#define SAME_TYPE(field, symbol, parameters)                                                       \
    _Static_assert(                                                                                \
        __builtin_types_compatible_p(__typeof__(&symbol), __typeof__(((CudaDriver *)0)->field)),   \
        #symbol);
CUDA_FUNCTIONS(SAME_TYPE)

_Static_assert(sizeof(CudaLaunch) == sizeof(CUDA_KERNEL_NODE_PARAMS_v1) &&
                   offsetof(CudaLaunch, parameters) ==
                       offsetof(CUDA_KERNEL_NODE_PARAMS_v1, kernelParams),
               "CudaLaunch");

#define SAME_NUMBER(ours, theirs) _Static_assert((int)(ours) == (int)(theirs), #theirs)
SAME_NUMBER(CUDA_OK, CUDA_SUCCESS);
SAME_NUMBER(CUDA_OUT_OF_MEMORY, CUDA_ERROR_OUT_OF_MEMORY);
SAME_NUMBER(CUDA_STUB_LIBRARY, CUDA_ERROR_STUB_LIBRARY);
SAME_NUMBER(CUDA_NO_DEVICE, CUDA_ERROR_NO_DEVICE);
SAME_NUMBER(CUDA_DEVICE_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
SAME_NUMBER(CUDA_DEVICE_MINOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
SAME_NUMBER(CUDA_DEVICE_MOST_SHARED_BYTES, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
SAME_NUMBER(CUDA_FUNCTION_MOST_SHARED_BYTES, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
SAME_NUMBER(CUDA_STREAM_NON_BLOCKING, CU_STREAM_NON_BLOCKING);
SAME_NUMBER(CUDA_CAPTURE_THREAD_LOCAL, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
