/* Small builders that keep the expansions close to their formulas. */
#include "dialects/loop/math/numbers.h"

FloatLayout float_layout(Elem elem)
{
    switch (elem) {
    case ELEM_F16: return (FloatLayout){ELEM_I16, 10, 15};
    case ELEM_BF16: return (FloatLayout){ELEM_I16, 7, 127};
    case ELEM_F32: return (FloatLayout){ELEM_I32, 23, 127};
    default: return (FloatLayout){ELEM_I64, 52, 1023};
    }
}

int64_t float_power_bits(FloatLayout layout, int exponent)
{
    return (int64_t)(exponent + layout.bias) << layout.fraction_bits;
}

Value *with_int(Builder *b, int code, Value *x, int64_t constant)
{
    return arith_binary(b, code, x, arith_int(b, x->type, constant));
}

Value *replace_where(Builder *b, Value *condition, double constant, Value *x)
{
    return arith_select(b, condition, arith_float(b, x->type, constant), x);
}

bool is_known_number(const Value *value, Scalar *number)
{
    if (!op_is(value->op, LOOP_SPLAT) && !op_is(value->op, ARITH_CAST))
        return arith_is_constant(value, number);
    const Value *source = op_operand(value->op, 0);
    if (!is_known_number(source, number))
        return false;
    *number = scalar_cast(value_elem(source), *number, value_elem(value));
    return true;
}
