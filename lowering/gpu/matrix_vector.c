/* The GPU's schedule of a product with very few rows, such as one token's or a classifier's. All
 * its time goes to reading the weights. So a warp takes one column, reads it 16 bytes to a thread,
 * and uses each piece for all the rows. Bytes are multiplied four at a time.
 *
 * Of narrow weights 16 bytes are a piece of each of two or four columns, which the warp then takes
 * together. That keeps its reads of the input contiguous, and divides their number. */
#include "lowering/emit/operands.h"
#include "lowering/emit/product_view.h"
#include "lowering/gpu/warp_tile.h"
#include "lowering/gpu/widening.h"

enum { MOST_ROWS = 4, UNROLLED_TURNS = 4 };

/* Inputs meet codes before scales. Codes are divided by this, and the sums multiplied by it in the
 * end, so that a piece's sum is below its greatest input and cannot overflow. */
enum { HEADROOM = PIECE_DEPTH * (UINT8_MAX + 1) };

static bool takes(const Op *kernel)
{
    if (!is_gpu_product(kernel) || (op_is(kernel, TILE_CONV) && conv_reads_padding(kernel)))
        return false;
    ProductView view = product_view(kernel);
    return dim_is_const(view.rows) && view.rows->number <= MOST_ROWS &&
           dim_is(shape_count(kernel->ctx, view.taps), 1) && product_can_pack(&view);
}

typedef struct Column {
    const Emitter *e;
    ProductView view;
    Value *weights; /* group, column, c */
    Dim padded_depth, group, column;
    int rows, lanes;
    Value *sums[MOST_ROWS]; /* their lanes go along the depth, or along narrow weights' columns */

    int width; /* how many columns this is; 1 unless the weights are narrow */
    NarrowWeights narrow;
    Value *parts[NARROW_PART_COUNT];
} Column;

static Value *pack_weights(const Column *column, Elem elem)
{
    const ProductView *view = &column->view;
    Packing packing;
    Index at = packing_begin(&packing, column->e->b,
                             SHAPE(view->groups, view->columns, column->padded_depth));
    Index from = product_weight_index(view, at.at[0], at.at[1],
                                      index_new(view->op->ctx, view->taps.rank), at.at[2]);
    Value *weight = packing_element(&packing, &view->op->regions[ANCHOR_WEIGHTS], from,
                                    SHAPE(dim_below(at.at[2], view->depth)));
    return packing_buffer(&packing, arith_cast(&packing.b, weight, elem), MEMORY_DEVICE);
}

/* The depth that one number of the part serves. */
static int64_t span_of(const Column *column, NarrowPart part)
{
    return part == NARROW_CODE ? 1 : column->narrow.block;
}

/* Group, bundle of columns, and depth with the bundle's columns innermost. */
static Shape part_shape(const Column *column, NarrowPart part)
{
    Dim depth = part == NARROW_CODE ? column->padded_depth
                                    : dim_ceil_divc(column->view.depth, column->narrow.block);
    return SHAPE(column->view.groups, dim_ceil_divc(column->view.columns, column->width),
                 dim_mulc(depth, column->width));
}

typedef struct PartOf {
    const Column *column;
    NarrowPart part;
} PartOf;

static Index locate_part(const void *user, Index at, Shape *inside)
{
    const PartOf *of = user;
    const ProductView *view = &of->column->view;
    int width = of->column->width;
    Dim column = dim_add(dim_mulc(at.at[1], width), dim_modc(at.at[2], width));
    Dim c = dim_mulc(dim_divc(at.at[2], width), span_of(of->column, of->part));
    *inside = SHAPE(dim_below(column, view->columns), dim_below(c, view->depth));
    return product_weight_index(view, at.at[0], column, index_new(c->ctx, view->taps.rank), c);
}

static bool pack_parts(Column *column)
{
    for (NarrowPart part = 0; part < NARROW_PART_COUNT; part++) {
        if (!has_narrow_part(&column->narrow, part))
            continue;
        column->parts[part] =
            pack_narrow_part(column->e, &column->narrow, part, part_shape(column, part),
                             locate_part, &(PartOf){column, part});
        if (!column->parts[part])
            return false;
    }
    return true;
}

