/* The subgraphs of an operator that gopt does not know stay serialized. They refer to outer values
 * by names that those may have lost, so they are decoded again to bring just those up to date. */
#include "frontend/onnx/exporter.h"
#include "ir/muffle.h"

/* What names mean in a subgraph: a name in the written file. */
typedef struct Meanings {
    const struct Meanings *outer;
    Map names;
} Meanings;

static void define(Exporter *ex, Meanings *scope, const char *name)
{
    name = intern(ex->ctx, or_empty(name));
    map_put(&scope->names, name, name);
    map_put(&ex->values.taken, name, name);
}

static void use(Exporter *ex, const Meanings *scope, char **name)
{
    const char *key = intern(ex->ctx, or_empty(*name));
    while (scope && !map_get(&scope->names, key))
        scope = scope->outer;
    if (scope)
        *name = map_get(&scope->names, key);
}

static void visit_attribute(Exporter *ex, const Meanings *outer, AttributeProto *attribute);

static void visit_graph(Exporter *ex, const Meanings *outer, GraphProto *graph)
{
    Meanings scope = {outer, .names.arena = &ex->scratch};
    for (size_t i = 0; i < graph->n_input; i++)
        define(ex, &scope, graph->input[i]->name);
    for (size_t i = 0; i < graph->n_initializer; i++)
        define(ex, &scope, graph->initializer[i]->name);
    for (size_t i = 0; i < graph->n_sparse_initializer; i++)
        if (graph->sparse_initializer[i]->values)
            define(ex, &scope, graph->sparse_initializer[i]->values->name);
    for (size_t n = 0; n < graph->n_node; n++) {
        NodeProto *node = graph->node[n];
        for (size_t i = 0; i < node->n_input; i++)
            use(ex, &scope, &node->input[i]);
        for (size_t a = 0; a < node->n_attribute; a++)
            visit_attribute(ex, &scope, node->attribute[a]);
        for (size_t i = 0; i < node->n_output; i++)
            define(ex, &scope, node->output[i]);
    }
    for (size_t i = 0; i < graph->n_output; i++)
        use(ex, &scope, &graph->output[i]->name);
}

static void visit_attribute(Exporter *ex, const Meanings *outer, AttributeProto *attribute)
{
    for (size_t i = 0; subgraph_at(attribute, i); i++)
        visit_graph(ex, outer, *subgraph_at(attribute, i));
}

/* NULL after a diagnostic. */
static AttributeProto *decode_attribute(Exporter *ex, const Op *opaque, const Attr *bytes)
{
    Text text = {0};
    put_kept_fields((Message){.out = &text}, bytes);
    size_t size = text.length;
    Bytes serialized = {(const uint8_t *)text_finish(&text, &ex->scratch), size};
    return (AttributeProto *)message_decode(&ex->ctx->diag, opaque->loc, &ex->scratch,
                                            &onnx__attribute_proto__descriptor, serialized);
}

void reserve_inner_names(Exporter *ex, const Op *opaque)
{
    Muffle muffle; /* a fault is reported when the attribute is written */
    muffle_begin(&muffle, ex->ctx, &ex->scratch);
    NamedAttrs attrs = attr_entries(op_attr(opaque, "attributes"));
    for (int i = 0; i < attrs.count; i++) {
        const Attr *bytes = kept(attrs.at[i].value, "proto", ATTR_TENSOR);
        AttributeProto *attribute = bytes ? decode_attribute(ex, opaque, bytes) : NULL;
        if (attribute)
            visit_attribute(ex, NULL, attribute);
    }
    muffle_end(&muffle, ex->ctx);
}

bool put_opaque_attribute(Exporter *ex, Message attribute, const Op *opaque, const Attr *bytes)
{
    AttributeProto *decoded = decode_attribute(ex, opaque, bytes);
    if (!decoded)
        return false;
    Meanings captured = {.names.arena = &ex->scratch};
    const Attr *names = kept(opaque->attrs, "onnx.captures", ATTR_LIST);
    for (int i = 0; names && i < names->count; i++) {
        int number = opaque->operand_count - names->count + i;
        if (number >= 0 && names->items[i]->kind == ATTR_STRING)
            map_put(&captured.names, names->items[i]->string,
                    value_name(ex, op_operand(opaque, number)));
    }
    visit_attribute(ex, &captured, decoded);
    put_kept_fields(attribute, message_bytes(ex->ctx, &decoded->base));
    return true;
}
