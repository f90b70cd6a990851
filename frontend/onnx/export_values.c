/* What a graph says of its values. Types are the inferred ones. What the model declared fills the
 * gaps: where gopt has no type, and where an output has a size that only a run can tell. */
#include "frontend/onnx/exporter.h"

#include "dialects/graph/control.h"

void find_named_symbols(Exporter *ex)
{
    const Region *body = &ex->func->regions[0];
    for (int i = 0; i < body->arg_count; i++)
        for (int d = 0; d < value_rank(&body->args[i]); d++) {
            Dim size = value_shape(&body->args[i]).at[d];
            if (size->kind == DIM_SIZE)
                map_put(&ex->symbols, intern(ex->ctx, size->name), size);
        }
    const Attr *invented = kept(ex->func->attrs, "onnx.unnamed_dims", ATTR_LIST);
    for (int i = 0; invented && i < invented->count; i++)
        if (invented->items[i]->kind == ATTR_STRING)
            map_put(&ex->symbols, invented->items[i]->string, NULL);
}

/* A number, a name, or NULL for neither. */
static const Attr *written_size(const Exporter *ex, Dim size, const Attr *declared)
{
    bool is_named = if_kind(declared, ATTR_STRING) && *declared->string;
    if (is_named && !(dim_is_const(size) && ex->options.sizes_fixed))
        return declared;
    if (dim_is_const(size))
        return attr_dim(size);
    if (size->kind == DIM_SIZE && map_get(&ex->symbols, intern(ex->ctx, size->name)))
        return attr_string(ex->ctx, size->name);
    return if_kind(declared, ATTR_INT) && declared->number.i >= 0 ? declared : NULL;
}

static const Attr *item(const Attr *list, int number)
{
    return list && number < list->count ? list->items[number] : NULL;
}

static void put_shape(Exporter *ex, Message tensor, const Type *type, const Attr *declared,
                      const Attr *denotations)
{
    bool inferred = type->kind == TYPE_TENSOR;
    if (!inferred && !declared)
        return;
    int rank = inferred ? type->shape.rank : declared->count;
    declared = declared && declared->count == rank ? declared : NULL;
    Message shape = message_begin(tensor, "shape");
    for (int d = 0; d < rank; d++) {
        const Attr *size = item(declared, d), *none = attr_string(ex->ctx, "");
        size = inferred ? written_size(ex, type->shape.at[d], size) : size;
        Message dim = message_begin(shape, "dim");
        put_kept_int(dim, "dim_value", size);
        put_kept_string(dim, "dim_param", size == none ? NULL : size);
        put_kept_string(dim, "denotation",
                        item(denotations, d) == none ? NULL : item(denotations, d));
        message_end(dim);
    }
    message_end(shape);
}

static void put_type(Exporter *ex, Message info, const Type *type, const Attr *entry)
{
    const Attr *declared = kept(entry, "type", ATTR_DICT);
    if (type->kind != TYPE_TENSOR && !declared)
        return;
    Message whole = message_begin(info, "type");
    if (type->kind != TYPE_TENSOR && attr_get(declared, "proto")) {
        put_kept_fields(whole, attr_get(declared, "proto"));
    } else {
        Message tensor = message_begin(whole, "tensor_type");
        put_int(tensor, "elem_type",
                type->kind == TYPE_TENSOR ? type->elem : attr_get_int(declared, "elem", 0));
        put_shape(ex, tensor, type, kept(declared, "shape", ATTR_LIST),
                  kept(entry, "axis_denotations", ATTR_LIST));
        message_end(tensor);
        put_kept_string(whole, "denotation", kept(entry, "denotation", ATTR_STRING));
    }
    message_end(whole);
}

/* `entry` is what annotate.c kept about the value, or NULL. */
static void put_info(Exporter *ex, Message graph, const char *field, const char *name,
                     const Type *type, const Attr *entry)
{
    Message info = message_begin(graph, field);
    put_string(info, "name", name);
    put_type(ex, info, type, entry);
    put_kept_string(info, "doc_string", kept(entry, "doc", ATTR_STRING));
    put_kept_metadata(info, kept(entry, "metadata", ATTR_LIST));
    message_end(info);
}

static Map entries_by_name(Exporter *ex, const Attr *annotations, const char *list_name)
{
    Map entries = {.arena = &ex->scratch};
    const Attr *list = kept(annotations, list_name, ATTR_LIST);
    for (int i = 0; list && i < list->count; i++) {
        const Attr *name = kept(list->items[i], "name", ATTR_STRING);
        if (name)
            map_put(&entries, name->string, list->items[i]);
    }
    return entries;
}

