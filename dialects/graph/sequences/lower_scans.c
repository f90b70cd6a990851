/* A Scan is a Loop that gathers a slice of each scanned operand in each round. It is rewritten
 * before it is typed, so that all the graph passes work on its body. */
#include "dialects/graph/sequences/passes.h"
#include "dialects/graph/sequences/scan.h"
#include "dialects/graph/sequences/untyped.h"

#include <inttypes.h>

static bool check_settings(const Op *op, const char *name, int count, bool are_directions)
{
    Ints list = op_ints(op, name);
    if (list.count && list.count != count)
        return op_error(op, "`%s` has %d entries, but must have %d", name, list.count, count);
    for (int i = 0; i < list.count && are_directions; i++)
        if (list.at[i] != 0 && list.at[i] != 1)
            return op_error(op, "`%s` must hold 0 or 1, not %" PRId64, name, list.at[i]);
    return true;
}

bool read_scan(Scan *scan, int first)
{
    const Op *op = scan->op;
    const Region *body = &op->regions[0];
    int operands = op->operand_count - first;
    int64_t inputs = op_int(op, "num_scan_inputs");
    if (inputs < 1 || inputs > operands)
        return op_error(op, "`num_scan_inputs` is %" PRId64 ", which is outside [1, %d]", inputs,
                        operands);
    scan->inputs = (int)inputs;
    scan->states = operands - scan->inputs;
    scan->outputs = op->result_count - scan->states;
    for (int i = first; i < op->operand_count; i++)
        if (!op_operand(op, i))
            return op_error(op, "operand %d is missing", i);
    if (scan->outputs < 0)
        return op_error(op, "has %d states, but %d results", scan->states, op->result_count);
    if (body->arg_count != operands || body->last->operand_count != op->result_count ||
        body->indices.rank)
        return op_error(op, "its subgraph has %d inputs and %d outputs, but must have %d and %d",
                        body->arg_count, body->last->operand_count, operands, op->result_count);
    return check_settings(op, "scan_input_axes", scan->inputs, false) &&
           check_settings(op, "scan_input_directions", scan->inputs, true) &&
           check_settings(op, "scan_output_axes", scan->outputs, false) &&
           check_settings(op, "scan_output_directions", scan->outputs, true);
}

static Value *list_constant(Builder *b, int64_t value)
{
    return as_row(b, scalar_constant(b, ELEM_I64, value));
}

/* `axes` may be empty, for all 0. */
static Value *common_size(Builder *b, Values xs, Ints axes)
{
    if (!axes.count)
        axes = (Ints){xs.count, ARENA_NEW(b->arena, int64_t, xs.count)};
    return untyped(b, GRAPH_COMMONSIZE, xs, ATTRS({"axes", attr_ints(b->ctx, axes)}));
}

static Value *slice_for_round(const Scan *scan, Builder *b, Value *x, int number, Value *steps)
{
    Value *position = &b->region->args[ROUND_NUMBER];
    if (scan_setting(scan, "scan_input_directions", number)) {
        Value *last =
            untyped(b, GRAPH_SUB, VALUES(steps, scalar_constant(b, ELEM_I64, 1)), NO_ATTRS);
        position = untyped(b, GRAPH_SUB, VALUES(last, position), NO_ATTRS);
    }
    const Attr *axis = attr_int(b->ctx, scan_setting(scan, "scan_input_axes", number));
    return untyped(b, GRAPH_GATHER, VALUES(x, position), ATTRS({"axis", axis}));
}

static Value *arrange_output(const Scan *scan, Builder *b, Value *stack, int number)
{
    if (scan_setting(scan, "scan_output_directions", number)) {
        Value *back = list_constant(b, -1), *end = list_constant(b, INT64_MIN);
        stack = untyped(b, GRAPH_SLICE, VALUES(stack, back, end, NULL, back), NO_ATTRS);
    }
    int64_t axis = scan_setting(scan, "scan_output_axes", number);
    return axis ? untyped(b, GRAPH_MOVEFIRSTAXIS, VALUES(stack),
                          ATTRS({"axis", attr_int(b->ctx, axis)}))
                : stack;
}

static void end_round(const Scan *scan, Builder *b, Values results)
{
    ValueList yielded = {0};
    VEC_PUSH(scan->scratch, &yielded, &b->region->args[ROUND_CONDITION]);
    for (int i = 0; i < results.count; i++)
        VEC_PUSH(scan->scratch, &yielded, results.at[i]);
    region_end(b, values_of(yielded));
}

