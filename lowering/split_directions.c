/* A bidirectional layer takes both directions through one loop, so each step reads all of its
 * recurrent weights. Where they outgrow a core's cache, two layers in turn read half as much in a
 * step, and may find it still there. A GPU would only have twice the launches. */
#include "lowering/passes.h"

#include "dialects/graph/definitions/recurrent.h"
#include "dialects/graph/expansion.h"
#include "ir/remark.h"
#include "ir/steps.h"
#include "lowering/target.h"

/* A second-level cache. Below it one loop is better, since the threads meet half as often. */
enum { CACHED_BYTES = 1280 << 10 };

/* The axis of an operand that has the directions, or -1. */
static int operand_axis(const Op *layer, int number)
{
    if (number == LAYER_X || number == LAYER_LENGTHS || !op_operand(layer, number))
        return -1;
    bool is_state = number >= LAYER_INITIAL && number < LAYER_PEEPHOLES;
    return is_state ? (int)op_int(layer, "layout") : 0;
}

/* The parameters of activations are one list, of which each takes as many as it needs. */
static bool can_split(const Op *op)
{
    if (!(op_is(op, GRAPH_RNN) || op_is(op, GRAPH_GRU) || op_is(op, GRAPH_LSTM)) ||
        !can_expand(op) || !op->result_count || op_result(op)->type->kind != TYPE_TENSOR ||
        strcmp(op_string(op, "direction"), "bidirectional") != 0 ||
        op_attr(op, "activation_alpha") || op_attr(op, "activation_beta"))
        return false;
    for (int i = 0; i < op->operand_count; i++) {
        int axis = operand_axis(op, i);
        if (axis >= 0 && !dim_is(value_shape(op_operand(op, i)).at[axis], 2))
            return false;
    }
    return true;
}

static bool pays(const Op *layer)
{
    const Attr *weights = value_constant(op_operand(layer, LAYER_R));
    return weights && type_bytes(layer->ctx, weights->type)->number > CACHED_BYTES;
}

static NamedAttrs one_way(const Op *layer, int direction)
{
    Context *ctx = layer->ctx;
    const Attr *attrs = attr_with(ctx, layer->attrs, "direction",
                                  attr_string(ctx, direction ? "reverse" : "forward"));
    const Attr *names = op_attr(layer, "activations");
    int each = names ? names->count / 2 : 0;
    if (each)
        attrs = attr_with(ctx, attrs, "activations",
                          attr_list(ctx, each, direction ? names->items + each : names->items));
    return attr_entries(attrs);
}

static bool split(PassContext *pass, Op *layer)
{
    Builder b = pass_builder(pass, layer);
    Value *halves[2][LAYER_PEEPHOLES + 1];
    for (int i = 0; i < layer->operand_count; i++) {
        halves[0][i] = halves[1][i] = op_operand(layer, i);
        if (operand_axis(layer, i) < 0)
            continue;
        Op *parts = build_inferred(&b, registry_op(b.ctx, GRAPH_SPLIT), VALUES(halves[0][i]),
                                   ATTRS({"axis", attr_int(b.ctx, operand_axis(layer, i))}), 2);
        if (!parts)
            return false;
        for (int d = 0; d < 2; d++)
            halves[d][i] = &parts->results[d];
    }
    Op *ways[2];
    for (int d = 0; d < 2; d++)
        if (!(ways[d] = build_inferred(&b, layer->def, (Values){layer->operand_count, halves[d]},
                                       one_way(layer, d), layer->result_count)))
            return false;
    Value *joined[1 + MOST_STATES];
    for (int i = 0; i < layer->result_count; i++) {
        const Attr *axis = attr_int(b.ctx, op_int(layer, "layout") + (i == 0));
        if (!(joined[i] =
                  apply(&b, GRAPH_CONCAT, VALUES(&ways[0]->results[i], &ways[1]->results[i]),
                        ATTRS({"axis", axis}))))
            return false;
    }
    REMARK(REMARK_DONE, pass_split_directions.name, layer,
           "%s runs one direction after the other, so that its weights stay in the cache",
           op_place(layer));
    op_replace_all(layer, (Values){layer->result_count, joined});
    return true;
}

static bool run(PassContext *pass, Op *func)
{
    const Target *target = module_target(pass->module);
    if (!target || target->arch == ARCH_NVPTX)
        return target;
    FOR_OPS(op, &func->regions[0])
        if (can_split(op) && pays(op) && change_allowed(pass, op) && !split(pass, op))
            return false;
    return true;
}

const Pass pass_split_directions = {"split-directions",
                                    "On a CPU, run a large bidirectional layer as two in turn",
                                    AT_GRAPH, .run = run};
