/* The schedule of attention. A task takes a block of queries through all the keys, a block at a
 * time, and keeps a running maximum and sum for each query, so that the scores of only one block
 * ever exist.
 *
 * Everything is computed transposed, with the queries along the lanes. Keys and values are then the
 * broadcast operands of the register tile, and are read where they lie; and the softmax needs no
 * sum across lanes. The price is transposing the block's queries on the way in and its results on
 * the way out, which does not grow with the number of keys.
 *
 * With many keys, a task has several groups of queries, one register tile wide each. It copies each
 * block of keys and values to the stack once for all of them. A block that the mask hides from a
 * whole group is skipped. A single query has code of its own, in one_query.c. */
#include "lowering/cpu/cpu.h"
#include "lowering/cpu/one_query.h"
#include "lowering/emit/interleave.h"
#include "lowering/emit/operands.h"

#include <float.h>

enum { ROWS, VECTORS, BLOCK_KEYS, GROUPS };
enum { TYPICAL_BLOCK_KEYS = 64, WIDEST_HEAD = 256, MOST_GROUPS = 8 };

/* Scores below the second vanish beside one above the third, and the first exceeds any product. */
static const double huge_product = 1e30, hidden_score = -1e37, visible_score = -1e36;

static bool takes(const Op *kernel)
{
    if (!op_is(kernel, TILE_ATTENTION))
        return false;
    Dim key_width = extent_from_end(kernel, ATTENTION_K, 1),
        value_width = extent_from_end(kernel, ATTENTION_V, 1);
    return dim_is_const(key_width) && key_width->number <= WIDEST_HEAD &&
           dim_is_const(value_width) && value_width->number <= WIDEST_HEAD &&
           elem_size(sums_elem(kernel)) >= 4;
}

static void prepare(Scheduled *kernel)
{
    Region *keys = &kernel->op->regions[ATTENTION_K], *values = &kernel->op->regions[ATTENTION_V];
    int rank = keys->indices.rank;
    if (!operand_stride(keys, rank - 1))
        operand_store(kernel->arena, keys, storage_with_innermost(keys, rank - 1));
    if (!operand_stride(values, rank - 2))
        operand_store(kernel->arena, values, storage_with_innermost(values, rank - 1));
}

static int64_t padded(const Op *kernel, int region, int lanes)
{
    return dim_ceil_divc(extent_from_end(kernel, region, 1), lanes)->number * lanes;
}

/* In elements. */
static int64_t stack_needed(const Scheduled *kernel)
{
    int lanes = sum_type(kernel)->lanes;
    int64_t heads = padded(kernel->op, ATTENTION_K, lanes) + padded(kernel->op, ATTENTION_V, lanes);
    int64_t width = kernel->values[VECTORS] * lanes, groups = kernel->values[GROUPS];
    return (groups * (heads + 2) + kernel->values[BLOCK_KEYS]) * width +
           (groups > 1 ? kernel->values[BLOCK_KEYS] * heads : 0);
}

static void choose(Scheduled *kernel)
{
    int vectors = choose_tile_vectors(kernel, extent_from_end(kernel->op, ATTENTION_Q, 2));
    int rows = choose_tile_rows(kernel->target, vectors);
    Dim keys = extent_from_end(kernel->op, ATTENTION_K, 2);
    Dim block = dim_const(keys->ctx, TYPICAL_BLOCK_KEYS);
    if (dim_is_const(keys) && keys->number)
        block = dim_ceil_div(keys, dim_ceil_div(keys, block));
    kernel->values[ROWS] = rows;
    kernel->values[VECTORS] = vectors;
    kernel->values[BLOCK_KEYS] = dim_ceil_divc(block, rows)->number * rows;

    int64_t tiles = dim_estimate(extent_from_end(kernel->op, ATTENTION_Q, 2)) /
                    (vectors * sum_type(kernel)->lanes);
    int64_t *groups = &kernel->values[GROUPS];
    *groups = tiles >= 4 * MOST_GROUPS ? MOST_GROUPS : tiles >= MOST_GROUPS ? MOST_GROUPS / 2 : 1;
    while (*groups > 1 &&
           stack_needed(kernel) * elem_size(sum_type(kernel)->elem) > MOST_STACK_BYTES)
        *groups /= 2;
}

