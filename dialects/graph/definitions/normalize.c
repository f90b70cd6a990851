/* Softmax and the normalizations, as plain steps that fusion joins again. Each divides once for a
 * row and multiplies the elements, and works in f32 on 16-bit floats. */
#include "dialects/graph/definitions/build.h"

#include <inttypes.h>

Value *expand_softmax(Builder *b, const SoftmaxOp *op)
{
    int64_t end = op->flatten ? value_rank(op->x) : op->axis + 1;
    Value *x = apply_cast(b, op->x, widened(value_elem(op->x)));
    Value *peak = reduce_axes(b, GRAPH_REDUCEMAX, x, op->axis, end);
    Value *shifted = apply(b, GRAPH_SUB, VALUES(x, peak), NO_ATTRS);
    Value *weights = apply(b, GRAPH_EXP, VALUES(shifted), NO_ATTRS);
    Value *total = reduce_axes(b, GRAPH_REDUCESUM, weights, op->axis, end);
    Value *factor = apply(b, GRAPH_RECIPROCAL, VALUES(total), NO_ATTRS);
    Value *y = apply(b, GRAPH_MUL, VALUES(weights, factor), NO_ATTRS);
    return apply_cast(b, y, value_elem(op->x));
}

/* 1 / sqrt(variance + epsilon) */
static Value *inverse_deviation(Builder *b, Value *variance, double epsilon)
{
    if (!variance)
        return NULL;
    Space y = generate_begin(b, value_shape(variance));
    Value *element = tile_load(b, variance, y.index);
    Value *raised = arith_binary(b, ARITH_ADD, element, arith_float(b, element->type, epsilon));
    Value *root = arith_unary(b, ARITH_SQRT, raised);
    return generate_end(b, y, arith_binary(b, ARITH_DIV, arith_float(b, root->type, 1), root));
}

static Value *inverse_root_mean_square(Builder *b, Value *x, int64_t axis, double epsilon)
{
    Value *squares = apply(b, GRAPH_MUL, VALUES(x, x), NO_ATTRS);
    if (!squares)
        return NULL;
    return inverse_deviation(b, reduce_axes(b, GRAPH_REDUCEMEAN, squares, axis, value_rank(x)),
                             epsilon);
}

/* `x * factor * scale + bias` as `elem`, where the last two are optional. */
static Value *rescale(Builder *b, const Op *op, Value *x, Value *factor, Value *scale, Value *bias,
                      Elem elem)
{
    if (!factor || (scale && !require_broadcast(b, op, value_shape(scale), value_shape(x))) ||
        (bias && !require_broadcast(b, op, value_shape(bias), value_shape(x))))
        return NULL;
    Space y = generate_begin(b, value_shape(x));
    Value *element = tile_load(b, x, y.index), *terms[] = {factor, scale, bias};
    static const int codes[] = {ARITH_MUL, ARITH_MUL, ARITH_ADD};
    for (int i = 0; i < COUNT_OF(terms); i++) {
        if (!terms[i])
            continue;
        Value *term = arith_cast(b, load_broadcast(b, terms[i], y), value_elem(x));
        element = arith_binary(b, codes[i], element, term);
    }
    return generate_end(b, y, arith_cast(b, element, elem));
}

bool expand_layer_normalization(Builder *b, const LayerNormalizationOp *op, Value **results)
{
    if (!elem_in(op->stash_type, ELEMS_FLOAT))
        return op_error(op->op, "`stash_type` must be a float type, not %" PRId64, op->stash_type);
    Value *x = apply_cast(b, op->x, widened(value_elem(op->x)));
    Value *mean = reduce_axes(b, GRAPH_REDUCEMEAN, x, op->axis, value_rank(op->x));
    Value *centred = apply(b, GRAPH_SUB, VALUES(x, mean), NO_ATTRS);
    Value *factor = inverse_root_mean_square(b, centred, op->axis, op->epsilon);
    results[0] = rescale(b, op->op, centred, factor, op->scale, op->bias, value_elem(op->x));
    for (int i = 1; i < op->op->result_count; i++)
        results[i] = apply_cast(b, i == 1 ? mean : factor, op->stash_type);
    return results[0] != NULL;
}

