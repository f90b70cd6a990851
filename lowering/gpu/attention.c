/* The GPU's schedule of attention. A warp takes 16 queries through all the keys, a block at a time,
 * with a running maximum and sum for each. The scores never leave its registers: as weights they
 * are the left operand of the product with the values. Keys and values pass through shared memory,
 * for all the warps of the block. */
#include "lowering/emit/operands.h"
#include "lowering/gpu/warp_tile.h"

#include <float.h>
#include <math.h>

enum { WARPS, BLOCK_KEYS, TENSOR_CORES };
enum { WIDEST_HEAD = 128, STAGES = 2, MOST_BLOCK_KEYS = 128 };

static Dim key_width(const Op *op)
{
    return extent_from_end(op, ATTENTION_K, 1);
}

static Dim value_width(const Op *op)
{
    return extent_from_end(op, ATTENTION_V, 1);
}

static bool is_head_width(Dim width)
{
    return dim_is_const(width) && width->number > 0 && width->number <= WIDEST_HEAD;
}

static bool takes(const Op *kernel)
{
    return op_is(kernel, TILE_ATTENTION) && is_head_width(key_width(kernel)) &&
           is_head_width(value_width(kernel)) && sums_elem(kernel) == ELEM_F32;
}

/* The batch, and blocks of queries. */
static Shape block_grid(const Op *op, int64_t warps)
{
    Shape result = value_shape(op_result(op));
    result.rank--;
    result.at[result.rank - 1] = dim_ceil_divc(result.at[result.rank - 1], warps * BLOCK_HEIGHT);
    return result;
}

static int64_t shared_bytes(const Op *op, Elem elem, int warps, int keys)
{
    return shared_tile_bytes(elem, warps * BLOCK_HEIGHT + STAGES * keys, key_width(op)->number) +
           shared_tile_bytes(elem, STAGES * keys, value_width(op)->number);
}

static void choose(Scheduled *kernel)
{
    const Op *op = kernel->op;
    Format format;
    kernel->values[TENSOR_CORES] = choose_tensor_cores(kernel);
    anchor_format(kernel, kernel->values[TENSOR_CORES], &format);
    Dim queries = extent_from_end(op, ATTENTION_Q, 2);
    bool plenty = queries->high > 2 * BLOCK_HEIGHT &&
                  dim_estimate(shape_count(op->ctx, block_grid(op, 4))) >= ENOUGH_BLOCKS;
    int warps = plenty ? 4 : 2;
    /* Without asynchronous copies the next keys and values wait in registers too. */
    int64_t row_bytes = shared_tile_bytes(format.elem, 1, key_width(op)->number) +
                        shared_tile_bytes(format.elem, 1, value_width(op)->number);
    int keys = format.elem == ELEM_F32 ? 32 : 64;
    while (keys > BLOCK_HEIGHT &&
           (shared_bytes(op, format.elem, warps, keys) > kernel->target->shared_bytes ||
            (kernel->target->sm < FIRST_AMPERE &&
             keys * row_bytes > (int64_t)warps * WARP_THREADS * 128)))
        keys /= 2;
    kernel->values[WARPS] = warps;
    kernel->values[BLOCK_KEYS] = keys;
}

/* The four threads of a row read eight keys of a mask together. That is one aligned access for
 * each, and whole sectors, only if the mask's rows are a multiple of eight long. */
static void pad_masks(Scheduled *kernel)
{
    const Region *score = &kernel->op->regions[ATTENTION_SCORE];
    FOR_OPS(load, score) {
        Value *mask = op_is(load, TILE_LOAD) ? op_operand(load, 0) : NULL;
        if (!mask || !value_rank(mask) || !op_is(mask->op, TILE_GENERATE) ||
            !is_open_kernel(mask->op))
            continue;
        int axis = (int)mask->type->layout.order[value_rank(mask) - 1];
        bool only_masks =
            op_index(load, "at").at[axis] == score->indices.at[score->indices.rank - 1];
        FOR_USES(use, mask)
            only_masks &= op_is(op_parent(use->user), TILE_ATTENTION) &&
                          use->user->parent == &op_parent(use->user)->regions[ATTENTION_SCORE];
        if (only_masks && !op_count_nested(mask->op, TILE_REDUCE))
            generate_pad(kernel->arena, mask->op, axis, BLOCK_WIDTH);
    }
}

