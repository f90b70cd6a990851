/* All refusals come before translation, which therefore never fails, and never leaves it to LLVM to
 * abort. */
#include "backend/check.h"

#include "dialects/loop/gpu.h"

static bool is_storage_only(const Value *value)
{
    return value && elem_in(value_elem(value), 1 << ELEM_F16 | 1 << ELEM_BF16 | ELEMS_NARROW);
}

/* Halves and narrow types are held as integers, which is enough to move them about. */
static bool computes_with_storage(const Op *op)
{
    if (op_is(op, ARITH_CONSTANT) || op_is(op, ARITH_SELECT) || op_is(op, ARITH_BITCAST))
        return false;
    return is_storage_only(op_operand(op, 0)) || is_storage_only(op_result(op));
}

static bool check_lowered(const Op *op)
{
    if (op_is(op, LOOP_PARALLEL))
        return op_error(op, "the back end takes only kernels; run the pass outline-kernels");
    if (op_is(op, LOOP_ALLOC))
        return op_error(op, "has no place in the arena; run the pass plan-buffers");
    if (strcmp(op->def->dialect, "arith") != 0)
        return true;
    if (op_has_trait(op, TRAIT_DEAR))
        return op_error(op, "has no instruction; run the pass expand-math");
    if (computes_with_storage(op) && !gpu_is_native_cast(op))
        return op_error(
            op, "has no instruction for 16-bit floats or narrow types; run the pass expand-math");
    return true;
}

static bool needs_ampere(const Op *op)
{
    switch (op->def->code) {
    case GPU_COPY_ASYNC:
    case GPU_COMMIT_COPIES:
    case GPU_WAIT_COPIES:
    case GPU_ROUND_TF32: return true;
    case GPU_MMA:
        return value_elem(op_result(op)) == ELEM_F32 && strcmp(op_string(op, "format"), "f16") != 0;
    default: return false;
    }
}

static bool refuse_without_gpu(const Op *op, const Target *target)
{
    return op_error(op, "needs a GPU, but the target is %s", target->name);
}

/* `value` is memory that the runtime provides. */
static bool check_provided(const Op *op, const Value *value, const Target *target)
{
    if (value->type->memory == MEMORY_SHARED)
        return op_error(op, "%s is in shared memory, which only gpu.shared gives",
                        type_string(op->ctx, value->type));
    return value->type->memory == MEMORY_HOST || target->arch == ARCH_NVPTX ||
           refuse_without_gpu(op, target);
}

static bool check_supported(const Op *op, const Target *target)
{
    if (target->arch != ARCH_NVPTX &&
        (gpu_is_kernel(op) || !strcmp(op->def->dialect, gpu_ops.dialect)))
        return refuse_without_gpu(op, target);
    if (needs_ampere(op) && target->sm < FIRST_AMPERE)
        return op_error(op, "needs sm_%d or later, but the target is %s", FIRST_AMPERE,
                        target->name);
    if (op_is(op, LOOP_WIDEN_F16) && !target_widens_f16(target))
        return op_error(op, "has no instruction on %s; use arith.cast", target->name);
    if (op_is(op, BUILTIN_CONSTANT) && gpu_kernel_around(op))
        return op_error(op, "cannot lie in a GPU kernel; pass it as an argument");
    return (!op_is(op, BUILTIN_CONSTANT) && !op_is(op, LOOP_ARENA)) ||
           check_provided(op, op_result(op), target);
}

static bool check_arguments(const Op *func, const Target *target)
{
    for (int i = 0; i < func->regions[0].arg_count; i++) {
        const Value *arg = &func->regions[0].args[i];
        if (!check_provided(func, arg, target))
            return false;
        if (op_is(func, BUILTIN_BODY) && type_bytes(func->ctx, arg->type)->kind == DIM_OVERFLOW)
            return op_error(func, "the size of argument %d overflows", i);
    }
    return true;
}

bool check_translatable(const Op *func, const Target *target)
{
    if (!check_arguments(func, target))
        return false;
    FOR_NESTED_OPS(op, func)
        if (!check_lowered(op) || !check_supported(op, target) ||
            (is_function(op) && !check_arguments(op, target)))
            return false;
    return true;
}
