/* Unknown operators and ranks pass through the graph level, so that a model is simplified around
 * them. They are refused here, on the way to an engine. */
#include "dialects/graph/unsupported.h"

#include "dialects/graph/expansion.h"
#include "dialects/graph/unranked.h"

#include <inttypes.h>

/* The first unranked operator has typed operands, and its definition says what it would need. */
bool refuse_unranked(PassContext *pass, Op *func)
{
    FOR_NESTED_OPS(op, func) {
        if (!is_graph_op(op) || !has_typed_operands(op) || !is_unranked(op))
            continue;
        Region definition = {0};
        bool expands = expand(pass->scratch, op, &definition);
        region_clear(&definition);
        return expands && op_error(op, "its axes and its rank must be constant in an engine; make "
                                       "the input that they come from a constant with -bind");
    }
    FOR_NESTED_OPS(op, func)
        if (op_is(op, GRAPH_LISTEMPTY))
            return op_error(op, "the rank of the tensors that this empty sequence gets cannot be "
                                "inferred; start it with one of them");
    return true;
}

typedef struct Unknown {
    const Op *first;
    int count;
} Unknown;

typedef VEC(Unknown *) Unknowns;

static Unknowns count_unknown_operators(Arena *scratch, const Op *func)
{
    Unknowns unknowns = {0};
    Map by_name = {.arena = scratch};
    FOR_NESTED_OPS(op, func) {
        if (!op_is(op, GRAPH_OPAQUE) || op->def->native)
            continue;
        const Attr *name =
            attr_list(op->ctx, 2, (const Attr *[]){op_attr(op, "domain"), op_attr(op, "op_type")});
        Unknown *unknown = map_get(&by_name, name);
        if (!unknown) {
            unknown = arena_copy(scratch, &(Unknown){op, 0}, sizeof *unknown);
            map_put(&by_name, name, unknown);
            VEC_PUSH(scratch, &unknowns, unknown);
        }
        unknown->count++;
    }
    return unknowns;
}

/* Annotations come from text too, so they may hold anything. */
static void add_string(Text *text, const char *before, const Attr *attr)
{
    if (!attr || attr->kind != ATTR_STRING)
        return;
    text_add(text, before);
    text_add_printable(text, attr->string);
}

static void describe_unknown(Text *text, const Unknown *unknown, const Attr *opsets)
{
    const char *domain = op_string(unknown->first, "domain");
    domain = *domain ? domain : "ai.onnx";
    text_add_printable(text, op_string(unknown->first, "op_type"));
    add_string(text, " giving ", op_attr(unknown->first, "onnx.foreign"));
    text_add(text, " (");
    text_add_printable(text, domain);
    if (attr_get_int(opsets, domain, 0))
        text_printf(text, ", opset %" PRId64, attr_get_int(opsets, domain, 0));
    text_printf(text, ", %d node%s)", unknown->count, unknown->count == 1 ? "" : "s");
}

static NamedAttrs foreign_values(const Op *func, const char *annotation)
{
    const Attr *foreign = op_attr(func, annotation);
    return foreign && foreign->kind == ATTR_DICT ? attr_entries(foreign) : NO_ATTRS;
}

static void describe_foreign(Text *text, const char *verb, NamedAttrs values)
{
    for (int i = 0; i < values.count; i++) {
        if (!i)
            text_printf(text, "%s%s other than tensors of numbers or booleans: ",
                        text->length ? "; nor " : "", verb);
        text_add(text, i ? ", '" : "'");
        text_add_printable(text, values.at[i].name);
        add_string(text, "' is ", values.at[i].value);
    }
}

/* One message names them all, so that the user learns at once how far the model is from running. */
bool refuse_unsupported(PassContext *pass, const Op *func)
{
    Unknowns unknowns = count_unknown_operators(pass->scratch, func);
    Text text = {0};
    for (int i = 0; i < unknowns.count; i++) {
        text_add(&text, i ? ", " : "run unsupported operators: ");
        describe_unknown(&text, unknowns.at[i], op_attr(pass->module->op, "onnx.opsets"));
    }
    describe_foreign(&text, "take inputs", foreign_values(func, "onnx.foreign_inputs"));
    describe_foreign(&text, "give outputs", foreign_values(func, "onnx.foreign_outputs"));
    Loc place = unknowns.count ? unknowns.at[0]->first->loc : NULL;
    return !text.length || diag_error(&pass->ctx->diag, place ? place : func->loc,
                                      "an engine cannot %s", text_finish(&text, pass->scratch));
}