static const Attr *entry_for(const Exporter *ex, const Map *entries, const char *name)
{
    return name ? map_get(entries, intern(ex->ctx, name)) : NULL;
}

static void put_model_inputs(Exporter *ex, Message graph, const Region *body)
{
    Map entries = entries_by_name(ex, ex->func->attrs, "onnx.inputs");
    const Attr *elems = kept(ex->func->attrs, "onnx.input_elems", ATTR_LIST);
    for (int i = 0; i < body->arg_count; i++) {
        const char *name = value_name(ex, &body->args[i]);
        const Attr *entry = entry_for(ex, &entries, name);
        if (item(elems, i) && !attr_get(entry, "type"))
            entry = attr_with(ex->ctx, entry, "type",
                              attr_dict(ex->ctx, ATTRS({"elem", item(elems, i)})));
        put_info(ex, graph, "input", name, body->args[i].type, entry);
    }
    /* Before version 4 every initializer had to be listed as an input. */
    for (int i = 0; i < ex->initializers.count; i++) {
        const Initializer *initializer = &ex->initializers.at[i];
        if (!initializer->is_default && op_int(ex->module->op, "onnx.ir_version") < 4)
            put_info(ex, graph, "input", initializer->name, initializer->tensor->type, NULL);
    }
}

static void put_subgraph_inputs(Exporter *ex, Message graph, const Region *region,
                                const Attr *annotations)
{
    Map entries = entries_by_name(ex, annotations, "onnx.inputs");
    for (int i = 0; i < region->arg_count; i++) {
        const Value *arg = &region->args[i];
        const Type *type = arg->type;
        if (op_is(region->owner, GRAPH_LOOP) && i < ROUND_CARRIED) /* even where nothing is typed */
            type = type_tensor(ex->ctx, i == ROUND_NUMBER ? ELEM_I64 : ELEM_BOOL, (Shape){0});
        put_info(ex, graph, "input", value_name(ex, arg), type, entry_for(ex, &entries, arg->name));
    }
}

/* A subgraph's outputs may have lost their names, but not their places. */
static const Attr *output_entry(Exporter *ex, const Map *entries, const Attr *annotations,
                                const Op *end, int number)
{
    const Attr *list = kept(annotations, "onnx.outputs", ATTR_LIST);
    if (op_is(end, BUILTIN_YIELD) && list && list->count == end->operand_count)
        return list->items[number];
    return entry_for(ex, entries, value_name(ex, op_operand(end, number)));
}

/* Before opset 11 the branches of an If had to agree in shape. Some do not, which runtimes only
 * let pass as long as nothing tells them. */
static bool hides_shapes(const Exporter *ex, const Op *owner)
{
    if (!op_is(owner, GRAPH_IF) ||
        attr_get_int(op_attr(ex->module->op, "onnx.opsets"), DEFAULT_DOMAIN, 0) >= 11)
        return false;
    for (int i = 0; i < owner->result_count; i++)
        if (op_operand(owner->regions[0].last, i)->type !=
            op_operand(owner->regions[1].last, i)->type)
            return true;
    return false;
}

void put_value_infos(Exporter *ex, Message graph, const Region *region, const Attr *annotations)
{
    if (region->owner == ex->func)
        put_model_inputs(ex, graph, region);
    else
        put_subgraph_inputs(ex, graph, region, annotations);

    bool hides = hides_shapes(ex, region->owner);
    Map outputs = {.arena = &ex->scratch},
        entries = entries_by_name(ex, annotations, "onnx.outputs");
    for (int i = 0; i < region->last->operand_count; i++) {
        const Value *x = op_operand(region->last, i);
        put_info(ex, graph, "output", value_name(ex, x), hides ? type_unknown(ex->ctx) : x->type,
                 output_entry(ex, &entries, annotations, region->last, i));
        map_put(&outputs, x, x);
    }

    entries = entries_by_name(ex, annotations, "onnx.values");
    FOR_OPS(op, region) {
        for (int i = 0; is_node(op) && i < op->result_count; i++) {
            const Value *x = &op->results[i];
            const Attr *entry = entry_for(ex, &entries, x->name);
            bool has_type = (x->type->kind == TYPE_TENSOR && !hides) || attr_get(entry, "type");
            bool is_believed = x->type->kind == TYPE_TENSOR && op_is(op, GRAPH_OPAQUE);
            if (has_type && *value_name(ex, x) && (is_believed || !map_get(&outputs, x)))
                put_info(ex, graph, "value_info", value_name(ex, x), x->type, entry);
        }
    }
}
