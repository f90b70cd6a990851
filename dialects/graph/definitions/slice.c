/* Operators that cut tensors apart, join them, or give them a border. */
#include "dialects/graph/definitions/build.h"

#include <inttypes.h>

/* Exporters write the limits of int64_t for "to the end". No tensor is as long as this, and sums
 * with it do not overflow. */
static const int64_t beyond_any_size = INT64_C(1) << 62;

/* The positions `first + i * step` along an axis, for i below `count`. */
typedef struct Stretch {
    Dim first, count, step;
} Stretch;

static Dim slice_position(Dim position, Dim extent)
{
    if (position->low >= beyond_any_size)
        return extent;
    if (position->high <= -beyond_any_size)
        return dim_const(extent->ctx, -1);
    return wrap_negative(position, extent);
}

/* Each end is clamped only on the side where it matters, so that x[1:] and x[:-1] come out with the
 * same size. */
static Stretch slice_axis(Dim extent, Dim start, Dim end, int64_t step)
{
    /* A step beyond the whole axis takes one element at most, and as a factor it could overflow. */
    int64_t longest = extent->high < beyond_any_size ? extent->high : beyond_any_size - 1;
    if (step != 1 && step != -1 && (step > longest || step < -longest)) {
        Stretch all = slice_axis(extent, start, end, step > 0 ? 1 : -1);
        return (Stretch){all.first, dim_minc(all.count, 1), dim_const(extent->ctx, 1)};
    }
    start = slice_position(start, extent);
    end = slice_position(end, extent);
    Dim stride = dim_const(extent->ctx, step);
    if (step > 0) {
        end = dim_min(end, extent);
        Dim span = dim_min(dim_sub(end, start), end);
        return (Stretch){dim_maxc(start, 0), dim_maxc(dim_ceil_divc(span, step), 0), stride};
    }
    Dim first = dim_min(dim_maxc(start, 0), dim_addc(extent, -1));
    Dim span = dim_sub(first, dim_maxc(end, -1));
    return (Stretch){first, dim_maxc(dim_ceil_divc(span, -step), 0), stride};
}

static Value *take_stretches(Builder *b, Value *x, Ints axes, const Stretch *stretches)
{
    Shape shape = value_shape(x);
    for (int i = 0; i < axes.count; i++)
        shape.at[axes.at[i]] = stretches[i].count;
    Space y = generate_begin(b, shape);
    Index from = y.index;
    for (int i = 0; i < axes.count; i++) {
        Dim *at = &from.at[axes.at[i]];
        *at = dim_add(stretches[i].first, dim_mul(*at, stretches[i].step));
    }
    return generate_end(b, y, tile_load(b, x, from));
}

/* A start or an end, counted from the front and limited to [low, high]. */
static Value *load_position(Builder *b, Value *list, int entry, Dim extent, Value *low, Value *high)
{
    Value *given = load_entry(b, list, entry, ELEM_I64);
    Value *wrapped = with_size(b, ARITH_ADD, given, extent);
    Value *position = arith_select(b, with_number(b, ARITH_LT, given, 0), wrapped, given);
    return arith_binary(b, ARITH_MIN, arith_binary(b, ARITH_MAX, position, low), high);
}

/* A Stretch in scalars. */
typedef struct Measured {
    Value *first, *count, *step;
} Measured;

static Measured measure_slice(Builder *b, const SliceOp *op, int entry, Dim extent)
{
    Value *zero = arith_index(b, dim_const(b->ctx, 0)), *one = arith_int(b, zero->type, 1);
    Value *step = op->steps ? load_entry(b, op->steps, entry, ELEM_I64) : one;
    step =
        fail_unless(b, op->op, arith_binary(b, ARITH_NE, step, zero), step, "a step cannot be 0");
    Value *backward = arith_binary(b, ARITH_LT, step, zero);
    Value *low = arith_unary(b, ARITH_NEG, arith_cast(b, backward, ELEM_I64));
    Value *high = with_size(b, ARITH_ADD, low, extent);
    Value *start = load_position(b, op->starts, entry, extent, zero, high);
    Value *end = load_position(b, op->ends, entry, extent, low, high);
    Value *span = arith_binary(b, ARITH_SUB, end, start);
    span = arith_select(b, backward, arith_unary(b, ARITH_NEG, span), span);
    /* The least step has no magnitude in i64, so it is the quotient that loses its sign. */
    Value *further = arith_binary(b, ARITH_DIV, arith_binary(b, ARITH_SUB, span, one), step);
    Value *count = arith_binary(b, ARITH_ADD, arith_unary(b, ARITH_ABS, further), one);
    count = arith_select(b, arith_binary(b, ARITH_LT, zero, span), count, zero);
    step = arith_select(b, arith_binary(b, ARITH_LT, one, count), step, one);
    return (Measured){arith_binary(b, ARITH_MAX, start, zero), count, step};
}

