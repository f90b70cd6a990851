/* A case that cannot be built, or that the rule declines, is no fault: `check` lines hold such
 * cases on purpose, to show that a guard is needed. Only a case that makes some choice for the
 * first time is mutated, so the work grows with the alternatives and not with their product. */
#include "ir/rules/check.h"

#include "ir/muffle.h"
#include "ir/rules/explain.h"
#include "ir/rules/index.h"
#include "ir/rules/mutate.h"
#include "ir/rules/rewrite.h"
#include "ir/rules/sample.h"
#include "ir/rules/syntax.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_CASES = 20000, MOST_SIMPLIFICATIONS = 100 };

typedef enum Outcome {
    OUTCOME_DECLINED,
    OUTCOME_UNDEFINED, /* it was rewritten, but has no value to compare with */
    OUTCOME_RIGHT,
    OUTCOME_ROUNDS, /* only, though the rule is exact */
    OUTCOME_WRONG,
} Outcome;

typedef struct Verdict {
    Outcome outcome;
    const char *detail; /* what changed, or why it was declined or is undefined; may be NULL */
    Alternatives taken;
} Verdict;

typedef struct Checker {
    Context *ctx;
    const Rule *rule;
    Evaluator evaluator;
    Arena arena;
    RuleIndex *index;        /* of this rule alone */
    Alternatives fired;      /* of the pattern */
    Alternatives mutated[2]; /* of the sampler: in cases that were declined, and in the others */
    int case_count, fired_count, mutant_count, fired_mutant_count;
    const char *last_failure;
    Miss nearest; /* among the cases, while none has fired */

    /* The smallest case that has failed. */
    Case failed;
    Verdict verdict;
    Place line;
    const char *mutation;
} Checker;

static bool PRINTF_LIKE(3) rule_error(Checker *c, Place place, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vprintf(&c->arena, format, arguments);
    va_end(arguments);
    Loc loc = place_loc(&c->ctx->arena, place, c->rule->path);
    return diag_error(&c->ctx->diag, loc, "rule %s: %s", c->rule->name, message);
}

/* One case */

/* Other rounding may give a NaN for an infinity, since the order of a sum decides that. */
static Outcome compare_elements(Fidelity fidelity, Elem elem, Scalar before, Scalar after)
{
    if (before.i == after.i || !elem_is_float(elem))
        return before.i == after.i ? OUTCOME_RIGHT : OUTCOME_WRONG;
    if (isnan(before.f) && isnan(after.f))
        return OUTCOME_RIGHT;
    double allowed = fidelity == FIDELITY_APPROX || elem_size(elem) == 2 ? 3e-2 : 2e-5;
    bool is_near = isfinite(before.f) ? fabs(before.f - after.f) <= allowed * (1 + fabs(before.f))
                                      : !isfinite(after.f) && (isnan(before.f) || isnan(after.f));
    if (!is_near)
        return OUTCOME_WRONG;
    return fidelity == FIDELITY_EXACT ? OUTCOME_ROUNDS : OUTCOME_RIGHT;
}

static Scalar element_at(const Attr *tensor, const char *bytes, int64_t position)
{
    Elem elem = tensor->type->elem;
    return scalar_load(elem, bytes + (tensor->splat ? 0 : position * elem_size(elem)));
}

static void compare(Checker *c, const Attr *before, const char *old, const Attr *after,
                    const char *new, Verdict *verdict)
{
    Elem elem = before->type->elem;
    int64_t count = shape_count(c->ctx, before->type->shape)->number;
    verdict->outcome = OUTCOME_RIGHT;
    for (int64_t i = 0; i < count && verdict->outcome != OUTCOME_WRONG; i++) {
        Scalar x = element_at(before, old, i), y = element_at(after, new, i);
        Outcome outcome = compare_elements(c->rule->fidelity, elem, x, y);
        if (outcome <= verdict->outcome)
            continue;
        int digits = elem == ELEM_F64 || !elem_is_float(elem) ? 17 : 9;
        verdict->outcome = outcome;
        verdict->detail = arena_printf(
            &c->arena, "it changes element %" PRId64 " of %s from %.*g to %.*g", i,
            type_string(c->ctx, before->type), digits, scalar_cast(elem, x, ELEM_F64).f, digits,
            scalar_cast(elem, y, ELEM_F64).f);
    }
}

