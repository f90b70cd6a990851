/* Turns a node into an operation. The op table says what each operator takes, so a new row there is
 * imported with no change here. An operator that is not in the table becomes graph.Opaque. */
#include "frontend/onnx/importer.h"

#include "dialects/graph/graph_ops.h"
#include "ir/defined_sizes.h"
#include "ir/muffle.h"
#include "ir/verifier.h"

/* NULL unless the table has that operator. Its rows with neither `since` nor `domain` are gopt's.
 */
static const OpDef *find_operator(Importer *im, const NodeProto *proto)
{
    if (*or_empty(proto->overload))
        return NULL;
    const OpDef *def = registry_find(im->ctx, "graph", table_name(proto->op_type));
    if (is_default_domain(proto->domain) && def && def->since > 0)
        return def;
    const char *domain = is_default_domain(proto->domain) ? DEFAULT_DOMAIN : proto->domain;
    for (int i = 0; i < im->ctx->dialects.count; i++) { /* loaded operators have their own table */
        const OpTable *table = im->ctx->dialects.at[i]->table;
        for (def = table->ops; def < table->ops + table->count; def++)
            if (def->domain && !strcmp(def->domain, domain) &&
                !strcmp(op_def_file_name(def), proto->op_type))
                return def;
    }
    return NULL;
}

static Draft draft_of(Importer *im, const Node *node, const OpDef *def, int operand_count)
{
    Draft draft = {.def = def, .result_count = (int)node->proto->n_output};
    for (int i = 0; i < operand_count; i++)
        VEC_PUSH(&im->scratch, &draft.operands, node->uses.at[i] ? node->uses.at[i]->value : NULL);
    for (; draft.result_count && !*node->proto->output[draft.result_count - 1];
         draft.result_count--) {
        const PortDef *port = op_def_result(def, draft.result_count - 1);
        if (port && port->arity == ARITY_VARIADIC)
            break; /* how many parts a Split makes matters, even if the last has no name */
    }
    return draft;
}

static Op *build_draft(Importer *im, const Draft *draft)
{
    return build_untyped(&im->b, draft->def, (Values){draft->operands.count, draft->operands.at},
                         attr_entries(draft->attrs), draft->result_count);
}

/* The values that subgraphs use become operands too, so that no pass removes them. */
static Op *import_opaque(Importer *im, const Node *node)
{
    Context *ctx = im->ctx;
    const NodeProto *proto = node->proto;
    if (!external_embed(im, proto))
        return NULL;
    Draft draft = draft_of(im, node, registry_find(ctx, "graph", "Opaque"), node->uses.count);
    VEC(const Attr *) captures = {0};
    for (int i = (int)proto->n_input; i < node->uses.count; i++)
        VEC_PUSH(&im->scratch, &captures, attr_string(ctx, node->uses.at[i]->name));
    const char *domain = is_default_domain(proto->domain) ? "" : proto->domain;
    const char *foreign = foreign_node(proto);
    draft.attrs = attr_dict(
        ctx,
        ATTRS({"op_type", attr_string(ctx, proto->op_type)}, {"domain", attr_string(ctx, domain)},
              {"attributes", proto->n_attribute ? attributes_keep(im, proto) : NULL},
              {"onnx.foreign", foreign ? attr_string(ctx, foreign) : NULL},
              {"onnx.captures",
               captures.count ? attr_list(ctx, captures.count, captures.at) : NULL}));
    return build_draft(im, &draft);
}

/* The place of the operand that took over from an attribute of that name, or 0 if there is none. */
static int successor_operand(const OpDef *def, const char *name)
{
    for (int i = 1; i < def->operand_count && !op_def_attr(def, name); i++)
        if (!strcmp(def->operands[i].name, name))
            return i;
    return 0;
}

static Elem first_operand_elem(const Node *node)
{
    return node->uses.count && node->uses.at[0] ? node->uses.at[0]->elem : ELEM_NONE;
}

/* Whether a float is to become an operand while the type that it must have is not known. */
static bool lacks_operand_type(const Node *node, const Draft *draft)
{
    NamedAttrs attrs = attr_entries(draft->attrs);
    for (int i = 0; i < attrs.count && !first_operand_elem(node); i++)
        if (attrs.at[i].value->kind == ATTR_FLOAT &&
            successor_operand(draft->def, attrs.at[i].name))
            return true;
    return false;
}

static const Attr *float_list(Importer *im, const Attr *list)
{
    float *numbers = ARENA_NEW(&im->scratch, float, list->count);
    for (int i = 0; i < list->count; i++)
        numbers[i] = (float)list->items[i]->number.f;
    Shape shape = SHAPE(dim_const(im->ctx, list->count));
    return attr_tensor_copy(im->ctx, type_tensor(im->ctx, ELEM_F32, shape), numbers);
}

