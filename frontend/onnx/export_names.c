/* Inputs and outputs get their names first, then whatever had a name that is still free, outer
 * graphs before inner ones. The rest get a stem and the first free number. So a second export finds
 * every name in place. */
#include "frontend/onnx/exporter.h"

static bool claim(Exporter *ex, Names *names, const void *owner, const char *name)
{
    name = name_as_written(ex->ctx, or_empty(name));
    if (!*name || map_get(&names->given, owner) || map_get(&names->taken, name))
        return false;
    map_put(&names->given, owner, name);
    map_put(&names->taken, name, name);
    return true;
}

static void claim_numbered(Exporter *ex, Names *names, const void *owner, const char *stem)
{
    stem = intern(ex->ctx, stem);
    int *next = map_get(&names->counters, stem);
    if (!next)
        map_put(&names->counters, stem, next = ARENA_NEW(&ex->scratch, int, 1));
    while (!map_get(&names->given, owner))
        claim(ex, names, owner, arena_printf(&ex->scratch, "%s_%d", stem, ++*next));
}

const char *value_name(const Exporter *ex, const Value *value)
{
    return value ? or_empty(map_get(&ex->values.given, value_identity(value))) : "";
}

/* The name of part `number` of the nodes that `op` stems from, or NULL if that had none. */
static const char *source_name(const Op *op, int number)
{
    Loc part = number < loc_part_count(op->loc) ? loc_part(op->loc, number) : NULL;
    if (!part || part->kind != LOC_NODE)
        return NULL;
    bool unnamed =
        attr_get_int(op->attrs, "onnx.unnamed", strstr(part->name, UNNAMED_MARK) != NULL);
    return unnamed ? NULL : part->name;
}

static void keep_names(Exporter *ex, const Region *region)
{
    for (int i = 0; i < region->arg_count; i++)
        claim(ex, &ex->values, &region->args[i], region->args[i].name);
    FOR_OPS(op, region) {
        for (int i = 0; i < op->result_count; i++)
            if (is_node(op) || op->results[i].uses)
                claim(ex, &ex->values, value_identity(&op->results[i]), op->results[i].name);
        if (is_node(op) && loc_part_count(op->loc) == 1)
            claim(ex, &ex->nodes, op, source_name(op, 0));
    }
    FOR_OPS(op, region)
        for (int r = 0; r < op->region_count; r++)
            keep_names(ex, &op->regions[r]);
}

static void name_value(Exporter *ex, const Value *value, const char *stem)
{
    claim_numbered(ex, &ex->values, value_identity(value),
                   *or_empty(value->name) ? value->name : stem);
}

static bool is_omitted(const Value *result)
{
    const PortDef *port = op_def_result(result->op->def, (int)(result - result->op->results));
    return !result->name && !result->uses &&
           (op_is(result->op, GRAPH_OPAQUE) || !port || port->arity == ARITY_OPTIONAL);
}

static void name_node(Exporter *ex, const Op *op)
{
    for (int i = 0; i < loc_part_count(op->loc); i++)
        claim(ex, &ex->nodes, op, source_name(op, i));
    if (source_name(op, 0))
        claim_numbered(ex, &ex->nodes, op, source_name(op, 0));
    for (int i = 0; i < op->result_count; i++)
        if (!is_omitted(&op->results[i]))
            name_value(ex, &op->results[i], onnx_op_type(op));
    for (int r = 0; r < op->region_count; r++)
        for (int i = 0; i < op->regions[r].arg_count; i++)
            name_value(ex, &op->regions[r].args[i], "input");
}

/* In the order of their first uses. */
static void list_constants(Exporter *ex, const Op *user, Map *listed)
{
    for (int i = 0; i < user->operand_count; i++) {
        const Value *x = op_operand(user, i);
        const Attr *tensor = value_constant(x);
        if (!tensor || map_get(listed, tensor))
            continue;
        map_put(listed, tensor, tensor);
        name_value(ex, x, "const");
        /* Those of a Constant node are not a tensor's. */
        const Attr *annotations = x->op->loc ? NULL : x->op->attrs;
        VEC_PUSH(&ex->scratch, &ex->initializers,
                 (Initializer){value_name(ex, x), tensor, annotations, false});
    }
}

void export_name_all(Exporter *ex)
{
    const Region *body = &ex->func->regions[0];
    for (int i = 0; i < body->arg_count; i++) {
        const char *name = func_input_name(ex->func, i);
        const Attr *tensor = kept(op_attr(ex->func, "onnx.defaults"), name, ATTR_TENSOR);
        claim(ex, &ex->values, &body->args[i], name);
        if (tensor)
            VEC_PUSH(&ex->scratch, &ex->initializers,
                     (Initializer){intern(ex->ctx, name), tensor, NULL, true});
    }
    for (int i = 0; i < body->last->operand_count; i++)
        claim(ex, &ex->values, value_identity(op_operand(body->last, i)),
              func_output_name(ex->func, i));
    FOR_NESTED_OPS(op, ex->func)
        if (op_is(op, GRAPH_OPAQUE))
            reserve_inner_names(ex, op);
    keep_names(ex, body);
    Map listed = {.arena = &ex->scratch};
    FOR_NESTED_OPS(op, ex->func) {
        list_constants(ex, op, &listed);
        if (is_node(op))
            name_node(ex, op);
    }
}
