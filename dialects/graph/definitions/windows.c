/* Convolution and pooling, which slide a window over the axes after the batch and the channels.
 * They spell their geometry with the same attributes, so one function reads it for all. */
#include "dialects/graph/definitions/windows.h"

#include "dialects/graph/definitions/extremes.h"

#include <inttypes.h>

/* Each list has an entry for each spatial axis. */
typedef struct Window {
    int rank;
    int64_t strides[MOST_SPATIAL], dilations[MOST_SPATIAL];
    Shape input, taps, before, after, output;
} Window;

bool read_list(const Op *op, const char *name, int count, int64_t least, int64_t *list)
{
    Ints given = op_ints(op, name);
    if (given.count && given.count != count)
        return op_error(op, "`%s` has %d entries, but must have %d", name, given.count, count);
    for (int i = 0; i < count; i++) {
        list[i] = given.count ? given.at[i] : least;
        if (list[i] < least || list[i] > LARGEST_STEP)
            return op_error(op, "`%s` holds %" PRId64 ", which is outside [%" PRId64 ", %d]", name,
                            list[i], least, LARGEST_STEP);
    }
    return true;
}

bool require_few_axes(const Op *op, int count)
{
    return count <= MOST_SPATIAL ||
           op_unsupported(op, "the window has %d axes, but at most %d are supported", count,
                          MOST_SPATIAL);
}

int read_auto_pad(const Op *op)
{
    if (!*op_string(op, "auto_pad"))
        return PAD_NOTSET;
    return require_one_of(op, "auto_pad", WORDS("NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"));
}

/* From a window's first tap to just after its last. */
static Dim reach(const Window *w, int axis)
{
    return dim_addc(dim_mulc(dim_addc(w->taps.at[axis], -1), w->dilations[axis]), 1);
}

/* Pads just enough for a window at every stride. An odd element goes after if `upper`. */
static void pad_to_same(Window *w, int axis, bool upper)
{
    Dim size = w->input.at[axis], count = dim_ceil_divc(size, w->strides[axis]);
    Dim covered = dim_add(dim_mulc(dim_addc(count, -1), w->strides[axis]), reach(w, axis));
    Dim total = dim_maxc(dim_sub(covered, size), 0), half = dim_divc(total, 2);
    shape_append(&w->before, upper ? half : dim_sub(total, half));
    shape_append(&w->after, upper ? dim_sub(total, half) : half);
    shape_append(&w->output, count);
}

/* With `round_up`, a last window may hang over the padding, if it starts before the input ends. */
static void pad_as_given(Window *w, int axis, int64_t before, int64_t after, bool round_up)
{
    Dim end = dim_addc(w->input.at[axis], before);
    Dim slack = dim_sub(dim_addc(end, after), reach(w, axis));
    int64_t stride = w->strides[axis];
    Dim count = dim_addc(round_up ? dim_ceil_divc(slack, stride) : dim_divc(slack, stride), 1);
    shape_append(&w->before, dim_const(end->ctx, before));
    shape_append(&w->after, dim_const(end->ctx, after));
    shape_append(&w->output, round_up ? dim_min(count, dim_ceil_divc(end, stride)) : count);
}

static bool read_window(Builder *b, const Op *op, Shape taps, Window *w)
{
    Shape x = value_shape(op_operand(op, 0));
    if (taps.rank < 1 || x.rank != FIRST_SPATIAL + taps.rank)
        return op_error(op, "a window of %s does not fit %s as [batch, channels, 1 to 3 axes]",
                        shape_string(b->ctx, taps), shape_string(b->ctx, x));
    if (!require_few_axes(op, taps.rank))
        return false;
    *w = (Window){.rank = taps.rank, .input = shape_slice(x, FIRST_SPATIAL, x.rank), .taps = taps};
    int64_t pads[2 * MOST_SPATIAL];
    if (!read_list(op, "strides", w->rank, 1, w->strides) ||
        !read_list(op, "dilations", w->rank, 1, w->dilations) ||
        !read_list(op, "pads", 2 * w->rank, 0, pads))
        return false;

    int mode = read_auto_pad(op);
    if (mode < 0)
        return false;
    if (mode == PAD_VALID)
        memset(pads, 0, sizeof pads);
    const char *problem = arena_printf(b->arena, "a window of %s does not fit into %s",
                                       shape_string(b->ctx, taps), shape_string(b->ctx, x));
    for (int d = 0; d < w->rank; d++) {
        if (mode >= PAD_SAME_UPPER)
            pad_to_same(w, d, mode == PAD_SAME_UPPER);
        else
            pad_as_given(w, d, pads[d], pads[w->rank + d], attr_get_int(op->attrs, "ceil_mode", 0));
        if (!require_at_most(b, op, dim_const(b->ctx, 1), taps.at[d], "%s", problem) ||
            !require_at_most(b, op, dim_const(b->ctx, 0), w->output.at[d], "%s", problem))
            return false;
    }
    return true;
}

