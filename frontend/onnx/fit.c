/* Expands the operators that an opset lacks, and keeps rules from making a file larger with them.
 *
 * Both rest on one trial: copy some operations aside, expand the copies, and count the nodes. An
 * expansion is taken only if its trial succeeds, so rules can be tried in turn and may lead to each
 * other. A rule that raises is taken only if its trial has fewer nodes than it removes. Otherwise
 * the model keeps its own spelling, which is the one that runtimes' fusions know. */
#include "dialects/graph/expansion.h"
#include "dialects/graph/rules/rules.h"
#include "frontend/onnx/form.h"
#include "ir/cleanup.h"
#include "ir/defined_sizes.h"
#include "ir/muffle.h"
#include "ir/rules/expand.h"

enum { IMPOSSIBLE = -1 };

typedef struct Fitter {
    const Opset *opset;
    const PassOptions *options;
    Arena *arena; /* for new operations */
    /* The operator that is being expanded, within those of the outer fitters. */
    const OpDef *expanding;
    const struct Fitter *outer;
    bool in_two_steps; /* it may become the same operator, which is then expanded */
} Fitter;

static bool fit(const Fitter *f, Op *op);

static bool all_fit(const Opset *opset, const Region *region)
{
    FOR_OPS(op, region)
        if (!op_fits(op, opset))
            return false;
    return true;
}

static bool fits_as_it_is(void *fitter, const Proposal *proposal)
{
    return all_fit(((const Fitter *)fitter)->opset, proposal->aside);
}

typedef enum Trial {
    AS_THEY_ARE,
    EXPANDED,
    SIMPLIFIED, /* after expanding, since a Transpose that it adds may cancel one that is there */
} Trial;

static bool run_trial(Fitter *f, Op *holder, Trial trial)
{
    remove_dead_code(holder);
    FOR_OPS(op, &holder->regions[0])
        if (trial != AS_THEY_ARE && !fit(f, op))
            return false;
    remove_dead_code(holder);
    Rewriter canonical = graph_rewriter(f->options, 1U << SET_CANONICAL, f->arena);
    canonical.admit = fits_as_it_is;
    canonical.user = f;
    return trial != SIMPLIFIED || rewrite_func(&canonical, holder);
}

/* The nodes that the operations from `first` to `last` come to, as far as `results` need them. */
static int count_nodes(const Fitter *f, const Op *first, const Op *last, Values results,
                       Trial trial)
{
    Arena arena = {0};
    Region outside = {0};
    Builder b = builder_at_end(first->ctx, &arena, &outside, NULL);
    Op *holder = build_op(&b, BUILTIN_BODY, NULL, NO_VALUES, NO_ATTRS);
    b.region = &holder->regions[0];
    Map mapping = {.arena = &arena};
    for (const Op *op = first; op != last->next; op = op->next)
        if (is_graph_op(op) || op_is(op, BUILTIN_CONSTANT))
            op_clone(&b, op, &mapping);
    for (int i = 0; i < results.count; i++)
        build_op(&b, BUILTIN_YIELD, NULL, VALUES(value_mapped(&mapping, results.at[i])), NO_ATTRS);

    Fitter inner = *f;
    inner.arena = &arena;
    Muffle muffle;
    muffle_begin(&muffle, b.ctx, &arena);
    bool possible = run_trial(&inner, holder, trial);
    muffle_end(&muffle, b.ctx);
    int count = 0;
    FOR_OPS(op, b.region)
        count += is_graph_op(op);
    region_clear(b.region);
    arena_release(&arena);
    return possible ? count : IMPOSSIBLE;
}

static int count_proposed(const Fitter *f, const Proposal *proposal, Trial trial)
{
    const Region *aside = proposal->aside;
    if (!aside->first)
        return 0;
    return count_nodes(f, aside->first, aside->last, VALUES(proposal->replacement), trial);
}

static bool can_be_fitted(void *fitter, const Proposal *proposal)
{
    return count_proposed(fitter, proposal, EXPANDED) != IMPOSSIBLE;
}

static bool expand_by_rules(Fitter *f, Op *op)
{
    Rewriter rewriter = graph_rewriter(f->options, 1U << SET_EXPAND, f->arena);
    rewriter.admit = can_be_fitted;
    rewriter.user = f;
    Arena scratch = {0};
    const Rule *rule;
    Attempt attempt = rewrite_op_by_any(&rewriter, op, &scratch, &rule);
    for (int i = 0; i < attempt.new_ops.count; i++)
        if (attempt.new_ops.at[i]->parent)
            fit(f, attempt.new_ops.at[i]);
    arena_release(&scratch);
    return attempt.rewrote;
}

/* A file has no guards: the runtime checks what they would. */
static bool has_only_nodes(Region *definition)
{
    FOR_OPS(op, definition) {
        if (op_is(op, BUILTIN_GUARD))
            op_erase(op);
        else if ((!is_graph_op(op) && *op->def->dialect) || op->region_count ||
                 op_defined_count(op))
            return false;
    }
    return true;
}

/* A loaded operator may be pointwise and have no rule to expand it. */
static bool build_nodes(const Fitter *f, Op *op, Region *into)
{
    if (!op_has_trait(op, TRAIT_POINTWISE))
        return expand(f->arena, op, into) && has_only_nodes(into);
    Builder b = builder_at_end(op->ctx, f->arena, into, op->loc);
    Value *y = rule_book_defines(f->options->rules, op->def) ? expand_lifted_body(&b, op) : NULL;
    return y && y->type == op_result(op)->type &&
           build_op(&b, BUILTIN_YIELD, NULL, VALUES(y), NO_ATTRS);
}

