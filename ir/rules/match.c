/* A backtracking matcher. Each function matches one part of a pattern and then goes on to `next`,
 * the chain of all that remains to be done, so it returns true only if the whole match was
 * accepted. A choice is then just a loop, and whatever fails later, be it a guard or the
 * replacement, comes back to try the next turn.
 *
 * To explain a miss, the same matcher notes a failed condition as a fault and goes on. */
#include "ir/rules/match.h"

#include "ir/cleanup.h"

#include <math.h>

enum { LONGEST_DETOUR = 4 };

typedef struct Goal Goal;

struct Goal {
    bool (*run)(Matcher *m, const Goal *goal);
    const Goal *next;
    const Expr *pattern;
    int child; /* the first of the pattern's children that remains */
    union {
        Subject list;
        struct {
            const Op *op;
            Values operands; /* that remain */
            bool none_omitted;
        };
        struct {
            const Subject *factors;
            unsigned used; /* a bit for each factor */
        };
    };
};

static bool match(Matcher *m, const Expr *pattern, Subject subject, const Goal *next);

static bool proceed(Matcher *m, const Goal *goal)
{
    return goal ? goal->run(m, goal) : m->accept(m, m->user);
}

/* Faults */

static bool is_same_fault(const Fault *a, const Fault *b)
{
    return a->kind == b->kind && datum_equal(a->subject.datum, b->subject.datum) &&
           (a->kind == FAULT_USERS || a->pattern->place.line == b->pattern->place.line) &&
           (a->kind == FAULT_USERS || a->pattern->place.column == b->pattern->place.column);
}

/* Records a fault if there is room. A pattern can meet the same one twice, which counts once. */
static bool forgive(Faults *faults, Fault fault)
{
    if (faults->steps-- <= 0)
        return false;
    for (int i = 0; i < faults->count; i++)
        if (is_same_fault(&faults->at[i], &fault))
            return true;
    if (faults->count == faults->most)
        return false;
    faults->at[faults->count++] = fault;
    return true;
}

/* Goes on to `inner`, if there is one, and `next`; but only if the condition holds or the matcher
 * may forgive it. */
static bool provided(Matcher *m, bool holds, Fault fault, const Expr *inner, const Goal *next)
{
    if (!holds && !m->faults)
        return false;
    int before = holds ? 0 : m->faults->count;
    if ((holds || forgive(m->faults, fault)) &&
        (inner ? match(m, inner, fault.subject, next) : proceed(m, next)))
        return true;
    if (!holds)
        m->faults->count = before;
    return false;
}

/* Variables and guards */

/* `..attrs` carries annotations along, but they do not make two operations differ. */
static Datum essence(const Matcher *m, Datum datum)
{
    return datum_is(datum, ATTR_DICT)
               ? datum_attr(attrs_without_annotations(m->guards.ctx, datum.attr))
               : datum;
}

/* Binds a variable, or compares with what it has. Then matches `inner`, if there is one. */
static bool bind(Matcher *m, const Expr *variable, const Expr *inner, Subject subject,
                 const Goal *next)
{
    Datum *slot = &m->guards.slots[variable->id], before = *slot;
    if (before.kind == DATUM_UNBOUND)
        *slot = subject.datum;
    bool agrees = before.kind == DATUM_UNBOUND ||
                  datum_equal(essence(m, interpret_slot(&m->guards, variable->id)),
                              essence(m, subject.datum));
    if (provided(m, agrees, (Fault){FAULT_DIFFERENT, variable, .subject = subject}, inner, next))
        return true;
    *slot = before;
    return false;
}

/* The definition is deferred, because it may build operations. */
static bool run_with(Matcher *m, const Goal *goal)
{
    const Expr *definition = &goal->pattern->at[1];
    Datum datum = {.kind = DATUM_DEFERRED, .deferred = definition};
    if (m->guards.slots[goal->pattern->id].kind != DATUM_UNBOUND)
        datum = interpret(&m->guards, definition);
    return bind(m, goal->pattern, NULL, (Subject){.datum = datum}, goal->next);
}

static bool run_guard(Matcher *m, const Goal *goal)
{
    const Expr *guard = &goal->pattern->at[1];
    /* What has been passed over has left variables unbound. */
    bool is_moot = m->faults && m->faults->abandons && m->faults->count;
    Fault fault = {FAULT_GUARD, guard, .subject = {.datum = datum_attr(NULL)}};
    return provided(m, is_moot || interpret_guard(&m->guards, guard), fault, NULL, goal->next);
}