static bool check_conv(Builder *b, const ConvOp *op)
{
    Shape x = value_shape(op->x), w = value_shape(op->w);
    const char *problem =
        arena_printf(b->arena, "an input of %s does not fit weights of %s with `group` %" PRId64,
                     shape_string(b->ctx, x), shape_string(b->ctx, w), op->group);
    if (x.rank != w.rank || x.rank <= FIRST_SPATIAL || op->group < 1)
        return op_error(op->op, "%s", problem);
    if (!require_equal(b, op->op, x.at[1], dim_mulc(w.at[1], op->group), "%s", problem) ||
        !require_equal(b, op->op, dim_modc(w.at[0], op->group), dim_const(b->ctx, 0), "%s",
                       problem))
        return false;

    const char *other_taps = "`kernel_shape` does not agree with weights of";
    if (op->kernel_shape.count && op->kernel_shape.count != w.rank - FIRST_SPATIAL)
        return op_error(op->op, "%s %s", other_taps, shape_string(b->ctx, w));
    for (int d = 0; d < op->kernel_shape.count; d++)
        if (!require_equal(b, op->op, w.at[FIRST_SPATIAL + d],
                           dim_const(b->ctx, op->kernel_shape.at[d]), "%s %s", other_taps,
                           shape_string(b->ctx, w)))
            return false;
    if (!op->b)
        return true;
    problem = arena_printf(b->arena, "a bias of %s does not fit weights of %s",
                           shape_string(b->ctx, value_shape(op->b)), shape_string(b->ctx, w));
    return require_same_shape(b, op->op, value_shape(op->b), SHAPE(w.at[0]), problem);
}

static void fill_with_tensor(Builder *b, Op *anchor, int region, Value *x, Shape extents)
{
    Value *element = load_widened(b, x, anchor_region_begin(b, anchor, region, extents));
    region_end(b, VALUES(element));
}

Value *expand_conv(Builder *b, const ConvOp *op)
{
    Shape x = value_shape(op->x), weights = value_shape(op->w);
    Window w;
    if (!check_conv(b, op) ||
        !read_window(b, op->op, shape_slice(weights, FIRST_SPATIAL, weights.rank), &w))
        return NULL;
    Op *anchor = anchor_create(b, TILE_CONV,
                               ATTRS({"strides", attr_ints(b->ctx, (Ints){w.rank, w.strides})},
                                     {"dilations", attr_ints(b->ctx, (Ints){w.rank, w.dilations})},
                                     {"pads", attr_dims(b->ctx, w.before)},
                                     {"groups", attr_int(b->ctx, op->group)}));
    x.at[1] = dim_mulc(weights.at[1], op->group);
    fill_with_tensor(b, anchor, ANCHOR_INPUT, op->x, x);
    fill_with_tensor(b, anchor, ANCHOR_WEIGHTS, op->w, weights);
    Value *sums = anchor_finish(b, anchor, shape_concat(SHAPE(x.at[0], weights.at[0]), w.output));
    if (!op->b)
        return apply_cast(b, sums, value_elem(op->x));

    Space y = generate_begin(b, value_shape(sums));
    Value *sum = tile_load(b, sums, y.index);
    Value *biased = arith_binary(b, ARITH_ADD, sum, load_widened(b, op->b, SHAPE(y.index.at[1])));
    return generate_end(b, y, arith_cast(b, biased, value_elem(op->x)));
}

/* Reads the window, and opens the generate of the result. */
static bool pool_begin(Builder *b, const Op *op, Window *w, Space *y)
{
    if (!require_few_axes(op, op_ints(op, "kernel_shape").count) ||
        !read_window(b, op, op_index(op, "kernel_shape"), w))
        return false;
    Shape planes = shape_slice(value_shape(op_operand(op, 0)), 0, FIRST_SPATIAL);
    *y = generate_begin(b, shape_concat(planes, w->output));
    return true;
}

/* Where the window of the result's element `at` has its first tap. */
static Dim window_start(const Window *w, int axis, Index at)
{
    return dim_sub(dim_mulc(at.at[FIRST_SPATIAL + axis], w->strides[axis]), w->before.at[axis]);
}

/* Where that window has the tap `tap`, which may be in the padding. */
static Index tap_index(const Window *w, Index at, Index tap)
{
    Index from = shape_slice(at, 0, FIRST_SPATIAL);
    for (int d = 0; d < w->rank; d++)
        shape_append(&from, dim_add(window_start(w, d, at), dim_mulc(tap.at[d], w->dilations[d])));
    return from;
}

static Value *reduce_window(Builder *b, Value *x, const Window *w, Index at, ReduceKind kind)
{
    Space taps = reduce_begin(b, kind, w->taps);
    Index from = tap_index(w, at, taps.index);
    Elem elem = value_elem(x);
    Value *neutral = arith_constant(b, type_scalar(b->ctx, elem), reduce_identity(kind, elem));
    return reduce_end(b, taps, arith_cast(b, load_padded(b, x, from, neutral), widened(elem)));
}

