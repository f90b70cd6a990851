/* An engine's tables are the function's signature, in the runtime's structures. */
#include "backend/tables.h"

_Static_assert((int)MAX_RANK == GOPT_MAX_RANK && (int)LARGEST_SIZE == GOPT_MAX_SIZE,
               "the runtime admits the shapes that the compiler reasons about");

static EngineInput describe_input(const Program *program, int number)
{
    const Value *arg = &program->func->regions[0].args[number];
    Ints limits = op_ints(program->func, "index_limits");
    EngineInput input = {
        .name = func_input_name(program->func, number),
        .type = value_elem(arg),
        .rank = value_rank(arg),
        .on_device = arg->type->memory == MEMORY_DEVICE,
        .index_limit = number < limits.count && limits.at[number] > 0 ? limits.at[number] : 0,
    };
    for (int d = 0; d < input.rank; d++) {
        Dim size = value_shape(arg).at[d];
        input.dims[d] = dim_is_const(size) ? (EngineDim){ENGINE_NO_SYMBOL, size->number}
                                           : (EngineDim){program_symbol(program, size)->number, 0};
    }
    return input;
}

static EngineOutput describe_output(const Op *func, int number)
{
    const Value *arg = &func->regions[0].args[func_input_count(func) + number];
    EngineOutput output = {.name = func_output_name(func, number),
                           .type = value_elem(arg),
                           .rank = value_rank(arg),
                           .on_device = arg->type->memory == MEMORY_DEVICE};
    for (int d = 0; d < output.rank; d++) {
        Dim size = value_shape(arg).at[d];
        output.dims[d] = size->kind == DIM_SIZE ? size->name : dim_string(size);
    }
    return output;
}

EngineTables tables_describe(Program *program)
{
    int symbol_count = program->symbols.count - program->late_count;
    const char **symbols = ARENA_NEW(&program->arena, const char *, symbol_count);
    for (int i = 0; i < symbol_count; i++)
        symbols[i] = program->symbols.at[i]->name;

    int input_count = func_input_count(program->func);
    EngineInput *inputs = ARENA_NEW(&program->arena, EngineInput, input_count);
    for (int i = 0; i < input_count; i++)
        inputs[i] = describe_input(program, i);

    int output_count = program->func->regions[0].arg_count - input_count;
    EngineOutput *outputs = ARENA_NEW(&program->arena, EngineOutput, output_count);
    for (int i = 0; i < output_count; i++)
        outputs[i] = describe_output(program->func, i);

    return (EngineTables){.symbols = symbols,
                          .symbol_count = symbol_count,
                          .inputs = inputs,
                          .input_count = input_count,
                          .outputs = outputs,
                          .output_count = output_count,
                          .faults = program->catalog->faults.strings.at,
                          .fault_count = program->catalog->faults.strings.count,
                          .labels = program->catalog->labels.strings.at,
                          .label_count = program->catalog->labels.strings.count};
}

EngineGpu tables_describe_gpu(Program *const *variants, int variant_count, Unit *const *units,
                              int count)
{
    Arena *arena = &variants[0]->arena;
    EngineGpuModule *modules = ARENA_NEW(arena, EngineGpuModule, count);
    for (int i = 0; i < count; i++)
        modules[i] = (EngineGpuModule){text_string(&units[i]->output), units[i]->cubin.data,
                                       units[i]->cubin.length};

    const Target *target = variants[0]->target;
    EngineGpu gpu = {target->name, target->sm, .modules = modules, .module_count = count};
    VEC(EngineGpuKernel) kernels = {0};
    for (int v = 0; v < variant_count; v++) {
        const Program *program = variants[v];
        for (int i = 0; i < program->gpu_kernels.count; i++) {
            const Kernel *kernel = program->gpu_kernels.at[i];
            VEC_PUSH(arena, &kernels,
                     (EngineGpuKernel){kernel->name, kernel->unit, kernel->threads,
                                       kernel->shared_bytes});
            gpu.checks |= kernel->checks;
        }
        gpu.copies |= program->copies;
        if (program->device_weight_bytes > gpu.weights_bytes)
            gpu.weights_bytes = program->device_weight_bytes;
    }
    gpu.kernels = kernels.at;
    gpu.kernel_count = kernels.count;
    return gpu;
}

EngineCode tables_describe_code(const Target *target, const Text *image)
{
    return (EngineCode){.target = target->name,
                        .architecture = target->arch == ARCH_X86_64 ? "x86_64" : "aarch64",
                        .features = target->features,
                        .image = image->data,
                        .image_bytes = image->length};
}
