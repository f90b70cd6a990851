/* The loss, which training leaves in a model. */
#include "dialects/graph/definitions/build.h"

static bool check_loss(Builder *b, const NegativeLogLikelihoodLossOp *op)
{
    Shape x = value_shape(op->x), target = value_shape(op->target);
    const char *problem =
        arena_printf(b->arena, "targets of %s do not fit %s as [batch, classes, position...]",
                     shape_string(b->ctx, target), shape_string(b->ctx, x));
    if (x.rank < 2 || target.rank != x.rank - 1)
        return op_error(op->op, "%s", problem);
    for (int d = 0; d < target.rank; d++)
        if (!require_equal(b, op->op, target.at[d], x.at[d ? d + 1 : 0], "%s", problem))
            return false;
    if (!require_at_most(b, op->op, dim_minc(shape_count(b->ctx, target), 1), x.at[1], "%s",
                         problem))
        return false;
    if (!op->weight)
        return true;
    problem =
        arena_printf(b->arena, "`weight` is %s, but must have one element for each class of %s",
                     shape_string(b->ctx, value_shape(op->weight)), shape_string(b->ctx, x));
    return require_same_shape(b, op->op, value_shape(op->weight), SHAPE(x.at[1]), problem);
}

/* For each target its weight or, with `as_loss`, its loss; 0 if it is ignored. */
static Value *weigh_targets(Builder *b, const NegativeLogLikelihoodLossOp *op, bool as_loss)
{
    const Type *type = type_scalar(b->ctx, widened(value_elem(op->x)));
    Space y = generate_begin(b, value_shape(op->target));
    Value *target = arith_cast(b, tile_load(b, op->target, y.index), ELEM_I64), *ignored = NULL;
    if (op->has_ignore_index) {
        ignored = arith_binary(b, ARITH_EQ, target, arith_int(b, target->type, op->ignore_index));
        target = arith_select(b, ignored, arith_int(b, target->type, 0), target);
    }
    const char *problem = arena_printf(b->arena, "a target is not one of the classes of %s",
                                       shape_string(b->ctx, value_shape(op->x)));
    Space class =
        lookup_begin(b, target, value_shape(op->x).at[1], run_time_message(op->op, problem));
    Value *element = op->weight ? load_widened(b, op->weight, class.index) : arith_int(b, type, 1);
    if (as_loss) {
        Index from = shape_concat(SHAPE(y.index.at[0], class.index.at[0]),
                                  shape_slice(y.index, 1, y.index.rank));
        Value *loss = arith_unary(b, ARITH_NEG, load_widened(b, op->x, from));
        element = arith_binary(b, ARITH_MUL, loss, element);
    }
    element = lookup_end(b, class, element);
    if (ignored)
        element = arith_select(b, ignored, arith_int(b, type, 0), element);
    return generate_end(b, y, element);
}

static Value *sum_all(Builder *b, Value *x)
{
    return apply(b, GRAPH_REDUCESUM, VALUES(x), ATTRS({"keepdims", attr_int(b->ctx, 0)}));
}

Value *expand_likelihood_loss(Builder *b, const NegativeLogLikelihoodLossOp *op)
{
    if (!check_loss(b, op))
        return NULL;
    Value *y = weigh_targets(b, op, true);
    if (strcmp(op->reduction, "none") != 0)
        y = sum_all(b, y);
    if (!strcmp(op->reduction, "mean")) {
        Value *weights = sum_all(b, weigh_targets(b, op, false));
        y = apply(b, GRAPH_DIV, VALUES(y, weights), NO_ATTRS);
    }
    return apply_cast(b, y, value_elem(op->x));
}
