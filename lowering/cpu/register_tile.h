/* The inner loop of every product: a block of sums, rows by vectors, that stays in registers while
 * each step adds a column of broadcast scalars times a row of vectors. Matrix products,
 * convolutions and both halves of attention differ only in the addresses that they give it. */
#ifndef GOPT_LOWERING_CPU_REGISTER_TILE_H
#define GOPT_LOWERING_CPU_REGISTER_TILE_H

#include "lowering/emit/vectorize.h"

enum { MOST_TILE_ROWS = 16, MOST_TILE_VECTORS = 8, CACHE_LINE = 64 };

typedef struct RegisterTile {
    int rows, vectors;
    const Type *type;                                /* of each sum */
    Value *sums[MOST_TILE_ROWS * MOST_TILE_VECTORS]; /* row by row */
} RegisterTile;

/* Step k multiplies rows[r][k * row_step] by the vectors from columns[k * column_step] on. */
typedef struct TileOperands {
    Value *rows[MOST_TILE_ROWS];
    Dim row_step;
    Value *columns;
    Dim column_step;
    bool in_pairs; /* a step takes two neighbouring i16 of a row, and two for each column */
    Value *masks[MOST_TILE_VECTORS]; /* NULL for a whole vector */
    /* Memory to ask for on the way, at `prefetch_lines` cache lines for every UNROLLED_STEPS. */
    Value *prefetch;
    int prefetch_lines;
} TileOperands;

enum { UNROLLED_STEPS = 4 };

RegisterTile tile_of_zeros(Builder *b, int rows, int vectors, const Type *type);
void tile_accumulate(Builder *b, RegisterTile *tile, const TileOperands *operands, Dim steps);

/* The elements from `at` on that make one number of `word`, in each of `lanes` such numbers. */
Value *repeat_word(Builder *b, Value *row, Dim at, Elem word, int lanes);

/* Row r of the tile lies in `buffer` at at[r] times the tile's width. */
void tile_load_sums(Builder *b, RegisterTile *tile, Value *buffer, const Dim *at);
void tile_store_sums(Builder *b, const RegisterTile *tile, Value *buffer, const Dim *at);
void fill_with_zeros(Builder *b, Value *buffer, Dim vectors, const Type *type);

/* Covers [0, count) with tiles of `height` rows, and then with lower ones. The C loop runs once for
 * each height:
 *
 *     for (RowTiles tiles = row_tiles(b, count, height, total); row_tiles_next(&tiles);)
 *         ... tiles.height, tiles.at[r] ...
 *
 * The rows are a block of `total`, and all blocks but the last are multiples of `height`. With a
 * fixed total the lower tile fits exactly. Otherwise it may repeat the last row. */
typedef struct RowTiles {
    int height;
    Dim at[MOST_TILE_ROWS];
    Dim number; /* of the tile among those of full height */

    /* Private. */
    Builder *b;
    Dim count, total;
    int full_height, part;
    Loop loop;
} RowTiles;

RowTiles row_tiles(Builder *b, Dim count, int height, Dim total);
bool row_tiles_next(RowTiles *tiles);

/* Transposes a square of as many vectors as they have lanes. */
void transpose_vectors(Builder *b, Value **vectors);

#endif
