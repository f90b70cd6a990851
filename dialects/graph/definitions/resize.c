/* Resizing, one axis after another. Where a result's element lies in the input is a fraction of two
 * dimensions, so rounding it is exact, and is index arithmetic that fusion can see through. Only a
 * crop by a region, which is tensor data, has coordinates in floats. */
#include "dialects/graph/definitions/sampling.h"

#include <math.h>

typedef enum Transform {
    HALF_PIXEL,
    HALF_PIXEL_SYMMETRIC,
    PYTORCH_HALF_PIXEL,
    ALIGN_CORNERS,
    ASYMMETRIC,
    TF_HALF_PIXEL,
    CROP,
} Transform;

typedef enum Rounding { PREFER_FLOOR, PREFER_CEIL, FLOOR, CEIL, BY_SCALE } Rounding;
typedef enum Policy { STRETCH, NOT_LARGER, NOT_SMALLER } Policy;

static const double largest_scale = 0x1p20;
/* The terms of convergents grow at least as Fibonacci's numbers do, so this many pin down any f32.
 */
enum { MOST_CONVERGENTS = 21 };

typedef struct Fraction {
    Dim over, under;
} Fraction;

typedef struct Axis {
    int number;
    int entry; /* its place in the lists of scales, sizes and bounds */
    Dim from, to;
    Fraction scale;
} Axis;

typedef struct Resizing {
    const ResizeOp *op;
    Filter filter;
    Transform transform;
    Rounding rounding;
    bool late; /* some scale or size depends on data */
    int count;
    Axis axes[MAX_RANK];
} Resizing;

/* The first convergent that rounds to `scale`: whoever wrote 0.7 meant 7 / 10, not a bit less. */
static Fraction simplest_fraction(Context *ctx, double scale)
{
    double over = floor(scale), under = 1, last_over = 1, last_under = 0, rest = scale - over;
    while ((float)(over / under) != (float)scale) {
        double whole = floor(1 / rest);
        double next_over = whole * over + last_over, next_under = whole * under + last_under;
        rest = 1 / rest - whole;
        last_over = over;
        last_under = under;
        over = next_over;
        under = next_under;
    }
    return (Fraction){dim_const(ctx, (int64_t)over), dim_const(ctx, (int64_t)under)};
}

/* The same while the engine runs: a table of [entry, (over, under)]. */
static Value *simplest_fractions(Builder *b, const ResizeOp *op)
{
    Space y = generate_begin(b, shape_concat(value_shape(op->scales), SHAPE(dim_const(b->ctx, 2))));
    Value *scale = tile_load(b, op->scales, SHAPE(y.index.at[0]));
    Value *rest = arith_cast(b, scale, ELEM_F64), *one = arith_float(b, rest->type, 1);
    Value *zero = arith_float(b, rest->type, 0), *terms[] = {one, zero}, *last[] = {zero, one};
    Value *found = arith_int(b, type_scalar(b->ctx, ELEM_BOOL), 0);
    for (int step = 0; step < MOST_CONVERGENTS; step++) {
        Value *whole = arith_unary(b, ARITH_FLOOR, rest);
        for (int i = 0; i < 2; i++) {
            Value *next = arith_select(b, found, terms[i], arith_fma(b, whole, terms[i], last[i]));
            last[i] = terms[i];
            terms[i] = next;
        }
        rest = arith_binary(b, ARITH_DIV, one, arith_binary(b, ARITH_SUB, rest, whole));
        Value *value = arith_cast(b, arith_binary(b, ARITH_DIV, terms[0], terms[1]), ELEM_F32);
        found = arith_binary(b, ARITH_EQ, value, scale);
    }
    Value *is_under = size_as(b, y.index.at[1], ELEM_BOOL);
    Value *term = arith_cast(b, arith_select(b, is_under, terms[1], terms[0]), ELEM_I64);
    Value *fits =
        is_between(b, scale, 1 / largest_scale, dim_const(b->ctx, (int64_t)largest_scale));
    return generate_end(b, y,
                        fail_unless(b, op->op, fits, term, "a scale is outside [2^-20, 2^20]"));
}

static Fraction ratio(Dim to, Dim from)
{
    Dim one = dim_const(to->ctx, 1), factor = dim_div(to, from);
    if (dim_provably_equal(to, from))
        return (Fraction){one, one};
    if (dim_is_const(factor) && factor->number > 0 && dim_provably_equal(dim_mul(factor, from), to))
        return (Fraction){factor, one};
    return (Fraction){dim_maxc(to, 1), dim_maxc(from, 1)};
}