Value *expand_rms_normalization(Builder *b, const RMSNormalizationOp *op)
{
    Value *x = apply_cast(b, op->x, widened(value_elem(op->x)));
    Value *factor = inverse_root_mean_square(b, x, op->axis, op->epsilon);
    Elem elem = value_elem(op->scale ? op->scale : op->x);
    return rescale(b, op->op, x, factor, op->scale, NULL, elem);
}

/* That each operand but the first is a list of `count` numbers. */
static bool require_channels(Builder *b, const Op *op, Dim count)
{
    for (int i = 1; i < op->operand_count; i++) {
        Shape x = value_shape(op_operand(op, 0)), given = value_shape(op_operand(op, i));
        const char *problem = arena_printf(
            b->arena, "`%s` is %s, but must have one element for each channel of %s",
            op->def->operands[i].name, shape_string(b->ctx, given), shape_string(b->ctx, x));
        if (!count)
            return op_error(op, "%s", problem);
        if (!require_same_shape(b, op, given, SHAPE(count), problem))
            return false;
    }
    return true;
}

/* NULL if `x` has no such axis. */
static Dim channels_of(const Value *x)
{
    return value_rank(x) < 2 ? NULL : value_shape(x).at[1];
}

/* MXNet writes `spatial` = 0 on statistics by channel too. */
static bool is_by_element(const BatchNormalizationOp *op)
{
    return !op->spatial && !op->training_mode && value_rank(op->x) > 2 && value_rank(op->scale) > 1;
}

static bool require_statistics(Builder *b, const BatchNormalizationOp *op)
{
    if (!is_by_element(op))
        return require_channels(b, op->op, channels_of(op->x));
    for (int i = 1; i < op->op->operand_count; i++)
        if (!require_shape(b, op->op, i, shape_slice(value_shape(op->x), 1, value_rank(op->x))))
            return false;
    return true;
}

static Value *normalize_channels(Builder *b, const BatchNormalizationOp *op, Value *mean,
                                 Value *var)
{
    Elem wide = widened(value_elem(op->x));
    Value *factor = inverse_deviation(b, apply_cast(b, var, wide), op->epsilon);
    if (!factor)
        return NULL;
    Space y = generate_begin(b, value_shape(op->x));
    Value *element = load_widened(b, op->x, y.index);
    Index at = shape_slice(y.index, 1, 1 + value_rank(op->scale));
    Value *terms[] = {mean, factor, op->scale, op->bias};
    static const int codes[] = {ARITH_SUB, ARITH_MUL, ARITH_MUL, ARITH_ADD};
    for (int i = 0; i < COUNT_OF(terms); i++) {
        Value *term = arith_cast(b, tile_load(b, terms[i], at), wide);
        element = arith_binary(b, codes[i], element, term);
    }
    return generate_end(b, y, arith_cast(b, element, value_elem(op->x)));
}

/* The mean of each channel, over the whole batch. */
static Value *channel_means(Builder *b, Value *x, bool keep)
{
    if (!x)
        return NULL;
    int64_t axes[MAX_RANK] = {0};
    for (int d = 2; d < value_rank(x); d++)
        axes[d - 1] = d;
    const Attr *list = attr_ints(b->ctx, (Ints){value_rank(x) - 1, axes});
    return apply(b, GRAPH_REDUCEMEAN, VALUES(x),
                 ATTRS({"axes", list}, {"keepdims", attr_int(b->ctx, keep)}));
}

static Value *moving_average(Builder *b, Value *stored, Value *current, double momentum)
{
    Space y = generate_begin(b, value_shape(current));
    Value *old = arith_cast(b, tile_load(b, stored, y.index), value_elem(current));
    Value *kept = scale_by(b, old, momentum);
    Value *added = scale_by(b, tile_load(b, current, y.index), 1 - momentum);
    Value *sum = arith_binary(b, ARITH_ADD, kept, added);
    return generate_end(b, y, arith_cast(b, sum, value_elem(stored)));
}

