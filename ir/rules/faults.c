/* Each message names the node to look at, what was found there and what the rule wants. */
#include "ir/rules/faults.h"

#include "ir/remark.h"
#include "ir/rules/format.h"

#include <math.h>

static void add_found(Text *text, Context *ctx, Subject subject)
{
    const AttrDef *def =
        subject.attribute ? op_def_attr(subject.user->def, subject.attribute) : NULL;
    if (def && def->form == FORM_ELEM && datum_is(subject.datum, ATTR_INT))
        text_add(text, elem_name((Elem)subject.datum.attr->number.i));
    else
        format_datum(text, ctx, subject.datum);
}

/* Guards */

static const Expr *false_conjunct(Interpreter *in, const Expr *guard)
{
    if (guard->kind != EXPR_OPERATOR || guard->id != OPERATOR_AND)
        return guard;
    return false_conjunct(in, &guard->at[interpret_guard(in, guard->at)]);
}

/* Which attribute of which node a variable was bound to, if it was to one. */
static bool find_origin(const Matcher *m, const Expr *pattern, int slot, Subject *origin)
{
    for (int i = 0; i < subpattern_count(pattern); i++) {
        const Expr *child = &pattern->at[i];
        bool binds = child->kind == EXPR_ATTRIBUTE && child->at->kind == EXPR_VARIABLE &&
                     child->at->id == slot;
        for (int k = 0; binds && k < m->ops.count; k++) {
            const Op *op = m->ops.at[k];
            if (op_is(op, pattern->id) && op_attr(op, child->name) == m->guards.slots[slot].attr) {
                *origin = (Subject){m->guards.slots[slot], op, child->name};
                return true;
            }
        }
        if (find_origin(m, child, slot, origin))
            return true;
    }
    return false;
}

static void add_users(Text *text, const Value *value)
{
    text_printf(text, " (%s is read by ", value_place(value));
    FOR_USES(use, value)
        text_printf(text, "%s%s",
                    op_is(use->user, BUILTIN_RETURN) ? "an output" : op_place(use->user),
                    use->next ? ", " : ")");
}

typedef struct Facts {
    Matcher *m;
    const Rule *rule;
    NameList told;
    Text *text;
} Facts;

static bool calls(const Expr *expr, const char *function)
{
    return expr->kind == EXPR_FUNCTION && !strcmp(expr->name, function);
}

static void add_fact(Facts *f, const Expr *term)
{
    Interpreter *in = &f->m->guards;
    Text spelling = {0};
    format_expr(&spelling, term);
    const char *name = text_finish(&spelling, in->scratch);
    if (name_list_has(f->told, name))
        return;
    text_printf(f->text, "%s %s is ", f->told.count ? "," : ", where", name);
    VEC_PUSH(in->scratch, &f->told, name);
    Datum datum = interpret(in, term);
    Subject origin = {.datum = datum};
    bool has_origin = term->kind == EXPR_VARIABLE && datum.kind == DATUM_ATTR &&
                      find_origin(f->m, f->rule->pattern, term->id, &origin);
    if (calls(term, "elem") && datum_is(datum, ATTR_INT))
        text_add(f->text, elem_name((Elem)datum.attr->number.i));
    else
        add_found(f->text, in->ctx, origin);
    if (has_origin)
        text_printf(f->text, " (`%s` of %s)", origin.attribute, op_place(origin.user));
    if (calls(term, "uses") && datum.kind == DATUM_ATTR)
        add_users(f->text, interpret(in, term->at).value);
}

/* Tells the values of the terms that a condition compares, or that a predicate is asked about. */
static void add_facts(Facts *f, const Expr *expr, bool is_condition)
{
    bool is_logic = expr->kind == EXPR_OPERATOR && expr->id >= OPERATOR_AND;
    if (expr->kind == EXPR_OPERATOR || expr->kind == EXPR_LIST || expr->kind == EXPR_OPTIONAL ||
        (expr->kind == EXPR_FUNCTION && is_condition)) {
        for (int i = 0; i < expr->count; i++)
            add_facts(f, &expr->at[i], is_logic);
    } else if (expr->kind == EXPR_COMPREHENSION) {
        add_facts(f, expr->at, false);
    } else if (expr->count || expr->kind == EXPR_VARIABLE) {
        add_fact(f, expr);
    }
}

static void describe_guard(Text *text, Matcher *m, const Rule *rule, const Expr *guard)
{
    guard = false_conjunct(&m->guards, guard);
    text_add(text, "the condition `");
    format_expr(text, guard);
    m->guards.failure = NULL;
    bool fails = interpret(&m->guards, guard).kind == DATUM_FAILED && m->guards.failure;
    text_printf(text, "` (%s:%d) ", basename(rule->path), guard->place.line);
    if (fails)
        text_printf(text, "cannot be evaluated (%s)", m->guards.failure);
    else
        text_add(text, "is false");
    add_facts(&(Facts){m, rule, .text = text}, guard, true);
}

/* Operands and attributes */

static void add_subject(Text *text, Subject subject)
{
    if (subject.attribute)
        text_printf(text, "its `%s`", subject.attribute);
    else if (subject.datum.kind == DATUM_VALUE && !value_constant(subject.datum.value))
        text_printf(text, "its operand from %s", value_place(subject.datum.value));
    else
        text_add(text, subject.datum.kind == DATUM_ABSENT ? "an operand" : "its constant");
}

