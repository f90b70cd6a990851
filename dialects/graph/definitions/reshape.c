/* Operators that keep every element and change only how it is indexed. */
#include "dialects/graph/definitions/build.h"

#include <inttypes.h>

static const char undetermined[] = "beside a size below 1, a -1 in `shape` could be anything";

/* Replaces the sizes 0 and -1 by what they stand for. */
static bool resolve_shape(Builder *b, const ReshapeOp *op, Shape *shape)
{
    Shape from = value_shape(op->x);
    bool is_known = known_sizes(b->arena, op->shape, &(Sizes){0});
    const char *problem =
        arena_printf(b->arena, "cannot reshape %s to %s", shape_string(b->ctx, from),
                     is_known ? shape_string(b->ctx, *shape) : "the sizes in `shape`");
    int open = -1;
    for (int d = 0; d < shape->rank; d++) {
        if (dim_is(shape->at[d], 0) && !op->allowzero) {
            if (d >= from.rank)
                return op_error(op->op, "%s: there is no axis %d for the 0 to copy", problem, d);
            shape->at[d] = from.at[d];
        } else if (shape->at[d]->high < 0) {
            if (open >= 0 || !dim_is(shape->at[d], -1))
                return op_error(op->op, "%s: the only negative size can be one -1", problem);
            open = d;
            shape->at[d] = dim_const(b->ctx, 1);
        }
    }
    Dim count = shape_count(b->ctx, from), others = shape_count(b->ctx, *shape);
    if (open >= 0 && dim_is(others, 0))
        return op_error(op->op, "%s: beside a size of 0, the -1 could be anything", problem);
    if (open >= 0)
        shape->at[open] = dim_div(count, others);
    return require_equal(b, op->op, count, shape_count(b->ctx, *shape), "%s", problem);
}

/* Entry `d` of the shape, with a 0 replaced by what it stands for. */
static Value *load_copied(Builder *b, const ReshapeOp *op, int d)
{
    Value *entry = load_entry(b, op->shape, d, ELEM_I64);
    if (op->allowzero)
        return entry;
    Value *given = with_number(b, ARITH_NE, entry, 0);
    if (d >= value_rank(op->x))
        return fail_unless(b, op->op, given, entry, "there is no axis for a 0 in `shape` to copy");
    return arith_select(b, given, entry, arith_index(b, value_shape(op->x).at[d]));
}

/* The size of the result's axis `d`, as a run works it out. */
static Dim late_size(Builder *b, const ReshapeOp *op, int rank, int d)
{
    Space space = size_begin(b);
    Value *others = arith_index(b, dim_const(b->ctx, 1));
    for (int k = 0; k < rank; k++)
        if (k != d)
            others = arith_binary(b, ARITH_MUL, others,
                                  with_number(b, ARITH_MAX, load_copied(b, op, k), 0));
    Value *size = load_copied(b, op, d), *given = with_number(b, ARITH_NE, size, -1);
    Value *count = arith_index(b, shape_count(b->ctx, value_shape(op->x)));
    Value *settled = arith_binary(b, ARITH_OR, given, with_number(b, ARITH_NE, others, 0));
    size = arith_select(b, given, size, arith_binary(b, ARITH_DIV, count, others));
    size = fail_unless(b, op->op, settled, size, undetermined);
    return size_end(b, op->op, space, size, "a size in `shape`");
}

/* Gives a size to each entry that is not known. A sole one is what the others leave over. */
static bool settle_late_shape(Builder *b, const ReshapeOp *op, Shape *shape)
{
    Shape from = value_shape(op->x);
    Dim one = dim_const(b->ctx, 1), known = one, unknown = one;
    int last = 0, unknowns = 0;
    bool is_open = false;
    for (int d = 0; d < shape->rank; d++) {
        Dim entry = shape->at[d];
        if (!entry) {
            shape->at[d] = late_size(b, op, shape->rank, d);
            last = d;
            unknowns++;
            unknown = dim_mul(unknown, shape->at[d]);
        } else if (entry->high < 0) {
            is_open = true;
        } else {
            bool copies = dim_is(entry, 0) && !op->allowzero && d < from.rank;
            known = dim_mul(known, copies ? from.at[d] : entry);
        }
    }
    if (is_open)
        return require_at_most(b, op->op, one, unknown, "%s", undetermined);
    if (unknowns != 1 || known->low < 1)
        return true;
    shape->at[last] = dim_div(shape_count(b->ctx, from), known);
    return require_equal(b, op->op, unknown, shape->at[last], "`shape` does not fit %s",
                         shape_string(b->ctx, from));
}

