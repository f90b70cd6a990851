/* Takes apart the weights of a float product that are widened from narrow constants, so that a
 * schedule can pack the parts and widen them in registers. Whatever the model's spelling,
 *
 *     weight = (code - zero) * scale
 *
 * where a code is an unsigned number of 2, 4 or 8 bits, and a zero and a scale belong to a block of
 * a column's depth, in all its taps. Weights of f16 or bf16 are their own codes, and have no more.
 *
 * If the model rounds the weight to 16 bits after that, the rounding is dropped. */
#ifndef GOPT_LOWERING_EMIT_NARROW_WEIGHTS_H
#define GOPT_LOWERING_EMIT_NARROW_WEIGHTS_H

#include "lowering/emit/packing.h"
#include "lowering/emit/product_view.h"

typedef enum NarrowPart { NARROW_CODE, NARROW_ZERO, NARROW_SCALE, NARROW_PART_COUNT } NarrowPart;

/* A block is a multiple of this, unless it is the whole depth. */
enum { LEAST_NARROW_BLOCK = 8 };

typedef struct NarrowWeights {
    int bits;       /* of a code: 16 for floats */
    int64_t block;  /* the last one may be shorter */
    bool has_zeros; /* that differ; if not, all are `zero` */
    double zero;
    Elem elems[NARROW_PART_COUNT]; /* the narrowest that holds each part; u8 for integer codes */

    /* Private. */
    const Region *region;
    Value *parts[NARROW_PART_COUNT];
    int offset; /* makes signed codes unsigned */
} NarrowWeights;

/* Whether the product can be packed, has sums of f32, and has such weights. */
bool narrow_weights_find(const ProductView *view, NarrowWeights *found);

/* That part of the weight at `at`, from product_weight_index, in its type of `elems`; or 0 where a
 * condition is negative. */
Value *narrow_weights_part(Packing *packing, const NarrowWeights *weights, NarrowPart part,
                           Index at, Shape conditions);

#endif
