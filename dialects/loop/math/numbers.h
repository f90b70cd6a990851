/* What the expansions share: the layout of floats, and operations with a constant operand. */
#ifndef GOPT_DIALECTS_LOOP_MATH_NUMBERS_H
#define GOPT_DIALECTS_LOOP_MATH_NUMBERS_H

#include "dialects/loop/loop.h"

typedef struct FloatLayout {
    Elem bits; /* the signed integer of the same size */
    int fraction_bits, bias;
} FloatLayout;

FloatLayout float_layout(Elem elem);
/* The bits of 2 to the power `exponent`. One more than the bias gives those of infinity. */
int64_t float_power_bits(FloatLayout layout, int exponent);

/* Like with_number, but exact in 64 bits. */
Value *with_int(Builder *b, int code, Value *x, int64_t constant);
/* `constant` where the condition holds, and `x` elsewhere. */
Value *replace_where(Builder *b, Value *condition, double constant, Value *x);

/* Like arith_is_constant, but sees through splats and casts. */
bool is_known_number(const Value *value, Scalar *number);

#endif