typedef struct Task {
    const Emitter *e;
    Builder *b;
    const Op *op;
    const Type *type;
    int rows, vectors, lanes, width;
    Dim queries, keys, key_width, value_width;
    Index batch;
    Dim first_query;
    /* On the stack, with a row of `width` queries for each entry. All but the first are those of
     * one group. `state` is the running maxima, and then the totals. */
    Value *scores, *transposed_queries, *results, *state;
    Value *square;
    Value *copies[ATTENTION_V + 1]; /* of a block of keys and of values, or NULL */
} Task;

static Index batch_index(const Task *task, Dim row, Dim column)
{
    return shape_concat(task->batch, SHAPE(row, column));
}

static Dim place(const Task *task, Dim row, Dim vector)
{
    return dim_add(dim_mulc(row, task->width), dim_mulc(vector, task->lanes));
}

static Dim constant(const Task *task, int64_t value)
{
    return dim_const(task->b->ctx, value);
}

static Value *load_vector(const Task *task, Value *buffer, Dim at)
{
    return loop_load(task->b, buffer, at, task->lanes, NULL);
}

/* Transposes a square of one vector's width, whose rows lie `step` apart. */
static void copy_transposed(const Task *task, Value *from, Dim from_at, int from_step, Value *to,
                            Dim to_at, int to_step)
{
    Value *vectors[MAX_LANES];
    for (int i = 0; i < task->lanes; i++)
        vectors[i] = load_vector(task, from, dim_addc(from_at, (int64_t)i * from_step));
    transpose_vectors(task->b, vectors);
    for (int i = 0; i < task->lanes; i++)
        loop_store(task->b, vectors[i], to, dim_addc(to_at, (int64_t)i * to_step), NULL);
}

/* Lanes beyond the last query repeat it. */
static void load_queries(const Task *task)
{
    Builder *b = task->b;
    Loop vector = for_begin(b, constant(task, task->vectors), NO_VALUES);
    for (Strip strip = strip_over(b, task->key_width, task->lanes); strip_next(&strip);) {
        Loop lane = for_begin(b, constant(task, task->lanes), NO_VALUES);
        Dim query =
            dim_add(task->first_query, dim_add(dim_mulc(vector.index, task->lanes), lane.index));
        Index at = batch_index(task, dim_min(query, dim_addc(task->queries, -1)),
                               lanes_index(strip.lanes, strip.start));
        Value *x =
            vectorize_region(task->e, &task->op->regions[ATTENTION_Q], at, NULL, strip.lanes);
        loop_store(b, x, task->square, dim_mulc(lane.index, task->lanes), NULL);
        for_end(b, lane, NO_VALUES);
        copy_transposed(task, task->square, constant(task, 0), task->lanes,
                        task->transposed_queries, place(task, strip.start, vector.index),
                        task->width);
    }
    for_end(b, vector, NO_VALUES);
}

static int64_t copy_stride(const Task *task, int region)
{
    return padded(task->op, region, task->lanes);
}

static void copy_block(const Task *task, int region, Dim first_key, Dim count)
{
    Builder *b = task->b;
    Loop key = for_begin(b, count, NO_VALUES);
    for (Strip strip = strip_over(b, extent_from_end(task->op, region, 1), task->lanes);
         strip_next(&strip);) {
        Index at =
            batch_index(task, dim_add(first_key, key.index), lanes_index(strip.lanes, strip.start));
        Value *x = vectorize_region(task->e, &task->op->regions[region], at, NULL, strip.lanes);
        loop_store(b, x, task->copies[region],
                   dim_add(dim_mulc(key.index, copy_stride(task, region)), strip.start), NULL);
    }
    for_end(b, key, NO_VALUES);
}

/* Of a key or a value in the current block. */
static Value *element_pointer(const Task *task, int region, Dim first_key, Dim key, Dim column)
{
    if (task->copies[region])
        return loop_view(task->b, task->copies[region],
                         dim_add(dim_mulc(key, copy_stride(task, region)), column));
    return operand_pointer(task->e, &task->op->regions[region],
                           batch_index(task, dim_add(first_key, key), column));
}

