/* The graph dialect has each operator in the form of the newest opset. Most changes between opsets
 * need no code: they added a type or an attribute whose default is the old behaviour, or turned an
 * attribute into an operand, which node.c follows by name. The others are here.
 *
 * After each upgrade comes its inverse, for writing that opset, unless there is nothing to undo.
 * The attributes that only gopt has, such as `flatten`, are for tidy.c to judge in any opset. */
#include "frontend/onnx/importer.h"

#include "dialects/graph/graph_ops.h"
#include "frontend/onnx/form.h"
#include "ir/rules/interpret.h"

static void set(Importer *im, Draft *draft, const char *name, const Attr *value)
{
    draft->attrs = attr_with(im->ctx, draft->attrs, name, value);
}

static void set_default(Importer *im, Draft *draft, const char *name, int64_t value)
{
    if (!attr_get(draft->attrs, name))
        set(im, draft, name, attr_int(im->ctx, value));
}

/* Removes an attribute, and returns it. */
static const Attr *take(Importer *im, Draft *draft, const char *name)
{
    const Attr *value = attr_get(draft->attrs, name);
    set(im, draft, name, NULL);
    return value;
}

static void drop_if_empty(Importer *im, Draft *draft, const char *name)
{
    if (attr_get(draft->attrs, name) == attr_list(im->ctx, 0, NULL))
        take(im, draft, name);
}

/* Whether the attribute has the only value that the old operator knew. Then it is removed. */
static bool only_as(Form *form, const char *name, const Attr *value)
{
    form_take(form, name);
    if (op_attr(form->op, name) == value)
        return true;
    if (value->kind == ATTR_STRING)
        return form_misfit(form, "`%s` can only be \"%s\"", name, value->string);
    return form_misfit(form, "`%s` can only be %g", name, value->number.f);
}

/* A hint about reusing memory. */
static bool drop_consumed_inputs(Importer *im, Draft *draft)
{
    take(im, draft, "consumed_inputs");
    return true;
}

static bool undo_consumed_inputs(Form *form)
{
    if (op_is(form->op, GRAPH_BATCHNORMALIZATION)) /* the one that requires it */
        form_set(form, "consumed_inputs",
                 attr_ints(form->op->ctx, (Ints){5, (int64_t[]){0, 0, 0, 1, 1}}));
    return true;
}

/* Without `axis`, the old broadcasting is a case of NumPy's. */
static bool implicit_broadcast(Importer *im, Draft *draft)
{
    if (!take(im, draft, "broadcast") || !attr_get(draft->attrs, "axis"))
        return true;
    const Attr *axis = take(im, draft, "axis");
    Value **operands = draft->operands.at;
    if (draft->operands.count != 2 || !operands[0] || !operands[1] || axis->kind != ATTR_INT)
        return import_error(im, "broadcasting along `axis` takes an integer and two inputs");
    operands[1] =
        op_result(build_untyped(&im->b, registry_op(im->ctx, GRAPH_ALIGNATAXIS),
                                VALUES(operands[1], operands[0]), ATTRS({"axis", axis}), 1));
    return true;
}

/* Only the last input was ever broadcast. */
static bool undo_broadcast(Form *form)
{
    if (!schema_has_attribute(form->schema, "broadcast"))
        return true;
    const Op *op = form->op;
    Input *first = form_input(form, 0), *last = form_input(form, op->operand_count - 1);
    const Type *result = op_result(op)->type;
    bool is_typed = op_is_inferred(op);
    if (op_is(last->value->op, GRAPH_ALIGNATAXIS) && schema_has_attribute(form->schema, "axis")) {
        form_set(form, "axis", op_attr(last->value->op, "axis"));
        last->value = op_operand(last->value->op, 0);
    } else if (is_typed && op_has_trait(op, TRAIT_COMMUTATIVE) &&
               !shape_provably_equal(value_shape(first->value), result->shape)) {
        *first = (Input){.value = op_operand(op, 1)};
        *last = (Input){.value = op_operand(op, 0)};
    }
    if (is_typed && op_has_trait(op, TRAIT_POINTWISE) &&
        !shape_provably_equal(value_shape(first->value), result->shape) &&
        shape_broadcasts_to(value_shape(first->value), value_shape(last->value)))
        return form_misfit(form, "its first input cannot be broadcast");
    if (!is_typed || !shape_provably_equal(value_shape(last->value), result->shape))
        form_set(form, "broadcast", attr_int(op->ctx, 1));
    return true;
}

