/* Powers: products where the exponent is a small constant, repeated squaring for integers, and
 * otherwise exp(y * log|x|) in f64, whose spare digits absorb what the product magnifies. */
#include "dialects/loop/math/expand.h"

#include <math.h>

/* Each factor of a float product adds a rounding error. */
enum { LEAST_PRODUCT_POWER = -2, GREATEST_PRODUCT_POWER = 4 };

static Value *product(Builder *b, Value *x, uint64_t factors)
{
    if (factors < 2)
        return factors ? x : arith_int(b, x->type, 1);
    Value *root = product(b, x, factors / 2);
    Value *square = arith_binary(b, ARITH_MUL, root, root);
    return factors % 2 ? arith_binary(b, ARITH_MUL, square, x) : square;
}

/* Unlike sqrt, the power 0.5 takes -0 to 0 and -infinity to infinity. */
static Value *square_root(Builder *b, Value *x)
{
    Value *root = arith_unary(b, ARITH_ABS, arith_unary(b, ARITH_SQRT, x));
    return replace_where(b, with_number(b, ARITH_EQ, x, -INFINITY), INFINITY, root);
}

/* NULL if the exponent has no short form. */
static Value *constant_power(Builder *b, Value *x, double y)
{
    if (y == 0.5)
        return square_root(b, x);
    if (y != floor(y) || y < LEAST_PRODUCT_POWER || y > GREATEST_PRODUCT_POWER)
        return NULL;
    if (y < 0)
        x = arith_binary(b, ARITH_DIV, arith_float(b, x->type, 1), x);
    return product(b, x, (uint64_t)fabs(y));
}

static Value *integer_power(Builder *b, Value *x, Value *y)
{
    Value *one = arith_int(b, x->type, 1);
    Loop loop = for_begin(b, dim_const(b->ctx, 8 * elem_size(value_elem(x))), VALUES(one, x, y));
    Value *so_far = &loop.carried[0], *square = &loop.carried[1], *bits = &loop.carried[2];
    Value *is_set = arith_binary(b, ARITH_EQ, arith_binary(b, ARITH_AND, bits, one), one);
    so_far = arith_binary(b, ARITH_MUL, so_far, arith_select(b, is_set, square, one));
    square = arith_binary(b, ARITH_MUL, square, square);
    bits = arith_binary(b, ARITH_SHR, bits, one);
    Value *power = for_end(b, loop, VALUES(so_far, square, bits));
    if (elem_in(value_elem(x), ELEMS_UNSIGNED))
        return power;

    /* A negative power is a fraction, which truncates to 0 unless the base is 1 or -1. */
    Value *negative = with_int(b, ARITH_LT, y, 0);
    Value *not_unit = arith_binary(b, ARITH_NE, arith_unary(b, ARITH_ABS, x), one);
    return replace_where(b, arith_binary(b, ARITH_AND, negative, not_unit), 0, power);
}

static Value *is_whole(Builder *b, Value *x)
{
    return arith_binary(b, ARITH_EQ, arith_unary(b, ARITH_FLOOR, x), x);
}

/* The product is taken as 0 if either factor is, even if the other is infinite or NaN. */
static Value *magnitude(Builder *b, Value *size, Value *y)
{
    Value *logarithm = math_log(b, arith_cast(b, size, ELEM_F64));
    Value *exponent = arith_binary(b, ARITH_MUL, logarithm, arith_cast(b, y, ELEM_F64));
    Value *power = arith_cast(b, math_exp(b, exponent), value_elem(size));
    power = replace_where(b, with_number(b, ARITH_EQ, size, 1), 1, power);
    return replace_where(b, with_number(b, ARITH_EQ, y, 0), 1, power);
}

/* f64 has no spare digits to round away, and 3^6 must not be cast to 728. */
static Value *make_exact(Builder *b, Value *power, Value *size, Value *y)
{
    Value *counts = arith_binary(b, ARITH_EQ, arith_unary(b, ARITH_ABS, y), y);
    counts = arith_binary(b, ARITH_AND, counts, is_whole(b, y));
    Value *whole = arith_binary(b, ARITH_AND, counts, is_whole(b, size));
    power = arith_select(b, whole, arith_unary(b, ARITH_ROUND, power), power);
    power = arith_select(b, with_number(b, ARITH_EQ, y, 1), size, power);
    Value *root = arith_unary(b, ARITH_SQRT, size);
    return arith_select(b, with_number(b, ARITH_EQ, y, 0.5), root, power);
}

static Value *float_power(Builder *b, Value *x, Value *y)
{
    Value *size = arith_unary(b, ARITH_ABS, x);
    Value *power = magnitude(b, size, y);
    if (value_elem(x) == ELEM_F64)
        power = make_exact(b, power, size, y);

    Value *whole = is_whole(b, y);
    Value *uneven = arith_unary(b, ARITH_NOT, is_whole(b, with_number(b, ARITH_MUL, y, 0.5)));
    Value *odd = arith_binary(b, ARITH_AND, whole, uneven);
    Value *bits = arith_bitcast(b, x, float_layout(value_elem(x)).bits);
    Value *flips = arith_binary(b, ARITH_AND, odd, with_int(b, ARITH_LT, bits, 0));
    power = arith_select(b, flips, arith_unary(b, ARITH_NEG, power), power);

    Value *negative = with_number(b, ARITH_LT, x, 0);
    negative = arith_binary(b, ARITH_AND, negative, with_number(b, ARITH_NE, x, -INFINITY));
    Value *complex = arith_binary(b, ARITH_AND, negative, arith_unary(b, ARITH_NOT, whole));
    return replace_where(b, complex, NAN, power);
}

Value *math_pow(Builder *b, Value *x, Value *y)
{
    Scalar exponent;
    bool known = is_known_number(y, &exponent);
    if (!elem_is_float(value_elem(x)))
        return known && exponent.i >= 0 ? product(b, x, (uint64_t)exponent.i)
                                        : integer_power(b, x, y);
    Value *power = known ? constant_power(b, x, exponent.f) : NULL;
    return power ? power : float_power(b, x, y);
}
