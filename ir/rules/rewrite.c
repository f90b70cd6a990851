/* A replacement is built in a region of its own, and moves into the function only once it is known
 * to have the right type. So a rule need not guard against what inference would refuse. */
#include "ir/rules/rewrite.h"

#include "ir/cleanup.h"
#include "ir/defined_sizes.h"
#include "ir/muffle.h"
#include "ir/remark.h"
#include "ir/rules/dead_ends.h"

#include <inttypes.h>

enum { REWRITES_PER_OP = 16, SPARE_REWRITES = 256, REMEMBERED_RULES = 16 };

typedef struct Site {
    const Rewriter *rewriter;
    const Rule *rule;
    Op *root;
    Attempt attempt;
} Site;

static bool is_used_in(const Value *value, const Region *region)
{
    FOR_USES(use, value)
        if (use->user->parent == region)
            return true;
    return false;
}

/* NULL, with the reason in the attempt, if there is none that can take the root's place. */
static Value *build_replacement(Matcher *m, Site *site, Region *aside)
{
    Interpreter in = m->guards;
    Builder b = builder_at_end(in.ctx, site->rewriter->arena, aside, matcher_location(m));
    in.slots = arena_copy(in.scratch, in.slots, (size_t)site->rule->slot_count * sizeof(Datum));
    in.b = &b;
    in.fold = site->rewriter->fold;
    in.failure = NULL;

    Value *old = op_result(site->root);
    Muffle muffle;
    muffle_begin(&muffle, in.ctx, in.scratch);
    Datum new = construct_value(&in, interpret(&in, site->rule->replacement), value_elem(old));
    muffle_end(&muffle, in.ctx);
    m->guards.steps = in.steps;

    if (new.kind == DATUM_ABSENT)
        interpret_fail(&in, "the replacement is absent");
    else if (new.kind == DATUM_FAILED)
        in.failure = in.failure ? in.failure : muffle.message;
    else if (new.value == old || is_used_in(old, aside))
        interpret_fail(&in, "the replacement uses what it replaces");
    else if (new.value->type != old->type)
        interpret_fail(&in, "the replacement is %s, not %s", type_string(in.ctx, new.value->type),
                       type_string(in.ctx, old->type));
    else
        return new.value;
    site->attempt.failure = in.failure;
    return NULL;
}

static void commit(Site *site, Region *aside, Value *replacement, Arena *scratch)
{
    Op *root = site->root;
    value_replace(op_result(root), replacement);
    FOR_OPS(op, aside) {
        if (op_is(op, BUILTIN_YIELD)) {
            op_erase(op);
        } else {
            op_move(op, root->parent, root);
            VEC_PUSH(scratch, &site->attempt.new_ops, op);
        }
    }
    /* What is dead goes now, or it would count as a user against `once`. */
    erase_if_dead(root);
    for (int i = 0; i < site->attempt.new_ops.count; i++)
        erase_if_dead(site->attempt.new_ops.at[i]);
}

static void remark_rewrite(const Matcher *m, const Proposal *proposal)
{
    Text nodes = {0};
    for (int i = m->ops.count - 1; i >= 0; i--)
        if (matcher_first_met(m, i))
            text_printf(&nodes, "%s%s", nodes.length ? ", " : "", op_place(m->ops.at[i]));
    text_add(&nodes, " by ");
    int built = 0;
    FOR_OPS(op, proposal->aside)
        if (*op->def->dialect)
            text_printf(&nodes, "%s%s", built++ ? ", " : "", op->def->name);
    remark_at(proposal->root->ctx, REMARK_DONE, proposal->rule->name, matcher_location(m),
              "%s replaced %s%s", proposal->rule->name, text_string(&nodes),
              built ? "" : value_place(proposal->replacement));
    text_release(&nodes);
}

static bool replace(Matcher *m, void *user)
{
    Site *site = user;
    Region aside = {.owner = op_parent(site->root)};
    Value *replacement = build_replacement(m, site, &aside);
    const Rewriter *rewriter = site->rewriter;
    Proposal proposal = {site->root, &aside, replacement, site->rule, m->ops.count, m->ops.at};
    if (!replacement || (rewriter->admit && !rewriter->admit(rewriter->user, &proposal))) {
        region_clear(&aside);
        return false;
    }
    if (remark_wanted(m->guards.ctx, REMARK_DONE, site->rule->name))
        remark_rewrite(m, &proposal);
    commit(site, &aside, replacement, m->guards.scratch);
    return true;
}

