/* One mma takes 32 bytes of depth whatever the type, and ldmatrix moves 16-byte rows without
 * looking at them. So the same addresses feed bytes, f16, bf16 and tf32. */
#include "lowering/gpu/warp_tile.h"

#include "lowering/emit/operands.h"

bool is_gpu_product(const Op *kernel)
{
    return is_matrix_product(kernel) &&
           (sums_elem(kernel) == ELEM_F32 || sums_elem(kernel) == ELEM_I32);
}

static Elem common_elem(const Op *anchor)
{
    Elem elem = operand_elem(&anchor->regions[0]);
    if (sums_elem(anchor) == ELEM_I32)
        return is_byte_product(anchor) ? elem : ELEM_I32;
    for (int r = 1; !anchor_region_takes_sum(anchor, r); r++)
        if (operand_elem(&anchor->regions[r]) != elem)
            return ELEM_F32;
    return elem;
}

static bool has_tensor_cores(const Target *target, Elem elem)
{
    return elem == ELEM_F32 || elem == ELEM_BF16 ? target->sm >= FIRST_AMPERE : elem != ELEM_I32;
}

bool choose_tensor_cores(const Scheduled *anchor)
{
    Elem elem = common_elem(anchor->op);
    bool is_exact =
        anchor->options->precision == PRECISION_F32 || op_attr(anchor->op, KEEP_PRECISION);
    return has_tensor_cores(anchor->target, elem) && (elem != ELEM_F32 || !is_exact);
}

bool anchor_format(const Scheduled *anchor, bool tensor_cores, Format *format)
{
    Elem sums = sums_elem(anchor->op), elem = tensor_cores ? common_elem(anchor->op) : sums;
    const char *name = elem == ELEM_F32 ? "tf32" : elem_name(elem);
    *format = (Format){elem, elem == ELEM_U8 ? ELEM_I8 : elem, sums, tensor_cores ? name : NULL};
    return !tensor_cores || has_tensor_cores(anchor->target, elem) ||
           op_error(anchor->op, "%s has no tensor cores for %s", anchor->target->name, name);
}

void warp_tile_zero(Builder *b, const WarpTile *tile)
{
    Value *zero = arith_int(b, type_vector(b->ctx, tile->format.sums, BLOCK_LANES), 0);
    for (int i = 0; i < tile->down * tile->across; i++)
        tile->sums[i] = zero;
}

/* Tensor cores truncate, which would make a model's error several times larger. */
static Value *rounded_words(Builder *b, Value *floats)
{
    return arith_bitcast(b, gpu_round_tf32(b, floats), ELEM_U32);
}

/* Four matrices; each lane of the warp gives one row of one. */
static Value *load_fragments(Builder *b, const WarpTile *tile, TileRows rows, int block, Dim row,
                             Dim chunk)
{
    Dim further = dim_addc(rows.first, (int64_t)block * BLOCK_HEIGHT);
    Value *words = gpu_load_matrices(b, shared_place(b, rows.tile, row, further, chunk), 4, false);
    if (tile->format.elem != ELEM_F32 || rows.rounded)
        return words;
    return rounded_words(b, arith_bitcast(b, words, ELEM_F32));
}

/* Adds to two blocks side by side. */
static void mma_pair(Builder *b, const WarpTile *tile, int block, Value *x, Value *y)
{
    tile->sums[block] =
        gpu_mma(b, tile->format.mma, x, PICK_LANES(b, y, y, 0, 1), tile->sums[block]);
    tile->sums[block + 1] =
        gpu_mma(b, tile->format.mma, x, PICK_LANES(b, y, y, 2, 3), tile->sums[block + 1]);
}

static void mma_step(Builder *b, const WarpTile *tile, TileRows x, TileRows y, int chunk)
{
    Dim lane = tile->lane, upper = dim_divc(lane, 16);
    Dim y_row = dim_add(dim_modc(lane, 8), dim_mulc(upper, 8));
    Dim y_chunk = dim_addc(dim_modc(dim_divc(lane, 8), 2), chunk);
    Value *columns[MOST_WARP_BLOCKS];
    for (int n = 0; n < tile->across; n += 2)
        columns[n] = load_fragments(b, tile, y, n / 2, y_row, y_chunk);
    for (int m = 0; m < tile->down; m++) {
        Value *rows = load_fragments(b, tile, x, m, dim_modc(lane, 16), dim_addc(upper, chunk));
        for (int n = 0; n < tile->across; n += 2)
            mma_pair(b, tile, m * tile->across + n, rows, columns[n]);
    }
}

static Value *load_chunk(Builder *b, TileRows rows, Dim row, int further, Dim chunk)
{
    Value *place = shared_place(b, rows.tile, row, dim_addc(rows.first, further), chunk);
    return loop_load(b, place, dim_const(b->ctx, 0), BLOCK_LANES, NULL);
}