static void multiply_keys(const Task *task, Dim first_key, Dim count)
{
    const Region *keys = &task->op->regions[ATTENTION_K];
    for (RowTiles rows = row_tiles(task->b, count, task->rows, task->keys);
         row_tiles_next(&rows);) {
        TileOperands operands = {.row_step = task->copies[ATTENTION_K]
                                                 ? constant(task, 1)
                                                 : operand_stride(keys, keys->indices.rank - 1),
                                 .columns = task->transposed_queries,
                                 .column_step = constant(task, task->width)};
        for (int r = 0; r < rows.height; r++)
            operands.rows[r] =
                element_pointer(task, ATTENTION_K, first_key, rows.at[r], constant(task, 0));
        RegisterTile tile = tile_of_zeros(task->b, rows.height, task->vectors, task->type);
        tile_accumulate(task->b, &tile, &operands, task->key_width);
        tile_store_sums(task->b, &tile, task->scores, rows.at);
    }
}

/* The queries of each vector of the group. */
typedef struct Queries {
    Lanes lanes[MOST_TILE_VECTORS];
    Dim at[MOST_TILE_VECTORS];
} Queries;

static Queries group_queries(const Task *task)
{
    Queries queries;
    Dim last_vector = dim_divc(dim_addc(task->queries, -1), task->lanes);
    for (int v = 0; v < task->vectors; v++) {
        /* A vector that lies wholly beyond the last query looks at the one that holds it. */
        Dim vector = dim_addc(dim_divc(task->first_query, task->lanes), v);
        Dim start = dim_mulc(dim_min(vector, last_vector), task->lanes);
        queries.lanes[v] = lanes_new(task->b, task->lanes, dim_sub(task->queries, start));
        queries.at[v] = lanes_index(queries.lanes[v], start);
    }
    return queries;
}

static Value *score_of(const Task *task, const Queries *queries, int v, Dim key, Value *product)
{
    return vectorize_region(task->e, &task->op->regions[ATTENTION_SCORE],
                            batch_index(task, queries->at[v], key), product, queries->lanes[v]);
}

/* Turns the products into scores, and raises `maxima` to the largest. A NaN is passed over here,
 * and spoils the sum later. */
static void apply_score(const Task *task, Dim first_key, Dim count, Value **maxima)
{
    Builder *b = task->b;
    Queries queries = group_queries(task);
    Nest key = nest_begin(b, SHAPE(count), maxima, task->vectors);
    for (int v = 0; v < task->vectors; v++) {
        Dim at = place(task, key.index.at[0], constant(task, v));
        Value *score = score_of(task, &queries, v, dim_add(first_key, key.index.at[0]),
                                load_vector(task, task->scores, at));
        loop_store(b, score, task->scores, at, NULL);
        maxima[v] = arith_binary(b, ARITH_MAX, maxima[v], score);
    }
    nest_end(b, &key, maxima, task->vectors);
}

/* 1 in each active lane in which `low` is not below `high`, and otherwise `so_far`. */
static Value *note_unless_below(Builder *b, Value *low, Value *high, Lanes lanes, Value *so_far)
{
    Value *fails = arith_unary(b, ARITH_NOT, arith_binary(b, ARITH_LT, low, high));
    fails = lanes.mask ? arith_binary(b, ARITH_AND, fails, lanes.mask) : fails;
    return arith_select(b, fails, arith_float(b, so_far->type, 1), so_far);
}

/* 1 if one of `count` keys can count for some query, whatever its product is; otherwise 0. A query
 * that has seen nothing yet needs even the hidden keys, since they may be all that it gets. */
static Value *any_visible(const Task *task, Dim first_key, Dim count)
{
    Builder *b = task->b;
    Queries queries = group_queries(task);
    Value *any = arith_float(b, task->type, 0), *hidden = arith_float(b, task->type, hidden_score);
    for (int v = 0; v < task->vectors; v++) {
        Value *maximum = load_vector(task, task->state, constant(task, (int64_t)v * task->lanes));
        any = note_unless_below(b, arith_float(b, task->type, visible_score), maximum,
                                queries.lanes[v], any);
    }
    Nest key = nest_begin(b, SHAPE(count), &any, 1);
    for (int i = 0; i < 2 * task->vectors; i++) {
        Value *product = arith_float(b, task->type, i % 2 ? huge_product : -huge_product);
        Value *score =
            score_of(task, &queries, i / 2, dim_add(first_key, key.index.at[0]), product);
        any = note_unless_below(b, score, hidden, queries.lanes[i / 2], any);
    }
    nest_end(b, &key, &any, 1);
    return arith_cast(b, combine_lanes(b, REDUCE_MAX, any), ELEM_I64);
}

