/* Builds scalar and vector arithmetic. arith.ops says what each operation means. */
#ifndef GOPT_DIALECTS_LOOP_ARITH_H
#define GOPT_DIALECTS_LOOP_ARITH_H

#include "dialects/loop/arith_ops.h"
#include "ir/builtin.h"

/* Infers the result of every operation that has operands, but for the two casts. */
extern const Dialect arith_dialect;

/* Within 2^22 of this, an f32 has steps of 1, and its low bits are its distance from here. */
enum { INTEGER_FLOAT_ORIGIN = 3 << 22, INTEGER_FLOAT_REACH = 1 << 22 };

Value *arith_constant(Builder *b, const Type *type, Scalar value);
/* `value` converted to the type's elements. */
Value *arith_float(Builder *b, const Type *type, double value);
Value *arith_int(Builder *b, const Type *type, int64_t value);
Value *arith_index(Builder *b, Dim value);
Value *arith_check(Builder *b, Value *x, Dim limit, const char *message);

/* `code` is a constant such as ARITH_ADD. The operands must fit it. */
Value *arith_unary(Builder *b, int code, Value *x);
Value *arith_binary(Builder *b, int code, Value *x, Value *y);
/* The same with a constant of the type of `x` on the right. */
Value *with_number(Builder *b, int code, Value *x, double number);
Value *arith_fma(Builder *b, Value *x, Value *y, Value *z);
Value *arith_select(Builder *b, Value *condition, Value *x, Value *y);
/* These two give `x` itself if it has that element type. A bitcast has as many lanes as the
 * bits fill. */
Value *arith_cast(Builder *b, Value *x, Elem to);
Value *arith_bitcast(Builder *b, Value *x, Elem to);

/* Whether an arith.constant gives `value`, and if so its number. */
bool arith_is_constant(const Value *value, Scalar *number);

#endif
