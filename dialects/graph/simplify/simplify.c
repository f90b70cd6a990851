/* Folding, merging and rewriting each open the way for the others, so they take turns. */
#include "dialects/graph/simplify/simplify.h"

#include "dialects/graph/propagate.h"
#include "dialects/graph/rules/rules.h"
#include "dialects/graph/simplify/passes.h"
#include "ir/cleanup.h"

/* A file fails by itself where a guard would. An Identity goes even if its type is not known. */
static void drop_guards_and_identities(const PassContext *pass, Op *owner)
{
    for (int r = 0; r < owner->region_count; r++) {
        FOR_OPS(op, &owner->regions[r]) {
            drop_guards_and_identities(pass, op);
            bool is_identity = op_is(op, GRAPH_IDENTITY) && pass->options->optimization &&
                               op_operand(op, 0) && op->result_count == 1 &&
                               wants_part(pass->options, "identity");
            if (is_identity)
                value_replace(op_result(op), op_operand(op, 0));
            if (is_identity || op_is(op, BUILTIN_GUARD))
                op_erase(op);
        }
    }
}

static bool can_spell(const Proposal *proposal)
{
    FOR_OPS(op, proposal->aside)
        if (op_is(op, GRAPH_DIMS) && !file_can_read(proposal->root, op_attr(op, "values")))
            return false;
    return true;
}

static bool admit(void *user, const Proposal *proposal)
{
    const PassOptions *options = ((PassContext *)user)->options;
    return can_spell(proposal) && stays_within_limit(options, proposal) &&
           (!options->admit || options->admit(user, proposal));
}

static bool should_fold(const PassOptions *options, const Op *op)
{
    return wants_part(options, pass_fold_constants.name) && suits_file(options, op);
}

static bool infer_and_fold(PassContext *pass, Op *func)
{
    remove_dead_code(func);
    if (!propagate_for_file(pass, func, should_fold))
        return false;
    drop_guards_and_identities(pass, func);
    remove_dead_code(func);
    return true;
}

static bool merge(PassContext *pass, Op *func)
{
    if (!merge_equal_weights(pass, func))
        return false;
    remove_common_subexpressions(func);
    return true;
}

static int64_t count_ops(const Op *func)
{
    int64_t count = 0;
    FOR_NESTED_OPS(op, func)
        count += op_is(op, BUILTIN_CONSTANT) || op_is(op, GRAPH_DIMS) ? 0 : 1;
    return count;
}

static bool clean_up(PassContext *pass, Op *func)
{
    bool merges = wants_part(pass->options, pass_cse.name);
    for (int64_t before = INT64_MAX, now = before - 1; now < before; now = count_ops(func)) {
        before = now;
        if ((merges && !merge(pass, func)) || !infer_and_fold(pass, func))
            return false;
        if (merges)
            remove_common_subexpressions(func);
        if (!apply_rules(pass, func, SET_EXPORT, admit))
            return false;
    }
    return true;
}

static bool run(PassContext *pass, Op *func)
{
    if (!pass->options->optimization)
        return infer_and_fold(pass, func);
    for (int64_t before = INT64_MAX;;) {
        if (!clean_up(pass, func))
            return false;
        int64_t now = count_ops(func);
        bool sank = false;
        if (now < before && !sink_transposes(pass, func, &sank))
            return false;
        if (!sank)
            return true;
        before = now;
    }
}

const Pass pass_simplify = {"simplify", "Fold, merge and rewrite a model that will be a file",
                            AT_GRAPH, .run = run};
