/* Modules, their functions, and launches. */
#include "driver/driver.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static bool is_machine_code(const char *image)
{
    static const char elf[] = "\177ELF", fat_binary[] = "\x50\xed\x55\xba";
    return strncmp(image, elf, 4) == 0 || strncmp(image, fat_binary, 4) == 0;
}

static void write_error_log(const char *error, unsigned count, const CUjit_option *options,
                            void **values)
{
    char *log = NULL;
    size_t size = 0;
    for (unsigned i = 0; i < count; i++) {
        if (options[i] == CU_JIT_ERROR_LOG_BUFFER)
            log = values[i];
        if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES)
            size = (unsigned)(uintptr_t)values[i];
    }
    if (log && size > 0)
        snprintf(log, size, "%s", error);
}

static CUresult load_module(Driver *driver, CUmodule *module, const char *image,
                            char error[MESSAGE_SIZE])
{
    TRY(require_pointer(driver, module));
    TRY(require_pointer(driver, image));
    TRY(forbid_during_capture(driver));
    if (is_machine_code(image))
        return CUDA_ERROR_NO_BINARY_FOR_GPU;
    Program *program = program_parse(image, driver->device.sm, &driver->memory, error);
    if (!program)
        return driver_refuse(driver, CUDA_ERROR_INVALID_PTX, "%s", error);
    *module = object_create(driver, OBJECT_MODULE, program);
    return CUDA_SUCCESS;
}

CUresult cuModuleLoadData(CUmodule *module, const void *image)
{
    ENTER(NEED_WORKING_CONTEXT);
    char error[MESSAGE_SIZE];
    return load_module(driver, module, image, error);
}

CUresult cuModuleLoadDataEx(CUmodule *module, const void *image, unsigned count,
                            CUjit_option *options, void **values)
{
    ENTER(NEED_WORKING_CONTEXT);
    if (count > 0) {
        TRY(require_pointer(driver, options));
        TRY(require_pointer(driver, values));
    }
    char error[MESSAGE_SIZE] = "";
    CUresult result = load_module(driver, module, image, error);
    write_error_log(error, count, options, values);
    return result;
}

CUresult cuModuleUnload(CUmodule module)
{
    ENTER(NEED_CONTEXT);
    if (!object_find(driver, OBJECT_MODULE, module))
        return CUDA_ERROR_INVALID_HANDLE;
    TRY(forbid_during_capture(driver));
    CUresult result = streams_wait_all(driver);
    object_destroy(driver, module);
    return result;
}

/* A kernel has one handle however often it is asked for, since attributes belong to the kernel. */
static CUfunction function_handle(Driver *driver, CUmodule module, const Program *program,
                                  Kernel *kernel)
{
    if (!kernel->handle) {
        Function function = {module, kernel, program->target,
                             DEFAULT_SHARED_BYTES - kernel->static_shared_bytes};
        kernel->handle =
            object_create(driver, OBJECT_FUNCTION, duplicate(&function, sizeof function));
    }
    return kernel->handle;
}

CUresult cuModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    ENTER(NEED_WORKING_CONTEXT);
    TRY(require_pointer(driver, function));
    TRY(require_pointer(driver, name));
    Program *program = object_find(driver, OBJECT_MODULE, module);
    if (!program)
        return CUDA_ERROR_INVALID_HANDLE;
    for (size_t i = 0; i < program->kernels.count; i++) {
        if (strcmp(program->kernels.at[i].name, name) == 0) {
            *function = function_handle(driver, module, program, &program->kernels.at[i]);
            return CUDA_SUCCESS;
        }
    }
    return driver_refuse(driver, CUDA_ERROR_NOT_FOUND, "the module has no kernel '%s'", name);
}

static unsigned max_threads(const Kernel *kernel)
{
    uint64_t most = kernel->max_threads ? kernel->max_threads : volume(kernel->required_threads);
    return most > 0 && most < MAX_THREADS ? most : MAX_THREADS;
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    ENTER(NEED_WORKING_CONTEXT);
    Function *found = object_find(driver, OBJECT_FUNCTION, function);
    if (!found)
        return CUDA_ERROR_INVALID_HANDLE;
    if (attribute == CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT && value >= -1 &&
        value <= 100)
        return CUDA_SUCCESS;
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES || value < 0)
        return driver_refuse(driver, CUDA_ERROR_INVALID_VALUE, "attribute %d cannot be set to %d",
                             attribute, value);
    uint32_t total = found->kernel->static_shared_bytes + value;
    if (total > driver->device.shared_bytes)
        return driver_refuse(driver, CUDA_ERROR_INVALID_VALUE,
                             "kernel %s: %u bytes of shared memory exceed the %u of sm_%d",
                             found->kernel->name, total, driver->device.shared_bytes,
                             driver->device.sm);
    found->max_dynamic_shared = value;
    return CUDA_SUCCESS;
}

/* Negative if it is not emulated. */
static int attribute_value(const Function *function, int sm, CUfunction_attribute attribute)
{
    switch (attribute) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK: return max_threads(function->kernel);
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return function->kernel->static_shared_bytes;
    case CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES: return function->kernel->local_bytes;
    case CU_FUNC_ATTRIBUTE_PTX_VERSION: return function->target;
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION: return sm;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES: return function->max_dynamic_shared;
    default: return -1;
    }
}

