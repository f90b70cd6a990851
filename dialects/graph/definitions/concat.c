/* Concat. Each element finds the operand that it lies in by bisection. */
#include "dialects/graph/definitions/build.h"

#include <inttypes.h>

/* The operands of a Concat that have anything to give. */
typedef struct Parts {
    int count, axis;
    Value **xs;
    Dim *starts;
    Index at; /* in the result */
} Parts;

static Value *part_element(Builder *b, const void *user, int number)
{
    const Parts *parts = user;
    Index from = parts->at;
    from.at[parts->axis] = dim_sub(from.at[parts->axis], parts->starts[number]);
    return tile_load(b, parts->xs[number], from);
}

/* Requires that `x` agrees with `shape` on all but the joined axis. */
static bool agree_with(Builder *b, const ConcatOp *op, const Value *x, Shape *shape)
{
    const char *problem = arena_printf(b->arena, "cannot join %s and %s along axis %" PRId64,
                                       shape_string(b->ctx, value_shape(op->xs.at[0])),
                                       shape_string(b->ctx, value_shape(x)), op->axis);
    if (value_rank(x) != shape->rank)
        return op_error(op->op, "%s", problem);
    for (int d = 0; d < shape->rank; d++) {
        if (d == op->axis)
            continue;
        if (!require_equal(b, op->op, shape->at[d], value_shape(x).at[d], "%s", problem))
            return false;
        shape->at[d] = simpler_size(shape->at[d], value_shape(x).at[d]);
    }
    return true;
}

/* Each fusion into a kernel looks over all of it, and LLVM is slow on a huge one. So very many
 * parts are joined in groups, at the price of one more copy. */
enum { MOST_PARTS = 128 };

static Value *concat_in_groups(Builder *b, Values xs, int64_t axis)
{
    Value *groups[MOST_PARTS];
    int size = xs.count > MOST_PARTS * MOST_PARTS ? (xs.count - 1) / MOST_PARTS + 1 : MOST_PARTS;
    int count = 0;
    for (int first = 0; first < xs.count; first += size) {
        Values group = {xs.count - first < size ? xs.count - first : size, xs.at + first};
        groups[count] = apply(b, GRAPH_CONCAT, group, ATTRS({"axis", attr_int(b->ctx, axis)}));
        if (!groups[count++])
            return NULL;
    }
    return apply(b, GRAPH_CONCAT, (Values){count, groups}, ATTRS({"axis", attr_int(b->ctx, axis)}));
}

Value *expand_concat(Builder *b, const ConcatOp *op)
{
    if (op->xs.count > MOST_PARTS)
        return concat_in_groups(b, op->xs, op->axis);
    Parts parts = {.axis = (int)op->axis,
                   .xs = ARENA_NEW(b->arena, Value *, op->xs.count),
                   .starts = ARENA_NEW(b->arena, Dim, op->xs.count)};
    Shape shape = value_shape(op->xs.at[0]);
    Dim total = dim_const(b->ctx, 0);
    for (int i = 0; i < op->xs.count; i++) {
        Value *x = op->xs.at[i];
        if (!agree_with(b, op, x, &shape))
            return NULL;
        Dim length = value_shape(x).at[op->axis];
        if (dim_is(length, 0) && (parts.count || i + 1 < op->xs.count))
            continue;
        parts.xs[parts.count] = x;
        parts.starts[parts.count++] = total;
        total = dim_add(total, length);
    }
    shape.at[op->axis] = total;
    Space y = generate_begin(b, shape);
    parts.at = y.index;
    Dim position = y.index.at[op->axis];
    return generate_end(b, y,
                        choose_piece(b, position, parts.starts, parts.count, part_element, &parts));
}
