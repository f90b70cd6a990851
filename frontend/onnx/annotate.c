/* Keeps what a model says besides its computation, so that it can be written out again. All of it
 * goes into annotations, and nothing that is empty does: the helpers give NULL for that, which
 * leaves an attribute out.
 *
 * `onnx.rest` holds the fields of a message that have no annotation of their own, those of later
 * versions of ONNX among them. It is itself a serialized message, so appending it restores them. */
#include "frontend/onnx/importer.h"

const Attr *message_bytes(Context *ctx, const ProtobufCMessage *message)
{
    size_t size = protobuf_c_message_get_packed_size(message);
    uint8_t *bytes = arena_alloc(&ctx->arena, size);
    protobuf_c_message_pack(message, bytes);
    const Type *type = type_tensor(ctx, ELEM_U8, SHAPE(dim_const(ctx, (int64_t)size)));
    return attr_tensor(ctx, type, blob_borrow(ctx, bytes, size));
}

/* `rest` has the known fields to keep, and gains the unknown ones of `whole`. */
static const Attr *rest_of(Importer *im, const ProtobufCMessage *whole, ProtobufCMessage *rest)
{
    *rest = *whole;
    return protobuf_c_message_get_packed_size(rest) ? message_bytes(im->ctx, rest) : NULL;
}

static const Attr *string(Importer *im, const char *value)
{
    return *or_empty(value) ? attr_string(im->ctx, value) : NULL;
}

static const Attr *number(Importer *im, int64_t value)
{
    return value ? attr_int(im->ctx, value) : NULL;
}

typedef VEC(const Attr *) AttrList;

static const Attr *list(Importer *im, AttrList items)
{
    return items.count ? attr_list(im->ctx, items.count, items.at) : NULL;
}

/* A list of [key, value], because keys have an order and may be repeated. */
static const Attr *metadata(Importer *im, size_t count, Onnx__StringStringEntryProto **entries)
{
    AttrList pairs = {0};
    for (size_t i = 0; i < count; i++) {
        const Attr *pair[] = {attr_string(im->ctx, or_empty(entries[i]->key)),
                              attr_string(im->ctx, or_empty(entries[i]->value))};
        VEC_PUSH(&im->scratch, &pairs, attr_list(im->ctx, 2, pair));
    }
    return list(im, pairs);
}

static void annotate(Op *op, NamedAttrs annotations)
{
    for (int i = 0; i < annotations.count; i++)
        if (annotations.at[i].value)
            op_set_attr(op, annotations.at[i].name, annotations.at[i].value);
}

void annotate_module(Importer *im, Op *module, const ModelProto *model)
{
    AttrList functions = {0}, training = {0};
    for (size_t i = 0; i < model->n_functions; i++)
        VEC_PUSH(&im->scratch, &functions, message_bytes(im->ctx, &model->functions[i]->base));
    for (size_t i = 0; i < model->n_training_info; i++)
        VEC_PUSH(&im->scratch, &training, message_bytes(im->ctx, &model->training_info[i]->base));
    ModelProto rest = {.n_configuration = model->n_configuration,
                       .configuration = model->configuration};
    annotate(module,
             ATTRS({"onnx.ir_version", number(im, model->ir_version)},
                   {"onnx.producer", string(im, model->producer_name)},
                   {"onnx.producer_version", string(im, model->producer_version)},
                   {"onnx.domain", string(im, model->domain)},
                   {"onnx.model_version", number(im, model->model_version)},
                   {"onnx.doc", string(im, model->doc_string)},
                   {"onnx.metadata", metadata(im, model->n_metadata_props, model->metadata_props)},
                   {"onnx.functions", list(im, functions)},
                   {"onnx.training_info", list(im, training)},
                   {"onnx.rest", rest_of(im, &model->base, &rest.base)}));
}

/* Sizes and names, with "" for neither. They are not symbols, since nothing binds an output's. */
static const Attr *declared_shape(Importer *im, const ShapeProto *shape)
{
    AttrList dims = {0};
    for (size_t d = 0; d < shape->n_dim; d++) {
        const DimensionProto *dim = shape->dim[d];
        const Attr *item = dim->value_case == ONNX__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_DIM_VALUE
                               ? attr_int(im->ctx, dim->dim_value)
                               : attr_string(im->ctx, dim->value_case ? dim->dim_param : "");
        VEC_PUSH(&im->scratch, &dims, item);
    }
    return attr_list(im->ctx, dims.count, dims.at);
}

static const Attr *declared_type(Importer *im, const Onnx__TypeProto *type)
{
    if (!type)
        return NULL;
    if (type->value_case != ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE)
        return attr_dict(im->ctx, ATTRS({"proto", message_bytes(im->ctx, &type->base)}));
    const ShapeProto *shape = type->tensor_type->shape;
    return attr_dict(im->ctx, ATTRS({"elem", number(im, type->tensor_type->elem_type)},
                                    {"shape", shape ? declared_shape(im, shape) : NULL}));
}