static bool require_entries(const Op *op, const char *name, const Value *x, int count)
{
    return (value_rank(x) == 1 && dim_is(value_shape(x).at[0], count)) ||
           op_error(op, "`%s` must be a list of %d, not %s", name, count,
                    type_string(op->ctx, x->type));
}

static Dim scaled_size(const Axis *axis)
{
    return dim_div(dim_mul(axis->from, axis->scale.over), axis->scale.under);
}

/* An entry of a list of floats, if it is constant. Exporters join constant scales to others. */
static bool known_float(const Op *user, const Value *list, int64_t entry, double *number)
{
    const Attr *constant = value_constant(list);
    if (constant && !constant->blob->depth) {
        *number = attr_tensor_element(constant, entry).f;
        return true;
    }
    bool is_joined = op_is(list->op, GRAPH_CONCAT) && list->op->parent == user->parent;
    for (int i = 0; is_joined && i < list->op->operand_count; i++) {
        const Value *part = op_operand(list->op, i);
        Dim length = value_shape(part).at[0];
        if (!dim_is_const(length) || entry < length->number)
            return dim_is_const(length) && value_constant(part) &&
                   known_float(user, part, entry, number);
        entry -= length->number;
    }
    return false;
}

/* A term of a fraction in that table. */
static Dim late_term(Builder *b, const Op *op, Value *fractions, int number)
{
    Space space = size_begin(b);
    Value *term = load_entry(b, fractions, number, ELEM_I64);
    return dim_maxc(size_end(b, op, space, term, "a scale"), 1);
}

static bool read_scales(Builder *b, Resizing *r)
{
    const Op *op = r->op->op;
    if (!require_entries(op, "scales", r->op->scales, r->count))
        return false;
    Value *fractions = NULL;
    for (Axis *axis = r->axes; axis < r->axes + r->count; axis++) {
        double scale;
        if (!known_float(op, r->op->scales, axis->entry, &scale)) {
            r->late = true;
            fractions = fractions ? fractions : simplest_fractions(b, r->op);
            axis->scale.over = late_term(b, op, fractions, 2 * axis->entry);
            axis->scale.under = late_term(b, op, fractions, 2 * axis->entry + 1);
            Space space = size_begin(b);
            axis->to = size_end(b, op, space, arith_index(b, scaled_size(axis)), "a scaled size");
        } else if (scale >= 1 / largest_scale && scale <= largest_scale) {
            axis->scale = simplest_fraction(b->ctx, scale);
            axis->to = scaled_size(axis);
        } else {
            return op_error(op, "a scale of %g is outside [%g, %g]", scale, 1 / largest_scale,
                            largest_scale);
        }
    }
    return true;
}

/* Gives all axes the least or the greatest of their scales. */
static void keep_aspect_ratio(Resizing *r, Policy policy)
{
    Fraction common = r->axes[0].scale;
    for (int i = 1; i < r->count; i++) {
        Fraction next = r->axes[i].scale;
        Dim left = dim_mul(common.over, next.under), right = dim_mul(next.over, common.under);
        common.over = policy == NOT_LARGER ? dim_min(left, right) : dim_max(left, right);
        common.under = dim_mul(common.under, next.under);
    }
    for (Axis *axis = r->axes; axis < r->axes + r->count; axis++) {
        Dim twice = dim_mulc(dim_mul(axis->from, common.over), 2);
        axis->scale = common;
        axis->to = dim_div(dim_add(twice, common.under), dim_mulc(common.under, 2));
    }
}

static bool read_target_sizes(Builder *b, Resizing *r)
{
    const Op *op = r->op->op;
    int policy = require_one_of(op, "keep_aspect_ratio_policy",
                                WORDS("stretch", "not_larger", "not_smaller"));
    Sizes sizes;
    if (policy < 0 || !require_entries(op, "sizes", r->op->sizes, r->count) ||
        !read_counts(b, op, r->op->sizes, &sizes))
        return false;
    r->late = !known_sizes(b->arena, r->op->sizes, &(Sizes){0});
    for (Axis *axis = r->axes; axis < r->axes + r->count; axis++) {
        axis->to = sizes.at[axis->entry];
        if (!require_at_most(b, op, dim_const(b->ctx, 0), axis->to, "a size is negative"))
            return false;
        axis->scale = ratio(axis->to, axis->from);
    }
    if (policy != STRETCH)
        keep_aspect_ratio(r, (Policy)policy);
    return true;
}

/* Before opset 13, an operand was left out by making it empty. */
static bool is_given(Builder *b, const Value *x)
{
    return x && !dim_is(shape_count(b->ctx, value_shape(x)), 0);
}

