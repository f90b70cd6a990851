/* Runs the expression that defines an operator in its table. docs/rules.md has the whole language.
 *
 * An expression gives either a value of the IR, by building operations, or an attribute: a number,
 * a dimension, a string or a list, which is computed at once.
 *
 *     x, alpha, 2, 0.5, "tanh", f32   operands, attributes, literals and element types
 *     Name(a, b, axis = 1).y          a graph operator, its attributes, and one of its results
 *     a + b, a - b, a * b, a / b, -a  operators on values, and plain arithmetic on attributes
 *     x ?? 0, x?                      a default for what is omitted, and whether it is there
 *     c ? a : b                       on attributes, with == != < <= > >= && || !
 *     let a = e, b = e in e           each is built once
 *     fold(Add, xs), Concat(xs...)    a variadic operand
 *     [a, l...], l[-1], [e for i in l if c]
 *     rank(x), range(2, n), ...       the functions of functions.c
 *
 * A number beside a value becomes a constant of that value's element type, and a list becomes a
 * tensor of i64. The body of an operator with several results is a list of them. */
#ifndef GOPT_IR_RULES_EXPAND_H
#define GOPT_IR_RULES_EXPAND_H

#include "ir/builder.h"

/* An OpExpander for an operator that has a body and is not pointwise. It builds graph operations.
 */
bool expand_body(Builder *b, const Op *op, Value **results);

/* One element of a pointwise operator's result, from one scalar for each operand (NULL if that is
 * omitted); or NULL after a diagnostic. Here infix operators and lower-case calls build arith
 * operations, `cast(x, to)` takes an element type, and a call of another pointwise operator inlines
 * its body. A number with no value beside it has the type of the first scalar. */
Value *expand_scalar_body(Builder *b, const Op *op, Values scalars);
/* The same body in graph operators on whole tensors, or NULL after a diagnostic. It rounds at every
 * step, and broadcasts only the operands that it uses. */
Value *expand_lifted_body(Builder *b, const Op *op);

#endif