static bool cast_to_number(Importer *im, Draft *draft)
{
    const Attr *to = attr_get(draft->attrs, "to");
    if (!to || to->kind != ATTR_STRING)
        return true;
    const ProtobufCEnumValue *elem = protobuf_c_enum_descriptor_get_value_by_name(
        &onnx__tensor_proto__data_type__descriptor, to->string);
    if (!elem)
        return import_error(im, "there is no element type \"%s\"", to->string);
    set(im, draft, "to", attr_int(im->ctx, elem->value));
    return true;
}

static bool undo_cast_number(Form *form)
{
    const ProtobufCEnumValue *elem = protobuf_c_enum_descriptor_get_value(
        &onnx__tensor_proto__data_type__descriptor, (int)op_int(form->op, "to"));
    form_set(form, "to", attr_string(form->op->ctx, elem->name));
    return true;
}

static bool concat_axis(Importer *im, Draft *draft)
{
    set_default(im, draft, "axis", 1);
    return true;
}

static bool pad_paddings(Importer *im, Draft *draft)
{
    if (!attr_get(draft->attrs, "pads"))
        set(im, draft, "pads", take(im, draft, "paddings"));
    return true;
}

static bool undo_paddings(Form *form)
{
    form_set(form, "paddings", form_take(form, "pads"));
    return true;
}

/* It worked on its operand flattened to a matrix. */
static bool softmax_flatten(Importer *im, Draft *draft)
{
    set_default(im, draft, "axis", 1);
    set(im, draft, "flatten", attr_int(im->ctx, 1));
    return true;
}

static bool undo_softmax_axis(Form *form)
{
    form_set(form, "axis", op_attr(form->op, "axis"));
    return true;
}

/* Without sizes, the number of results gave the number of parts. */
static bool split_count(Importer *im, Draft *draft)
{
    drop_if_empty(im, draft, "split");
    bool sized =
        attr_get(draft->attrs, "split") || (draft->operands.count > 1 && draft->operands.at[1]);
    if (!sized)
        set_default(im, draft, "num_outputs", draft->result_count);
    return true;
}

/* Those parts were equal. Now the last may be shorter. */
static bool undo_split_count(Form *form)
{
    const Op *op = form->op;
    if (!form_take(form, "num_outputs") ||
        upgrades_differ("Split", form->opset->source, NEWEST_OPSET))
        return true;
    int64_t *sizes = ARENA_NEW(form->scratch, int64_t, op->result_count);
    bool equal = op_is_inferred(op), fixed = equal;
    for (int i = 0; (equal || fixed) && i < op->result_count; i++) {
        Dim size = value_shape(&op->results[i]).at[op_int(op, "axis")];
        equal &= op->results[i].type == op_result(op)->type;
        fixed &= dim_is_const(size);
        sizes[i] = size->number;
    }
    if (equal || !fixed)
        return equal || form_misfit(form, "parts that may be unequal need fixed sizes");
    if (schema_has_attribute(form->schema, "split"))
        form_set(form, "split", attr_ints(op->ctx, (Ints){op->result_count, sizes}));
    else
        form_input(form, 1)->tensor = ints_tensor(op->ctx, (Ints){op->result_count, sizes});
    return true;
}

/* An empty list meant the same as none. */
static bool squeeze_all(Importer *im, Draft *draft)
{
    drop_if_empty(im, draft, "axes");
    return true;
}

static bool undo_squeeze_all(Form *form)
{
    return attr_get(form->attrs, "axes") != attr_list(form->op->ctx, 0, NULL) ||
           form_misfit(form, "an empty `axes` stands for all");
}

/* It had only scales, and one way to sample. */
static bool resize_by_scales(Importer *im, Draft *draft)
{
    if (draft->operands.count != 2)
        return import_error(im, "before opset 11, it takes two inputs");
    Value *scales = draft->operands.at[1];
    draft->operands.at[1] = NULL;
    VEC_PUSH(&im->scratch, &draft->operands, scales);
    set(im, draft, "coordinate_transformation_mode", attr_string(im->ctx, "asymmetric"));
    set(im, draft, "nearest_mode", attr_string(im->ctx, "by_scale"));
    return true;
}