static void evaluate_both(Checker *c, const Case *original, const Case *rewritten,
                          const Muffle *muffle, Verdict *verdict)
{
    const Attr *before = case_evaluate(original, c->evaluator);
    const char *old = before ? blob_acquire(before->blob) : NULL;
    if (!old) {
        *verdict = (Verdict){OUTCOME_UNDEFINED, muffle->message, verdict->taken};
        return;
    }
    const Attr *after = case_evaluate(rewritten, c->evaluator);
    const char *new = after && after->type == before->type ? blob_acquire(after->blob) : NULL;
    verdict->outcome = OUTCOME_WRONG;
    if (new) {
        compare(c, before, old, after, new, verdict);
        blob_release(after->blob);
    } else if (after && after->type != before->type) {
        verdict->detail =
            arena_printf(&c->arena, "it changes %s to %s", type_string(c->ctx, before->type),
                         type_string(c->ctx, after->type));
    } else {
        verdict->detail = arena_printf(&c->arena, "its replacement cannot be evaluated: %s",
                                       muffle->message ? muffle->message : "it would fail the run");
    }
    blob_release(before->blob);
}

static Verdict judge(Checker *c, const Case *original)
{
    Muffle muffle;
    muffle_begin(&muffle, c->ctx, &c->arena);
    Case copy = case_copy(original);
    Rewriter rewriter = {.arena = &copy.module->arena, .fold = c->evaluator.fold};
    Op *root = region_result(copy.body)->op;
    /* Going through the index checks that too: what it hides from the rule never fires. */
    bool is_found = root && rule_index_find(c->index, root, rewriter.arena).count;
    Attempt attempt =
        is_found ? rewrite_op(&rewriter, c->rule, root, rewriter.arena) : (Attempt){0};
    Verdict verdict = {.detail =
                           attempt.failure ? arena_printf(&c->arena, "%s", attempt.failure) : NULL};
    for (int i = 0; i < attempt.taken.count; i++)
        VEC_PUSH(&c->arena, &verdict.taken, attempt.taken.at[i]);
    if (attempt.rewrote)
        evaluate_both(c, original, &copy, &muffle, &verdict);
    case_destroy(&copy);
    muffle_end(&muffle, c->ctx);
    return verdict;
}

/* No case if the mutant cannot be built. */
static Case judge_mutant(Checker *c, const Case *original, const Mutation *mutation,
                         Verdict *verdict)
{
    Arena scratch = {0};
    Muffle muffle;
    muffle_begin(&muffle, c->ctx, &scratch);
    Case mutant = case_mutate(original, mutation);
    muffle_end(&muffle, c->ctx);
    arena_release(&scratch);
    *verdict = mutant.module ? judge(c, &mutant) : (Verdict){0};
    return mutant;
}

/* Failures */

static int count_ops(const Case *c)
{
    int count = 0;
    FOR_OPS(op, c->body)
        count++;
    return count;
}

/* Takes over the case if it fails worse than any so far, or as badly and is plainer. */
static void keep_if_failed(Checker *c, Case *tried, Verdict verdict, Place line,
                           const char *mutation)
{
    if (verdict.outcome < OUTCOME_ROUNDS || verdict.outcome < c->verdict.outcome)
        return;
    bool replaces_mutant = c->mutation && !mutation;
    if (verdict.outcome == c->verdict.outcome && !replaces_mutant &&
        count_ops(tried) >= count_ops(&c->failed))
        return;
    case_destroy(&c->failed);
    c->failed = *tried;
    tried->module = NULL;
    c->verdict = verdict;
    c->line = line;
    c->mutation = mutation ? arena_printf(&c->arena, "%s", mutation) : NULL;
}

static bool simplify_failure(Checker *c)
{
    Arena scratch = {0};
    Mutations simpler = simplifications_of(&c->failed, &scratch);
    bool still_fails = false;
    for (int i = 0; i < simpler.count && !still_fails; i++) {
        Verdict verdict;
        Case mutant = judge_mutant(c, &c->failed, &simpler.at[i], &verdict);
        still_fails = verdict.outcome == c->verdict.outcome;
        case_destroy(still_fails ? &c->failed : &mutant);
        if (still_fails) {
            c->failed = mutant;
            c->verdict = verdict;
        }
    }
    arena_release(&scratch);
    return still_fails;
}

