/* Resolves patterns. The first mention of a name declares it. A named pattern is copied to where it
 * is used, with new slots for its own variables; its arguments are shared and its alternatives are
 * left for the matcher, so the tables grow only with the text. */
#include "ir/rules/interpret.h"
#include "ir/rules/resolve.h"

#include <ctype.h>

static Resolve resolve_pattern;

static bool resolve_name(Resolver *r, const Expr *in, Expr *out)
{
    const Binding *binding = resolver_find(r, in->name);
    if (binding)
        *out = binding->meaning;
    else if (!strcmp(in->name, "_"))
        *out = (Expr){.kind = EXPR_ANYTHING, .place = in->place};
    else if (!resolve_constant(in, out))
        *out = resolver_declare(r, in->name, in->place);
    return true;
}

/* Gives `out` the slot of the variable that `in` names. */
static bool resolve_target(Resolver *r, const Expr *in, Expr *out)
{
    Expr target;
    resolve_name(r, in, &target);
    out->id = target.id;
    return target.kind == EXPR_VARIABLE ||
           source_error(r->file, in->place, "'%s' must stand for a variable here", in->name);
}

/* `p with name = e` and `p if e`. */
static bool resolve_qualified(Resolver *r, const Expr *in, Expr *out, Resolve *resolve)
{
    Expr *children = resolver_copy(r, in, out);
    return resolve(r, in->at, children) && resolve_expression(r, &in->at[1], &children[1]) &&
           (in->kind == EXPR_GUARDED || resolve_target(r, in, out));
}

static bool resolve_about(Resolver *r, const Expr *in, Expr *out)
{
    return resolve_children(r, in, out, resolve_expression);
}

/* What is not plainly a pattern is an expression, which the attribute must equal. */
static bool resolve_attribute(Resolver *r, const Expr *in, Expr *out)
{
    switch (in->kind) {
    case EXPR_VARIABLE: return resolve_name(r, in, out);
    case EXPR_ABOUT: return resolve_about(r, in, out);
    case EXPR_WITH:
    case EXPR_GUARDED: return resolve_qualified(r, in, out, resolve_attribute);
    case EXPR_LIST:
    case EXPR_OPTIONAL:
    case EXPR_ALTERNATIVES: return resolve_children(r, in, out, resolve_attribute);
    default: return resolve_expression(r, in, out);
    }
}

static bool resolve_argument(Resolver *r, const Expr *in, Expr *out)
{
    switch (in->kind) {
    case EXPR_ATTRIBUTE: return resolve_children(r, in, out, resolve_attribute);
    case EXPR_SPREAD:
        if (in->at->kind != EXPR_VARIABLE)
            return source_error(r->file, in->place, "only a name can stand before '...'");
        return resolve_children(r, in, out, resolve_name);
    case EXPR_REST:
        *out = *in;
        if (strcmp(in->name, "_") != 0)
            return resolve_target(r, in, out);
        out->id = r->slot_count++;
        return true;
    default: return resolve_pattern(r, in, out);
    }
}

static bool inline_pattern(Resolver *r, int number, const Expr *call, Expr *out)
{
    const PatternSyntax *pattern = &r->file->patterns.at[number];
    if (call->count != pattern->parameters.count)
        return source_error(r->file, call->place, "the pattern '%s' takes %d arguments, but has %d",
                            call->name, pattern->parameters.count, call->count);
    Scope inner = {0};
    for (int i = 0; i < call->count; i++) {
        Binding binding = {.name = pattern->parameters.at[i].text};
        Expr *argument = ARENA_NEW(r->file->arena, Expr, 1);
        if (!resolve_pattern(r, &call->at[i], argument))
            return false;
        binding.meaning = *argument;
        if (argument->kind != EXPR_VARIABLE)
            binding.meaning = (Expr){EXPR_BIND,    r->slot_count++, argument->place,
                                     binding.name, .count = 1,      .at = argument};
        VEC_PUSH(r->file->arena, &inner, binding);
    }
    Resolver outer = *r;
    r->scope = inner;
    r->usable_patterns = number;
    bool ok = resolve_pattern(r, &pattern->body, out);
    r->scope = outer.scope;
    r->usable_patterns = outer.usable_patterns;
    return ok;
}

