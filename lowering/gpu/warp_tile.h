/* The sums that one warp holds, as blocks of 16 x 8 in the layout of mma.sync. With g = lane / 4
 * and t = lane % 4, a thread's four lanes of a block are rows g and g + 8 by columns 2t and 2t + 1.
 *
 * Exact float32 and i32 have no tensor cores, and use multiply-adds on the same layout. So
 * pipelines, softmax and epilogues are written once for every precision. */
#ifndef GOPT_LOWERING_GPU_WARP_TILE_H
#define GOPT_LOWERING_GPU_WARP_TILE_H

#include "lowering/gpu/staging.h"

enum { BLOCK_HEIGHT = 16, BLOCK_WIDTH = 8, BLOCK_LANES = 4, MOST_WARP_BLOCKS = 32 };

/* How operands are held in shared memory and multiplied. */
typedef struct Format {
    Elem elem, weights; /* which differ only if `elem` is u8 */
    Elem sums;
    const char *mma; /* NULL for multiply-adds */
} Format;

/* Whether it is a contraction or a convolution that the GPU has schedules for. */
bool is_gpu_product(const Op *kernel);
/* Whether tensor cores can, and should, multiply the anchor's operands. */
bool choose_tensor_cores(const Scheduled *anchor);
/* Returns false after a diagnostic if the target has no tensor cores for those operands. */
bool anchor_format(const Scheduled *anchor, bool tensor_cores, Format *format);

typedef struct WarpTile {
    Format format;
    Dim lane;
    int down, across; /* blocks; `across` is even */
    Value **sums;     /* row by row */
} WarpTile;

void warp_tile_zero(Builder *b, const WarpTile *tile);

/* Rows of a tile in shared memory, from a multiple of 16 on. */
typedef struct TileRows {
    const SharedTile *tile;
    Dim first;
    bool rounded; /* to tf32 already */
} TileRows;

/* Adds x . y^T over the first `chunks` chunks of their rows, which is an even number. */
void warp_multiply(Builder *b, const WarpTile *tile, TileRows x, TileRows y, int chunks);
/* Adds x . y, where x is a tile of one row of blocks, and y has a row for each of its columns. */
void warp_multiply_sums(Builder *b, const WarpTile *tile, const WarpTile *x, const SharedTile *y);

/* The given lanes of two vectors. */
#define PICK_LANES(b, x, y, ...)                                                                   \
    loop_shuffle(b, x, y, (Ints){COUNT_OF(((int64_t[]){__VA_ARGS__})), (int64_t[]){__VA_ARGS__}})

#endif
