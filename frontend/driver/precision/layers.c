/* Which operators are layers, which of those the user exempts, and what must be known of each. */
#include "frontend/driver/precision/plan.h"

#include "dialects/graph/expansion.h"
#include "dialects/graph/graph.h"
#include "frontend/driver/weights.h"

#include <math.h>
#include <regex.h>

static bool matches(const regex_t *pattern, const Op *op)
{
    for (int i = 0; i < loc_part_count(op->loc); i++)
        if (loc_part(op->loc, i)->kind == LOC_NODE &&
            !regexec(pattern, loc_part(op->loc, i)->name, 0, NULL, 0))
            return true;
    bool is_from_text = op->loc && loc_part(op->loc, 0)->kind == LOC_FILE;
    return is_from_text && op->result_count && op_result(op)->name &&
           !regexec(pattern, op_result(op)->name, 0, NULL, 0);
}

/* Returns whether there are any. */
static bool visit_matches(const Plan *plan, const char *text, bool marks)
{
    regex_t pattern;
    if (regcomp(&pattern, text, REG_EXTENDED | REG_NOSUB))
        return false;
    bool found = false;
    FOR_NESTED_OPS(op, plan->func) {
        if (!is_graph_op(op) || !matches(&pattern, op))
            continue;
        found = true;
        if (marks)
            op_set_attr(op, KEEP_PRECISION, attr_int(plan->ctx, 1));
    }
    regfree(&pattern);
    return found;
}

bool check_kept_names(const Plan *plan)
{
    for (int i = 0; i < plan->options->precision.kept.count; i++) {
        const char *text = plan->options->precision.kept.at[i];
        if (!visit_matches(plan, text, false))
            return diag_error(&plan->ctx->diag, plan->func->loc,
                              "-keep-precision: '%s' matches the name of no node; without it, "
                              "-report lists the layers",
                              text);
    }
    return true;
}

static const char *layer_name(const Plan *plan, const Op *op)
{
    enum { MOST_NAMED = 3 };
    Text text = {0};
    int count = loc_part_count(op->loc);
    if (count && loc_part(op->loc, 0)->kind == LOC_NODE) {
        for (int i = 0; i < (count > MOST_NAMED ? 1 : count); i++) {
            text_add(&text, i ? ", " : "");
            text_add_printable(&text, loc_part(op->loc, i)->name);
        }
        if (count > MOST_NAMED)
            text_printf(&text, " and %d more", count - 1);
    } else if (op_result(op)->name) {
        text_add_printable(&text, op_result(op)->name);
    } else {
        loc_format(&text, op->loc);
    }
    return text_finish(&text, plan->arena);
}

void leave_wide(const Plan *plan, Layer *layer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (layer->lowers)
        layer->note = arena_vprintf(plan->arena, format, arguments);
    va_end(arguments);
    layer->lowers = false;
}

static bool is_f32(const Value *value)
{
    return value && value->type->kind == TYPE_TENSOR && value_elem(value) == ELEM_F32;
}

static bool is_product(const Op *op)
{
    switch (op->def->code) {
    case GRAPH_CONV:
    case GRAPH_CONVTRANSPOSE:
    case GRAPH_MATMUL:
    case GRAPH_GEMM:
    case GRAPH_EINSUM:
    case GRAPH_ATTENTION:
    case GRAPH_ONNXATTENTION: return true;
    default: return false;
    }
}

static bool is_table(const Op *op)
{
    return op_is(op, GRAPH_GATHER) && value_constant(op_operand(op, 0)) &&
           value_rank(op_operand(op, 0)) > 1;
}

/* These neither sum in the narrow type nor magnify their operands' errors. */
static bool can_follow(const Op *op)
{
    switch (op->def->code) {
    case GRAPH_MUL: return op_operand(op, 0) != op_operand(op, 1);
    case GRAPH_DIV: return value_constant(op_operand(op, 1));
    case GRAPH_ADD:
    case GRAPH_SUB:
    case GRAPH_NEG:
    case GRAPH_MAX:
    case GRAPH_MIN:
    case GRAPH_WHERE:
    case GRAPH_CLIP:
    case GRAPH_RELU:
    case GRAPH_LEAKYRELU:
    case GRAPH_PRELU:
    case GRAPH_SIGMOID:
    case GRAPH_HARDSIGMOID:
    case GRAPH_HARDSWISH:
    case GRAPH_SWISH:
    case GRAPH_GELU:
    case GRAPH_ERF:
    case GRAPH_TANH:
    case GRAPH_SOFTMAX:
    case GRAPH_MAXPOOL:
    case GRAPH_AVERAGEPOOL:
    case GRAPH_GLOBALMAXPOOL:
    case GRAPH_GLOBALAVERAGEPOOL:
    case GRAPH_PAD:
    case GRAPH_GATHER: return true;
    case GRAPH_LAYERNORMALIZATION:
    case GRAPH_RMSNORMALIZATION: return op->result_count == 1;
    default: return op_has_trait(op, TRAIT_MOVEMENT) && !op_is(op, GRAPH_ALIGNATAXIS);
    }
}

