/* Checks one operation against its row in the op table. What passes here can be read with op_int
 * and its kin, and its required operands are there. */
#include "ir/verifier.h"

#include "ir/defined_sizes.h"

static const char *const form_names[] = {
    [FORM_ANY] = "anything",
    [FORM_INT] = "an integer",
    [FORM_FLOAT] = "a number",
    [FORM_STRING] = "a string",
    [FORM_INTS] = "a list of integers",
    [FORM_AXIS] = "an integer",
    [FORM_AXES] = "a list of integers",
    [FORM_ELEM] = "the number of an element type that gopt supports",
    [FORM_DIM] = "a dimension",
    [FORM_DIMS] = "a list of dimensions",
    [FORM_TENSOR] = "a tensor",
    [FORM_DICT] = "a dictionary",
};

static bool is_list_of_dims(const Attr *attr)
{
    for (int i = 0; attr->kind == ATTR_LIST && i < attr->count; i++)
        if (!attr->items[i]->dim)
            return false;
    return attr->kind == ATTR_LIST;
}

static bool has_form(const Attr *attr, AttrForm form)
{
    switch (form) {
    case FORM_ANY: return true;
    case FORM_INT:
    case FORM_AXIS: return attr->kind == ATTR_INT;
    case FORM_FLOAT: return attr->kind == ATTR_FLOAT || attr->kind == ATTR_INT;
    case FORM_STRING: return attr->kind == ATTR_STRING;
    case FORM_INTS:
    case FORM_AXES: return attr->kind == ATTR_LIST && attr->ints;
    case FORM_ELEM: return attr->kind == ATTR_INT && elem_in(attr->number.i, ELEMS_ANY);
    case FORM_DIM: return attr->dim;
    case FORM_DIMS: return is_list_of_dims(attr);
    case FORM_TENSOR: return attr->kind == ATTR_TENSOR;
    case FORM_DICT: return attr->kind == ATTR_DICT;
    }
    return false;
}

static bool report_unknown_attr(const Op *op, const char *name)
{
    Text known = {0};
    for (int i = 0; i < op->def->attr_count; i++)
        text_printf(&known, "%s`%s`", i ? ", " : "", op->def->attrs[i].name);
    op_error(op, "unknown attribute `%s`; it takes %s", name, known.length ? known.data : "none");
    text_release(&known);
    return false;
}

static bool verify_defines(const Op *op)
{
    const Attr *symbols = op_attr(op, DEFINES);
    bool fine = is_list_of_dims(symbols);
    for (int i = 0; fine && i < symbols->count; i++)
        fine = symbols->items[i]->dim->kind == DIM_SIZE;
    if (strcmp(op->def->dialect, "graph") != 0 && strcmp(op->def->dialect, "flow") != 0)
        return op_error(op, "cannot define sizes");
    return fine || op_error(op, "`" DEFINES "` must be a list of size symbols");
}

static bool verify_attrs(const Op *op)
{
    if (op_attr(op, DEFINES) && !verify_defines(op))
        return false;
    NamedAttrs given = attr_entries(op->attrs);
    for (int i = 0; i < given.count; i++)
        if (!op_def_attr(op->def, given.at[i].name) && !attr_name_is_annotation(given.at[i].name) &&
            strcmp(given.at[i].name, DEFINES) != 0)
            return report_unknown_attr(op, given.at[i].name);

    for (int i = 0; i < op->def->attr_count; i++) {
        const AttrDef *def = &op->def->attrs[i];
        const Attr *attr = op_attr(op, def->name);
        if (!attr && def->presence != PRESENCE_OPTIONAL)
            return op_error(op, "needs the attribute `%s`", def->name);
        if (attr && !has_form(attr, def->form))
            return op_error(op, "`%s` must be %s", def->name, form_names[def->form]);
        if (attr && def->form == FORM_DIMS && attr->count > MAX_RANK)
            return op_unsupported(op, "`%s` has %d items, but at most %d are supported", def->name,
                                  attr->count, MAX_RANK);
    }
    return true;
}

/* Operands and results are checked alike, as one list of slots with the operands first. */
typedef struct Slot {
    const char *role;
    const PortDef *port;
    const Value *value;
} Slot;