static bool read_geometry(Builder *b, Resizing *r)
{
    const ResizeOp *op = r->op;
    Shape x = value_shape(op->x);
    Ints axes = op->axes;
    if (!require_distinct_axes(b->arena, op->op, x.rank, &axes))
        return false;
    r->count = axes.count ? axes.count : x.rank;
    for (int i = 0; i < r->count; i++) {
        int number = axes.count ? (int)axes.at[i] : i;
        r->axes[i] = (Axis){.number = number, .entry = i, .from = x.at[number]};
    }
    if (is_given(b, op->scales) == is_given(b, op->sizes))
        return op_error(op->op, "needs either `scales` or `sizes`");
    if (r->transform == CROP && !op->roi)
        return op_error(op->op, "tf_crop_and_resize needs `roi`");
    if (r->transform == CROP && !require_entries(op->op, "roi", op->roi, 2 * r->count))
        return false;
    return is_given(b, op->scales) ? read_scales(b, r) : read_target_sizes(b, r);
}

/* Where element `at` of the result lies in the input. */
static Fraction coordinate(Transform transform, const Axis *axis, Dim at)
{
    Dim over = axis->scale.over, under = axis->scale.under, last = dim_addc(axis->to, -1);
    if (transform == ALIGN_CORNERS)
        return (Fraction){dim_mul(at, dim_addc(axis->from, -1)), dim_maxc(last, 1)};
    if (transform == ASYMMETRIC)
        return (Fraction){dim_mul(at, under), over};
    Dim centre = dim_mul(dim_addc(dim_mulc(at, 2), 1), under);
    if (transform != TF_HALF_PIXEL)
        centre = dim_sub(centre, over);
    if (transform == HALF_PIXEL_SYMMETRIC)
        centre = dim_add(centre, dim_sub(dim_mul(axis->from, over), dim_mul(axis->to, under)));
    /* There a lone result lies at 0. An axis that at least doubles has no lone result. */
    if (transform == PYTORCH_HALF_PIXEL && !dim_provably_at_most(dim_mulc(under, 2), over))
        centre = dim_mul(centre, dim_minc(last, 1));
    return (Fraction){centre, dim_mulc(over, 2)};
}

static Value *crop_coordinate(Builder *b, const Resizing *r, const Axis *axis, Dim at)
{
    Value *start = load_widened(b, r->op->roi, SHAPE(dim_const(b->ctx, axis->entry)));
    Value *end = load_widened(b, r->op->roi, SHAPE(dim_const(b->ctx, r->count + axis->entry)));
    Dim last = dim_addc(axis->from, -1), steps = dim_addc(axis->to, -1);
    /* A lone result lies in the middle: one step of two. */
    Dim lone = dim_maxc(dim_sub(dim_const(b->ctx, 1), steps), 0);
    Value *offset = with_size(b, ARITH_MUL, arith_binary(b, ARITH_SUB, end, start),
                              dim_mul(dim_add(at, lone), last));
    offset = with_size(b, ARITH_DIV, offset, dim_add(steps, dim_mulc(lone, 2)));
    return arith_binary(b, ARITH_ADD, offset, with_size(b, ARITH_MUL, start, last));
}

/* It stays BY_SCALE if only a run can tell whether the axis shrinks. */
static Rounding rounding_on(const Resizing *r, const Axis *axis)
{
    if (r->filter != FILTER_NEAREST)
        return FLOOR;
    if (r->rounding != BY_SCALE)
        return r->rounding;
    if (dim_provably_less(axis->scale.over, axis->scale.under))
        return CEIL;
    bool grows = dim_provably_at_most(axis->scale.under, axis->scale.over);
    return grows || r->transform == CROP ? FLOOR : BY_SCALE;
}

static Dim round_fraction(Fraction x, Rounding rounding, Fraction scale)
{
    if (rounding == BY_SCALE) {
        Dim shrinks = dim_minc(dim_maxc(dim_sub(scale.under, scale.over), 0), 1);
        return dim_div(dim_add(x.over, dim_mul(shrinks, dim_addc(x.under, -1))), x.under);
    }
    if (rounding == FLOOR || rounding == CEIL)
        return rounding == FLOOR ? dim_div(x.over, x.under) : dim_ceil_div(x.over, x.under);
    Dim half_up = dim_add(dim_mulc(x.over, 2), x.under);
    return dim_div(dim_addc(half_up, rounding == PREFER_FLOOR ? -1 : 0), dim_mulc(x.under, 2));
}