static void prepare(Scheduled *kernel)
{
    pad_masks(kernel);
    Format format;
    if (!anchor_format(kernel, kernel->values[TENSOR_CORES], &format))
        return;
    int last = value_rank(op_result(kernel->op)) - 1;
    operand_make_chunks(kernel->arena, &kernel->op->regions[ATTENTION_K], last, format.elem);
    operand_make_chunks(kernel->arena, &kernel->op->regions[ATTENTION_V], last, format.elem);
}

typedef struct Block {
    const Emitter *e;
    Builder *b;
    const Op *op;
    Format format;
    Grid grid;
    int block_keys;
    Dim queries, keys;
    Index batch;
    Dim first_query; /* of the block */
    Dim own_query;   /* of the thread's upper row; its lower one is 8 further on */
} Block;

static Index batch_index(const Block *block, Dim row, Dim column)
{
    return shape_concat(block->batch, SHAPE(row, column));
}

static Value *operand_chunk(const Block *block, int number, Dim round, Dim row, Dim start,
                            Shape *conditions)
{
    Dim key = dim_add(dim_mulc(round, block->block_keys), row);
    *conditions =
        SHAPE(dim_below(key, block->keys), dim_below(start, extent_from_end(block->op, number, 1)));
    return operand_pointer(block->e, &block->op->regions[number], batch_index(block, key, start));
}

static Value *key_chunk(const void *block, Dim round, Dim row, Dim start, Shape *conditions)
{
    return operand_chunk(block, ATTENTION_K, round, row, start, conditions);
}

static Value *value_chunk(const void *block, Dim round, Dim row, Dim start, Shape *conditions)
{
    return operand_chunk(block, ATTENTION_V, round, row, start, conditions);
}

/* The region's result for `count` lanes along its last axis from `start` on, with `otherwise`
 * beyond its extents. */
static Value *region_or_else(const Block *block, int number, Dim row, Dim start, Value *sum,
                             int count, double otherwise)
{
    Builder *b = block->b;
    Dim width = extent_from_end(block->op, number, 1);
    Value *filler = arith_float(b, type_vector(b->ctx, ELEM_F32, count), otherwise);
    Shape conditions = SHAPE(dim_below(row, block->queries), dim_below(start, width));
    bool always = conditions_simplify(&conditions) && !conditions.rank;
    Op *inside = always ? NULL : if_begin(b, conditions, 1);
    Lanes lanes = lanes_within(b, count, start, width);
    Value *x = vectorize_region(block->e, &block->op->regions[number],
                                batch_index(block, row, lanes_index(lanes, start)), sum, lanes);
    if (lanes.mask)
        x = arith_select(b, lanes.mask, x, filler);
    if (always)
        return x;
    if_else(b, inside, VALUES(x));
    return if_end(b, inside, VALUES(filler));
}

/* They are read once, so their region may hold any work. The pipeline's first barrier publishes
 * them. */
static void load_queries(const Block *block, const SharedTile *tile)
{
    Builder *b = block->b;
    int rows = block->grid.threads / BANK_CHUNKS;
    Nest nest = nest_begin(
        b,
        SHAPE(dim_const(b->ctx, tile->rows / rows), dim_const(b->ctx, tile->chunks / BANK_CHUNKS)),
        NULL, 0);
    Dim row = dim_divc(block->grid.thread, BANK_CHUNKS), further = dim_mulc(nest.index.at[0], rows);
    Dim chunk =
        dim_add(dim_mulc(nest.index.at[1], BANK_CHUNKS), dim_modc(block->grid.thread, BANK_CHUNKS));
    Value *x =
        region_or_else(block, ATTENTION_Q, dim_add(block->first_query, dim_add(further, row)),
                       dim_mulc(chunk, tile->chunk_elements), NULL, tile->chunk_elements, 0);
    if (block->format.mma && block->format.elem == ELEM_F32)
        x = gpu_round_tf32(b, x);
    x = arith_cast(b, x, block->format.elem);
    loop_store(b, x, shared_place(b, tile, row, further, chunk), dim_const(b->ctx, 0), NULL);
    nest_end(b, &nest, NULL, 0);
}

