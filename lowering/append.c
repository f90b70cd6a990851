/* This comes after fusion, and trusts the promise that the output starts with the input. So every
 * target, level of optimization and shape profile agrees with the session on how a state lies. */
#include "lowering/append.h"

#include "lowering/kernel.h"

bool is_append(const Op *op, State *state)
{
    State own;
    state = state ? state : &own;
    return op_is(op, TILE_JOIN) && op->operand_count == 2 &&
           state_of_input(op_operand(op, 0), state) && state->appends &&
           op_int(op, "axis") == state->axis &&
           op_operand(op->parent->last, state->output) == op_result(op) &&
           op_result(op)->type == state_type(op->ctx, op_result(op)->type, *state);
}

/* Any other join gets a copy of a piece that is an input. */
bool joins_state(const Op *op)
{
    return op_is(op, TILE_JOIN) && op->operand_count && !op_operand(op, 0)->op;
}

bool is_appended(const Value *tensor)
{
    State state;
    FOR_USES(use, tensor)
        if (op_is(use->user, BUILTIN_RETURN) &&
            state_of_output(op_parent(use->user), (int)(use - use->user->operands), &state) &&
            state.appends)
            return true;
    return false;
}

/* What follows the first `length` entries of `whole` along the axis. */
static Value *build_rest(Builder *b, Value *whole, State state, Dim length)
{
    Shape shape = value_shape(whole);
    shape.at[state.axis] = dim_sub(shape.at[state.axis], length);
    Space rest = generate_begin(b, shape);
    Index at = rest.index;
    at.at[state.axis] = dim_add(at.at[state.axis], length);
    Value *element = tile_load(b, whole, at);
    Value *y = generate_end(b, rest, element);
    y->type = state_type(b->ctx, y->type, state);
    if (op_is(whole->op, TILE_GENERATE) && is_open_kernel(whole->op))
        inline_load(b->arena, element->op);
    kernel_simplify(b->arena, rest.op);
    return y;
}

static bool append(PassContext *pass, Op *func, State state)
{
    Op *end = func->regions[0].last;
    Value *past = &func->regions[0].args[state.input], *old = op_operand(end, state.output);
    past->type = state_type(pass->ctx, past->type, state);
    if (is_append(old->op, NULL) && op_operand(old->op, 0) == past)
        return true;
    Shape wanted = value_shape(past);
    Dim length = wanted.at[state.axis];
    if (value_rank(old) == wanted.rank)
        wanted.at[state.axis] = value_shape(old).at[state.axis];
    if (value_elem(old) != value_elem(past) || !shape_provably_equal(value_shape(old), wanted) ||
        !dim_provably_at_most(length, wanted.at[state.axis]))
        return op_error(func, "the state '%s' appends, but %s does not extend %s",
                        func_input_name(func, state.input), type_string(pass->ctx, old->type),
                        type_string(pass->ctx, past->type));

    /* Readers move over to the join only if it no longer reads the old tensor itself. */
    bool replaces = op_is(old->op, TILE_GENERATE) && is_open_kernel(old->op);
    Builder b = pass_builder(pass, replaces ? old->op : end);
    Value *rest = build_rest(&b, old, state, length);
    Value *whole = build_value(&b, TILE_JOIN, state_type(b.ctx, old->type, state),
                               VALUES(past, rest), ATTRS({"axis", attr_int(b.ctx, state.axis)}));
    op_set_operand(end, state.output, whole);
    if (replaces) {
        value_replace(old, whole);
        op_erase(old->op);
    }
    return true;
}

bool append_states(PassContext *pass, Op *func)
{
    State state;
    for (int position = 0; next_state(func, &position, &state);)
        if (state.appends && !append(pass, func, state))
            return false;
    return true;
}
