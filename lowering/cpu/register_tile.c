/* LLVM's unrolling is off, and its scheduler keeps close to the order that it is given. So the
 * order here is the one that needs fewest registers: the vectors, then one row at a time. */
#include "lowering/cpu/register_tile.h"

enum { SYMBOLIC_TAIL_HEIGHT = 2 };

RegisterTile tile_of_zeros(Builder *b, int rows, int vectors, const Type *type)
{
    RegisterTile tile = {.rows = rows, .vectors = vectors, .type = type};
    Value *zero = arith_int(b, type, 0);
    for (int i = 0; i < rows * vectors; i++)
        tile.sums[i] = zero;
    return tile;
}

Value *repeat_word(Builder *b, Value *row, Dim at, Elem word, int lanes)
{
    Value *one = loop_load(b, loop_view_as(b, row, at, word), dim_const(b->ctx, 0), 1, NULL);
    return arith_bitcast(b, loop_splat(b, one, lanes), value_elem(row));
}

static void step_in_pairs(Builder *b, RegisterTile *tile, const TileOperands *operands, Dim k)
{
    int lanes = tile->type->lanes;
    Value *columns[MOST_TILE_VECTORS];
    for (int v = 0; v < tile->vectors; v++) {
        Dim at = dim_addc(dim_mul(k, operands->column_step), (int64_t)2 * v * lanes);
        columns[v] = loop_load(b, operands->columns, at, 2 * lanes, NULL);
    }
    for (int r = 0; r < tile->rows; r++) {
        Value *pair =
            repeat_word(b, operands->rows[r], dim_mul(k, operands->row_step), ELEM_I32, lanes);
        for (int v = 0; v < tile->vectors; v++) {
            Value **sum = &tile->sums[r * tile->vectors + v];
            *sum = arith_binary(b, ARITH_ADD, *sum, loop_pair_products(b, pair, columns[v]));
        }
    }
}

static void step(Builder *b, RegisterTile *tile, const TileOperands *operands, Dim k)
{
    int lanes = tile->type->lanes;
    Value *columns[MOST_TILE_VECTORS];
    for (int v = 0; v < tile->vectors; v++) {
        Dim at = dim_addc(dim_mul(k, operands->column_step), (int64_t)v * lanes);
        columns[v] = loop_load(b, operands->columns, at, lanes, operands->masks[v]);
        columns[v] = arith_cast(b, columns[v], tile->type->elem);
    }
    for (int r = 0; r < tile->rows; r++) {
        Value *scalar = loop_load(b, operands->rows[r], dim_mul(k, operands->row_step), 1, NULL);
        Value *factor = loop_splat(b, arith_cast(b, scalar, tile->type->elem), lanes);
        for (int v = 0; v < tile->vectors; v++) {
            Value **sum = &tile->sums[r * tile->vectors + v];
            *sum = multiply_add(b, factor, columns[v], *sum);
        }
    }
}

/* `rounds` times `unrolled` steps, from step `first` on. */
static void run_steps(Builder *b, RegisterTile *tile, const TileOperands *operands, Dim first,
                      Dim rounds, int unrolled)
{
    if (dim_is(rounds, 0))
        return;
    int count = tile->rows * tile->vectors;
    int line = operands->prefetch ? CACHE_LINE / elem_size(value_elem(operands->prefetch)) : 0;
    int lines = operands->prefetch && unrolled == UNROLLED_STEPS ? operands->prefetch_lines : 0;
    Nest nest = nest_begin(b, SHAPE(rounds), tile->sums, count);
    Dim round = nest.index.at[0];
    for (int u = 0; u < unrolled; u++) {
        for (int l = u; l < lines; l += unrolled)
            loop_prefetch(b, operands->prefetch,
                          dim_mulc(dim_addc(dim_mulc(round, lines), l), line), 2);
        (operands->in_pairs ? step_in_pairs : step)(
            b, tile, operands, dim_add(first, dim_addc(dim_mulc(round, unrolled), u)));
    }
    nest_end(b, &nest, tile->sums, count);
}

