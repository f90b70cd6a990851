/* The operators that lists and Scan are rewritten to. Whether a list has any padding is read off
 * its types, so a list of equal tensors is a plain stack, and keeps their static sizes. */
#include "dialects/graph/definitions/lists.h"

#include "dialects/graph/definitions/build.h"

#include <inttypes.h>

static const char no_such_item[] = "a position is outside the sequence, or an optional is absent";

static Shape row_shape(const Value *x)
{
    return shape_slice(value_shape(x), 1, value_rank(x));
}

bool have_equal_rows(const Value *x, const Value *y)
{
    return shape_provably_equal(row_shape(x), row_shape(y));
}

static Value *zeros(Builder *b, Elem elem, Shape shape)
{
    Space y = generate_begin(b, shape);
    return generate_end(b, y, arith_int(b, type_scalar(b->ctx, elem), 0));
}

static Value *move_first_axis(Builder *b, Value *x, int axis)
{
    if (!x || !axis)
        return x;
    int64_t perm[MAX_RANK];
    for (int d = 0; d < value_rank(x); d++)
        perm[d] = d < axis ? d + 1 : d == axis ? 0 : d;
    return apply(b, GRAPH_TRANSPOSE, VALUES(x),
                 ATTRS({"perm", attr_ints(b->ctx, (Ints){value_rank(x), perm})}));
}

static Value *reshape_to(Builder *b, Value *x, Shape shape)
{
    Value *operand = build_shape(b, shape);
    return apply(b, GRAPH_RESHAPE, VALUES(x, operand), ATTRS({"allowzero", attr_int(b->ctx, 1)}));
}

Value *concat_rows(Builder *b, Value *x, int axis)
{
    Shape shape = row_shape(x);
    shape.at[axis] = dim_mul(shape.at[axis], value_shape(x).at[0]);
    return reshape_to(b, move_first_axis(b, x, axis), shape);
}

Value *expand_move_first_axis(Builder *b, const MoveFirstAxisOp *op)
{
    return move_first_axis(b, op->x, (int)op->axis);
}

Value *expand_common_size(Builder *b, const CommonSizeOp *op)
{
    if (op->axes.count != op->xs.count) {
        op_error(op->op, "has %d axes for %d operands", op->axes.count, op->xs.count);
        return NULL;
    }
    Dim common = NULL;
    for (int i = 0; i < op->xs.count; i++) {
        int64_t axis = op->axes.at[i];
        if (!require_axis(op->op, value_rank(op->xs.at[i]), &axis))
            return NULL;
        Dim size = value_shape(op->xs.at[i]).at[axis];
        if (i && !require_equal(b, op->op, common, size,
                                "the scanned axes have the sizes %s and %s, but must have the same",
                                dim_string(common), dim_string(size)))
            return NULL;
        common = i ? simpler_size(common, size) : size;
    }
    return build_size(b, common);
}

static bool require_rows(const Op *op, const Value *x, const Value *other)
{
    if (!value_rank(x))
        return op_error(op, "a scalar has no rows");
    return value_rank(other) == value_rank(x) ||
           op_error(op,
                    "the sequence holds tensors of the ranks %d and %d, but must have just one "
                    "since it is not known which is where",
                    value_rank(x) - 1, value_rank(other) - 1);
}

/* Combines the sizes of the operands' rows, after a first size of 0. */
static bool combine_sizes(const Op *op, Values xs, Dim (*combine)(Dim a, Dim b), Shape *shape)
{
    *shape = value_shape(xs.at[0]);
    shape->at[0] = dim_const(op->ctx, 0);
    for (int i = 0; i < xs.count; i++) {
        if (!require_rows(op, xs.at[0], xs.at[i]))
            return false;
        for (int d = 1; d < shape->rank; d++)
            shape->at[d] = combine(shape->at[d], value_shape(xs.at[i]).at[d]);
    }
    return true;
}

