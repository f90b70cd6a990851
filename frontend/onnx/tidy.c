/* What signatures do not tell about opsets. An older one often lacks an operand or an attribute
 * that has no effect in the node at hand, and sometimes lacks a meaning that it has the words for.
 */
#include "dialects/graph/graph_ops.h"
#include "frontend/onnx/form.h"

enum { NEGATIVE_AXES_SINCE = 11 };

static bool all_are(const Attr *list, int64_t value)
{
    for (int i = 0; list && i < list->count; i++)
        if (!list->ints || list->ints[i] != value)
            return false;
    return list;
}

static bool is_ranked(const Value *value)
{
    return value && value->type->kind == TYPE_TENSOR;
}

static bool has_one_element(const Form *form, const Value *value)
{
    return dim_is(shape_count(form->op->ctx, value_shape(value)), 1);
}

/* Whether the opset has something that came with `since`. */
static bool needs(Form *form, int since, const char *what)
{
    return form->opset->version >= since || form_misfit(form, "%s came with opset %d", what, since);
}

static const struct {
    int code, since;
    const char *attribute, *word;
} later_words[] = {
    {GRAPH_PAD, 19, "mode", "wrap"},
    {GRAPH_RESIZE, 19, "coordinate_transformation_mode", "half_pixel_symmetric"},
    {GRAPH_SCATTERELEMENTS, 18, "reduction", "max"},
    {GRAPH_SCATTERELEMENTS, 18, "reduction", "min"},
    {GRAPH_SCATTERND, 18, "reduction", "max"},
    {GRAPH_SCATTERND, 18, "reduction", "min"},
};

static bool has_word(const Form *form, const char *attribute, const char *word)
{
    return op_attr(form->op, attribute) == attr_string(form->op->ctx, word);
}

static bool check_words(Form *form)
{
    for (int i = 0; i < COUNT_OF(later_words); i++)
        if (op_is(form->op, later_words[i].code) &&
            has_word(form, later_words[i].attribute, later_words[i].word))
            return needs(form, later_words[i].since,
                         arena_printf(form->scratch, "`%s` = \"%s\"", later_words[i].attribute,
                                      later_words[i].word));
    return true;
}

static void drop_if_lacking(Form *form, const char *name)
{
    if (!schema_has_attribute(form->schema, name))
        form_take(form, name);
}

/* Whether all axes after the operator's own have size 1, so that flattening changes nothing. */
static bool is_last_axis(const Op *op)
{
    const Value *x = op_operand(op, 0);
    int64_t axis = op_int(op, "axis");
    if (!op_is_inferred(op) || axis < 0)
        return axis == -1;
    return dim_is(shape_count(op->ctx, shape_slice(value_shape(x), (int)axis + 1, value_rank(x))),
                  1);
}

/* `flatten` becomes what the opset does, where it makes no difference. */
static bool tidy_softmax(Form *form)
{
    bool flattens = upgrades_differ(form->schema->op_type, form->opset->version, NEWEST_OPSET);
    bool differs = (form_take(form, "flatten") != NULL) != flattens && !is_last_axis(form->op);
    return !differs || form_misfit(form, flattens ? "it would flatten the axes after `axis`"
                                                  : "it no longer flattens the axes after `axis`");
}

static bool tidy_prelu(Form *form)
{
    const Value *x = op_operand(form->op, 0), *slope = op_operand(form->op, 1);
    bool by_channel = upgrades_differ("PRelu", form->opset->version, NEWEST_OPSET);
    bool same = is_ranked(x) && is_ranked(slope) &&
                (value_rank(slope) != 1 || value_rank(x) <= 2 || has_one_element(form, slope));
    return (form_take(form, "by_channel") != NULL) == by_channel || same ||
           form_misfit(form, "a list of slopes lies along another axis there");
}

/* No axes stand for all, which saves an initializer. */
static bool tidy_reduction(Form *form)
{
    int count = op_ints(form->op, "axes").count;
    if (!count ||
        (op_is_inferred(form->op) && count > 1 && count == value_rank(op_operand(form->op, 0))))
        form_take(form, "axes");
    return true;
}