static Value *round_float(Builder *b, Value *x, Rounding rounding)
{
    static const double shifts[] = {[PREFER_FLOOR] = -0.5, [PREFER_CEIL] = 0.5, [CEIL] = 0};
    int code = rounding == PREFER_FLOOR || rounding == CEIL ? ARITH_CEIL : ARITH_FLOOR;
    return arith_unary(b, code, with_number(b, ARITH_ADD, x, shifts[rounding]));
}

/* The place of a sample: the element that it rounds to, and how far beyond that it lies. */
typedef struct Sample {
    Dim whole;
    Value *beyond; /* NULL if the nearest element is all that counts */
    Value *inside; /* for a crop, whether it lies within the input */
    Space lookup;  /* for a crop, what binds `whole` */
} Sample;

static Sample sample_begin(Builder *b, const Resizing *r, const Axis *axis, Dim at)
{
    Elem elem = interpolation_elem(value_elem(r->op->x));
    Rounding rounding = rounding_on(r, axis);
    Sample sample = {0};
    if (r->transform == CROP) {
        Value *x = crop_coordinate(b, r, axis, at), *whole = round_float(b, x, rounding);
        sample.inside = is_between(b, x, 0, dim_addc(axis->from, -1));
        sample.beyond = arith_cast(b, arith_binary(b, ARITH_SUB, x, whole), elem);
        sample.lookup = clamped_begin(b, r->op->op, whole, axis->from);
        sample.whole = sample.lookup.index.at[0];
        return sample;
    }
    Fraction x = coordinate(r->transform, axis, at);
    sample.whole = round_fraction(x, rounding, axis->scale);
    if (r->filter != FILTER_NEAREST)
        sample.beyond =
            with_size(b, ARITH_DIV, size_as(b, dim_mod(x.over, x.under), elem), x.under);
    return sample;
}

static Value *sample_end(Builder *b, Sample sample, Value *element, double outside)
{
    if (!sample.inside)
        return element;
    element = lookup_end(b, sample.lookup, element);
    return arith_select(b, sample.inside, element, arith_float(b, element->type, outside));
}

static Dim clamp(Dim position, Dim extent)
{
    return dim_min(dim_maxc(position, 0), dim_addc(extent, -1));
}

/* Whether the nearest elements are just each element of the input, a whole number of times. */
static bool only_repeats(const Resizing *r, const Axis *axis)
{
    Rounding rounding = rounding_on(r, axis);
    if (r->filter != FILTER_NEAREST || !dim_is(axis->scale.under, 1))
        return false;
    if (r->transform == ASYMMETRIC || r->transform == TF_HALF_PIXEL)
        return rounding == FLOOR;
    return r->transform <= PYTORCH_HALF_PIXEL && rounding <= PREFER_CEIL;
}

static Value *nearest_element(Builder *b, const Resizing *r, const Axis *axis, Value *x, Index at)
{
    Dim *position = &at.at[axis->number];
    if (only_repeats(r, axis)) {
        *position = dim_div(*position, axis->scale.over);
        return tile_load(b, x, at);
    }
    Sample sample = sample_begin(b, r, axis, *position);
    *position = clamp(sample.whole, axis->from);
    return sample_end(b, sample, tile_load(b, x, at), r->op->extrapolation_value);
}

/* Against aliasing, the filter widens by the factor that the axis shrinks by. */
static Dim radius(const Resizing *r, const Axis *axis)
{
    Dim widening = dim_ceil_div(dim_mulc(axis->scale.under, r->filter), axis->scale.over);
    return r->op->antialias ? dim_maxc(widening, r->filter) : dim_const(widening->ctx, r->filter);
}

/* How far a tap lies beyond the element that its sample rounds down to. */
static Dim tap_offset(const Resizing *r, const Axis *axis, Dim tap)
{
    return dim_sub(dim_addc(tap, 1), radius(r, axis));
}

/* A table of [result position, tap], which all other axes share. */
static Value *tap_weights(Builder *b, const Resizing *r, const Axis *axis)
{
    Space table = generate_begin(b, SHAPE(axis->to, dim_mulc(radius(r, axis), 2)));
    Sample sample = sample_begin(b, r, axis, table.index.at[0]);
    Dim offset = tap_offset(r, axis, table.index.at[1]);
    Value *distance = with_size(b, ARITH_SUB, sample.beyond, offset);
    if (r->op->antialias) {
        distance = with_size(b, ARITH_MUL, distance, dim_min(axis->scale.over, axis->scale.under));
        distance = with_size(b, ARITH_DIV, distance, axis->scale.under);
    }
    Value *weight = filter_weight(b, r->filter, r->op->cubic_coeff_a, distance);
    if (r->op->exclude_outside) {
        Value *position = arith_index(b, dim_add(sample.whole, offset));
        Value *inside = is_between(b, position, 0, dim_addc(axis->from, -1));
        weight = arith_select(b, inside, weight, arith_float(b, weight->type, 0));
    }
    Value *weights = generate_end(b, table, sample_end(b, sample, weight, 1));
    if (!r->op->antialias && !r->op->exclude_outside)
        return weights;
    Value *totals = apply(b, GRAPH_REDUCESUM, VALUES(weights),
                          ATTRS({"axes", attr_ints(b->ctx, (Ints){1, (int64_t[]){1}})}));
    return apply(b, GRAPH_DIV, VALUES(weights, totals), NO_ATTRS);
}