Value *expand_list_join(Builder *b, const ListJoinOp *op)
{
    Shape largest;
    if (!combine_sizes(op->op, op->rows, dim_max, &largest))
        return NULL;
    Value **padded = ARENA_NEW(b->arena, Value *, op->rows.count);
    for (int i = 0; i < op->rows.count; i++) {
        Value *x = padded[i] = op->rows.at[i];
        largest.at[0] = value_shape(x).at[0];
        if (shape_provably_equal(largest, value_shape(x)))
            continue;
        Space y = generate_begin(b, largest);
        Value *zero = arith_int(b, type_scalar(b->ctx, value_elem(x)), 0);
        padded[i] = generate_end(b, y, load_padded(b, x, y.index, zero));
    }
    return apply(b, GRAPH_CONCAT, (Values){op->rows.count, padded},
                 ATTRS({"axis", attr_int(b->ctx, 0)}));
}

Value *expand_list_floor(Builder *b, const ListFloorOp *op)
{
    Shape least;
    return combine_sizes(op->op, op->xs, dim_min, &least)
               ? zeros(b, value_elem(op->xs.at[0]), least)
               : NULL;
}

Value *expand_list_position(Builder *b, const ListPositionOp *op)
{
    if (!require_single(b, op->op, 0) || !require_single(b, op->op, 1))
        return NULL;
    Space y = generate_begin(b, (Shape){0});
    Value *count = load_single(b, op->count, ELEM_I64);
    Value *given = load_single(b, op->position, ELEM_I64);
    Value *is_negative = arith_binary(b, ARITH_LT, given, arith_int(b, given->type, 0));
    Value *position = arith_select(b, is_negative, arith_binary(b, ARITH_ADD, given, count), given);
    Value *is_inside = arith_binary(b, op->beyond ? ARITH_LE : ARITH_LT, position, count);
    position = arith_select(b, is_inside, position, arith_int(b, given->type, -1));
    return generate_end(b, y,
                        arith_check(b, position, dim_const(b->ctx, LARGEST_SIZE),
                                    run_time_message(op->op, no_such_item)));
}

Value *expand_list_reorder(Builder *b, const ListReorderOp *op)
{
    if (!require_rows(op->op, op->rows, op->rows) || !require_single(b, op->op, 1))
        return NULL;
    Dim count = value_shape(op->rows).at[0], last = dim_addc(count, -1);
    Space order = generate_begin(b, SHAPE(op->erase ? dim_maxc(last, 0) : count));
    Value *position = load_single(b, op->position, ELEM_I64);
    Value *here = arith_index(b, order.index.at[0]);
    Value *from = arith_index(b, dim_addc(order.index.at[0], op->erase ? 1 : -1));
    if (!op->erase) {
        Value *is_new = arith_binary(b, ARITH_EQ, here, position);
        from = arith_select(b, is_new, arith_index(b, last), from);
    }
    from = arith_select(b, arith_binary(b, ARITH_LT, here, position), here, from);
    return apply(b, GRAPH_GATHER, VALUES(op->rows, generate_end(b, order, from)), NO_ATTRS);
}

/* The operands of an operator that reads a list. */
typedef struct Packed {
    const Op *op;
    Value *rows, *sizes, *floor;
} Packed;

static bool check_packed(Builder *b, Packed list)
{
    if (!require_rows(list.op, list.rows, list.floor ? list.floor : list.rows))
        return false;
    if (!list.sizes && !list.floor)
        return true;
    return (list.sizes && list.floor && value_rank(list.sizes) == 2 &&
            dim_is(value_shape(list.sizes).at[1], value_rank(list.rows) - 1)) ||
           op_error(list.op, "needs a `floor`, and `sizes` with a column for each axis of %s",
                    shape_string(b->ctx, row_shape(list.rows)));
}

static bool is_padded(Packed list, int axis)
{
    return list.floor &&
           !dim_provably_equal(row_shape(list.floor).at[axis], row_shape(list.rows).at[axis]);
}

static Value *gather(Builder *b, Value *x, Value *index, int axis)
{
    return apply(b, GRAPH_GATHER, VALUES(x, index), ATTRS({"axis", attr_int(b->ctx, axis)}));
}

static Value *sizes_along(Builder *b, Packed list, int axis)
{
    return gather(b, list.sizes, build_size(b, dim_const(b->ctx, axis)), 1);
}

/* A reduction of all of `counts`, as a size. NULL after a diagnostic. */
static Dim reduced_size(Builder *b, const Op *op, int code, Value *counts)
{
    Value *count = apply(b, code, VALUES(counts), NO_ATTRS);
    return count ? run_time_size(b, op, count) : NULL;
}

