/* What definitions are written with. This header brings in all of it. */
#ifndef GOPT_DIALECTS_GRAPH_DEFINITIONS_BUILD_H
#define GOPT_DIALECTS_GRAPH_DEFINITIONS_BUILD_H

#include "dialects/graph/definitions/broadcast.h"
#include "dialects/graph/definitions/late.h"
#include "dialects/graph/definitions/require.h"
#include "dialects/graph/definitions/sizes.h"
#include "dialects/graph/graph_ops.h"

/* Builds a graph operator with one result. NULL stands for a failure that has been reported, and an
 * operand of NULL gives NULL, so a chain of calls needs only one check. */
Value *apply(Builder *b, int code, Values operands, NamedAttrs attrs);
/* Likewise a Cast, unless `x` has that type already. */
Value *apply_cast(Builder *b, Value *x, Elem to);
/* Likewise a reduction of the axes from `first` up to `end`, which it keeps with size 1. */
Value *reduce_axes(Builder *b, int code, Value *x, int64_t first, int64_t end);

/* Likewise the same elements in row-major order, in a shape of as many. */
Value *reshaped(Builder *b, Value *x, Shape shape);
Value *flattened(Builder *b, Value *x);

/* Whether an operand is one number for all, or is omitted. */
bool is_one_number(const Value *x);

/* The type in which sums of `elem` are taken: f32 for the floats of fewer bits. */
Elem widened(Elem elem);
/* The float `x`, limited to the finite numbers of `to` if that is an 8-bit float. */
Value *saturate_for(Builder *b, Value *x, Elem to);
Value *load_widened(Builder *b, Value *x, Index at);
/* The element of a tensor that has just one, as `elem`. */
Value *load_single(Builder *b, Value *x, Elem elem);
/* The element at an index that may lie outside `x`, where it is `outside`. */
Value *load_padded(Builder *b, Value *x, Index at, Value *outside);
Value *size_as(Builder *b, Dim size, Elem elem);
/* `x` combined with a size by an operation such as ARITH_ADD. */
Value *with_size(Builder *b, int code, Value *x, Dim size);
/* `x` times a number, or `x` itself if that is 1. */
Value *scale_by(Builder *b, Value *x, double factor);

/* Builds the element of one of several pieces that lie end to end. */
typedef Value *PieceBuilder(Builder *b, const void *user, int piece);
/* The element of the piece in which `position` falls, found by bisection. `starts` has the first
 * position of each of the `count` pieces, of which there is at least one. */
Value *choose_piece(Builder *b, Dim position, const Dim *starts, int count, PieceBuilder *build,
                    const void *user);

/* The definition of any pointwise operator whose body is an expression. */
Value *expand_pointwise(Builder *b, const Op *op);

#endif
