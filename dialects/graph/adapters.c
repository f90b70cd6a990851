/* Follows a result to its one reader, and on. Types further on may not be known yet. */
#include "dialects/graph/adapters.h"

#include "dialects/graph/widening.h"

enum { LONGEST_CHAIN = 6 };

static const Value *other_operand(const Op *op, const Value *value)
{
    return op_operand(op, op_operand(op, 0) == value);
}

/* Whether `op` will be folded too, to as many elements as `value` has. */
static bool passes_on(const Op *op, const Value *value)
{
    if (op_is(op, GRAPH_MUL) || op_is(op, GRAPH_DIV)) {
        const Value *factor = other_operand(op, value);
        return value_constant(factor) && dim_is(shape_count(op->ctx, value_shape(factor)), 1);
    }
    return (op_is(op, GRAPH_CAST) || op_is(op, GRAPH_TRANSPOSE) || op_is(op, GRAPH_RESHAPE) ||
            op_is(op, GRAPH_IDENTITY)) &&
           will_be_constant(op_result(op));
}

static bool has_room_for(Context *ctx, const Attr *weight, const Type *type)
{
    return weight && !weight->splat &&
           dim_provably_at_most(shape_count(ctx, type->shape),
                                shape_count(ctx, weight->type->shape));
}

const Value *adapted_weight(const Op *op)
{
    const Value *value = op->result_count == 1 ? op_result(op) : NULL;
    for (int step = 0; value && value_has_one_use(value) && step < LONGEST_CHAIN; step++) {
        const Op *user = value->uses->user;
        if (op_is(user, GRAPH_ADD) || op_is(user, GRAPH_SUB)) {
            const Value *other = other_operand(user, value);
            return has_room_for(op->ctx, value_constant(other), op_result(op)->type) ? other : NULL;
        }
        value = user->result_count == 1 && passes_on(user, value) ? op_result(user) : NULL;
    }
    return NULL;
}