/* The part of `x` that starts at the origin. */
static Value *crop(Builder *b, const Op *op, Value *x, Shape shape)
{
    if (shape_provably_equal(shape, value_shape(x)))
        return x;
    for (int d = 0; d < shape.rank; d++)
        if (!require_at_most(b, op, shape.at[d], value_shape(x).at[d], "`sizes` exceeds the rows"))
            return NULL;
    Space y = generate_begin(b, shape);
    return generate_end(b, y, tile_load(b, x, y.index));
}

static Dim item_size(Builder *b, Packed list, Value *position, int axis)
{
    Sizes table, row;
    if (known_sizes(b->arena, list.sizes, &table) && known_sizes(b->arena, position, &row) &&
        dim_is_const(row.at[0]) && row.at[0]->number >= 0 &&
        row.at[0]->number < value_shape(list.sizes).at[0]->number)
        return table.at[row.at[0]->number * (value_rank(list.rows) - 1) + axis];
    Value *size = gather(b, sizes_along(b, list, axis), position, 0);
    return size ? run_time_size(b, list.op, size) : NULL;
}

static Value *item_at(Builder *b, Packed list, Value *position)
{
    Shape shape = row_shape(list.rows);
    /* A list may be empty in the first round of a loop, and be read only in later ones. */
    if (dim_is(value_shape(list.rows).at[0], 0))
        return gather(
            b, zeros(b, value_elem(list.rows), shape_concat(SHAPE(dim_const(b->ctx, 1)), shape)),
            position, 0);
    if (!require_at_most(b, list.op, dim_const(b->ctx, 1), value_shape(list.rows).at[0], "%s",
                         no_such_item))
        return NULL;
    for (int d = 0; d < shape.rank; d++)
        if (is_padded(list, d) && !(shape.at[d] = item_size(b, list, position, d)))
            return NULL;
    Value *row = gather(b, list.rows, position, 0);
    return row ? crop(b, list.op, row, shape) : NULL;
}

Value *expand_list_item(Builder *b, const ListItemOp *op)
{
    Packed list = {op->op, op->rows, op->sizes, op->floor};
    if (value_rank(op->position)) {
        op_error(op->op, "`position` must be a scalar");
        return NULL;
    }
    return check_packed(b, list) ? item_at(b, list, op->position) : NULL;
}

/* The rows, cut to the size that the items must have in common along all axes but one. */
static Value *crop_to_common(Builder *b, Packed list, int64_t but)
{
    Shape shape = value_shape(list.rows);
    for (int d = 0; d + 1 < shape.rank; d++) {
        if (d == but || !is_padded(list, d))
            continue;
        Value *sizes = sizes_along(b, list, d);
        Dim least = reduced_size(b, list.op, GRAPH_REDUCEMIN, sizes);
        Dim most = reduced_size(b, list.op, GRAPH_REDUCEMAX, sizes);
        if (!least || !most ||
            !require_equal(b, list.op, least, most,
                           "the tensors of the sequence differ in the size of axis %d", d))
            return NULL;
        shape.at[d + 1] = most;
    }
    return crop(b, list.op, list.rows, shape);
}

/* The positions along the axis of concat_rows that are not padding. Each is one after the last,
 * plus the padding of the items that end there. */
static Value *positions_of_items(Builder *b, Packed list, int axis)
{
    Value *lengths = sizes_along(b, list, axis), *first = build_size(b, dim_const(b->ctx, 0));
    Dim total = reduced_size(b, list.op, GRAPH_REDUCESUM, lengths);
    if (!total)
        return NULL;
    Value *room = build_size(b, row_shape(list.rows).at[axis]);
    Value *padding = apply(b, GRAPH_SUB, VALUES(room, lengths), NO_ATTRS);
    Value *ends = apply(b, GRAPH_CUMSUM, VALUES(lengths, first), NO_ATTRS);
    Space ones = generate_begin(b, SHAPE(dim_addc(total, 1)));
    Value *steps = generate_end(b, ones, arith_index(b, dim_minc(ones.index.at[0], 1)));
    steps = apply(b, GRAPH_SCATTERELEMENTS, VALUES(steps, ends, padding),
                  ATTRS({"reduction", attr_string(b->ctx, "add")}));
    Value *positions = apply(b, GRAPH_CUMSUM, VALUES(steps, first), NO_ATTRS);
    return positions ? crop(b, list.op, positions, SHAPE(total)) : NULL;
}

