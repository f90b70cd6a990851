/* Says a change of shape without naming the dynamic sizes, which would take nodes to compute. */
#include "dialects/graph/definitions/build.h"
#include "dialects/graph/simplify/simplify.h"

static Respelling one_step(int code)
{
    return (Respelling){1, {{.code = code}}};
}

static void append(Respelling *r, int64_t item)
{
    int last = r->count - 1;
    r->steps[last].list[r->steps[last].length++] = item;
}

/* A 0 copies a size, and a -1 takes what remains. Beside a size that is 0 in some run a -1 fails,
 * so there it is only used if the model had one among the `given` sizes, which may be none. */
static Respelling as_constant_reshape(Shape from, Shape to, Sizes given)
{
    Respelling r = one_step(GRAPH_RESHAPE);
    int open = -1, open_count = 0;
    bool may_be_empty = false;
    for (int d = 0; d < to.rank; d++) {
        bool is_fixed = dim_is_const(to.at[d]) && to.at[d]->number > 0;
        bool copies = !is_fixed && d < from.rank && dim_provably_equal(from.at[d], to.at[d]);
        may_be_empty |= copies && to.at[d]->low < 1;
        open = is_fixed || copies ? open : d;
        open_count += open == d;
        append(&r, is_fixed ? to.at[d]->number : -(open == d));
    }
    bool is_safe = open < 0 || !may_be_empty || (given.count && dim_is(given.at[open], -1));
    return open_count <= 1 && is_safe ? r : (Respelling){0};
}

static Respelling as_flatten(Context *ctx, Shape from, Shape to)
{
    for (int axis = 0; to.rank == 2 && axis <= from.rank; axis++)
        if (dim_provably_equal(shape_count(ctx, shape_slice(from, 0, axis)), to.at[0]) &&
            dim_provably_equal(shape_count(ctx, shape_slice(from, axis, from.rank)), to.at[1]))
            return (Respelling){1, {{GRAPH_FLATTEN, 1, {axis}}}};
    return (Respelling){0};
}

static Respelling as_one_reshape(Context *ctx, Shape from, Shape to, Sizes given)
{
    Respelling r = as_constant_reshape(from, to, given);
    return r.count ? r : as_flatten(ctx, from, to);
}

/* Appends the axes of size 1 to `units`. */
static Shape without_unit_axes(Shape shape, Respelling *units)
{
    Shape rest = {0};
    for (int d = 0; d < shape.rank; d++) {
        if (dim_is(shape.at[d], 1))
            append(units, d);
        else
            shape_append(&rest, shape.at[d]);
    }
    return rest;
}

/* A Reshape or a Flatten, with an Unsqueeze after it or a Squeeze before it. */
static Respelling as_two_steps(Context *ctx, Shape from, Shape to)
{
    Respelling added = one_step(GRAPH_UNSQUEEZE), removed = one_step(GRAPH_SQUEEZE);
    Respelling r = as_one_reshape(ctx, from, without_unit_axes(to, &added), (Sizes){0});
    if (r.count && added.steps->length)
        return (Respelling){2, {r.steps[0], added.steps[0]}};
    r = as_one_reshape(ctx, without_unit_axes(from, &removed), to, (Sizes){0});
    if (r.count && removed.steps->length)
        return (Respelling){2, {removed.steps[0], r.steps[0]}};
    return (Respelling){0};
}

/* Axes of size 1 go, come or move. */
static Respelling as_unit_axes(Shape from, Shape to)
{
    Respelling removed = one_step(GRAPH_SQUEEZE), added = one_step(GRAPH_UNSQUEEZE);
    Respelling moved = one_step(GRAPH_TRANSPOSE);
    for (int i = 0, j = 0; i < from.rank || j < to.rank;) {
        if (i < from.rank && j < to.rank && dim_provably_equal(from.at[i], to.at[j])) {
            append(&moved, i++);
            j++;
        } else if (i < from.rank && dim_is(from.at[i], 1)) {
            append(&removed, i++);
        } else if (j < to.rank && dim_is(to.at[j], 1)) {
            append(&moved, -1);
            append(&added, j++);
        } else {
            return (Respelling){0};
        }
    }
    if (!removed.steps->length || !added.steps->length)
        return removed.steps->length ? removed : added;
    if (from.rank != to.rank)
        return (Respelling){2, {removed.steps[0], added.steps[0]}};
    for (int k = 0; k < added.steps->length; k++)
        moved.steps->list[added.steps->list[k]] = removed.steps->list[k];
    return moved;
}

/* A size that `x` has already can be given as 1. */
static Respelling as_constant_expand(Shape from, Shape to)
{
    Respelling r = one_step(GRAPH_EXPAND);
    for (int d = 0, old = from.rank - to.rank; d < to.rank; d++, old++) {
        if (!dim_is_const(to.at[d]) && (old < 0 || !dim_provably_equal(from.at[old], to.at[d])))
            return (Respelling){0};
        append(&r, dim_is_const(to.at[d]) ? to.at[d]->number : 1);
    }
    return r;
}

Respelling find_respelling(const Op *op, int64_t opset)
{
    Respelling r = {0};
    if ((!op_is(op, GRAPH_RESHAPE) && !op_is(op, GRAPH_EXPAND)) || op->operand_count != 2 ||
        !op_is(op_operand(op, 1)->op, GRAPH_DIMS) || op_result(op)->type->kind != TYPE_TENSOR)
        return r;
    Shape from = value_shape(op_operand(op, 0)), to = value_shape(op_result(op));
    if (op_is(op, GRAPH_EXPAND))
        return as_constant_expand(from, to);
    Arena scratch = {0};
    Sizes given;
    if (known_sizes(&scratch, op_operand(op, 1), &given))
        r = as_one_reshape(op->ctx, from, to, given);
    arena_release(&scratch);
    r = r.count ? r : as_unit_axes(from, to);
    /* A list that several Reshapes share takes fewer nodes, but needs `allowzero` to be right. */
    bool keeps_list = !value_has_one_use(op_operand(op, 1)) && opset >= OPSET_ALLOW_ZERO;
    return r.count || keeps_list ? r : as_two_steps(op->ctx, from, to);
}

Value *build_respelling(Builder *b, const Respelling *respelling, Value *x)
{
    for (int i = 0; i < respelling->count; i++) {
        int code = respelling->steps[i].code;
        Ints list = {respelling->steps[i].length, respelling->steps[i].list};
        if (code == GRAPH_RESHAPE || code == GRAPH_EXPAND)
            x = apply(b, code, VALUES(x, build_int_list(b, list)), NO_ATTRS);
        else if (code == GRAPH_FLATTEN)
            x = apply(b, code, VALUES(x), ATTRS({"axis", attr_int(b->ctx, list.at[0])}));
        else
            x = apply(b, code, VALUES(x),
                      ATTRS({code == GRAPH_TRANSPOSE ? "perm" : "axes", attr_ints(b->ctx, list)}));
    }
    return x;
}
