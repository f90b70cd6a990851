/* Builders of the GPU's operations. */
#include "dialects/loop/gpu.h"

#include "dialects/loop/verify.h"

const Dialect gpu_dialect = {.table = &gpu_ops, .levels = 1 << LEVEL_LOOP, .verify = verify_gpu_op};

bool gpu_is_kernel(const Op *op)
{
    return (op_is(op, LOOP_KERNEL) || op_is(op, LOOP_PARALLEL)) && op->regions[0].indices.rank == 2;
}

const Op *gpu_kernel_around(const Op *op)
{
    do
        op = op_parent(op);
    while (op && !gpu_is_kernel(op));
    return op;
}

bool gpu_is_native_cast(const Op *op)
{
    if (!op_is(op, ARITH_CAST))
        return false;
    Elem from = value_elem(op_operand(op, 0)), to = value_elem(op_result(op));
    Elem other = from == ELEM_F32 ? to : from;
    return (from == ELEM_F32 || to == ELEM_F32) && (other == ELEM_F16 || other == ELEM_BF16) &&
           gpu_kernel_around(op);
}

void gpu_copy(Builder *b, Value *from, Value *to, Dim count)
{
    build_op(b, GPU_COPY, NULL, VALUES(from, to), ATTRS({"count", attr_dim(count)}));
}

void gpu_wait(Builder *b)
{
    build_op(b, GPU_WAIT, NULL, NO_VALUES, NO_ATTRS);
}

Value *gpu_shared(Builder *b, Elem elem, int64_t count)
{
    const Type *type = type_buffer(b->ctx, elem, SHAPE(dim_const(b->ctx, count)));
    return build_value(b, GPU_SHARED, type_in_memory(b->ctx, type, MEMORY_SHARED), NO_VALUES,
                       NO_ATTRS);
}

void gpu_barrier(Builder *b)
{
    build_op(b, GPU_BARRIER, NULL, NO_VALUES, NO_ATTRS);
}

void gpu_copy_async(Builder *b, Value *from, Dim from_at, Value *to, Dim to_at, Shape conditions)
{
    if (!conditions_simplify(&conditions))
        conditions = SHAPE(dim_const(b->ctx, -1));
    build_op(b, GPU_COPY_ASYNC, NULL, VALUES(from, to),
             ATTRS({"from_at", attr_dim(from_at)}, {"to_at", attr_dim(to_at)},
                   {"conditions", attr_dims(b->ctx, conditions)}));
}

void gpu_commit_copies(Builder *b)
{
    build_op(b, GPU_COMMIT_COPIES, NULL, NO_VALUES, NO_ATTRS);
}

void gpu_wait_copies(Builder *b, int pending)
{
    build_op(b, GPU_WAIT_COPIES, NULL, NO_VALUES, ATTRS({"pending", attr_int(b->ctx, pending)}));
}

Value *gpu_swizzle(Builder *b, Value *buffer, Dim at, Dim by)
{
    return build_value(b, GPU_SWIZZLE, type_pointer_into(b->ctx, buffer->type, value_elem(buffer)),
                       VALUES(buffer), ATTRS({"at", attr_dim(at)}, {"by", attr_dim(by)}));
}

Value *gpu_round_tf32(Builder *b, Value *x)
{
    return build_value(b, GPU_ROUND_TF32, x->type, VALUES(x), NO_ATTRS);
}

Value *gpu_exp2(Builder *b, Value *x)
{
    return build_value(b, GPU_EXP2, x->type, VALUES(x), NO_ATTRS);
}

Value *gpu_exchange(Builder *b, Value *x, Dim lane, bool butterfly)
{
    return build_value(b, GPU_EXCHANGE, x->type, VALUES(x),
                       ATTRS({"lane", attr_dim(lane)}, {"butterfly", attr_int(b->ctx, butterfly)}));
}

Value *gpu_dot(Builder *b, Value *x, Value *y, Value *sums)
{
    return build_value(b, GPU_DOT, sums->type, VALUES(x, y, sums), NO_ATTRS);
}

Value *gpu_load_matrices(Builder *b, Value *place, int count, bool transposed)
{
    return build_value(b, GPU_LOAD_MATRICES, type_vector(b->ctx, ELEM_U32, count), VALUES(place),
                       ATTRS({"transposed", attr_int(b->ctx, transposed)}));
}

Value *gpu_mma(Builder *b, const char *format, Value *x, Value *y, Value *sums)
{
    return build_value(b, GPU_MMA, sums->type, VALUES(x, y, sums),
                       ATTRS({"format", attr_string(b->ctx, format)}));
}