/* Takes the Scan's body, and runs it on `xs` for `steps` rounds. */
static ValueList build_scan(const Scan *scan, Builder *b, Values xs, Value *steps)
{
    ValueList operands = {0}, results = {0};
    VEC_PUSH(scan->scratch, &operands, steps);
    VEC_PUSH(scan->scratch, &operands, NULL);
    for (int i = 0; i < scan->states; i++)
        VEC_PUSH(scan->scratch, &operands, xs.at[i]);
    Op *loop = untyped_loop(b, values_of(operands), NO_ATTRS, scan->op->result_count);
    Region *body = &scan->op->regions[0];
    for (int i = 0; i < xs.count; i++)
        value_replace(&body->args[i], i < scan->states ? &b->region->args[ROUND_CARRIED + i]
                                                       : slice_for_round(scan, b, xs.at[i],
                                                                         i - scan->states, steps));
    while (body->first != body->last)
        op_move(body->first, b->region, NULL);
    end_round(scan, b, op_operands(body->last, 0, scan->scratch));
    for (int i = 0; i < loop->result_count; i++)
        VEC_PUSH(scan->scratch, &results,
                 i < scan->states ? &loop->results[i]
                                  : arrange_output(scan, b, &loop->results[i], i - scan->states));
    return results;
}

static Value *scanned_size(const Scan *scan, Builder *b, Values xs)
{
    return common_size(b, (Values){scan->inputs, xs.at + scan->states},
                       op_ints(scan->op, "scan_input_axes"));
}

/* Adds rows of zeros to `x` until it has `count`. */
static Value *pad_rows(Builder *b, Value *x, Value *count)
{
    Value *zero = list_constant(b, 0), *present = common_size(b, VALUES(x), (Ints){0});
    Value *missing = as_row(b, untyped(b, GRAPH_SUB, VALUES(count, present), NO_ATTRS));
    Value *pads =
        untyped(b, GRAPH_CONCAT, VALUES(zero, missing), ATTRS({"axis", attr_int(b->ctx, 0)}));
    return untyped(b, GRAPH_PAD, VALUES(x, pads, NULL, zero), NO_ATTRS);
}

static Values build_batches(const Scan *scan, Builder *b, Values xs, Value *lengths)
{
    Value *batch = common_size(b, xs, (Ints){0});
    Op *loop = untyped_loop(b, VALUES(batch), NO_ATTRS, scan->op->result_count);
    Value *number = &b->region->args[ROUND_NUMBER];
    ValueList own = {0};
    for (int i = 0; i < xs.count; i++)
        VEC_PUSH(scan->scratch, &own, untyped(b, GRAPH_GATHER, VALUES(xs.at[i], number), NO_ATTRS));
    Value *longest = scanned_size(scan, b, values_of(own));
    Value *steps = lengths ? untyped(b, GRAPH_GATHER, VALUES(lengths, number), NO_ATTRS) : longest;
    ValueList results = build_scan(scan, b, values_of(own), steps);
    for (int i = scan->states; lengths && i < results.count; i++)
        results.at[i] = pad_rows(b, results.at[i], longest);
    end_round(scan, b, values_of(results));
    return op_results(loop, scan->scratch);
}

static bool lower_scan(PassContext *pass, Op *op)
{
    Scan scan = {op, .scratch = pass->scratch};
    int first = op_int(op, "batched") ? 1 : 0;
    if (!read_scan(&scan, first))
        return false;
    Builder b = pass_builder(pass, op);
    Values xs = op_operands(op, first, pass->scratch);
    Values results = first ? build_batches(&scan, &b, xs, op_operand(op, 0))
                           : values_of(build_scan(&scan, &b, xs, scanned_size(&scan, &b, xs)));
    op_replace_all(op, results);
    return true;
}

static bool run(PassContext *pass, Op *root)
{
    for (int r = 0; r < root->region_count; r++)
        FOR_OPS(op, &root->regions[r])
            if (!run(pass, op) || (op_is(op, GRAPH_SCAN) && !lower_scan(pass, op)))
                return false;
    return true;
}

const Pass pass_lower_scans = {"lower-scans", "Rewrite each Scan as a Loop", AT_GRAPH, .run = run};