static bool match_alternatives(Matcher *m, const Expr *pattern, Subject subject, const Goal *next)
{
    for (int i = 0; i < pattern->count; i++) {
        VEC_PUSH(m->guards.scratch, &m->taken, (Alternative){pattern, i});
        if (match(m, &pattern->at[i], subject, next))
            return true;
        m->taken.count--;
    }
    return false;
}

static bool match_optional(Matcher *m, const Expr *pattern, Subject subject, const Goal *next)
{
    if (subject.datum.kind != DATUM_ABSENT)
        return match(m, pattern->at, subject, next);
    const Expr *inner = pattern->at;
    while (inner->kind == EXPR_CONST || inner->kind == EXPR_SCALAR || inner->kind == EXPR_ONCE)
        inner = inner->at;
    return inner->kind == EXPR_VARIABLE ? bind(m, inner, NULL, subject, next) : proceed(m, next);
}

/* Numbers */

static bool enlarges_nothing(const Value *value, const Op *user)
{
    if (!op_has_trait(user, TRAIT_POINTWISE) || !value_rank(value))
        return true;
    for (int i = 0; i < user->operand_count; i++) {
        const Value *other = op_operand(user, i);
        if (other && other != value && shape_broadcasts_to(value_shape(value), value_shape(other)))
            return true;
    }
    return false;
}

Datum subject_as_attribute(Matcher *m, Subject subject)
{
    if (subject.datum.kind != DATUM_VALUE)
        return subject.datum;
    const Attr *tensor = value_constant(subject.datum.value);
    if (!tensor || !tensor->splat || !enlarges_nothing(subject.datum.value, subject.user))
        return datum_attr(NULL);
    Elem elem = tensor->type->elem;
    return datum_attr(attr_scalar(m->guards.ctx, elem, attr_tensor_element(tensor, 0)));
}

/* The relative error of a constant that has been rounded to the type, or printed for it. */
static double tolerance(Elem elem)
{
    switch (elem) {
    case ELEM_BF16: return 0x1p-8;
    case ELEM_F16: return 0x1p-11;
    case ELEM_F32: return 1e-6;
    case ELEM_F64: return 1e-14;
    default: return 0;
    }
}

static bool is_about(Matcher *m, const Expr *pattern, Subject subject)
{
    Datum found = subject_as_attribute(m, subject), wanted = interpret(&m->guards, pattern->at);
    if (!datum_is_number(found) || !datum_is_number(wanted))
        return false;
    Elem elem = subject.datum.kind == DATUM_VALUE ? value_elem(subject.datum.value) : ELEM_F32;
    double center = datum_number(wanted);
    return fabs(datum_number(found) / center - 1) <= tolerance(elem) || datum_equal(found, wanted);
}

/* Inference has made an operation's axes count from the front, and a rule need not. */
static const Attr *as_inferred(const Op *op, const char *name, const Attr *value)
{
    const AttrDef *def = name ? op_def_attr(op->def, name) : NULL;
    if (!def || (def->form != FORM_AXIS && def->form != FORM_AXES) || !value ||
        value->kind != ATTR_INT || value->number.i >= 0 || !op_operand(op, 0))
        return value;
    return attr_int(op->ctx, value->number.i + value_rank(op_operand(op, 0)));
}

static bool is_equal(Matcher *m, const Expr *expr, Subject subject)
{
    Datum found = subject_as_attribute(m, subject), wanted = interpret(&m->guards, expr);
    if (wanted.kind == DATUM_ATTR)
        wanted.attr = as_inferred(subject.user, subject.attribute, wanted.attr);
    /* A float attribute has been rounded to 32 bits. */
    if (datum_is(subject.datum, ATTR_FLOAT) && datum_is(wanted, ATTR_FLOAT) &&
        found.attr->number.f == scalar_cast(ELEM_F64, wanted.attr->number, ELEM_F32).f)
        return true;
    return datum_equal(found, wanted);
}

static bool run_items(Matcher *m, const Goal *goal)
{
    if (goal->child == goal->pattern->count)
        return proceed(m, goal->next);
    Goal rest = *goal;
    rest.child++;
    Subject item = goal->list;
    item.datum = datum_attr(item.datum.attr->items[goal->child]);
    return match(m, &goal->pattern->at[goal->child], item, &rest);
}

