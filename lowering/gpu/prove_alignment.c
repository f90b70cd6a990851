/* A GPU moves a vector in one access only if its address is a multiple of its size, and faults if
 * that was promised and is not so. This marks the accesses for which the indices prove it. */
#include "dialects/loop/gpu.h"
#include "lowering/gpu/gpu.h"
#include "lowering/passes.h"

static bool is_multiple(Dim elements, const Value *buffer, int bytes)
{
    return dim_is(dim_modc(dim_mulc(elements, elem_size(value_elem(buffer))), bytes), 0);
}

/* Buffers are aligned, but a launch may pass a place within one, such as the end of a state. */
static bool is_passed_aligned(const Value *arg, int bytes)
{
    FOR_USES(launch, op_result(arg->region->owner)) {
        const Value *passed = op_operand(launch->user, 1 + (int)(arg - arg->region->args));
        for (const Op *view = passed->op; op_is(view, LOOP_VIEW); view = op_operand(view, 0)->op)
            if (!is_multiple(op_dim(view, "at"), op_operand(view, 0), bytes))
                return false;
    }
    return true;
}

static bool is_aligned(const Value *buffer, Dim at, int bytes)
{
    const Op *op = buffer->op;
    if (op_is(op, LOOP_VIEW) && value_elem(op_operand(op, 0)) == value_elem(buffer))
        return is_aligned(op_operand(op, 0), dim_recombine(dim_add(at, op_dim(op, "at"))), bytes);
    if (op_is(op, LOOP_PICK))
        return is_aligned(op_operand(op, 0), at, bytes) && is_aligned(op_operand(op, 1), at, bytes);
    if (!is_multiple(at, buffer, bytes))
        return false;
    if (op_is(op, LOOP_VIEW))
        return is_aligned(op_operand(op, 0), op_dim(op, "at"), bytes);
    if (op_is(op, GPU_SWIZZLE))
        return is_multiple(op_dim(op, "by"), buffer, bytes) &&
               is_aligned(op_operand(op, 0), op_dim(op, "at"), bytes);
    return op ? op_is(op, GPU_SHARED)
              : op_is(buffer->region->owner, LOOP_KERNEL) && is_passed_aligned(buffer, bytes);
}

static bool run(PassContext *pass, Op *func)
{
    FOR_NESTED_OPS(op, func) {
        bool loads = op_is(op, LOOP_LOAD);
        if ((!loads && !op_is(op, LOOP_STORE)) || !gpu_kernel_around(op))
            continue;
        const Type *type = loads ? op_result(op)->type : op_operand(op, 0)->type;
        int bytes = type->lanes * elem_size(type->elem);
        if (type->lanes > 1 && !(bytes & (bytes - 1)) &&
            is_aligned(op_operand(op, !loads), op_dim(op, "at"),
                       bytes < CHUNK_BYTES ? bytes : CHUNK_BYTES))
            op_set_attr(op, "aligned", attr_int(pass->ctx, 1));
    }
    return true;
}

const Pass pass_prove_alignment = {"prove-alignment",
                                   "Mark the vector accesses of GPU kernels that are aligned",
                                   AT_LOOP, .run = run};