/* A thread reads four steps of depth of each of its rows and columns at once. */
static void fma_step(Builder *b, const WarpTile *tile, TileRows x, TileRows y, Dim chunk)
{
    Dim g = dim_divc(tile->lane, 4), column = dim_mulc(dim_modc(tile->lane, 4), 2);
    Value *left[MOST_WARP_BLOCKS], *right[MOST_WARP_BLOCKS];
    for (int n = 0; n < tile->across; n++) {
        left[n] = load_chunk(b, y, column, n * BLOCK_WIDTH, chunk);
        right[n] = load_chunk(b, y, dim_addc(column, 1), n * BLOCK_WIDTH, chunk);
    }
    for (int m = 0; m < tile->down; m++) {
        Value *upper = load_chunk(b, x, g, m * BLOCK_HEIGHT, chunk);
        Value *lower = load_chunk(b, x, g, m * BLOCK_HEIGHT + 8, chunk);
        for (int k = 0; k < 4; k++) {
            Value *rows = PICK_LANES(b, upper, lower, k, k, 4 + k, 4 + k);
            for (int n = 0; n < tile->across; n++) {
                Value **sum = &tile->sums[m * tile->across + n];
                *sum = multiply_add(b, rows, PICK_LANES(b, left[n], right[n], k, 4 + k, k, 4 + k),
                                    *sum);
            }
        }
    }
}

void warp_multiply(Builder *b, const WarpTile *tile, TileRows x, TileRows y, int chunks)
{
    if (tile->format.mma) {
        for (int chunk = 0; chunk < chunks; chunk += 2)
            mma_step(b, tile, x, y, chunk);
        return;
    }
    int count = tile->down * tile->across;
    Nest nest = nest_begin(b, SHAPE(dim_const(b->ctx, chunks)), tile->sums, count);
    fma_step(b, tile, x, y, nest.index.at[0]);
    nest_end(b, &nest, tile->sums, count);
}

/* Two blocks of sums side by side are the left operand of a 16-bit mma as they stand. */
static void sums_times_halves(Builder *b, const WarpTile *tile, const WarpTile *x,
                              const SharedTile *y)
{
    const Type *words = type_vector(b->ctx, ELEM_U32, BLOCK_LANES);
    for (int k = 0; k < x->across; k += 2) {
        Value *both = PICK_LANES(b, x->sums[k], x->sums[k + 1], 0, 1, 2, 3, 4, 5, 6, 7);
        Value *rows = build_value(b, ARITH_BITCAST, words,
                                  VALUES(arith_cast(b, both, tile->format.elem)), NO_ATTRS);
        for (int n = 0; n < tile->across; n += 2) {
            Value *place = shared_place(b, y, dim_modc(tile->lane, 16),
                                        dim_const(b->ctx, (int64_t)k * BLOCK_WIDTH),
                                        dim_addc(dim_divc(tile->lane, 16), n));
            mma_pair(b, tile, n, rows, gpu_load_matrices(b, place, 4, true));
        }
    }
}

/* `lanes` floats of y, at a row below 8 of its block `k`, and a column below 8 of its block `n`. */
static Value *load_floats(Builder *b, const SharedTile *y, int k, Dim row, int n, Dim column,
                          int lanes)
{
    Value *place = shared_place(b, y, row, dim_const(b->ctx, (int64_t)k * BLOCK_WIDTH),
                                dim_addc(dim_divc(column, 4), 2 * (int64_t)n));
    return loop_load(b, place, dim_modc(column, 4), lanes, NULL);
}

/* A tf32 mma wants depths t and t + 4 where a thread has columns 2t and 2t + 1. The order of a sum
 * is free, so y's rows are taken in that order too. */
static void sums_times_tf32(Builder *b, const WarpTile *tile, const WarpTile *x,
                            const SharedTile *y)
{
    Dim g = dim_divc(tile->lane, 4), row = dim_mulc(dim_modc(tile->lane, 4), 2);
    for (int k = 0; k < x->across; k++) {
        Value *rows = rounded_words(b, PICK_LANES(b, x->sums[k], x->sums[k], 0, 2, 1, 3));
        for (int n = 0; n < tile->across; n++) {
            Value *first = loop_splat(b, load_floats(b, y, k, row, n, g, 1), 2);
            Value *second = loop_splat(b, load_floats(b, y, k, dim_addc(row, 1), n, g, 1), 2);
            Value *columns = rounded_words(b, PICK_LANES(b, first, second, 0, 2));
            tile->sums[n] = gpu_mma(b, tile->format.mma, rows, columns, tile->sums[n]);
        }
    }
}

/* The four threads of a row take turns to hand their two columns of x to the others. */
static void sums_times_floats(Builder *b, const WarpTile *tile, const WarpTile *x,
                              const SharedTile *y)
{
    Dim column = dim_mulc(dim_modc(tile->lane, 4), 2);
    Nest turn = nest_begin(b, SHAPE(dim_const(b->ctx, 4)), tile->sums, tile->across);
    Dim giver = dim_add(dim_mulc(dim_divc(tile->lane, 4), 4), turn.index.at[0]);
    for (int k = 0; k < x->across; k++) {
        Value *given = gpu_exchange(b, x->sums[k], giver, false);
        for (int i = 0; i < 2; i++) {
            Value *rows = PICK_LANES(b, given, given, i, i, 2 + i, 2 + i);
            for (int n = 0; n < tile->across; n++) {
                Value *pair =
                    load_floats(b, y, k, dim_addc(dim_mulc(turn.index.at[0], 2), i), n, column, 2);
                tile->sums[n] =
                    arith_fma(b, rows, PICK_LANES(b, pair, pair, 0, 1, 0, 1), tile->sums[n]);
            }
        }
    }
    nest_end(b, &turn, tile->sums, tile->across);
}

void warp_multiply_sums(Builder *b, const WarpTile *tile, const WarpTile *x, const SharedTile *y)
{
    if (!tile->format.mma)
        sums_times_floats(b, tile, x, y);
    else if (tile->format.elem == ELEM_F32)
        sums_times_tf32(b, tile, x, y);
    else
        sums_times_halves(b, tile, x, y);
}
