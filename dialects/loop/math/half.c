/* f16 and bf16 as storage only. Targets differ in which of their operations exist, and LLVM calls a
 * library for the rest, so arithmetic is done in f32 and conversions work on the bits. */
#include "dialects/loop/math/expand.h"

#include "dialects/loop/gpu.h"

#include <math.h>

static bool is_half(Elem elem)
{
    return elem == ELEM_F16 || elem == ELEM_BF16;
}

Value *half_promote(Builder *b, const Op *op)
{
    /* The first operand of a select is its condition, so a select stays as it is too. */
    if (strcmp(op->def->dialect, arith_ops.dialect) != 0 || !op->operand_count ||
        !is_half(value_elem(op_operand(op, 0))) || op_is(op, ARITH_CAST) ||
        op_is(op, ARITH_BITCAST))
        return NULL;
    Values operands = {op->operand_count, NULL};
    Value **widened = ARENA_NEW(b->arena, Value *, operands.count);
    for (int i = 0; i < operands.count; i++)
        widened[i] = arith_cast(b, op_operand(op, i), ELEM_F32);
    operands.at = widened;
    Elem elem = value_elem(op_result(op));
    const Type *type = is_half(elem) ? widened[0]->type : op_result(op)->type;
    return arith_cast(b, build_value(b, op->def->code, type, operands, NO_ATTRS), elem);
}

Value *widen_finite(Builder *b, Value *size, FloatLayout from)
{
    FloatLayout to = float_layout(ELEM_F32);
    Value *moved = with_int(b, ARITH_SHL, size, to.fraction_bits - from.fraction_bits);
    Value *normal = with_int(b, ARITH_ADD, moved, float_power_bits(to, -from.bias));
    /* A denormal counts steps of the least one. */
    double step = ldexp(1, 1 - from.bias - from.fraction_bits);
    Value *denormal = with_number(b, ARITH_MUL, arith_cast(b, size, ELEM_F32), step);
    denormal = arith_bitcast(b, denormal, to.bits);
    Value *is_denormal = with_int(b, ARITH_LT, size, float_power_bits(from, 1 - from.bias));
    return arith_select(b, is_denormal, denormal, normal);
}

static Value *widen(Builder *b, Value *x)
{
    FloatLayout from = float_layout(value_elem(x)), to = float_layout(ELEM_F32);
    int shift = to.fraction_bits - from.fraction_bits;
    Value *bits = arith_cast(b, arith_bitcast(b, x, from.bits), to.bits);
    if (from.bias == to.bias)
        return arith_bitcast(b, with_int(b, ARITH_SHL, bits, shift), ELEM_F32);

    Value *size = with_int(b, ARITH_AND, bits, INT16_MAX);
    Value *moved = with_int(b, ARITH_SHL, size, shift);
    Value *special = with_int(b, ARITH_OR, moved, float_power_bits(to, to.bias + 1));
    Value *is_finite = with_int(b, ARITH_LT, size, float_power_bits(from, from.bias + 1));
    Value *y = arith_select(b, is_finite, widen_finite(b, size, from), special);
    y = arith_binary(b, ARITH_OR, y, with_int(b, ARITH_AND, bits, INT32_MIN));
    return arith_bitcast(b, y, ELEM_F32);
}

/* Shifts right, rounding to nearest and a tie to even. */
static Value *shift_rounding(Builder *b, Value *x, int shift)
{
    Value *odd = with_int(b, ARITH_AND, with_int(b, ARITH_SHR, x, shift), 1);
    Value *nudge = with_int(b, ARITH_ADD, odd, (INT64_C(1) << (shift - 1)) - 1);
    return with_int(b, ARITH_SHR, arith_binary(b, ARITH_ADD, x, nudge), shift);
}

/* Adding a power of two whose last place is the least denormal has the hardware do the rounding. */
static Value *narrow_denormal(Builder *b, Value *size, FloatLayout to)
{
    FloatLayout from = float_layout(value_elem(size));
    int exponent = 1 - to.bias - to.fraction_bits + from.fraction_bits;
    Value *sum = arith_bitcast(b, with_number(b, ARITH_ADD, size, ldexp(1, exponent)), from.bits);
    return with_int(b, ARITH_SUB, sum, float_power_bits(from, exponent));
}

/* A fraction that rounds up carries into the exponent, as it should. */
Value *narrow_size(Builder *b, Value *size, FloatLayout to, int64_t most)
{
    FloatLayout from = float_layout(value_elem(size));
    Value *y = arith_bitcast(b, size, from.bits);
    if (from.bias == to.bias)
        return shift_rounding(b, y, from.fraction_bits - to.fraction_bits);
    y = with_int(b, ARITH_SUB, y, float_power_bits(from, -to.bias));
    y = shift_rounding(b, y, from.fraction_bits - to.fraction_bits);
    y = with_int(b, ARITH_MIN, y, most);
    Value *is_denormal = with_number(b, ARITH_LT, size, ldexp(1, 1 - to.bias));
    return arith_select(b, is_denormal, narrow_denormal(b, size, to), y);
}

/* `x` is f32 or f64. */
static Value *narrow(Builder *b, Value *x, Elem elem)
{
    FloatLayout from = float_layout(value_elem(x)), to = float_layout(elem);
    int64_t infinity = float_power_bits(to, to.bias + 1);
    Value *y = narrow_size(b, arith_unary(b, ARITH_ABS, x), to, infinity);
    int64_t quiet_nan = infinity | INT64_C(1) << (to.fraction_bits - 1);
    y = replace_where(b, arith_binary(b, ARITH_NE, x, x), (double)quiet_nan, y);

    int extra_bits = 8 * (elem_size(from.bits) - elem_size(to.bits));
    Value *top = with_int(b, ARITH_SHR, arith_bitcast(b, x, from.bits), extra_bits);
    y = arith_binary(b, ARITH_OR, y, with_int(b, ARITH_AND, top, INT16_MIN));
    return arith_bitcast(b, arith_cast(b, y, to.bits), elem);
}

Value *half_expand_cast(Builder *b, const Op *op)
{
    if (!op_is(op, ARITH_CAST))
        return NULL;
    Value *x = op_operand(op, 0), *result = op_result(op);
    Elem from = value_elem(x), to = value_elem(result);
    if (!is_half(from) && !is_half(to))
        return NULL;
    Scalar number;
    if (is_known_number(result, &number))
        return arith_constant(b, result->type, number);
    if (gpu_is_native_cast(op))
        return NULL;
    if (gpu_kernel_around(op) && from != ELEM_F64)
        return arith_cast(b, arith_cast(b, x, ELEM_F32), to);
    if (is_half(from))
        x = widen(b, x);
    if (!is_half(to))
        return arith_cast(b, x, to);
    return narrow(b, from == ELEM_F64 ? x : arith_cast(b, x, ELEM_F32), to);
}
