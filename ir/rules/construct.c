/* Builds the operations that expressions call for, and the constants that their literals become. */
#include "ir/rules/interpret.h"

#include <ctype.h>

/* False if the conversion would change a number by more than rounding. */
static bool convert(const Attr *number, Elem to, Scalar *result)
{
    Elem from = number->kind == ATTR_FLOAT ? ELEM_F64 : ELEM_I64;
    if (number->kind != ATTR_FLOAT && number->kind != ATTR_INT)
        return false;
    *result = scalar_cast(from, number->number, to);
    if (from == ELEM_I64 || elem_is_float(to))
        return true;
    return scalar_cast(to, *result, ELEM_F64).f == number->number.f;
}

/* A number or a list of numbers as a tensor; NULL if it is something else. */
static const Attr *as_tensor(Interpreter *in, const Attr *attr, Elem elem)
{
    bool list = attr->kind == ATTR_LIST;
    int count = list ? attr->count : 1;
    size_t size = (size_t)elem_size(elem);
    char *bytes = ARENA_NEW(in->scratch, char, count *size);
    for (int i = 0; i < count; i++) {
        Scalar number;
        if (!convert(list ? attr->items[i] : attr, elem, &number))
            return NULL;
        scalar_store(elem, bytes + i * size, number);
    }
    Shape shape = list ? SHAPE(dim_const(in->ctx, count)) : (Shape){0};
    return attr_tensor_copy(in->ctx, type_tensor(in->ctx, elem, shape), bytes);
}

static Datum build_scalar(Interpreter *in, const char *name, Elem elem, Values operands,
                          NamedAttrs attrs)
{
    int code = registry_find(in->ctx, "arith", name)->code;
    return datum_value(build_value(in->b, code, type_scalar(in->ctx, elem), operands, attrs));
}

Datum construct_value(Interpreter *in, Datum datum, Elem elem)
{
    if (datum.kind == DATUM_VALUES)
        return interpret_fail(in, "a list of values needs '...' after it");
    if (datum.kind != DATUM_ATTR)
        return datum;
    const Attr *attr = datum.attr;
    if (in->scalar_type) {
        Scalar number;
        if (convert(attr, elem, &number))
            return build_scalar(in, "constant", elem, NO_VALUES,
                                ATTRS({"value", attr_scalar(in->ctx, elem, number)}));
    } else if (attr->symbolic) {
        return construct_op(in, registry_find(in->ctx, "graph", "Dims"), (Data){0},
                            ATTRS({"values", attr}, {"elem", attr_int(in->ctx, elem)}), 0);
    } else {
        const Attr *tensor = attr->kind == ATTR_TENSOR ? attr : as_tensor(in, attr, elem);
        if (tensor)
            return datum_value(build_constant(in->b, tensor));
    }
    return interpret_fail(in, "an attribute cannot become a constant of %s", elem_name(elem));
}

Datum construct_scalar_cast(Interpreter *in, Data arguments)
{
    if (arguments.count != 2 || !datum_is(arguments.at[1], ATTR_INT) ||
        !elem_in(arguments.at[1].attr->number.i, ELEMS_ANY))
        return interpret_fail(in, "cast takes a scalar and an element type");
    Elem to = (Elem)arguments.at[1].attr->number.i;
    Datum x = construct_value(in, arguments.at[0], to);
    if (x.kind != DATUM_VALUE || value_elem(x.value) == to)
        return x;
    return build_scalar(in, "cast", to, VALUES(x.value), NO_ATTRS);
}

/* The element type for an attribute that is given as the operand `port`. */
static Elem literal_elem(const Interpreter *in, const OpDef *def, const PortDef *port,
                         Data operands, Datum literal)
{
    for (int i = 0; i < operands.count && port->variable; i++)
        if (operands.at[i].kind == DATUM_VALUE &&
            op_def_operand(def, i)->variable == port->variable)
            return value_elem(operands.at[i].value);
    Elem near = in->scalar_type ? in->scalar_type->elem : in->lifted;
    if (operands.at[0].kind == DATUM_VALUE && !near)
        near = value_elem(operands.at[0].value);
    if (datum_is_number(literal) && elem_in(near, port->elems))
        return near;
    if (port->elems == 1 << ELEM_BOOL)
        return ELEM_BOOL;
    return datum_is(literal, ATTR_FLOAT) || !elem_in(ELEM_I64, port->elems) ? ELEM_F32 : ELEM_I64;
}

