/* One walk over the function finds its symbols and kernels. */
#include "backend/program.h"

#include "backend/check.h"
#include "dialects/loop/flow.h"
#include "dialects/loop/gpu.h"
#include "runtime/abi.h"

#include <ctype.h>
#include <inttypes.h>

enum { LONGEST_KERNEL_LABEL = 60 };

static int next_number(const Program *program, bool on_gpu)
{
    return program->earlier_kernels[on_gpu] +
           (on_gpu ? program->gpu_kernels : program->cpu_kernels).count;
}

static Kernel *add_kernel(Program *program, KernelList *list, const Op *op, const char *name)
{
    Kernel *kernel = ARENA_NEW(&program->arena, Kernel, 1);
    *kernel = (Kernel){op, name, .number = next_number(program, gpu_is_kernel(op))};
    VEC_PUSH(&program->arena, list, kernel);
    map_put(&program->kernels_by_op, op, kernel);
    return kernel;
}

static void add_cpu_kernel(Program *program, const Op *op)
{
    const char *label = op_attr(op, "name") ? op_string(op, "name") : "";
    char *name = arena_printf(&program->arena, "kernel%d%s%.*s", next_number(program, false),
                              *label ? "_" : "", LONGEST_KERNEL_LABEL, label);
    for (char *c = name; *c; c++)
        if (!isascii(*c) || !isalnum(*c))
            *c = '_';
    add_kernel(program, &program->cpu_kernels, op, name);
}

/* The number of blocks is no use to the kernel itself, so only its body counts. */
static const Dim *find_use(const Kernel *kernel, const Symbol *symbol)
{
    for (int i = 0; i < symbol->spellings.count; i++)
        FOR_OPS(op, &kernel->op->regions[0])
            if (op_uses_symbol(op, symbol->spellings.at[i]))
                return &symbol->spellings.at[i];
    return NULL;
}

static bool place_shared(Program *program, Kernel *kernel, const Op *shared)
{
    int64_t offset = kernel->shared_bytes + (-kernel->shared_bytes & (SHARED_ALIGNMENT - 1));
    int64_t bytes = type_bytes(program->ctx, op_result(shared)->type)->number;
    if (bytes > program->target->shared_bytes - offset)
        return op_error(shared,
                        "brings a block's shared memory to %" PRIu64 " bytes, but %s has %d",
                        (uint64_t)offset + (uint64_t)bytes, program->target->name,
                        program->target->shared_bytes);
    map_put(&program->shared_offsets, shared, arena_copy(&program->arena, &offset, sizeof offset));
    kernel->shared_bytes = (int)(offset + bytes);
    return true;
}

static bool add_gpu_kernel(Program *program, const Op *op)
{
    const char *name = arena_printf(&program->arena, "k%d", next_number(program, true));
    Kernel *kernel = add_kernel(program, &program->gpu_kernels, op, name);
    kernel->threads = (int)op->regions[0].indices.at[1]->extent->number;
    for (int i = 0; i < program->symbols.count; i++) {
        const Dim *size = find_use(kernel, program->symbols.at[i]);
        if (size)
            VEC_PUSH(&program->arena, &kernel->sizes, *size);
    }
    FOR_NESTED_OPS(inner, op) {
        kernel->checks |= op_is(inner, ARITH_CHECK) || op_is(inner, ARITH_DRAW);
        if (op_is(inner, GPU_SHARED) && !place_shared(program, kernel, inner))
            return false;
    }
    return kernel_parameter_count(kernel) <= GOPT_MAX_DEVICE_PARAMETERS ||
           op_error(op, "takes %d buffers and sizes, but a GPU kernel can take only %d",
                    kernel_parameter_count(kernel), GOPT_MAX_DEVICE_PARAMETERS);
}

/* The verifier has seen to it that every size is defined, or in an input with each of its bounds.
 */
static Symbol *add_symbol(Program *program, Dim size)
{
    Symbol *symbol = map_get(&program->symbols_by_name, size->name);
    if (!symbol) {
        symbol = ARENA_NEW(&program->arena, Symbol, 1);
        *symbol = (Symbol){size->name, program->symbols.count, .largest = LARGEST_SIZE};
        const Symbol *known = program_symbol(program->first, size);
        symbol->number = known ? known->number : symbol->number;
        VEC_PUSH(&program->arena, &program->symbols, symbol);
        map_put(&program->symbols_by_name, size->name, symbol);
    }
    if (size->high < symbol->largest)
        symbol->largest = size->high;
    for (int i = 0; i < symbol->spellings.count; i++)
        if (symbol->spellings.at[i] == size)
            return symbol;
    VEC_PUSH(&program->arena, &symbol->spellings, size);
    return symbol;
}