static Slot slot_at(const Op *op, int number)
{
    if (number < op->operand_count)
        return (Slot){"operand", op_def_operand(op->def, number), op_operand(op, number)};
    number -= op->operand_count;
    return (Slot){"result", op_def_result(op->def, number), &op->results[number]};
}

static bool is_typed(Slot slot)
{
    return slot.value && slot.value->type->kind != TYPE_UNKNOWN;
}

/* An ONNX operator that takes anything at all can also leave gaps in its list. */
static bool may_be_omitted(const OpDef *def, const PortDef *port)
{
    if (port->arity == ARITY_VARIADIC)
        return !port->elems && !strcmp(def->dialect, "graph");
    return port->arity == ARITY_OPTIONAL;
}

static bool verify_counts(const Op *op)
{
    const OpDef *def = op->def;
    if (op->operand_count && !op_def_operand(def, op->operand_count - 1))
        return op_error(op, "has %d operands, but takes at most %d", op->operand_count,
                        def->operand_count);
    if (op->result_count && !op_def_result(def, op->result_count - 1))
        return op_error(op, "has %d results, but gives at most %d", op->result_count,
                        def->result_count);

    for (int i = 0; i < op->operand_count || i < def->operand_count; i++) {
        const PortDef *port = op_def_operand(def, i);
        bool needed = i < op->operand_count ? !may_be_omitted(def, port) : port->arity == ARITY_ONE;
        if (needed && !op_operand(op, i))
            return op_error(op, "operand %d, `%s`, is missing", i, port->name);
    }
    for (int i = op->result_count; i < def->result_count; i++)
        if (def->results[i].arity == ARITY_ONE)
            return op_error(op, "result %d, `%s`, is missing", i, def->results[i].name);
    return true;
}

static bool report_wrong_elem(const Op *op, Slot slot)
{
    Text wanted = {0};
    for (Elem elem = ELEM_NONE; elem < ELEM_LIMIT; elem++)
        if (elem_in(elem, slot.port->elems))
            text_printf(&wanted, "%s%s", wanted.length ? ", " : "", elem_name(elem));
    op_error(op, "%s `%s` is %s, but its element type must be one of %s", slot.role,
             slot.port->name, type_string(op->ctx, slot.value->type), text_string(&wanted));
    text_release(&wanted);
    return false;
}

/* Looks back only as far as the nearest slot of the same type variable, which agrees with the rest.
 */
static bool verify_variable(const Op *op, int number)
{
    Slot slot = slot_at(op, number);
    while (slot.port->variable && number--) {
        Slot earlier = slot_at(op, number);
        if (earlier.port->variable != slot.port->variable || !is_typed(earlier))
            continue;
        return value_elem(earlier.value) == value_elem(slot.value) ||
               op_error(op,
                        "%s `%s` is %s and %s `%s` is %s, but they must have the same element type",
                        earlier.role, earlier.port->name, type_string(op->ctx, earlier.value->type),
                        slot.role, slot.port->name, type_string(op->ctx, slot.value->type));
    }
    return true;
}

static bool verify_not_given(const Op *op, const char *name)
{
    for (int i = 0; i < op->operand_count + op->result_count; i++) {
        Slot slot = slot_at(op, i);
        if (slot.value && !strcmp(slot.port->name, name))
            return op_unsupported(op, "the %s `%s` is not supported", slot.role, name);
    }
    const AttrDef *def = op_def_attr(op->def, name);
    const Attr *given = op_attr(op, name);
    if (!def || !given || given == attr_def_default(op->ctx, def))
        return true;
    return op_unsupported(op, "the attribute `%s` is not supported%s", name,
                          def->presence == PRESENCE_DEFAULT ? ", except with its default" : "");
}

bool verify_against_descriptor(const Op *op)
{
    if (!verify_counts(op) || !verify_attrs(op))
        return false;
    for (const char *const *name = op->def->refused; name && *name; name++)
        if (!verify_not_given(op, *name))
            return false;
    for (int i = 0; i < op->operand_count + op->result_count; i++) {
        Slot slot = slot_at(op, i);
        if (!is_typed(slot))
            continue;
        if (slot.port->elems && !elem_in(value_elem(slot.value), slot.port->elems))
            return report_wrong_elem(op, slot);
        if (!verify_variable(op, i))
            return false;
    }
    return true;
}
