/* The model's inputs become the function's arguments. Theirs are the only declared types that gopt
 * believes: those of outputs and inner values are often stale, and are inferred afresh. */
#include "frontend/onnx/importer.h"

typedef VEC(const Attr *) AttrList;

typedef struct Symbols {
    Map taken;         /* interned names */
    AttrList invented; /* those that the model does not have */
} Symbols;

/* NULL if it has none. Some exporters write one of these words for every unknown size. */
static const char *dimension_name(const DimensionProto *dim)
{
    if (dim->value_case != ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_PARAM)
        return NULL;
    static const char *const placeholders[] = {"",     "?",   "-1",      "*",
                                               "None", "unk", "unknown", "dynamic"};
    for (int i = 0; i < COUNT_OF(placeholders); i++)
        if (!strcmp(dim->dim_param, placeholders[i]))
            return NULL;
    return dim->dim_param;
}

static void reserve_names(Importer *im, Symbols *symbols, size_t count, ValueInfoProto **infos)
{
    for (size_t i = 0; i < count; i++) {
        const TensorTypeProto *type = tensor_type_of(infos[i]);
        for (size_t d = 0; type && type->shape && d < type->shape->n_dim; d++) {
            const char *name = dimension_name(type->shape->dim[d]);
            if (name)
                map_put(&symbols->taken, intern(im->ctx, name), name);
        }
    }
}

/* `x_0` for axis 0 of `x`, so that it can be typed after -dim. */
static const char *invent_name(Importer *im, Symbols *symbols, const char *input, size_t axis)
{
    const char *stem =
        arena_printf(&im->scratch, "%s_%zu", is_identifier(input) ? input : "input", axis);
    const char *name = intern(im->ctx, stem);
    while (map_get(&symbols->taken, name))
        name = intern(im->ctx, arena_printf(&im->scratch, "%s_%zu", name, symbols->taken.count));
    map_put(&symbols->taken, name, name);
    VEC_PUSH(&im->scratch, &symbols->invented, attr_string(im->ctx, name));
    return name;
}

static Shape input_shape(Importer *im, Symbols *symbols, const char *input, const ShapeProto *proto)
{
    Shape shape = {0};
    for (size_t d = 0; d < proto->n_dim; d++) {
        const DimensionProto *dim = proto->dim[d];
        if (dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE &&
            dim->dim_value >= 0) {
            shape_append(&shape, dim_const(im->ctx, dim->dim_value));
            continue;
        }
        const char *name = dimension_name(dim);
        name = name ? name : invent_name(im, symbols, input, d);
        shape_append(&shape, dim_size(im->ctx, name, LARGEST_SIZE));
    }
    return shape;
}

static bool import_input(Importer *im, Symbols *symbols, const ValueInfoProto *info, Value *arg)
{
    import_subject(im, "input", info->name);
    Definition *definition = name_find(im, info->name); /* that of its initializer */
    if (!definition || definition->value)
        definition = name_define(im, info->name, NULL);
    if (!definition)
        return false;
    definition->value = arg;
    arg->name = definition->name;
    if (foreign_type(im, info->type))
        return true;
    const TensorTypeProto *type = tensor_type_of(info);
    if (!type)
        return import_error(im, "it has no type");
    if (!check_elem(im, type->elem_type))
        return false;
    definition->elem = (Elem)type->elem_type;
    if (!type->shape)
        return true;
    if (!check_rank(im, type->shape->n_dim))
        return false;
    Shape shape = input_shape(im, symbols, arg->name, type->shape);
    arg->type = checked_tensor_type(im, definition->elem, shape);
    return arg->type != NULL;
}

static void describe_arguments(Importer *im, Region *body, AttrList invented)
{
    Context *ctx = im->ctx;
    AttrList names = {0}, elems = {0};
    bool unranked = false;
    for (int i = 0; i < body->arg_count; i++) {
        const Value *arg = &body->args[i];
        VEC_PUSH(&im->scratch, &names, attr_string(ctx, arg->name));
        VEC_PUSH(&im->scratch, &elems, attr_int(ctx, name_find(im, arg->name)->elem));
        unranked = unranked || arg->type->kind == TYPE_UNKNOWN;
    }
    op_set_attr(body->owner, "inputs", attr_list(ctx, names.count, names.at));
    if (unranked)
        op_set_attr(body->owner, "onnx.input_elems", attr_list(ctx, elems.count, elems.at));
    if (invented.count)
        op_set_attr(body->owner, "onnx.unnamed_dims", attr_list(ctx, invented.count, invented.at));
}

static void describe_foreign_inputs(Importer *im, int count, const ValueInfoProto *const *inputs)
{
    NamedAttr *entries = ARENA_NEW(&im->scratch, NamedAttr, count);
    for (int i = 0; i < count; i++) {
        const char *kind = foreign_type(im, inputs[i]->type);
        entries[i] = (NamedAttr){inputs[i]->name, kind ? attr_string(im->ctx, kind) : NULL};
    }
    const Attr *foreign = attr_dict(im->ctx, (NamedAttrs){count, entries});
    op_set_attr(im->b.region->owner, "onnx.foreign_inputs", foreign->count ? foreign : NULL);
}

bool inputs_import(Importer *im, Module *module, const ModelProto *model)
{
    const GraphProto *graph = model->graph;
    VEC(const ValueInfoProto *) inputs = {0};
    const char *constant = NULL;
    /* Before version 4 every initializer had to be listed as an input. */
    bool may_be_fed = model->ir_version >= 4;
    for (size_t i = 0; i < graph->n_input; i++) {
        bool stays = may_be_fed && im->options.mutable_initializers &&
                     !foreign_type(im, graph->input[i]->type);
        if (stays || !name_find(im, graph->input[i]->name))
            VEC_PUSH(&im->scratch, &inputs, graph->input[i]);
        else if (!constant)
            constant = graph->input[i]->name;
    }
    if (constant && may_be_fed)
        diag_warning(&im->ctx->diag, im->file,
                     "inputs that have an initializer are taken as constants (%zu, the first being "
                     "\"%s\"); -mutable-initializers keeps them inputs",
                     graph->n_input - (size_t)inputs.count, constant);

    Symbols symbols = {.taken.arena = &im->scratch};
    reserve_names(im, &symbols, graph->n_input, graph->input);
    reserve_names(im, &symbols, graph->n_output, graph->output);
    reserve_names(im, &symbols, graph->n_value_info, graph->value_info);
    im->b = module_add_func(module, im->file, "main", inputs.count);
    for (int i = 0; i < inputs.count; i++)
        if (!import_input(im, &symbols, inputs.at[i], &im->b.region->args[i]))
            return false;
    describe_arguments(im, im->b.region, symbols.invented);
    describe_foreign_inputs(im, inputs.count, inputs.at);
    return true;
}
