/* The types of 8 bits and fewer are storage only. Each lies in the low bits of a byte, whose other
 * bits are ignored when it is read and 0 when it is made. Casts work on those bits. */
#include "dialects/loop/math/expand.h"

#include "common/small_float.h"

#include <math.h>

static FloatLayout layout_of(const SmallFloat *format)
{
    return (FloatLayout){ELEM_I8, format->fraction_bits, format->bias};
}

static Value *widen_integer(Builder *b, Value *bits, Elem elem)
{
    int unused = 32 - elem_bits(elem);
    if (scalar_lowest(elem).i == 0)
        return with_int(b, ARITH_AND, bits, scalar_highest(elem).i);
    return with_int(b, ARITH_SHR, with_int(b, ARITH_SHL, bits, unused), unused);
}

static Value *widen_power(Builder *b, Value *bits, const SmallFloat *format)
{
    Value *y = with_int(b, ARITH_SHL, bits, float_layout(ELEM_F32).fraction_bits);
    y = arith_bitcast(b, y, ELEM_F32);
    y = replace_where(b, with_int(b, ARITH_EQ, bits, 0), small_float_decode(format, 0), y);
    return replace_where(b, with_int(b, ARITH_EQ, bits, format->nan), NAN, y);
}

static Value *widen_float(Builder *b, Value *bits, const SmallFloat *format)
{
    int64_t sign = INT64_C(1) << (format->bits - 1);
    Value *code = with_int(b, ARITH_AND, bits, sign - 1);
    Value *y = arith_bitcast(b, widen_finite(b, code, layout_of(format)), ELEM_F32);
    if (format->specials == SPECIALS_NEGATIVE_ZERO)
        y = replace_where(b, with_int(b, ARITH_EQ, bits, sign), NAN, y);
    if (format->specials == SPECIALS_IEEE || format->specials == SPECIALS_ALL_ONES)
        y = replace_where(
            b, arith_unary(b, ARITH_NOT, with_int(b, ARITH_LE, code, format->largest)), NAN, y);
    if (format->specials == SPECIALS_IEEE)
        y = replace_where(b, with_int(b, ARITH_EQ, code, format->overflow), INFINITY, y);
    Value *top = with_int(b, ARITH_AND, with_int(b, ARITH_SHL, bits, 32 - format->bits), INT32_MIN);
    return arith_bitcast(b, arith_binary(b, ARITH_OR, arith_bitcast(b, y, ELEM_I32), top),
                         ELEM_F32);
}

/* To f32 or i32. */
static Value *widen(Builder *b, Value *x)
{
    const SmallFloat *format = small_float(value_elem(x));
    Value *bits = arith_cast(b, arith_bitcast(b, x, ELEM_U8), ELEM_I32);
    if (!format)
        return widen_integer(b, bits, value_elem(x));
    return format->specials == SPECIALS_POWERS ? widen_power(b, bits, format)
                                               : widen_float(b, bits, format);
}

static Value *narrow_integer(Builder *b, Value *x, Elem elem)
{
    if (elem_is_float(value_elem(x))) {
        x = with_number(b, ARITH_MAX, x, (double)scalar_lowest(elem).i);
        x = with_number(b, ARITH_MIN, x, (double)scalar_highest(elem).i);
    }
    return with_int(b, ARITH_AND, arith_cast(b, x, ELEM_I32), (1 << elem_bits(elem)) - 1);
}

/* In f64, where the least power is not a denormal. Adding half of the fraction rounds. */
static Value *narrow_power(Builder *b, Value *x, const SmallFloat *format)
{
    FloatLayout from = float_layout(ELEM_F64);
    Value *size = arith_unary(b, ARITH_ABS, arith_cast(b, x, ELEM_F64));
    Value *y = arith_bitcast(b, size, ELEM_U64);
    y = with_int(b, ARITH_ADD, y, INT64_C(1) << (from.fraction_bits - 1));
    y = arith_cast(b, with_int(b, ARITH_SHR, y, from.fraction_bits), ELEM_I32);
    y = with_int(b, ARITH_ADD, y, format->bias - from.bias);
    return with_int(b, ARITH_MIN, with_int(b, ARITH_MAX, y, 0), format->nan);
}

static Value *narrow_float(Builder *b, Value *x, const SmallFloat *format)
{
    x = value_elem(x) == ELEM_F64 ? x : arith_cast(b, x, ELEM_F32);
    Value *size = arith_unary(b, ARITH_ABS, x);
    Value *y = narrow_size(b, size, layout_of(format), format->overflow);
    y = replace_where(b, arith_binary(b, ARITH_NE, x, x), format->nan, y);
    Value *is_negative = with_int(b, ARITH_LT, arith_bitcast(b, x, value_elem(y)), 0);
    if (format->specials == SPECIALS_NEGATIVE_ZERO)
        is_negative = arith_binary(b, ARITH_AND, is_negative, with_int(b, ARITH_NE, y, 0));
    return arith_select(b, is_negative, with_int(b, ARITH_OR, y, 1 << (format->bits - 1)), y);
}

static Value *narrow(Builder *b, Value *x, Elem elem)
{
    const SmallFloat *format = small_float(elem);
    Value *bits = !format                               ? narrow_integer(b, x, elem)
                  : format->specials == SPECIALS_POWERS ? narrow_power(b, x, format)
                                                        : narrow_float(b, x, format);
    return arith_bitcast(b, arith_cast(b, bits, ELEM_U8), elem);
}

Value *narrow_expand(Builder *b, const Op *op)
{
    if (!op_is(op, ARITH_CAST) && !op_is(op, ARITH_EQ) && !op_is(op, ARITH_NE))
        return NULL;
    Value *x = op_operand(op, 0);
    Elem to = value_elem(op_result(op));
    if (elem_in(value_elem(x), ELEMS_NARROW))
        x = widen(b, x);
    else if (!elem_in(to, ELEMS_NARROW))
        return NULL;
    if (!op_is(op, ARITH_CAST))
        return arith_binary(b, op->def->code, x, widen(b, op_operand(op, 1)));
    return elem_in(to, ELEMS_NARROW) ? narrow(b, x, to) : arith_cast(b, x, to);
}
