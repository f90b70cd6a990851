/* The GPU's schedule of a convolution in which each channel has a filter of its own. It is bound by
 * memory, so a thread simply takes one vector of channels of one pixel, and leaves the sharing of
 * inputs between pixels to the cache. */
#include "lowering/emit/packing.h"
#include "lowering/gpu/warp_tile.h"

enum { CHANNEL_AXIS = 1, CHANNEL_LANES = 4, MOST_UNROLLED_TAPS = 15 };

static bool takes(const Op *kernel)
{
    return op_is(kernel, TILE_CONV) && is_gpu_product(kernel) && conv_is_depthwise(kernel) &&
           extent_from_end(kernel, ANCHOR_WEIGHTS, 1)->number <= MOST_UNROLLED_TAPS;
}

static Value *padded_input(const Emitter *e, const Op *conv, Index at, Index tap, Lanes lanes)
{
    for (int d = 0; d < tap.rank; d++)
        at.at[d + 2] = conv_input_position(conv, d, at.at[d + 2], tap.at[d]);
    Op *inside = if_begin(e->b, conv_bounds(conv, at, 2, at.rank), 1);
    Value *input = vectorize_region(e, &conv->regions[ANCHOR_INPUT], at, NULL, lanes);
    if_else(e->b, inside, VALUES(input));
    return if_end(e->b, inside, VALUES(arith_int(e->b, input->type, conv_fill(conv))));
}

static bool lower(const Scheduled *kernel, const Emitter *e)
{
    Builder *b = e->b;
    const Op *op = kernel->op;
    Shape y = value_shape(op_result(op)), w = region_extents(&op->regions[ANCHOR_WEIGHTS]);
    Shape taps = shape_slice(w, 2, w.rank);
    Dim vectors = dim_ceil_divc(y.at[CHANNEL_AXIS], CHANNEL_LANES),
        padded = dim_mulc(vectors, CHANNEL_LANES);
    Value *weights = pack_depthwise_weights(e, op, padded, sums_elem(op));
    if (!weights)
        return false;

    Shape items =
        shape_concat(shape_concat(SHAPE(y.at[0]), shape_slice(y, 2, y.rank)), SHAPE(vectors));
    Team team = teams_begin(b, items, 1);
    Dim start = dim_mulc(team.item.at[items.rank - 1], CHANNEL_LANES);
    Lanes lanes = lanes_within(b, CHANNEL_LANES, start, y.at[CHANNEL_AXIS]);
    Index at = shape_concat(SHAPE(team.item.at[0], lanes_index(lanes, start)),
                            shape_slice(team.item, 1, items.rank - 1));

    Value *sum = arith_int(b, type_vector(b->ctx, sums_elem(op), CHANNEL_LANES), 0);
    Nest nest = nest_begin(b, shape_slice(taps, 0, taps.rank - 1), &sum, 1);
    for (int t = 0; t < taps.at[taps.rank - 1]->number; t++) {
        Index tap = shape_concat(nest.index, SHAPE(dim_const(b->ctx, t)));
        Value *input = padded_input(e, op, at, tap, lanes);
        Dim place = dim_add(dim_mul(index_linearize(b->ctx, tap, taps), padded), start);
        sum = multiply_add(b, input, loop_load(b, weights, place, CHANNEL_LANES, NULL), sum);
    }
    nest_end(b, &nest, &sum, 1);
    vectorize_epilogue(e, op, at, sum, lanes);
    teams_end(b, &team);
    return true;
}

const ScheduleKind gpu_depthwise = {"gpu-depthwise", .on_gpu = true, .takes = takes,
                                    .lower = lower};
