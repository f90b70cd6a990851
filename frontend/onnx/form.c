/* The importer's steps, backwards: operands and attributes change places by name as in node.c, the
 * upgrades are undone, and what is left is held against the opset's schema. So the one function
 * both tells whether an operation can be written and says how. */
#include "frontend/onnx/form.h"

#include "dialects/graph/expansion.h"
#include "dialects/graph/simplify/file_opset.h"
#include "frontend/onnx/importer.h"

/* For a module that did not come from a model. */
enum { DEFAULT_OPSET = 23 };
/* No operand that can become an attribute is longer. */
enum { MOST_NUMBERS = 1 << 16 };

Opset module_opset(const Module *module)
{
    const Attr *opsets = op_attr(module->op, "onnx.opsets");
    int64_t ir_version = attr_get_int(module->op->attrs, "onnx.ir_version", 0);
    int64_t own = ir_version == 1 || ir_version == 2 ? 1 : DEFAULT_OPSET;
    if (opsets && opsets->kind == ATTR_DICT)
        own = attr_get_int(opsets, DEFAULT_DOMAIN, own);
    return (Opset){attr_get_int(module->op->attrs, TARGET_OPSET, own), own,
                   op_attr(module->op, AVOIDED_OPS)};
}

void choose_opset(Module *module, int64_t version, int avoided_count, const char *const *avoided)
{
    const Attr **names = ARENA_NEW(&module->arena, const Attr *, avoided_count);
    for (int i = 0; i < avoided_count; i++)
        names[i] = attr_string(module->ctx, avoided[i]);
    if (avoided_count)
        op_set_attr(module->op, AVOIDED_OPS, attr_list(module->ctx, avoided_count, names));
    op_set_attr(module->op, TARGET_OPSET,
                attr_int(module->ctx, version ? version : module_opset(module).version));
}

const char *onnx_op_type(const Op *op)
{
    if (op_is(op, GRAPH_OPAQUE))
        return op_string(op, "op_type");
    return op->def->domain ? op_def_file_name(op->def) : onnx_name(op->def->name);
}

bool opset_avoids(const Opset *opset, const Op *op)
{
    return is_avoided(opset->avoided, onnx_op_type(op));
}

bool form_misfit(Form *form, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!form->misfit)
        form->misfit = arena_vprintf(form->scratch, format, arguments);
    va_end(arguments);
    return false;
}

void form_set(Form *form, const char *name, const Attr *value)
{
    form->attrs = attr_with(form->op->ctx, form->attrs, name, value);
}

const Attr *form_take(Form *form, const char *name)
{
    const Attr *value = attr_get(form->attrs, name);
    if (value)
        form_set(form, name, NULL);
    return value;
}

Input *form_input(Form *form, int number)
{
    while (form->inputs.count <= number)
        VEC_PUSH(form->scratch, &form->inputs, (Input){0});
    return &form->inputs.at[number];
}

static const Type *input_type(Input input)
{
    return input.tensor ? input.tensor->type : input.value ? input.value->type : NULL;
}

const Attr *form_numbers(Form *form, int number)
{
    Context *ctx = form->op->ctx;
    Input input = *form_input(form, number);
    const Attr *tensor = input.value ? value_constant(input.value) : input.tensor;
    int64_t count = tensor ? shape_count(ctx, tensor->type->shape)->number : 0;
    const char *bytes = tensor && count <= MOST_NUMBERS ? blob_acquire(tensor->blob) : NULL;
    if (!bytes)
        return tensor && !count ? attr_list(ctx, 0, NULL) : NULL;
    Elem elem = tensor->type->elem;
    const Attr **items = ARENA_NEW(form->scratch, const Attr *, count);
    for (int64_t i = 0; i < count; i++)
        items[i] = attr_scalar(
            ctx, elem, scalar_load(elem, bytes + (tensor->splat ? 0 : i * elem_size(elem))));
    blob_release(tensor->blob);
    return attr_list(ctx, (int)count, items);
}

const Attr *ints_tensor(Context *ctx, Ints values)
{
    const Type *type = type_tensor(ctx, ELEM_I64, SHAPE(dim_const(ctx, values.count)));
    return attr_tensor_copy(ctx, type, values.count ? (const void *)values.at : "");
}

/* Annotations are not the node's attributes, and defaults need not be written. */
static const Attr *written_attrs(const Op *op, Arena *scratch)
{
    VEC(NamedAttr) kept = {0};
    for (int i = 0; i < op->attrs->count; i++) {
        NamedAttr attr = op->attrs->entries[i];
        const AttrDef *def = op_def_attr(op->def, attr.name);
        if (def && attr.value != attr_def_default(op->ctx, def))
            VEC_PUSH(scratch, &kept, attr);
    }
    return attr_dict(op->ctx, (NamedAttrs){kept.count, kept.at});
}

