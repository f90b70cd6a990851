/* Only what is certain is an error here. A rule that fails for a subtler reason is left to
 * -check-rules, and to the warning for one that never fired. */
#include "ir/rules/vet.h"

#include "ir/rules/match.h"

typedef struct Vetting {
    const Resolver *r;
    const Rule *rule;
} Vetting;

static bool PRINTF_LIKE(3) never(const Vetting *v, const Expr *at, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *reason = arena_vprintf(v->r->file->arena, format, arguments);
    va_end(arguments);
    return source_error(v->r->file, at->place, "%s, so the rule %s can never fire this way", reason,
                        v->rule->name);
}

static bool has_required_attrs(const Vetting *v, const Expr *call, const char *advice)
{
    const OpDef *def = resolver_op_by_code(v->r, call->id);
    for (int i = 0; i < def->attr_count; i++) {
        const AttrDef *attr = &def->attrs[i];
        if (attr->presence == PRESENCE_REQUIRED && !call_mentions(call, EXPR_REST, NULL) &&
            !call_mentions(call, EXPR_ATTRIBUTE, attr->name))
            return never(v, call, "%s always has `%s`, which is %s", def->name, attr->name, advice);
    }
    return true;
}

/* How many of the first children are evaluated whenever the expression is. */
static int certain_children(const Expr *expr)
{
    bool is_logic =
        expr->kind == EXPR_OPERATOR && (expr->id == OPERATOR_AND || expr->id == OPERATOR_OR);
    return is_logic || expr->kind == EXPR_CONDITIONAL || expr->kind == EXPR_DEFAULT ||
                   expr->kind == EXPR_COMPREHENSION
               ? 1
               : expr->count;
}

static bool vet_guard(const Vetting *v, const Expr *guard)
{
    if (guard->kind == EXPR_OP)
        return never(v, guard, "a guard cannot build %s", guard->name);
    for (int i = 0; i < certain_children(guard); i++)
        if (!vet_guard(v, &guard->at[i]))
            return false;
    return true;
}

static bool vet_attribute(const Vetting *v, const AttrDef *def, const Expr *value)
{
    AttrForm form = def->form;
    bool is_list = form == FORM_INTS || form == FORM_AXES || form == FORM_DIMS;
    bool is_literal = value->kind == EXPR_INT || value->kind == EXPR_FLOAT ||
                      value->kind == EXPR_STRING || value->kind == EXPR_LIST;
    if (is_literal && form != FORM_ANY &&
        (is_list != (value->kind == EXPR_LIST) ||
         (form == FORM_STRING) != (value->kind == EXPR_STRING)))
        return never(v, value, "`%s` is %s", def->name,
                     is_list               ? "a list"
                     : form == FORM_STRING ? "a string"
                                           : "neither a list nor a string");
    return true;
}

static bool vet_pattern(const Vetting *v, const Expr *pattern)
{
    const Expr *first = pattern->at;
    if (pattern->kind == EXPR_GUARDED && first[1].kind == EXPR_INT && !first[1].number.i)
        return never(v, &first[1], "this guard is always false");
    if (pattern->kind == EXPR_GUARDED && !vet_guard(v, &first[1]))
        return false;
    if (pattern->kind == EXPR_CONST && (first->kind == EXPR_OP || first->kind == EXPR_PRODUCT))
        return never(v, first, "an operator's result is never a constant");
    if (pattern->kind == EXPR_OP &&
        !has_required_attrs(v, pattern, "neither named here nor taken by `.._`"))
        return false;
    for (int i = 0; i < subpattern_count(pattern); i++) {
        const Expr *child = &pattern->at[i];
        bool fine =
            child->kind == EXPR_ATTRIBUTE
                ? vet_attribute(v, op_def_attr(resolver_op_by_code(v->r, pattern->id), child->name),
                                child->at)
                : vet_pattern(v, child);
        if (!fine)
            return false;
    }
    return true;
}

static bool names_root(const Expr *pattern, const Expr *variable)
{
    for (; pattern->kind != EXPR_OP && subpattern_count(pattern) == 1; pattern = pattern->at)
        if (pattern->kind == EXPR_BIND && pattern->id == variable->id)
            return variable->kind == EXPR_VARIABLE;
    return false;
}

/* Of the operators that certainly make up the result. */
static bool vet_replacement(const Vetting *v, const Expr *expr)
{
    if (names_root(v->rule->pattern, expr))
        return never(v, expr, "the replacement uses what it replaces");
    if (expr->kind == EXPR_OP && !has_required_attrs(v, expr, "not given here"))
        return false;
    bool builds = expr->kind == EXPR_OP || expr->kind == EXPR_RESULT ||
                  (expr->kind == EXPR_OPERATOR && expr->id <= OPERATOR_NEG);
    for (int i = 0; builds && i < expr->count; i++)
        if (!vet_replacement(v, &expr->at[i]))
            return false;
    return true;
}

bool vet_rule(const Resolver *r, const Rule *rule)
{
    Vetting v = {r, rule};
    return vet_pattern(&v, rule->pattern) && vet_replacement(&v, rule->replacement);
}
