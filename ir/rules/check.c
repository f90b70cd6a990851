/* A case that cannot be built, or that the rule declines, is no fault: `check` lines hold such
 * cases on purpose, to show that a guard is needed. */
#include "ir/rules/check.h"

#include "ir/rules/rewrite.h"
#include "ir/rules/sample.h"
#include "ir/rules/syntax.h"

#include <inttypes.h>
#include <math.h>

enum { MOST_CASES = 20000 };

typedef struct Checker {
    Context *ctx;
    const Rule *rule;
    FoldHook *fold;
    Arena arena;
    Alternatives fired;
    int case_count, fired_count;
    const char *last_failure;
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

/* What the function returns for the sampler's inputs; NULL if it does not fold. */
static const Attr *evaluate_func(Checker *c, Module *module, const Region *body, const Sampler *s)
{
    Builder b = module_add_func(module, NULL, "evaluated", 0);
    Map mapping = {.arena = &module->arena};
    for (int i = 0; i < s->input_count; i++)
        map_put(&mapping, &body->args[i], build_constant(&b, s->inputs[i]));
    FOR_OPS(op, body)
        op_clone(&b, op, &mapping);
    FOR_OPS(op, b.region) {
        bool folded;
        if (op->def->dialect[0] && !c->fold(&module->arena, op, &folded))
            return NULL;
    }
    return value_constant(region_result(b.region));
}

/* The error allowed, relative to an element's size plus one. */
static double allowed_error(Fidelity fidelity, Elem elem)
{
    if (fidelity == FIDELITY_EXACT || !elem_is_float(elem))
        return 0;
    return fidelity == FIDELITY_APPROX || elem_size(elem) == 2 ? 3e-2 : 2e-5;
}

static bool elements_agree(Fidelity fidelity, Elem elem, Scalar before, Scalar after)
{
    if (before.i == after.i || !elem_is_float(elem))
        return before.i == after.i;
    if (!isfinite(before.f))
        return isnan(before.f) && isnan(after.f);
    return fidelity != FIDELITY_EXACT &&
           fabs(before.f - after.f) <= allowed_error(fidelity, elem) * (1 + fabs(before.f));
}

static Scalar element_at(const Attr *tensor, const char *bytes, int64_t position)
{
    Elem elem = tensor->type->elem;
    return scalar_load(elem, bytes + (tensor->splat ? 0 : position * elem_size(elem)));
}

static bool compare(Checker *c, Place place, const Attr *before, const Attr *after)
{
    const char *old = blob_acquire(before->blob), *new = blob_acquire(after->blob);
    Elem elem = before->type->elem;
    int64_t count = shape_count(c->ctx, before->type->shape)->number;
    bool ok = old && new;
    for (int64_t i = 0; ok && i < count; i++) {
        Scalar x = element_at(before, old, i), y = element_at(after, new, i);
        if (!elements_agree(c->rule->fidelity, elem, x, y))
            ok = rule_error(c, place, "it changes element %" PRId64 " of %s from %.9g to %.9g", i,
                            type_string(c->ctx, before->type), scalar_cast(elem, x, ELEM_F64).f,
                            scalar_cast(elem, y, ELEM_F64).f);
    }
    if (old)
        blob_release(before->blob);
    if (new)
        blob_release(after->blob);
    return ok;
}

/* A named pattern is copied for each use, so an alternative is known by its place in the text. */
static bool has_fired(const Checker *c, Alternative wanted)
{
    for (int i = 0; i < c->fired.count; i++) {
        Alternative fired = c->fired.at[i];
        if (fired.number == wanted.number && fired.among->place.line == wanted.among->place.line &&
            fired.among->place.column == wanted.among->place.column)
            return true;
    }
    return false;
}

static void note_failure(Checker *c, const char *failure)
{
    if (failure)
        c->last_failure = arena_printf(&c->arena, "%s", failure);
}

/* The root of the next case, which `b`'s function returns; or NULL. */
static Op *build_case(Checker *c, Sampler *sampler, Builder *b)
{
    Datum *slots = ARENA_NEW(b->arena, Datum, c->rule->slot_count);
    Interpreter in = {.ctx = c->ctx, .scratch = b->arena, .slots = slots, .b = b};
    Muffle muffle;
    muffle_begin(&muffle, c->ctx, b->arena);
    Datum root = sampler_build(sampler, &in, c->rule->pattern);
    muffle_end(&muffle, c->ctx);
    if (root.kind != DATUM_VALUE) {
        note_failure(c, in.failure ? in.failure : muffle.message);
        return NULL;
    }
    build_op(b, BUILTIN_RETURN, NULL, VALUES(root.value), NO_ATTRS);
    return root.value->op;
}

static bool check_case(Checker *c, Sampler *sampler, Module *module)
{
    Place place = sampler->line->place;
    Builder b = module_add_func(module, NULL, "case", MOST_INPUTS);
    Op *root = build_case(c, sampler, &b);
    if (sampler->missing)
        return rule_error(c, place, "this line gives no sample for '%s'", sampler->missing);
    if (!root)
        return true;
    const Attr *before = evaluate_func(c, module, b.region, sampler);
    Rewriter rewriter = {.arena = &module->arena, .fold = c->fold};
    Attempt attempt = rewrite_op(&rewriter, c->rule, root, &module->arena);
    note_failure(c, attempt.failure);
    if (!attempt.rewrote)
        return true;
    c->fired_count++;
    for (int i = 0; i < attempt.taken.count; i++)
        if (!has_fired(c, attempt.taken.at[i]))
            VEC_PUSH(&c->arena, &c->fired, attempt.taken.at[i]);
    const Attr *after = evaluate_func(c, module, b.region, sampler);
    if (!before || !after)
        return rule_error(c, place, "a case cannot be evaluated");
    return compare(c, place, before, after);
}

static bool check_line(Checker *c, const Expr *line)
{
    Sampler sampler = {.arena = &c->arena, .line = line};
    bool ok;
    do {
        if (++c->case_count > MOST_CASES)
            return rule_error(c, line->place, "it has more than %d cases", MOST_CASES);
        Module *module = module_create(c->ctx, NULL);
        ok = check_case(c, &sampler, module);
        module_destroy(module);
    } while (ok && sampler_advance(&sampler));
    return ok;
}

static bool alternatives_fired(Checker *c, const Expr *pattern)
{
    for (int i = 0; i < pattern->count; i++) {
        if (pattern->kind == EXPR_ALTERNATIVES && !has_fired(c, (Alternative){pattern, i}))
            return rule_error(c, pattern->place, "alternative %d of these never fires", i + 1);
        if (!alternatives_fired(c, &pattern->at[i]))
            return false;
    }
    return true;
}

static bool check_rule(Checker *c)
{
    for (int i = 0; i < c->rule->checks->count; i++)
        if (!check_line(c, &c->rule->checks->at[i]))
            return false;
    if (!c->fired_count)
        return rule_error(c, c->rule->place, "it never fires: %s",
                          c->last_failure ? c->last_failure
                                          : "no case matches and meets its guards");
    return alternatives_fired(c, c->rule->pattern);
}

bool check_rules(Context *ctx, RuleList rules, FoldHook *fold, Text *report)
{
    bool all_passed = true;
    for (int i = 0; i < rules.count; i++) {
        Checker c = {.ctx = ctx, .rule = rules.at[i], .fold = fold};
        bool passed = check_rule(&c);
        text_printf(report, "%-6s %-28s rewrote %d of %d cases\n", passed ? "ok" : "FAILED",
                    c.rule->name, c.fired_count, c.case_count);
        arena_release(&c.arena);
        all_passed &= passed;
    }
    return all_passed;
}
