/* Narrows the layers of a graph. Each is first rewritten by itself, with float32 at both ends. */
#include "frontend/driver/precision/plan.h"

#include "dialects/graph/definitions/build.h"
#include "dialects/graph/expansion.h"
#include "dialects/graph/graph.h"
#include "frontend/driver/weights.h"
#include "frontend/onnx/form.h"
#include "ir/cleanup.h"

typedef struct Candidate {
    const Plan *plan;
    CandidateKind kind;
    Module *module;
    Op *func;
    Op **ops; /* of each layer */
    Quantizer quantizer;
    WeightNarrower weights;
    Map widened;
} Candidate;

/* A GPU's own pass rounds the operands, so they are rounded here only to be measured. */
static bool narrow_layer(Candidate *c, Layer *layer, Op *op)
{
    const Plan *plan = c->plan;
    Arena *arena = &c->module->arena;
    if (layer->lowers && plan->precision == PRECISION_INT8)
        return quantize_layer(&c->quantizer, layer, op);
    if (layer->lowers && plan->for_file &&
        !compute_narrow(arena, &op, half_elem(plan), &c->widened))
        return false;
    if (layer->stores && can_narrow_weights(op, c->weights.format)) {
        if (!narrow_weights_of(&c->weights, op))
            return false;
        layer->stored = c->weights.latest;
    }
    if (!layer->lowers || plan->for_file || (is_for_gpu(plan) && c->kind == CANDIDATE_FINAL))
        return true;
    Rounding on_gpu = c->kind == CANDIDATE_MEASURED ? ROUND_IN_MEMORY : ROUND_FACTORS;
    return round_operands(arena, op, half_elem(plan), is_for_gpu(plan) ? on_gpu : ROUND_WEIGHTS);
}

/* The operator's readers get its result or that of a copy, as the switch says. */
static bool add_switch(const Candidate *c, Op *op, int number)
{
    Builder b = builder_for_glue(&c->module->arena, op->next);
    const Region *body = &c->func->regions[0];
    Value *position = build_constant(
        &b, attr_splat(b.ctx, type_tensor(b.ctx, ELEM_I64, (Shape){0}), (Scalar){.i = number}));
    Value *is_narrow =
        apply(&b, GRAPH_GATHER, VALUES(&body->args[body->arg_count - 1], position), NO_ATTRS);
    Value *wide = op_result(op_clone(&b, op, &(Map){.arena = c->quantizer.restored.arena}));
    Value *chosen = apply(&b, GRAPH_WHERE, VALUES(is_narrow, wide, wide), NO_ATTRS);
    if (!chosen)
        return false;
    value_replace(op_result(op), chosen);
    op_set_operand(chosen->op, 1, op_result(op));
    return true;
}

/* Under a budget, what was not measured stays wide too: the products inside an LSTM, say. */
static void mark_wide_for_gpu(const Candidate *c, Arena *scratch)
{
    const Plan *plan = c->plan;
    Map layer_of = {.arena = scratch};
    for (int i = 0; i < plan->layers.count; i++)
        map_put(&layer_of, c->ops[i], &plan->layers.at[i]);
    FOR_NESTED_OPS(op, c->func) {
        const Layer *layer = map_get(&layer_of, op);
        if (layer ? !(layer->is_narrow && layer->lowers)
                  : plan->samples.count && is_graph_op(op) && !op_is(op, GRAPH_DIMS) &&
                        !op_has_trait(op, TRAIT_POINTWISE | TRAIT_MOVEMENT))
            op_set_attr(op, KEEP_PRECISION, attr_int(plan->ctx, 1));
    }
}

static bool narrow_chosen(Candidate *c, Arena *scratch)
{
    const Plan *plan = c->plan;
    if (is_for_gpu(plan) && is_half(plan))
        mark_wide_for_gpu(c, scratch);
    for (int i = 0; i < plan->layers.count; i++) {
        Layer *layer = &plan->layers.at[i];
        layer->stored = ELEM_NONE;
        bool is_narrow = layer->is_follower
                             ? layer->lowers && reads_only_narrow(c->ops[i], &c->widened)
                             : layer->is_narrow;
        if (is_narrow && !narrow_layer(c, layer, c->ops[i]))
            return false;
    }
    if (plan->precision != PRECISION_INT8)
        return true;
    return quantize_results(&c->quantizer) && spread_bytes(&c->quantizer, c->func);
}

static bool narrow_by_switches(Candidate *c)
{
    for (int i = 0; i < c->plan->layers.count; i++) {
        Layer *layer = &c->plan->layers.at[i];
        if (is_candidate(layer) &&
            !(add_switch(c, c->ops[i], i) && narrow_layer(c, layer, c->ops[i])))
            return false;
    }
    return true;
}

static bool rewrite(const Plan *plan, CandidateKind kind, Module *module, const Map *mapping)
{
    Arena *scratch = mapping->arena;
    Candidate c = {plan,
                   kind,
                   module,
                   module_body(module)->first,
                   ARENA_NEW(scratch, Op *, plan->layers.count),
                   {plan, &module->arena, .restored.arena = scratch, .sources.arena = scratch},
                   {&module->arena, plan->options->pass.weights,
                    plan->for_file ? module_opset(module).version : 0, .done.arena = scratch},
                   .widened.arena = scratch};
    for (int i = 0; i < plan->layers.count; i++)
        c.ops[i] = value_mapped(mapping, op_result(plan->layers.at[i].op))->op;
    bool fine = kind == CANDIDATE_SWITCHED ? narrow_by_switches(&c) : narrow_chosen(&c, scratch);
    remove_dead_code(c.func);
    return fine;
}

static Module *copy_with_switches(const Plan *plan, Map *mapping)
{
    Context *ctx = plan->ctx;
    const Region *body = &plan->func->regions[0];
    Module *copy = module_create(ctx, plan->module->op->loc);
    copy->op->attrs = plan->module->op->attrs;
    Builder b = module_add_func(copy, plan->func->loc, "main", body->arg_count + 1);
    for (int i = 0; i < body->arg_count; i++) {
        b.region->args[i].type = body->args[i].type;
        map_put(mapping, &body->args[i], &b.region->args[i]);
    }
    b.region->args[body->arg_count].type =
        type_tensor(ctx, ELEM_BOOL, SHAPE(dim_const(ctx, plan->layers.count)));
    FOR_OPS(op, body)
        op_clone(&b, op, mapping);
    return copy;
}

Module *candidate_create(const Plan *plan, CandidateKind kind)
{
    Arena scratch = {0};
    Map mapping = {.arena = &scratch};
    Module *module = kind == CANDIDATE_SWITCHED ? copy_with_switches(plan, &mapping)
                                                : module_copy(plan->module, &mapping);
    if (kind != CANDIDATE_FINAL)
        module_add_outputs(module, inner_parts(plan), &mapping);
    if (!rewrite(plan, kind, module, &mapping)) {
        module_destroy(module);
        module = NULL;
    }
    arena_release(&scratch);
    return module;
}

bool candidate_commit(const Plan *plan)
{
    return rewrite(plan, CANDIDATE_FINAL, plan->module, &(Map){.arena = plan->arena});
}