/* Many operators are defined by others. */
static bool expand_by_definition(const Fitter *f, Op *op)
{
    if (!op_is_inferred(op) || op_defined_count(op))
        return false;
    Arena scratch = {0};
    Region definition = {0};
    Muffle muffle;
    muffle_begin(&muffle, op->ctx, &scratch);
    bool fine = build_nodes(f, op, &definition);
    muffle_end(&muffle, op->ctx);
    fine = fine && count_nodes(f, definition.first, definition.last,
                               op_operands(definition.last, 0, &scratch), EXPANDED) != IMPOSSIBLE;
    VEC(Op *) added = {0};
    FOR_OPS(inner, &definition)
        VEC_PUSH(&scratch, &added, inner);
    if (fine)
        replace_by_definition(op, &definition);
    region_clear(&definition);
    for (int i = added.count - 1; fine && i >= 0; i--)
        erase_if_dead(added.at[i]);
    for (int i = 0; fine && i < added.count; i++)
        if (added.at[i]->parent)
            fit(f, added.at[i]);
    arena_release(&scratch);
    return fine;
}

static bool fit(const Fitter *f, Op *op)
{
    if (!op->parent || op_fits(op, f->opset))
        return true;
    bool is_second_step = f->in_two_steps && f->expanding == op->def;
    for (const Fitter *outer = f; outer && !is_second_step; outer = outer->outer)
        if (outer->expanding == op->def)
            return false;
    Fitter inner = {f->opset, f->options, f->arena, op->def, f, false};
    if (restate(f->opset, f->arena, op) || expand_by_rules(&inner, op))
        return true;
    inner.in_two_steps = true;
    if (!is_second_step && expand_by_rules(&inner, op))
        return true;
    inner.in_two_steps = false;
    return expand_by_definition(&inner, op);
}

static void fit_region(const Fitter *f, Region *region)
{
    FOR_OPS(op, region) {
        for (int r = 0; r < op->region_count; r++)
            fit_region(f, &op->regions[r]);
        fit(f, op);
    }
}

static bool run(PassContext *pass, Op *func)
{
    Opset opset = module_opset(pass->module);
    remove_dead_code(func);
    fit_region(&(Fitter){&opset, pass->options, .arena = &pass->module->arena}, &func->regions[0]);
    remove_dead_code(func);
    return true;
}

const Pass pass_fit_opset = {"fit-opset", "Expand the operators that the ONNX output cannot have",
                             AT_GRAPH, .run = run};

static bool has_only_users_in(const Op *op, const Map *set)
{
    for (int i = 0; i < op->result_count; i++)
        FOR_USES(use, &op->results[i])
            if (!map_get(set, use->user))
                return false;
    return true;
}

/* The nodes that go with the root. One that cannot be written at all is worth any number. */
static int count_removed(const Fitter *f, const Proposal *proposal, Arena *scratch)
{
    Map removed = {.arena = scratch};
    VEC(Op *) pending = {0};
    VEC_PUSH(scratch, &pending, proposal->root);
    int count = 0;
    while (pending.count) {
        Op *op = pending.at[--pending.count];
        if (!op || !is_graph_op(op) || map_get(&removed, op) || op == proposal->replacement->op ||
            (op != proposal->root && !has_only_users_in(op, &removed)))
            continue;
        map_put(&removed, op, op);
        int own =
            op_fits(op, f->opset) ? 1 : count_nodes(f, op, op, VALUES(op_result(op)), SIMPLIFIED);
        if (own == IMPOSSIBLE)
            return INT32_MAX;
        count += own;
        for (int i = 0; i < op->operand_count; i++)
            VEC_PUSH(scratch, &pending, op_operand(op, i) ? op_operand(op, i)->op : NULL);
    }
    return count;
}

/* ONNX Runtime fuses the parts of a Swish, but runs the one node as several, and only in the opset
 * that brought it. It computes a Gelu of f64 with constants of 32 bits. */
static bool runs_worse(const Opset *opset, const Proposal *proposal)
{
    const Op *op = proposal->replacement->op;
    if (!op || op->parent != proposal->aside)
        return false;
    if (op_is(op, GRAPH_SWISH))
        return opset->version == opset->source || opset->version != op->def->since;
    return op_is(op, GRAPH_GELU) && value_elem(op_result(op)) == ELEM_F64;
}

bool opset_admits(void *pass, const Proposal *proposal)
{
    Opset opset = module_opset(((const PassContext *)pass)->module);
    if (runs_worse(&opset, proposal))
        return false;
    if (all_fit(&opset, proposal->aside))
        return true;
    Arena scratch = {0};
    Fitter f = {&opset, ((const PassContext *)pass)->options, .arena = &scratch};
    int added = count_proposed(&f, proposal, SIMPLIFIED);
    int removed = added == IMPOSSIBLE ? IMPOSSIBLE : count_removed(&f, proposal, &scratch);
    arena_release(&scratch);
    /* What is only spelled in another way may take the place of as many nodes. */
    return added < removed ||
           (added == removed && added == count_proposed(&f, proposal, AS_THEY_ARE));
}
