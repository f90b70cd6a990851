/* Values that the IR has no type for: tensors of strings or of complex numbers, and inputs that are
 * not tensors. Their type is unknown, and whatever makes one is a graph.Opaque. So a model that has
 * them can be simplified and written back, and only an engine refuses it. */
#include "frontend/onnx/importer.h"

/* ONNX's name for the element type, if it has one and gopt lacks the type. */
static const char *foreign_elem(int64_t elem)
{
    const ProtobufCEnumValue *known =
        protobuf_c_enum_descriptor_get_value(&onnx__tensor_proto__data_type__descriptor, (int)elem);
    bool foreign = elem && known && known->value == elem && !elem_in(elem, ELEMS_ANY);
    return foreign ? known->name : NULL;
}

const char *foreign_type(Importer *im, const Onnx__TypeProto *type)
{
    switch (type ? type->value_case : ONNX__TYPE_PROTO__VALUE__NOT_SET) {
    case ONNX__TYPE_PROTO__VALUE_SEQUENCE_TYPE: return "a sequence";
    case ONNX__TYPE_PROTO__VALUE_MAP_TYPE: return "a map";
    case ONNX__TYPE_PROTO__VALUE_OPTIONAL_TYPE: return "an optional";
    case ONNX__TYPE_PROTO__VALUE_SPARSE_TENSOR_TYPE: return "a sparse tensor";
    case ONNX__TYPE_PROTO__VALUE_OPAQUE_TYPE: return "an opaque object";
    case ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE: break;
    default: return NULL;
    }
    const char *elem = foreign_elem(type->tensor_type->elem_type);
    return elem ? arena_printf(&im->scratch, "a tensor of %s", elem) : NULL;
}

static const char *foreign_attribute(const AttributeProto *a)
{
    const TensorProto *tensor = a->sparse_tensor ? a->sparse_tensor->values : a->t;
    if (tensor)
        return foreign_elem(tensor->data_type);
    if (!strcmp(a->name, "value_string") || !strcmp(a->name, "value_strings"))
        return foreign_elem(ONNX__TENSOR_PROTO__DATA_TYPE__STRING);
    return !strcmp(a->name, "to") || !strcmp(a->name, "dtype") ? foreign_elem(a->i) : NULL;
}

const char *foreign_node(const NodeProto *node)
{
    const char *elem = NULL;
    for (size_t i = 0; i < node->n_attribute && !elem && is_default_domain(node->domain); i++)
        elem = foreign_attribute(node->attribute[i]);
    return elem;
}

Value *foreign_initializer(Importer *im, const TensorProto *tensor)
{
    const char *elem = foreign_elem(tensor->data_type);
    if (!elem)
        return NULL;
    AttributeProto value = ONNX__ATTRIBUTE_PROTO__INIT;
    value.name = (char *)"value";
    value.has_type = true;
    value.type = ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__TENSOR;
    value.t = (TensorProto *)tensor;
    NodeProto node = {.n_attribute = 1, .attribute = (AttributeProto *[]){&value}};
    if (!external_embed(im, &node))
        return NULL;
    return op_result(build_untyped(&im->b, registry_find(im->ctx, "graph", "Opaque"), NO_VALUES,
                                   ATTRS({"op_type", attr_string(im->ctx, "Constant")},
                                         {"attributes", attributes_keep(im, &node)},
                                         {"onnx.foreign", attr_string(im->ctx, elem)}),
                                   1));
}
