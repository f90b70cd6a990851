/* exp, log, tanh, erf, sin, cos and atan: each reduces its argument to a short range, evaluates a
 * polynomial there, and undoes the reduction. A NaN needs no case of its own, since it is the first
 * operand of every minimum and maximum and so reaches the polynomial. */
#include "dialects/loop/math/expand.h"

#include "dialects/loop/gpu.h"
#include "dialects/loop/math/fits.h"

#include <math.h>

/* Constants in parts, of which all but the last have so few bits that their products with the
 * integers that occur are exact even without a fused fma. */
static const double log_2[] = {0x1.62e4p-1, 0x1.7f7d1cf79abcap-20};
static const double half_pi[] = {0x1.921fb4p0, 0x1.4442dp-24, 0x1.846988p-48,
                                 0x1.8cc51701b839ap-72};

static const Fits *fits_for(const Value *x)
{
    return value_elem(x) == ELEM_F32 ? &fits_f32 : &fits_f64;
}

/* x * factor + addend */
static Value *scale_add(Builder *b, Value *x, double factor, Value *addend)
{
    return arith_fma(b, x, arith_float(b, x->type, factor), addend);
}

/* x * y + constant */
static Value *product_plus(Builder *b, Value *x, Value *y, double constant)
{
    return arith_fma(b, x, y, arith_float(b, x->type, constant));
}

static Value *clamp(Builder *b, Value *x, double low, double high)
{
    return with_number(b, ARITH_MIN, with_number(b, ARITH_MAX, x, low), high);
}

static Value *horner(Builder *b, const Polynomial *polynomial, Value *x)
{
    Value *sum = arith_float(b, x->type, polynomial->at[polynomial->count - 1]);
    for (int i = polynomial->count - 2; i >= 0; i--)
        sum = product_plus(b, sum, x, polynomial->at[i]);
    return sum;
}

typedef struct Rounded {
    Value *n;    /* the nearest integer, as a float */
    Value *bits; /* an integer whose low bits are n + offset */
} Rounded;

/* Rounds x * factor by adding a number so large that the sum has no fraction. Unlike a cast, which
 * must saturate, this takes two instructions. */
static Rounded round_product(Builder *b, Value *x, double factor, int offset)
{
    FloatLayout layout = float_layout(value_elem(x));
    double magic = ldexp(1.5, layout.fraction_bits) + offset;
    Value *sum = scale_add(b, x, factor, arith_float(b, x->type, magic));
    Value *n = with_number(b, ARITH_SUB, sum, magic);
    return (Rounded){n, arith_bitcast(b, sum, layout.bits)};
}

/* x - n * (the sum of the parts) */
static Value *take_multiple(Builder *b, Value *x, Value *n, const double *parts, int count)
{
    for (int i = 0; i < count; i++)
        x = scale_add(b, n, -parts[i], x);
    return x;
}

/* The power of two whose exponent field is the low bits of the rounded number. */
static Value *power_of_two(Builder *b, Rounded rounded)
{
    Elem elem = value_elem(rounded.n);
    Value *bits = with_int(b, ARITH_SHL, rounded.bits, float_layout(elem).fraction_bits);
    return arith_bitcast(b, bits, elem);
}

/* exp(n * log(2) + r) = 2^(n - 1) * (2 * exp(r)). Moving a factor of 2 keeps the greatest n within
 * the exponent field, and makes the power exactly 0 for the least, before any result is denormal.
 */
Value *math_exp(Builder *b, Value *x)
{
    int bias = float_layout(value_elem(x)).bias;
    x = clamp(b, x, (1 - bias) * M_LN2, (bias + 1.25) * M_LN2);
    Rounded rounded = round_product(b, x, M_LOG2E, bias - 1);
    Value *r = take_multiple(b, x, rounded.n, log_2, COUNT_OF(log_2));
    Value *doubled = horner(b, &fits_for(x)->exp, r);
    return arith_binary(b, ARITH_MUL, doubled, power_of_two(b, rounded));
}

/* exp(t * log(2) + r) = 2^t * (1 + r), where r is the little that rounding t has lost. The clamp
 * keeps r finite. */
