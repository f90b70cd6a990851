/* Finds the driver, and tells apart the ways in which a machine can lack one that works. */
#include "runtime/cuda/driver.h"

#include "runtime/library.h"
#include "runtime/status.h"

#include <dlfcn.h>

#define LIBRARY "libcuda.so.1"

enum { LEAST_VERSION = 11080 }; /* CUDA 11.8, the first to read the PTX that gopt writes */

static const LibraryFunction functions[] = {
#define CUDA_ROW(field, symbol, parameters) {#symbol, offsetof(CudaDriver, field)},
    CUDA_FUNCTIONS(CUDA_ROW) CUDA_FIRST_VERSIONS(CUDA_ROW){NULL, 0}
#undef CUDA_ROW
};

static GoptStatus no_driver(const char *reason)
{
    return STATUS_FAIL(GOPT_ERROR_UNSUPPORTED,
                       "the engine needs an NVIDIA GPU, but there is no driver (%s); install one, "
                       "or compile the model for the CPU",
                       reason);
}

GoptStatus cuda_driver_open(CudaDriver *cuda)
{
    *cuda = (CudaDriver){.library = library_open(LIBRARY)};
    if (!cuda->library)
        return no_driver(dlerror());
    const char *missing = library_find(cuda->library, functions, cuda);
    int version = 0;
    if (cuda->version && cuda->version(&version) == CUDA_OK && version < LEAST_VERSION)
        return STATUS_FAIL(GOPT_ERROR_UNSUPPORTED,
                           "the NVIDIA driver is too old: it has CUDA %d.%d, but %d.%d is needed; "
                           "update it",
                           version / 1000, version % 1000 / 10, LEAST_VERSION / 1000,
                           LEAST_VERSION % 1000 / 10);
    if (missing)
        return STATUS_FAIL(GOPT_ERROR_UNSUPPORTED, "the NVIDIA driver lacks %s; update it",
                           missing);

    CudaResult result = cuda->init(0);
    if (result == CUDA_STUB_LIBRARY)
        return no_driver(LIBRARY " is the toolkit's stub");
    int count = 0;
    if (result == CUDA_OK)
        result = cuda->device_count(&count);
    if (result == CUDA_NO_DEVICE || (result == CUDA_OK && count == 0))
        return STATUS_FAIL(GOPT_ERROR_UNSUPPORTED,
                           "the engine needs an NVIDIA GPU, but the driver finds none; check "
                           "CUDA_VISIBLE_DEVICES, or compile the model for the CPU");
    return cuda_check(cuda, result, "start the NVIDIA driver");
}

void cuda_driver_close(CudaDriver *cuda)
{
    if (cuda->library)
        dlclose(cuda->library);
    cuda->library = NULL;
}

GoptStatus cuda_check(const CudaDriver *cuda, CudaResult result, const char *action)
{
    if (result == CUDA_OK)
        return GOPT_OK;
    const char *reason = NULL;
    if (cuda->error_string(result, &reason) != CUDA_OK || !reason)
        reason = "unknown error";
    return STATUS_FAIL(result == CUDA_OUT_OF_MEMORY ? GOPT_ERROR_MEMORY : GOPT_ERROR_DEVICE,
                       "cannot %s: %s (CUDA error %u)", action, reason, result);
}