/* Lists become lists of i64 or f32, and a float a scalar of the first operand's type. */
static const Attr *as_tensor(Importer *im, const Node *node, const Attr *value)
{
    Context *ctx = im->ctx;
    if (value->kind == ATTR_LIST && value->count && value->items[0]->kind == ATTR_FLOAT)
        return float_list(im, value);
    if (value->kind == ATTR_FLOAT) {
        Elem elem = first_operand_elem(node);
        return attr_splat(ctx, type_tensor(ctx, elem, (Shape){0}),
                          scalar_cast(ELEM_F32, value->number, elem));
    }
    if (value->kind != ATTR_LIST || (value->count && !value->ints))
        return NULL;
    const Type *type = type_tensor(ctx, ELEM_I64, SHAPE(dim_const(ctx, value->count)));
    return attr_tensor_copy(ctx, type, value->count ? (const void *)value->ints : "");
}

static bool move_to_operand(Importer *im, const Node *node, Draft *draft, NamedAttr attr, int place)
{
    while (draft->operands.count <= place)
        VEC_PUSH(&im->scratch, &draft->operands, NULL);
    if (draft->operands.at[place])
        return import_error(im, "`%s` is given both as an input and as an attribute", attr.name);
    const Attr *tensor = as_tensor(im, node, attr.value);
    if (!tensor)
        return import_error(im, "the attribute `%s` holds the wrong kind of value", attr.name);
    draft->operands.at[place] = build_constant(&im->b, tensor);
    draft->attrs = attr_with(im->ctx, draft->attrs, attr.name, NULL);
    return true;
}

/* Leaves only attributes that the operator declares. The verifier checks their forms. */
static bool settle_attributes(Importer *im, const Node *node, Draft *draft)
{
    NamedAttrs attrs = attr_entries(draft->attrs);
    for (int i = 0; i < attrs.count; i++) {
        NamedAttr attr = attrs.at[i];
        const AttrDef *declared = op_def_attr(draft->def, attr.name);
        int place = successor_operand(draft->def, attr.name);
        if (!declared && !place)
            return import_error(im, "the attribute `%s` is unknown", attr.name);
        if (place && !move_to_operand(im, node, draft, attr, place))
            return false;
        if (declared && declared->form == FORM_ELEM && attr.value->kind == ATTR_INT &&
            !check_elem(im, attr.value->number.i))
            return false;
    }
    return true;
}

static Op *import_operator(Importer *im, const Node *node, const OpDef *def)
{
    Draft draft = draft_of(im, node, def, (int)node->proto->n_input);
    NodeProto plain = without_subgraphs(im, node->proto, def);
    draft.attrs = attributes_import(im, &plain);
    if (!draft.attrs || (def->since && !draft_upgrade(im, &draft)))
        return NULL;
    /* That happens only after an unknown operator, so no engine could have been built anyway. */
    if (lacks_operand_type(node, &draft))
        return import_opaque(im, node);
    Op *op = settle_attributes(im, node, &draft) ? build_draft(im, &draft) : NULL;
    return op && regions_import(im, node, op) ? op : NULL;
}

/* What gopt cannot read may be a mode that it lacks, or come from a later opset. */
static Op *import_or_keep(Importer *im, const Node *node, const OpDef *def)
{
    if (!im->options.for_export || def->region_count)
        return import_operator(im, node, def);
    Muffle muffle;
    muffle_begin(&muffle, im->ctx, &im->scratch);
    Op *op = import_operator(im, node, def);
    bool fine = op && verify_against_descriptor(op);
    muffle_end(&muffle, im->ctx);
    if (fine)
        return op;
    if (op)
        op_erase(op);
    diag_warning(&im->ctx->diag, node->loc, "it is left as it is: %s", muffle.message);
    return import_opaque(im, node);
}

static Op *import_constant(Importer *im, const Node *node)
{
    const Attr *tensor = constant_import(im, node->proto);
    return tensor ? build_constant(&im->b, tensor)->op : NULL;
}

/* A result's element type, as far as the descriptor tells. Shapes are inferred later, but an old
 * Clip's bounds need this much now. */
static Elem result_elem(const Node *node, const Op *op, int number)
{
    const PortDef *result = op_def_result(op->def, number);
    if (!result)
        return ELEM_NONE;
    if (op->region_count)
        return yielded_elem(node, number);
    if (__builtin_popcount(result->elems) == 1)
        return (Elem)__builtin_ctz(result->elems);
    for (int i = 0; result->variable && i < node->uses.count; i++) {
        const PortDef *operand = op_def_operand(op->def, i);
        if (operand && operand->variable == result->variable && node->uses.at[i])
            return node->uses.at[i]->elem;
    }
    for (int i = 0; i < op->def->attr_count; i++) {
        const AttrDef *declared = &op->def->attrs[i];
        const Attr *value = op_attr(op, declared->name);
        if (declared->form == FORM_ELEM && value && value->kind == ATTR_INT)
            return (Elem)value->number.i;
        if (declared->form == FORM_TENSOR) /* without one, ONNX means a float 0 */
            return value && value->kind == ATTR_TENSOR ? value->type->elem : ELEM_F32;
    }
    return ELEM_NONE;
}

