/* The reductions, which differ only in how they combine elements. */
#include "dialects/graph/definitions/build.h"

/* All five have the same operands and attributes, so they are read here by name. With `average`,
 * the result is divided by the number of elements. */
static Value *reduce(Builder *b, const Op *op, ReduceKind kind, bool average)
{
    Value *x = op_operand(op, 0);
    Ints axes = op_ints(op, "axes");
    bool keep = op_int(op, "keepdims"), reduced[MAX_RANK] = {false};
    if (!axes.count)
        return x;
    for (int i = 0; i < axes.count; i++)
        reduced[axes.at[i]] = true;
    Shape shape = {0}, extents = {0};
    for (int d = 0; d < value_rank(x); d++) {
        shape_append(reduced[d] ? &extents : &shape, value_shape(x).at[d]);
        if (reduced[d] && keep)
            shape_append(&shape, dim_const(b->ctx, 1));
    }

    Space y = generate_begin(b, shape);
    Space inner = reduce_begin(b, kind, extents);
    Index from = {0};
    for (int d = 0, passed = 0; d < value_rank(x); d++) {
        int kept = keep ? d : d - passed;
        shape_append(&from, reduced[d] ? inner.index.at[passed++] : y.index.at[kept]);
    }
    Elem elem = value_elem(x), wide = elem == ELEM_BOOL ? ELEM_U8 : widened(elem);
    Value *total = reduce_end(b, inner, arith_cast(b, tile_load(b, x, from), wide));
    if (average) {
        Value *count = size_as(b, shape_count(b->ctx, extents), wide);
        total = arith_binary(b, ARITH_DIV, total, count);
    }
    return generate_end(b, y, arith_cast(b, total, elem));
}

Value *expand_reduce_sum(Builder *b, const ReduceSumOp *op)
{
    return reduce(b, op->op, REDUCE_ADD, false);
}

Value *expand_reduce_mean(Builder *b, const ReduceMeanOp *op)
{
    return reduce(b, op->op, REDUCE_ADD, true);
}

Value *expand_reduce_prod(Builder *b, const ReduceProdOp *op)
{
    return reduce(b, op->op, REDUCE_MUL, false);
}

Value *expand_reduce_max(Builder *b, const ReduceMaxOp *op)
{
    return reduce(b, op->op, REDUCE_MAX, false);
}

Value *expand_reduce_min(Builder *b, const ReduceMinOp *op)
{
    return reduce(b, op->op, REDUCE_MIN, false);
}