static bool undo_resize(Form *form)
{
    Context *ctx = form->op->ctx;
    const char *mode = op_string(form->op, "mode");
    if (form_input(form, 3)->value || !strcmp(mode, "cubic"))
        return form_misfit(form, "it has neither `sizes` nor the cubic mode");
    form->inputs.at[1] = form->inputs.at[2];
    form->inputs.count = 2;
    return only_as(form, "coordinate_transformation_mode", attr_string(ctx, "asymmetric")) &&
           (strcmp(mode, "nearest") != 0 ||
            form_take(form, "nearest_mode") == attr_string(ctx, "by_scale") ||
            form_misfit(form, "it rounds down where it grows, and up where it shrinks"));
}

/* The modes were named for two axes. */
static bool grid_sample_modes(Importer *im, Draft *draft)
{
    const Attr *mode = attr_get(draft->attrs, "mode");
    if (mode == attr_string(im->ctx, "bilinear") || mode == attr_string(im->ctx, "bicubic"))
        set(im, draft, "mode", attr_string(im->ctx, mode->string + strlen("bi")));
    return true;
}

static bool undo_grid_sample_modes(Form *form)
{
    if (!strcmp(op_string(form->op, "mode"), "cubic"))
        form_set(form, "mode", attr_string(form->op->ctx, "bicubic"));
    return true;
}

/* Regions were not shifted by half a pixel. */
static bool roi_align_unshifted(Importer *im, Draft *draft)
{
    if (!attr_get(draft->attrs, "coordinate_transformation_mode"))
        set(im, draft, "coordinate_transformation_mode", attr_string(im->ctx, "output_half_pixel"));
    return true;
}

static bool undo_roi_align(Form *form)
{
    return only_as(form, "coordinate_transformation_mode",
                   attr_string(form->op->ctx, "output_half_pixel"));
}

static bool refuse_training(Importer *im)
{
    return import_error(im, "training mode is not supported; export the model for inference");
}

/* Further results meant training, with statistics that were never pinned down. */
static bool batch_normalization_results(Importer *im, Draft *draft)
{
    return draft->result_count <= 1 || refuse_training(im);
}

/* Only inference is supported. */
static bool batch_normalization_modes(Importer *im, Draft *draft)
{
    if (!attr_get_int(draft->attrs, "is_test", 1))
        return refuse_training(im);
    if (attr_get_int(draft->attrs, "spatial", 1))
        take(im, draft, "spatial");
    take(im, draft, "is_test");
    return true;
}

static bool undo_modes(Form *form)
{
    if (schema_has_attribute(form->schema, "is_test"))
        form_set(form, "is_test", attr_int(form->op->ctx, 1));
    return true;
}

static bool dropout_mode(Importer *im, Draft *draft)
{
    if (!attr_get_int(draft->attrs, "is_test", 1))
        return refuse_training(im);
    take(im, draft, "is_test");
    return true;
}

/* The mask had the type of the data. */
static bool dropout_mask(Importer *im, Draft *draft)
{
    if (draft->result_count > 1)
        set(im, draft, "float_mask", attr_int(im->ctx, 1));
    return true;
}

static const float old_hamming_alpha = 25.0F / 46, old_hamming_beta = 21.0F / 46;

/* The coefficients were fixed. */
static bool hamming_coefficients(Importer *im, Draft *draft)
{
    set(im, draft, "alpha", attr_float(im->ctx, old_hamming_alpha));
    set(im, draft, "beta", attr_float(im->ctx, old_hamming_beta));
    return true;
}

static bool undo_hamming(Form *form)
{
    return only_as(form, "alpha", attr_float(form->op->ctx, old_hamming_alpha)) &&
           only_as(form, "beta", attr_float(form->op->ctx, old_hamming_beta));
}

/* A list of slopes had one for each channel. */
static bool prelu_channels(Importer *im, Draft *draft)
{
    set(im, draft, "by_channel", attr_int(im->ctx, 1));
    return true;
}

/* Each of a batch was scanned on its own. */
static bool scan_batches(Importer *im, Draft *draft)
{
    set(im, draft, "scan_input_directions", take(im, draft, "directions"));
    set(im, draft, "batched", attr_int(im->ctx, 1));
    return true;
}

static bool undo_scan_batches(Form *form)
{
    form_set(form, "directions", form_take(form, "scan_input_directions"));
    return form_take(form, "batched") || form_misfit(form, "it scans each of a batch on its own");
}

/* As a list, a number becomes the operand of its name. */
static void number_to_list(Importer *im, Draft *draft, const char *name)
{
    const Attr *number = attr_get(draft->attrs, name);
    if (number && number->kind == ATTR_INT)
        set(im, draft, name, attr_ints(im->ctx, (Ints){1, &number->number.i}));
}

