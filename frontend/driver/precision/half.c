/* Layers in f16 or bf16. In a file they are nodes of that type. In an engine, sums are float32
 * whatever the operands are, so only those are rounded. */
#include "frontend/driver/precision/plan.h"

#include "dialects/graph/definitions/build.h"
#include "dialects/graph/graph.h"
#include "frontend/onnx/form.h"
#include "ir/cleanup.h"

#include <inttypes.h>

/* Below this, f16 has fewer bits. */
static const double least_normal = 0x1p-14;
/* Other inputs than the samples may give somewhat larger values. */
static const double headroom = 2;

Elem half_elem(const Plan *plan)
{
    return plan->precision == PRECISION_F16 ? ELEM_F16 : ELEM_BF16;
}

static void check_peak(const Plan *plan, Layer *layer, const char *what, double peak, double room)
{
    if (peak * room > small_float_largest(ELEM_F16))
        leave_wide(plan, layer, "its %s reaches %.3g, and f16 overflows at 65504", what, peak);
    else if (peak > 0 && peak < least_normal)
        leave_wide(plan, layer, "its %s is at most %.3g, which f16 loses", what, peak);
}

/* How many of its first operands a product multiplies. */
static int factor_count(const Op *op)
{
    if (op_is(op, GRAPH_ATTENTION) || op_is(op, GRAPH_ONNXATTENTION))
        return 3;
    return op_is(op, GRAPH_EINSUM) ? op->operand_count : 2;
}

static bool check_ranges(const Plan *plan, Layer *layer)
{
    const Op *op = layer->op;
    for (int i = 0; i < op->result_count; i++) {
        const Activation *y = map_get(&plan->activation_of, &op->results[i]);
        if (y)
            check_peak(plan, layer, "result", y->peak, headroom);
    }
    /* A bias or a mask may be tiny, and is rounded only in a file. */
    int factors = factor_count(op);
    for (int i = 0; i < op->operand_count && (plan->for_file || i < factors); i++) {
        const Value *operand = op_operand(op, i);
        if (!operand || value_elem(operand) != ELEM_F32)
            continue;
        const Activation *x = map_get(&plan->activation_of, operand);
        const Attr *constant = value_constant(operand);
        double peak = x ? x->peak : 0;
        bool is_finite;
        if (constant && !constant_peak(constant, &peak, &is_finite))
            return false;
        if (i < factors || layer->is_follower || peak > 1)
            check_peak(plan, layer, constant ? "constant" : "input", peak, constant ? 1 : headroom);
    }
    return true;
}

/* NULL after a diagnostic. */
static Value *narrowed(Builder *b, Value *value, Elem narrow)
{
    if (op_is(value->op, GRAPH_CAST) && value_elem(op_operand(value->op, 0)) == narrow)
        return op_operand(value->op, 0);
    Value *cast = apply_cast(b, value, narrow);
    if (!cast || !value_constant(value))
        return cast;
    Value *holder = apply(b, GRAPH_IDENTITY, VALUES(cast), NO_ATTRS);
    bool folded;
    if (!holder || !graph_fold(b->arena, cast->op, &folded))
        return NULL;
    cast = op_operand(holder->op, 0);
    cast->name = value->name;
    op_erase(holder->op);
    return cast;
}

/* As in the pass narrow-operands. */
static bool is_stored_narrow(const Value *tensor)
{
    FOR_USES(use, tensor)
        if (op_is(use->user, BUILTIN_RETURN) ||
            (op_has_trait(use->user, TRAIT_ANCHOR) && op_attr(use->user, KEEP_PRECISION)))
            return false;
    return tensor->op && !value_constant(tensor) && !op_is(tensor->op, GRAPH_CAST);
}