/* Of the floats, only Upsample's scales were a list. */
static bool move_to_attribute(Form *form, int number, const PortDef *port)
{
    const Attr *value = form_numbers(form, number);
    if (!value)
        return form_misfit(form, "`%s` must be a constant", port->name);
    if (!value->ints && value->count == 1 && !op_is(form->op, GRAPH_UPSAMPLE)) {
        value = value->items[0];
        if (scalar_cast(ELEM_F64, value->number, ELEM_F32).i != value->number.i)
            return form_misfit(form, "`%s` must be a number of 32 bits", port->name);
    } else if (port->variable == form->op->def->operands[0].variable) {
        return form_misfit(form, "`%s` must be one float", port->name);
    }
    form_set(form, port->name, value);
    *form_input(form, number) = (Input){0};
    return true;
}

static bool exchange_by_name(Form *form)
{
    const OpDef *def = form->op->def;
    for (int i = 1; i < def->operand_count; i++) {
        const char *name = def->operands[i].name;
        if (schema_has_attribute(form->schema, name)) {
            if (input_type(*form_input(form, i)) && !move_to_attribute(form, i, &def->operands[i]))
                return false;
        } else if (attr_get(form->attrs, name)) {
            const Attr *tensor = ints_tensor(form->op->ctx, attr_as_ints(form_take(form, name)));
            *form_input(form, i) = (Input){.tensor = tensor};
        }
    }
    return true;
}

static bool check_attributes(Form *form, const Attr *attrs)
{
    for (int i = 0; attrs && i < attrs->count; i++)
        if (!schema_has_attribute(form->schema, attrs->entries[i].name))
            return form_misfit(form, "it has no attribute `%s`", attrs->entries[i].name);
    return true;
}

typedef struct Ports {
    bool are_inputs;
    const Schema *source; /* in the model's own opset, or NULL */
    Elem *bound;          /* by type variable */
} Ports;

static const char *port_name(Form *form, Ports ports, int number)
{
    const OpDef *def = form->op->def;
    const PortDef *port = (ports.are_inputs ? op_def_operand : op_def_result)(def, number);
    if (port && port->arity != ARITY_VARIADIC)
        return arena_printf(form->scratch, "`%s`", port->name);
    return arena_printf(form->scratch, "%s %d", ports.are_inputs ? "input" : "output", number);
}

static SchemaPort port_in(const Schema *schema, Ports ports, int number)
{
    return schema_port(schema, ports.are_inputs ? schema->inputs : schema->outputs, number);
}

/* A value of unknown type was valid in the model, so it is wherever no less is allowed. Other
 * numbers are given the benefit of the doubt, since every opset adds a few. */
static bool check_port(Form *form, Ports ports, int number, const Type *type)
{
    SchemaPort port = port_in(form->schema, ports, number);
    if (!type)
        return port.arity != ARITY_ONE ||
               form_misfit(form, "%s is required", port_name(form, ports, number));
    if (!port.types)
        return form_misfit(form, "it has no %s", port_name(form, ports, number));
    if (type->kind != TYPE_TENSOR) {
        ElemSet before = ports.source ? port_in(ports.source, ports, number).types : 0;
        return !(before & ~port.types & ~(ElemSet)ELEMS_ANY) ||
               form_misfit(form, "%s has an unknown type, and may be one that came later",
                           port_name(form, ports, number));
    }
    if (!elem_in(type->elem, port.types))
        return form_misfit(form, "%s cannot be %s", port_name(form, ports, number),
                           elem_name(type->elem));
    if (port.variable < 0)
        return true;
    Elem *bound = &ports.bound[port.variable];
    if (*bound && *bound != type->elem)
        return form_misfit(form, "%s must be %s, not %s", port_name(form, ports, number),
                           elem_name(*bound), elem_name(type->elem));
    *bound = type->elem;
    return true;
}

static bool check_ports(Form *form, int input_count)
{
    Elem bound[MOST_TYPE_VARIABLES] = {0};
    Ports ports = {true, schema_find(form->schema->op_type, form->opset->source), bound};
    for (int i = 0; i < input_count || port_in(form->schema, ports, i).arity == ARITY_ONE; i++)
        if (!check_port(form, ports, i, i < input_count ? input_type(form->inputs.at[i]) : NULL))
            return false;
    ports.are_inputs = false;
    for (int i = 0; i < form->result_count; i++)
        if (!check_port(form, ports, i, form->op->results[i].type))
            return false;
    return true;
}