void tile_accumulate(Builder *b, RegisterTile *tile, const TileOperands *operands, Dim steps)
{
    Dim rounds = dim_divc(steps, UNROLLED_STEPS), left = dim_modc(steps, UNROLLED_STEPS);
    Dim done = dim_mulc(rounds, UNROLLED_STEPS);
    run_steps(b, tile, operands, dim_const(b->ctx, 0), rounds, UNROLLED_STEPS);
    if (dim_is_const(left))
        run_steps(b, tile, operands, done, dim_const(b->ctx, 1), (int)left->number);
    else
        run_steps(b, tile, operands, done, left, 1);
}

static Dim sum_offset(const RegisterTile *tile, const Dim *at, int sum)
{
    Dim vector = dim_addc(dim_mulc(at[sum / tile->vectors], tile->vectors), sum % tile->vectors);
    return dim_mulc(vector, tile->type->lanes);
}

void tile_load_sums(Builder *b, RegisterTile *tile, Value *buffer, const Dim *at)
{
    for (int i = 0; i < tile->rows * tile->vectors; i++)
        tile->sums[i] = loop_load(b, buffer, sum_offset(tile, at, i), tile->type->lanes, NULL);
}

void tile_store_sums(Builder *b, const RegisterTile *tile, Value *buffer, const Dim *at)
{
    for (int i = 0; i < tile->rows * tile->vectors; i++)
        loop_store(b, tile->sums[i], buffer, sum_offset(tile, at, i), NULL);
}

void fill_with_zeros(Builder *b, Value *buffer, Dim vectors, const Type *type)
{
    Loop loop = for_begin(b, vectors, NO_VALUES);
    loop_store(b, arith_int(b, type, 0), buffer, dim_mulc(loop.index, type->lanes), NULL);
    for_end(b, loop, NO_VALUES);
}

RowTiles row_tiles(Builder *b, Dim count, int height, Dim total)
{
    return (RowTiles){.b = b, .count = count, .total = total, .full_height = height};
}

bool row_tiles_next(RowTiles *tiles)
{
    if (tiles->loop.op)
        for_end(tiles->b, tiles->loop, NO_VALUES);
    int full = tiles->full_height;
    Dim whole = dim_divc(tiles->count, full), excess = dim_modc(tiles->total, full);
    while (tiles->part < 2) {
        bool tail = tiles->part++, exact = dim_is_const(excess);
        tiles->height = !tail ? full : exact ? (int)excess->number : SYMBOLIC_TAIL_HEIGHT;
        if (!tiles->height)
            continue;
        Dim rounds = tail ? dim_ceil_divc(dim_modc(tiles->count, full), tiles->height) : whole;
        if (dim_is(rounds, 0))
            continue;
        tiles->loop = for_begin(tiles->b, rounds, NO_VALUES);
        tiles->number = tail ? whole : tiles->loop.index;
        Dim first = dim_mulc(tiles->number, full);
        if (tail && !exact)
            first = dim_add(first, dim_mulc(tiles->loop.index, tiles->height));
        for (int r = 0; r < tiles->height; r++) {
            tiles->at[r] = dim_addc(first, r);
            if (r && tail && !exact)
                tiles->at[r] = dim_min(tiles->at[r], dim_addc(tiles->count, -1));
        }
        return true;
    }
    return false;
}

/* Interleaving the upper half of the vectors with the lower rotates the bits of each element's
 * address by one. Doing so once for each bit of a lane's number exchanges row and column. */
void transpose_vectors(Builder *b, Value **vectors)
{
    int lanes = vectors[0]->type->lanes, half = lanes / 2;
    int64_t interleaved[2 * MAX_LANES];
    for (int i = 0; i < 2 * lanes; i++)
        interleaved[i] = i / 2 + i % 2 * lanes;
    for (int round = 1; round < lanes; round *= 2) {
        Value *next[MAX_LANES];
        for (int i = 0; i < lanes; i++) {
            Ints picked = {lanes, i % 2 ? interleaved + lanes : interleaved};
            next[i] = loop_shuffle(b, vectors[i / 2], vectors[i / 2 + half], picked);
        }
        memcpy(vectors, next, (size_t)lanes * sizeof(Value *));
    }
}
