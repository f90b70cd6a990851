/* The numbers of an int8 model: which layers take part, their activations' ranges, and their
 * weights, which get a scale for each column. */
#include "frontend/driver/precision/plan.h"

#include "dialects/graph/graph.h"

#include <math.h>
#include <stdlib.h>

enum { FEWEST_ROWS = 16 }; /* from which a channel's mean is a better guess than 0 */

/* A part of an output is left alone, since it has one more reader when it is measured. */
static bool can_quantize_result(const Plan *plan, const Activation *y)
{
    for (int i = 0; i < plan->parts.count; i++)
        if (plan->parts.at[i].value == y->value)
            return false;
    return y->peak > 0 && !y->has_non_finite;
}

static bool check_layer(const Plan *plan, Layer *layer)
{
    if (layer->input->has_non_finite)
        leave_wide(plan, layer, "its input is not finite in the samples");
    else if (!layer->input->peak)
        leave_wide(plan, layer, "its input is only 0 in the samples");
    if (!layer->lowers)
        return true;
    double peak;
    bool is_finite;
    if (!constant_peak(layer->filter.tensor, &peak, &is_finite))
        return false;
    if (!is_finite || peak > 1e20 || layer->input->peak > 1e20)
        leave_wide(plan, layer, "its numbers are too large to be scaled");
    return true;
}

/* A runtime may turn the bias into an i32 in units of both scales, so that has to fit. */
static double least_scale(const Layer *layer, const float *biases, int64_t column)
{
    double bias = biases && isfinite(biases[column]) ? fabsf(biases[column]) : 0;
    return fmin(fmax(bias / layer->input->scale / 0x1p29, 1e-20), 1e30);
}

typedef struct Column {
    float scale;
    /* What the integer product lacks on average: the shifts, and the rounding of the weights. */
    float correction;
} Column;

static Column quantize_column(const Plan *plan, const Layer *layer, const float *weights,
                              int64_t column, double least, int8_t *integers)
{
    const Filter *f = &layer->filter;
    const Channel *channels = layer->input->channels + filter_first_channel(f, column);
    int64_t count = f->depth * f->taps;
    const float *w = weights + column * count;
    double largest = 0, correction = 0, limit = plan->scheme.largest_weight;
    for (int64_t k = 0; k < f->depth; k++)
        for (int64_t i = k * f->taps; i < (k + 1) * f->taps; i++)
            largest = fmax(largest, (double)fabsf(w[i]) / channels[k].factor);
    float scale = (float)fmax(largest / limit, least);
    for (int64_t k = 0; k < f->depth; k++) {
        const Channel *c = &channels[k];
        double mean = c->sum / (double)layer->input->rows, step = (double)scale * c->factor;
        for (int64_t i = k * f->taps; i < (k + 1) * f->taps; i++) {
            double integer = fmax(fmin(rint(w[i] / step), limit), -limit);
            integers[f->is_transposed ? i * f->columns + column : column * count + i] =
                (int8_t)integer;
            correction += w[i] * mean - integer * step * (mean - c->shift);
        }
    }
    return (Column){scale, (float)correction};
}

static void quantize_columns(const Plan *plan, Layer *layer, const float *weights,
                             const float *biases)
{
    Context *ctx = plan->ctx;
    const Filter *f = &layer->filter;
    size_t count = (size_t)(f->columns * f->depth * f->taps);
    int8_t *integers = arena_alloc(&ctx->arena, count);
    float *scales = ARENA_NEW(plan->arena, float, f->columns);
    float *corrections = ARENA_NEW(plan->arena, float, f->columns);
    for (int64_t j = 0; j < f->columns; j++) {
        Column column =
            quantize_column(plan, layer, weights, j, least_scale(layer, biases, j), integers);
        scales[j] = column.scale;
        corrections[j] = column.correction;
    }
    const Type *list = type_tensor(ctx, ELEM_F32, SHAPE(dim_const(ctx, f->columns)));
    layer->integers = attr_tensor(ctx, type_tensor(ctx, ELEM_I8, f->tensor->type->shape),
                                  blob_borrow(ctx, integers, count));
    layer->scales = attr_tensor_copy(ctx, list, scales);
    if (layer->input->rows >= FEWEST_ROWS)
        layer->correction = attr_tensor_copy(ctx, list, corrections);
}

