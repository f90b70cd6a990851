/* Deformable convolution. The taps are sampled into channels of their own, and a convolution with a
 * window of 1 does the rest, so the products run as an anchor. */
#include "dialects/graph/definitions/sampling.h"
#include "dialects/graph/definitions/steps.h"
#include "dialects/graph/definitions/windows.h"

typedef struct Geometry {
    Shape taps, output;
    int64_t strides[MOST_SPATIAL], dilations[MOST_SPATIAL], pads[2 * MOST_SPATIAL];
    Dim tap_count;
} Geometry;

static bool check_operands(Builder *b, const DeformConvOp *op, const Geometry *g)
{
    Shape x = value_shape(op->x), w = value_shape(op->w);
    Dim masks = dim_mulc(g->tap_count, op->offset_group);
    Shape mask = shape_concat(SHAPE(x.at[0], masks), g->output);
    if (op->kernel_shape.count) {
        if (op->kernel_shape.count != g->taps.rank)
            return op_error(op->op, "`kernel_shape` must have %d sizes", g->taps.rank);
        Shape taps = op_index(op->op, "kernel_shape");
        if (!require_shape(b, op->op, 1, shape_concat(shape_slice(w, 0, FIRST_SPATIAL), taps)))
            return false;
    }
    return require_equal(b, op->op, dim_modc(x.at[1], op->offset_group), dim_const(b->ctx, 0),
                         "`offset_group` must divide the channels of %s",
                         shape_string(b->ctx, x)) &&
           require_equal(b, op->op, x.at[1], dim_mulc(w.at[1], op->group),
                         "an input of %s does not fit weights of %s in %lld groups",
                         shape_string(b->ctx, x), shape_string(b->ctx, w), (long long)op->group) &&
           require_shape(b, op->op, 2, with_axis(mask, 1, dim_mulc(masks, g->taps.rank))) &&
           (!op->mask || require_shape(b, op->op, 4, mask)) &&
           require_pixels(b, op->op, with_axis(mask, 1, x.at[1]));
}

static bool read_geometry(Builder *b, const DeformConvOp *op, Geometry *g)
{
    Shape x = value_shape(op->x), w = value_shape(op->w);
    int rank = x.rank - FIRST_SPATIAL;
    if (rank < 1 || w.rank != x.rank)
        return op_error(op->op, "%s and weights of %s must be [batch, channels, 1 to 3 axes]",
                        shape_string(b->ctx, x), shape_string(b->ctx, w));
    if (op->group < 1 || op->offset_group < 1)
        return op_error(op->op, "`group` and `offset_group` must be positive");
    if (!require_few_axes(op->op, rank) || !read_list(op->op, "strides", rank, 1, g->strides) ||
        !read_list(op->op, "dilations", rank, 1, g->dilations) ||
        !read_list(op->op, "pads", 2 * rank, 0, g->pads))
        return false;
    g->taps = shape_slice(w, FIRST_SPATIAL, w.rank);
    g->tap_count = shape_count(b->ctx, g->taps);
    for (int d = 0; d < rank; d++) {
        Dim padded = dim_addc(x.at[FIRST_SPATIAL + d], g->pads[d] + g->pads[rank + d] - 1);
        Dim slack = dim_sub(padded, dim_mulc(dim_addc(g->taps.at[d], -1), g->dilations[d]));
        shape_append(&g->output, dim_addc(dim_divc(slack, g->strides[d]), 1));
    }
    return check_operands(b, op, g);
}

/* Interpolates linearly along the axes that `plane` still lacks. Outside the image it is 0. */
static Value *interpolate(Builder *b, const DeformConvOp *op, Index plane, Value *const *positions)
{
    if (plane.rank == value_rank(op->x))
        return load_widened(b, op->x, plane);
    Dim extent = value_shape(op->x).at[plane.rank];
    Value *sum = arith_float(b, positions[0]->type, 0);
    for (int i = 0; i < 2; i++) {
        Value *pixel = with_number(b, ARITH_ADD, arith_unary(b, ARITH_FLOOR, positions[0]), i);
        Value *distance = arith_binary(b, ARITH_SUB, positions[0], pixel);
        Value *weight = filter_weight(b, FILTER_LINEAR, 0, distance);
        Space place = clamped_begin(b, op->op, pixel, extent);
        Value *element = interpolate(b, op, shape_concat(plane, place.index), positions + 1);
        Value *more = arith_fma(b, lookup_end(b, place, element), weight, sum);
        sum = arith_select(b, is_between(b, pixel, 0, dim_addc(extent, -1)), more, sum);
    }
    return sum;
}

/* [batch, channel, tap, position...] */
static Value *sample_taps(Builder *b, const DeformConvOp *op, const Geometry *g)
{
    Shape x = value_shape(op->x);
    Space y = generate_begin(b, shape_concat(SHAPE(x.at[0], x.at[1], g->tap_count), g->output));
    Index position = shape_slice(y.index, 3, y.index.rank);
    Index tap = index_delinearize(y.index.at[2], g->taps);
    Dim group = dim_div(y.index.at[1], dim_maxc(dim_divc(x.at[1], op->offset_group), 1));
    Dim own = dim_add(dim_mul(group, g->tap_count), y.index.at[2]);
    Index at = shape_concat(SHAPE(y.index.at[0], own), position);
    Value *positions[MOST_SPATIAL] = {0};
    for (int d = 0; d < tap.rank; d++) {
        Dim start = dim_addc(dim_mulc(position.at[d], g->strides[d]), -g->pads[d]);
        Index from = with_axis(at, 1, dim_addc(dim_mulc(own, tap.rank), d));
        positions[d] = with_size(b, ARITH_ADD, load_widened(b, op->offset, from),
                                 dim_add(start, dim_mulc(tap.at[d], g->dilations[d])));
    }
    Value *element = interpolate(b, op, shape_slice(y.index, 0, FIRST_SPATIAL), positions);
    if (op->mask)
        element = arith_binary(b, ARITH_MUL, element, load_widened(b, op->mask, at));
    return generate_end(b, y, element);
}

Value *expand_deform_conv(Builder *b, const DeformConvOp *op)
{
    Geometry g = {0};
    if (!read_geometry(b, op, &g))
        return NULL;
    Shape x = value_shape(op->x), w = value_shape(op->w);
    Shape channels = SHAPE(x.at[0], dim_mul(x.at[1], g.tap_count));
    Value *samples = reshaped(b, sample_taps(b, op, &g), shape_concat(channels, g.output));
    Elem wide = value_elem(samples);
    w.at[1] = dim_mul(w.at[1], g.tap_count);
    for (int d = FIRST_SPATIAL; d < w.rank; d++)
        w = rows_along(w, d);
    Value *weights = apply_cast(b, reshaped(b, op->w, w), wide);
    Value *bias = op->b ? apply_cast(b, op->b, wide) : NULL;
    Value *y = apply(b, GRAPH_CONV, (Values){op->b ? 3 : 2, (Value *[]){samples, weights, bias}},
                     ATTRS({"group", attr_int(b->ctx, op->group)}));
    return apply_cast(b, y, value_elem(op->x));
}
