/* The schedule of a 3 x 3 convolution by Winograd's algorithm.
 *
 * Larger patches save more multiplications but enlarge the weights, which on a small map then take
 * longer to read than to use. So the size is chosen by cost, and may be "none".
 *
 * On bytes it is exact. The transforms are whole numbers, so they give each sum times a known
 * factor, modulo 2^32. Its odd part has an inverse, and a shift takes off the rest, if the sum is
 * small enough. */
#include "lowering/cpu/bilinear.h"
#include "lowering/cpu/lines.h"
#include "lowering/emit/packing.h"
#include "lowering/emit/product_view.h"

enum { OUTPUTS = BILINEAR_PARAMETERS };

/* In the time of one multiply-add of one lane. */
static const double weight_cost = 10, transform_cost = 12;

static bool takes(const Op *kernel)
{
    if (!op_is(kernel, TILE_CONV) || value_rank(op_result(kernel)) != 4 ||
        op_int(kernel, "groups") != 1 ||
        (sums_elem(kernel) != ELEM_F32 && !is_byte_product(kernel)))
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
    double multiplying = patches, fetching = weight_cost;
    if (is_byte_product(kernel->op)) {
        multiplying /= outputs > 1 ? word_rate(kernel->target) : byte_rate(kernel->target);
        fetching /= outputs > 1 ? 2 : 4;
    }
    double products = (multiplying > fetching ? multiplying : fetching) * depth * columns;
    double transforms = patches * ((depth > lanes ? depth : lanes) + columns) * transform_cost;
    return side * side * (products + (outputs > 1 ? transforms : 0));
}

/* The greatest sum of one filter's weights of one sign, or -1 after a diagnostic. */
static int64_t heaviest_filter(const Scheduled *kernel)
{
    const Region *weights = &kernel->op->regions[ANCHOR_WEIGHTS];
    Shape w = region_extents(weights);
    Arena scratch = {0};
    Builder outside = builder_before(&scratch, kernel->op);
    Packing packing;
    Index at = packing_begin(&packing, &outside, SHAPE(w.at[0]));
    Builder *b = &packing.b;
    Value *sums[2];
    for (int sign = 0; sign < 2; sign++) {
        Space taps = reduce_begin(b, REDUCE_ADD, shape_slice(w, 1, w.rank));
        Value *weight = region_inline(b, weights, shape_concat(at, taps.index), NO_VALUES);
        weight = arith_cast(b, sign ? arith_unary(b, ARITH_NEG, weight) : weight, ELEM_I64);
        sums[sign] =
            reduce_end(b, taps, arith_binary(b, ARITH_MAX, weight, arith_int(b, weight->type, 0)));
    }
    const Attr *each = packing_data(&packing, arith_binary(b, ARITH_MAX, sums[0], sums[1]));
    const char *bytes = each ? blob_acquire(each->blob) : NULL;
    int64_t heaviest = bytes ? 0 : -1;
    for (size_t i = 0; bytes && i < each->blob->size; i += sizeof heaviest) {
        int64_t sum = scalar_load(ELEM_I64, bytes + i).i;
        heaviest = sum > heaviest ? sum : heaviest;
    }
    if (bytes)
        blob_release(each->blob);
    arena_release(&scratch);
    return heaviest;
}

/* Whether every sum still fits in 32 bits with the even part of the transform's factor. */
static bool is_exact(const Scheduled *kernel, int outputs)
{
    if (!is_byte_product(kernel->op))
        return true;
    int factor = winograd_integer_transform(outputs).factor;
    int64_t most = INT32_MAX / BYTE_VALUES / (factor & -factor);
    int64_t depth = extent_from_end(kernel->op, ANCHOR_WEIGHTS, 3)->number;
    if (depth * FILTER_SIDE * FILTER_SIDE * -INT8_MIN <= most)
        return true;
    int64_t heaviest = heaviest_filter(kernel);
    return heaviest >= 0 && heaviest <= most;
}

bool winograd_is_allowed(const PassOptions *options)
{
    return options->optimization >= 3 && !options->small;
}

static bool pays_with(const Scheduled *kernel, int outputs)
{
    return cost(kernel, outputs) < 0.9 * cost(kernel, 1) && is_exact(kernel, outputs);
}