/* Operations */

bool call_mentions(const Expr *call, ExprKind kind, const char *name)
{
    for (int i = 0; i < call->count; i++)
        if (call->at[i].kind == kind && (!name || !strcmp(call->at[i].name, name)))
            return true;
    return false;
}

/* An attribute that the call neither mentions nor takes with the rest, and that lacks its default.
 */
static const char *unexpected_attr(const Expr *call, const Op *op)
{
    if (call_mentions(call, EXPR_REST, NULL))
        return NULL;
    for (int i = 0; i < op->def->attr_count; i++) {
        const AttrDef *attr = &op->def->attrs[i];
        if (!call_mentions(call, EXPR_ATTRIBUTE, attr->name) &&
            op_attr(op, attr->name) != as_inferred(op, attr->name, attr_def_default(op->ctx, attr)))
            return attr->name;
    }
    return NULL;
}

static const Attr *unmentioned_attrs(const Expr *call, const Op *op)
{
    const Attr *rest = op->attrs;
    for (int i = 0; i < call->count; i++)
        if (call->at[i].kind == EXPR_ATTRIBUTE)
            rest = attr_with(op->ctx, rest, call->at[i].name, NULL);
    return rest;
}

static Values drop(Values values, int count)
{
    return count < values.count ? (Values){values.count - count, values.at + count} : NO_VALUES;
}

/* Whether no later argument takes an operand. */
static bool takes_last_operands(const Expr *call, int child)
{
    for (int i = child + 1; i < call->count; i++)
        if (call->at[i].kind != EXPR_ATTRIBUTE && call->at[i].kind != EXPR_REST)
            return false;
    return true;
}

static bool run_arguments(Matcher *m, const Goal *goal)
{
    Values operands = goal->operands;
    Subject subject = {datum_attr(NULL), .user = goal->op};
    if (goal->child == goal->pattern->count)
        return provided(m, !operands.count,
                        (Fault){FAULT_OPERANDS, goal->pattern, .subject = subject}, NULL,
                        goal->next);
    const Expr *argument = &goal->pattern->at[goal->child];
    Goal rest = *goal;
    rest.child++;
    switch (argument->kind) {
    case EXPR_ATTRIBUTE:
        subject.datum = datum_attr(op_attr(goal->op, argument->name));
        subject.attribute = argument->name;
        return match(m, argument->at, subject, &rest);
    case EXPR_REST:
        subject.datum = datum_attr(unmentioned_attrs(goal->pattern, goal->op));
        return bind(m, argument, NULL, subject, &rest);
    case EXPR_SPREAD: {
        bool takes_all = goal->none_omitted && takes_last_operands(goal->pattern, goal->child);
        for (int count = takes_all ? operands.count : 0; count <= operands.count; count++) {
            subject.datum = (Datum){.kind = DATUM_VALUES, .values = {count, operands.at}};
            rest.operands = drop(operands, count);
            if (match(m, argument->at, subject, &rest))
                return true;
            if (count < operands.count && !operands.at[count])
                break;
        }
        return false;
    }
    default:
        subject.datum = datum_value(operands.count ? operands.at[0] : NULL);
        rest.operands = drop(operands, 1);
        return match(m, argument, subject, &rest);
    }
}

/* The operation whose result `number` is the subject, if it has this code and known types. */
static const Op *producer(Subject subject, int code, int number)
{
    const Value *value = subject.datum.kind == DATUM_VALUE ? subject.datum.value : NULL;
    if (!value || !op_is(value->op, code) || value - value->op->results != number)
        return NULL;
    for (int i = 0; i < value->op->operand_count; i++)
        if (op_operand(value->op, i) && op_operand(value->op, i)->type->kind != TYPE_TENSOR)
            return NULL;
    return value->type->kind == TYPE_TENSOR ? value->op : NULL;
}

static bool match_arguments(Matcher *m, const Expr *call, const Op *op, const Goal *next)
{
    const char *odd = unexpected_attr(call, op);
    if (odd && !m->faults)
        return false;
    Fault fault = {FAULT_DEFAULT, call,
                   .subject = {datum_attr(odd ? op_attr(op, odd) : NULL), op, odd}};
    Values operands = op_operands(op, 0, m->guards.scratch);
    Goal goal = {run_arguments, next, call, .op = op, .operands = operands, .none_omitted = true};
    for (int i = 0; i < operands.count; i++)
        goal.none_omitted &= operands.at[i] != NULL;
    if (provided(m, !odd, fault, NULL, &goal))
        return true;
    if (!op_has_trait(op, TRAIT_COMMUTATIVE) || operands.count != 2)
        return false;
    Value *swapped[] = {operands.at[1], operands.at[0]};
    goal.operands.at = swapped;
    return provided(m, !odd, fault, NULL, &goal);
}