/* Opens code that runs unless the block is hidden. Its first key mostly settles that. */
static Op *if_visible(const Task *task, Dim first_key, Dim count)
{
    Builder *b = task->b;
    Value *one = arith_index(b, constant(task, 1));
    Value *first = any_visible(task, first_key, constant(task, 1));
    Op *doubt = if_nonzero_begin(b, arith_binary(b, ARITH_SUB, one, first), 1);
    Value *visible = any_visible(task, first_key, count);
    if_nonzero_end(b, doubt, &visible, &one);
    return if_nonzero_begin(b, visible, 0);
}

static bool may_hide_blocks(const Task *task, Dim block_keys)
{
    const Region *score = &task->op->regions[ATTENTION_SCORE];
    return region_uses_axis(score, score->indices.rank - 1) &&
           !dim_provably_at_most(task->keys, block_keys);
}

static Value *exp_of_difference(Builder *b, Value *x, Value *maximum)
{
    return arith_unary(b, ARITH_EXP, arith_binary(b, ARITH_SUB, x, maximum));
}

/* `rounds` times `keys` keys, from key `first` on. Their vectors are worked on as one. */
static void exponentiate_keys(const Task *task, Dim first, Dim rounds, int keys,
                              Value *const *maxima, Value **totals)
{
    Builder *b = task->b;
    int vectors = keys * task->vectors, chains = vectors & -vectors;
    while (chains > MOST_CHAINS || chains * task->lanes > MAX_LANES)
        chains /= 2;
    Nest round = nest_begin(b, SHAPE(rounds), totals, task->vectors);
    for (int v = 0; v < vectors; v += chains) {
        Value *tops[MOST_CHAINS];
        for (int i = 0; i < chains; i++)
            tops[i] = maxima[(v + i) % task->vectors];
        Dim at = place(task, dim_add(first, dim_mulc(round.index.at[0], keys)), constant(task, v));
        Value *scores = loop_load(b, task->scores, at, chains * task->lanes, NULL);
        Value *weights = exp_of_difference(b, scores, join_vectors(b, tops, chains));
        loop_store(b, weights, task->scores, at, NULL);
        for (int i = 0; i < chains; i++) {
            Value **total = &totals[(v + i) % task->vectors];
            *total = arith_binary(b, ARITH_ADD, *total, part_of_vector(b, weights, i, chains));
        }
    }
    nest_end(b, &round, totals, task->vectors);
}

/* Turns the scores into weights, and adds those to `totals`. */
static void exponentiate(const Task *task, Dim count, Value *const *maxima, Value **totals)
{
    int keys = task->vectors < MOST_CHAINS ? 2 : 1;
    Dim left = dim_modc(count, keys);
    exponentiate_keys(task, constant(task, 0), dim_divc(count, keys), keys, maxima, totals);
    if (!dim_is(left, 0))
        exponentiate_keys(task, dim_sub(count, left), left, 1, maxima, totals);
}

/* results = results * factors + values * weights */
static void multiply_values(const Task *task, Dim first_key, Dim count, Value *const *factors)
{
    Builder *b = task->b;
    const Region *values = &task->op->regions[ATTENTION_V];
    for (RowTiles rows = row_tiles(b, task->value_width, task->rows, task->value_width);
         row_tiles_next(&rows);) {
        TileOperands operands = {.row_step = task->copies[ATTENTION_V]
                                                 ? constant(task, copy_stride(task, ATTENTION_V))
                                                 : operand_stride(values, values->indices.rank - 2),
                                 .columns = task->scores,
                                 .column_step = constant(task, task->width)};
        for (int r = 0; r < rows.height; r++)
            operands.rows[r] =
                element_pointer(task, ATTENTION_V, first_key, constant(task, 0), rows.at[r]);
        RegisterTile tile = {.rows = rows.height, .vectors = task->vectors, .type = task->type};
        tile_load_sums(b, &tile, task->results, rows.at);
        for (int i = 0; i < tile.rows * tile.vectors; i++)
            tile.sums[i] = arith_binary(b, ARITH_MUL, tile.sums[i], factors[i % tile.vectors]);
        tile_accumulate(b, &tile, &operands, count);
        tile_store_sums(b, &tile, task->results, rows.at);
    }
}

