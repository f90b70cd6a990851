/* The schedule of a 3 x 3 convolution by Winograd's algorithm.
 *
 * Larger patches save more multiplications but enlarge the weights, which on a small map then take
 * longer to read than to use. So the size is chosen by cost, and may be "none". */
#include "lowering/cpu/bilinear.h"
#include "lowering/cpu/lines.h"
#include "lowering/emit/operands.h"
#include "lowering/emit/product_view.h"

enum { OUTPUTS = BILINEAR_PARAMETERS };

/* In the time of one multiply-add of one lane. */
static const double weight_cost = 10, transform_cost = 12;

static bool takes(const Op *kernel)
{
    if (!op_is(kernel, TILE_CONV) || value_rank(op_result(kernel)) != 4 ||
        op_int(kernel, "groups") != 1 || value_elem(region_result(&kernel->regions[0])) != ELEM_F32)
        return false;
    ProductView view = product_view(kernel);
    for (int d = 0; d < 2; d++)
        if (!dim_is(view.taps.at[d], FILTER_SIDE) || op_ints(kernel, "strides").at[d] != 1 ||
            op_ints(kernel, "dilations").at[d] != 1)
            return false;
    return product_can_pack(&view);
}

/* Batch, and patches down and across. */
static Shape patch_grid(const Op *conv, int64_t outputs)
{
    Shape y = value_shape(op_result(conv));
    return SHAPE(y.at[0], dim_ceil_divc(y.at[2], outputs), dim_ceil_divc(y.at[3], outputs));
}

static double typical_patches(const Op *conv, int outputs)
{
    return (double)images_estimate(conv->ctx, patch_grid(conv, outputs));
}

/* With 1 output to a patch, that of the direct algorithm. */
static double cost(const Scheduled *kernel, int outputs)
{
    Shape w = region_extents(&kernel->op->regions[ANCHOR_WEIGHTS]);
    int lanes = sum_type(kernel)->lanes, side = outputs + FILTER_SIDE - 1;
    double columns = (double)(dim_ceil_divc(w.at[0], lanes)->number * lanes);
    double depth = (double)w.at[1]->number, patches = typical_patches(kernel->op, outputs);
    double products = (patches > weight_cost ? patches : weight_cost) * depth * columns;
    double transforms = patches * ((depth > lanes ? depth : lanes) + columns) * transform_cost;
    return side * side * (products + (outputs > 1 ? transforms : 0));
}

static int best_outputs(const Scheduled *kernel)
{
    return cost(kernel, 4) < cost(kernel, 2) ? 4 : 2;
}

static bool pays(const Scheduled *kernel)
{
    return kernel->options->optimization >= 3 && !kernel->options->small &&
           cost(kernel, best_outputs(kernel)) < 0.9 * cost(kernel, 1);
}

static BilinearShape shape_of(const Op *conv, int outputs)
{
    Shape w = region_extents(&conv->regions[ANCHOR_WEIGHTS]);
    int side = outputs + FILTER_SIDE - 1;
    return (BilinearShape){side * side, shape_count(conv->ctx, patch_grid(conv, outputs)),
                           w.at[1]->number, w.at[0]->number, typical_patches(conv, outputs)};
}

static void choose(Scheduled *kernel)
{
    int outputs = best_outputs(kernel);
    kernel->values[OUTPUTS] = outputs;
    bilinear_choose(kernel, shape_of(kernel->op, outputs));
}

static void prepare(Scheduled *kernel)
{
    Region *input = &kernel->op->regions[ANCHOR_INPUT];
    if (!operand_is_contiguous(input, CHANNEL_AXIS))
        operand_store(kernel->arena, input, storage_with_innermost(input, CHANNEL_AXIS));
}