/* What the piece from `start` on needs of the part; NULL if there is no such part. */
static Value *load_part(const Column *column, NarrowPart part, Dim start)
{
    if (!column->parts[part])
        return NULL;
    Dim within = dim_mulc(dim_divc(start, span_of(column, part)), column->width);
    Dim at = index_linearize(start->ctx, SHAPE(column->group, column->column, within),
                             part_shape(column, part));
    return load_narrow_part(column->e->b, &column->narrow, part, column->parts[part], at,
                            column->width * (part == NARROW_CODE ? PIECE_DEPTH : 1));
}

/* For narrow weights, the codes less their zeros, over HEADROOM. */
static Value *load_weights(const Column *column, Dim start)
{
    Builder *b = column->e->b;
    const ProductView *view = &column->view;
    if (column->width > 1) {
        Value *codes = load_part(column, NARROW_CODE, start);
        return centre_codes(b, &column->narrow, codes, load_part(column, NARROW_ZERO, start),
                            1.0 / HEADROOM);
    }
    Dim at = index_linearize(b->ctx, SHAPE(column->group, column->column, start),
                             SHAPE(view->groups, view->columns, column->padded_depth));
    return loop_load(b, column->weights, at, column->lanes, NULL);
}

/* A piece has one scale, so that multiplies its sum and not each weight. */
static Value *add_scaled(Builder *b, Value *input, Value *centred, Value *scales, Value *sums,
                         Value *mask)
{
    int width = sums->type->lanes;
    if (mask)
        input = arith_select(b, mask, input, arith_int(b, input->type, 0));
    Value *piece = arith_int(b, sums->type, 0);
    for (int k = 0; k < PIECE_DEPTH; k++) {
        Value *x = spread_lanes(b, input, width, k, width);
        piece = arith_fma(b, x, spread_lanes(b, centred, width, k * width, 1), piece);
    }
    return arith_fma(b, piece, arith_cast(b, scales, ELEM_F32), sums);
}

static Value *add_products(Builder *b, Value *input, Value *weights, Value *sums, Elem input_elem,
                           Value *mask)
{
    if (value_elem(weights) == ELEM_I8) /* which are 0 in idle lanes */
        return gpu_dot(b, arith_cast(b, input, input_elem), weights, sums);
    Value *next = multiply_add(b, input, arith_cast(b, weights, value_elem(sums)), sums);
    return mask ? arith_select(b, mask, next, sums) : next;
}

/* Adds the piece of the column from `start` on, if there is one. */
static void add_piece(Column *column, Dim start)
{
    Builder *b = column->e->b;
    const ProductView *view = &column->view;
    Op *inside = if_begin(b, SHAPE(dim_below(start, view->depth)), column->rows);
    Lanes lanes = lanes_within(b, column->lanes, start, view->depth);
    Value *weights = load_weights(column, start), *scales = load_part(column, NARROW_SCALE, start);
    Value *next[MOST_ROWS];
    for (int r = 0; r < column->rows; r++) {
        Index from =
            product_input_index(view, column->group, dim_const(b->ctx, r),
                                index_new(b->ctx, view->taps.rank), lanes_index(lanes, start));
        Value *input =
            vectorize_region(column->e, &view->op->regions[ANCHOR_INPUT], from, NULL, lanes);
        next[r] = scales ? add_scaled(b, input, weights, scales, column->sums[r], lanes.mask)
                         : add_products(b, input, weights, column->sums[r],
                                        operand_elem(&view->op->regions[ANCHOR_INPUT]), lanes.mask);
    }
    if_else(b, inside, (Values){column->rows, next});
    Value *after = if_end(b, inside, (Values){column->rows, column->sums});
    for (int r = 0; r < column->rows; r++)
        column->sums[r] = &after[r];
}

