/* Turns the scalar regions of kernels into loop code, on scalars or on vectors.
 *
 * To vectorize, an index is given as `start + lane`, where `lane` is a symbol below the number of
 * lanes. The simplifier then shows how each address depends on the lane: not at all (a scalar
 * load), with stride 1 (a vector load), in a fixed pattern (a shuffle) or otherwise (a gather). It
 * sees through reshapes on the way, since (16 * c + lane) / 64 does not depend on the lane. So any
 * region can be vectorized along any index, and a schedule's choices bear only on speed. */
#ifndef GOPT_LOWERING_EMIT_VECTORIZE_H
#define GOPT_LOWERING_EMIT_VECTORIZE_H

#include "dialects/loop/loop.h"
#include "lowering/kernel.h"

typedef struct Lanes {
    int count;
    Dim symbol;  /* NULL for scalar code */
    Value *mask; /* NULL if all lanes are active; the first always is */
} Lanes;

#define SCALAR_LANES ((Lanes){.count = 1})

typedef struct Emitter {
    Builder *b;
    Arena *scratch;
    const Map *buffers; /* from each tensor to the buffer that holds it */
    Memory memory;      /* that the kernel works in */
    int reduce_lanes;   /* for reductions in scalar code */
} Emitter;

/* `count` lanes of which the first `active` are, where that is at least 1. */
Lanes lanes_new(Builder *b, int count, Dim active);
/* `start + lane` */
Dim lanes_index(Lanes lanes, Dim start);
/* Whether each of the first `count` lanes is below `limit`, which may be any number. */
Value *lanes_below(Builder *b, int count, Dim limit);

/* The region's result at `at`, with as many lanes as `lanes`. `sum` is its argument, if it has one.
 */
Value *vectorize_region(const Emitter *e, const Region *region, Index at, Value *sum, Lanes lanes);
/* The same with a mapping that has the region's indices, and the values that it takes from outside.
 */
Value *vectorize_body(const Emitter *e, const Region *region, Map *mapping, Lanes lanes);
/* One operation of a region. `mapping` has its indices and operands, and gains its result. */
void vectorize_op(const Emitter *e, const Op *op, Map *mapping, Lanes lanes);
/* An update's steps, with a task in each lane. */
void vectorize_steps(const Emitter *e, const Region *steps, Index task, Lanes lanes);
/* Stores an element, or a vector of them, of the tensor. */
void vectorize_store(const Emitter *e, const Value *tensor, Index at, Value *x, Lanes lanes);
/* Runs an anchor's epilogue on `sum`, and stores the result. */
void vectorize_epilogue(const Emitter *e, const Op *anchor, Index at, Value *sum, Lanes lanes);

/* Prefetches what an anchor's epilogue reads at `at` from tensors as large as its result. */
void prefetch_elements(const Emitter *e, const Op *anchor, Index at);
/* What attention's epilogue takes, from a weighted sum of values and the total of the weights. */
Value *attention_normalize(Builder *b, const Op *attention, Value *sum, Value *total);
/* `x * y + sum`, for any type of number. */
Value *multiply_add(Builder *b, Value *x, Value *y, Value *sum);
/* Combines a vector's lanes into a scalar. */
Value *combine_lanes(Builder *b, ReduceKind kind, Value *x);
/* The index of a reduction along which its loads are contiguous, or -1. */
int reduce_vector_axis(const Op *reduce);

/* Goes over [0, count) in whole vectors, and then in a masked one. The C loop runs once for each:
 *
 *     for (Strip strip = strip_over(b, count, lanes); strip_next(&strip);)
 *         ... strip.start, strip.lanes ...
 *
 * A value put in `carried` beforehand is carried through, and the body may replace it. */
typedef struct Strip {
    Dim start;
    Lanes lanes;
    Value *carried;

    /* Private. */
    Builder *b;
    Dim count;
    int width, part;
    Loop loop;
} Strip;

Strip strip_over(Builder *b, Dim count, int lanes);
bool strip_next(Strip *strip);

/* Index `position` into `extents`, with symbols of their own for the coordinates that are not
 * plain. That opens regions, which tasks_end closes. */
Index name_coordinates(Builder *b, Dim position, Shape extents);
/* Likewise the index after `at`, or `at` again if `step` is 0, without a division. */
Index name_next_coordinates(Builder *b, Index at, Dim step, Shape extents);
/* A parallel loop with a task for each index into `tasks`; neighbours go to the same thread. */
Index tasks_begin(Builder *b, Shape tasks);
void tasks_end(Builder *b);

/* The length of block `number` when `total` is cut into blocks of `size`. */
Dim block_length(Dim total, Dim size, Dim number);

/* Code that runs only if every condition is at least 0. There is no branch, and the result is NULL,
 * if they provably are. */
Op *when_begin(Builder *b, Shape conditions);
void when_end(Builder *b, Op *branch);

/* Code that runs only if the i64 `flag`, which is 0 or 1, is 1. The end replaces the `values` that
 * it has computed by those to go on with. */
Op *if_nonzero_begin(Builder *b, Value *flag, int value_count);
void if_nonzero_end(Builder *b, Op *branch, Value **values, Value *const *otherwise);

/* A nest of loops, one for each extent, that all carry the same values. */
typedef struct Nest {
    Index index;
    Loop loops[MAX_RANK];
} Nest;

/* Both replace the `count` values at `carried` by those to go on with. */
Nest nest_begin(Builder *b, Shape extents, Value **carried, int count);
void nest_end(Builder *b, const Nest *nest, Value **carried, int count);

#endif