static const Attr *axis_denotations(Importer *im, const Onnx__TypeProto *type)
{
    bool tensor = type && type->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    const ShapeProto *shape = tensor ? type->tensor_type->shape : NULL;
    AttrList denotations = {0};
    bool any = false;
    for (size_t d = 0; shape && d < shape->n_dim; d++) {
        const char *denotation = or_empty(shape->dim[d]->denotation);
        VEC_PUSH(&im->scratch, &denotations, attr_string(im->ctx, denotation));
        any = any || *denotation;
    }
    return any ? list(im, denotations) : NULL;
}

/* Whether a value's declared type tells something that the IR does not. */
typedef bool KeepsType(const Definition *definition);

static bool is_not_ordinary_argument(const Definition *definition)
{
    return definition->value->op || !definition->elem;
}

static bool is_anything(const Definition *definition)
{
    (void)definition;
    return true;
}

static bool cannot_be_inferred(const Definition *definition)
{
    const Op *op = definition->value->op;
    return op && op_attr(op, "op_type");
}

/* A dictionary for each value about which there is more to say than its name. */
static const Attr *value_infos(Importer *im, size_t count, ValueInfoProto **infos, KeepsType *keeps)
{
    AttrList entries = {0};
    for (size_t i = 0; i < count; i++) {
        const ValueInfoProto *info = infos[i];
        const Definition *definition = name_find(im, info->name);
        if (!definition && keeps != is_anything) /* an output may be an outer value */
            continue;
        const Attr *entry = attr_dict(
            im->ctx, ATTRS({"name", string(im, info->name)},
                           {"type", keeps(definition) ? declared_type(im, info->type) : NULL},
                           {"doc", string(im, info->doc_string)},
                           {"metadata", metadata(im, info->n_metadata_props, info->metadata_props)},
                           {"denotation", info->type ? string(im, info->type->denotation) : NULL},
                           {"axis_denotations", axis_denotations(im, info->type)}));
        if (entry->count > 1)
            VEC_PUSH(&im->scratch, &entries, entry);
    }
    return list(im, entries);
}

static const Attr *graph_annotations(Importer *im, const GraphProto *graph, KeepsType *of_input)
{
    GraphProto rest = {.n_quantization_annotation = graph->n_quantization_annotation,
                       .quantization_annotation = graph->quantization_annotation};
    return attr_dict(
        im->ctx,
        ATTRS({"onnx.name", string(im, graph->name)}, {"onnx.doc", string(im, graph->doc_string)},
              {"onnx.metadata", metadata(im, graph->n_metadata_props, graph->metadata_props)},
              {"onnx.inputs", value_infos(im, graph->n_input, graph->input, of_input)},
              {"onnx.outputs", value_infos(im, graph->n_output, graph->output, is_anything)},
              {"onnx.values",
               value_infos(im, graph->n_value_info, graph->value_info, cannot_be_inferred)},
              {"onnx.rest", rest_of(im, &graph->base, &rest.base)}));
}

void annotate_function(Importer *im, Op *func, const GraphProto *graph)
{
    annotate(func, attr_entries(graph_annotations(im, graph, is_not_ordinary_argument)));
}

void annotate_region(Importer *im, const Region *region, const GraphProto *graph)
{
    const char *name =
        arena_printf(&im->scratch, "onnx.%s",
                     region_attribute(region->owner->def, (int)(region - region->owner->regions)));
    op_set_attr(region->owner, name, graph_annotations(im, graph, is_anything));
}

static const Attr *attribute_docs(Importer *im, const NodeProto *node)
{
    NamedAttr *docs = ARENA_NEW(&im->scratch, NamedAttr, node->n_attribute);
    for (size_t i = 0; i < node->n_attribute; i++)
        docs[i] = (NamedAttr){node->attribute[i]->name, string(im, node->attribute[i]->doc_string)};
    const Attr *dict = attr_dict(im->ctx, (NamedAttrs){(int)node->n_attribute, docs});
    return dict->count ? dict : NULL;
}

void annotate_node(Importer *im, Op *op, const NodeProto *node)
{
    NodeProto rest = {.overload = *or_empty(node->overload) ? node->overload : NULL,
                      .n_device_configurations = node->n_device_configurations,
                      .device_configurations = node->device_configurations};
    bool unnamed = !*or_empty(node->name), seems_so = unnamed || strstr(node->name, UNNAMED_MARK);
    annotate(op,
             ATTRS({"onnx.unnamed", seems_so ? attr_int(im->ctx, unnamed) : NULL},
                   {"onnx.doc", string(im, node->doc_string)},
                   {"onnx.metadata", metadata(im, node->n_metadata_props, node->metadata_props)},
                   {"onnx.attribute_docs", attribute_docs(im, node)},
                   {"onnx.rest", rest_of(im, &node->base, &rest.base)}));
}

void annotate_initializer(Importer *im, Op *op, const TensorProto *tensor)
{
    TensorProto rest = {0};
    annotate(
        op, ATTRS({"onnx.doc", string(im, tensor->doc_string)},
                  {"onnx.metadata", metadata(im, tensor->n_metadata_props, tensor->metadata_props)},
                  {"onnx.rest", rest_of(im, &tensor->base, &rest.base)}));
}
