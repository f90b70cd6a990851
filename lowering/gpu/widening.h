/* Narrow weights (lowering/emit/narrow_weights.h) in device memory, and their widening in
 * registers. Integer codes lie side by side in words of 32 bits, the first in the lowest bits. */
#ifndef GOPT_LOWERING_GPU_WIDENING_H
#define GOPT_LOWERING_GPU_WIDENING_H

#include "lowering/emit/narrow_weights.h"

/* A thread widens this much of a column's depth at a time, which lies within one block. */
enum { PIECE_DEPTH = LEAST_NARROW_BLOCK };

bool has_narrow_part(const NarrowWeights *weights, NarrowPart part);
/* How many numbers each element of a packed part holds. */
int packed_together(const NarrowWeights *weights, NarrowPart part);

/* The index in the weights' region of the number that belongs at `at`. Adds the conditions that
 * there is one. */
typedef Index WeightLocator(const void *user, Index at, Shape *inside);

/* A buffer with a number for each index into `shape`; NULL after a diagnostic. */
Value *pack_narrow_part(const Emitter *e, const NarrowWeights *weights, NarrowPart part,
                        Shape shape, WeightLocator *locate, const void *user);
/* The elements that hold `count` numbers from number `at` on. */
Value *load_narrow_part(Builder *b, const NarrowWeights *weights, NarrowPart part, Value *buffer,
                        Dim at, int count);

/* `(code - zero) * unit` in f32, from what load_narrow_part gave. `zeros` is NULL if there are
 * none; if it has fewer lanes than there are codes, they repeat. The unit is a power of 2, and 1
 * for codes that are floats. */
Value *centre_codes(Builder *b, const NarrowWeights *weights, Value *codes, Value *zeros,
                    double unit);

/* A vector of `count` lanes, of which lane i is lane `first + i / each` of `x`, going round. */
Value *spread_lanes(Builder *b, Value *x, int count, int first, int each);

#endif
