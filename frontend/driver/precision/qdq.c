/* Writes a plan's numbers into a graph, as QuantizeLinear and DequantizeLinear around float
 * operators. That is the standard form in a file, and an engine's passes know it too. */
#include "frontend/driver/precision/plan.h"

#include "dialects/graph/definitions/build.h"
#include "dialects/graph/expansion.h"
#include "dialects/graph/graph.h"

/* Constants are no nodes, and so have no location. */
static Value *constant(Builder b, const Attr *tensor)
{
    b.loc = NULL;
    return build_constant(&b, tensor);
}

static Value *number(Builder b, Elem elem, Scalar value)
{
    return constant(b, attr_splat(b.ctx, type_tensor(b.ctx, elem, (Shape){0}), value));
}

typedef enum ChannelList { SHIFTS, FACTORS, DIVISORS } ChannelList;

static Value *per_channel(const Quantizer *q, Builder b, const Activation *x, ChannelList list)
{
    float *numbers = ARENA_NEW(q->restored.arena, float, x->channel_count);
    for (int64_t k = 0; k < x->channel_count; k++) {
        const Channel *c = &x->channels[k];
        numbers[k] = list == SHIFTS ? c->shift : list == FACTORS ? c->factor : 1 / c->factor;
    }
    Shape shape = SHAPE(dim_const(b.ctx, x->channel_count));
    for (int d = x->axis + 1; d < value_rank(x->value); d++)
        shape_append(&shape, dim_const(b.ctx, 1));
    return constant(b, attr_tensor_copy(b.ctx, type_tensor(b.ctx, ELEM_F32, shape), numbers));
}

/* A pair stands right after what it quantizes, so that any reader can take its result. */
static Builder builder_after(const Quantizer *q, const Value *value, Loc loc)
{
    Builder b = builder_before(q->arena, value->op ? value->op->next : value->region->first);
    b.loc = loc;
    return b;
}

/* The pairs that a layer brings are nodes of their own, named after it. */
static Loc pair_location(const Op *layer)
{
    Arena *arena = &layer->ctx->arena;
    if (!layer->loc || loc_part(layer->loc, 0)->kind != LOC_NODE)
        return layer->loc;
    return loc_node(arena, arena_printf(arena, "%s/int8", loc_part(layer->loc, 0)->name));
}

static Value *add_pair(Quantizer *q, Builder *b, const Activation *x, Value *value)
{
    Value *scale = number(*b, ELEM_F32, (Scalar){.f = x->scale});
    Value *zero = number(*b, q->plan->scheme.activations, (Scalar){.i = x->zero_point});
    Value *bytes = apply(b, GRAPH_QUANTIZELINEAR, VALUES(value, scale, zero), NO_ATTRS);
    if (bytes)
        map_put(&q->sources, bytes->op, x);
    return apply(b, GRAPH_DEQUANTIZELINEAR, VALUES(bytes, scale, zero), NO_ATTRS);
}

static Value *restored_input(Quantizer *q, const Activation *x, const Op *layer)
{
    if (map_get(&q->restored, x))
        return map_get(&q->restored, x);
    Value *value = op_operand(layer, 0);
    Builder b = builder_after(q, value, pair_location(layer));
    if (x->is_shifted)
        value = apply(&b, GRAPH_SUB, VALUES(value, per_channel(q, b, x, SHIFTS)), NO_ATTRS);
    if (x->is_scaled)
        value = apply(&b, GRAPH_MUL, VALUES(value, per_channel(q, b, x, FACTORS)), NO_ATTRS);
    value = add_pair(q, &b, x, value);
    map_put(&q->restored, x, value);
    return value;
}

static Op *only_user(const Value *value)
{
    return value_has_one_use(value) ? value->uses->user : NULL;
}

static bool add_to_operand(const Quantizer *q, Op *op, int operand, const Attr *term)
{
    Builder b = builder_for_glue(q->arena, op);
    Value *sum = apply(&b, GRAPH_ADD, VALUES(op_operand(op, operand), constant(b, term)), NO_ATTRS);
    if (!sum)
        return false;
    op_set_operand(op, operand, sum);
    bool folded;
    return graph_fold(q->arena, sum->op, &folded);
}

