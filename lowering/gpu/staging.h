/* Tiles in shared memory, and the pipeline that fills them from device memory while earlier ones
 * are being used.
 *
 * A row is a multiple of eight chunks of 16 bytes, which is the width of all the banks. Chunk c of
 * row r lies at c XOR (r % 8), so eight chunks of one row, and one chunk of eight rows, are each in
 * different banks. The former is how tiles are written, and the latter how they are read. */
#ifndef GOPT_LOWERING_GPU_STAGING_H
#define GOPT_LOWERING_GPU_STAGING_H

#include "lowering/gpu/gpu.h"

enum { BANK_CHUNKS = 8, MOST_STAGES = 6 };

typedef struct SharedTile {
    Value *buffer;
    int rows, chunks;
    int chunk_elements;
    Dim stage; /* which of the buffer's copies is meant */
} SharedTile;

/* The bytes of one stage, for rows of `width` elements. */
int64_t shared_tile_bytes(Elem elem, int rows, int64_t width);
SharedTile shared_tile(Builder *b, Elem elem, int rows, int64_t width, int stages);
/* A pointer to a chunk in row `row + further`, where `further` is a multiple of 8. Splitting the
 * row so lets one computed address serve many. */
Value *shared_place(Builder *b, const SharedTile *tile, Dim row, Dim further, Dim chunk);

/* Where the chunk that starts at element `start` of a tile's row comes from in round `round`. It is
 * zeros unless the conditions, which start empty, all hold. */
typedef Value *ChunkSource(const void *user, Dim round, Dim row, Dim start, Shape *conditions);

typedef struct Feed {
    SharedTile *tile;
    ChunkSource *source;
    const void *user;
    int run; /* if not 0, the tile is one row, of which so many chunks are copied */
} Feed;

enum { PIPELINE_FEEDS = 4 };

/* A chunk in registers, which goes to `place` if `guard` is at least 0. */
typedef struct Held {
    Value *chunk, *place;
    Dim guard;
} Held;

/* A loop whose every round finds the next piece of each feed in its tile. Copies are asynchronous
 * from sm_80 on, and before that go through registers. The body's sums are carried at `carried`. */
typedef struct Pipeline {
    const Emitter *e;
    const Target *target;
    const Grid *grid;
    Feed feeds[PIPELINE_FEEDS]; /* those to spare have no tile */
    int stages;
    Value **carried;
    int carried_count;

    Dim round; /* set by pipeline_begin */

    /* Private. */
    Nest nest;
    VEC(Held) held;
} Pipeline;

void pipeline_begin(Pipeline *pipeline, Dim rounds);
void pipeline_end(Pipeline *pipeline);

/* Stores the operand, unless it can be copied by chunks of `elem` along `axis` from where it lies.
 */
void operand_make_chunks(Arena *arena, Region *region, int axis, Elem elem);

#endif