CUresult cuFuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    ENTER(NEED_WORKING_CONTEXT);
    TRY(require_pointer(driver, value));
    const Function *found = object_find(driver, OBJECT_FUNCTION, function);
    if (!found)
        return CUDA_ERROR_INVALID_HANDLE;
    *value = attribute_value(found, driver->device.sm, attribute);
    if (*value < 0)
        return driver_refuse(driver, CUDA_ERROR_INVALID_VALUE, "attribute %d is not emulated",
                             attribute);
    return CUDA_SUCCESS;
}

static CUresult check_extents(Driver *driver, const Kernel *kernel, const char *what,
                              const uint32_t extents[3], const uint32_t limits[3])
{
    for (int axis = 0; axis < 3; axis++)
        if (extents[axis] == 0 || extents[axis] > limits[axis])
            return driver_refuse(driver, CUDA_ERROR_INVALID_VALUE,
                                 "kernel %s: the %s's %c size is %u, outside [1, %u]", kernel->name,
                                 what, "xyz"[axis], extents[axis], limits[axis]);
    return CUDA_SUCCESS;
}

static CUresult check_launch(Driver *driver, const Function *function, const Launch *launch,
                             uint32_t dynamic_shared)
{
    const Kernel *kernel = function->kernel;
    const uint32_t *required = kernel->required_threads;
    TRY(check_extents(driver, kernel, "grid", launch->grid, driver->device.max_grid));
    TRY(check_extents(driver, kernel, "block", launch->block, driver->device.max_block));
    if (required[0] && memcmp(required, launch->block, sizeof launch->block) != 0)
        return driver_refuse(driver, CUDA_ERROR_INVALID_VALUE,
                             "kernel %s: .reqntid wants a block of (%u, %u, %u)", kernel->name,
                             required[0], required[1], required[2]);
    if (volume(launch->block) > max_threads(kernel))
        return driver_refuse(driver, CUDA_ERROR_INVALID_VALUE,
                             "kernel %s: a block of %" PRIu64 " threads exceeds its limit of %u",
                             kernel->name, volume(launch->block), max_threads(kernel));
    if (dynamic_shared > function->max_dynamic_shared)
        return driver_refuse(driver, CUDA_ERROR_INVALID_VALUE,
                             "kernel %s: %u bytes of dynamic shared memory exceed its limit of %u, "
                             "which cuFuncSetAttribute sets",
                             kernel->name, dynamic_shared, function->max_dynamic_shared);
    return CUDA_SUCCESS;
}

CUresult describe_launch(Driver *driver, const CUDA_KERNEL_NODE_PARAMS_v1 *given, Work *work)
{
    const Function *found = object_find(driver, OBJECT_FUNCTION, given->func);
    if (!found)
        return CUDA_ERROR_INVALID_HANDLE;
    if (given->extra)
        return driver_refuse(driver, CUDA_ERROR_NOT_SUPPORTED, "`extra` is not emulated");
    const Kernel *kernel = found->kernel;
    Launch launch = {.kernel = kernel,
                     .grid = {given->gridDimX, given->gridDimY, given->gridDimZ},
                     .block = {given->blockDimX, given->blockDimY, given->blockDimZ},
                     .shared_bytes = kernel->static_shared_bytes + given->sharedMemBytes};
    /* Unlike on hardware the error is sticky, so that ignoring it cannot go unnoticed. */
    driver->sticky_error = check_launch(driver, found, &launch, given->sharedMemBytes);
    TRY(driver->sticky_error);
    for (size_t i = 0; i < kernel->parameters.count; i++)
        TRY(require_pointer(driver, given->kernelParams ? given->kernelParams[i] : NULL));

    launch.parameter_bytes = kernel->parameter_bytes;
    launch.parameters = allocate(kernel->parameter_bytes, 1);
    for (size_t i = 0; i < kernel->parameters.count; i++) {
        Parameter parameter = kernel->parameters.at[i];
        memcpy(launch.parameters + parameter.offset, given->kernelParams[i], parameter.size);
    }
    *work = (Work){.kind = WORK_LAUNCH, .function = given->func, .launch = launch};
    return CUDA_SUCCESS;
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void **arguments, void **extra)
{
    ENTER(NEED_WORKING_CONTEXT);
    CUDA_KERNEL_NODE_PARAMS_v1 given = {function, grid_x,  grid_y,       grid_z,    block_x,
                                        block_y,  block_z, shared_bytes, arguments, extra};
    Work work;
    TRY(describe_launch(driver, &given, &work));
    return stream_submit(driver, stream, work);
}

CUresult perform_launch(Driver *driver, const Work *work)
{
    static const CUresult results[] = {[FAULT_ADDRESS] = CUDA_ERROR_ILLEGAL_ADDRESS,
                                       [FAULT_MISALIGNED] = CUDA_ERROR_MISALIGNED_ADDRESS,
                                       [FAULT_OTHER] = CUDA_ERROR_LAUNCH_FAILED};
    const Launch *launch = &work->launch;
    Counters *counters = &driver->counters;
    Profile *profile = NULL;
    if (counters->path) {
        LaunchRecord record = {.kernel = duplicate_text(launch->kernel->name, SIZE_MAX),
                               .blocks = volume(launch->grid),
                               .threads = volume(launch->block),
                               .shared_bytes = launch->shared_bytes,
                               .in_graph = work->in_graph};
        APPEND(counters->launches, record);
        profile = &counters->launches.at[counters->launches.count - 1].profile;
    }
    counters->direct_launches += !work->in_graph;
    Fault fault;
    if (!grid_run(launch, &driver->memory, profile, &fault))
        return driver_fail(driver, results[fault.kind], "%s", fault.message);
    return CUDA_SUCCESS;
}