bool expand_batch_normalization(Builder *b, const BatchNormalizationOp *op, Value **results)
{
    if (!require_statistics(b, op))
        return false;
    if (!op->training_mode && op->op->result_count > 1)
        return op_error(op->op, "gives running statistics only with `training_mode`");
    Value *mean = op->mean, *var = op->var;
    if (op->training_mode) {
        Value *x = apply_cast(b, op->x, widened(value_elem(op->x)));
        Value *centred = apply(b, GRAPH_SUB, VALUES(x, channel_means(b, x, true)), NO_ATTRS);
        mean = channel_means(b, x, false);
        var = channel_means(b, apply(b, GRAPH_MUL, VALUES(centred, centred), NO_ATTRS), false);
    }
    results[0] = normalize_channels(b, op, mean, var);
    for (int i = 1; results[0] && i < op->op->result_count; i++)
        results[i] = i == 1 ? moving_average(b, op->mean, mean, op->momentum)
                            : moving_average(b, op->var, var, op->momentum);
    return results[0] != NULL;
}

/* Works on [batch, groups, members, positions]. The scale and the bias have an element for each
 * member or, with `by_group`, for each group. */
static Value *normalize_groups(Builder *b, const Op *op, Dim groups, Dim members, bool by_group)
{
    Value *given = op_operand(op, 0);
    Shape shape = value_shape(given);
    Dim one = dim_const(b->ctx, 1),
        positions = shape_count(b->ctx, shape_slice(shape, 2, shape.rank));
    Value *x = reshaped(b, given, SHAPE(shape.at[0], groups, members, positions));
    x = apply_cast(b, x, widened(value_elem(given)));
    Value *mean = reduce_axes(b, GRAPH_REDUCEMEAN, x, 2, 4);
    Value *centred = apply(b, GRAPH_SUB, VALUES(x, mean), NO_ATTRS);
    Value *factor = inverse_root_mean_square(b, centred, 2, op_float(op, "epsilon"));
    Shape terms = SHAPE(groups, by_group ? one : members, one);
    Value *scale = reshaped(b, op_operand(op, 1), terms);
    Value *bias = reshaped(b, op_operand(op, 2), terms);
    return reshaped(b, rescale(b, op, centred, factor, scale, bias, value_elem(given)), shape);
}

Value *expand_instance_normalization(Builder *b, const InstanceNormalizationOp *op)
{
    if (!require_channels(b, op->op, channels_of(op->x)))
        return NULL;
    return normalize_groups(b, op->op, channels_of(op->x), dim_const(b->ctx, 1), false);
}

Value *expand_group_normalization(Builder *b, const GroupNormalizationOp *op)
{
    Dim channels = channels_of(op->x), groups = dim_const(b->ctx, op->num_groups);
    bool by_group = channels && shape_provably_equal(value_shape(op->scale), SHAPE(groups));
    if (!require_channels(b, op->op, by_group ? groups : channels) ||
        !require_equal(b, op->op, dim_mod(channels, groups), dim_const(b->ctx, 0),
                       "%s channels do not make %" PRId64 " equal groups", dim_string(channels),
                       op->num_groups))
        return NULL;
    return normalize_groups(b, op->op, groups, dim_div(channels, groups), by_group);
}

Value *expand_lrn(Builder *b, const LRNOp *op)
{
    if (!channels_of(op->x)) {
        op_error(op->op, "%s has no channels", shape_string(b->ctx, value_shape(op->x)));
        return NULL;
    }
    Space y = generate_begin(b, value_shape(op->x));
    Value *x = load_widened(b, op->x, y.index);
    Value *zero = arith_float(b, type_scalar(b->ctx, value_elem(op->x)), 0);
    Space window = reduce_begin(b, REDUCE_ADD, SHAPE(dim_const(b->ctx, op->size)));
    Index from = y.index;
    from.at[1] = dim_addc(dim_add(from.at[1], window.index.at[0]), -((op->size - 1) / 2));
    Value *near = arith_cast(b, load_padded(b, op->x, from, zero), value_elem(x));
    Value *squares = reduce_end(b, window, arith_binary(b, ARITH_MUL, near, near));
    Value *base = scale_by(b, squares, op->alpha / (double)op->size);
    base = arith_binary(b, ARITH_ADD, base, arith_float(b, x->type, op->bias));
    Value *power = arith_binary(b, ARITH_POW, base, arith_float(b, x->type, op->beta));
    Value *element = arith_binary(b, ARITH_DIV, x, power);
    return generate_end(b, y, arith_cast(b, element, value_elem(op->x)));
}