Value *math_exp_on_gpu(Builder *b, Value *x)
{
    int bias = float_layout(ELEM_F32).bias;
    x = clamp(b, x, -bias, bias);
    Value *t = with_number(b, ARITH_MUL, x, M_LOG2E);
    Value *correction = with_number(b, ARITH_ADD, scale_add(b, t, -M_LN2, x), 1);
    return arith_binary(b, ARITH_MUL, gpu_exp2(b, t), correction);
}

/* tanh(x) = m / (m + 2), where m = exp(2 * x) - 1 = 2^n * (exp(2 * r) - 1) - (1 - 2^n). As n grows
 * the result depends ever less on r, so one part of log(2) is enough. */
Value *math_tanh(Builder *b, Value *x)
{
    const double saturated = 20;
    x = clamp(b, x, -saturated, saturated);
    Rounded rounded = round_product(b, x, 2 * M_LOG2E, float_layout(value_elem(x)).bias);
    Value *r = scale_add(b, rounded.n, -M_LN2 / 2, x);
    Value *power = power_of_two(b, rounded);
    Value *ratio = horner(b, &fits_for(x)->tanh, r);
    Value *scaled = arith_binary(b, ARITH_MUL, power, r);
    /* Negating a difference keeps the sign of a zero, and costs nothing in an fma. */
    Value *shortfall = arith_binary(b, ARITH_SUB, arith_float(b, x->type, 1), power);
    Value *m = arith_fma(b, scaled, ratio, arith_unary(b, ARITH_NEG, shortfall));
    return arith_binary(b, ARITH_DIV, m, with_number(b, ARITH_ADD, m, 2));
}

/* erf(x) = x * w / (1 + |x| * w), where 1 + |x| * w = 1 / erfc(|x|). This form damps the errors in
 * w, never exceeds 1, and is exactly 1 once w is large. The reciprocal of erfc grows too fast for a
 * short polynomial, so that gives a root of it, and w * (|x| * w + 2) is the w of the square. */
Value *math_erf(Builder *b, Value *x)
{
    const Fits *fits = fits_for(x);
    x = clamp(b, x, -fits->erf_limit, fits->erf_limit);
    Value *size = arith_unary(b, ARITH_ABS, x);
    Value *w = horner(b, &fits->erf, size);
    for (int i = 0; i < fits->erf_squarings; i++)
        w = arith_binary(b, ARITH_MUL, w, product_plus(b, size, w, 2));
    Value *numerator = arith_binary(b, ARITH_MUL, x, w);
    return arith_binary(b, ARITH_DIV, numerator, product_plus(b, size, w, 1));
}

/* Writes a positive `x` as 2^n * m with m in [sqrt(1/2), sqrt(2)), and returns m. */
static Value *split_exponent(Builder *b, Value *x, Value **n)
{
    Elem elem = value_elem(x);
    FloatLayout layout = float_layout(elem);
    Value *denormal = with_number(b, ARITH_LT, x, ldexp(1, 1 - layout.bias));
    Value *raised = with_number(b, ARITH_MUL, x, ldexp(1, layout.fraction_bits));
    Value *bits = arith_bitcast(b, arith_select(b, denormal, raised, x), layout.bits);

    int64_t root_half = 0;
    scalar_store(elem, &root_half, (Scalar){.f = M_SQRT1_2});
    Value *above = with_int(b, ARITH_SUB, bits, root_half);
    Value *exponent = with_int(b, ARITH_SHR, above, layout.fraction_bits);
    Value *whole = arith_cast(b, arith_cast(b, exponent, ELEM_I32), elem);
    *n = arith_select(b, denormal, with_number(b, ARITH_SUB, whole, layout.fraction_bits), whole);
    Value *field = with_int(b, ARITH_SHL, exponent, layout.fraction_bits);
    return arith_bitcast(b, arith_binary(b, ARITH_SUB, bits, field), elem);
}

/* log(1 + f) = 2 * atanh(s) = f + s * (s^2 * p(s^2) - f), where s = f / (2 + f). The leading term
 * is exact. */
