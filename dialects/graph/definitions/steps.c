/* Indexing by values, and a little integer arithmetic. */
#include "dialects/graph/definitions/steps.h"

#include <float.h>

Index with_axis(Index at, int axis, Dim d)
{
    at.at[axis] = d;
    return at;
}

Index with_zero_axis(Index at, int axis)
{
    return with_axis(at, axis, dim_const(at.at[axis]->ctx, 0));
}

Shape rows_along(Shape shape, int axis)
{
    return with_axis(shape, axis, dim_const(shape.at[axis]->ctx, 1));
}

Value *load_along(Builder *b, Value *x, Index at, int axis, Value *position)
{
    Space place = lookup_inside_begin(b, position, value_shape(x).at[axis]);
    return lookup_end(b, place, tile_load(b, x, with_axis(at, axis, place.index.at[0])));
}

Value *load_or_zero(Builder *b, Value *x, Index at)
{
    Value *zero = arith_float(b, type_scalar(b->ctx, value_elem(x)), 0);
    return arith_cast(b, load_padded(b, x, at, zero), widened(value_elem(x)));
}

Value *integer(Builder *b, int64_t number)
{
    return arith_int(b, type_scalar(b->ctx, ELEM_I64), number);
}

Value *floor_log2(Builder *b, Value *x)
{
    Value *bits = arith_bitcast(b, arith_cast(b, x, ELEM_F64), ELEM_I64);
    Value *exponent = with_number(b, ARITH_SHR, bits, DBL_MANT_DIG - 1);
    return with_number(b, ARITH_SUB, exponent, DBL_MAX_EXP - 1);
}

bool read_count(Builder *b, const Op *op, int number, int64_t least, Dim *count)
{
    Sizes sizes;
    if (!require_single(b, op, number) || !read_counts(b, op, op_operand(op, number), &sizes))
        return false;
    *count = sizes.at[0];
    return require_at_most(b, op, dim_const(b->ctx, least), *count, "`%s` must be at least %d",
                           op->def->operands[number].name, (int)least);
}