static Dim own_column(const Block *block, int number)
{
    return dim_addc(dim_mulc(dim_modc(block->grid.lane, 4), 2), (int64_t)number * BLOCK_WIDTH);
}

static void apply_score(const Block *block, const WarpTile *scores, Dim round)
{
    Builder *b = block->b;
    for (int n = 0; n < scores->across; n++) {
        Dim key = dim_add(dim_mulc(round, block->block_keys), own_column(block, n));
        Value *rows[2];
        for (int half = 0; half < 2; half++) {
            Value *products = PICK_LANES(b, scores->sums[n], scores->sums[n], 2 * (int64_t)half,
                                         2 * (int64_t)half + 1);
            rows[half] = region_or_else(block, ATTENTION_SCORE,
                                        dim_addc(block->own_query, 8 * (int64_t)half), key,
                                        products, 2, -INFINITY);
        }
        scores->sums[n] = PICK_LANES(b, rows[0], rows[1], 0, 1, 2, 3);
    }
}

/* Combines over each row: the thread's two columns, and then the four threads that share it. */
static Value *across_rows(Builder *b, int code, Value *x)
{
    Value *left = PICK_LANES(b, x, x, 0, 2);
    x = arith_binary(b, code, left, PICK_LANES(b, x, x, 1, 3));
    for (int distance = 1; distance <= 2; distance++)
        x = arith_binary(b, code, x, gpu_exchange(b, x, dim_const(b->ctx, distance), true));
    return PICK_LANES(b, x, x, 0, 0, 1, 1);
}

/* Rounding the exponent costs accuracy only in weights that are too small to matter. */
static Value *exp_of_difference(Builder *b, Value *x, Value *maximum)
{
    Value *difference = arith_binary(b, ARITH_SUB, x, maximum);
    return gpu_exp2(b, arith_binary(b, ARITH_MUL, difference, arith_float(b, x->type, M_LOG2E)));
}

/* Turns the scores into weights, and rescales what has been summed under the earlier maxima. A NaN
 * is passed over by the maximum, and spoils the total. */
static void softmax_step(Builder *b, const WarpTile *scores, const WarpTile *results,
                         Value **maxima, Value **totals)
{
    Value *largest = *maxima;
    for (int n = 0; n < scores->across; n++)
        largest = arith_binary(b, ARITH_MAX, largest, scores->sums[n]);
    largest = across_rows(b, ARITH_MAX, largest);
    Value *factor = exp_of_difference(b, *maxima, largest);
    *maxima = largest;
    *totals = arith_binary(b, ARITH_MUL, *totals, factor);
    for (int n = 0; n < results->across; n++)
        results->sums[n] = arith_binary(b, ARITH_MUL, results->sums[n], factor);
    for (int n = 0; n < scores->across; n++) {
        scores->sums[n] = exp_of_difference(b, scores->sums[n], largest);
        *totals = arith_binary(b, ARITH_ADD, *totals, scores->sums[n]);
    }
}

static void finish(const Block *block, const WarpTile *results, Value *totals)
{
    Builder *b = block->b;
    Dim width = value_width(block->op);
    totals = across_rows(b, ARITH_ADD, totals);
    for (int n = 0; n < results->across; n++) {
        Value *means = attention_normalize(b, block->op, results->sums[n], totals);
        for (int half = 0; half < 2; half++) {
            Dim query = dim_addc(block->own_query, 8 * (int64_t)half),
                column = own_column(block, n);
            Op *inside =
                when_begin(b, SHAPE(dim_below(query, block->queries), dim_below(column, width)));
            Lanes lanes = lanes_within(b, 2, column, width);
            Value *pair = PICK_LANES(b, means, means, 2 * (int64_t)half, 2 * (int64_t)half + 1);
            vectorize_epilogue(block->e, block->op,
                               batch_index(block, query, lanes_index(lanes, column)), pair, lanes);
            when_end(b, inside);
        }
    }
}