/* Why the operand is not taken for a number, or NULL if it is. */
static const char *why_no_number(Matcher *m, Subject subject)
{
    const Attr *tensor = value_constant(subject.datum.value);
    if (!tensor)
        return "is not a constant";
    if (!tensor->splat)
        return "holds different numbers";
    return subject_as_attribute(m, subject).kind == DATUM_ABSENT
               ? "enlarges the other operand by broadcasting"
               : NULL;
}

static void describe_value(Text *text, Matcher *m, const Expr *wanted, Subject subject)
{
    add_subject(text, subject);
    const char *obstacle = subject.datum.kind == DATUM_VALUE ? why_no_number(m, subject) : NULL;
    subject.datum = obstacle ? subject.datum : subject_as_attribute(m, subject);
    text_printf(text, " %s", obstacle ? obstacle : "is ");
    if (!obstacle)
        add_found(text, m->guards.ctx, subject);
    if (wanted->kind == EXPR_VARIABLE)
        return;
    text_add(text, obstacle ? ", but must be " : ", not ");
    if (wanted->kind == EXPR_SCALAR)
        text_add(text, "one number");
    else
        format_expr(text, wanted);
    if (wanted->kind == EXPR_FLOAT && datum_is_number(subject.datum) &&
        fabs(datum_number(subject.datum) / wanted->number.f - 1) < 1e-6)
        text_add(text, "; a `~` before the number allows for rounding");
}

static void describe_difference(Text *text, Matcher *m, const Expr *variable, Subject subject)
{
    Datum before = interpret_slot(&m->guards, variable->id);
    if (variable->kind == EXPR_REST) {
        text_printf(text, "its attributes are not those that `..%s` took elsewhere in the pattern",
                    variable->name);
        return;
    }
    add_subject(text, subject);
    if (before.kind == DATUM_VALUE) {
        text_printf(text, " is not %s, which is `%s` elsewhere in the pattern",
                    value_place(before.value), variable->name);
        return;
    }
    text_add(text, " is ");
    add_found(text, m->guards.ctx, subject);
    text_printf(text, ", but `%s` is ", variable->name);
    format_datum(text, m->guards.ctx, before);
    text_add(text, " elsewhere in the pattern");
}

static const char *wanted_name(const Expr *pattern)
{
    return pattern->kind == EXPR_PRODUCT ? "a product with more factors" : pattern->name;
}

static const Op *place_of(const Matcher *m, const Fault *fault)
{
    const Value *value =
        fault->subject.datum.kind == DATUM_VALUE ? fault->subject.datum.value : NULL;
    bool is_at_producer =
        fault->kind == FAULT_USERS || fault->kind == FAULT_OPERATOR || fault->kind == FAULT_BETWEEN;
    if (is_at_producer && value && value->op && !value_constant(value))
        return value->op;
    return fault->subject.user ? fault->subject.user : m->ops.at[0];
}

static void describe_detour(Text *text, const Op *op, const Fault *fault)
{
    text_printf(text, "this %s", op->def->name);
    for (int i = 1; i <= fault->more; i++) {
        op = lone_variable_operand(op)->op;
        text_printf(text, "%s%s", i < fault->more ? ", " : " and ", op_place(op));
    }
    text_printf(text, " stand%s between %s and %s", fault->more ? "" : "s", fault->pattern->name,
                fault->subject.user->def->name);
}

void describe_fault(Text *text, Matcher *m, const Rule *rule, const Fault *fault)
{
    Subject subject = fault->subject;
    const Op *op = place_of(m, fault);
    bool is_at_producer = subject.datum.kind == DATUM_VALUE && subject.datum.value->op == op;
    text_printf(text, "at %s: ", op_place(op));
    switch (fault->kind) {
    case FAULT_GUARD: describe_guard(text, m, rule, fault->pattern); break;
    case FAULT_VALUE: describe_value(text, m, fault->pattern, subject); break;
    case FAULT_DIFFERENT: describe_difference(text, m, fault->pattern, subject); break;
    case FAULT_USERS:
        text_printf(text, "%s %s", is_at_producer ? "its result" : value_place(subject.datum.value),
                    describe_other_use(subject.datum.value, subject.user));
        break;
    case FAULT_CONSTANT:
        add_subject(text, subject);
        text_add(text, " is not a constant");
        break;
    case FAULT_OPERANDS:
        text_printf(text, "it has %d operands, which is more than the pattern has",
                    op->operand_count);
        break;
    case FAULT_DEFAULT:
        text_printf(text, "its `%s` is ", subject.attribute);
        add_found(text, op->ctx, subject);
        text_add(text, ", and the pattern takes only the default");
        break;
    case FAULT_BETWEEN: describe_detour(text, op, fault); break;
    case FAULT_OPERATOR:
        if (is_at_producer)
            text_printf(text, "it is %s, not %s", op->def->name, wanted_name(fault->pattern));
        else
            text_printf(text, "%s stands where the pattern has %s",
                        subject.datum.kind == DATUM_VALUE ? value_place(subject.datum.value)
                                                          : "no operand",
                        wanted_name(fault->pattern));
    }
}