/* ONNX Runtime joins no Reshapes that have `allowzero`. */
static bool tidy_reshape(Form *form)
{
    const Attr *sizes = attr_get(form->attrs, "allowzero") ? form_numbers(form, 1) : NULL;
    bool has_zero = !sizes;
    for (int i = 0; sizes && i < sizes->count; i++)
        has_zero |= !sizes->items[i]->number.i;
    if (!has_zero)
        form_take(form, "allowzero");
    return true;
}

/* What bounds in the wrong order do was settled only once they were operands. */
static bool tidy_clip(Form *form)
{
    const Attr *low = form_numbers(form, 1), *high = form_numbers(form, 2);
    bool are_floats = low && high && low->count && high->count && !low->ints && !high->ints;
    return !are_floats || low->items[0]->number.f <= high->items[0]->number.f ||
           needs(form, 11, "a `min` above `max`");
}

static bool tidy_flatten(Form *form)
{
    const Value *x = op_operand(form->op, 0);
    int64_t axis = op_int(form->op, "axis");
    if (axis < 0 && is_ranked(x) && form->opset->version < NEGATIVE_AXES_SINCE)
        form_set(form, "axis", attr_int(form->op->ctx, axis + value_rank(x)));
    return true;
}

static bool tidy_slice(Form *form)
{
    enum { AXES = 3, STEPS };
    if (!schema_port(form->schema, form->schema->inputs, STEPS).types &&
        all_are(form_numbers(form, STEPS), 1))
        *form_input(form, STEPS) = (Input){0};
    const Value *x = op_operand(form->op, 0);
    Ints axes = attr_as_ints(form_numbers(form, AXES));
    if (form->opset->version >= NEGATIVE_AXES_SINCE || !is_ranked(x) || !axes.count)
        return true;
    Elem elem = value_elem(op_operand(form->op, AXES));
    char *bytes = arena_alloc(form->scratch, (size_t)axes.count * (size_t)elem_size(elem));
    for (int64_t i = 0; i < axes.count; i++)
        scalar_store(elem, bytes + i * elem_size(elem),
                     (Scalar){.i = axes.at[i] + (axes.at[i] < 0 ? value_rank(x) : 0)});
    const Type *type = op_operand(form->op, AXES)->type;
    *form_input(form, AXES) = (Input){.tensor = attr_tensor_copy(form->op->ctx, type, bytes)};
    return true;
}

bool scales_all(const Attr *scales, bool grow)
{
    for (int i = 0; scales && i < scales->count; i++)
        if (scales->ints ||
            (grow ? scales->items[i]->number.f < 1 : scales->items[i]->number.f > 1))
            return false;
    return scales && scales->count;
}

/* The first Resize rounds down where it grows and up where it shrinks. */
static bool tidy_rounding(Form *form, const Attr *scales, bool is_first)
{
    Context *ctx = form->op->ctx;
    const char *same = scales_all(scales, true)    ? "floor"
                       : scales_all(scales, false) ? "ceil"
                                                   : NULL;
    if (is_first && same && has_word(form, "nearest_mode", same))
        form_set(form, "nearest_mode", attr_string(ctx, "by_scale"));
    if (is_first || !has_word(form, "nearest_mode", "by_scale"))
        return true;
    form_set(form, "nearest_mode", same ? attr_string(ctx, same) : NULL);
    return same || form_misfit(form, "it no longer rounds by whether an axis grows or shrinks");
}

