/* The GPU's schedule of a product with very few rows, such as one token's or a classifier's. All
 * its time goes to reading the weights. So a warp takes one column, reads it 16 bytes to a thread,
 * and uses each piece for all the rows. Bytes are multiplied four at a time. */
#include "lowering/emit/operands.h"
#include "lowering/emit/product_view.h"
#include "lowering/gpu/warp_tile.h"

enum { MOST_ROWS = 4, UNROLLED_TURNS = 4 };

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
    Value *sums[MOST_ROWS];
} Column;

static Value *pack_weights(const Column *column, Elem elem)
{
    const ProductView *view = &column->view;
    Packing packing;
    Index at = packing_begin(&packing, column->e,
                             SHAPE(view->groups, view->columns, column->padded_depth));
    Index from = product_weight_index(view, at.at[0], at.at[1],
                                      index_new(view->op->ctx, view->taps.rank), at.at[2]);
    Value *weight = packing_element(&packing, &view->op->regions[ANCHOR_WEIGHTS], from,
                                    SHAPE(is_below(at.at[2], view->depth)));
    return constant_buffer(
        column->e->b, packing_data(&packing, arith_cast(&packing.b, weight, elem)), MEMORY_DEVICE);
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
    Op *inside = if_begin(b, SHAPE(is_below(start, view->depth)), column->rows);
    Lanes lanes = lanes_within(b, column->lanes, start, view->depth);
    Dim at = index_linearize(b->ctx, SHAPE(column->group, column->column, start),
                             SHAPE(view->groups, view->columns, column->padded_depth));
    Value *weights = loop_load(b, column->weights, at, lanes.count, NULL);
    Value *next[MOST_ROWS];
    for (int r = 0; r < column->rows; r++) {
        Index from =
            product_input_index(view, column->group, dim_const(b->ctx, r),
                                index_new(b->ctx, view->taps.rank), lanes_index(lanes, start));
        Value *input =
            vectorize_region(column->e, &view->op->regions[ANCHOR_INPUT], from, NULL, lanes);
        next[r] = add_products(b, input, weights, column->sums[r],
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

static bool lower(const Scheduled *kernel, const Emitter *e)
{
    Builder *b = e->b;
    Elem elem = operand_elem(&kernel->op->regions[ANCHOR_WEIGHTS]);
    if (sums_elem(kernel->op) == ELEM_I32 && !is_byte_product(kernel->op))
        elem = ELEM_I32;
    Column column = {e, product_view(kernel->op), .lanes = CHUNK_BYTES / elem_size(elem)};
    const ProductView *view = &column.view;
    column.rows = (int)view->rows->number;
    column.padded_depth = dim_mulc(dim_ceil_divc(view->depth, column.lanes), column.lanes);
    column.weights = pack_weights(&column, elem);
    if (!column.weights)
        return false;

    Team team = teams_begin(b, SHAPE(view->groups, view->columns), WARP_THREADS);
    column.group = team.item.at[0];
    column.column = team.item.at[1];
    for (int r = 0; r < column.rows; r++)
        column.sums[r] = arith_int(b,
                                   type_vector(b->ctx, sums_elem(kernel->op),
                                               elem == ELEM_I8 ? column.lanes / 4 : column.lanes),
                                   0);
    add_column(&column, team.member);
    for (int r = 0; r < column.rows; r++)
        column.sums[r] =
            team_reduce(b, &team, REDUCE_ADD, combine_lanes(b, REDUCE_ADD, column.sums[r]));
    Op *leader = when_begin(b, SHAPE(dim_mulc(team.member, -1)));
    for (int r = 0; r < column.rows; r++)
        vectorize_epilogue(
            e, kernel->op,
            product_result_index(view, column.group, dim_const(b->ctx, r), column.column),
            column.sums[r], SCALAR_LANES);
    when_end(b, leader);
    teams_end(b, &team);
    return true;
}

const ScheduleKind gpu_matrix_vector = {"gpu-matrix-vector", .on_gpu = true, .takes = takes,
                                        .lower = lower};