static bool quantize_weights(const Plan *plan, Layer *layer)
{
    const Attr *bias = op_operand(layer->op, 2) ? value_constant(op_operand(layer->op, 2)) : NULL;
    if (bias && !dim_is(shape_count(plan->ctx, bias->type->shape), layer->filter.columns))
        bias = NULL;
    float *weights = filter_weights(&layer->filter), *biases = bias ? constant_floats(bias) : NULL;
    bool fine = weights && (biases || !bias);
    if (fine)
        quantize_columns(plan, layer, weights, biases);
    free(weights);
    free(biases);
    return fine;
}

static bool stems_from_integers(const Map *paying, const Value *value, int steps)
{
    const Op *op = value->op;
    if (!op || map_get(paying, op))
        return op;
    return steps && op_has_trait(op, TRAIT_POINTWISE) &&
           stems_from_integers(paying, op_operand(op, 0), steps - 1);
}

static bool ends_in_integers(const Map *paying, const Value *value, int steps)
{
    FOR_USES(use, value)
        if (!map_get(paying, use->user) &&
            !(steps && op_has_trait(use->user, TRAIT_POINTWISE) &&
              ends_in_integers(paying, op_result(use->user), steps - 1)))
            return false;
    return true;
}

/* A depthwise Conv multiplies no faster, but between int8 layers it keeps both tensors in bytes. */
static void leave_slower_layers(const Plan *plan)
{
    enum { LONGEST_ACTIVATION = 3 };
    Layer *end = plan->layers.at + plan->layers.count;
    Map paying = {.arena = plan->arena};
    for (const Layer *layer = plan->layers.at; layer < end; layer++)
        if (layer->lowers && integers_pay(plan, layer))
            map_put(&paying, layer->op, layer);
    for (Layer *layer = plan->layers.at; layer < end; layer++) {
        bool is_between =
            layer->filter.depth == 1 && layer->filter.groups > 1 &&
            stems_from_integers(&paying, op_operand(layer->op, 0), LONGEST_ACTIVATION) &&
            ends_in_integers(&paying, op_result(layer->op), LONGEST_ACTIVATION);
        if (!is_between && !map_get(&paying, layer->op))
            leave_wide(plan, layer, "int8 would not be faster");
    }
}

bool plan_integers(Plan *plan, Trial *trial)
{
    Layer *end = plan->layers.at + plan->layers.count;
    for (Layer *layer = plan->layers.at; layer < end; layer++)
        if (layer->lowers && !check_layer(plan, layer))
            return false;
    leave_slower_layers(plan);
    for (Layer *layer = plan->layers.at; layer < end; layer++) {
        if (layer->result && !(layer->lowers && can_quantize_result(plan, layer->result)))
            layer->result = NULL;
        if (layer->lowers)
            layer->input->is_quantized = true;
        if (layer->result)
            layer->result->is_quantized = true;
    }
    for (int i = 0; i < plan->activations.count; i++) {
        monitor_progress(plan->monitor, "equalize", i, plan->activations.count);
        if (!equalize(plan, plan->activations.at[i]))
            return false;
    }
    if (plan->options->precision.ranges > RANGES_MINMAX && !observe_histograms(plan, trial))
        return false;
    for (int i = 0; i < plan->activations.count; i++)
        choose_range(plan, plan->activations.at[i]);
    for (Layer *layer = plan->layers.at; layer < end; layer++)
        if (layer->lowers && !quantize_weights(plan, layer))
            return false;
    return true;
}
