/* What the definitions that are updates share. */
#ifndef GOPT_DIALECTS_GRAPH_DEFINITIONS_STEPS_H
#define GOPT_DIALECTS_GRAPH_DEFINITIONS_STEPS_H

#include "dialects/graph/definitions/build.h"
#include "dialects/tile/update.h"

/* `at`, with `d` in the place of one axis. */
Index with_axis(Index at, int axis, Dim d);
Index with_zero_axis(Index at, int axis);
/* `shape`, with 1 in the place of one axis: a task for each row along it. */
Shape rows_along(Shape shape, int axis);
/* The element of `x` at `at`, with the i64 `position`, which is in range, along `axis`. */
Value *load_along(Builder *b, Value *x, Index at, int axis, Value *position);
/* The widened element at an index that may lie outside `x`, where it is 0. */
Value *load_or_zero(Builder *b, Value *x, Index at);

Value *integer(Builder *b, int64_t number);
/* Rounded down, for an i64 from 1 to 2^53. It is negative for 0. */
Value *floor_log2(Builder *b, Value *x);
/* Reads an operand that is one size, of at least `least`. */
bool read_count(Builder *b, const Op *op, int number, int64_t least, Dim *count);

#endif
