/* The expansions that make up expand-math. Each takes scalars or vectors, and has no branch. They
 * use arith.fma but do not count on its being fused. */
#ifndef GOPT_DIALECTS_LOOP_MATH_EXPAND_H
#define GOPT_DIALECTS_LOOP_MATH_EXPAND_H

#include "dialects/loop/math/numbers.h"

/* These take f32 or f64, and are right to a few units in the last place. */

/* A result below 1.5 times the least normal number may be 0, and is never a denormal. */
Value *math_exp(Builder *b, Value *x);
/* The same for an f32 in a GPU kernel, to a relative error of 1e-6. */
Value *math_exp_on_gpu(Builder *b, Value *x);
Value *math_log(Builder *b, Value *x);
Value *math_tanh(Builder *b, Value *x);
Value *math_erf(Builder *b, Value *x);
Value *math_atan(Builder *b, Value *x);
/* Exact. */
Value *math_remainder(Builder *b, Value *x, Value *y);
/* Accurate for |x| < 8e8, or up to 1e12 where fma is fused. Beyond, they only stay in [-1, 1]. */
Value *math_sin(Builder *b, Value *x);
Value *math_cos(Builder *b, Value *x);
/* Takes integers too. In f64 the relative error is up to 4e-16 times the result's logarithm. */
Value *math_pow(Builder *b, Value *x, Value *y);

/* If `op` computes on f16 or bf16, the same in f32 between casts; otherwise NULL. */
Value *half_promote(Builder *b, const Op *op);
/* If `op` casts to or from f16 or bf16, the same by work on the bits, or on a GPU through
 * its own casts; otherwise NULL. */
Value *half_expand_cast(Builder *b, const Op *op);
/* If `op` converts or compares narrow types, the same by work on the bits; otherwise NULL. */
Value *narrow_expand(Builder *b, const Op *op);

/* The bits of an f32, from an i32 that holds those of a finite smaller float without its sign. */
Value *widen_finite(Builder *b, Value *size, FloatLayout from);
/* The reverse, from an f32 or f64 that is not negative. It rounds, and gives at most `most`. */
Value *narrow_size(Builder *b, Value *size, FloatLayout to, int64_t most);

#endif
