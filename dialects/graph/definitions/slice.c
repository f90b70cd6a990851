/* Slice and Split, which take evenly spaced positions along axes. */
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
