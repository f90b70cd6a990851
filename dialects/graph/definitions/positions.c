/* Operators that are told positions along an axis as tensor data: a class, a sequence's length, or
 * the place to write in a cache. */
#include "dialects/graph/definitions/build.h"

#include <inttypes.h>

static bool read_depth(Builder *b, const OneHotOp *op, Dim *depth)
{
    if (!dim_is(shape_count(b->ctx, value_shape(op->depth)), 1) || value_rank(op->values) != 1 ||
        !dim_is(value_shape(op->values).at[0], 2))
        return op_error(op->op, "`depth` and `values` must have one element and two, not %s and %s",
                        shape_string(b->ctx, value_shape(op->depth)),
                        shape_string(b->ctx, value_shape(op->values)));
    const Attr *constant = value_constant(op->depth);
    Sizes sizes;
    if (constant && !constant->blob->depth) {
        Scalar number = attr_tensor_element(constant, 0);
        *depth = dim_const(b->ctx, scalar_cast(value_elem(op->depth), number, ELEM_I64).i);
    } else if (read_counts(b, op->op, op->depth, &sizes)) {
        *depth = sizes.at[0];
    } else {
        return false;
    }
    return true;
}

Value *expand_one_hot(Builder *b, const OneHotOp *op)
{
    Shape x = value_shape(op->indices);
    int64_t axis = op->axis;
    Dim depth = NULL;
    if (!require_result_rank(op->op, x.rank + 1) || !require_axis(op->op, x.rank + 1, &axis) ||
        !read_depth(b, op, &depth))
        return NULL;
    Shape outer = shape_concat(shape_slice(x, 0, (int)axis), SHAPE(depth));
    Space y = generate_begin(b, shape_concat(outer, shape_slice(x, (int)axis, x.rank)));
    Index from = shape_concat(shape_slice(y.index, 0, (int)axis),
                              shape_slice(y.index, outer.rank, y.index.rank));
    Value *index = arith_cast(b, tile_load(b, op->indices, from), ELEM_I64);
    Dim here = y.index.at[axis];
    Value *from_start = arith_binary(b, ARITH_EQ, index, arith_index(b, here));
    Value *from_end = arith_binary(b, ARITH_EQ, index, arith_index(b, dim_sub(here, depth)));
    Value *off = tile_load(b, op->values, SHAPE(dim_const(b->ctx, 0)));
    Value *on = tile_load(b, op->values, SHAPE(dim_const(b->ctx, 1)));
    Value *is_hot = arith_binary(b, ARITH_OR, from_start, from_end);
    return generate_end(b, y, arith_select(b, is_hot, on, off));
}

static bool require_one_each(Builder *b, const Op *op, const char *name, const Value *list,
                             Dim batch)
{
    const char *problem = arena_printf(b->arena, "`%s` of %s does not fit a batch of %s", name,
                                       shape_string(b->ctx, value_shape(list)), dim_string(batch));
    return require_same_shape(b, op, value_shape(list), SHAPE(batch), problem);
}

Value *expand_reverse_sequence(Builder *b, const ReverseSequenceOp *op)
{
    Shape x = value_shape(op->x);
    if (op->batch_axis == op->time_axis) {
        op_error(op->op, "`batch_axis` and `time_axis` are both %" PRId64, op->time_axis);
        return NULL;
    }
    if (!require_one_each(b, op->op, "lengths", op->lengths, x.at[op->batch_axis]))
        return NULL;
    Space y = generate_begin(b, x);
    Value *given = tile_load(b, op->lengths, SHAPE(y.index.at[op->batch_axis]));
    Space length = lookup_begin(b, given, dim_addc(x.at[op->time_axis], 1),
                                run_time_message(op->op, "a length is out of range"));
    Index mirrored = y.index;
    Dim *time = &mirrored.at[op->time_axis];
    *time = dim_sub(dim_addc(length.index.at[0], -1), *time);
    Op *choice = choice_begin(b, SHAPE(*time));
    choice_else(b, choice, tile_load(b, op->x, mirrored));
    Value *element = choice_end(b, choice, tile_load(b, op->x, y.index));
    return generate_end(b, y, lookup_end(b, length, element));
}

static bool check_tensor_scatter(Builder *b, const TensorScatterOp *op)
{
    Shape cache = value_shape(op->cache), update = value_shape(op->update);
    const char *problem =
        arena_printf(b->arena, "cannot write %s into %s along axis %" PRId64,
                     shape_string(b->ctx, update), shape_string(b->ctx, cache), op->axis);
    if (update.rank != cache.rank || op->axis == 0)
        return op_error(op->op, "%s", problem);
    for (int d = 0; d < cache.rank; d++)
        if (d == op->axis ? !require_at_most(b, op->op, update.at[d], cache.at[d], "%s", problem)
                          : !require_equal(b, op->op, update.at[d], cache.at[d], "%s", problem))
            return false;
    return !op->starts || require_one_each(b, op->op, "starts", op->starts, cache.at[0]);
}

/* The cache's element `at`, once the update has been written from `start` on. */
static Value *updated_element(Builder *b, const TensorScatterOp *op, Index at, Dim start,
                              bool wraps)
{
    Index from = at;
    Dim offset = dim_sub(at.at[op->axis], start);
    from.at[op->axis] = wraps ? dim_mod(offset, value_shape(op->cache).at[op->axis]) : offset;
    Dim room = dim_below(from.at[op->axis], value_shape(op->update).at[op->axis]);
    Op *choice = choice_begin(b, SHAPE(from.at[op->axis], room));
    choice_else(b, choice, tile_load(b, op->update, from));
    return choice_end(b, choice, tile_load(b, op->cache, at));
}

Value *expand_tensor_scatter(Builder *b, const TensorScatterOp *op)
{
    int wraps = require_one_of(op->op, "mode", WORDS("linear", "circular"));
    if (wraps < 0 || !check_tensor_scatter(b, op))
        return NULL;
    Space y = generate_begin(b, value_shape(op->cache));
    if (!op->starts)
        return generate_end(b, y, updated_element(b, op, y.index, dim_const(b->ctx, 0), false));
    Dim extent = value_shape(op->cache).at[op->axis];
    Dim places =
        wraps ? extent : dim_addc(dim_sub(extent, value_shape(op->update).at[op->axis]), 1);
    Value *given = tile_load(b, op->starts, SHAPE(y.index.at[0]));
    if (wraps)
        given = arith_binary(b, ARITH_REM, given, arith_index(b, extent));
    Space start =
        lookup_begin(b, given, dim_maxc(places, 1),
                     run_time_message(op->op, "the update does not lie within the cache"));
    Value *element = updated_element(b, op, y.index, start.index.at[0], wraps);
    return generate_end(b, y, lookup_end(b, start, element));
}
