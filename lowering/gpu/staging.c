/* Round r uses stage r % stages. One barrier a round is enough: it shows that this round's copies
 * have all landed, and that everyone is done with the last round's stage, which is the one filled
 * next. */
#include "lowering/gpu/staging.h"

#include "lowering/emit/operands.h"

static int64_t row_chunks(Elem elem, int64_t width)
{
    int64_t line = (int64_t)BANK_CHUNKS * CHUNK_BYTES;
    return (width * elem_size(elem) + line - 1) / line * BANK_CHUNKS;
}

int64_t shared_tile_bytes(Elem elem, int rows, int64_t width)
{
    return rows * row_chunks(elem, width) * CHUNK_BYTES;
}

SharedTile shared_tile(Builder *b, Elem elem, int rows, int64_t width, int stages)
{
    Value *buffer =
        gpu_shared(b, elem, stages * shared_tile_bytes(elem, rows, width) / elem_size(elem));
    return (SharedTile){buffer, rows, (int)row_chunks(elem, width), CHUNK_BYTES / elem_size(elem),
                        dim_const(b->ctx, 0)};
}

Value *shared_place(Builder *b, const SharedTile *tile, Dim row, Dim further, Dim chunk)
{
    int64_t size = tile->chunk_elements;
    Dim near = dim_add(dim_mulc(row, tile->chunks), dim_modc(chunk, BANK_CHUNKS));
    Dim far = dim_mulc(dim_add(dim_mulc(tile->stage, tile->rows), further), tile->chunks);
    far = dim_add(far, dim_mulc(dim_divc(chunk, BANK_CHUNKS), BANK_CHUNKS));
    Value *swizzled = gpu_swizzle(b, tile->buffer, dim_mulc(near, size),
                                  dim_mulc(dim_modc(row, BANK_CHUNKS), size));
    return loop_view(b, swizzled, dim_mulc(far, size));
}

static bool is_asynchronous(const Pipeline *pipeline)
{
    return pipeline->target->sm >= FIRST_AMPERE;
}

/* Chunks go through registers as words, so that narrower elements stay packed while they wait. */
static Value *as_words(Builder *b, Value *place)
{
    return loop_view_as(b, place, dim_const(b->ctx, 0), ELEM_U32);
}

/* Only the threads for which `guard` is at least 0 take part. */
static void start_chunk(Pipeline *pipeline, Value *from, Shape conditions, Value *to, Dim guard)
{
    Builder *b = pipeline->e->b;
    Dim zero = dim_const(b->ctx, 0);
    if (is_asynchronous(pipeline)) {
        Op *taking_part = when_begin(b, SHAPE(guard));
        gpu_copy_async(b, from, zero, to, zero, conditions);
        when_end(b, taking_part);
        return;
    }
    if (!dim_provably_nonnegative(guard))
        shape_append(&conditions, guard);
    if (!conditions_simplify(&conditions))
        conditions = SHAPE(dim_const(b->ctx, -1));
    Op *inside = if_begin(b, conditions, 1);
    Value *words = loop_load(b, as_words(b, from), zero, CHUNK_BYTES / elem_size(ELEM_U32), NULL);
    if_else(b, inside, VALUES(words));
    Value *chunk = if_end(b, inside, VALUES(arith_int(b, words->type, 0)));
    VEC_PUSH(pipeline->e->scratch, &pipeline->held, ((Held){chunk, to, guard}));
}

static void start_run(Pipeline *pipeline, const Feed *feed, Dim round)
{
    Builder *b = pipeline->e->b;
    SharedTile tile = *feed->tile;
    tile.stage = dim_modc(round, pipeline->stages);
    Dim zero = dim_const(b->ctx, 0);
    for (int first = 0; first < feed->run; first += pipeline->grid->threads) {
        Dim chunk = dim_addc(pipeline->grid->thread, first),
            start = dim_mulc(chunk, tile.chunk_elements);
        Shape conditions = {0};
        Value *from = feed->source(feed->user, round, zero, start, &conditions);
        Value *to = loop_view(b, shared_place(b, &tile, zero, zero, zero), start);
        start_chunk(pipeline, from, conditions, to, dim_below(chunk, dim_const(b->ctx, feed->run)));
    }
}

/* Eight threads take each row, so that a warp reads four runs of 128 bytes. */
static void start_rows(Pipeline *pipeline, const Feed *feed, Dim round)
{
    Builder *b = pipeline->e->b;
    SharedTile tile = *feed->tile;
    tile.stage = dim_modc(round, pipeline->stages);
    Dim row = dim_divc(pipeline->grid->thread, BANK_CHUNKS);
    for (int first = 0; first < tile.rows; first += pipeline->grid->threads / BANK_CHUNKS) {
        for (int c = 0; c < tile.chunks; c += BANK_CHUNKS) {
            Dim chunk = dim_addc(dim_modc(pipeline->grid->thread, BANK_CHUNKS), c);
            Shape conditions = {0};
            Value *from = feed->source(feed->user, round, dim_addc(row, first),
                                       dim_mulc(chunk, tile.chunk_elements), &conditions);
            Value *to = shared_place(b, &tile, dim_addc(row, first % BANK_CHUNKS),
                                     dim_const(b->ctx, first - first % BANK_CHUNKS), chunk);
            start_chunk(pipeline, from, conditions, to, dim_const(b->ctx, 0));
        }
    }
}

