/* Regions as graphs, and operations as nodes. By now each operation has just the operands and
 * attributes of its node, so nothing here knows one operator from another. */
#include "frontend/onnx/exporter.h"

#include "ir/defined_sizes.h"

#define HOLDS(KIND) ONNX__ATTRIBUTE_PROTO__ATTRIBUTE_TYPE__##KIND

const char *node_domain(const Op *op)
{
    const char *domain = op_is(op, GRAPH_OPAQUE) ? op_string(op, "domain") : op->def->domain;
    return is_default_domain(domain) ? "" : domain;
}

const Attr *region_annotations(Exporter *ex, const Region *region)
{
    const Op *owner = region->owner;
    if (owner == ex->func)
        return owner->attrs;
    const char *name = region_attribute(owner->def, (int)(region - owner->regions));
    return op_attr(owner, arena_printf(&ex->scratch, "onnx.%s", name));
}

/* The fields that hold one value of a kind, and a list of them. */
static const struct {
    const char *one, *many;
    int one_type, many_type;
} plain_fields[] = {
    [ATTR_INT] = {"i", "ints", HOLDS(INT), HOLDS(INTS)},
    [ATTR_FLOAT] = {"f", "floats", HOLDS(FLOAT), HOLDS(FLOATS)},
    [ATTR_STRING] = {"s", "strings", HOLDS(STRING), HOLDS(STRINGS)},
};

/* Returns false, silently, unless it is a number, a string or a list of one of those. */
static bool put_plain(Message attribute, const Attr *value)
{
    bool is_list = value->kind == ATTR_LIST;
    const Attr *const *items = is_list ? value->items : &value;
    int count = is_list ? value->count : 1;
    AttrKind kind = count ? items[0]->kind : ATTR_INT;
    if (kind >= COUNT_OF(plain_fields))
        return false;
    const char *field = is_list ? plain_fields[kind].many : plain_fields[kind].one;
    for (int i = 0; i < count; i++) {
        if (items[i]->kind != kind)
            return false;
        if (kind == ATTR_INT) {
            put_int(attribute, field, items[i]->number.i);
        } else if (kind == ATTR_FLOAT) {
            put_float(attribute, field, (float)items[i]->number.f);
        } else { /* they are bytes, in which no NUL was hidden */
            put_length(attribute, field, strlen(items[i]->string));
            text_add(attribute.out, items[i]->string);
        }
    }
    put_int(attribute, "type",
            is_list ? plain_fields[kind].many_type : plain_fields[kind].one_type);
    return true;
}

static bool put_attribute_value(Exporter *ex, Message attribute, const Op *op, NamedAttr attr)
{
    const AttrDef *def = op_def_attr(op->def, attr.name);
    if (def && def->form == FORM_FLOAT && attr.value->kind == ATTR_INT)
        attr.value = attr_float(ex->ctx, (double)attr.value->number.i);
    const Attr *type = kept(attr.value, "proto", ATTR_TENSOR);
    if (!type && attr.value->kind != ATTR_TENSOR)
        return put_plain(attribute, attr.value) ||
               op_error(op, "ONNX has no attribute like its `%s`", attr.name);
    Message inner = message_begin(attribute, type ? "tp" : "t");
    put_kept_fields(inner, type);
    if (!type && !put_tensor(ex, inner, attr.value))
        return false;
    message_end(inner);
    put_int(attribute, "type", type ? HOLDS(TYPE_PROTO) : HOLDS(TENSOR));
    return true;
}

static Message attribute_begin(Message node, const Op *op, const char *name)
{
    Message attribute = message_begin(node, "attribute");
    put_string(attribute, "name", name);
    put_kept_string(attribute, "doc_string",
                    kept(op_attr(op, "onnx.attribute_docs"), name, ATTR_STRING));
    return attribute;
}

static bool put_attributes(Exporter *ex, Message node, const Op *op)
{
    bool is_opaque = op_is(op, GRAPH_OPAQUE);
    NamedAttrs attrs = attr_entries(is_opaque ? op_attr(op, "attributes") : op->attrs);
    for (int i = 0; i < attrs.count; i++) {
        NamedAttr attr = attrs.at[i];
        if (!is_opaque && (attr_name_is_annotation(attr.name) || !strcmp(attr.name, DEFINES)))
            continue;
        const Attr *whole = is_opaque ? kept(attr.value, "proto", ATTR_TENSOR) : NULL;
        Message attribute =
            whole ? message_begin(node, "attribute") : attribute_begin(node, op, attr.name);
        if (whole ? !put_opaque_attribute(ex, attribute, op, whole)
                  : !put_attribute_value(ex, attribute, op, attr))
            return false;
        message_end(attribute);
    }
    return true;
}

static bool put_subgraphs(Exporter *ex, Message node, const Op *op)
{
    for (int r = 0; r < op->region_count; r++) {
        const char *name = region_attribute(op->def, r);
        Message attribute = attribute_begin(node, op, name), graph = message_begin(attribute, "g");
        if (!put_graph(ex, graph, &op->regions[r]))
            return false;
        message_end(graph);
        put_int(attribute, "type", HOLDS(GRAPH));
        message_end(attribute);
    }
    return true;
}

static bool put_node(Exporter *ex, Message graph, const Op *op)
{
    Message node = message_begin(graph, "node");
    const Attr *captures = kept(op->attrs, "onnx.captures", ATTR_LIST);
    for (int i = 0; i < op->operand_count - (captures ? captures->count : 0); i++)
        put_string(node, "input", value_name(ex, op_operand(op, i)));
    for (int i = 0; i < op->result_count; i++)
        put_string(node, "output", value_name(ex, &op->results[i]));
    if (map_get(&ex->nodes.given, op))
        put_string(node, "name", map_get(&ex->nodes.given, op));
    put_string(node, "op_type", onnx_op_type(op));
    if (!put_attributes(ex, node, op) || !put_subgraphs(ex, node, op))
        return false;
    put_kept_string(node, "doc_string", op_attr(op, "onnx.doc"));
    if (*node_domain(op))
        put_string(node, "domain", node_domain(op));
    put_kept_metadata(node, op_attr(op, "onnx.metadata"));
    put_kept_fields(node, op_attr(op, "onnx.rest"));
    message_end(node);
    return true;
}

bool put_graph(Exporter *ex, Message graph, const Region *region)
{
    const Attr *annotations = region_annotations(ex, region);
    FOR_OPS(op, region)
        if (is_node(op) && !put_node(ex, graph, op))
            return false;
    const Attr *name = kept(annotations, "onnx.name", ATTR_STRING);
    put_string(graph, "name", name ? name->string : "graph"); /* it must have one */
    put_kept_string(graph, "doc_string", kept(annotations, "onnx.doc", ATTR_STRING));
    put_value_infos(ex, graph, region, annotations);
    put_kept_metadata(graph, kept(annotations, "onnx.metadata", ATTR_LIST));
    put_kept_fields(graph, kept(annotations, "onnx.rest", ATTR_TENSOR));
    return true;
}