static const Attr *pack(const Bilinear *w, Dim panels)
{
    Context *ctx = w->op->ctx;
    Dim side = dim_const(ctx, FILTER_SIDE);
    Packing packing;
    Index at = packing_begin(&packing, w->e,
                             SHAPE(panels, dim_mul(side, side), dim_const(ctx, w->shape.depth),
                                   dim_const(ctx, w->width)));
    Dim column = dim_add(dim_mulc(at.at[0], w->width), at.at[3]);
    Index from = SHAPE(column, at.at[2], dim_div(at.at[1], side), dim_mod(at.at[1], side));
    Shape inside = SHAPE(dim_sub(dim_const(ctx, w->shape.columns - 1), column));
    return packing_data(&packing,
                        packing_element(&packing, &w->op->regions[ANCHOR_WEIGHTS], from, inside));
}

/* The result's index for a pixel of a patch. */
static Index pixel_index(const Bilinear *w, Dim patch, Dim channel, int down, int across)
{
    int outputs = w->transform.output.rows;
    Index place = index_delinearize(patch, patch_grid(w->op, outputs));
    return SHAPE(place.at[0], channel, dim_addc(dim_mulc(place.at[1], outputs), down),
                 dim_addc(dim_mulc(place.at[2], outputs), across));
}

static void point_at_patch(const Bilinear *w, Dim patch, Value *zeros, Value **pointers)
{
    Dim zero = dim_const(w->op->ctx, 0);
    int side = w->transform.input.rows;
    for (int p = 0; p < w->shape.points; p++) {
        Index at = pixel_index(w, patch, zero, p / side, p % side);
        for (int d = 2; d < at.rank; d++)
            at.at[d] = conv_input_position(w->op, d - 2, at.at[d], zero);
        Value *pointer = operand_pointer(w->e, &w->op->regions[ANCHOR_INPUT], at);
        pointers[p] = loop_pick(w->e->b, conv_bounds(w->op, at, 2, at.rank), pointer, zeros);
    }
}

/* The last patches may reach beyond the result. */
static void finish_pixel(const Bilinear *w, Index at, Value *sum, Lanes lanes)
{
    Shape y = value_shape(op_result(w->op)), inside = {0};
    for (int d = 2; d < at.rank; d++)
        if (!dim_is(dim_modc(y.at[d], w->transform.output.rows), 0))
            shape_append(&inside, dim_sub(dim_addc(y.at[d], -1), at.at[d]));
    Op *branch = when_begin(w->e->b, inside);
    vectorize_epilogue(w->e, w->op, at, sum, lanes);
    when_end(w->e->b, branch);
}

static void finish(const Bilinear *w, Dim patch, Dim panel, Value *sums)
{
    Context *ctx = w->op->ctx;
    int outputs = w->transform.output.rows;
    Dim columns = block_length(dim_const(ctx, w->shape.columns), dim_const(ctx, w->width), panel);
    for (Strip strip = strip_over(w->e->b, columns, w->type->lanes); strip_next(&strip);) {
        Value *x[MOST_POINTS];
        bilinear_outputs(w, sums, strip.start, x);
        Dim channel = lanes_index(strip.lanes, dim_add(dim_mulc(panel, w->width), strip.start));
        for (int p = 0; p < outputs * outputs; p++)
            finish_pixel(w, pixel_index(w, patch, channel, p / outputs, p % outputs), x[p],
                         strip.lanes);
    }
}

static bool lower(const Scheduled *kernel, const Emitter *e)
{
    int outputs = (int)kernel->values[OUTPUTS];
    if (outputs % 2)
        return op_error(kernel->op, "the schedule's `outputs` must be 2 or 4");
    return bilinear_lower(kernel, &(Bilinear){e, kernel->op, shape_of(kernel->op, outputs),
                                              winograd_transform(outputs), pack, point_at_patch,
                                              .finish = finish});
}

const ScheduleKind cpu_winograd = {
    "winograd",       {BILINEAR_PARAMETER_LIST, {"outputs", 2, 4}},
    .takes = takes,   .pays = pays,
    .choose = choose, .prepare = prepare,
    .lower = lower,
};
