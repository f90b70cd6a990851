/* A product's narrow weights on their way to a tile in shared memory. The pipeline copies a round's
 * codes, zeros and scales as they are. The block then widens each weight once, into a tile of one
 * stage, which every format multiplies like any other. */
#ifndef GOPT_LOWERING_GPU_NARROW_TILE_H
#define GOPT_LOWERING_GPU_NARROW_TILE_H

#include "lowering/gpu/warp_tile.h"
#include "lowering/gpu/widening.h"

typedef struct NarrowTile {
    NarrowWeights weights;
    int64_t span; /* of depth, that shares a zero and a scale */
    Shape shape;  /* of the weights: group, panel, round, row of the tile, depth */

    /* Private. */
    struct NarrowFeed {
        const struct NarrowTile *owner;
        Builder *b;
        Value *packed;
        Shape shape;    /* like the weights', with a slot for a round and a span for a depth */
        int64_t rounds; /* that share a slot */
        Dim group, panel;
        SharedTile staged;
    } parts[NARROW_PART_COUNT];
} NarrowTile;

/* Whether the weights are narrower than the format's and can be staged so. `depth` is the taps, and
 * the channels as they are padded. */
bool narrow_tile_find(NarrowTile *tile, const ProductView *view, Format format, Shape depth,
                      Shape shape);
/* `locate` takes an index into the tile's `shape`. Returns false after a diagnostic. */
bool narrow_tile_pack(NarrowTile *tile, const Emitter *e, WeightLocator *locate, const void *user);
/* Gives the pipeline a feed for each part, from its second on. */
void narrow_tile_feed(NarrowTile *tile, Pipeline *pipeline, Dim group, Dim panel);
/* In the pipeline's loop: fills `wide` for this round, and waits for the whole block to have. */
void narrow_tile_widen(const NarrowTile *tile, const Pipeline *pipeline, Format format,
                       const SharedTile *wide);

#endif