Value *math_log(Builder *b, Value *x)
{
    Value *n;
    Value *f = with_number(b, ARITH_SUB, split_exponent(b, x, &n), 1);
    Value *s = arith_binary(b, ARITH_DIV, f, with_number(b, ARITH_ADD, f, 2));
    Value *square = arith_binary(b, ARITH_MUL, s, s);
    Value *series = horner(b, &fits_for(x)->log, square);
    Value *tail = arith_fma(b, square, series, arith_unary(b, ARITH_NEG, f));
    Value *y = arith_fma(b, s, tail, f);
    for (int i = COUNT_OF(log_2) - 1; i >= 0; i--)
        y = scale_add(b, n, log_2[i], y);

    y = arith_select(b, with_number(b, ARITH_LT, x, INFINITY), y, x);
    y = replace_where(b, with_number(b, ARITH_EQ, x, 0), -INFINITY, y);
    return replace_where(b, with_number(b, ARITH_LT, x, 0), NAN, y);
}

static Value *has_bit(Builder *b, Value *x, int64_t bit)
{
    return with_int(b, ARITH_NE, with_int(b, ARITH_AND, x, bit), 0);
}

/* sin(x + quarter_turns * pi / 2). The reduction cancels most of x, so it is done in f64. */
static Value *sine(Builder *b, Value *x, int quarter_turns)
{
    Value *wide = arith_cast(b, x, ELEM_F64);
    Rounded rounded = round_product(b, wide, M_2_PI, quarter_turns);
    Value *rest = take_multiple(b, wide, rounded.n, half_pi, COUNT_OF(half_pi));
    const double reach = 0.79; /* just over pi / 4: only a failed reduction is cut off */
    Value *r = clamp(b, arith_cast(b, rest, value_elem(x)), -reach, reach);

    Value *square = arith_binary(b, ARITH_MUL, r, r);
    Value *odd = arith_binary(b, ARITH_MUL, r, horner(b, &fits_for(x)->sin, square));
    Value *even = horner(b, &fits_for(x)->cos, square);
    Value *quadrant = arith_cast(b, rounded.bits, float_layout(value_elem(x)).bits);
    Value *y = arith_select(b, has_bit(b, quadrant, 1), even, odd);
    Value *negated = arith_unary(b, ARITH_NEG, y);
    return arith_select(b, has_bit(b, quadrant, 2), negated, y);
}

Value *math_sin(Builder *b, Value *x)
{
    return sine(b, x, 0);
}

Value *math_cos(Builder *b, Value *x)
{
    return sine(b, x, 1);
}

/* atan(a) = pi / 4 + atan((a - 1) / (a + 1)) = pi / 2 + atan(-1 / a). One of the three arguments is
 * within tan(pi / 8) of 0, where Taylor's series gains over 2.5 bits with each term. */
Value *math_atan(Builder *b, Value *x)
{
    Polynomial series = {.count = value_elem(x) == ELEM_F32 ? 9 : 20};
    for (int i = 0; i < series.count; i++)
        series.at[i] = (i % 2 ? -1.0 : 1.0) / (2 * i + 1);

    Value *size = arith_unary(b, ARITH_ABS, x);
    Value *near = with_number(b, ARITH_LE, size, M_SQRT2 - 1);
    Value *far = arith_binary(b, ARITH_LT, arith_float(b, x->type, M_SQRT2 + 1), size);
    Value *above = replace_where(b, far, -1, with_number(b, ARITH_SUB, size, 1));
    Value *below = arith_select(b, far, size, with_number(b, ARITH_ADD, size, 1));
    Value *r = arith_select(b, near, x, arith_binary(b, ARITH_DIV, above, below));
    Value *ratio = horner(b, &series, arith_binary(b, ARITH_MUL, r, r));
    Value *rest = arith_binary(b, ARITH_MUL, r, ratio);

    Value *base = replace_where(b, far, M_PI_2, arith_float(b, x->type, M_PI_4));
    Value *angle = arith_binary(b, ARITH_ADD, base, rest);
    Value *negated = arith_unary(b, ARITH_NEG, angle);
    angle = arith_select(b, with_number(b, ARITH_LT, x, 0), negated, angle);
    return arith_select(b, near, rest, angle);
}
