/* Whether a layer is faster in int8. Times are counted in float multiply-adds at the peak rate.
 *
 * Integers multiply faster and have a quarter of the weights to fetch. Against that, the input has
 * to be quantized, the sums have to be scaled, and the channels are padded. */
#include "frontend/driver/precision/plan.h"

#include "dialects/graph/graph.h"
#include "lowering/cpu/cpu.h"

#include <math.h>

static const double weight_byte_cost = 1.5, quantize_cost = 8, scale_cost = 4, layer_cost = 20e3;
static const double least_gain = 1.1;

/* A CPU without dot products adds two products in 16 bits, which hold 2 * 255 * 64. A file has to
 * run on one, where ONNX Runtime would saturate on larger weights. */
IntegerScheme integer_scheme(const Target *target)
{
    if (!target)
        target = target_find("x86-64-v3");
    if (target->arch == ARCH_NVPTX)
        return (IntegerScheme){ELEM_I8, true, 127, 4, 16};
    bool adds_pairs = target->arch == ARCH_X86_64 && !target->has_dot;
    return (IntegerScheme){target_byte(target), false, adds_pairs ? 64 : 127, byte_rate(target), 4};
}

static double product_of(Ints numbers)
{
    double product = 1;
    for (int i = 0; i < numbers.count; i++)
        product *= (double)numbers.at[i];
    return product;
}

static double input_rows(const Plan *plan, const Layer *layer)
{
    return layer->input ? (double)layer->input->rows / plan->samples.count : 0;
}

static double result_rows(const Plan *plan, const Layer *layer)
{
    Dim count = shape_count(plan->ctx, value_shape(op_result(layer->op)));
    if (layer->input && dim_is_const(count))
        return (double)count->number / (double)layer->filter.columns;
    return input_rows(plan, layer) / product_of(op_ints(layer->op, "strides"));
}

static double weight_count(const Filter *filter)
{
    return (double)(filter->columns * filter->depth * filter->taps);
}

double layer_multiplications(const Plan *plan, const Layer *layer)
{
    return result_rows(plan, layer) * weight_count(&layer->filter);
}

static bool suits_winograd(const Plan *plan, const Layer *layer)
{
    const Op *op = layer->op;
    Shape w = layer->filter.tensor->type->shape;
    return !plan->for_file && !is_for_gpu(plan) && winograd_is_allowed(&plan->options->pass) &&
           w.rank == 4 && dim_is(w.at[2], 3) && dim_is(w.at[3], 3) && layer->filter.groups == 1 &&
           product_of(op_ints(op, "strides")) == 1 && product_of(op_ints(op, "dilations")) == 1;
}

/* `direct`, or the time of Winograd's algorithm on points of that rate and size if that is less. */
static double best_time(const Plan *plan, const Layer *layer, double direct, double rate, int bytes)
{
    if (!suits_winograd(plan, layer))
        return direct;
    const Filter *filter = &layer->filter;
    double products = layer_multiplications(plan, layer) / rate;
    double fetch = bytes * weight_count(filter) * weight_byte_cost;
    double transforms = 32 * result_rows(plan, layer) * (double)(filter->depth + filter->columns);
    double by_twos = products * 16 / 36 + fetch * 16 / 9;
    double by_fours = products * 36 / 144 + fetch * 36 / 9;
    return fmin(direct, transforms + fmin(by_twos, by_fours));
}

static double float_time(const Plan *plan, const Layer *layer)
{
    double fetch = sizeof(float) * weight_count(&layer->filter) * weight_byte_cost;
    return best_time(plan, layer, layer_multiplications(plan, layer) + fetch, 1, sizeof(float));
}

bool integers_pay(const Plan *plan, const Layer *layer)
{
    const Filter *filter = &layer->filter;
    double depth = (double)filter->depth, step = plan->scheme.depth_step;
    /* Other runtimes' integer kernels have a layout of their own, which a float depthwise Conv
     * between them would break. */
    if (plan->for_file && filter->depth == 1 && filter->groups >= step)
        return layer_multiplications(plan, layer) > layer_cost;
    double padding = ceil(depth / step) * step / depth;
    double time = layer_multiplications(plan, layer) * padding / plan->scheme.speedup +
                  weight_count(filter) * padding * weight_byte_cost;
    if (suits_winograd(plan, layer))
        time = best_time(plan, layer, time, word_rate(plan->target), sizeof(int16_t));
    time += input_rows(plan, layer) * depth * (double)filter->groups * quantize_cost +
            result_rows(plan, layer) * (double)filter->columns * scale_cost + layer_cost;
    return time * least_gain < float_time(plan, layer);
}