static void add_late_symbol(Program *program, Dim size)
{
    Symbol *symbol = add_symbol(program, size);
    symbol->is_late = true;
    symbol->number = program->late_count++;
    map_put(&program->late_sizes, size, symbol);
}

static bool add_input_symbols(Program *program, int input)
{
    const Op *func = program->func;
    Shape shape = value_shape(&func->regions[0].args[input]);
    for (int d = 0; d < shape.rank; d++) {
        Dim size = shape.at[d];
        if (size->kind == DIM_SIZE)
            add_symbol(program, size);
        else if (!dim_is_const(size))
            return op_error(func, "axis %d of input %d is %s, but must be a size or one symbol", d,
                            input, dim_string(size));
    }
    return true;
}

static bool scan_function(Program *program)
{
    const Op *func = program->func;
    for (int i = 0; i < func_input_count(func); i++)
        if (!add_input_symbols(program, i))
            return false;

    FOR_NESTED_OPS(op, func) {
        program->copies |= op_is(op, GPU_COPY);
        if (op_is(op, FLOW_DECODE_IMAGE))
            program->image_decoder = op;
        for (int i = 0; i < op_defined_count(op); i++)
            add_late_symbol(program, op_defined_size(op, i));
        if (op_is(op, LOOP_ARENA) && program_plans(program, op))
            program->arenas[op_result(op)->type->memory] = op_result(op);
        if (!op_is(op, LOOP_KERNEL) || op_is_unused(op))
            continue;
        if (!gpu_is_kernel(op))
            add_cpu_kernel(program, op);
        else if (!add_gpu_kernel(program, op))
            return false;
    }
    return true;
}

static void follow(Program *program, const Program *previous)
{
    program->first = previous->first;
    program->variant = previous->variant + 1;
    program->site_count = previous->site_count;
    for (int on_gpu = 0; on_gpu < 2; on_gpu++)
        program->earlier_kernels[on_gpu] = next_number(previous, on_gpu);
}

bool program_open(Program *program, const Module *module, Catalog *catalog)
{
    return program_open_variant(program, module, catalog, (SizeRanges){0}, NULL);
}

bool program_open_variant(Program *program, const Module *module, Catalog *catalog,
                          SizeRanges ranges, const Program *previous)
{
    Map empty = {.arena = &program->arena};
    *program = (Program){.ctx = module->ctx,
                         .func = module_body(module)->first,
                         .late_sizes = empty,
                         .symbols_by_name = empty,
                         .kernels_by_op = empty,
                         .catalog = catalog,
                         .shared_offsets = empty,
                         .weight_offsets = empty,
                         .entry_name = GOPT_ENTRY_NAME,
                         .ranges = ranges,
                         .first = program};
    if (previous)
        follow(program, previous);
    if (ranges.count)
        program->entry_name = arena_printf(&program->arena, "variant%d", program->variant);
    if (module_level(module) != LEVEL_LOOP)
        return op_error(module->op, "is at the %s level, but the back end takes the loop level",
                        level_name(module_level(module)));
    if (!program->func || program->func->next)
        return op_error(module->op, "must hold exactly one function to be compiled");
    program->target = module_target(module);
    program->host = program->target ? module_host_target(module) : NULL;
    return program->host && check_translatable(program->func, program->target) &&
           scan_function(program);
}

void program_close(Program *program)
{
    arena_release(&program->arena);
}

const Symbol *program_symbol(const Program *program, Dim size)
{
    return map_get(&program->symbols_by_name, size->name);
}

bool program_is_late(const Program *program, Shape shape)
{
    for (int d = 0; d < shape.rank; d++)
        if (dim_uses_any(shape.at[d], &program->late_sizes))
            return true;
    return false;
}

bool program_plans(const Program *program, const Op *op)
{
    Shape sizes = op_is(op, BUILTIN_GUARD) ? SHAPE(op_dim(op, "left"), op_dim(op, "right"))
                  : op_is(op, LOOP_ARENA)  ? value_shape(op_result(op))
                                           : shape_of_indices(op->regions[0].indices);
    return op_parent(op) == program->func && !program_is_late(program, sizes);
}

const Kernel *program_kernel(const Program *program, const Op *launch)
{
    return map_get(&program->kernels_by_op, op_operand(launch, 0)->op);
}

Dim kernel_task_count(const Kernel *kernel)
{
    return kernel->op->regions[0].indices.at[0]->extent;
}

int kernel_parameter_count(const Kernel *kernel)
{
    return kernel->op->regions[0].arg_count + kernel->sizes.count + kernel->checks;
}

int64_t program_fault(Program *program, const char *message)
{
    return 1 + catalog_number(program->catalog, &program->catalog->faults,
                              intern(program->ctx, message));
}
