/* Turns the scalar regions of kernels into loop code, on scalars or on vectors.
 *
 * To vectorize, an index is given as `start + lane`, where `lane` is a symbol below the number of
 * lanes. The simplifier then shows how each address depends on the lane: not at all (a scalar
 * load), with stride 1 (a vector load), in a fixed pattern (a shuffle) or otherwise (a gather). It
 * sees through reshapes on the way, since (16 * c + lane) / 64 does not depend on the lane. So any
 * region can be vectorized along any index, and a schedule's choices bear only on speed. */
#ifndef GOPT_LOWERING_EMIT_VECTORIZE_H
#define GOPT_LOWERING_EMIT_VECTORIZE_H

#include "lowering/emit/loops.h"

typedef struct Emitter {
    Builder *b;
    Arena *scratch;
    const Map *buffers; /* from each tensor to the buffer that holds it */
    Memory memory;      /* that the kernel works in */
    int reduce_lanes;   /* for reductions in scalar code */
} Emitter;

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

#endif