Value *expand_list_concat(Builder *b, const ListConcatOp *op)
{
    Packed list = {op->op, op->rows, op->sizes, op->floor};
    int64_t axis = op->axis;
    if (!check_packed(b, list) ||
        !require_axis(op->op, value_rank(op->rows) - !op->new_axis, &axis) ||
        !require_at_most(b, op->op, dim_const(b->ctx, 1), value_shape(op->rows).at[0],
                         "the sequence is empty"))
        return NULL;
    Value *rows = crop_to_common(b, list, op->new_axis ? -1 : axis);
    if (!rows || op->new_axis)
        return move_first_axis(b, rows, (int)axis);
    Value *joined = concat_rows(b, rows, (int)axis);
    return is_padded(list, (int)axis)
               ? gather(b, joined, positions_of_items(b, list, (int)axis), (int)axis)
               : joined;
}

/* How an axis is cut: into parts of the size `each`, or else by two lists. */
typedef struct Cuts {
    Dim extent, count, least, most, each;
    Value *starts, *lengths;
} Cuts;

static Dim size_of_each(Builder *b, const ListSplitOp *op)
{
    Sizes known;
    if (!op->split)
        return dim_const(b->ctx, 1);
    return known_sizes(b->arena, op->split, &known)
               ? known.at[0]
               : run_time_size(b, op->op, apply_cast(b, op->split, ELEM_I64));
}

static bool cut_evenly(Builder *b, const ListSplitOp *op, Dim each, Cuts *cuts)
{
    if (!each ||
        !require_at_most(b, op->op, dim_const(b->ctx, 1), each, "`split` must be positive"))
        return false;
    cuts->each = cuts->least = cuts->most = dim_maxc(each, 1);
    cuts->count = dim_ceil_div(cuts->extent, cuts->each);
    if (!dim_is(dim_mod(cuts->extent, cuts->each), 0)) {
        cuts->most = dim_min(cuts->each, cuts->extent);
        cuts->least =
            dim_min(cuts->most, dim_addc(dim_mod(dim_addc(cuts->extent, -1), cuts->each), 1));
    }
    return true;
}

static bool require_filled(Builder *b, const ListSplitOp *op, Dim total)
{
    return require_equal(b, op->op, total, value_shape(op->x).at[op->axis],
                         "the parts do not fill axis %" PRId64 " of %s", op->axis,
                         shape_string(b->ctx, value_shape(op->x)));
}

/* The size that all parts have, if a ConstantOfShape gives them, as in PyTorch's repeat_interleave.
 */
static Dim repeated_size(Context *ctx, const Value *split)
{
    const Attr *fill = op_is(split->op, GRAPH_CONSTANTOFSHAPE) ? op_attr(split->op, "value") : NULL;
    bool is_known = fill && fill->splat && attr_tensor_element(fill, 0).i > 0;
    return is_known ? dim_const(ctx, attr_tensor_element(fill, 0).i) : NULL;
}

static bool cut_by_list(Builder *b, const ListSplitOp *op, Cuts *cuts)
{
    cuts->count = value_shape(op->split).at[0];
    if ((cuts->each = cuts->least = cuts->most = repeated_size(b->ctx, op->split)))
        return require_filled(b, op, dim_mul(cuts->count, cuts->each));
    cuts->lengths = apply_cast(b, op->split, ELEM_I64);
    Dim total = cuts->least = cuts->most = dim_const(b->ctx, 0);
    Sizes known;
    if (known_sizes(b->arena, op->split, &known)) {
        Dim *starts = ARENA_NEW(b->arena, Dim, known.count);
        for (int i = 0; i < known.count; i++) {
            starts[i] = total;
            total = dim_add(total, known.at[i]);
            cuts->least = i ? dim_min(cuts->least, known.at[i]) : known.at[i];
            cuts->most = i ? dim_max(cuts->most, known.at[i]) : known.at[i];
        }
        if (total->kind == DIM_OVERFLOW)
            return op_error(op->op, "the sum of `split` overflows");
        cuts->starts = build_sizes(b, cuts->lengths->type, (Sizes){known.count, starts});
    } else {
        cuts->least = reduced_size(b, op->op, GRAPH_REDUCEMIN, cuts->lengths);
        cuts->most = reduced_size(b, op->op, GRAPH_REDUCEMAX, cuts->lengths);
        total = reduced_size(b, op->op, GRAPH_REDUCESUM, cuts->lengths);
        Value *axis = build_size(b, dim_const(b->ctx, 0));
        cuts->starts = apply(b, GRAPH_CUMSUM, VALUES(cuts->lengths, axis),
                             ATTRS({"exclusive", attr_int(b->ctx, 1)}));
    }
    return cuts->starts && cuts->least && cuts->most && total &&
           require_at_most(b, op->op, dim_const(b->ctx, 0), cuts->least,
                           "`split` has a negative size") &&
           require_filled(b, op, total);
}