static void add_block(const Task *task, Dim first_key, Dim count)
{
    Builder *b = task->b;
    multiply_keys(task, first_key, count);
    Value *state[2 * MOST_TILE_VECTORS], **maxima = state, **totals = state + task->vectors;
    Value *factors[MOST_TILE_VECTORS];
    for (int i = 0; i < 2 * task->vectors; i++)
        state[i] = load_vector(task, task->state, constant(task, (int64_t)i * task->lanes));
    memcpy(factors, maxima, (size_t)task->vectors * sizeof(Value *));
    apply_score(task, first_key, count, maxima);
    for (int v = 0; v < task->vectors; v++) {
        factors[v] = exp_of_difference(b, factors[v], maxima[v]);
        totals[v] = arith_binary(b, ARITH_MUL, totals[v], factors[v]);
    }
    exponentiate(task, count, maxima, totals);
    for (int i = 0; i < 2 * task->vectors; i++)
        loop_store(b, state[i], task->state, constant(task, (int64_t)i * task->lanes), NULL);
    multiply_values(task, first_key, count, factors);
}

static void start_group(const Task *task)
{
    Builder *b = task->b;
    load_queries(task);
    fill_with_zeros(b, task->results,
                    constant(task, copy_stride(task, ATTENTION_V) * task->vectors), task->type);
    /* Finite, so that a block of nothing but minus infinity gives weights of 0, and not NaN. */
    double lowest = task->type->elem == ELEM_F64 ? -DBL_MAX : -FLT_MAX;
    for (int i = 0; i < 2 * task->vectors; i++)
        loop_store(b, arith_float(b, task->type, i < task->vectors ? lowest : 0), task->state,
                   constant(task, (int64_t)i * task->lanes), NULL);
}

static void store_results(const Task *task)
{
    Builder *b = task->b;
    Dim query_count = dim_minc(dim_sub(task->queries, task->first_query), task->width);
    Loop vector = for_begin(b, dim_ceil_divc(query_count, task->lanes), NO_VALUES);
    Dim first = dim_mulc(vector.index, task->lanes);
    for (Strip strip = strip_over(b, task->value_width, task->lanes); strip_next(&strip);) {
        copy_transposed(task, task->results, place(task, strip.start, vector.index), task->width,
                        task->square, constant(task, 0), task->lanes);
        Loop lane = for_begin(b, dim_minc(dim_sub(query_count, first), task->lanes), NO_VALUES);
        Dim query = dim_add(first, lane.index);
        Value *sum = load_vector(task, task->square, dim_mulc(lane.index, task->lanes));
        Value *result = attention_normalize(
            b, task->op, sum, loop_load(b, task->state, dim_addc(query, task->width), 1, NULL));
        Index at = batch_index(task, dim_add(task->first_query, query),
                               lanes_index(strip.lanes, strip.start));
        vectorize_epilogue(task->e, task->op, at, result, strip.lanes);
        for_end(b, lane, NO_VALUES);
    }
    for_end(b, vector, NO_VALUES);
}

/* Opens a loop over the task's groups, and gives the task as the current one sees it. */
static Task each_group(const Task *task, Dim groups, Nest *nest)
{
    *nest = nest_begin(task->b, SHAPE(groups), NULL, 0);
    Dim first = dim_mulc(nest->index.at[0], task->width);
    Task group = *task;
    group.first_query = dim_add(task->first_query, first);
    group.transposed_queries = loop_view(task->b, task->transposed_queries,
                                         dim_mulc(first, copy_stride(task, ATTENTION_K)));
    group.results =
        loop_view(task->b, task->results, dim_mulc(first, copy_stride(task, ATTENTION_V)));
    group.state = loop_view(task->b, task->state, dim_mulc(first, 2));
    return group;
}

