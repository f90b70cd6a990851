/* Builds tile operations. tile.ops says what each one means.
 *
 * Regions are begin/end pairs. `begin` moves the builder inside and gives the region's index; `end`
 * takes the scalar to yield, moves the builder back out, and gives the result. */
#ifndef GOPT_DIALECTS_TILE_TILE_H
#define GOPT_DIALECTS_TILE_TILE_H

#include "dialects/loop/arith.h"
#include "dialects/tile/tile_ops.h"

extern const Dialect tile_dialect;

/* A region that is being built. */
typedef struct Space {
    Op *op;
    Index index;
} Space;

Space generate_begin(Builder *b, Shape shape);
Value *generate_end(Builder *b, Space space, Value *element);

Value *tile_load(Builder *b, Value *tensor, Index at);

typedef enum ReduceKind {
    REDUCE_ADD,
    REDUCE_MUL,
    REDUCE_MIN,
    REDUCE_MAX,
    REDUCE_INVALID
} ReduceKind;

Space reduce_begin(Builder *b, ReduceKind kind, Shape extents);
Value *reduce_end(Builder *b, Space space, Value *element);
ReduceKind reduce_kind(const Op *reduce);
/* The result over no elements, and one step of the reduction, on scalars or vectors. */
Scalar reduce_identity(ReduceKind kind, Elem elem);
Value *reduce_step(Builder *b, ReduceKind kind, Value *so_far, Value *element);

/* tile.if: the first element counts where all conditions are at least 0. */
Op *choice_begin(Builder *b, Shape conditions);
void choice_else(Builder *b, Op *choice, Value *element);
Value *choice_end(Builder *b, Op *choice, Value *element);

/* Checks that the i64 `x` lies in [0, extent), failing the run with `message` if not, and binds it
 * as the one index. A guard must rule out an extent of 0 wherever this is evaluated. */
Space lookup_begin(Builder *b, Value *x, Dim extent, const char *message);
/* The same for an `x` that is in range whatever the data are. */
Space lookup_inside_begin(Builder *b, Value *x, Dim extent);
Value *lookup_end(Builder *b, Space space, Value *element);

enum { ANCHOR_INPUT, ANCHOR_WEIGHTS };
enum { ATTENTION_Q, ATTENTION_K, ATTENTION_V, ATTENTION_SCORE };

/* To build an anchor, create it, fill each region but the epilogue with anchor_region_begin and
 * region_end, and finish it. All operands yield one type, in which the sums are taken too. */
Op *anchor_create(Builder *b, int code, NamedAttrs attrs);
/* Gives the score and the epilogue their argument, of the type that the first region yields. */
Index anchor_region_begin(Builder *b, Op *anchor, int number, Shape extents);
bool anchor_region_takes_sum(const Op *anchor, int number);
/* Adds an epilogue that stores the sums as they are. */
Value *anchor_finish(Builder *b, Op *anchor, Shape shape);

/* Whether it is a generate, an anchor or an update. */
bool is_kernel(const Op *op);
/* The region that yields the result's elements: a generate's body, an anchor's epilogue, or an
 * update's start. */
Region *kernel_result_region(const Op *kernel);
Shape region_extents(const Region *region);
/* Of an anchor's region: 1 gives the extent of its columns, and 2 that of its rows. */
Dim extent_from_end(const Op *anchor, int number, int from_end);

/* What a convolution reads outside its input. */
int64_t conv_fill(const Op *conv);
/* Where a convolution reads along spatial axis `axis`; it may be outside the input. */
Dim conv_input_position(const Op *conv, int axis, Dim position, Dim tap);

/* Builds generate operations that compute what the anchor does, with plain reductions, and returns
 * the last. The evaluator uses this, and so does a target that has no schedule for the anchor. */
Value *anchor_decompose(Builder *b, const Op *anchor);

#endif
