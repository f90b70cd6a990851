/* Resolves the names in expressions. */
#include "ir/rules/resolve.h"

#include "ir/rules/interpret.h"

#include <ctype.h>
#include <math.h>
#include <strings.h>

Expr resolver_declare(Resolver *r, const char *name, Place place)
{
    Expr variable = {.kind = EXPR_VARIABLE, .id = r->slot_count++, .place = place, .name = name};
    VEC_PUSH(r->file->arena, &r->scope, (Binding){name, variable});
    return variable;
}

const Binding *resolver_find(const Resolver *r, const char *name)
{
    for (int i = r->scope.count - 1; i >= 0; i--)
        if (!strcmp(r->scope.at[i].name, name))
            return &r->scope.at[i];
    return NULL;
}

bool resolve_constant(const Expr *in, Expr *out)
{
    *out = (Expr){.kind = EXPR_INT, .place = in->place, .name = in->name};
    if (!strcmp(in->name, "inf")) {
        out->kind = EXPR_FLOAT;
        out->number.f = INFINITY;
        return true;
    }
    out->number.i = strcmp(in->name, "true") ? elem_from_name(in->name) : 1;
    return out->number.i || !strcmp(in->name, "false");
}

Expr *resolver_copy(const Resolver *r, const Expr *in, Expr *out)
{
    Expr *children = ARENA_NEW(r->file->arena, Expr, in->count);
    *out = *in;
    out->at = in->count ? children : NULL;
    return children;
}

bool resolve_children(Resolver *r, const Expr *in, Expr *out, Resolve *resolve)
{
    Expr *children = resolver_copy(r, in, out);
    for (int i = 0; i < in->count; i++)
        if (!resolve(r, &in->at[i], &children[i]))
            return false;
    return true;
}

/* Looks among the file's own operations and then those that it adds to. */
static const OpDef *op_at(const Resolver *r, int number)
{
    if (number < r->ops->count)
        return &r->ops->ops[number];
    const OpTable *others = r->file->extends;
    number -= r->ops->count;
    return others && number < others->count ? &others->ops[number] : NULL;
}

const OpDef *resolver_op_by_code(const Resolver *r, int code)
{
    int own = r->ops->count ? code - r->ops->ops[0].code : -1;
    if (own >= 0 && own < r->ops->count)
        return &r->ops->ops[own];
    return &r->file->extends->ops[code - r->file->extends->ops[0].code];
}

static const OpDef *refuse_op(const Resolver *r, const char *name, Place place)
{
    NearestName nearest = {.typed = name};
    for (int i = 0; op_at(r, i); i++)
        nearest_name_offer(&nearest, op_at(r, i)->name);
    source_unknown(r->file, place, &nearest, "the dialect %s has no operation '%s'",
                   r->ops->dialect, name);
    return NULL;
}

const OpDef *resolver_op(const Resolver *r, const char *name, Place place)
{
    const OpDef *def;
    for (int i = 0; (def = op_at(r, i)) && (*def->name != *name || strcmp(def->name, name) != 0);
         i++)
        continue;
    if (!def)
        return refuse_op(r, name, place);
    if (def->region_count)
        source_error(r->file, place, "%s has regions, which this language cannot write", name);
    else if (r->scalar && !(def->traits & TRAIT_POINTWISE && def->body))
        source_error(r->file, place, "%s cannot be inlined: it has no pointwise expression", name);
    else
        return def;
    return NULL;
}

void resolver_offer_ops(const Resolver *r, NearestName *nearest)
{
    for (int i = 0; op_at(r, i); i++)
        if (!strcasecmp(op_at(r, i)->name, nearest->typed))
            nearest_name_offer(nearest, op_at(r, i)->name);
}

static bool refuse_attribute(const Resolver *r, const OpDef *def, const Expr *argument)
{
    for (int i = 0; i < def->operand_count; i++)
        if (!strcmp(def->operands[i].name, argument->name))
            return source_error(r->file, argument->place,
                                "'%s' is operand %d of %s, so it is given without its name",
                                argument->name, i + 1, def->name);
    NearestName nearest = {.typed = argument->name};
    for (int i = 0; i < def->attr_count; i++)
        nearest_name_offer(&nearest, def->attrs[i].name);
    return source_unknown(r->file, argument->place, &nearest, "%s has no attribute '%s'", def->name,
                          argument->name);
}

static bool check_arguments(const Resolver *r, const OpDef *def, const Expr *call)
{
    int operands = 0;
    bool spreads = false;
    for (int i = 0; i < call->count; i++) {
        const Expr *argument = &call->at[i];
        if (argument->kind == EXPR_ATTRIBUTE && !op_def_attr(def, argument->name))
            return refuse_attribute(r, def, argument);
        if (argument->kind == EXPR_SPREAD)
            spreads = true;
        else if (argument->kind != EXPR_ATTRIBUTE && argument->kind != EXPR_REST)
            operands++;
    }
    if (operands && !op_def_operand(def, operands - 1))
        return source_error(r->file, call->place, "%s takes at most %d operands, but has %d",
                            def->name, def->operand_count, operands);
    if (!spreads && operands < def->operand_count && def->operands[operands].arity == ARITY_ONE)
        return source_error(r->file, call->place, "%s lacks its operand '%s'", def->name,
                            def->operands[operands].name);
    return true;
}

bool resolve_op_call(Resolver *r, const char *name, const Expr *in, Expr *out, Resolve *argument)
{
    const OpDef *def = resolver_op(r, name, in->place);
    if (!def || !check_arguments(r, def, in) || !resolve_children(r, in, out, argument))
        return false;
    out->kind = EXPR_OP;
    out->name = def->name;
    out->id = def->code;
    return true;
}

