/* Folding builds an operator's definition aside and runs it: on numbers in the evaluator, or on
 * dimensions in the symbolic interpreter. */
#include "dialects/graph/fold.h"

#include "dialects/eval/eval.h"
#include "dialects/graph/expansion.h"
#include "dialects/graph/symbolic.h"
#include "dialects/loop/flow.h"
#include "ir/remark.h"

static bool keeps_order_of_elements(const Op *op)
{
    return op_is(op, GRAPH_RESHAPE) || op_is(op, GRAPH_FLATTEN) || op_is(op, GRAPH_SQUEEZE) ||
           op_is(op, GRAPH_UNSQUEEZE);
}

/* `*constant` is NULL if the kernel is too dear. */
static bool evaluate_kernel(Arena *scratch, const Op *op, Op *kernel, Value **constant)
{
    Excess excess = {0};
    const Attr *tensor = keeps_order_of_elements(op) && !op_defined_count(op)
                             ? attr_tensor_reshape(op->ctx, value_constant(op_operand(op, 0)),
                                                   value_shape(op_result(kernel)))
                             : evaluate_within_limits(kernel, &excess);
    Builder b = builder_before(scratch, kernel);
    *constant = tensor ? build_constant(&b, tensor) : NULL;
    if (excess.unit)
        REMARK(REMARK_MISSED, "fold-constants", op, "%s is not folded: that takes over %.0f %s",
               op_place(op), excess.limit, excess.unit);
    return tensor || excess.unit;
}

/* The value of a flow.size, or NULL if it is not known or would fail the run. */
static Dim evaluate_size(const Op *size)
{
    const Attr *count = value_constant(op_operand(size, 0));
    const void *bytes = count ? blob_acquire(count->blob) : NULL;
    Dim value = op_attr(size, "value") ? op_dim(size, "value") : NULL;
    if (bytes) {
        value = dim_const(size->ctx, scalar_load(ELEM_I64, bytes).i);
        blob_release(count->blob);
    }
    return value && dim_is_const(value) && value->number >= 0 && value->number <= LARGEST_SIZE
               ? value
               : NULL;
}

static bool guard_holds(const Op *guard)
{
    Dim left = op_dim(guard, "left"), right = op_dim(guard, "right");
    return guard_is_equality(guard) ? dim_provably_equal(left, right)
                                    : dim_provably_at_most(left, right);
}

/* Replaces each kernel by a constant, so that the next one can be evaluated in turn. From the first
 * run-time size on, each operation is copied with the values of those. It stops at what is too dear
 * or would fail the run, and `*complete` says whether it reached the end. */
static bool evaluate_kernels(Arena *scratch, const Op *op, Region *definition, bool *complete)
{
    Map sizes = {.arena = scratch};
    *complete = false;
    FOR_OPS(old, definition) {
        Builder b = builder_before(scratch, old);
        Op *step = sizes.count ? op_clone(&b, old, &sizes) : old;
        for (int i = 0; step != old && i < old->result_count; i++)
            value_replace(&old->results[i], &step->results[i]);
        if (step != old)
            op_erase(old);
        Dim size = op_is(step, FLOW_SIZE) ? evaluate_size(step) : NULL;
        if (size)
            map_put(&sizes, op_defined_size(step, 0), size);
        else if (op_is(step, FLOW_SIZE) || is_graph_op(step) ||
                 (op_is(step, BUILTIN_GUARD) && !guard_holds(step)))
            return true;
        if (!is_kernel(step) || !can_evaluate(step))
            continue;
        Value *constant;
        if (!evaluate_kernel(scratch, op, step, &constant))
            return false;
        if (!constant)
            return true;
        op_replace(step, constant);
    }
    *complete = true;
    return true;
}

static bool are_constants(const Op *user)
{
    for (int i = 0; i < user->operand_count; i++)
        if (op_operand(user, i) && !value_constant(op_operand(user, i)))
            return false;
    return true;
}