static bool only_first_result_is_used(const Op *op)
{
    for (int i = 1; i < op->result_count; i++)
        if (op->results[i].uses)
            return false;
    return op->result_count && op_result(op)->uses;
}

Attempt rewrite_op(const Rewriter *rewriter, const Rule *rule, Op *op, Arena *scratch)
{
    Site site = {.rewriter = rewriter, .rule = rule, .root = op};
    Datum *slots = ARENA_NEW(scratch, Datum, rule->slot_count);
    Matcher matcher = {.guards = {.ctx = op->ctx, .scratch = scratch, .slots = slots},
                       .accept = replace,
                       .user = &site};
    site.attempt.rewrote =
        only_first_result_is_used(op) && match_pattern(&matcher, rule->pattern, op_result(op));
    site.attempt.taken = matcher.taken;
    return site.attempt;
}

bool rule_is_wanted(const Rewriter *rewriter, const Rule *rule)
{
    return rewriter->sets >> rule->set & 1 && !name_list_has(rewriter->disabled, rule->name) &&
           (rule->fidelity <= rewriter->loosest || name_list_has(rewriter->enabled, rule->name));
}

Attempt rewrite_op_by_any(const Rewriter *rewriter, Op *op, Arena *scratch, const Rule **rule)
{
    RuleList candidates = rules_worth_trying(rewriter->dead_ends, rewriter->book, op, scratch);
    Attempt attempt = {0};
    for (int i = 0; i < candidates.count && !attempt.rewrote; i++)
        if (rule_is_wanted(rewriter, *rule = candidates.at[i]))
            attempt = rewrite_op(rewriter, *rule, op, scratch);
    return attempt;
}

typedef struct Run {
    const Rewriter *rewriter;
    Arena arena;
    VEC(Op *) worklist; /* the next one is last */
    int64_t count, limit;
    const Rule *recent[REMEMBERED_RULES];
} Run;

static void rewrite_with_any_rule(Run *run, Op *op)
{
    if (op_defined_count(op))
        return;
    Arena scratch = {0};
    const Rule *rule;
    Attempt attempt = rewrite_op_by_any(run->rewriter, op, &scratch, &rule);
    if (attempt.rewrote)
        run->recent[run->count++ % REMEMBERED_RULES] = rule;
    for (int n = attempt.new_ops.count - 1; n >= 0; n--)
        VEC_PUSH(&run->arena, &run->worklist, attempt.new_ops.at[n]);
    arena_release(&scratch);
}

static bool report_limit(const Run *run, const Op *func)
{
    Text names = {0};
    for (int i = 0; i < REMEMBERED_RULES && run->recent[i]; i++) {
        int first = 0;
        while (run->recent[first] != run->recent[i])
            first++;
        if (first == i)
            text_printf(&names, "%s%s", i ? ", " : "", run->recent[i]->name);
    }
    diag_error(&func->ctx->diag, func->loc,
               "rules still apply after %" PRId64 " rewrites; the last were %s. Unless they undo "
               "each other, raise -rewrite-limit",
               run->limit, text_string(&names));
    text_release(&names);
    return false;
}

static void push_all(Run *run, const Op *owner)
{
    for (int r = owner->region_count - 1; r >= 0; r--) {
        FOR_OPS_REVERSE(op, &owner->regions[r]) {
            VEC_PUSH(&run->arena, &run->worklist, op);
            push_all(run, op);
        }
    }
}

/* Producers are visited before their users, so one round does nearly everything. Another is needed
 * only where a rewrite took a user away from something that had been visited. */
bool rewrite_func(const Rewriter *rewriter, Op *func)
{
    Rewriter remembering = *rewriter;
    Run run = {.rewriter = &remembering, .limit = rewriter->limit};
    remembering.dead_ends = &(Map){.arena = &run.arena};
    remove_dead_code(func);
    for (int64_t before = -1; before < run.count && run.count <= run.limit;) {
        before = run.count;
        push_all(&run, func);
        if (!run.limit)
            run.limit = (int64_t)run.worklist.count * REWRITES_PER_OP + SPARE_REWRITES;
        while (run.worklist.count && run.count <= run.limit) {
            Op *op = run.worklist.at[--run.worklist.count];
            if (op->parent)
                rewrite_with_any_rule(&run, op);
        }
    }
    arena_release(&run.arena);
    return run.count <= run.limit || report_limit(&run, func);
}