/* A short part is padded with what follows it, or with the last element. */
static Value *split_rows(Builder *b, const ListSplitOp *op, const Cuts *cuts, Shape largest)
{
    Space y = generate_begin(b, shape_concat(SHAPE(cuts->count), largest)), start = {0};
    Index from = shape_slice(y.index, 1, y.index.rank);
    if (cuts->starts)
        start = lookup_begin(b, tile_load(b, cuts->starts, SHAPE(y.index.at[0])),
                             dim_addc(cuts->extent, 1),
                             run_time_message(op->op, "a part starts outside the tensor"));
    Dim *at = &from.at[op->axis];
    *at = dim_add(*at, cuts->starts ? start.index.at[0] : dim_mul(y.index.at[0], cuts->each));
    if (cuts->least != cuts->most)
        *at = dim_min(*at, dim_addc(cuts->extent, -1));
    Value *element = tile_load(b, op->x, from);
    return generate_end(b, y, cuts->starts ? lookup_end(b, start, element) : element);
}

/* The shapes of the parts. `axis` is -1 if they have lost it. */
static Value *split_sizes(Builder *b, const Cuts *cuts, Shape largest, int64_t axis)
{
    Value *shape = build_shape(b, largest);
    Space y = generate_begin(b, SHAPE(cuts->count, dim_const(b->ctx, largest.rank)));
    Dim part = y.index.at[0];
    Value *length =
        cuts->lengths
            ? tile_load(b, cuts->lengths, SHAPE(part))
            : arith_index(b, dim_min(cuts->each, dim_sub(cuts->extent, dim_mul(part, cuts->each))));
    Value *column = arith_index(b, y.index.at[1]);
    Value *is_cut = arith_binary(b, ARITH_EQ, column, arith_int(b, column->type, axis));
    Value *whole = largest.rank ? tile_load(b, shape, SHAPE(y.index.at[1])) : length;
    return generate_end(b, y, arith_select(b, is_cut, length, whole));
}

Value *expand_list_split(Builder *b, const ListSplitOp *op)
{
    Shape shape = value_shape(op->x);
    int axis = (int)op->axis, split_rank = op->split ? value_rank(op->split) : 0;
    if (split_rank > 1) {
        op_error(op->op, "`split` must be a size or a list, not %s",
                 type_string(b->ctx, op->split->type));
        return NULL;
    }
    Cuts cuts = {.extent = shape.at[axis]};
    if (!require_result_rank(op->op, shape.rank + 1) ||
        !(split_rank ? cut_by_list(b, op, &cuts) : cut_evenly(b, op, size_of_each(b, op), &cuts)))
        return NULL;
    shape.at[axis] = op->part == LIST_FLOOR ? cuts.least : cuts.most;
    bool loses_axis = !op->keepdims && !split_rank && dim_is(cuts.each, 1);
    Shape item = loses_axis ? shape_concat(shape_slice(shape, 0, axis),
                                           shape_slice(shape, axis + 1, shape.rank))
                            : shape;
    switch (op->part) {
    case LIST_ROWS:
        return reshape_to(b, split_rows(b, op, &cuts, shape),
                          shape_concat(SHAPE(cuts.count), item));
    case LIST_SIZES: return split_sizes(b, &cuts, item, loses_axis ? -1 : axis);
    case LIST_FLOOR:
        return zeros(b, value_elem(op->x), shape_concat(SHAPE(dim_const(b->ctx, 0)), item));
    default: return build_size(b, cuts.count);
    }
}
