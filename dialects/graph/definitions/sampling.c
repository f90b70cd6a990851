/* Filters, and arithmetic on the coordinates of samples. */
#include "dialects/graph/definitions/sampling.h"

bool read_filter(const Op *op, Filter *filter)
{
    int mode = require_one_of(op, "mode", WORDS("nearest", "linear", "cubic"));
    if (mode < 0)
        return false;
    *filter = (Filter)mode;
    return *filter == FILTER_NEAREST || value_elem(op_operand(op, 0)) != ELEM_BOOL ||
           op_error(op, "cannot interpolate between booleans");
}

bool require_pixels(Builder *b, const Op *op, Shape result)
{
    Shape x = value_shape(op_operand(op, 0));
    for (int d = 0; d < x.rank; d++)
        if (!require_at_most(b, op, dim_minc(shape_count(b->ctx, result), 1), x.at[d],
                             "%s has no element to sample", shape_string(b->ctx, x)))
            return false;
    return true;
}

Value *is_between(Builder *b, Value *x, double low, Dim high)
{
    Value *above = arith_binary(b, ARITH_LE, arith_float(b, x->type, low), x);
    return arith_binary(b, ARITH_AND, above, with_size(b, ARITH_LE, x, high));
}

/* Keys' cubic convolution, in factors, so that it is exactly 0 at distances of 1 and 2. */
static Value *cubic_weight(Builder *b, double a, Value *distance)
{
    Value *d = with_number(b, ARITH_MIN, distance, 2);
    Value *slope = with_number(b, ARITH_SUB, scale_by(b, d, a + 2), 1);
    Value *inner = with_number(b, ARITH_SUB, arith_binary(b, ARITH_MUL, slope, d), 1);
    Value *from_end = with_number(b, ARITH_SUB, d, 2);
    Value *outer = scale_by(b, arith_binary(b, ARITH_MUL, from_end, from_end), a);
    Value *factor = arith_select(b, with_number(b, ARITH_LE, d, 1), inner, outer);
    return arith_binary(b, ARITH_MUL, factor, with_number(b, ARITH_SUB, d, 1));
}

Value *filter_weight(Builder *b, Filter filter, double a, Value *distance)
{
    Value *d = arith_unary(b, ARITH_ABS, distance);
    if (filter == FILTER_CUBIC)
        return cubic_weight(b, a, d);
    return with_number(b, ARITH_MAX, arith_binary(b, ARITH_SUB, arith_float(b, d->type, 1), d), 0);
}

Elem interpolation_elem(Elem elem)
{
    return elem_is_float(elem) ? widened(elem) : elem_size(elem) < 4 ? ELEM_F32 : ELEM_F64;
}

Value *round_to_elem(Builder *b, Value *x, Elem elem)
{
    bool rounds = elem_is_float(value_elem(x)) && !elem_is_float(elem);
    return arith_cast(b, rounds ? arith_unary(b, ARITH_ROUND, x) : x, elem);
}

Space clamped_begin(Builder *b, const Op *op, Value *position, Dim extent)
{
    Value *index = with_size(b, ARITH_MIN, arith_cast(b, position, ELEM_I64), dim_addc(extent, -1));
    index = arith_binary(b, ARITH_MAX, index, arith_int(b, index->type, 0));
    return lookup_begin(b, index, extent, run_time_message(op, "there is no element to sample"));
}
