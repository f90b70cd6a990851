/* The register tile's inner loop for a product of bytes by constant weights. */
#ifndef GOPT_LOWERING_CPU_BYTE_TILE_H
#define GOPT_LOWERING_CPU_BYTE_TILE_H

#include "lowering/cpu/byte_steps.h"
#include "lowering/cpu/register_tile.h"
#include "lowering/emit/product_view.h"

/* Whether the product can run so: its input is the target's kind of byte, and its weights are
 * constants of up to 16 bits. */
bool has_byte_tile(const Op *anchor, const Target *target);
/* Whether it can only with the taps of a line taken as one; see product_view_join_taps. */
bool byte_tile_needs_joined_taps(const Op *anchor);
/* Makes a register tile for floats as much smaller as bytes need. */
void fit_byte_tile(const Target *target, int *rows, int *vectors);

typedef struct ByteWeights {
    ByteMethod method;
    ByteSteps steps;
    Value *weights, *offsets, *starts;
    Shape lists; /* group, panel, block of depth, tap */
    int64_t step_bytes;
    /* Each tile asks for its share of the next block's weights, of this many; 0 for none to. */
    int64_t prefetching_tiles;
} ByteWeights;

/* Returns false after a diagnostic. */
bool pack_byte_weights(const Emitter *e, const ProductView *view, const Target *target, Shape lists,
                       int64_t block_depth, int width, ByteWeights *packed);
/* Adds one list of steps. `rows` point at the first bytes of the whole depth. */
void byte_tile_accumulate(Builder *b, RegisterTile *tile, const ByteWeights *w, Value *const *rows,
                          Index list, Dim tile_number);

#endif