/* The smaller patch is tried first, since it is mostly exact without a look at the weights. */
static bool pays(const Scheduled *kernel)
{
    return winograd_is_allowed(kernel->options) && (pays_with(kernel, 2) || pays_with(kernel, 4));
}
static BilinearShape shape_of(const Op *conv, int outputs)
{
    Shape w = region_extents(&conv->regions[ANCHOR_WEIGHTS]);
    int side = outputs + FILTER_SIDE - 1;
    return (BilinearShape){side * side,
                           shape_count(conv->ctx, patch_grid(conv, outputs)),
                           w.at[1]->number,
                           w.at[0]->number,
                           typical_patches(conv, outputs),
                           is_byte_product(conv)};
}

static void choose(Scheduled *kernel)
{
    int outputs = cost(kernel, 4) < cost(kernel, 2) && is_exact(kernel, 4) ? 4 : 2;
    kernel->values[OUTPUTS] = outputs;
    bilinear_choose(kernel, shape_of(kernel->op, outputs));
}

static void prepare(Scheduled *kernel)
{
    make_input_contiguous(kernel, CHANNEL_AXIS);
}
static const Attr *pack(const Bilinear *w, Dim panels)
{
    Context *ctx = w->op->ctx;
    Dim side = dim_const(ctx, FILTER_SIDE);
    Packing packing;
    Dim depth = dim_const(ctx, w->shape.depth);
    Index at = packing_begin(&packing, w->e->b,
                             SHAPE(panels, dim_mul(side, side), dim_ceil_divc(depth, w->step_depth),
                                   dim_const(ctx, (int64_t)w->width * w->step_depth)));
    Dim column = dim_add(dim_mulc(at.at[0], w->width), dim_divc(at.at[3], w->step_depth));
    Dim c = dim_add(dim_mulc(at.at[2], w->step_depth), dim_modc(at.at[3], w->step_depth));
    Index from = SHAPE(column, c, dim_div(at.at[1], side), dim_mod(at.at[1], side));
    Shape inside =
        SHAPE(dim_sub(dim_const(ctx, w->shape.columns - 1), column), dim_below(c, depth));
    Value *weight = packing_element(&packing, &w->op->regions[ANCHOR_WEIGHTS], from, inside);
    return packing_data(&packing, arith_cast(&packing.b, weight, ELEM_F32));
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
            shape_append(&inside, dim_below(at.at[d], y.at[d]));
    Op *branch = when_begin(w->e->b, inside);
    vectorize_epilogue(w->e, w->op, at, sum, lanes);
    when_end(w->e->b, branch);
}

/* An odd number is its own inverse modulo 8, and each of Newton's steps doubles the bits. */
static Value *divide_exactly(Builder *b, Value *x, int factor)
{
    int shift = __builtin_ctz((unsigned)factor);
    uint32_t odd = (uint32_t)factor >> shift, inverse = odd;
    while (odd * inverse != 1)
        inverse *= 2 - odd * inverse;
    x = arith_binary(b, ARITH_MUL, x, arith_int(b, x->type, (int32_t)inverse));
    return arith_binary(b, ARITH_SHR, x, arith_int(b, x->type, shift));
}

static void finish(const Bilinear *w, Dim patch, Dim panel, Value *sums)
{
    Context *ctx = w->op->ctx;
    int outputs = w->transform.output.rows;
    Dim columns = block_length(dim_const(ctx, w->shape.columns), dim_const(ctx, w->width), panel);
    for (Strip strip = strip_over(w->e->b, columns, w->type->lanes); strip_next(&strip);) {
        Value *x[MOST_POINTS];
        bilinear_outputs(w, sums, strip.start, x);
        for (int p = 0; w->shape.of_bytes && p < outputs * outputs; p++)
            x[p] = divide_exactly(w->e->b, x[p], w->transform.factor);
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
    if (!is_exact(kernel, outputs))
        return op_error(kernel->op,
                        "with the schedule's `outputs`, these weights could overflow a sum");
    return bilinear_lower(kernel, &(Bilinear){e, kernel->op, shape_of(kernel->op, outputs),
                                              is_byte_product(kernel->op)
                                                  ? winograd_integer_transform(outputs)
                                                  : winograd_transform(outputs),
                                              pack, point_at_patch, .finish = finish});
}

const ScheduleKind cpu_winograd = {
    "winograd",       {BILINEAR_PARAMETER_LIST, {"outputs", 2, 4}},
    .takes = takes,   .pays = pays,
    .choose = choose, .prepare = prepare,
    .lower = lower,
};