static bool report_failure(Checker *c)
{
    bool rounds = c->verdict.outcome == OUTCOME_ROUNDS;
    return rule_error(c, c->line, "%s%s%s%s", c->mutation ? c->mutation : "",
                      c->mutation ? ", " : "", c->verdict.detail,
                      rounds ? "; that is not the same bits, so it is `rounding` and not `exact`"
                             : "");
}

/* A rule's cases */

/* A named pattern is copied for each use, so an alternative is known by its place in the text. */
static bool has_alternative(Alternatives list, Alternative wanted)
{
    for (int i = 0; i < list.count; i++) {
        Place place = list.at[i].among->place;
        if (list.at[i].number == wanted.number && list.at[i].among->kind == wanted.among->kind &&
            place.line == wanted.among->place.line && place.column == wanted.among->place.column)
            return true;
    }
    return false;
}

static bool add_alternative(Checker *c, Alternatives *list, Alternative alternative)
{
    bool is_new = !has_alternative(*list, alternative);
    if (is_new)
        VEC_PUSH(&c->arena, list, alternative);
    return is_new;
}

static bool makes_new_choice(Checker *c, const Sampler *sampler, bool fired)
{
    bool is_new = add_alternative(c, &c->mutated[fired], (Alternative){sampler->line, 0});
    for (int i = 0; i < sampler->choice_count; i++) {
        Choice choice = sampler->choices.at[i];
        is_new |= add_alternative(c, &c->mutated[fired], (Alternative){choice.among, choice.taken});
    }
    return is_new;
}

/* Another attribute may be held back only by the sizes, so such a mutant is mutated in turn.
 * `history` says how `original` came about, if it is one. */
static void check_mutants(Checker *c, const Case *original, Place line, const char *history)
{
    Arena scratch = {0};
    Mutations mutations =
        history ? equalizations_of(original, &scratch)
                : mutations_of(original, c->rule->fidelity != FIDELITY_APPROX, &scratch);
    for (int i = 0; i < mutations.count && c->verdict.outcome != OUTCOME_WRONG; i++) {
        const Mutation *mutation = &mutations.at[i];
        const char *story =
            history ? arena_printf(&scratch, "%s and %s", history, mutation->description)
                    : mutation->description;
        Verdict verdict;
        Case mutant = judge_mutant(c, original, mutation, &verdict);
        c->mutant_count += mutant.module != NULL;
        c->fired_mutant_count += verdict.outcome >= OUTCOME_RIGHT;
        if (mutation->op && verdict.outcome == OUTCOME_DECLINED && verdict.detail)
            check_mutants(c, &mutant, line, story);
        keep_if_failed(c, &mutant, verdict, line, story);
        case_destroy(&mutant);
    }
    arena_release(&scratch);
}

/* The sampler's current one, if it can be built. */
static Case build_case(Checker *c, Sampler *sampler)
{
    Builder b;
    Case built = case_create(c->ctx, MOST_INPUTS, &b);
    Datum *slots = ARENA_NEW(b.arena, Datum, c->rule->slot_count);
    Interpreter in = {.ctx = c->ctx, .scratch = b.arena, .slots = slots, .b = &b};
    Muffle muffle;
    muffle_begin(&muffle, c->ctx, b.arena);
    Datum root = sampler_build(sampler, &in, c->rule->pattern);
    muffle_end(&muffle, c->ctx);
    if (root.kind == DATUM_VALUE) {
        build_op(&b, BUILTIN_RETURN, NULL, VALUES(root.value), NO_ATTRS);
        built.body->arg_count = sampler->input_count;
        memcpy(built.inputs, sampler->inputs, sizeof built.inputs);
        built.finite = sampler->finite;
        return built;
    }
    if (in.failure || muffle.message)
        c->last_failure = arena_printf(&c->arena, "%s", in.failure ? in.failure : muffle.message);
    case_destroy(&built);
    return built;
}

