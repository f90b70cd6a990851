/* The matcher is run again, and told to go on after a failed condition. A match that gets to its
 * end with one fault is a near miss, and that fault is all that stands in the way. Where several
 * do, the one that takes in most operations is what the model's author meant. */
#include "ir/rules/explain.h"

#include "ir/defined_sizes.h"
#include "ir/remark.h"
#include "ir/rules/faults.h"

#include <limits.h>

enum { MOST_STEPS = 20000 }; /* past faults, for one rule at one operation */

static const char not_admitted[] =
    "the file's opset lacks the replacement, or the file would be larger or slower with it";

typedef struct Search {
    const Rewriter *rewriter;
    Arena *arena;   /* for the text */
    bool desperate; /* any miss will do */
    const Rule *rule;
    Op *root;
    Miss best;
} Search;

static bool note_proposal(void *reached, const Proposal *proposal)
{
    (void)proposal;
    *(bool *)reached = true;
    return false;
}

/* For a rule whose pattern and guards hold. NULL if it applies. */
static const char *why_not_replaced(const Search *s, Arena *scratch)
{
    if (op_defined_count(s->root))
        return "its result has a size that depends on data";
    for (int i = 1; i < s->root->result_count; i++)
        if (s->root->results[i].uses)
            return arena_printf(scratch, "its result `%s` is used too",
                                op_def_result(s->root->def, i)->name);
    bool reached = false;
    Rewriter trial = {
        .arena = scratch, .fold = s->rewriter->fold, .admit = note_proposal, .user = &reached};
    Attempt attempt = rewrite_op(&trial, s->rule, s->root, scratch);
    if (!reached)
        return attempt.failure ? attempt.failure : "the replacement cannot be built";
    if (name_list_has(s->rewriter->disabled, s->rule->name))
        return "-disable names the rule";
    if (!rule_is_wanted(s->rewriter, s->rule))
        return arena_printf(scratch, "the rule is approx, and needs -Ofast or -enable=%s",
                            s->rule->name);
    return NULL;
}

/* How many operations must match for a fault to be more than chance. Any Mul is `x * 1` but for a
 * number, while two operations that are kept apart by a second user are worth knowing of. */
static int least_evidence(const Search *s, const Fault *fault)
{
    const RuleBook *book = s->rewriter->book;
    bool is_loaded = rule_book_find(book, s->rule->name) < book->loaded_count;
    if (!fault)
        return is_loaded || !rule_is_wanted(s->rewriter, s->rule) ? 1 : 2;
    switch (fault->kind) {
    case FAULT_USERS: return 2;
    case FAULT_GUARD:
    case FAULT_DEFAULT: return is_loaded ? 1 : 2;
    case FAULT_OPERATOR:
    case FAULT_BETWEEN: return is_loaded ? 2 : s->rule->set == SET_RAISE ? 3 : 4;
    default: return is_loaded ? 2 : 4;
    }
}

static bool consider(Matcher *m, void *user)
{
    Search *s = user;
    const Fault *fault = m->faults->count ? m->faults->at : NULL;
    int evidence = 0;
    for (int i = 0; i < m->ops.count; i++)
        evidence += matcher_first_met(m, i);
    bool is_misshapen = fault && (fault->kind == FAULT_OPERATOR || fault->kind == FAULT_BETWEEN);
    int score =
        fault ? 4 * (evidence - fault->more) - 5 * m->faults->count - is_misshapen : INT_MAX;
    if ((s->best.rule && score <= s->best.score) ||
        (!s->desperate && evidence < least_evidence(s, fault)))
        return !fault;
    Text text = {0};
    const char *why = fault ? NULL : why_not_replaced(s, m->guards.scratch);
    if (fault)
        describe_fault(&text, m, s->rule, fault);
    else
        text_printf(&text, "at %s: %s", op_place(s->root), why ? why : not_admitted);
    s->best =
        (Miss){s->rule, score, matcher_location(m), text_finish(&text, s->arena), !fault && !why};
    return !fault;
}

static void search_at(Search *s, const Rule *rule, Op *op)
{
    if (!op->result_count || !op_result(op)->uses || !pattern_has_root(rule->pattern, op->def))
        return;
    Arena scratch = {0};
    Faults faults = {
        .most = s->desperate ? MOST_FAULTS : 1, .abandons = s->desperate, .steps = MOST_STEPS};
    Datum *slots = ARENA_NEW(&scratch, Datum, rule->slot_count);
    Matcher matcher = {.guards = {.ctx = op->ctx, .scratch = &scratch, .slots = slots},
                       .accept = consider,
                       .user = s,
                       .faults = &faults};
    s->rule = rule;
    s->root = op;
    match_pattern(&matcher, rule->pattern, op_result(op));
    if (!interpret_charge(&matcher.guards, 0))
        s->best = (Miss){
            rule, INT_MAX, op->loc,
            .text = arena_printf(s->arena, "at %s: %s", op_place(op), matcher.guards.failure)};
    arena_release(&scratch);
}

void remark_near_misses(const Rewriter *rewriter, const Module *module)
{
    Arena arena = {0};
    RuleList rules = {0};
    for (int i = 0; i < rewriter->book->rules.count; i++) {
        const Rule *rule = rewriter->book->rules.at[i];
        if (rewriter->sets >> rule->set & 1 &&
            remark_wanted(module->ctx, REMARK_MISSED, rule->name))
            VEC_PUSH(&arena, &rules, rule);
    }
    for (Op *op = module->op; op && rules.count; op = op_walk(op, module->op)) {
        Search s = {rewriter, .arena = &arena};
        for (int i = 0; i < rules.count; i++)
            search_at(&s, rules.at[i], op);
        const Rule *rule = s.best.rule;
        if (rule)
            remark_at(module->ctx, REMARK_MISSED, rule->name, s.best.loc, "%s not %s %s",
                      rule->name, rule->set == SET_RAISE ? "fused" : "applied", s.best.text);
    }
    arena_release(&arena);
}

void seek_nearest_miss(const Rewriter *rewriter, const Rule *rule, const Module *module,
                       Arena *arena, Miss *best)
{
    Search s = {rewriter, arena, .desperate = true, .best = *best};
    FOR_NESTED_OPS(op, module->op)
        search_at(&s, rule, op);
    *best = s.best;
}
