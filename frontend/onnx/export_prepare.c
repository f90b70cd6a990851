/* In the IR an output is any value. In a file it is a name, and a value has only one. A subgraph's
 * output must also come from one of its own nodes, or ONNX Runtime refuses it. An Identity makes up
 * the difference. */
#include "frontend/onnx/exporter.h"

#include "dialects/graph/control.h"
#include "dialects/graph/expansion.h"
#include "ir/cleanup.h"

static Value *build_before(Exporter *ex, Op *user, int code, const Type *type, Values operands)
{
    Builder b = builder_before(&ex->module->arena, user);
    b.loc = NULL;
    return build_value(&b, code, type, operands, NO_ATTRS);
}

static void copy_operand(Exporter *ex, Op *user, int number)
{
    Value *x = op_operand(user, number);
    op_set_operand(user, number, build_before(ex, user, GRAPH_IDENTITY, x->type, VALUES(x)));
}

static void separate_yielded(Exporter *ex, const Region *region)
{
    const Attr *outputs = kept(region_annotations(ex, region), "onnx.outputs", ATTR_LIST);
    Map seen = {.arena = &ex->scratch};
    for (int i = 0; i < region->last->operand_count; i++) {
        const Value *x = op_operand(region->last, i);
        if (!x->op || x->op->parent != region || value_constant(x) || map_get(&seen, x)) {
            copy_operand(ex, region->last, i);
            const Attr *name =
                outputs && i < outputs->count ? kept(outputs->items[i], "name", ATTR_STRING) : NULL;
            op_operand(region->last, i)->name = name ? name->string : NULL;
        }
        map_put(&seen, x, x);
    }
}

static bool separate_outputs(Exporter *ex)
{
    Region *body = &ex->func->regions[0];
    Map named = {.arena = &ex->scratch}, by_name = named, sources = named;
    for (int i = 0; i < body->arg_count; i++) {
        const char *name = name_as_written(ex->ctx, func_input_name(ex->func, i));
        if (!*name || map_get(&by_name, name))
            return op_error(ex->func, "each input needs a name of its own");
        map_put(&named, &body->args[i], name);
        map_put(&by_name, name, &body->args[i]);
        map_put(&sources, name, &body->args[i]);
    }
    for (int i = 0; i < body->last->operand_count; i++) {
        const char *name = name_as_written(ex->ctx, func_output_name(ex->func, i));
        const void *source = value_identity(op_operand(body->last, i));
        Value *namesake = map_get(&by_name, name);
        if (!*name || (namesake && map_get(&sources, name) != source))
            return op_error(ex->func, "the output \"%s\" needs a name of its own", name);
        if (namesake)
            op_set_operand(body->last, i, namesake);
        else if (map_get(&named, source))
            copy_operand(ex, body->last, i);
        map_put(&named, source, name);
        map_put(&by_name, name, op_operand(body->last, i));
        map_put(&sources, name, source);
    }
    return true;
}

static bool is_declared_list(Exporter *ex, const Op *loop)
{
    const Attr *inputs = kept(region_annotations(ex, &loop->regions[0]), "onnx.inputs", ATTR_LIST);
    const Attr *input =
        inputs && inputs->count > ROUND_CONDITION ? inputs->items[ROUND_CONDITION] : NULL;
    const Attr *shape = kept(kept(input, "type", ATTR_DICT), "shape", ATTR_LIST);
    return shape && shape->count;
}

/* The region takes the condition as a scalar, and ONNX's checker wants the operand to match. */
static void make_condition_scalar(Exporter *ex, Op *loop)
{
    Value *condition = op_operand(loop, LOOP_CONDITION);
    if (!condition || (condition->type->kind == TYPE_TENSOR ? !value_rank(condition)
                                                            : !is_declared_list(ex, loop)))
        return;
    const Attr *tensor = value_constant(condition);
    Builder b = builder_before(&ex->module->arena, loop);
    op_set_operand(loop, LOOP_CONDITION,
                   tensor ? build_constant(&b, attr_tensor_reshape(ex->ctx, tensor, (Shape){0}))
                          : build_before(ex, loop, GRAPH_SQUEEZE,
                                         type_tensor(ex->ctx, ELEM_BOOL, (Shape){0}),
                                         VALUES(condition)));
}

/* A guard only repeats what makes one of the operators fail. */
static void erase_guards(Region *region)
{
    FOR_OPS(op, region) {
        for (int r = 0; r < op->region_count; r++)
            erase_guards(&op->regions[r]);
        if (op_is(op, BUILTIN_GUARD))
            op_erase(op);
    }
}

/* Gradient refers to values by name, and only those of inputs and outputs are sure to last. */
static bool check_gradient(const Exporter *ex, const Op *op)
{
    if (!op_is(op, GRAPH_OPAQUE) || strcmp(op_string(op, "op_type"), "Gradient") != 0 ||
        strcmp(op_string(op, "domain"), "ai.onnx.preview.training") != 0)
        return true;
    const Region *body = &ex->func->regions[0];
    NamedAttrs attrs = attr_entries(op_attr(op, "attributes"));
    for (int a = 0; a < attrs.count; a++) {
        const Attr *value = attrs.at[a].value, *list = if_kind(value, ATTR_LIST);
        for (int i = 0; i < (list ? list->count : 1); i++) {
            const char *name = or_empty((list ? list->items[i] : value)->string);
            bool lasts = false;
            for (int k = 0; k < body->arg_count; k++)
                lasts |= !strcmp(name, func_input_name(ex->func, k));
            for (int k = 0; k < body->last->operand_count; k++)
                lasts |= !strcmp(name, func_output_name(ex->func, k));
            if (!lasts)
                return diag_error(&ex->ctx->diag, op->loc,
                                  "Gradient: it refers to \"%s\", which simplifying may remove; "
                                  "make that an input or an output of the model",
                                  name);
        }
    }
    return true;
}

bool export_prepare(Exporter *ex)
{
    erase_guards(&ex->func->regions[0]);
    remove_dead_code(ex->func);
    FOR_NESTED_OPS(op, ex->func) {
        if (op_is(op, GRAPH_DIMS))
            return diag_error(&ex->ctx->diag, op->loc,
                              "a dynamic size has to be read by a Shape, which -avoid-ops, -passes "
                              "or the opset rules out; fix the size with -dim");
        if (is_node(op) && !is_graph_op(op))
            return op_error(op, "ONNX has no such operator");
        if (!check_gradient(ex, op))
            return false;
        if (op_is(op, GRAPH_LOOP))
            make_condition_scalar(ex, op);
        for (int r = 0; r < op->region_count; r++)
            separate_yielded(ex, &op->regions[r]);
    }
    return separate_outputs(ex);
}