/* Fills in the parts of the stretch that are NULL. */
static void settle_late_slice(Builder *b, const SliceOp *op, int entry, Dim extent, Stretch *s)
{
    if (!s->first) {
        Space space = size_begin(b);
        s->first = size_end(b, op->op, space, measure_slice(b, op, entry, extent).first, "a start");
    }
    if (!s->count) {
        Space space = size_begin(b);
        s->count = size_end(b, op->op, space, measure_slice(b, op, entry, extent).count, "a size");
    }
    if (!s->step) {
        Space space = size_begin(b);
        s->step = offset_end(b, op->op, space, measure_slice(b, op, entry, extent).step, "a step");
    }
}

/* As much of the stretch as follows from what is known. */
static Stretch known_slice_axis(Dim extent, Dim start, Dim end, Dim step)
{
    if (!step || !dim_is_const(step))
        return (Stretch){0};
    Stretch stretch = slice_axis(extent, start ? start : extent, end ? end : extent, step->number);
    return (Stretch){start ? stretch.first : NULL, start && end ? stretch.count : NULL,
                     stretch.step};
}

static bool read_slice(Builder *b, const SliceOp *op, Ints *axes, Stretch *stretches)
{
    Sizes starts, ends, steps = {0};
    if (!read_entries(b, op->op, op->starts, &starts) ||
        !read_entries(b, op->op, op->ends, &ends) ||
        !read_axes(b, op->op, op->axes, value_rank(op->x), starts.count, axes) ||
        (op->steps && !read_entries(b, op->op, op->steps, &steps)))
        return false;
    if (ends.count != starts.count || axes->count != starts.count ||
        (op->steps && steps.count != starts.count))
        return op_error(op->op,
                        "`ends`, `axes` and `steps` must each have %d entries, as `starts` "
                        "has",
                        starts.count);
    for (int i = 0; i < axes->count; i++) {
        Dim extent = value_shape(op->x).at[axes->at[i]];
        Dim step = op->steps ? steps.at[i] : dim_const(b->ctx, 1);
        if (step && dim_is(step, 0))
            return op_error(op->op, "a step cannot be 0");
        stretches[i] = known_slice_axis(extent, starts.at[i], ends.at[i], step);
        settle_late_slice(b, op, i, extent, &stretches[i]);
    }
    return true;
}

Value *expand_slice(Builder *b, const SliceOp *op)
{
    Ints axes;
    Stretch stretches[MAX_RANK];
    return read_slice(b, op, &axes, stretches) ? take_stretches(b, op->x, axes, stretches) : NULL;
}

static bool split_sizes(Builder *b, const SplitOp *op, Sizes *sizes)
{
    int count = op->op->result_count;
    if (op->split) {
        if (!read_counts(b, op->op, op->split, sizes))
            return false;
        return sizes->count == count ||
               op_error(op->op, "`split` has %d sizes for %d results", sizes->count, count);
    }
    if (op->has_num_outputs && op->num_outputs != count)
        return op_error(op->op, "`num_outputs` is %" PRId64 ", but there are %d results",
                        op->num_outputs, count);
    Dim extent = value_shape(op->x).at[op->axis], each = dim_ceil_divc(extent, count);
    Dim *at = ARENA_NEW(b->arena, Dim, count);
    for (int i = 0; i < count; i++)
        at[i] = each;
    if (op->has_num_outputs)
        at[count - 1] = dim_sub(extent, dim_mulc(each, count - 1));
    *sizes = (Sizes){count, at};
    return true;
}

bool expand_split(Builder *b, const SplitOp *op, Value **results)
{
    Sizes sizes;
    if (!split_sizes(b, op, &sizes))
        return false;
    Dim total = dim_const(b->ctx, 0);
    for (int i = 0; i < sizes.count; i++) {
        Stretch part = {total, sizes.at[i], dim_const(b->ctx, 1)};
        results[i] = take_stretches(b, op->x, (Ints){1, &op->axis}, &part);
        total = dim_add(total, sizes.at[i]);
    }
    return require_equal(b, op->op, total, value_shape(op->x).at[op->axis],
                         "parts that add up to %s do not fill axis %" PRId64 " of %s",
                         dim_string(total), op->axis, shape_string(b->ctx, value_shape(op->x)));
}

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

typedef enum PadMode { PAD_CONSTANT, PAD_EDGE, PAD_REFLECT, PAD_WRAP } PadMode;

