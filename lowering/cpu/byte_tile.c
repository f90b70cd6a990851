/* A round of the loop adds to each sum just once, which leaves LLVM nothing to reassociate, and so
 * no reason to spill. */
#include "lowering/cpu/byte_tile.h"

#include "lowering/emit/packing.h"

enum { MOST_CHAINED_STEPS = 2 };

bool byte_tile_needs_joined_taps(const Op *anchor)
{
    return product_view(anchor).depth->high < STEP_DEPTH;
}

bool has_byte_tile(const Op *anchor, const Target *target)
{
    const Op *widening = region_result(&anchor->regions[ANCHOR_WEIGHTS])->op;
    ProductView view = product_view(anchor);
    if (operand_elem(&anchor->regions[ANCHOR_INPUT]) != target_byte(target) ||
        value_elem(op_result(widening)) != ELEM_I32 || !op_is(widening, ARITH_CAST) ||
        !elem_in(value_elem(op_operand(widening, 0)), ELEMS_BYTE | 1 << ELEM_I16) ||
        !product_can_pack(&view))
        return false;
    product_view_join_taps(&view);
    return view.depth->number >= STEP_DEPTH && view.depth->number <= INT32_MAX;
}

static int step_parts(ByteMethod method)
{
    return method == BYTES_BY_HALVES ? 2 : 1;
}

/* Besides the sums, registers hold the weights of two steps, up to four products, and the inputs of
 * one row; on ARM of three, since LLVM loads ahead there. */
void fit_byte_tile(const Target *target, int *rows, int *vectors)
{
    if (target->has_dot)
        return;
    int parts = step_parts(byte_method(target)), most = target->tile_vectors / parts;
    *vectors = *vectors < most ? *vectors : most;
    int pieces = MOST_CHAINED_STEPS * parts;
    int spare = target->vector_registers - pieces * (*vectors + (parts == 1 ? 1 : 3)) - 4;
    *rows = spare / *vectors < *rows ? spare / *vectors : *rows;
}

bool pack_byte_weights(const Emitter *e, const ProductView *view, const Target *target, Shape lists,
                       int64_t block_depth, int width, ByteWeights *packed)
{
    Context *ctx = e->b->ctx;
    Dim steps = dim_ceil_divc(dim_const(ctx, block_depth), STEP_DEPTH);
    Packing packing;
    Index at = packing_begin(
        &packing, e->b,
        shape_concat(lists, SHAPE(steps, dim_const(ctx, width), dim_const(ctx, STEP_DEPTH))));
    Dim column = dim_add(dim_mulc(at.at[1], width), at.at[5]);
    Dim start = dim_mulc(dim_add(dim_mul(at.at[2], steps), at.at[4]), STEP_DEPTH);
    /* A last step that would read beyond the row starts earlier, with zeros for what is done. */
    bool ragged = view->depth->number % STEP_DEPTH;
    Dim c = dim_add(ragged ? dim_min(start, dim_addc(view->depth, -STEP_DEPTH)) : start, at.at[6]);
    Shape inside = SHAPE(dim_below(column, view->columns),
                         ragged ? dim_sub(c, start) : dim_below(start, view->depth));
    Index from =
        product_weight_index(view, at.at[0], column, index_delinearize(at.at[3], view->taps), c);
    Value *weight = packing_element(&packing, &view->op->regions[ANCHOR_WEIGHTS], from, inside);
    const Attr *slabs = packing_data(&packing, arith_cast(&packing.b, weight, ELEM_I16));
    *packed = (ByteWeights){byte_method(target), .lists = lists,
                            .step_bytes = (int64_t)width * STEP_DEPTH};
    if (!slabs || !plan_byte_steps(view->op, target, slabs, view->depth->number, &packed->steps))
        return false;
    packed->weights = constant_buffer(e->b, packed->steps.weights, e->memory);
    packed->offsets = constant_buffer(e->b, packed->steps.offsets, e->memory);
    packed->starts = constant_buffer(e->b, packed->steps.starts, e->memory);
    return true;
}

/* Opens a region in which an entry of a table is a dimension. */
static Loop read_table(Builder *b, Value *table, Dim at, int64_t most, int result_count)
{
    Value *entry = arith_cast(b, loop_load(b, table, at, 1, NULL), ELEM_I64);
    return let_begin(b, entry, dim_const(b->ctx, most + 1), result_count);
}

static void close_loop(Builder *b, RegisterTile *tile, Loop loop)
{
    int count = tile->rows * tile->vectors;
    Value *results = for_end(b, loop, (Values){count, tile->sums});
    for (int i = 0; i < count; i++)
        tile->sums[i] = &results[i];
}

/* The operands of a round, in the pieces that its instructions take. */
typedef struct Factors {
    int count;
    Value *at[2 * MOST_CHAINED_STEPS];
} Factors;

