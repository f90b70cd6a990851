/* Walks an expression. What it means to build an operation, to apply an operator to attributes and
 * to call a function is in construct.c, operators.c and functions.c. */
#include "ir/rules/interpret.h"

/* Alternatives, lists and `let` can each make a short rule take exponential time. */
enum { MOST_STEPS = 1 << 20 };

static bool failed(Datum datum)
{
    return datum.kind == DATUM_FAILED;
}

Datum interpret_fail(Interpreter *in, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    in->failure = arena_vprintf(in->scratch, format, arguments);
    va_end(arguments);
    return datum_failed();
}

bool interpret_charge(Interpreter *in, int steps)
{
    if (steps <= MOST_STEPS - in->steps) {
        in->steps += steps;
        return true;
    }
    in->steps = MOST_STEPS + 1;
    interpret_fail(in, "it takes over %d steps", MOST_STEPS);
    return false;
}

bool datum_items(Interpreter *in, Datum list, Data *items)
{
    int count = list.kind == DATUM_VALUES   ? list.values.count
                : datum_is(list, ATTR_LIST) ? list.attr->count
                                            : 0;
    if (!interpret_charge(in, count))
        return false;
    if (list.kind == DATUM_VALUES) {
        for (int i = 0; i < count; i++)
            VEC_PUSH(in->scratch, items, datum_value(list.values.at[i]));
    } else if (datum_is(list, ATTR_LIST)) {
        for (int i = 0; i < count; i++)
            VEC_PUSH(in->scratch, items, datum_attr(list.attr->items[i]));
    } else {
        if (!failed(list))
            interpret_fail(in, "a list was wanted");
        return false;
    }
    return true;
}

Datum datum_list(Interpreter *in, Data items)
{
    if (!interpret_charge(in, items.count))
        return datum_failed();
    const Attr **attrs = ARENA_NEW(in->scratch, const Attr *, items.count);
    Value **values = ARENA_NEW(in->scratch, Value *, items.count);
    int attr_count = 0, value_count = 0;
    for (int i = 0; i < items.count; i++) {
        if (items.at[i].kind == DATUM_ATTR)
            attrs[attr_count++] = items.at[i].attr;
        else if (items.at[i].kind == DATUM_VALUE)
            values[value_count++] = items.at[i].value;
    }
    if (attr_count == items.count)
        return datum_attr(attr_list(in->ctx, attr_count, attrs));
    if (value_count == items.count)
        return (Datum){.kind = DATUM_VALUES, .values = {value_count, values}};
    return interpret_fail(in, "a list holds either values or attributes");
}

Datum interpret_slot(Interpreter *in, int slot)
{
    Datum datum = in->slots[slot];
    if (datum.kind == DATUM_UNBOUND)
        return datum_attr(NULL);
    if (datum.kind != DATUM_DEFERRED)
        return datum;
    in->slots[slot] = datum_failed(); /* for a definition that leads back to itself */
    Datum result = interpret(in, datum.deferred);
    /* A guard keeps nothing, since backtracking may change what the expression reads. */
    in->slots[slot] = in->b ? result : datum;
    return result;
}

/* 1, 0, or -1 on failure. */
static int truth(Interpreter *in, const Expr *expr)
{
    Datum datum = interpret(in, expr);
    if (failed(datum))
        return -1;
    if (expr->kind == EXPR_OPTIONAL)
        return datum.kind != DATUM_ABSENT;
    if (datum_is(datum, ATTR_INT))
        return datum.attr->number.i != 0;
    interpret_fail(in, "a condition must be an integer");
    return -1;
}

bool interpret_guard(Interpreter *in, const Expr *expr)
{
    return truth(in, expr) == 1;
}

const Expr *argument_content(const Expr *argument)
{
    bool wraps = argument->kind == EXPR_ATTRIBUTE || argument->kind == EXPR_SPREAD;
    return wraps ? argument->at : argument;
}

