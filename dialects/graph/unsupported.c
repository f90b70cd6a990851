/* Unknown operators and ranks pass through the graph level, so that a model is simplified around
 * them. They are refused here, on the way to an engine. */
#include "dialects/graph/unsupported.h"

#include "dialects/graph/definitions/sizes.h"
#include "dialects/graph/expansion.h"

#include <inttypes.h>

static bool may_be_one(Dim size)
{
    return !dim_is_const(size) && size->low <= 1 && size->high >= 1;
}

/* Whether an operand that decides a rank or names axes leaves them open. */
static bool leaves_open(Context *ctx, const char *name, const Value *operand)
{
    Shape shape = value_shape(operand);
    if (!strcmp(name, "axes") || !strcmp(name, "axis"))
        return !value_constant(operand) && !dim_is(shape_count(ctx, shape), 0);
    return !strcmp(name, "shape") && shape.rank == 1 && !dim_is_const(shape.at[0]);
}

/* Every message about a limit says what is supported, or how to make something constant. */
static bool tells_of_limit(const char *message)
{
    static const char *const signs[] = {" supported", "with -dim", "with -bind", "a fixed window"};
    for (int i = 0; i < COUNT_OF(signs); i++)
        if (strstr(message, signs[i]))
            return true;
    return false;
}

static void leave(Op *op, const char *reason)
{
    diag_warning(&op->ctx->diag, op->loc, "it is left as it is: %s", reason);
    op_set_attr(op, "graph.left", attr_int(op->ctx, 1));
}

/* Whether a Slice steps backward to the largest integer of 32 or 64 bits. */
static bool steps_back_to_largest(const Op *slice)
{
    const Value *end_list = op_operand(slice, 2), *step_list = op_operand(slice, 4);
    Arena scratch = {0};
    Sizes ends, steps;
    bool found = false;
    if (end_list && step_list && known_sizes(&scratch, end_list, &ends) &&
        known_sizes(&scratch, step_list, &steps))
        for (int i = 0; i < ends.count && i < steps.count; i++)
            found |= steps.at[i]->high < 0 &&
                     (dim_is(ends.at[i], INT32_MAX) || dim_is(ends.at[i], INT64_MAX));
    arena_release(&scratch);
    return found;
}

void leave_if_disputed(Op *op)
{
    if (op_is(op, GRAPH_SLICE) && steps_back_to_largest(op))
        leave(op, "a negative step to the largest integer gives nothing in ONNX, but reaches the "
                  "start in ONNX Runtime");
}

bool leave_untyped(Op *op, const char *message)
{
    const Op *branching = op_parent(op);
    while (branching && !op_is(branching, GRAPH_IF))
        branching = op_parent(branching);
    if (!branching && !tells_of_limit(message))
        return diag_error(&op->ctx->diag, op->loc, "%s", message);
    leave(op, message);
    return true;
}

bool is_unranked(const Op *op)
{
    if (op_attr(op, "graph.left"))
        return true;
    if (op_is(op, GRAPH_CUMSUM) || op_is(op, GRAPH_CUMPROD)) /* any axis gives the same shape */
        return false;
    for (int i = 0; i < op->operand_count; i++) {
        const PortDef *port = op_def_operand(op->def, i);
        if (port && op_operand(op, i) && leaves_open(op->ctx, port->name, op_operand(op, i)))
            return true;
    }
    if (!op_is(op, GRAPH_SQUEEZE) || !op_operand(op, 0) || op_operand(op, 1) || op_attr(op, "axes"))
        return false;
    for (int d = 0; d < value_rank(op_operand(op, 0)); d++)
        if (may_be_one(value_shape(op_operand(op, 0)).at[d]))
            return true;
    return false;
}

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