static bool match_producer(Matcher *m, const Expr *call, const Op *op, const Goal *next)
{
    VEC_PUSH(m->guards.scratch, &m->ops, op);
    if (match_arguments(m, call, op, next))
        return true;
    m->ops.count--;
    return false;
}

static const Op *any_producer(Value *value)
{
    return value && value->op
               ? producer((Subject){.datum = datum_value(value)}, value->op->def->code, 0)
               : NULL;
}

Value *lone_variable_operand(const Op *op)
{
    Value *lone = NULL;
    for (int i = 0; op && op_has_trait(op, TRAIT_POINTWISE) && i < op->operand_count; i++) {
        Value *operand = op_operand(op, i);
        if (!operand || value_constant(operand))
            continue;
        if (lone)
            return NULL;
        lone = operand;
    }
    return lone;
}

static bool match_behind(Matcher *m, Fault fault, Value *value, int result, const Goal *next)
{
    const Op *op = producer((Subject){.datum = datum_value(value)}, fault.pattern->id, result);
    int before = m->faults->count;
    if (op && forgive(m->faults, fault) && match_producer(m, fault.pattern, op, next))
        return true;
    m->faults->count = before;
    return false;
}

/* A wrong operator may stand in the place of the right one, or after it. So may a few pointwise
 * ones in a row, such as two Casts or a soft cap. */
static bool match_despite_operator(Matcher *m, const Expr *call, int result, Subject subject,
                                   const Goal *next)
{
    const Op *other = any_producer(subject.datum.kind == DATUM_VALUE ? subject.datum.value : NULL);
    Fault between = {FAULT_BETWEEN, call, subject, .more = 0};
    for (int i = 0; other && i < other->operand_count; i++)
        if (match_behind(m, between, op_operand(other, i), result, next))
            return true;
    Value *behind = lone_variable_operand(other);
    while (++between.more < LONGEST_DETOUR &&
           (behind = lone_variable_operand(any_producer(behind))))
        if (match_behind(m, between, behind, result, next))
            return true;
    int before = m->faults->count;
    if (forgive(m->faults, (Fault){FAULT_OPERATOR, call, .subject = subject}) &&
        ((other && other->operand_count && match_arguments(m, call, other, next)) ||
         (m->faults->abandons && proceed(m, next))))
        return true;
    m->faults->count = before;
    return false;
}

static bool match_op(Matcher *m, const Expr *call, int result, Subject subject, const Goal *next)
{
    const Op *op = producer(subject, call->id, result);
    if (op)
        return match_producer(m, call, op, next);
    return m->faults && subject.user && match_despite_operator(m, call, result, subject, next);
}

/* Products */

static bool run_factors(Matcher *m, const Goal *goal)
{
    if (goal->child == goal->pattern->count)
        return proceed(m, goal->next);
    for (int i = 0; i < goal->pattern->count; i++) {
        Goal rest = *goal;
        rest.child++;
        rest.used |= 1U << i;
        if (rest.used != goal->used &&
            match(m, &goal->pattern->at[goal->child], goal->factors[i], &rest))
            return true;
    }
    return false;
}

/* Tries each way of splitting the `count` factors, from `first` on, into as many as the pattern
 * has. A factor may itself be a product. */
static bool match_product(Matcher *m, const Expr *pattern, Subject *factors, int count, int first,
                          const Goal *next)
{
    if (count == pattern->count)
        return proceed(m, &(Goal){run_factors, next, pattern, .factors = factors, .used = 0});
    for (int i = first; i < count; i++) {
        Subject whole = factors[i];
        const Op *op = producer(whole, pattern->id, 0);
        if (!op)
            continue;
        VEC_PUSH(m->guards.scratch, &m->ops, op);
        factors[i] = (Subject){datum_value(op_operand(op, 0)), .user = op};
        factors[count] = (Subject){datum_value(op_operand(op, 1)), .user = op};
        if (match_product(m, pattern, factors, count + 1, i, next))
            return true;
        factors[i] = whole;
        m->ops.count--;
    }
    return false;
}

