/* The remainder of floats. x - trunc(x / y) * y loses a digit for each digit of the quotient, so
 * this works on the significands as integers: it is (m * 2^d) mod n in units of y's last place.
 * Raising 2 to the power d by squaring takes one round for each bit of an exponent, whatever the
 * operands. */
#include "dialects/loop/math/expand.h"

/* Both are i64. The exponent is biased, and a denormal has that of the least normal number. */
typedef struct Parts {
    Value *significand, *exponent;
} Parts;

static Parts split(Builder *b, Value *size)
{
    FloatLayout layout = float_layout(value_elem(size));
    Value *bits = arith_cast(b, arith_bitcast(b, size, layout.bits), ELEM_I64);
    Value *field = with_int(b, ARITH_SHR, bits, layout.fraction_bits);
    Value *exponent = with_int(b, ARITH_MAX, field, 1);
    Value *excess = with_int(b, ARITH_SUB, exponent, 1);
    excess = with_int(b, ARITH_SHL, excess, layout.fraction_bits);
    return (Parts){arith_binary(b, ARITH_SUB, bits, excess), exponent};
}

/* A number in (-n, n) that is congruent to x * y. The quotient is estimated in f64, and is so near
 * that the difference fits in 64 bits even though both products wrap. */
static Value *multiply_modulo(Builder *b, Value *x, Value *y, Value *n)
{
    Value *estimate = arith_cast(b, x, ELEM_F64);
    estimate = arith_binary(b, ARITH_MUL, estimate, arith_cast(b, y, ELEM_F64));
    estimate = arith_binary(b, ARITH_DIV, estimate, arith_cast(b, n, ELEM_F64));
    Value *multiple = arith_binary(b, ARITH_MUL, arith_cast(b, estimate, ELEM_I64), n);
    Value *product = arith_binary(b, ARITH_MUL, x, y);
    return arith_binary(b, ARITH_REM, arith_binary(b, ARITH_SUB, product, multiple), n);
}

/* Likewise for 2^d, where `d` has `width` bits. */
static Value *power_modulo(Builder *b, Value *d, int width, Value *n)
{
    Value *one = arith_int(b, d->type, 1);
    Loop loop = for_begin(b, dim_const(b->ctx, width), VALUES(one, d));
    Value *power = &loop.carried[0], *bits = &loop.carried[1];
    Value *top = with_int(b, ARITH_AND, with_int(b, ARITH_SHR, bits, width - 1), 1);
    power = multiply_modulo(b, power, arith_binary(b, ARITH_SHL, power, top), n);
    bits = with_int(b, ARITH_SHL, bits, 1);
    return for_end(b, loop, VALUES(power, bits));
}

Value *math_remainder(Builder *b, Value *x, Value *y)
{
    Elem elem = value_elem(x);
    Value *x_size = arith_unary(b, ARITH_ABS, x), *y_size = arith_unary(b, ARITH_ABS, y);
    Parts dividend = split(b, x_size), divisor = split(b, y_size);
    Value *n = divisor.significand;
    Value *d = arith_binary(b, ARITH_SUB, dividend.exponent, divisor.exponent);
    int width = 8 * elem_size(elem) - 1 - float_layout(elem).fraction_bits;
    Value *units = multiply_modulo(b, power_modulo(b, d, width, n), dividend.significand, n);
    Value *raised = arith_binary(b, ARITH_ADD, units, n);
    units = arith_select(b, with_int(b, ARITH_LT, units, 0), raised, units);

    /* The unit is NaN if y is 0 or NaN, and the sign is if x is not finite. */
    Value *unit = arith_binary(b, ARITH_DIV, y_size, arith_cast(b, n, elem));
    Value *sign = arith_binary(b, ARITH_DIV, x, x_size);
    Value *size = arith_binary(b, ARITH_MUL, arith_cast(b, units, elem), unit);
    Value *remainder = arith_binary(b, ARITH_MUL, size, sign);
    return arith_select(b, arith_binary(b, ARITH_LT, x_size, y_size), x, remainder);
}