static Value *filtered_element(Builder *b, const Resizing *r, const Axis *axis, Value *x,
                               Value *weights, Index at)
{
    Dim position = at.at[axis->number];
    Sample sample = sample_begin(b, r, axis, position);
    Space taps = reduce_begin(b, REDUCE_ADD, SHAPE(value_shape(weights).at[1]));
    Dim tap = taps.index.at[0];
    at.at[axis->number] = clamp(dim_add(sample.whole, tap_offset(r, axis, tap)), axis->from);
    Value *weight = tile_load(b, weights, SHAPE(position, tap));
    Value *element = arith_cast(b, tile_load(b, x, at), value_elem(weight));
    Value *sum = reduce_end(b, taps, arith_binary(b, ARITH_MUL, element, weight));
    return sample_end(b, sample, sum, r->op->extrapolation_value);
}

static Value *resize_axis(Builder *b, const Resizing *r, const Axis *axis, Value *x)
{
    if (r->transform != CROP && dim_provably_equal(axis->scale.over, axis->scale.under))
        return x;
    if (!require_at_most(b, r->op->op, dim_minc(axis->to, 1), axis->from,
                         "axis %d has no element to sample", axis->number))
        return NULL;
    Value *weights = r->filter == FILTER_NEAREST ? NULL : tap_weights(b, r, axis);
    if (r->filter != FILTER_NEAREST && !weights)
        return NULL;
    Shape shape = value_shape(x);
    shape.at[axis->number] = axis->to;
    Space y = generate_begin(b, shape);
    /* An axis that turns out not to be scaled is copied, as it is when that is known beforehand. */
    Op *unscaled = NULL;
    Dim excess = dim_sub(axis->scale.over, axis->scale.under);
    if (r->late && r->transform != CROP && excess->low <= 0 && excess->high >= 0) {
        unscaled =
            choice_begin(b, SHAPE(excess, dim_mulc(excess, -1), dim_sub(axis->from, axis->to)));
        Elem elem = value_elem(weights ? weights : x);
        choice_else(b, unscaled, arith_cast(b, tile_load(b, x, y.index), elem));
    }
    Value *element = weights ? filtered_element(b, r, axis, x, weights, y.index)
                             : nearest_element(b, r, axis, x, y.index);
    return generate_end(b, y, unscaled ? choice_end(b, unscaled, element) : element);
}

static Value *resize(Builder *b, Resizing *r)
{
    if (!read_filter(r->op->op, &r->filter) || !read_geometry(b, r))
        return NULL;
    /* The innermost axis is the dearest to sample, so it goes before the others have grown. */
    Value *x = r->op->x;
    for (int i = r->count - 1; x && i >= 0; i--)
        x = resize_axis(b, r, &r->axes[i], x);
    if (!x || x->type->elem == value_elem(r->op->x))
        return x;
    Space y = generate_begin(b, value_shape(x));
    return generate_end(b, y, round_to_elem(b, tile_load(b, x, y.index), value_elem(r->op->x)));
}

Value *expand_resize(Builder *b, const ResizeOp *op)
{
    int transform = require_one_of(op->op, "coordinate_transformation_mode",
                                   WORDS("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                                         "align_corners", "asymmetric", "tf_half_pixel_for_nn",
                                         "tf_crop_and_resize"));
    if (transform < 0)
        return NULL;
    int rounding = require_one_of(
        op->op, "nearest_mode",
        WORDS("round_prefer_floor", "round_prefer_ceil", "floor", "ceil", "by_scale"));
    if (rounding < 0)
        return NULL;
    return resize(
        b, &(Resizing){op, .transform = (Transform)transform, .rounding = (Rounding)rounding});
}

Value *expand_upsample(Builder *b, const UpsampleOp *op)
{
    ResizeOp same = {.op = op->op, .x = op->x, .scales = op->scales, .cubic_coeff_a = -0.75};
    return resize(b, &(Resizing){&same, .transform = ASYMMETRIC, .rounding = BY_SCALE});
}