static void emit_task(const Task *task, Dim groups, Dim block_keys)
{
    Builder *b = task->b;
    Nest nest;
    Task group = each_group(task, groups, &nest);
    start_group(&group);
    nest_end(b, &nest, NULL, 0);

    Nest block = nest_begin(b, SHAPE(dim_ceil_div(task->keys, block_keys)), NULL, 0);
    Dim first_key = dim_mul(block.index.at[0], block_keys);
    Dim count = block_length(task->keys, block_keys, block.index.at[0]);
    for (int region = ATTENTION_K; region <= ATTENTION_V && task->copies[region]; region++)
        copy_block(task, region, first_key, count);
    group = each_group(task, groups, &nest);
    Op *visible = may_hide_blocks(task, block_keys) ? if_visible(&group, first_key, count) : NULL;
    add_block(&group, first_key, count);
    if (visible)
        if_nonzero_end(b, visible, NULL, NULL);
    nest_end(b, &nest, NULL, 0);
    nest_end(b, &block, NULL, 0);

    group = each_group(task, groups, &nest);
    store_results(&group);
    nest_end(b, &nest, NULL, 0);
}

static bool lower(const Scheduled *kernel, const Emitter *e)
{
    Builder *b = e->b;
    const Op *op = kernel->op;
    Task task = {e,
                 b,
                 op,
                 sum_type(kernel),
                 (int)kernel->values[ROWS],
                 (int)kernel->values[VECTORS],
                 .queries = extent_from_end(op, ATTENTION_Q, 2),
                 .keys = extent_from_end(op, ATTENTION_K, 2),
                 .key_width = extent_from_end(op, ATTENTION_K, 1),
                 .value_width = extent_from_end(op, ATTENTION_V, 1)};
    task.lanes = task.type->lanes;
    task.width = task.vectors * task.lanes;
    Elem elem = task.type->elem;
    int64_t block_keys = kernel->values[BLOCK_KEYS];
    int64_t groups = kernel->values[GROUPS], queries = groups * task.width;
    if (block_keys % task.rows)
        return op_error(op, "the schedule's `block_keys` must be a multiple of its `rows`");
    if (!check_stack(op, stack_needed(kernel) * elem_size(elem)))
        return false;

    Shape result = value_shape(op_result(op)), tasks = shape_slice(result, 0, result.rank - 2);
    shape_append(&tasks, dim_ceil_divc(task.queries, queries));
    Index at = tasks_begin(b, tasks);
    Dim block = at.at[at.rank - 1];
    task.batch = shape_slice(at, 0, at.rank - 1);
    task.first_query = dim_mulc(block, queries);
    task.scores = loop_stack(b, elem, block_keys * task.width);
    task.transposed_queries = loop_stack(b, elem, copy_stride(&task, ATTENTION_K) * queries);
    task.results = loop_stack(b, elem, copy_stride(&task, ATTENTION_V) * queries);
    task.state = loop_stack(b, elem, 2 * queries);
    task.square = loop_stack(b, elem, (int64_t)task.lanes * task.lanes);
    for (int region = ATTENTION_K; region <= ATTENTION_V && groups > 1; region++)
        task.copies[region] = loop_stack(b, elem, block_keys * copy_stride(&task, region));
    Dim active = groups == 1 ? constant(&task, 1)
                             : block_length(dim_ceil_divc(task.queries, task.width),
                                            constant(&task, groups), block);
    bool may_be_one = one_query_suits(op, task.type);
    if (may_be_one) {
        Op *one = when_begin(b, SHAPE(dim_sub(constant(&task, 1), task.queries)));
        emit_one_query(e, op, task.type, task.batch);
        when_end(b, one);
    }
    if (!may_be_one || task.queries->high > 1) {
        Op *many = may_be_one ? when_begin(b, SHAPE(dim_addc(task.queries, -2))) : NULL;
        emit_task(&task, active, constant(&task, block_keys));
        when_end(b, many);
    }
    tasks_end(b);
    return true;
}

const ScheduleKind cpu_attention = {
    "attention",
    {
        [ROWS] = {"rows", 1, MOST_TILE_ROWS},
        [VECTORS] = {"vectors", 1, MOST_TILE_VECTORS},
        [BLOCK_KEYS] = {"block_keys", 1, 1 << 16},
        [GROUPS] = {"groups", 1, 64},
    },
    .takes = takes,
    .choose = choose,
    .prepare = prepare,
    .lower = lower,
};