static void drop_omitted_ports(Form *form)
{
    while (form->inputs.count && !input_type(form->inputs.at[form->inputs.count - 1]))
        form->inputs.count--;
    /* With statistics among its results, BatchNormalization is in training. */
    for (; form->result_count > 1 && !op_is(form->op, GRAPH_BATCHNORMALIZATION);
         form->result_count--) {
        int last = form->result_count - 1;
        if (form->op->results[last].uses ||
            schema_port(form->schema, form->schema->outputs, last).arity != ARITY_OPTIONAL)
            break;
    }
}

static bool find_schema(Form *form)
{
    const char *op_type = onnx_op_type(form->op);
    form->schema = schema_find(op_type, form->opset->version);
    if (form->schema)
        return true;
    int since = schema_next_change(op_type, form->opset->version);
    return since ? form_misfit(form, "it came with opset %d", since)
                 : form_misfit(form, "there is no such operator");
}

static bool holds_subgraph(Form *form, const Attr *attribute)
{
    const Attr *proto = attribute->kind == ATTR_DICT ? attr_get(attribute, "proto") : NULL;
    bool is_bytes = proto && proto->kind == ATTR_TENSOR && !proto->splat && !proto->blob->depth;
    const uint8_t *bytes = is_bytes ? blob_acquire(proto->blob) : NULL;
    if (!bytes)
        return false;
    AttributeProto *decoded = (AttributeProto *)message_decode(&(Diag){0}, NULL, form->scratch,
                                                               &onnx__attribute_proto__descriptor,
                                                               (Bytes){bytes, proto->blob->size});
    blob_release(proto->blob);
    return decoded && subgraph_at(decoded, 0);
}

/* An operator that gopt does not know is not converted. It stays if it means the same. */
static void check_opaque(Form *form)
{
    const Op *op = form->op;
    const Opset *opset = form->opset;
    if (opset->version == opset->source)
        return;
    NamedAttrs attrs = attr_entries(op_attr(op, "attributes"));
    const char *op_type = onnx_op_type(op);
    bool is_own = !*op_string(op, "domain") && schema_find(op_type, opset->source);
    for (int i = 0; i < attrs.count; i++)
        if (holds_subgraph(form, attrs.at[i].value))
            form_misfit(form, "gopt does not know it, and so cannot convert its subgraphs");
    /* An initializer of strings is such a Constant, whatever the opset. */
    if (!is_own || !strcmp(op_type, "Constant") || !find_schema(form))
        return;
    if (upgrades_differ(op_type, opset->source, opset->version))
        form_misfit(form, "its meaning differs there, and gopt cannot read this node");
    check_attributes(form, attrs.count ? op_attr(op, "attributes") : NULL);
    check_ports(form, op->operand_count);
}

/* The operator after it can say this before opset 7, by its attribute `axis`. */
static bool is_absorbed(const Op *op, const Opset *opset)
{
    FOR_USES(use, op_result(op)) {
        const Schema *schema = schema_find(onnx_op_type(use->user), opset->version);
        if (use != &use->user->operands[1] || !schema || !schema_has_attribute(schema, "axis") ||
            !schema_has_attribute(schema, "broadcast") ||
            value_rank(op_operand(use->user, 0)) != value_rank(op_operand(op, 1)))
            return false;
    }
    return true;
}

bool op_is_inferred(const Op *op)
{
    return can_expand(op) && op->result_count && op_result(op)->type->kind == TYPE_TENSOR;
}

bool op_fits(const Op *op, const Opset *opset)
{
    Arena scratch = {0};
    bool fine = !form_of(op, opset, &scratch).misfit;
    arena_release(&scratch);
    return fine;
}

Form form_of(const Op *op, const Opset *opset, Arena *scratch)
{
    Form form = {op, opset, scratch, .attrs = op->attrs, .result_count = op->result_count};
    if (!is_graph_op(op) || op_is(op, GRAPH_DIMS) ||
        (op_is(op, GRAPH_ALIGNATAXIS) && is_absorbed(op, opset)))
        return form;
    for (int i = 0; i < op->operand_count; i++)
        form_input(&form, i)->value = op_operand(op, i);
    form.attrs = written_attrs(op, scratch);
    if (!op_is(op, GRAPH_OPAQUE) && !op->def->since && !op->def->domain)
        form_misfit(&form, "it is not one of ONNX's operators");
    else if (opset_avoids(opset, op))
        form_misfit(&form, "-avoid-ops names it");
    else if (op_is(op, GRAPH_OPAQUE))
        check_opaque(&form);
    else if (op->def->since && find_schema(&form) && form_tidy(&form) && exchange_by_name(&form) &&
             form_downgrade(&form) && check_attributes(&form, form.attrs)) {
        drop_omitted_ports(&form);
        check_ports(&form, form.inputs.count);
    }
    return form;
}
