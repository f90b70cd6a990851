/* Turns files of rules into one table, indexed by the operation at the root of each pattern. */
#include "ir/rules/compile.h"
#include "ir/rules/resolve.h"
#include "ir/rules/sample.h"

const char *rule_set_name(RuleSet set)
{
    return (const char *[]){"canonical", "raise", "engine", "export", "expand"}[set];
}

const char *fidelity_name(Fidelity fidelity)
{
    return (const char *[]){"exact", "rounding", "approx"}[fidelity];
}

/* Marks in `roots` the operations that the pattern can match. False if it can match anything. */
static bool mark_roots(const Expr *pattern, int first_code, bool *roots)
{
    switch (pattern->kind) {
    case EXPR_OP:
    case EXPR_PRODUCT: roots[pattern->id - first_code] = true; return true;
    case EXPR_BIND:
    case EXPR_WITH:
    case EXPR_GUARDED:
    case EXPR_ONCE: return mark_roots(pattern->at, first_code, roots);
    case EXPR_RESULT: return pattern->id == 0 && mark_roots(pattern->at, first_code, roots);
    case EXPR_ALTERNATIVES:
        for (int i = 0; i < pattern->count; i++)
            if (!mark_roots(&pattern->at[i], first_code, roots))
                return false;
        return true;
    default: return false;
    }
}

static bool resolve_sample(Resolver *r, const Expr *in, Expr *out)
{
    if (in->kind == EXPR_VARIABLE && !strcmp(in->name, "any")) {
        *out = (Expr){.kind = EXPR_ANYTHING, .place = in->place};
        return true;
    }
    bool makes_sample = in->kind == EXPR_ATTRIBUTE || in->kind == EXPR_ALTERNATIVES ||
                        in->kind == EXPR_INDEX || (in->kind == EXPR_CALL && is_sample_maker(in));
    return makes_sample ? resolve_children(r, in, out, resolve_sample)
                        : resolve_expression(r, in, out);
}

static bool resolve_check(Resolver *r, const Expr *in, Expr *out)
{
    return resolve_children(r, in, out, resolve_sample);
}

static bool compile_rule(const SourceFile *file, const OpTable *ops, const RuleSyntax *syntax,
                         Rule *rule)
{
    *rule = (Rule){.name = syntax->name.text,
                   .summary = syntax->summary,
                   .path = file->path,
                   .place = syntax->name.place};
    while (strcmp(syntax->fidelity.text, fidelity_name(rule->fidelity)) != 0)
        if (++rule->fidelity == FIDELITY_COUNT)
            return source_error(file, syntax->fidelity.place,
                                "'%s' is not a fidelity: exact, rounding, approx",
                                syntax->fidelity.text);
    while (file->set.text && strcmp(file->set.text, rule_set_name(rule->set)) != 0)
        if (++rule->set == SET_COUNT)
            return source_error(file, file->set.place,
                                "'%s' is not a set: canonical, raise, engine, export",
                                file->set.text);

    Expr *pattern = ARENA_NEW(file->arena, Expr, 1), *replacement = ARENA_NEW(file->arena, Expr, 1);
    Resolver r = {.file = file, .ops = ops, .usable_patterns = file->patterns.count};
    if (!resolve_pattern(&r, &syntax->pattern, pattern) ||
        !resolve_expression(&r, &syntax->replacement, replacement))
        return false;
    if (!syntax->checks.count)
        return source_error(file, rule->place, "the rule '%s' needs a 'check' line", rule->name);

    Expr lines = {.kind = EXPR_LIST, .count = syntax->checks.count, .at = syntax->checks.at};
    Expr *checks = ARENA_NEW(file->arena, Expr, 1);
    r.scope.count = 0;
    bool ok = resolve_children(&r, &lines, checks, resolve_check);
    rule->pattern = pattern;
    rule->replacement = replacement;
    rule->checks = checks;
    rule->slot_count = r.slot_count;
    return ok;
}

typedef struct Compiled {
    VEC(Rule) rules;
    VEC(const bool *) roots; /* for each rule, a flag for each operation */
} Compiled;

static bool add_rule(const SourceFile *file, const OpTable *ops, const RuleSyntax *syntax,
                     Compiled *all)
{
    Rule rule;
    if (!compile_rule(file, ops, syntax, &rule))
        return false;
    for (int i = 0; i < all->rules.count; i++)
        if (!strcmp(all->rules.at[i].name, rule.name))
            return source_error(file, rule.place, "there is already a rule '%s'", rule.name);
    bool *roots = ARENA_NEW(file->arena, bool, ops->count);
    if (!mark_roots(rule.pattern, ops->ops[0].code, roots))
        return source_error(file, rule.place,
                            "the pattern of '%s' must have an operation's first result at its root",
                            rule.name);
    VEC_PUSH(file->arena, &all->rules, rule);
    VEC_PUSH(file->arena, &all->roots, roots);
    return true;
}

static const RuleTable *index_by_root(Arena *arena, const OpTable *ops, const Compiled *all)
{
    int *starts = ARENA_NEW(arena, int, ops->count + 1);
    VEC(int) by_root = {0};
    for (int op = 0; op < ops->count; op++) {
        for (int rule = 0; rule < all->rules.count; rule++)
            if (all->roots.at[rule][op])
                VEC_PUSH(arena, &by_root, rule);
        starts[op + 1] = by_root.count;
    }
    RuleTable table = {all->rules.count, all->rules.at, ops->ops[0].code,
                       ops->count,       starts,        by_root.at};
    return arena_copy(arena, &table, sizeof table);
}

static bool holds_rules(const SourceFile *file)
{
    if (file->ops.count)
        return source_error(file, file->ops.at[0].name.place,
                            "a file of rules cannot declare operations");
    return file->rules.count || source_error(file, (Place){1, 1, NULL}, "this file has no rules");
}

const RuleTable *compile_rules(const SourceFile *files, int count, const OpTable *ops)
{
    Compiled all = {0};
    for (const SourceFile *file = files; file < files + count; file++) {
        if (!holds_rules(file))
            return NULL;
        for (int i = 0; i < file->rules.count; i++)
            if (!add_rule(file, ops, &file->rules.at[i], &all))
                return NULL;
    }
    return index_by_root(files->arena, ops, &all);
}