/* Returns the product, which may be new, or NULL after a diagnostic. */
static Op *correct_bias(const Quantizer *q, Op *op, const Attr *correction)
{
    if (op_operand(op, 2))
        return add_to_operand(q, op, 2, correction) ? op : NULL;
    Value *result = op_result(op);
    Op *add = only_user(result);
    bool is_matmul = op_is(op, GRAPH_MATMUL);
    int other = op_is(add, GRAPH_ADD) && op_operand(add, 0) == result;
    if (is_matmul && op_is(add, GRAPH_ADD) && value_constant(op_operand(add, other)))
        return add_to_operand(q, add, other, correction) ? op : NULL;

    Builder b = builder_before(q->arena, op->next);
    b.loc = op->loc;
    if (op_is(op, GRAPH_GEMM))
        op_set_attr(op, "beta", attr_float(b.ctx, 1));
    Value *bias = constant(b, correction);
    Value *biased =
        is_matmul ? apply(&b, GRAPH_ADD, VALUES(result, bias), NO_ATTRS)
                  : apply(&b, op->def->code, VALUES(op_operand(op, 0), op_operand(op, 1), bias),
                          attr_entries(op->attrs));
    if (!biased)
        return NULL;
    value_replace(result, biased);
    result->name = NULL;
    if (is_matmul)
        op_set_operand(biased->op, 0, result);
    else
        op_erase(op);
    return is_matmul ? op : biased->op;
}

bool quantize_layer(Quantizer *q, const Layer *layer, Op *op)
{
    Value *input = restored_input(q, layer->input, op);
    Builder b = builder_for_glue(q->arena, op);
    Value *integers = constant(b, layer->integers), *scales = constant(b, layer->scales);
    Value *zeros = constant(
        b, attr_splat(b.ctx, type_tensor(b.ctx, ELEM_I8, value_shape(scales)), (Scalar){0}));
    Value *weights = apply(&b, GRAPH_DEQUANTIZELINEAR, VALUES(integers, scales, zeros),
                           ATTRS({"axis", attr_int(b.ctx, layer->filter.is_transposed)}));
    if (!input || !weights)
        return false;
    integers->name = op_operand(op, 1)->name;
    op_set_operand(op, 0, input);
    op_set_operand(op, 1, weights);
    if (layer->correction)
        op = correct_bias(q, op, layer->correction);
    if (op && layer->result && !layer->result->is_scaled)
        VEC_PUSH(q->restored.arena, &q->convs, (QuantizedConv){op, layer->result});
    return op;
}

Value *activated_result(const Op *op)
{
    const Op *user = only_user(op_result(op));
    bool is_clip = op_is(user, GRAPH_CLIP) && op_operand(user, 0) == op_result(op);
    return op_result((is_clip || op_is(user, GRAPH_RELU)) && user->parent == op->parent ? user
                                                                                        : op);
}

/* It commutes with quantization, being monotonic in each float operand and computing nothing. */
static bool passes_bytes(const Op *op)
{
    return op && op->result_count == 1 && !op_attr(op, KEEP_PRECISION) &&
           (op_is(op, GRAPH_MAXPOOL) || op_is(op, GRAPH_GLOBALMAXPOOL) ||
            (op_has_trait(op, TRAIT_MOVEMENT) && !op_is(op, GRAPH_ALIGNATAXIS)));
}

/* Whether all that the operator gives is quantized before anything is computed from it. */
static bool ends_quantized(const Quantizer *q, const Op *op, int depth)
{
    if (map_get(&q->sources, op))
        return true;
    if (!depth || !passes_bytes(op))
        return false;
    FOR_USES(use, op_result(op))
        if (!ends_quantized(q, use->user, depth - 1))
            return false;
    return true;
}

enum { LONGEST_PASSAGE = 4 };

static bool quantize_result(Quantizer *q, QuantizedConv conv)
{
    Value *value = activated_result(conv.op);
    bool is_needed = false;
    FOR_USES(use, value) {
        if (map_get(&q->sources, use->user) || op_attr(use->user, KEEP_PRECISION) ||
            op_has_trait(use->user, TRAIT_ANCHOR))
            return true;
        is_needed |= !ends_quantized(q, use->user, LONGEST_PASSAGE);
    }
    if (!is_needed)
        return true;
    Builder b = builder_after(q, value, pair_location(conv.op));
    Value *restored = add_pair(q, &b, conv.result, value);
    if (!restored)
        return false;
    value_replace(value, restored);
    restored->name = NULL;
    op_set_operand(op_operand(restored->op, 0)->op, 0, value);
    return true;
}