Value *expand_reshape(Builder *b, const ReshapeOp *op)
{
    Sizes entries;
    Shape shape;
    if (!read_entries(b, op->op, op->shape, &entries) || !sizes_to_shape(op->op, entries, &shape) ||
        !settle_late_shape(b, op, &shape) || !resolve_shape(b, op, &shape))
        return NULL;
    return reshaped(b, op->x, shape);
}

Value *expand_flatten(Builder *b, const FlattenOp *op)
{
    Shape from = value_shape(op->x);
    if (op->axis < -from.rank || op->axis > from.rank) {
        op_error(op->op, "axis %" PRId64 " is outside [%d, %d]", op->axis, -from.rank, from.rank);
        return NULL;
    }
    int axis = (int)(op->axis < 0 ? op->axis + from.rank : op->axis);
    Dim rows = shape_count(b->ctx, shape_slice(from, 0, axis));
    Dim columns = shape_count(b->ctx, shape_slice(from, axis, from.rank));
    return reshaped(b, op->x, SHAPE(rows, columns));
}

static bool find_squeezed(Builder *b, const SqueezeOp *op, bool *squeezed)
{
    Shape from = value_shape(op->x);
    for (int d = 0; !op->has_axes && d < from.rank; d++) {
        squeezed[d] = dim_is(from.at[d], 1);
        if (!squeezed[d] && from.at[d]->low <= 1 && from.at[d]->high >= 1)
            return op_unsupported(op->op, "without `axes`, the rank depends on whether %s is 1; %s",
                                  dim_string(from.at[d]), how_to_fix(op->op, from.at[d]));
    }
    for (int i = 0; i < op->axes.count; i++) {
        int axis = (int)op->axes.at[i];
        squeezed[axis] = true;
        if (!require_equal(b, op->op, from.at[axis], dim_const(b->ctx, 1),
                           "axis %d of %s must have size 1", axis, shape_string(b->ctx, from)))
            return false;
    }
    return true;
}

Value *expand_squeeze(Builder *b, const SqueezeOp *op)
{
    bool squeezed[MAX_RANK] = {false};
    if (!find_squeezed(b, op, squeezed))
        return NULL;
    Shape shape = {0};
    for (int d = 0; d < value_rank(op->x); d++)
        if (!squeezed[d])
            shape_append(&shape, value_shape(op->x).at[d]);
    Space y = generate_begin(b, shape);
    Index from = index_new(b->ctx, value_rank(op->x));
    for (int d = 0, kept = 0; d < from.rank; d++)
        if (!squeezed[d])
            from.at[d] = y.index.at[kept++];
    return generate_end(b, y, tile_load(b, op->x, from));
}

Value *expand_unsqueeze(Builder *b, const UnsqueezeOp *op)
{
    bool inserted[MAX_RANK] = {false};
    for (int i = 0; i < op->axes.count; i++)
        inserted[op->axes.at[i]] = true;
    Shape shape = {0};
    for (int d = 0, kept = 0; d < value_rank(op->x) + op->axes.count; d++)
        shape_append(&shape, inserted[d] ? dim_const(b->ctx, 1) : value_shape(op->x).at[kept++]);
    Space y = generate_begin(b, shape);
    Index from = {0};
    for (int d = 0; d < shape.rank; d++)
        if (!inserted[d])
            shape_append(&from, y.index.at[d]);
    return generate_end(b, y, tile_load(b, op->x, from));
}

/* y[i] = x[j], where j[perm[d]] = i[d]. */
Value *expand_transpose(Builder *b, const TransposeOp *op)
{
    if (op->perm.count != value_rank(op->x)) {
        op_error(op->op, "`perm` has %d axes, but %s has %d", op->perm.count,
                 shape_string(b->ctx, value_shape(op->x)), value_rank(op->x));
        return NULL;
    }
    Space y = generate_begin(b, shape_permute(value_shape(op->x), op->perm));
    Index from = y.index;
    for (int d = 0; d < from.rank; d++)
        from.at[op->perm.at[d]] = y.index.at[d];
    return generate_end(b, y, tile_load(b, op->x, from));
}

Value *expand_expand(Builder *b, const ExpandOp *op)
{
    Shape shape;
    if (!read_shape(b, op->op, op->shape, &shape) ||
        !broadcast_shapes(b, op->op, value_shape(op->x), shape, &shape))
        return NULL;
    Space y = generate_begin(b, shape);
    return generate_end(b, y, load_broadcast(b, op->x, y));
}
