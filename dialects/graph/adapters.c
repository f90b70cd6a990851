/* Follows a result to its one reader, and on. Types further on may not be known yet. */
#include "dialects/graph/adapters.h"

#include "dialects/graph/widening.h"

enum { LONGEST_CHAIN = 6 };

static bool passes_on(const Op *op)
{
    bool is_step = op_is(op, GRAPH_MUL) || op_is(op, GRAPH_DIV) || op_is(op, GRAPH_CAST) ||
                   op_is(op, GRAPH_TRANSPOSE) || op_is(op, GRAPH_RESHAPE) ||
                   op_is(op, GRAPH_IDENTITY);
    return is_step && op->result_count == 1 && will_be_constant(op_result(op));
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
            const Value *other = op_operand(user, op_operand(user, 0) == value);
            bool fits = other && has_room_for(op->ctx, value_constant(other), op_result(op)->type);
            return fits ? other : NULL;
        }
        value = passes_on(user) ? op_result(user) : NULL;
    }
    return NULL;
}