/* An empty tensor stands for an omitted operand only where that operand is required. */
static bool tidy_resize(Form *form)
{
    enum { ROI = 1, SCALES, SIZES };
    Context *ctx = form->op->ctx;
    if (!has_word(form, "mode", "nearest"))
        form_take(form, "nearest_mode");
    if (!has_word(form, "mode", "cubic"))
        form_take(form, "cubic_coeff_a");
    bool crops = has_word(form, "coordinate_transformation_mode", "tf_crop_and_resize");
    if (!crops)
        form_take(form, "extrapolation_value");
    bool is_first = upgrades_differ("Resize", form->opset->version, NEWEST_OPSET);
    for (int i = ROI; i <= SIZES; i++) {
        if ((i == ROI && !crops) || form_numbers(form, i) == attr_list(ctx, 0, NULL))
            *form_input(form, i) = (Input){0};
        if (!is_first && !form_input(form, i)->value &&
            schema_port(form->schema, form->schema->inputs, i).arity == ARITY_ONE)
            form_input(form, i)->tensor =
                attr_tensor_copy(ctx, type_tensor(ctx, ELEM_F32, SHAPE(dim_const(ctx, 0))), "");
    }
    if (has_word(form, "mode", "nearest") &&
        !tidy_rounding(form, form_numbers(form, SCALES), is_first))
        return false;
    return !has_word(form, "coordinate_transformation_mode", "tf_half_pixel_for_nn") ||
           form->opset->version < 13 || form->opset->version == form->opset->source ||
           form_misfit(form, "\"tf_half_pixel_for_nn\" went with opset 13");
}

static bool tidy_quantization(Form *form)
{
    const Op *op = form->op;
    const Value *scale = op_operand(op, 1), *zero_point = op_operand(op, 2);
    bool quantizes = op_is(op, GRAPH_QUANTIZELINEAR);
    Elem implied = !quantizes ? value_elem(scale) : zero_point ? value_elem(zero_point) : ELEM_U8;
    if (op_int(op, "output_dtype") == implied)
        drop_if_lacking(form, "output_dtype");
    if (!is_ranked(scale))
        return true;
    if (!has_one_element(form, scale))
        return needs(form, 13, "a scale for each place along an axis");
    drop_if_lacking(form, "axis");
    return true;
}

/* Its options matter only for the narrow floats, whose types are checked anyway. */
static bool tidy_cast(Form *form)
{
    if (is_ranked(op_result(form->op)) &&
        !elem_in(value_elem(op_result(form->op)), ELEMS_NARROW_FLOAT)) {
        form_take(form, "saturate");
        form_take(form, "round_mode");
    }
    return true;
}

static bool tidy_variadic(Form *form)
{
    for (int i = 1; i < form->op->operand_count; i++) {
        const Value *first = op_operand(form->op, 0), *other = op_operand(form->op, i);
        if (is_ranked(first) && is_ranked(other) && first->type != other->type)
            return needs(form, 8, "broadcasting");
    }
    return true;
}

/* Its axis is a scalar, though the importer makes a list of the old attribute. */
static bool tidy_dft(Form *form)
{
    const Attr *axis = form_numbers(form, 2);
    Context *ctx = form->op->ctx;
    if (axis && axis->count == 1)
        *form_input(form, 2) =
            (Input){.tensor = attr_splat(ctx, type_tensor(ctx, ELEM_I64, (Shape){0}),
                                         axis->items[0]->number)};
    return true;
}

/* Before `training_mode` there was only inference, in which the ratio and the seed do nothing. */
static bool tidy_dropout(Form *form)
{
    form_take(form, "float_mask"); /* the mask's type is checked */
    if (schema_has_attribute(form->schema, "ratio") &&
        (!op_operand(form->op, 2) || all_are(form_numbers(form, 2), 0))) {
        form->inputs.count = 1;
        form_take(form, "seed");
    }
    return true;
}

/* The scale and the bias were by group at first. That version is deprecated. */
static bool tidy_group_normalization(Form *form)
{
    const Value *x = op_operand(form->op, 0), *scale = op_operand(form->op, 1);
    if (!op_is_inferred(form->op))
        return schema_find("GroupNormalization", form->opset->source) ||
               form_misfit(form, "its scale and its bias are no longer by group");
    return !dim_is(value_shape(scale).at[0], op_int(form->op, "num_groups")) ||
           dim_provably_equal(value_shape(scale).at[0], value_shape(x).at[1]) ||
           form_misfit(form, "its scale and its bias are no longer by group");
}