/* Several loads must be under way at once to use the memory's bandwidth, hence the unrolling. */
static void add_column(Column *column, Dim member)
{
    Builder *b = column->e->b;
    int64_t turn = (int64_t)WARP_THREADS * column->lanes,
            turns = dim_ceil_divc(column->view.depth, turn)->number;
    int64_t unrolled = turns / UNROLLED_TURNS * UNROLLED_TURNS;
    Dim own = dim_mulc(member, column->lanes);
    if (unrolled) {
        Nest nest = nest_begin(b, SHAPE(dim_const(b->ctx, unrolled / UNROLLED_TURNS)), column->sums,
                               column->rows);
        for (int u = 0; u < UNROLLED_TURNS; u++)
            add_piece(column,
                      dim_add(own, dim_mulc(dim_addc(dim_mulc(nest.index.at[0], UNROLLED_TURNS), u),
                                            turn)));
        nest_end(b, &nest, column->sums, column->rows);
    }
    for (int64_t t = unrolled; t < turns; t++)
        add_piece(column, dim_addc(own, t * turn));
}

/* Packs the weights, and gives the type of a thread's sums; or NULL after a diagnostic. */
static const Type *pack(Column *column)
{
    const Op *op = column->view.op;
    Elem sums = sums_elem(op), elem = operand_elem(&op->regions[ANCHOR_WEIGHTS]);
    if (sums == ELEM_I32 && !is_byte_product(op))
        elem = ELEM_I32;
    bool is_narrow = narrow_weights_find(&column->view, &column->narrow) &&
                     has_narrow_part(&column->narrow, NARROW_SCALE);
    column->lanes = is_narrow ? PIECE_DEPTH : CHUNK_BYTES / elem_size(elem);
    column->padded_depth = dim_round_up(column->view.depth, column->lanes);
    if (is_narrow) {
        int words = CHUNK_BYTES / elem_size(ELEM_U32);
        column->width = words * packed_together(&column->narrow, NARROW_CODE) / PIECE_DEPTH;
        return pack_parts(column) ? type_vector(op->ctx, sums, column->width) : NULL;
    }
    column->weights = pack_weights(column, elem);
    int lanes = elem == ELEM_I8 ? column->lanes / 4 : column->lanes;
    return column->weights ? type_vector(op->ctx, sums, lanes) : NULL;
}

static bool lower(const Scheduled *kernel, const Emitter *e)
{
    Builder *b = e->b;
    Column column = {e, product_view(kernel->op), .width = 1};
    const ProductView *view = &column.view;
    column.rows = (int)view->rows->number;
    const Type *sums = pack(&column);
    if (!sums)
        return false;

    Team team = teams_begin(b, SHAPE(view->groups, dim_ceil_divc(view->columns, column.width)),
                            WARP_THREADS);
    column.group = team.item.at[0];
    column.column = team.item.at[1];
    for (int r = 0; r < column.rows; r++)
        column.sums[r] = arith_int(b, sums, 0);
    add_column(&column, team.member);
    for (int r = 0; r < column.rows; r++) {
        Value *own = column.width > 1 ? arith_binary(b, ARITH_MUL, column.sums[r],
                                                     arith_float(b, sums, HEADROOM))
                                      : combine_lanes(b, REDUCE_ADD, column.sums[r]);
        column.sums[r] = team_reduce(b, &team, REDUCE_ADD, own);
    }
    Op *leader = when_begin(b, SHAPE(dim_mulc(team.member, -1)));
    Dim first = dim_mulc(column.column, column.width);
    Lanes lanes = lanes_within(b, column.width, first, view->columns);
    for (int r = 0; r < column.rows; r++)
        vectorize_epilogue(e, kernel->op,
                           product_result_index(view, column.group, dim_const(b->ctx, r),
                                                lanes_index(lanes, first)),
                           column.sums[r], lanes);
    when_end(b, leader);
    teams_end(b, &team);
    return true;
}

const ScheduleKind gpu_matrix_vector = {"gpu-matrix-vector", .on_gpu = true, .takes = takes,
                                        .lower = lower};