static Filter filter_of(const Op *op)
{
    bool is_conv = op_is(op, GRAPH_CONV), is_gemm = op_is(op, GRAPH_GEMM);
    if (!is_conv && !is_gemm && !op_is(op, GRAPH_MATMUL))
        return (Filter){0};
    const Attr *tensor = value_constant(op_operand(op, 1));
    if (!tensor || value_constant(op_operand(op, 0)) || !is_f32(op_operand(op, 0)) ||
        (!is_conv && tensor->type->shape.rank != 2) || (is_gemm && op_int(op, "transA")))
        return (Filter){0};
    Shape shape = tensor->type->shape;
    bool is_transposed = !is_conv && !(is_gemm && op_int(op, "transB"));
    Filter filter = {tensor,
                     shape.at[is_transposed]->number,
                     shape.at[!is_transposed]->number,
                     shape_count(op->ctx, shape_slice(shape, 2, shape.rank))->number,
                     is_conv ? op_int(op, "group") : 1,
                     is_transposed};
    return filter.columns && filter.depth && filter.taps ? filter : (Filter){0};
}

static Activation *watch(Plan *plan, Value *value, int axis, int64_t channel_count)
{
    Activation *x = map_get(&plan->activation_of, value);
    if (x && (x->axis == axis || axis == NO_AXIS))
        return x;
    Activation *added = ARENA_NEW(plan->arena, Activation, 1);
    *added = (Activation){value, axis, channel_count,
                          .channels = ARENA_NEW(plan->arena, Channel, channel_count)};
    for (int64_t c = 0; c < channel_count; c++)
        added->channels[c] = (Channel){INFINITY, -INFINITY, .factor = 1};
    VEC_PUSH(plan->arena, &plan->activations, added);
    if (!x)
        map_put(&plan->activation_of, value, added);
    return added;
}

static void watch_input(Plan *plan, Layer *layer)
{
    Value *x = op_operand(layer->op, 0);
    layer->input = watch(plan, x, op_is(layer->op, GRAPH_CONV) ? 1 : value_rank(x) - 1,
                         layer->filter.depth * layer->filter.groups);
}

static void watch_others(Plan *plan, Layer *layer)
{
    Op *op = layer->op;
    if (plan->precision == PRECISION_INT8 && plan->for_file && op_is(op, GRAPH_CONV))
        layer->result = watch(plan, activated_result(op), NO_AXIS, 1);
    if (plan->precision != PRECISION_F16)
        return;
    for (int i = 0; i < op->operand_count + op->result_count; i++) {
        Value *value =
            i < op->operand_count ? op_operand(op, i) : &op->results[i - op->operand_count];
        if (is_f32(value) && !value_constant(value))
            watch(plan, value, NO_AXIS, 1);
    }
}

static bool has_constant_factor(const Op *op)
{
    return value_constant(op_operand(op, 0)) ||
           (op_operand(op, 1) && value_constant(op_operand(op, 1)));
}

static void check_kind(const Plan *plan, Layer *layer)
{
    const Op *op = layer->op;
    bool is_int8 = plan->precision == PRECISION_INT8;
    if (op_attr(op, KEEP_PRECISION))
        layer->note = "kept by -keep-precision";
    else if (plan->samples.count && op->parent != &plan->func->regions[0])
        layer->note = "in a branch or a loop, where nothing is measured";
    if (layer->note)
        layer->lowers = layer->stores = false;
    if (!has_constant_factor(op) && (is_int8 || (!plan->for_file && !is_for_gpu(plan))))
        leave_wide(plan, layer, "it has no weights");
    bool is_scaled = op_is(op, GRAPH_GEMM) && (op_float(op, "alpha") != 1 ||
                                               (op_operand(op, 2) && op_float(op, "beta") != 1));
    if (is_int8 && (!layer->filter.tensor || is_scaled))
        leave_wide(plan, layer, "not a plain product of a tensor with weights");
}

/* A GPU can still round what it widens. */
static bool is_quantized_already(const Plan *plan, const Op *op)
{
    return (plan->precision == PRECISION_INT8 || !is_for_gpu(plan)) && op_operand(op, 1) &&
           op_is(op_operand(op, 1)->op, GRAPH_DEQUANTIZELINEAR);
}

void find_layers(Plan *plan)
{
    for (int i = 0; i < plan->options->precision.kept.count; i++)
        visit_matches(plan, plan->options->precision.kept.at[i], true);
    bool has_tables = is_half(plan) && (plan->for_file || !is_for_gpu(plan));
    WeightFormat weights = plan->options->pass.weights;
    FOR_NESTED_OPS(op, plan->func) {
        if (!is_graph_op(op) || !op->result_count || !has_typed_operands(op))
            continue;
        bool is_wide = is_f32(op_result(op)) && plan->precision >= PRECISION_F16;
        bool leads = is_wide && ((is_product(op) && !is_quantized_already(plan, op)) ||
                                 (has_tables && is_table(op)));
        bool stores = weights.elem && can_narrow_weights(op, weights);
        bool follows =
            is_wide && !leads && !stores && is_half(plan) && plan->for_file && can_follow(op);
        if (!leads && !stores && !follows)
            continue;
        Layer layer = {op,           layer_name(plan, op),   follows, leads || follows, stores,
                       .error = NAN, .filter = filter_of(op)};
        check_kind(plan, &layer);
        VEC_PUSH(plan->arena, &plan->layers, layer);
    }
    /* Those with channels come first, since they also serve where none are needed. */
    for (int i = 0; plan->samples.count && i < plan->layers.count; i++)
        if (is_candidate(&plan->layers.at[i]) && plan->layers.at[i].filter.tensor)
            watch_input(plan, &plan->layers.at[i]);
    for (int i = 0; plan->samples.count && i < plan->layers.count; i++)
        if (plan->layers.at[i].lowers)
            watch_others(plan, &plan->layers.at[i]);
}
