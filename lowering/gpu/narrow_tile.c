/* Each part is packed so that what a block needs of it in a round is one run of chunks. */
#include "lowering/gpu/narrow_tile.h"

enum { GROUP, PANEL, ROUND, ROW, DEPTH };

typedef struct NarrowFeed NarrowFeed;

/* The greatest power of two that divides both. */
static int64_t common_power(int64_t x, int64_t y)
{
    return (x | y) & -(x | y);
}

bool narrow_tile_find(NarrowTile *tile, const ProductView *view, Format format, Shape depth,
                      Shape shape)
{
    NarrowWeights *w = &tile->weights;
    if (!narrow_weights_find(view, w) || w->bits >= elem_bits(format.weights))
        return false;
    int64_t round_depth = shape.at[DEPTH]->number;
    tile->shape = shape;
    tile->span = w->block;
    if (w->block == view->depth->number)
        tile->span = shape.at[ROUND]->number * round_depth;
    else if (!dim_is(depth.at[0], 1) &&
             depth.at[1]->number % w->block) /* each tap starts a block */
        tile->span = common_power(w->block, depth.at[1]->number);
    if (tile->span % round_depth)
        tile->span = common_power(tile->span, round_depth);
    return tile->span >= PIECE_DEPTH;
}

/* The depth that one number of the part serves. */
static int64_t span_of(const NarrowTile *tile, NarrowPart part)
{
    return part == NARROW_CODE ? 1 : tile->span;
}

typedef struct PartLocator {
    int64_t rounds, span;
    WeightLocator *locate;
    const void *user;
} PartLocator;

static Index locate_part(const void *user, Index at, Shape *inside)
{
    const PartLocator *part = user;
    at.at[ROUND] = dim_mulc(at.at[ROUND], part->rounds);
    at.at[DEPTH] = dim_mulc(at.at[DEPTH], part->span);
    return part->locate(part->user, at, inside);
}

bool narrow_tile_pack(NarrowTile *tile, const Emitter *e, WeightLocator *locate, const void *user)
{
    int64_t round_depth = tile->shape.at[DEPTH]->number;
    for (NarrowPart part = 0; part < NARROW_PART_COUNT; part++) {
        int64_t span = span_of(tile, part);
        NarrowFeed *feed = &tile->parts[part];
        *feed = (NarrowFeed){tile, e->b, .shape = tile->shape,
                             .rounds = span > round_depth ? span / round_depth : 1};
        if (!has_narrow_part(&tile->weights, part))
            continue;
        feed->shape.at[ROUND] = dim_ceil_divc(tile->shape.at[ROUND], feed->rounds);
        feed->shape.at[DEPTH] = dim_ceil_divc(tile->shape.at[DEPTH], span);
        feed->packed = pack_narrow_part(e, &tile->weights, part, feed->shape, locate_part,
                                        &(PartLocator){feed->rounds, span, locate, user});
        if (!feed->packed)
            return false;
    }
    return true;
}

/* The elements of a slot. */
static Dim slot_length(const NarrowFeed *feed)
{
    Shape packed = value_shape(feed->packed);
    return dim_mul(packed.at[ROW], packed.at[DEPTH]);
}

static Value *part_chunk(const void *user, Dim round, Dim row, Dim start, Shape *conditions)
{
    (void)row;
    const NarrowFeed *feed = user;
    shape_append(conditions, dim_below(round, feed->owner->shape.at[ROUND]));
    Dim slot =
        index_linearize(round->ctx, SHAPE(feed->group, feed->panel, dim_divc(round, feed->rounds)),
                        shape_slice(feed->shape, GROUP, ROW));
    return loop_view(feed->b, feed->packed, dim_add(dim_mul(slot, slot_length(feed)), start));
}

void narrow_tile_feed(NarrowTile *tile, Pipeline *pipeline, Dim group, Dim panel)
{
    Feed *next = &pipeline->feeds[1];
    for (NarrowFeed *feed = tile->parts; feed < tile->parts + NARROW_PART_COUNT; feed++) {
        if (!feed->packed)
            continue;
        int64_t length = slot_length(feed)->number;
        feed->group = group;
        feed->panel = panel;
        feed->staged = shared_tile(feed->b, value_elem(feed->packed), 1, length, pipeline->stages);
        *next++ =
            (Feed){&feed->staged, part_chunk, feed, (int)(length / feed->staged.chunk_elements)};
    }
}

/* What a piece needs of the part, from this round's stage; NULL if there is no such part. */
static Value *load_staged(const NarrowTile *tile, NarrowPart part, Dim row, Dim start)
{
    const NarrowFeed *feed = &tile->parts[part];
    if (!feed->packed)
        return NULL;
    Dim zero = dim_const(row->ctx, 0);
    Dim at = dim_add(dim_mul(row, feed->shape.at[DEPTH]), dim_divc(start, span_of(tile, part)));
    return load_narrow_part(feed->b, &tile->weights, part,
                            shared_place(feed->b, &feed->staged, zero, zero, zero), at,
                            part == NARROW_CODE ? PIECE_DEPTH : 1);
}

static void widen_piece(Builder *b, const NarrowTile *tile, Format format, const SharedTile *wide,
                        Dim row, Dim start)
{
    Value *codes = load_staged(tile, NARROW_CODE, row, start);
    Value *x =
        centre_codes(b, &tile->weights, codes, load_staged(tile, NARROW_ZERO, row, start), 1);
    Value *scale = load_staged(tile, NARROW_SCALE, row, start);
    if (scale)
        x = arith_binary(b, ARITH_MUL, x,
                         loop_splat(b, arith_cast(b, scale, ELEM_F32), PIECE_DEPTH));
    if (scale && format.mma && format.weights == ELEM_F32) /* 16-bit floats are tf32 as they are */
        x = gpu_round_tf32(b, x);
    x = arith_cast(b, x, format.weights);
    Dim zero = dim_const(b->ctx, 0);
    for (int first = 0; first < PIECE_DEPTH; first += wide->chunk_elements) {
        Value *chunk = spread_lanes(b, x, wide->chunk_elements, first, 1);
        Dim number = dim_divc(dim_addc(start, first), wide->chunk_elements);
        loop_store(b, chunk, shared_place(b, wide, row, zero, number), zero, NULL);
    }
}

/* The barrier that began the round shows that everyone is done with the last one's weights. */
void narrow_tile_widen(const NarrowTile *tile, const Pipeline *pipeline, Format format,
                       const SharedTile *wide)
{
    Builder *b = pipeline->e->b;
    const Grid *grid = pipeline->grid;
    int pieces = (int)tile->shape.at[DEPTH]->number / PIECE_DEPTH;
    Dim start = dim_mulc(dim_modc(grid->thread, pieces), PIECE_DEPTH);
    for (int first = 0; first < wide->rows; first += grid->threads / pieces) {
        Dim row = dim_addc(dim_divc(grid->thread, pieces), first);
        Op *inside = when_begin(b, SHAPE(dim_below(row, tile->shape.at[ROW])));
        widen_piece(b, tile, format, wide, row, start);
        when_end(b, inside);
    }
    gpu_barrier(b);
}