bool arguments_add(Interpreter *in, Arguments *arguments, const Expr *argument, Datum datum)
{
    if (argument->kind == EXPR_SPREAD)
        return datum_items(in, datum, &arguments->positional);
    if (argument->kind == EXPR_REST) {
        NamedAttrs entries = attr_entries(datum_is(datum, ATTR_DICT) ? datum.attr : NULL);
        for (int i = 0; i < entries.count; i++)
            VEC_PUSH(in->scratch, &arguments->named, entries.at[i]);
    } else if (argument->kind != EXPR_ATTRIBUTE) {
        VEC_PUSH(in->scratch, &arguments->positional, datum);
    } else if (datum.kind == DATUM_ATTR) {
        VEC_PUSH(in->scratch, &arguments->named, (NamedAttr){argument->name, datum.attr});
    } else if (datum.kind != DATUM_ABSENT && !failed(datum)) {
        datum = interpret_fail(in, "the attribute '%s' cannot be a value", argument->name);
    }
    return !failed(datum);
}

static bool collect_arguments(Interpreter *in, const Expr *call, Arguments *arguments)
{
    *arguments = (Arguments){0};
    for (int i = 0; i < call->count; i++) {
        Datum datum = interpret(in, argument_content(&call->at[i]));
        if (!arguments_add(in, arguments, &call->at[i], datum))
            return false;
    }
    return true;
}

static bool holds_a_value(Data data)
{
    for (int i = 0; i < data.count; i++)
        if (data.at[i].kind == DATUM_VALUE)
            return true;
    return false;
}

static Datum call_op(Interpreter *in, const Expr *call, int result)
{
    Arguments arguments;
    if (!collect_arguments(in, call, &arguments))
        return datum_failed();
    NamedAttrs attrs = {arguments.named.count, arguments.named.at};
    return construct_op(in, registry_op(in->ctx, call->id), arguments.positional, attrs, result);
}

static Datum call_function(Interpreter *in, const Expr *call)
{
    Arguments arguments;
    if (!collect_arguments(in, call, &arguments))
        return datum_failed();
    Data data = arguments.positional;
    const OpDef *def =
        in->scalar_type || in->lifted ? registry_find(in->ctx, "arith", call->name) : NULL;
    if (in->lifted && !def && holds_a_value(data) && !function_reads_only_type(call->id))
        return interpret_fail(in, "%s of a tensor is not that of its element", call->name);
    if (call->id >= 0 && !(def && holds_a_value(data)))
        return function_call(in, call->id, data.at);
    if (!def)
        return interpret_fail(in, "there is no operation arith.%s", call->name);
    if (in->lifted)
        return construct_lifted(in, def->name, data);
    if (!strcmp(def->name, "cast"))
        return construct_scalar_cast(in, data);
    return construct_op(in, def, data, NO_ATTRS, 0);
}

static Datum fold(Interpreter *in, const Expr *expr)
{
    Data items = {0};
    if (!datum_items(in, interpret(in, expr->at), &items))
        return datum_failed();
    return construct_fold(in, registry_op(in->ctx, expr->id), items);
}

static Datum logic(Interpreter *in, const Expr *expr)
{
    int result = truth(in, expr->at);
    if (result >= 0 && expr->id == OPERATOR_NOT)
        result = !result;
    else if (result == (expr->id == OPERATOR_AND))
        result = truth(in, &expr->at[1]);
    return result < 0 ? datum_failed() : datum_attr(attr_int(in->ctx, result));
}

static Datum operate(Interpreter *in, const Expr *expr)
{
    if (expr->id == OPERATOR_AND || expr->id == OPERATOR_OR || expr->id == OPERATOR_NOT)
        return logic(in, expr);
    Arguments arguments;
    if (!collect_arguments(in, expr, &arguments))
        return datum_failed();
    Data data = arguments.positional;
    const char *name = operator_op_name(expr->id, in->scalar_type != NULL);
    if (!name || !holds_a_value(data))
        return apply_operator(in, expr->id, data.at[0], data.at[data.count - 1]);
    const OpDef *def = registry_find(in->ctx, in->scalar_type ? "arith" : "graph", name);
    return construct_op(in, def, data, NO_ATTRS, 0);
}