static Value *add_products(Builder *b, ByteMethod method, Value *sum, const Factors *x,
                           const Factors *w)
{
    Value *narrow = NULL;
    for (int i = 0; i < x->count; i++) {
        if (method == BYTES_BY_DOT) {
            sum = loop_dot(b, x->at[i], w->at[i], sum);
            continue;
        }
        Value *product;
        if (method == BYTES_BY_PAIRS) {
            product = loop_pair_products(b, x->at[i], w->at[i]);
        } else {
            Value *wide = arith_cast(b, x->at[i], ELEM_I16);
            product = arith_binary(b, ARITH_MUL, wide, arith_cast(b, w->at[i], ELEM_I16));
        }
        narrow = narrow ? arith_binary(b, ARITH_ADD, narrow, product) : product;
    }
    return narrow ? arith_binary(b, ARITH_ADD, sum, loop_pair_sums(b, narrow)) : sum;
}

static void emit_round(Builder *b, RegisterTile *tile, const ByteWeights *w, Value *const *rows,
                       Dim first, int steps)
{
    int lanes = tile->type->lanes, count = tile->rows * tile->vectors;
    int parts = step_parts(w->method), part_depth = STEP_DEPTH / parts;
    Loop offsets[MOST_CHAINED_STEPS];
    for (int s = 0; s < steps; s++)
        offsets[s] = read_table(b, w->offsets, dim_addc(first, s), INT32_MAX, count);
    Factors columns[MOST_TILE_VECTORS];
    for (int v = 0; v < tile->vectors; v++) {
        columns[v].count = steps * parts;
        for (int i = 0; i < steps * parts; i++) {
            Dim at = dim_addc(dim_mulc(dim_addc(first, i / parts), w->step_bytes),
                              (int64_t)(v * parts + i % parts) * part_depth * lanes);
            columns[v].at[i] = loop_load(b, w->weights, at, part_depth * lanes, NULL);
        }
    }
    for (int r = 0; r < tile->rows; r++) {
        Factors row = {.count = steps * parts};
        for (int i = 0; i < row.count; i++)
            row.at[i] = repeat_word(
                b, rows[r], dim_addc(offsets[i / parts].index, (int64_t)i % parts * part_depth),
                parts == 1 ? ELEM_I32 : ELEM_I16, lanes);
        for (int v = 0; v < tile->vectors; v++) {
            Value **sum = &tile->sums[r * tile->vectors + v];
            *sum = add_products(b, w->method, *sum, &row, &columns[v]);
        }
    }
    for (int s = steps - 1; s >= 0; s--)
        close_loop(b, tile, offsets[s]);
}

/* What a tile asks for lies `ahead` of a step, and moves on more slowly than the steps do. */
typedef struct Prefetch {
    Dim block_start, ahead; /* in steps, and in bytes from there; NULL for none */
    int64_t stride;
} Prefetch;

static void run_rounds(Builder *b, RegisterTile *tile, const ByteWeights *w, Value *const *rows,
                       Dim entry, int steps, Prefetch prefetch)
{
    int count = tile->rows * tile->vectors;
    Loop begin = read_table(b, w->starts, entry, w->steps.count, count);
    Loop end = read_table(b, w->starts, dim_addc(entry, 1), w->steps.count, count);
    Dim rounds = dim_divc(dim_maxc(dim_sub(end.index, begin.index), 0), steps);
    Nest nest = nest_begin(b, SHAPE(rounds), tile->sums, count);
    Dim first = dim_add(begin.index, dim_mulc(nest.index.at[0], steps));
    for (int64_t done = 0; done < steps * prefetch.stride; done += CACHE_LINE) {
        Dim progress = dim_mulc(dim_sub(first, prefetch.block_start), prefetch.stride);
        loop_prefetch(b, w->weights, dim_addc(dim_add(prefetch.ahead, progress), done), 2);
    }
    emit_round(b, tile, w, rows, first, steps);
    nest_end(b, &nest, tile->sums, count);
    close_loop(b, tile, end);
    close_loop(b, tile, begin);
}

void byte_tile_accumulate(Builder *b, RegisterTile *tile, const ByteWeights *w, Value *const *rows,
                          Index list, Dim tile_number)
{
    if (!w->steps.count)
        return;
    Dim entry = dim_mulc(index_linearize(b->ctx, list, w->lists), 2);
    Prefetch prefetch = {0};
    Loop block = {0};
    if (w->prefetching_tiles) {
        list.at[list.rank - 1] = dim_const(b->ctx, 0);
        block = read_table(b, w->starts, dim_mulc(index_linearize(b->ctx, list, w->lists), 2),
                           w->steps.count, tile->rows * tile->vectors);
        int64_t steps =
            w->steps.count / shape_count(b->ctx, shape_slice(w->lists, 0, list.rank - 1))->number;
        prefetch.block_start = block.index;
        prefetch.stride = (w->step_bytes + w->prefetching_tiles - 1) / w->prefetching_tiles;
        prefetch.ahead = dim_add(dim_mulc(dim_addc(block.index, steps), w->step_bytes),
                                 dim_mulc(tile_number, steps * prefetch.stride));
    }
    if (w->steps.paired)
        run_rounds(b, tile, w, rows, entry, MOST_CHAINED_STEPS, prefetch);
    if (w->steps.paired < w->steps.count)
        run_rounds(b, tile, w, rows, dim_addc(entry, 1), 1, prefetch);
    if (block.op)
        close_loop(b, tile, block);
}
