/* Turns files of rules into one table. */
#include "ir/rules/compile.h"
#include "ir/rules/match.h"
#include "ir/rules/resolve.h"
#include "ir/rules/sample.h"
#include "ir/rules/vet.h"

const char *rule_set_name(RuleSet set)
{
    return (const char *[]){"canonical", "raise", "engine", "export", "expand"}[set];
}

const char *fidelity_name(Fidelity fidelity)
{
    return (const char *[]){"exact", "rounding", "approx"}[fidelity];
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
    NearestName nearest = {.typed = syntax->fidelity.text};
    while (strcmp(nearest.typed, fidelity_name(rule->fidelity)) != 0) {
        nearest_name_offer(&nearest, fidelity_name(rule->fidelity));
        if (++rule->fidelity == FIDELITY_COUNT)
            return source_unknown(file, syntax->fidelity.place, &nearest,
                                  "'%s' is not a fidelity: exact, rounding, approx", nearest.typed);
    }
    nearest = (NearestName){.typed = file->set.text};
    while (nearest.typed && strcmp(nearest.typed, rule_set_name(rule->set)) != 0) {
        nearest_name_offer(&nearest, rule_set_name(rule->set));
        if (++rule->set == SET_COUNT)
            return source_unknown(file, file->set.place, &nearest,
                                  "'%s' is not a set: canonical, raise, engine, export, expand",
                                  nearest.typed);
    }

    Expr *pattern = ARENA_NEW(file->arena, Expr, 1), *replacement = ARENA_NEW(file->arena, Expr, 1);
    Resolver r = {.file = file, .ops = ops, .usable_patterns = file->patterns.count};
    if (!resolve_rule_pattern(&r, &syntax->pattern, pattern) ||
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
    return ok && vet_rule(&r, rule);
}

typedef struct Compiled {
    VEC(Rule) rules;
    Map by_name; /* of RuleSyntax */
} Compiled;

static bool has_name(const void *syntax, const void *name)
{
    return !strcmp(((const RuleSyntax *)syntax)->name.text, name);
}

static bool add_rule(const SourceFile *file, const OpTable *ops, const RuleSyntax *syntax,
                     Compiled *all)
{
    Rule rule;
    if (!compile_rule(file, ops, syntax, &rule))
        return false;
    uint64_t hash = hash_bytes(0, rule.name, strlen(rule.name));
    const RuleSyntax *other = set_find(&all->by_name, hash, has_name, rule.name);
    if (other)
        return source_error(file, rule.place, "there is already a rule '%s', on line %d of %s",
                            rule.name, other->name.place.line, other->name.place.path);
    if (!pattern_has_root(rule.pattern, NULL))
        return source_error(file, rule.place,
                            "the pattern of '%s' must have an operation's first result at its root",
                            rule.name);
    set_add(&all->by_name, hash, syntax);
    VEC_PUSH(file->arena, &all->rules, rule);
    return true;
}

static bool holds_rules(const SourceFile *file)
{
    if (file->extends && file->dialect.text)
        return source_error(file, file->dialect.place,
                            "a file that is loaded adds to the dialect %s, and names none",
                            file->extends->dialect);
    if (!file->extends && file->ops.count)
        return source_error(file, file->ops.at[0].name.place,
                            "a file of rules cannot declare operations");
    return file->rules.count || file->ops.count ||
           source_error(file, (Place){.line = 1, .column = 1}, "this file has no rules");
}

const RuleTable *compile_rules(const SourceFile *files, int count, const OpTable *ops)
{
    Compiled all = {.by_name.arena = files->arena};
    for (const SourceFile *file = files; file < files + count; file++) {
        if (!holds_rules(file))
            return NULL;
        for (int i = 0; i < file->rules.count; i++)
            if (!add_rule(file, ops, &file->rules.at[i], &all))
                return NULL;
    }
    return arena_copy(files->arena, &(RuleTable){all.rules.count, all.rules.at}, sizeof(RuleTable));
}
