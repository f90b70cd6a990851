/* ONNX has several ways to say one thing. In the normal form axes are attributes, nonnegative,
 * sorted where their order means nothing, and spelled out where ONNX has a default that depends on
 * the rank. Definitions and rules then have one case to handle. */
#include "dialects/graph/definitions/build.h"
#include "dialects/graph/expansion.h"
#include "ir/verifier.h"

#include <inttypes.h>

static bool check_ports(const Op *op)
{
    int required = 0;
    for (int i = 0; i < op->def->operand_count; i++)
        required += op->def->operands[i].arity != ARITY_OPTIONAL;
    for (int i = 0; i < op->operand_count || i < required; i++) {
        const PortDef *port = op_def_operand(op->def, i);
        const Value *x = op_operand(op, i);
        if (x ? x->type->kind != TYPE_TENSOR : port->arity != ARITY_OPTIONAL)
            return op_error(op, "`%s` must be a tensor", port->name);
    }
    return op->result_count || op_error(op, "must have a result");
}

/* The result types are about to be inferred, so those that it has now do not count. */
static bool check_against_table(Op *op, Arena *scratch)
{
    Op untyped = *op;
    untyped.results = ARENA_NEW(scratch, Value, op->result_count);
    for (int i = 0; i < op->result_count; i++)
        untyped.results[i].type = type_unknown(op->ctx);
    return verify_against_descriptor(&untyped) && check_ports(op);
}

/* A last operand with the name of an attribute becomes that attribute. */
static bool promote_operand(Op *op, Arena *scratch)
{
    int last = op->operand_count - 1;
    const char *name = last > 0 ? op_def_operand(op->def, last)->name : NULL;
    if (!name || !op_operand(op, last) || !op_def_attr(op->def, name))
        return true;
    if (op_attr(op, name))
        return op_error(op, "`%s` is given both as an operand and as an attribute", name);
    Builder b = builder_before(scratch, op);
    Ints values;
    if (!read_ints(&b, op, op_operand(op, last), &values))
        return false;
    op_set_attr(op, name, attr_ints(op->ctx, values));
    op_set_operand(op, last, NULL);
    op->operand_count--;
    return true;
}

static const Attr *sorted_axes(Context *ctx, Ints axes)
{
    int64_t sorted[MAX_RANK];
    for (int i = 0; i < axes.count; i++) {
        int place = i;
        for (; place > 0 && sorted[place - 1] > axes.at[i]; place--)
            sorted[place] = sorted[place - 1];
        sorted[place] = axes.at[i];
    }
    return attr_ints(ctx, (Ints){axes.count, sorted});
}

static bool normalize_axes(Op *op, const char *name, int rank, Arena *scratch)
{
    Ints axes = op_ints(op, name);
    if (!require_distinct_axes(scratch, op, rank, &axes))
        return false;
    bool ordered = op_is(op, GRAPH_TRANSPOSE);
    op_set_attr(op, name, ordered ? attr_ints(op->ctx, axes) : sorted_axes(op->ctx, axes));
    return true;
}

static bool normalize_attr(Op *op, const AttrDef *attr, Arena *scratch)
{
    if (!op_attr(op, attr->name) || (attr->form != FORM_AXIS && attr->form != FORM_AXES))
        return true;
    int rank = value_rank(op_operand(op, 0));
    if (attr->form == FORM_AXES)
        return normalize_axes(op, attr->name, rank, scratch);
    int64_t axis = op_int(op, attr->name);
    if (!require_axis(op, rank, &axis))
        return false;
    op_set_attr(op, attr->name, attr_int(op->ctx, axis));
    return true;
}

static const Attr *all_axes(const Op *op, bool reversed)
{
    int rank = value_rank(op_operand(op, 0));
    int64_t axes[MAX_RANK];
    for (int d = 0; d < rank; d++)
        axes[d] = reversed ? rank - 1 - d : d;
    return attr_ints(op->ctx, (Ints){rank, axes});
}