static void emit_block(const Block *block, const Target *target)
{
    Builder *b = block->b;
    Elem elem = block->format.elem;
    int64_t depth = key_width(block->op)->number, width = value_width(block->op)->number;
    SharedTile queries =
        shared_tile(b, elem, block->grid.threads / WARP_THREADS * BLOCK_HEIGHT, depth, 1);
    SharedTile keys = shared_tile(b, elem, block->block_keys, depth, STAGES);
    SharedTile values = shared_tile(b, elem, block->block_keys, width, STAGES);
    load_queries(block, &queries);

    Value *state[2 + MOST_WARP_BLOCKS], *products[MOST_WARP_BLOCKS], **maxima = state,
                                                                     **totals = state + 1;
    WarpTile results = {block->format, block->grid.lane, 1, (int)(width + 15) / 16 * 2, state + 2};
    WarpTile scores = {block->format, block->grid.lane, 1, block->block_keys / BLOCK_WIDTH,
                       products};
    warp_tile_zero(b, &results);
    *totals = results.sums[0];
    /* Finite, so that a block of nothing but minus infinity gives weights of 0, and not NaN. */
    *maxima = arith_float(b, (*totals)->type, -FLT_MAX);

    Pipeline pipeline = {block->e,
                         target,
                         &block->grid,
                         {{&keys, key_chunk, .user = block}, {&values, value_chunk, .user = block}},
                         STAGES,
                         state,
                         .carried_count = 2 + results.across};
    pipeline_begin(&pipeline, dim_ceil_divc(block->keys, block->block_keys));
    warp_tile_zero(b, &scores);
    int pair = 2 * queries.chunk_elements;
    warp_multiply(b, &scores, (TileRows){&queries, dim_mulc(block->grid.warp, BLOCK_HEIGHT), true},
                  (TileRows){&keys, dim_const(b->ctx, 0), false},
                  (int)(depth + pair - 1) / pair * 2);
    apply_score(block, &scores, pipeline.round);
    softmax_step(b, &scores, &results, maxima, totals);
    warp_multiply_sums(b, &results, &scores, &values);
    pipeline_end(&pipeline);
    finish(block, &results, *totals);
}

static bool lower(const Scheduled *kernel, const Emitter *e)
{
    const Op *op = kernel->op;
    int warps = (int)kernel->values[WARPS];
    Block block = {e,
                   e->b,
                   op,
                   .block_keys = (int)kernel->values[BLOCK_KEYS],
                   .queries = extent_from_end(op, ATTENTION_Q, 2),
                   .keys = extent_from_end(op, ATTENTION_K, 2)};
    if (warps % 2 || block.block_keys % BLOCK_HEIGHT)
        return op_error(
            op, "the schedule's `warps` must be 2 or 4, and its `block_keys` a multiple of 16");
    if (!anchor_format(kernel, kernel->values[TENSOR_CORES], &block.format))
        return false;
    block.grid = grid_begin(e->b, block_grid(op, warps), warps * WARP_THREADS);
    Index at = block.grid.block;
    block.batch = shape_slice(at, 0, at.rank - 1);
    block.first_query = dim_mulc(at.at[at.rank - 1], (int64_t)warps * BLOCK_HEIGHT);
    block.own_query = dim_add(block.first_query, dim_add(dim_mulc(block.grid.warp, BLOCK_HEIGHT),
                                                         dim_divc(block.grid.lane, 4)));
    emit_block(&block, kernel->target);
    tasks_end(e->b);
    return true;
}

const ScheduleKind gpu_attention = {
    "gpu-attention",
    {
        [WARPS] = {"warps", 2, 4},
        [BLOCK_KEYS] = {"block_keys", BLOCK_HEIGHT, MOST_BLOCK_KEYS},
        [TENSOR_CORES] = {"tensor_cores", 0, 1},
    },
    .on_gpu = true,
    .takes = takes,
    .choose = choose,
    .prepare = prepare,
    .lower = lower,
};