static bool find_pad_mode(const PadOp *op, PadMode *mode)
{
    static const char *const names[] = {"constant", "edge", "reflect", "wrap"};
    for (*mode = PAD_CONSTANT; *mode <= PAD_WRAP; (*mode)++)
        if (!strcmp(op->mode, names[*mode]))
            return true;
    return op_error(op->op, "the mode must be constant, edge, reflect or wrap, not \"%s\"",
                    op->mode);
}

/* One axis of a Pad. Negative padding is cut off first, which leaves `kept` from `first` on. */
typedef struct Border {
    Dim before, first, kept;
} Border;

static Dim border_source(PadMode mode, Border border, Dim at)
{
    Dim position = dim_sub(at, border.before);
    if (mode == PAD_CONSTANT)
        return position;
    Dim offset = dim_sub(position, border.first), last = dim_addc(border.kept, -1);
    if (mode == PAD_EDGE)
        return dim_add(border.first, dim_min(dim_maxc(offset, 0), last));
    Dim period = dim_maxc(mode == PAD_WRAP ? border.kept : dim_mulc(last, 2), 1);
    Dim phase = dim_mod(offset, period);
    return dim_add(border.first, mode == PAD_WRAP ? phase : dim_min(phase, dim_sub(period, phase)));
}

/* Fills in the padding of an axis where it is NULL. That after the axis follows from its new size.
 */
static void settle_late_pads(Builder *b, const PadOp *op, int entry, Dim extent, Dim *before,
                             Dim *after)
{
    if (!*before) {
        Space space = size_begin(b);
        Value *given = load_entry(b, op->pads, entry, ELEM_I64);
        *before = offset_end(b, op->op, space, given, "an entry of `pads`");
    }
    if (!*after) {
        int axes = (int)value_shape(op->pads).at[0]->number / 2;
        Dim end = dim_add(extent, *before);
        Space space = size_begin(b);
        Value *size = with_size(b, ARITH_ADD, load_entry(b, op->pads, axes + entry, ELEM_I64), end);
        *after = dim_sub(size_end(b, op->op, space, size, "a padded size"), end);
    }
}

/* Gives the result's shape, and a border for each axis that has one. */
static bool read_borders(Builder *b, const PadOp *op, PadMode mode, Shape *shape, Border *borders)
{
    Sizes pads;
    Ints axes;
    *shape = value_shape(op->x);
    if (!read_entries(b, op->op, op->pads, &pads) ||
        !read_axes(b, op->op, op->axes, shape->rank, shape->rank, &axes))
        return false;
    if (pads.count != 2 * axes.count)
        return op_error(op->op, "`pads` has %d entries for %d axes", pads.count, axes.count);
    if (op->value && !dim_is(shape_count(b->ctx, value_shape(op->value)), 1))
        return op_error(op->op, "`value` must have one element, but is %s",
                        type_string(b->ctx, op->value->type));
    for (int i = 0; i < axes.count; i++) {
        Dim before = pads.at[i], after = pads.at[axes.count + i], *size = &shape->at[axes.at[i]];
        settle_late_pads(b, op, i, *size, &before, &after);
        if (dim_is(before, 0) && dim_is(after, 0))
            continue;
        Dim first = dim_maxc(dim_mulc(before, -1), 0);
        Dim kept = dim_add(dim_sub(*size, first), dim_minc(after, 0));
        borders[axes.at[i]] = (Border){before, first, kept};
        *size = dim_add(*size, dim_add(before, after));
        if (mode != PAD_CONSTANT &&
            !require_at_most(b, op->op, dim_minc(*size, 1), kept,
                             "axis %" PRId64 " has no element to repeat", axes.at[i]))
            return false;
    }
    return true;
}

Value *expand_pad(Builder *b, const PadOp *op)
{
    PadMode mode;
    Shape shape;
    Border borders[MAX_RANK] = {0};
    if (!find_pad_mode(op, &mode) || !read_borders(b, op, mode, &shape, borders))
        return NULL;
    Space y = generate_begin(b, shape);
    Index from = y.index;
    for (int d = 0; d < from.rank; d++)
        if (borders[d].before)
            from.at[d] = border_source(mode, borders[d], from.at[d]);
    if (mode != PAD_CONSTANT)
        return generate_end(b, y, tile_load(b, op->x, from));
    Value *fill = op->value ? tile_load(b, op->value, index_new(b->ctx, value_rank(op->value)))
                            : arith_int(b, type_scalar(b->ctx, value_elem(op->x)), 0);
    return generate_end(b, y, load_padded(b, op->x, from, fill));
}