/* Whether a pooling's result has the sizes that rounding down, or up, would give. */
static bool has_rounded_sizes(const Op *op, bool up)
{
    Shape x = value_shape(op_operand(op, 0)), y = value_shape(op_result(op));
    Ints kernel = op_ints(op, "kernel_shape"), pads = op_ints(op, "pads");
    Ints strides = op_ints(op, "strides"), dilations = op_ints(op, "dilations");
    for (int i = 0; i < kernel.count; i++) {
        int64_t span = (kernel.at[i] - 1) * (dilations.count ? dilations.at[i] : 1) + 1;
        int64_t padding = pads.count ? pads.at[i] + pads.at[i + kernel.count] : 0;
        int64_t stride = strides.count ? strides.at[i] : 1;
        Dim steps = dim_divc(dim_addc(x.at[2 + i], padding - span + (up ? stride - 1 : 0)), stride);
        if (!dim_provably_equal(dim_addc(steps, 1), y.at[2 + i]))
            return false;
    }
    return true;
}

/* Before opset 22, `ceil_mode` was said to keep a window that starts in the padding. */
static bool tidy_pooling(Form *form)
{
    const Op *op = form->op;
    if (!op_int(op, "ceil_mode") || !op_is_inferred(op) || form->opset->version >= 22 ||
        !has_word(form, "auto_pad", "NOTSET"))
        return true;
    bool drops = shape_is_static(value_shape(op_result(op))) && !has_rounded_sizes(op, true);
    if (has_rounded_sizes(op, false) && (drops || !schema_has_attribute(form->schema, "ceil_mode")))
        return form_take(form, "ceil_mode");
    return !drops || form->opset->source < 22 ||
           needs(form, 22, "leaving out a window that starts in the padding");
}

static bool tidy_operator(Form *form)
{
    const Op *op = form->op;
    const Value *x = op_operand(op, 0);
    switch (op->def->code) {
    case GRAPH_SOFTMAX:
    case GRAPH_LOGSOFTMAX:
    case GRAPH_HARDMAX: return tidy_softmax(form);
    case GRAPH_MAX:
    case GRAPH_MIN:
    case GRAPH_SUM:
    case GRAPH_MEAN: return tidy_variadic(form);
    case GRAPH_QUANTIZELINEAR:
    case GRAPH_DEQUANTIZELINEAR: return tidy_quantization(form);
    case GRAPH_CAST:
    case GRAPH_CASTLIKE: return tidy_cast(form);
    case GRAPH_AVERAGEPOOL:
    case GRAPH_LPPOOL:
    case GRAPH_MAXPOOL: return tidy_pooling(form);
    case GRAPH_GEMM:
        return !is_ranked(x) || value_rank(x) == 2 || needs(form, 29, "a rank other than 2");
    case GRAPH_MEANVARIANCENORMALIZATION: /* ONNX's checker fails on the default */
        if (!op_attr(op, "axes"))
            form_set(form, "axes", attr_ints(op->ctx, (Ints){3, (int64_t[]){0, 2, 3}}));
        return true;
    case GRAPH_CLIP: return tidy_clip(form);
    case GRAPH_DFT: return tidy_dft(form);
    case GRAPH_DROPOUT: return tidy_dropout(form);
    case GRAPH_FLATTEN: return tidy_flatten(form);
    case GRAPH_GROUPNORMALIZATION: return tidy_group_normalization(form);
    case GRAPH_PRELU: return tidy_prelu(form);
    case GRAPH_RESHAPE: return tidy_reshape(form);
    case GRAPH_RESIZE: return tidy_resize(form);
    case GRAPH_SLICE: return tidy_slice(form);
    case GRAPH_TOPK: drop_if_lacking(form, "sorted"); return true; /* any order will do */
    case GRAPH_GRIDSAMPLE:
        return !is_ranked(x) || value_rank(x) == 4 || needs(form, 20, "a rank other than 4");
    case GRAPH_MOD:
        return op_int(op, "fmod") || !is_ranked(x) || !elem_is_float(value_elem(x)) ||
               needs(form, 28, "`fmod` = 0 on floats");
    default: return !op_def_attr(op->def, "noop_with_empty_axes") || tidy_reduction(form);
    }
}

bool form_tidy(Form *form)
{
    if (all_are(attr_get(form->attrs, "dilations"), 1))
        drop_if_lacking(form, "dilations");
    return check_words(form) && tidy_operator(form);
}