bool round_operands(Arena *arena, Op *op, Elem narrow, Rounding rounding)
{
    for (int i = 0; i < factor_count(op); i++) {
        Value *operand = op_operand(op, i);
        if (value_elem(operand) != ELEM_F32 ||
            (rounding == ROUND_WEIGHTS && !value_constant(operand)))
            continue;
        bool is_for_all = rounding == ROUND_IN_MEMORY && is_stored_narrow(operand);
        Builder b = builder_for_glue(arena, is_for_all ? operand->op->next : op);
        Value *rounded = apply_cast(&b, narrowed(&b, operand, narrow), ELEM_F32);
        if (!rounded)
            return false;
        op_set_operand(op, i, rounded);
        if (is_for_all) {
            value_replace(operand, rounded);
            op_set_operand(op_operand(rounded->op, 0)->op, 0, operand);
        }
    }
    return true;
}

bool reads_only_narrow(const Op *op, const Map *widened)
{
    bool reads_any = false;
    for (int i = 0; i < op->operand_count; i++) {
        const Value *operand = op_operand(op, i);
        if (!operand || value_elem(operand) != ELEM_F32 || value_constant(operand))
            continue;
        if (!map_get(widened, operand))
            return false;
        reads_any = true;
    }
    return reads_any;
}

static Op *narrow_copy(Arena *arena, Op *op, Elem narrow)
{
    Builder b = builder_before(arena, op);
    Builder aside = builder_for_glue(arena, op);
    Value **operands = ARENA_NEW(arena, Value *, op->operand_count);
    for (int i = 0; i < op->operand_count; i++) {
        operands[i] = op_operand(op, i);
        if (operands[i] && value_elem(operands[i]) == ELEM_F32 &&
            !(operands[i] = narrowed(&aside, operands[i], narrow)))
            return NULL;
    }
    /* The results keep their sizes, even those that the operator defines. */
    Op *copy = build_untyped(&b, op->def, (Values){op->operand_count, operands},
                             attr_entries(op->attrs), op->result_count);
    for (int i = 0; i < op->result_count; i++) {
        const Value *old = &op->results[i];
        copy->results[i].type =
            value_elem(old) == ELEM_F32 ? type_tensor(b.ctx, narrow, value_shape(old)) : old->type;
    }
    return copy;
}

bool compute_narrow(Arena *arena, Op **op, Elem narrow, Map *widened)
{
    Op *old = *op;
    if (!(*op = narrow_copy(arena, old, narrow)))
        return false;
    Builder b = builder_for_glue(arena, old);
    for (int i = 0; i < old->result_count; i++) {
        Value *result = &(*op)->results[i];
        Value *wide = apply_cast(&b, result, value_elem(&old->results[i]));
        if (!wide)
            return false;
        map_put(widened, wide, result);
        result->name = old->results[i].name;
        value_replace(&old->results[i], wide);
    }
    op_erase(old);
    return true;
}

static bool check_opset(const Plan *plan, Layer *layer)
{
    Opset opset = module_opset(plan->module);
    Op *copy = narrow_copy(&plan->module->arena, layer->op, half_elem(plan));
    if (!copy)
        return false;
    if (!op_fits(copy, &opset) && layer->is_follower)
        layer->lowers = false;
    else if (!op_fits(copy, &opset))
        leave_wide(plan, layer, "opset %" PRId64 " has no such node in %s", opset.version,
                   precision_name(plan->precision));
    erase_if_dead(copy);
    return true;
}

bool check_half_layers(Plan *plan)
{
    for (Layer *layer = plan->layers.at; layer < plan->layers.at + plan->layers.count; layer++) {
        if (!layer->lowers)
            continue;
        if ((plan->precision == PRECISION_F16 && !check_ranges(plan, layer)) ||
            (plan->for_file && !check_opset(plan, layer)))
            return false;
        /* No table is printed then. */
        if (!layer->lowers && !layer->is_follower && !plan->samples.count)
            diag_warning(&plan->ctx->diag, layer->op->loc, "%s stays float32: %s",
                         layer->op->def->name, layer->note);
    }
    return true;
}