bool quantize_results(Quantizer *q)
{
    for (int i = 0; i < q->convs.count; i++)
        if (!quantize_result(q, q->convs.at[i]))
            return false;
    return true;
}

static bool feeds_conv(const Value *restored)
{
    FOR_USES(use, restored)
        if (op_is(use->user, GRAPH_CONV))
            return true;
    return false;
}

/* If the float tensor is then not needed, it is never stored. A transformer's residual sums stay
 * exact: their inputs have outliers, and no Conv reads them. */
static bool share_bytes(const Quantizer *q, Op *quantize, const Activation *x)
{
    Op *first = x->is_scaled ? op_operand(quantize, 0)->op : quantize;
    Value *source = op_operand(first, 0), *restored = op_result(only_user(op_result(quantize)));
    bool is_image = feeds_conv(restored);
    FOR_USES(use, source) {
        const Op *user = use->user;
        bool is_residual = is_image && op_is(user, GRAPH_ADD) && !op_attr(user, KEEP_PRECISION);
        bool passes =
            !x->is_scaled && passes_bytes(user) && ends_quantized(q, user, LONGEST_PASSAGE);
        if (user != first && !is_residual && !passes)
            return true;
    }
    if (x->is_scaled && !value_has_one_use(source)) {
        Builder b = builder_after(q, restored, quantize->loc);
        restored = apply(&b, GRAPH_MUL, VALUES(restored, per_channel(q, b, x, DIVISORS)), NO_ATTRS);
        if (!restored)
            return false;
    }
    value_replace(source, restored);
    restored->name = NULL;
    op_set_operand(first, 0, source);
    return true;
}

/* The factors are positive, and a pool keeps channels apart. */
static bool hoist_factors(const Quantizer *q, const Op *quantize)
{
    Op *scaling = op_operand(quantize, 0)->op, *pool = op_operand(scaling, 0)->op;
    if (!op_is(pool, GRAPH_MAXPOOL) || !passes_bytes(pool) || !value_has_one_use(op_result(pool)))
        return true;
    Builder b = builder_after(q, op_operand(pool, 0), scaling->loc);
    Value *factors = constant(b, value_constant(op_operand(scaling, 1)));
    Value *scaled = apply(&b, GRAPH_MUL, VALUES(op_operand(pool, 0), factors), NO_ATTRS);
    if (!scaled)
        return false;
    op_set_operand(pool, 0, scaled);
    value_replace(op_result(scaling), op_result(pool));
    op_erase(scaling);
    return true;
}

/* The same pair goes before the operator as after it, which changes no result. */
static bool hoist_pair(Quantizer *q, const Op *quantize, const Activation *x)
{
    Op *op = op_operand(quantize, 0)->op;
    if (!passes_bytes(op) || !value_has_one_use(op_result(op)))
        return true;
    for (int i = 0; i < op->operand_count; i++) {
        Value *operand = op_operand(op, i);
        if (!operand || value_elem(operand) != ELEM_F32 || !value_has_one_use(operand) ||
            !is_graph_op(operand->op) || op_is(operand->op, GRAPH_DEQUANTIZELINEAR))
            continue;
        Builder b = builder_after(q, operand, quantize->loc);
        Value *restored = add_pair(q, &b, x, operand);
        if (!restored)
            return false;
        op_set_operand(op, i, restored);
    }
    return true;
}

/* Backwards, so that it meets the pairs that it adds. */
bool spread_bytes(Quantizer *q, Op *func)
{
    for (Op *op = func->regions[0].last; op; op = op->prev) {
        const Activation *x = map_get(&q->sources, op);
        if (!x || (x->is_scaled && !feeds_conv(op_result(only_user(op_result(op))))))
            continue;
        if (!share_bytes(q, op, x) || (x->is_scaled && !hoist_factors(q, op)) ||
            !hoist_pair(q, op, x))
            return false;
    }
    return true;
}