bool resolve_result(Resolver *r, const Expr *in, Expr *out, Resolve *call)
{
    if (!resolve_children(r, in, out, call))
        return false;
    if (out->at->kind != EXPR_OP)
        return source_error(r->file, in->place, "only a call of an operation has named results");
    const OpDef *def = resolver_op_by_code(r, out->at->id);
    NearestName nearest = {.typed = in->name};
    for (out->id = 0; out->id < def->result_count; out->id++) {
        if (!strcmp(def->results[out->id].name, in->name))
            return true;
        nearest_name_offer(&nearest, def->results[out->id].name);
    }
    return source_unknown(r->file, in->place, &nearest, "%s has no result '%s'", def->name,
                          in->name);
}

/* Any name of one letter is near any other, so that would be no help. */
static bool refuse_variable(const Resolver *r, const Expr *variable)
{
    NearestName nearest = {.typed = variable->name};
    for (int i = 0; i < r->scope.count && variable->name[1]; i++)
        nearest_name_offer(&nearest, r->scope.at[i].name);
    return source_unknown(r->file, variable->place, &nearest, "'%s' is not defined",
                          variable->name);
}

static bool resolve_variable(Resolver *r, const Expr *in, Expr *out)
{
    const Binding *binding = resolver_find(r, in->name);
    if (!binding)
        return resolve_constant(in, out) || refuse_variable(r, in);
    *out = *in;
    out->id = binding->meaning.id;
    return true;
}

static bool resolve_item(Resolver *r, const Expr *in, Expr *out)
{
    if (in->kind == EXPR_SPREAD)
        return resolve_children(r, in, out, resolve_expression);
    return resolve_expression(r, in, out);
}

static bool resolve_argument(Resolver *r, const Expr *in, Expr *out)
{
    if (in->kind == EXPR_REST)
        return resolve_variable(r, in, out);
    if (in->kind == EXPR_ATTRIBUTE)
        return resolve_children(r, in, out, resolve_expression);
    return resolve_item(r, in, out);
}

static bool resolve_fold(Resolver *r, const Expr *in, Expr *out)
{
    if (in->count != 2 || in->at->kind != EXPR_VARIABLE)
        return source_error(r->file, in->place, "fold takes an operation's name and a list");
    const OpDef *def = resolver_op(r, in->at->name, in->at->place);
    if (!def)
        return false;
    Expr fold = {
        .kind = EXPR_FOLD, .id = def->code, .place = in->place, .count = 1, .at = in->at + 1};
    return resolve_children(r, &fold, out, resolve_expression);
}

/* gopt-gen has no table of scalar operations, and leaves those to the interpreter. */
static bool is_scalar_op(const Resolver *r, NearestName *nearest)
{
    const OpTable *table = r->file->scalar_ops;
    for (int i = 0; table && i < table->count; i++) {
        if (!strcmp(table->ops[i].name, nearest->typed))
            return true;
        nearest_name_offer(nearest, table->ops[i].name);
    }
    return !table;
}

static bool refuse_function(const Resolver *r, const Expr *call, NearestName *nearest)
{
    resolver_offer_ops(r, nearest);
    function_offer_names(nearest);
    if (nearest->best && !strcmp(nearest->best, call->name))
        nearest->best = NULL;
    return source_unknown(r->file, call->place, nearest,
                          "there is no function '%s' of %d argument%s", call->name, call->count,
                          call->count == 1 ? "" : "s");
}

static bool resolve_call(Resolver *r, const Expr *in, Expr *out)
{
    if (isupper((unsigned char)in->name[0]))
        return resolve_op_call(r, in->name, in, out, resolve_argument);
    if (!strcmp(in->name, "fold"))
        return resolve_fold(r, in, out);
    Expr call = *in;
    call.kind = EXPR_FUNCTION;
    call.id = function_find(in->name, in->count);
    NearestName nearest = {.typed = in->name};
    if (call.id < 0 && !(r->scalar && is_scalar_op(r, &nearest)))
        return refuse_function(r, in, &nearest);
    return resolve_children(r, &call, out, resolve_expression);
}

/* The variable is in scope in all children but the first. */
static bool resolve_binder(Resolver *r, const Expr *in, Expr *out)
{
    Expr *children = resolver_copy(r, in, out);
    if (!resolve_expression(r, in->at, children))
        return false;
    out->id = resolver_declare(r, in->name, in->place).id;
    for (int i = 1; i < in->count; i++)
        if (!resolve_expression(r, &in->at[i], &children[i]))
            return false;
    r->scope.count--;
    return true;
}

bool resolve_expression(Resolver *r, const Expr *in, Expr *out)
{
    switch (in->kind) {
    case EXPR_VARIABLE: return resolve_variable(r, in, out);
    case EXPR_CALL: return resolve_call(r, in, out);
    case EXPR_RESULT: return resolve_result(r, in, out, resolve_expression);
    case EXPR_LIST: return resolve_children(r, in, out, resolve_item);
    case EXPR_LET:
    case EXPR_COMPREHENSION: return resolve_binder(r, in, out);
    case EXPR_INDEX:
        if (in->count != 2)
            return source_error(r->file, in->place, "a list takes one index");
        return resolve_children(r, in, out, resolve_expression);
    case EXPR_INT:
    case EXPR_FLOAT:
    case EXPR_STRING:
    case EXPR_CONDITIONAL:
    case EXPR_DEFAULT:
    case EXPR_OPTIONAL:
    case EXPR_OPERATOR: return resolve_children(r, in, out, resolve_expression);
    case EXPR_SPREAD:
    case EXPR_ATTRIBUTE:
    case EXPR_REST:
        return source_error(r->file, in->place, "this can stand only in a call of an operation");
    default: return source_error(r->file, in->place, "this can stand only in a pattern");
    }
}