static void name_results(Importer *im, const Node *node, Op *op)
{
    for (int i = 0; i < op->result_count; i++) {
        Definition *definition = name_find(im, node->proto->output[i]);
        if (!definition)
            continue;
        definition->value = &op->results[i];
        definition->elem = result_elem(node, op, i);
        op->results[i].name = definition->name;
    }
}

/* Types a result of an unknown operator, with sizes that only a run can tell. */
static void believe_rank(Importer *im, Definition *result, Elem elem, int rank)
{
    Op *op = result->value->op;
    DimList sizes = {0};
    for (int i = 0; i < op_defined_count(op); i++)
        VEC_PUSH(&im->scratch, &sizes, op_defined_size(op, i));
    Shape shape = {0};
    for (int d = 0; d < rank; d++) {
        shape_append(&shape, dim_fresh_size(im->ctx));
        VEC_PUSH(&im->scratch, &sizes, shape.at[d]);
    }
    result->elem = elem;
    result->value->type = type_tensor(im->ctx, elem, shape);
    op_set_defined_sizes(op, sizes);
}

/* Without a type, nothing after an unknown operator could be simplified. The sizes in `value_info`
 * go stale when a model's inputs are edited, so just the rank is believed; but not a rank of 0,
 * which people also write for one that they do not know. */
static void believe_declared_ranks(Importer *im, const Node *node)
{
    for (size_t i = 0; i < node->proto->n_output; i++) {
        Definition *result = name_find(im, node->proto->output[i]);
        const TensorTypeProto *type = result ? result->declared : NULL;
        size_t rank = type && type->shape ? type->shape->n_dim : 0;
        if (rank && rank <= MAX_RANK && elem_in(type->elem_type, ELEMS_ANY))
            believe_rank(im, result, (Elem)type->elem_type, (int)rank);
    }
}

/* The input of these has the type and the rank of their weights, whatever is declared. */
static void believe_weights(Importer *im, const Node *node, const Op *op)
{
    if (!op_is(op, GRAPH_CONV) && !op_is(op, GRAPH_CONVTRANSPOSE) && !op_is(op, GRAPH_GEMM))
        return;
    const Value *x = op_operand(op, 0);
    const Attr *weights = value_constant(op_operand(op, 1));
    if (!x || !weights || !op_is(x->op, GRAPH_OPAQUE) || x->op->parent != op->parent)
        return;
    if (x->type->kind != TYPE_TENSOR || value_rank(x) != weights->type->shape.rank)
        believe_rank(im, node->uses.at[0], weights->type->elem, weights->type->shape.rank);
}

/* The exporter puts an Identity between a constant and a subgraph's output. Folding it would give
 * the constant another name each time that the model is simplified. */
static bool skip_copy_of_constant(Importer *im, const Node *node, const OpDef *def)
{
    if (!im->options.for_export || !def || def->code != GRAPH_IDENTITY ||
        node->proto->n_input != 1 || node->proto->n_output != 1 || !node->uses.at[0] ||
        !value_constant(node->uses.at[0]->value))
        return false;
    Definition *result = name_find(im, node->proto->output[0]);
    if (result) {
        result->value = node->uses.at[0]->value;
        result->elem = node->uses.at[0]->elem;
    }
    return true;
}

bool node_import(Importer *im, const Node *node)
{
    NodeProto *proto = node->proto;
    im->place = im->b.loc = node->loc;
    im->subject = *or_empty(proto->op_type) ? proto->op_type : NULL;
    if (!im->subject)
        return import_error(im, "it names no operator");
    if (!attributes_prepare(im, proto))
        return false;
    const OpDef *def = find_operator(im, proto);
    if (def && def->since && !im->opset)
        return import_error(im, "the model does not say which opset of " DEFAULT_DOMAIN " it uses; "
                                "the file may be cut off");
    if (skip_copy_of_constant(im, node, def))
        return true;
    bool constant = is_default_domain(proto->domain) && !strcmp(proto->op_type, "Constant");
    Op *op = foreign_node(proto) ? import_opaque(im, node)
             : constant          ? import_constant(im, node)
             : def               ? import_or_keep(im, node, def)
                                 : import_opaque(im, node);
    if (!op)
        return false;
    name_results(im, node, op);
    if (im->options.for_export && op_is(op, GRAPH_OPAQUE))
        believe_declared_ranks(im, node);
    else if (im->options.for_export)
        believe_weights(im, node, op);
    annotate_node(im, op, proto);
    return true;
}