bool graph_fold(Arena *arena, Op *op, bool *folded)
{
    *folded = false;
    if (!can_expand(op) || !are_constants(op))
        return true;
    Arena scratch = {0};
    Region definition = {0};
    bool complete = false;
    bool fine = expand(&scratch, op, &definition) && inline_definitions(&scratch, &definition) &&
                evaluate_kernels(&scratch, op, &definition, &complete);
    if (complete && are_constants(definition.last)) {
        Builder b = builder_before(arena, op);
        Value **constants = ARENA_NEW(&scratch, Value *, op->result_count);
        for (int i = 0; i < op->result_count; i++)
            constants[i] = build_constant(&b, value_constant(op_operand(definition.last, i)));
        op_replace_all(op, (Values){op->result_count, constants});
        *folded = true;
    }
    region_clear(&definition);
    arena_release(&scratch);
    return fine;
}

bool graph_accepts_sizes(Op *op, Map *sizes)
{
    Arena scratch = {0};
    Region definition = {0};
    bool fine = !can_expand(op) ||
                (expand(&scratch, op, &definition) && inline_definitions(&scratch, &definition));
    Builder b = builder_at_end(op->ctx, &scratch, &definition, NULL);
    FOR_OPS_REVERSE(guard, &definition)
        fine = fine && (!op_is(guard, BUILTIN_GUARD) || op_defined_count(op) ||
                        guard_holds(op_clone(&b, guard, sizes)));
    region_clear(&definition);
    arena_release(&scratch);
    return fine;
}

static bool is_symbolic(Sizes sizes)
{
    for (int i = 0; i < sizes.count; i++)
        if (!dim_is_const(sizes.at[i]))
            return true;
    return false;
}

static bool replace_by_sizes(Arena *arena, Op *op, const Sizes *sizes)
{
    for (int i = 0; i < op->result_count; i++)
        if (is_symbolic(sizes[i]) && (op_is(op, GRAPH_DIMS) || value_rank(&op->results[i]) > 2))
            return false;
    Builder b = builder_before(arena, op);
    Value **values = ARENA_NEW(arena, Value *, op->result_count);
    for (int i = 0; i < op->result_count; i++)
        values[i] = build_sizes(&b, op->results[i].type, sizes[i]);
    op_replace_all(op, (Values){op->result_count, values});
    return true;
}

static int greatest_weight(Sizes sizes)
{
    int weight = 0;
    for (int i = 0; i < sizes.count; i++)
        weight = sizes.at[i]->weight > weight ? sizes.at[i]->weight : weight;
    return weight;
}

/* Whether its sizes would take more nodes to compute than `op` and its operands do. One Div that
 * truncates is two that round down, and one Mul of a list is one for each element. */
static bool is_unwieldy(Arena *scratch, const Op *op, Sizes result)
{
    if (!op_has_trait(op, TRAIT_POINTWISE) && !op_is(op, GRAPH_SIZE))
        return false;
    Map given = {.arena = scratch};
    int allowed = 1, computed = 0;
    for (int i = 0; i < op->operand_count; i++) {
        Sizes sizes;
        if (!op_operand(op, i) || !known_sizes(scratch, op_operand(op, i), &sizes))
            continue;
        allowed += greatest_weight(sizes);
        for (int k = 0; k < sizes.count; k++)
            map_put(&given, sizes.at[k], op);
    }
    for (int k = 0; k < result.count; k++)
        computed += result.at[k]->weight > 1 && !map_get(&given, result.at[k]);
    return computed > 1 || greatest_weight(result) > allowed;
}

bool fold_sizes(Arena *arena, Op *op, bool for_file, bool *folded)
{
    *folded = false;
    for (int i = 0; i < op->result_count; i++)
        if (!could_hold_sizes(op->ctx, op->results[i].type))
            return true;
    Arena scratch = {0};
    Region definition = {0};
    Sizes *sizes = ARENA_NEW(&scratch, Sizes, op->result_count);
    bool fine = expand(&scratch, op, &definition) && inline_definitions(&scratch, &definition);
    *folded = fine && evaluate_symbolically(&scratch, &definition, sizes) &&
              !(for_file && is_unwieldy(&scratch, op, sizes[0])) &&
              replace_by_sizes(arena, op, sizes);
    region_clear(&definition);
    arena_release(&scratch);
    return fine;
}