static void normalize_reduction(Op *op)
{
    if (!op_ints(op, "axes").count && !op_int(op, "noop_with_empty_axes"))
        op_set_attr(op, "axes", all_axes(op, false));
    if (op_ints(op, "axes").count)
        op_set_attr(op, "noop_with_empty_axes", attr_int(op->ctx, 0));
}

/* The values that some attributes are limited to, which a body in the table cannot check. */
static const struct {
    int code;
    const char *name;
    int count;
    const char *choices[3];
} keywords[] = {
    {GRAPH_GELU, "approximate", 2, {"none", "tanh"}},
    {GRAPH_GEGLU, "approximate", 2, {"none", "tanh"}},
    {GRAPH_BITSHIFT, "direction", 2, {"LEFT", "RIGHT"}},
    {GRAPH_NEGATIVELOGLIKELIHOODLOSS, "reduction", 3, {"none", "sum", "mean"}},
};

static const struct {
    int code;
    const char *name;
    int64_t least, most;
} ranges[] = {
    {GRAPH_MOD, "fmod", 0, 1},
    {GRAPH_LRN, "size", 1, LARGEST_SIZE},
    {GRAPH_GROUPNORMALIZATION, "num_groups", 1, LARGEST_SIZE},
    {GRAPH_LPNORMALIZATION, "p", 1, LARGEST_SIZE},
    {GRAPH_LPPOOL, "p", 1, LARGEST_SIZE},
    {GRAPH_GLOBALLPPOOL, "p", 1, LARGEST_SIZE},
    {GRAPH_QUANTIZELINEAR, "block_size", 0, LARGEST_SIZE},
    {GRAPH_DEQUANTIZELINEAR, "block_size", 0, LARGEST_SIZE},
};

static bool check_keywords(const Op *op)
{
    for (int i = 0; i < COUNT_OF(keywords); i++)
        if (op_is(op, keywords[i].code) &&
            require_one_of(op, keywords[i].name, (Words){keywords[i].count, keywords[i].choices}) <
                0)
            return false;
    return true;
}

static bool check_ranges(const Op *op)
{
    for (int i = 0; i < COUNT_OF(ranges); i++) {
        if (!op_is(op, ranges[i].code))
            continue;
        int64_t given = op_int(op, ranges[i].name);
        if (given < ranges[i].least || given > ranges[i].most)
            return op_error(op, "`%s` is %" PRId64 ", which is outside [%" PRId64 ", %" PRId64 "]",
                            ranges[i].name, given, ranges[i].least, ranges[i].most);
    }
    return true;
}

/* What the forms of attributes in the table cannot say. */
static bool normalize_special_cases(Op *op, Arena *scratch)
{
    if (op_def_attr(op->def, "noop_with_empty_axes"))
        normalize_reduction(op);
    if (op_is(op, GRAPH_TRANSPOSE) && !op_attr(op, "perm"))
        op_set_attr(op, "perm", all_axes(op, true));
    if (op_is(op, GRAPH_SOFTMAX) && op_int(op, "axis") == value_rank(op_operand(op, 0)) - 1)
        op_set_attr(op, "flatten", attr_int(op->ctx, 0));
    if (op_is(op, GRAPH_UNSQUEEZE)) {
        int rank = value_rank(op_operand(op, 0)) + op_ints(op, "axes").count;
        if (!op_attr(op, "axes"))
            return op_error(op, "needs `axes`");
        return require_result_rank(op, rank) && normalize_axes(op, "axes", rank, scratch);
    }
    return true;
}

bool normalize_op(Op *op)
{
    Arena scratch = {0};
    bool fine = check_against_table(op, &scratch) && promote_operand(op, &scratch);
    for (int i = 0; fine && i < op->def->attr_count; i++)
        fine = normalize_attr(op, &op->def->attrs[i], &scratch);
    fine = fine && check_keywords(op) && check_ranges(op) && normalize_special_cases(op, &scratch);
    arena_release(&scratch);
    return fine;
}