static bool check_case(Checker *c, Sampler *sampler)
{
    Place line = sampler->line->place;
    Case built = build_case(c, sampler);
    Verdict verdict = built.module ? judge(c, &built) : (Verdict){0};
    if (verdict.outcome == OUTCOME_DECLINED && verdict.detail)
        c->last_failure = verdict.detail;
    bool is_right = verdict.outcome == OUTCOME_RIGHT;
    Rewriter rewriter = {.fold = c->evaluator.fold};
    if (built.module && !c->fired_count && verdict.outcome == OUTCOME_DECLINED && !verdict.detail)
        seek_nearest_miss(&rewriter, c->rule, built.module, &c->arena, &c->nearest);
    c->fired_count += verdict.outcome != OUTCOME_DECLINED;
    for (int i = 0; verdict.outcome != OUTCOME_DECLINED && i < verdict.taken.count; i++)
        add_alternative(c, &c->fired, verdict.taken.at[i]);
    if (built.module && (is_right || verdict.outcome == OUTCOME_DECLINED) && !c->failed.module &&
        makes_new_choice(c, sampler, is_right))
        check_mutants(c, &built, line, NULL);
    keep_if_failed(c, &built, verdict, line, NULL);
    case_destroy(&built);
    if (sampler->missing)
        return rule_error(c, line, "this line gives no sample for '%s'", sampler->missing);
    return verdict.outcome != OUTCOME_UNDEFINED ||
           rule_error(c, line, "a case cannot be evaluated%s%s", verdict.detail ? ": " : "",
                      verdict.detail ? verdict.detail : "");
}

static bool check_line(Checker *c, const Expr *line)
{
    Sampler sampler = {.arena = &c->arena, .line = line};
    do {
        if (++c->case_count > MOST_CASES)
            return rule_error(c, line->place, "it has more than %d cases", MOST_CASES);
        if (!check_case(c, &sampler))
            return false;
    } while (sampler_advance(&sampler));
    return true;
}

static bool alternatives_fired(Checker *c, const Expr *pattern)
{
    for (int i = 0; i < pattern->count; i++) {
        if (pattern->kind == EXPR_ALTERNATIVES &&
            !has_alternative(c->fired, (Alternative){pattern, i}))
            return rule_error(c, pattern->place, "alternative %d of these never fires", i + 1);
        if (!alternatives_fired(c, &pattern->at[i]))
            return false;
    }
    return true;
}

static bool check_lines(Checker *c, Module *counterexamples)
{
    for (int i = 0; i < c->rule->checks->count; i++)
        if (!check_line(c, &c->rule->checks->at[i]))
            return false;
    if (c->failed.module) {
        for (int i = 0; i < MOST_SIMPLIFICATIONS && simplify_failure(c); i++)
            continue;
        case_write(&c->failed, c->rule->name, counterexamples);
        return report_failure(c);
    }
    if (!c->fired_count && !c->last_failure && c->nearest.rule)
        return rule_error(c, c->rule->place, "it never fires on its own cases; it came nearest %s",
                          c->nearest.text);
    if (!c->fired_count)
        return rule_error(c, c->rule->place, "it never fires: %s",
                          c->last_failure ? c->last_failure
                                          : "no case matches and meets its guards");
    return alternatives_fired(c, c->rule->pattern);
}

static void start(const CheckRun *run, const Rule *rule, Checker *c)
{
    *c = (Checker){run->ctx, rule, run->evaluator, .line = rule->place};
    c->index = rule_index_create(&c->arena);
    rule_index_add(c->index, rule->pattern);
}

static bool finish(const CheckRun *run, Checker *c, bool passed)
{
    text_printf(run->report, "%-6s %-28s rewrote %d of %d cases", passed ? "ok" : "FAILED",
                c->rule->name, c->fired_count, c->case_count);
    if (c->mutant_count)
        text_printf(run->report, " and %d of %d mutants", c->fired_mutant_count, c->mutant_count);
    text_add(run->report, "\n");
    case_destroy(&c->failed);
    arena_release(&c->arena);
    return passed;
}

bool check_rule(const CheckRun *run, const Rule *rule)
{
    Checker c;
    start(run, rule, &c);
    return finish(run, &c, check_lines(&c, run->counterexamples));
}

bool check_again(const CheckRun *run, const RuleBook *book, const Op *func)
{
    const char *name;
    Case written = case_read(func, &name);
    if (!written.module)
        return false;
    int number = rule_book_find(book, name);
    if (number < 0) {
        case_destroy(&written);
        return op_error(func, "there is no rule '%s'; name its file with -check-rules=FILE", name);
    }
    Checker c;
    start(run, book->rules.at[number], &c);
    c.case_count = 1;
    c.failed = written;
    c.verdict = judge(&c, &written);
    c.fired_count = c.verdict.outcome != OUTCOME_DECLINED;
    if (c.verdict.outcome == OUTCOME_UNDEFINED)
        return finish(run, &c, op_error(func, "this case cannot be evaluated"));
    return finish(run, &c, c.verdict.outcome < OUTCOME_ROUNDS || report_failure(&c));
}