static bool list_to_number(Form *form, const char *name)
{
    const Attr *list = attr_get(form->attrs, name);
    if (list->count != 1)
        return form_misfit(form, "`%s` must be one number", name);
    form_set(form, name, list->items[0]);
    return true;
}

static bool top_k_count(Importer *im, Draft *draft)
{
    number_to_list(im, draft, "k");
    return true;
}

static bool undo_top_k_count(Form *form)
{
    return attr_get(form->attrs, "k") ? list_to_number(form, "k")
                                      : form_misfit(form, "it needs `k`");
}

static bool dft_axis(Importer *im, Draft *draft)
{
    set_default(im, draft, "axis", 1);
    number_to_list(im, draft, "axis");
    return true;
}

static bool undo_dft_axis(Form *form)
{
    if (attr_get(form->attrs, "axis"))
        return list_to_number(form, "axis");
    form_set(form, "axis", attr_int(form->op->ctx, -2));
    return true;
}

static const struct {
    const char *op; /* NULL for every operator */
    int before;     /* the first opset that does not need it */
    bool (*apply)(Importer *im, Draft *draft);
    bool (*undo)(Form *form);
} upgrades[] = {
    {NULL, 6, drop_consumed_inputs, undo_consumed_inputs},
    {NULL, 7, implicit_broadcast, undo_broadcast},
    {"BatchNormalization", 14, batch_normalization_modes, undo_modes},
    {"BatchNormalization", 14, batch_normalization_results, NULL},
    {"Cast", 6, cast_to_number, undo_cast_number},
    {"Concat", 4, concat_axis, NULL},
    {"DFT", 20, dft_axis, undo_dft_axis},
    {"Dropout", 7, dropout_mode, undo_modes},
    {"Dropout", 10, dropout_mask, NULL},
    {"GridSample", 20, grid_sample_modes, undo_grid_sample_modes},
    {"HammingWindow", 29, hamming_coefficients, undo_hamming},
    {"Hardmax", 13, softmax_flatten, undo_softmax_axis},
    {"LogSoftmax", 13, softmax_flatten, undo_softmax_axis},
    {"Pad", 2, pad_paddings, undo_paddings},
    {"PRelu", 7, prelu_channels, NULL},
    {"Resize", 11, resize_by_scales, undo_resize},
    {"RoiAlign", 16, roi_align_unshifted, undo_roi_align},
    {"Scan", 9, scan_batches, undo_scan_batches},
    {"Softmax", 13, softmax_flatten, undo_softmax_axis},
    {"Split", 18, split_count, undo_split_count},
    {"Squeeze", 13, squeeze_all, undo_squeeze_all},
    {"TopK", 10, top_k_count, undo_top_k_count},
};

/* ONNX's operators whose names the table uses for something else. */
static const struct {
    const char *onnx, *table;
} renamed[] = {{"Attention", "OnnxAttention"}};

const char *table_name(const char *op_type)
{
    for (int i = 0; i < COUNT_OF(renamed); i++) {
        if (!strcmp(op_type, renamed[i].onnx))
            return renamed[i].table;
        if (!strcmp(op_type, renamed[i].table))
            return "";
    }
    return op_type;
}

const char *onnx_name(const char *name)
{
    for (int i = 0; i < COUNT_OF(renamed); i++) {
        if (!strcmp(name, renamed[i].table))
            return renamed[i].onnx;
        if (!strcmp(name, renamed[i].onnx))
            return "";
    }
    return name;
}

static bool applies(int upgrade, const char *op_type, int64_t opset)
{
    return opset < upgrades[upgrade].before &&
           (!upgrades[upgrade].op || !strcmp(upgrades[upgrade].op, op_type));
}

bool draft_upgrade(Importer *im, Draft *draft)
{
    for (int i = 0; i < COUNT_OF(upgrades); i++)
        if (applies(i, draft->def->name, im->opset) && !upgrades[i].apply(im, draft))
            return false;
    return true;
}

bool form_downgrade(Form *form)
{
    for (int i = COUNT_OF(upgrades) - 1; i >= 0; i--)
        if (upgrades[i].undo && applies(i, form->op->def->name, form->opset->version) &&
            !upgrades[i].undo(form))
            return false;
    return true;
}

bool upgrades_differ(const char *op_type, int64_t opset, int64_t other)
{
    for (int i = 0; i < COUNT_OF(upgrades); i++)
        if (upgrades[i].op && applies(i, op_type, opset) != applies(i, op_type, other))
            return true;
    return false;
}
