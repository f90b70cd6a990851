/* An operator that a file keeps untyped is marked, so that every later sweep passes it over. */
#include "dialects/graph/unranked.h"

#include "dialects/graph/definitions/sizes.h"
#include "dialects/graph/graph.h"

#define LEFT "graph.left"

static bool may_be_one(Dim size)
{
    return !dim_is_const(size) && size->low <= 1 && size->high >= 1;
}

/* Whether an operand that decides a rank or names axes leaves them open. */
static bool leaves_open(Context *ctx, const char *name, const Value *operand)
{
    Shape shape = value_shape(operand);
    if (!strcmp(name, "axes") || !strcmp(name, "axis"))
        return !value_constant(operand) && !dim_is(shape_count(ctx, shape), 0);
    return !strcmp(name, "shape") && shape.rank == 1 && !dim_is_const(shape.at[0]);
}

bool is_unranked(const Op *op)
{
    if (op_attr(op, LEFT))
        return true;
    if (op_is(op, GRAPH_CUMSUM) || op_is(op, GRAPH_CUMPROD)) /* any axis gives the same shape */
        return false;
    for (int i = 0; i < op->operand_count; i++) {
        const PortDef *port = op_def_operand(op->def, i);
        if (port && op_operand(op, i) && leaves_open(op->ctx, port->name, op_operand(op, i)))
            return true;
    }
    if (!op_is(op, GRAPH_SQUEEZE) || !op_operand(op, 0) || op_operand(op, 1) || op_attr(op, "axes"))
        return false;
    for (int d = 0; d < value_rank(op_operand(op, 0)); d++)
        if (may_be_one(value_shape(op_operand(op, 0)).at[d]))
            return true;
    return false;
}

static void leave(Op *op, const char *reason)
{
    diag_warning(&op->ctx->diag, op->loc, "it is left as it is: %s", reason);
    op_set_attr(op, LEFT, attr_int(op->ctx, 1));
}

/* Whether a Slice steps backward to the largest integer of 32 or 64 bits. */
static bool steps_back_to_largest(const Op *slice)
{
    const Value *end_list = op_operand(slice, 2), *step_list = op_operand(slice, 4);
    Arena scratch = {0};
    Sizes ends, steps;
    bool found = false;
    if (end_list && step_list && known_sizes(&scratch, end_list, &ends) &&
        known_sizes(&scratch, step_list, &steps))
        for (int i = 0; i < ends.count && i < steps.count; i++)
            found |= steps.at[i]->high < 0 &&
                     (dim_is(ends.at[i], INT32_MAX) || dim_is(ends.at[i], INT64_MAX));
    arena_release(&scratch);
    return found;
}

void leave_if_disputed(Op *op)
{
    if (op_is(op, GRAPH_SLICE) && steps_back_to_largest(op))
        leave(op, "a negative step to the largest integer gives nothing in ONNX, but reaches the "
                  "start in ONNX Runtime");
}

bool leave_untyped(Op *op, const char *message, bool is_limit)
{
    const Op *branching = op_parent(op);
    while (branching && !op_is(branching, GRAPH_IF))
        branching = op_parent(branching);
    if (!branching && !is_limit)
        return diag_error(&op->ctx->diag, op->loc, "%s", message);
    leave(op, message);
    return true;
}