static bool match_scalar(Matcher *m, const Expr *pattern, Subject subject, const Goal *next)
{
    Subject number = {subject_as_attribute(m, subject), .user = subject.user};
    if (datum_is_number(number.datum))
        return match(m, pattern->at, number, next);
    return subject.datum.kind == DATUM_VALUE &&
           provided(m, false, (Fault){FAULT_VALUE, pattern, .subject = subject}, NULL, next);
}

static bool match(Matcher *m, const Expr *pattern, Subject subject, const Goal *next)
{
    Datum datum = subject.datum;
    const Value *value = datum.kind == DATUM_VALUE ? datum.value : NULL;
    Fault fault = {FAULT_VALUE, pattern, .subject = subject};
    if (!interpret_charge(&m->guards, 1))
        return false;
    switch (pattern->kind) {
    case EXPR_ANYTHING: return proceed(m, next);
    case EXPR_VARIABLE:
        return datum.kind == DATUM_ABSENT ? provided(m, false, fault, NULL, next)
                                          : bind(m, pattern, NULL, subject, next);
    case EXPR_BIND: return bind(m, pattern, pattern->at, subject, next);
    case EXPR_OPTIONAL: return match_optional(m, pattern, subject, next);
    case EXPR_ALTERNATIVES: return match_alternatives(m, pattern, subject, next);
    case EXPR_WITH:
        return match(m, pattern->at, subject, &(Goal){run_with, next, .pattern = pattern});
    case EXPR_GUARDED:
        return match(m, pattern->at, subject, &(Goal){run_guard, next, .pattern = pattern});
    case EXPR_OP: return match_op(m, pattern, 0, subject, next);
    case EXPR_RESULT: return match_op(m, pattern->at, pattern->id, subject, next);
    case EXPR_PRODUCT:
        fault.kind = FAULT_OPERATOR;
        return match_product(m, pattern, (Subject[MOST_FACTORS]){subject}, 1, 0, next) ||
               (m->faults && m->faults->abandons && subject.user &&
                provided(m, false, fault, NULL, next));
    case EXPR_ONCE:
        fault.kind = FAULT_USERS;
        return value && provided(m, value_has_one_use(value), fault, pattern->at, next);
    case EXPR_CONST:
        fault.kind = FAULT_CONSTANT;
        return value && provided(m, value_constant(value), fault, pattern->at, next);
    case EXPR_SCALAR: return match_scalar(m, pattern, subject, next);
    case EXPR_LIST:
        return datum_is(datum, ATTR_LIST) && datum.attr->count == pattern->count
                   ? proceed(m, &(Goal){run_items, next, pattern, .list = subject})
                   : provided(m, false, fault, NULL, next);
    case EXPR_ABOUT: return provided(m, is_about(m, pattern, subject), fault, NULL, next);
    default: return provided(m, is_equal(m, pattern, subject), fault, NULL, next);
    }
}

bool match_pattern(Matcher *matcher, const Expr *pattern, Value *value)
{
    return match(matcher, pattern, (Subject){.datum = datum_value(value)}, NULL);
}

bool pattern_has_root(const Expr *pattern, const OpDef *def)
{
    switch (pattern->kind) {
    case EXPR_OP:
    case EXPR_PRODUCT: return !def || pattern->id == def->code;
    case EXPR_BIND:
    case EXPR_WITH:
    case EXPR_GUARDED:
    case EXPR_ONCE: return pattern_has_root(pattern->at, def);
    case EXPR_RESULT: return pattern->id == 0 && pattern_has_root(pattern->at, def);
    case EXPR_ALTERNATIVES: {
        int count = 0;
        for (int i = 0; i < pattern->count; i++)
            count += pattern_has_root(&pattern->at[i], def);
        return def ? count > 0 : count == pattern->count;
    }
    default: return false;
    }
}

bool matcher_first_met(const Matcher *matcher, int number)
{
    for (int i = 0; i < number; i++)
        if (matcher->ops.at[i] == matcher->ops.at[number])
            return false;
    return true;
}

/* Producers come first, so that a fused operation is known by where its work begins. */
Loc matcher_location(const Matcher *matcher)
{
    Loc loc = NULL;
    for (int i = matcher->ops.count - 1; i >= 0; i--)
        loc = loc_merge(&matcher->guards.ctx->arena, loc, matcher->ops.at[i]->loc);
    return loc;
}