static bool resolve_call(Resolver *r, const Expr *in, Expr *out)
{
    static const struct {
        const char *name;
        ExprKind kind;
        int least, most;
        Resolve *argument;
    } built_in[] = {
        {"once", EXPR_ONCE, 1, 1, resolve_pattern},
        {"const", EXPR_CONST, 1, 1, resolve_pattern},
        {"scalar", EXPR_SCALAR, 1, 1, resolve_attribute},
        {"product", EXPR_PRODUCT, 2, MOST_FACTORS, resolve_pattern},
    };
    if (isupper((unsigned char)in->name[0]))
        return resolve_op_call(r, in->name, in, out, resolve_argument);
    for (int i = 0; i < COUNT_OF(built_in); i++) {
        if (strcmp(in->name, built_in[i].name) != 0)
            continue;
        if (in->count < built_in[i].least || in->count > built_in[i].most)
            return source_error(r->file, in->place, "%s cannot have %d arguments", in->name,
                                in->count);
        Expr call = *in;
        call.kind = built_in[i].kind;
        const OpDef *mul = call.kind == EXPR_PRODUCT ? resolver_op(r, "Mul", in->place) : NULL;
        call.id = mul ? mul->code : 0;
        return (mul || call.kind != EXPR_PRODUCT) &&
               resolve_children(r, &call, out, built_in[i].argument);
    }
    for (int i = 0; i < r->usable_patterns; i++)
        if (!strcmp(in->name, r->file->patterns.at[i].name.text))
            return inline_pattern(r, i, in, out);
    NearestName nearest = {.typed = in->name};
    resolver_offer_ops(r, &nearest);
    for (int i = 0; i < COUNT_OF(built_in); i++)
        nearest_name_offer(&nearest, built_in[i].name);
    for (int i = 0; i < r->usable_patterns; i++)
        nearest_name_offer(&nearest, r->file->patterns.at[i].name.text);
    return source_unknown(r->file, in->place, &nearest, "there is no pattern '%s' to use here",
                          in->name);
}

static bool refuse_size(const Resolver *r, const Expr *pattern)
{
    return source_error(r->file, pattern->place,
                        "with its named patterns written out, the rule has over %d terms",
                        MOST_TERMS);
}

static bool resolve_pattern(Resolver *r, const Expr *in, Expr *out)
{
    if (++r->pattern_terms > MOST_TERMS)
        return refuse_size(r, in);
    switch (in->kind) {
    case EXPR_VARIABLE: return resolve_name(r, in, out);
    case EXPR_CALL: return resolve_call(r, in, out);
    case EXPR_RESULT: return resolve_result(r, in, out, resolve_pattern);
    case EXPR_ABOUT: return resolve_about(r, in, out);
    case EXPR_WITH:
    case EXPR_GUARDED: return resolve_qualified(r, in, out, resolve_pattern);
    case EXPR_BIND:
        return resolve_children(r, in, out, resolve_pattern) && resolve_target(r, in, out);
    case EXPR_INT:
    case EXPR_FLOAT:
    case EXPR_OPTIONAL:
    case EXPR_ALTERNATIVES: return resolve_children(r, in, out, resolve_pattern);
    case EXPR_OPERATOR:
        if (operator_op_name(in->id, false))
            return resolve_op_call(r, operator_op_name(in->id, false), in, out, resolve_pattern);
        break;
    default: break;
    }
    return source_error(r->file, in->place, "this cannot stand for a value in a pattern");
}

static bool count_terms(const Expr *expr, int *count)
{
    bool fits = ++*count <= MOST_TERMS;
    for (int i = 0; fits && i < expr->count; i++)
        fits = count_terms(&expr->at[i], count);
    return fits;
}

/* An argument is resolved once, but counts wherever its parameter stands. */
bool resolve_rule_pattern(Resolver *r, const Expr *in, Expr *out)
{
    return resolve_pattern(r, in, out) && (count_terms(out, &(int){0}) || refuse_size(r, in));
}