/* A float attribute has 32 bits, as in ONNX, and may be written as an integer. */
static NamedAttrs fit_attrs(Interpreter *in, const OpDef *def, NamedAttrs attrs)
{
    NamedAttr *fitted = ARENA_NEW(in->scratch, NamedAttr, attrs.count);
    for (int i = 0; i < attrs.count; i++) {
        const AttrDef *attr = op_def_attr(def, attrs.at[i].name);
        Datum given = datum_attr(attrs.at[i].value);
        fitted[i] = attrs.at[i];
        if (attr && attr->form == FORM_FLOAT && datum_is_number(given)) {
            Scalar wide = {.f = datum_number(given)};
            fitted[i].value = attr_float(in->ctx, scalar_cast(ELEM_F64, wide, ELEM_F32).f);
        }
    }
    return (NamedAttrs){attrs.count, fitted};
}

static int result_count_for(const OpDef *def, int wanted)
{
    int count = wanted + 1;
    while (count < def->result_count && def->results[count].arity == ARITY_ONE)
        count++;
    return count;
}

/* Folding redirects the uses of a result, so a use is what finds the constant afterwards. It also
 * keeps the constant alive when a later fold erases what is dead. */
static Datum fold_result(Interpreter *in, Op *op, int result)
{
    Op *holder = build_op(in->b, BUILTIN_YIELD, NULL, VALUES(&op->results[result]), NO_ATTRS);
    bool folded;
    return in->fold(in->b->arena, op, &folded) ? datum_value(op_operand(holder, 0))
                                               : datum_failed();
}

Datum construct_op(Interpreter *in, const OpDef *def, Data operands, NamedAttrs attrs, int result)
{
    if (!in->b)
        return interpret_fail(in, "a guard cannot build %s", def->name);
    if (operands.count && !op_def_operand(def, operands.count - 1))
        return interpret_fail(in, "%s has too many operands", def->name);
    Value **values = ARENA_NEW(in->scratch, Value *, operands.count);
    for (int i = 0; i < operands.count; i++) {
        Elem elem = literal_elem(in, def, op_def_operand(def, i), operands, operands.at[i]);
        Datum operand = construct_value(in, operands.at[i], elem);
        if (operand.kind == DATUM_FAILED)
            return operand;
        values[i] = operand.kind == DATUM_VALUE ? operand.value : NULL;
    }
    Values given = {operands.count, values};
    if (in->scalar_type && def->body)
        return interpret_body(in, def, given, attr_dict(in->ctx, attrs));

    attrs = fit_attrs(in, def, attrs);
    Op *op = build_inferred(in->b, def, given, attrs, result_count_for(def, result));
    if (!op)
        return datum_failed();
    return in->fold ? fold_result(in, op, result) : datum_value(&op->results[result]);
}

Datum construct_fold(Interpreter *in, const OpDef *def, Data items)
{
    if (!items.count)
        return interpret_fail(in, "there is nothing to fold");
    Datum total = items.at[0];
    for (int i = 1; i < items.count && total.kind != DATUM_FAILED; i++)
        total = construct_op(in, def, (Data){(Datum[]){total, items.at[i]}, 2, 2}, NO_ATTRS, 0);
    return total;
}

static Datum construct_named(Interpreter *in, const char *name, Data operands, NamedAttrs attrs)
{
    const OpDef *def = registry_find(in->ctx, "graph", name);
    return def ? construct_op(in, def, operands, attrs, 0)
               : interpret_fail(in, "there is no operator %s", name);
}

/* Most have the same name, but for its capital. */
Datum construct_lifted(Interpreter *in, const char *name, Data arguments)
{
    static const char *const others[][2] = {{"select", "Where"},
                                            {"eq", "Equal"},
                                            {"ne", "Equal"},
                                            {"lt", "Less"},
                                            {"le", "LessOrEqual"}};
    Datum *x = arguments.at;
    if (!strcmp(name, "cast") && arguments.count == 2 && x[1].kind == DATUM_ATTR)
        return construct_named(in, "Cast", (Data){x, 1, 1}, ATTRS({"to", x[1].attr}));
    if (!strcmp(name, "fma") && arguments.count == 3) {
        x[1] = construct_named(in, "Mul", (Data){x, 2, 2}, NO_ATTRS);
        return construct_named(in, "Add", (Data){x + 1, 2, 2}, NO_ATTRS);
    }
    const char *lifted = arena_printf(in->scratch, "%c%s", toupper((unsigned char)*name), name + 1);
    for (int i = 0; i < COUNT_OF(others); i++)
        lifted = strcmp(name, others[i][0]) ? lifted : others[i][1];
    Datum y = construct_named(in, lifted, arguments, NO_ATTRS);
    return strcmp(name, "ne") ? y : construct_named(in, "Not", (Data){&y, 1, 1}, NO_ATTRS);
}