/* Takes a row-major place in the input to the one where each channel is in column-major order. */
static Value *transpose_place(Builder *b, const Window *w, Value *place)
{
    Value *area = arith_index(b, shape_count(b->ctx, w->input));
    Value *transposed = arith_binary(b, ARITH_DIV, place, area);
    for (int d = w->rank - 1; d >= 0; d--) {
        Value *size = arith_index(b, w->input.at[d]);
        Value *start = arith_binary(b, ARITH_MUL, transposed, size);
        transposed = arith_binary(b, ARITH_ADD, start, arith_binary(b, ARITH_REM, place, size));
        place = arith_binary(b, ARITH_DIV, place, size);
    }
    return transposed;
}

/* A window that lies wholly in the padding gets the place just past the end of the input. */
static Value *locate_peaks(Builder *b, const MaxPoolOp *op, const Window *w, Value *peaks)
{
    Shape shape = value_shape(op->x), margins = {0};
    Space y = generate_begin(b, value_shape(peaks));
    Value *peak = tile_load(b, peaks, y.index);
    Value *nowhere = arith_index(b, shape_count(b->ctx, shape));
    Space taps = reduce_begin(b, REDUCE_MIN, w->taps);
    Index from = tap_index(w, y.index, taps.index);
    for (int d = FIRST_SPATIAL; d < shape.rank; d++) {
        shape_append(&margins, from.at[d]);
        shape_append(&margins, dim_below(from.at[d], shape.at[d]));
    }
    Op *inside = choice_begin(b, margins);
    Dim here = index_linearize(b->ctx, from, shape);
    choice_else(b, inside, place_if_extreme(b, tile_load(b, op->x, from), peak, here, nowhere));
    Value *place = reduce_end(b, taps, choice_end(b, inside, nowhere));
    return generate_end(b, y, op->storage_order ? transpose_place(b, w, place) : place);
}

bool expand_max_pool(Builder *b, const MaxPoolOp *op, Value **results)
{
    Window w;
    Space y;
    if (!pool_begin(b, op->op, &w, &y))
        return false;
    Value *peak = reduce_window(b, op->x, &w, y.index, REDUCE_MAX);
    results[0] = generate_end(b, y, arith_cast(b, peak, value_elem(op->x)));
    if (op->op->result_count > 1)
        results[1] = locate_peaks(b, op, &w, results[0]);
    return true;
}

/* How many taps along an axis fall on the input, or on it and its padding. As in PyTorch and ONNX
 * Runtime, what `ceil_mode` lets hang over the padding never counts. */
static Dim taps_inside(const Window *w, int axis, Index at, bool with_padding)
{
    Dim start = window_start(w, axis, at);
    Dim to_begin = dim_mulc(start, -1), to_end = dim_sub(w->input.at[axis], start);
    if (with_padding) {
        to_begin = dim_sub(to_begin, w->before.at[axis]);
        to_end = dim_add(to_end, w->after.at[axis]);
    }
    Dim first = dim_maxc(dim_ceil_divc(to_begin, w->dilations[axis]), 0);
    Dim end = dim_min(dim_ceil_divc(to_end, w->dilations[axis]), w->taps.at[axis]);
    return dim_maxc(dim_sub(end, first), 0);
}

Value *expand_average_pool(Builder *b, const AveragePoolOp *op)
{
    Window w;
    Space y;
    if (!pool_begin(b, op->op, &w, &y))
        return NULL;
    Value *sum = reduce_window(b, op->x, &w, y.index, REDUCE_ADD);
    Dim taps = dim_const(b->ctx, 1);
    for (int d = 0; d < w.rank; d++)
        taps = dim_mul(taps, taps_inside(&w, d, y.index, op->count_include_pad));
    Value *count = size_as(b, taps, value_elem(sum));
    Value *mean = arith_binary(b, ARITH_DIV, sum, count);
    return generate_end(b, y, arith_cast(b, mean, value_elem(op->x)));
}

Value *expand_lp_pool(Builder *b, const LpPoolOp *op)
{
    Space each = generate_begin(b, value_shape(op->x));
    Value *size = arith_unary(b, ARITH_ABS, load_widened(b, op->x, each.index));
    Value *power = arith_binary(b, ARITH_POW, size, arith_int(b, size->type, op->p));
    Value *powers = generate_end(b, each, power);
    Window w;
    Space y;
    if (!pool_begin(b, op->op, &w, &y))
        return NULL;
    Value *sum = reduce_window(b, powers, &w, y.index, REDUCE_ADD);
    Value *norm = arith_binary(b, ARITH_POW, sum, arith_float(b, sum->type, 1 / (double)op->p));
    return generate_end(b, y, arith_cast(b, norm, value_elem(op->x)));
}