static Datum item(Interpreter *in, const Expr *expr)
{
    Data items = {0};
    if (!datum_items(in, interpret(in, expr->at), &items))
        return datum_failed();
    Datum index = interpret(in, &expr->at[1]);
    if (!datum_is(index, ATTR_INT))
        return failed(index) ? index : interpret_fail(in, "an index must be an integer");
    int64_t position = index.attr->number.i;
    if (position < -items.count || position >= items.count)
        return interpret_fail(in, "an index is outside a list of %d", items.count);
    return items.at[position < 0 ? position + items.count : position];
}

static Datum comprehension(Interpreter *in, const Expr *expr)
{
    Data source = {0}, items = {0};
    if (!datum_items(in, interpret(in, expr->at), &source))
        return datum_failed();
    for (int i = 0; i < source.count; i++) {
        in->slots[expr->id] = source.at[i];
        int wanted = expr->count == 3 ? truth(in, &expr->at[2]) : 1;
        if (!wanted)
            continue;
        Datum next = wanted < 0 ? datum_failed() : interpret(in, &expr->at[1]);
        if (failed(next))
            return next;
        VEC_PUSH(in->scratch, &items, next);
    }
    return datum_list(in, items);
}

Datum interpret(Interpreter *in, const Expr *expr)
{
    if (!interpret_charge(in, 1))
        return datum_failed();
    switch (expr->kind) {
    case EXPR_INT: return datum_attr(attr_int(in->ctx, expr->number.i));
    case EXPR_FLOAT: return datum_attr(attr_float(in->ctx, expr->number.f));
    case EXPR_STRING: return datum_attr(attr_string(in->ctx, expr->name));
    case EXPR_REST:
    case EXPR_VARIABLE: return interpret_slot(in, expr->id);
    case EXPR_OPTIONAL: return interpret(in, expr->at);
    case EXPR_COMPREHENSION: return comprehension(in, expr);
    case EXPR_OPERATOR: return operate(in, expr);
    case EXPR_INDEX: return item(in, expr);
    case EXPR_OP: return call_op(in, expr, 0);
    case EXPR_RESULT: return call_op(in, expr->at, expr->id);
    case EXPR_FUNCTION: return call_function(in, expr);
    case EXPR_FOLD: return fold(in, expr);
    case EXPR_LIST: {
        Arguments items;
        return collect_arguments(in, expr, &items) ? datum_list(in, items.positional)
                                                   : datum_failed();
    }
    case EXPR_LET:
        in->slots[expr->id] = interpret(in, expr->at);
        return failed(in->slots[expr->id]) ? datum_failed() : interpret(in, &expr->at[1]);
    case EXPR_CONDITIONAL: {
        int condition = truth(in, expr->at);
        return condition < 0 ? datum_failed() : interpret(in, &expr->at[condition ? 1 : 2]);
    }
    case EXPR_DEFAULT: {
        Datum datum = interpret(in, expr->at);
        return datum.kind == DATUM_ABSENT ? interpret(in, &expr->at[1]) : datum;
    }
    default: return interpret_fail(in, "a pattern cannot be evaluated");
    }
}

static Datum operand_datum(const OpDef *def, int number, Values operands)
{
    if (def->operands[number].arity != ARITY_VARIADIC)
        return datum_value(number < operands.count ? operands.at[number] : NULL);
    Values rest = NO_VALUES;
    if (number < operands.count)
        rest = (Values){operands.count - number, operands.at + number};
    return (Datum){.kind = DATUM_VALUES, .values = rest};
}

Datum interpret_body(Interpreter *in, const OpDef *def, Values operands, const Attr *attrs)
{
    Datum *outer = in->slots;
    in->slots = ARENA_NEW(in->scratch, Datum, def->body->slot_count);
    for (int i = 0; i < def->operand_count; i++)
        in->slots[i] = operand_datum(def, i, operands);
    for (int i = 0; i < def->attr_count; i++) {
        const Attr *attr = attr_get(attrs, def->attrs[i].name);
        in->slots[def->operand_count + i] =
            datum_attr(attr ? attr : attr_def_default(in->ctx, &def->attrs[i]));
    }
    Datum result = interpret(in, def->body->expr);
    in->slots = outer;
    return result;
}