/* A round beyond the last copies zeros, which keeps the count of groups the same in every round. */
static void start_round(Pipeline *pipeline, Dim round)
{
    for (int f = 0; f < PIPELINE_FEEDS && pipeline->feeds[f].tile; f++)
        (pipeline->feeds[f].run ? start_run : start_rows)(pipeline, &pipeline->feeds[f], round);
    if (is_asynchronous(pipeline))
        gpu_commit_copies(pipeline->e->b);
}

static void store_held(Pipeline *pipeline)
{
    Builder *b = pipeline->e->b;
    for (int i = 0; i < pipeline->held.count; i++) {
        const Held *held = &pipeline->held.at[i];
        Op *taking_part = when_begin(b, SHAPE(held->guard));
        loop_store(b, held->chunk, as_words(b, held->place), dim_const(b->ctx, 0), NULL);
        when_end(b, taking_part);
    }
    pipeline->held.count = 0;
}

void pipeline_begin(Pipeline *pipeline, Dim rounds)
{
    Builder *b = pipeline->e->b;
    int ahead = pipeline->stages - 1;
    for (int round = 0; round < ahead; round++) {
        start_round(pipeline, dim_const(b->ctx, round));
        store_held(pipeline);
    }
    pipeline->nest = nest_begin(b, SHAPE(rounds), pipeline->carried, pipeline->carried_count);
    pipeline->round = pipeline->nest.index.at[0];
    if (is_asynchronous(pipeline))
        gpu_wait_copies(b, ahead - 1);
    gpu_barrier(b);
    start_round(pipeline, dim_addc(pipeline->round, ahead));
    for (int f = 0; f < PIPELINE_FEEDS && pipeline->feeds[f].tile; f++)
        pipeline->feeds[f].tile->stage = dim_modc(pipeline->round, pipeline->stages);
}

void pipeline_end(Pipeline *pipeline)
{
    store_held(pipeline);
    nest_end(pipeline->e->b, &pipeline->nest, pipeline->carried, pipeline->carried_count);
    if (is_asynchronous(pipeline))
        gpu_wait_copies(pipeline->e->b, 0);
}

/* Whether the tensor is one that operand_store has padded along the axis: its element is 0 from the
 * region's extent on. */
static bool is_padded_with_zeros(const Op *load, const Region *region, int axis)
{
    const Op *stored = op_operand(load, 0)->op;
    Index at = op_index(load, "at");
    if (!op_is(stored, TILE_GENERATE) || at.rank != region->indices.rank ||
        at.at[axis] != region_index(region).at[axis])
        return false;
    const Op *choice = region_result(&stored->regions[0])->op;
    if (op_is(choice, ARITH_CAST))
        choice = op_operand(choice, 0)->op;
    Scalar otherwise;
    if (!op_is(choice, TILE_IF) ||
        !arith_is_constant(region_result(&choice->regions[1]), &otherwise) || otherwise.i)
        return false;
    Shape conditions = op_index(choice, "conditions");
    Dim inside = dim_below(stored->regions[0].indices.at[axis], region->indices.at[axis]->extent);
    return conditions.rank && conditions.at[conditions.rank - 1] == inside &&
           dim_is(dim_modc(value_shape(op_result(stored)).at[axis],
                           CHUNK_BYTES / elem_size(value_elem(op_result(stored)))),
                  0);
}

/* Whether the operand can be copied by chunks of `elem` along `axis` from where it lies: they are
 * aligned, and the last is whole or ends in zeros. */
static bool operand_has_chunks(const Region *region, int axis, Elem elem)
{
    const Op *load = operand_load(region);
    if (!load || value_elem(op_result(load)) != elem)
        return false;
    int size = CHUNK_BYTES / elem_size(elem);
    Dim symbol = region->indices.at[axis], offset = load_offset(load);
    if (dim_is(symbol->extent, 0))
        return true;
    Dim stride = dim_stride(offset, symbol),
        start = dim_replace(offset, symbol, dim_const(load->ctx, 0));
    const Type *type = op_operand(load, 0)->type;
    bool contiguous = dim_is(symbol->extent, 1)
                          ? type->shape.rank && type->layout.order[type->shape.rank - 1] == axis
                          : stride && dim_is(stride, 1);
    return contiguous && dim_is(dim_modc(start, size), 0) &&
           (dim_is(dim_modc(symbol->extent, size), 0) || is_padded_with_zeros(load, region, axis));
}

void operand_make_chunks(Arena *arena, Region *region, int axis, Elem elem)
{
    if (operand_has_chunks(region, axis, elem))
        return;
    Storage storage = storage_with_innermost(region, axis);
    storage.elem = elem;
    storage.multiple = CHUNK_BYTES / elem_size(elem);
    operand_store(arena, region, storage);
}
