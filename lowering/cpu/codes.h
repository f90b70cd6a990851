/* Narrow weights as the CPU's products store them. Columns are cut into strips of four vectors, and
 * a strip lies in memory step by step. A lane of 32 bits holds the codes of its four columns, for
 * one step or for several, so that a shift and a mask take a whole vector out, on any target. */
#ifndef GOPT_LOWERING_CPU_CODES_H
#define GOPT_LOWERING_CPU_CODES_H

#include "lowering/emit/narrow_weights.h"

/* The depth is padded to whole rounds, and no round spans two blocks. */
enum { STRIP_VECTORS = 4, ROUND_STEPS = LEAST_NARROW_BLOCK };

typedef struct PackedCodes {
    NarrowWeights weights;
    const Target *target;
    int lanes;
    /* Group, strip, tap, step, and a strip's columns. Zeros and scales have blocks for steps, and
     * one tap. */
    Shape shapes[NARROW_PART_COUNT];
    Value *buffers[NARROW_PART_COUNT]; /* NULL for a part that is not stored */
} PackedCodes;

/* A step of the depth in a strip. */
typedef struct StripPlace {
    Dim group, strip, tap, step;
} StripPlace;

/* Whether the product has narrow weights, and enough of them for their size to matter. */
bool codes_find(const ProductView *view, NarrowWeights *found);
/* For such a product. Returns false after a diagnostic. */
bool codes_pack(const Scheduled *kernel, const Emitter *e, PackedCodes *packed);

/* Integer codes: the step's four in the low bits of each lane, and later steps' above them. */
Value *codes_load(Builder *b, const PackedCodes *packed, StripPlace at);
/* One of the strip's vectors, in f32, of zeros, of scales, or of weights that are floats. */
Value *codes_load_part(Builder *b, const PackedCodes *packed, NarrowPart part, StripPlace at,
                       Dim vector);
/* One vector's weights, for `steps` steps from `at` on that lie in one round. */
void codes_widen(Builder *b, const PackedCodes *packed, StripPlace at, Dim vector, int steps,
                 Value **weights);
/* Asks for a round of codes, or a block's zeros or scales, that lie `distance` bytes beyond `at`.
 */
void codes_prefetch(Builder *b, const PackedCodes *packed, NarrowPart part, StripPlace at,
                    int64_t distance, int level);

/* For many rows, a block of a panel is widened once, to the stack. */
typedef struct WideBlock {
    PackedCodes packed;
    int vectors;   /* of a panel */
    Dim depth;     /* in whole rounds */
    Value *buffer; /* tap, step, column */
} WideBlock;

/* A depth of blocks that suits the product's weights, given one for floats. 0 stands for all. */
int64_t wide_block_depth(const ProductView *view, int width, int64_t wanted);
/* The size of the buffer, or 0 if the weights are not narrow or such blocks do not suit them. */
int64_t wide_block_bytes(const ProductView *view, int width, int64_t block_depth);
/* Fills the buffer with `steps` steps of each tap, from step `first` on. */
void wide_block_fill(Builder *b, const WideBlock *block, Dim group, Dim panel, Dim first,
                     Dim steps);

#endif
