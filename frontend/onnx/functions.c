/* Replaces each call of a model's own function by a copy of its body, before any node is imported.
 * A copy has names of its own, and the attributes of its call. */
#include "frontend/onnx/importer.h"

typedef Onnx__FunctionProto FunctionProto;

/* A small file can describe a huge graph, with functions that each call the next twice. */
enum { DEEPEST_CALL = 100, DEEPEST_SUBGRAPH = 32, MOST_COPIES = 1 << 20, MOST_BYTES = 1 << 28 };

typedef VEC(NodeProto *) Nodes;

typedef struct Inliner {
    Importer *im;
    Map functions;  /* by `identity` */
    Map taken;      /* interned names of values */
    Nodes nodes;    /* of the graph in hand */
    Map expansions; /* of functions: the nodes that a call makes, at the least */
    int copies, subgraph_depth;
    size_t bytes; /* of the copies' names and attributes, but for raw data, which they share */
} Inliner;

typedef struct Call {
    const struct Call *outer;
    int depth;
    const FunctionProto *function;
    const NodeProto *node;
    const char *name; /* goes before the names in the body */
    Map names;        /* from the body's interned names to the graph's */
    Map defined;      /* the interned names that the body's nodes give */
    Map formals;      /* those of the function's inputs and outputs */
    bool in_default;  /* while a default subgraph is copied, which could refer to itself */
} Call;

/* A subgraph of a function's body, which may hide the function's inputs and outputs. */
typedef struct Nest {
    const struct Nest *outer;
    Map names; /* for those that it hides */
} Nest;

static const Attr *identity(Context *ctx, const char *domain, const char *name,
                            const char *overload)
{
    const Attr *parts[] = {attr_string(ctx, is_default_domain(domain) ? "" : domain),
                           attr_string(ctx, or_empty(name)), attr_string(ctx, or_empty(overload))};
    return attr_list(ctx, COUNT_OF(parts), parts);
}

static const FunctionProto *callee(const Inliner *in, const NodeProto *node)
{
    return map_get(&in->functions,
                   identity(in->im->ctx, node->domain, node->op_type, node->overload));
}

/* Known without making the copies, so that the usual huge graph is refused at once. It leaves out
 * subgraphs, and calls that are faults of another kind. */
static int least_copies(Inliner *in, const FunctionProto *function, int depth)
{
    int *count = map_get(&in->expansions, function), total = 0;
    if (count || depth > DEEPEST_CALL)
        return count ? *count : 0;
    map_put(&in->expansions, function, count = ARENA_NEW(&in->im->scratch, int, 1));
    for (size_t n = 0; n < function->n_node && total <= MOST_COPIES; n++) {
        const FunctionProto *inner = callee(in, function->node[n]);
        total += 1 + (inner ? least_copies(in, inner, depth + 1) : 0);
    }
    return *count = total <= MOST_COPIES ? total : MOST_COPIES + 1;
}

static bool is_within_limits(const Inliner *in)
{
    return in->copies <= MOST_COPIES && in->bytes <= MOST_BYTES;
}

static void take_name(Inliner *in, const char *name)
{
    name = intern(in->im->ctx, or_empty(name));
    map_put(&in->taken, name, name);
}

static void take_graph_names(Inliner *in, const GraphProto *graph)
{
    for (size_t i = 0; i < graph->n_input; i++)
        take_name(in, graph->input[i]->name);
    for (size_t i = 0; i < graph->n_initializer; i++)
        take_name(in, graph->initializer[i]->name);
    for (size_t i = 0; i < graph->n_sparse_initializer; i++)
        if (graph->sparse_initializer[i]->values)
            take_name(in, graph->sparse_initializer[i]->values->name);
    for (size_t n = 0; n < graph->n_node; n++) {
        const NodeProto *node = graph->node[n];
        for (size_t i = 0; i < node->n_input; i++)
            take_name(in, node->input[i]);
        for (size_t i = 0; i < node->n_output; i++)
            take_name(in, node->output[i]);
        for (size_t a = 0; a < node->n_attribute; a++)
            for (size_t i = 0; subgraph_at(node->attribute[a], i); i++)
                take_graph_names(in, *subgraph_at(node->attribute[a], i));
    }
    for (size_t i = 0; i < graph->n_output; i++)
        take_name(in, graph->output[i]->name);
}

static char *fresh_name(Inliner *in, const Call *call, const char *name)
{
    Importer *im = in->im;
    char *fresh = arena_printf(&im->scratch, "%s/%s", call->name, name);
    if (map_get(&in->taken, intern(im->ctx, fresh)))
        fresh = arena_printf(&im->scratch, "%s_%zu", fresh, in->taken.count);
    while (map_get(&in->taken, intern(im->ctx, fresh)))
        fresh = arena_printf(&im->scratch, "%s_", fresh);
    take_name(in, fresh);
    return fresh;
}

/* What the graph calls a value of the body. One that is new gets a name that nothing else has. */
static char *use_name(Inliner *in, Call *call, const Nest *nest, char *name)
{
    if (!*or_empty(name))
        return name;
    const char *key = intern(in->im->ctx, name);
    for (; nest; nest = nest->outer)
        if (map_get(&nest->names, key))
            return map_get(&nest->names, key);
    if (!map_get(&call->names, key))
        map_put(&call->names, key, fresh_name(in, call, key));
    return map_get(&call->names, key);
}

/* The function's inputs and outputs have the caller's names, which a subgraph must not hide. */
static char *define_name(Inliner *in, Call *call, Nest *nest, char *name)
{
    const char *key = intern(in->im->ctx, or_empty(name));
    if (nest && map_get(&call->formals, key) && !map_get(&nest->names, key))
        map_put(&nest->names, key, fresh_name(in, call, key));
    return use_name(in, call, nest, name);
}

static const AttributeProto *find_attribute(AttributeProto *const *all, size_t count,
                                            const char *name)
{
    for (size_t i = 0; i < count; i++)
        if (!strcmp(or_empty(all[i]->name), name))
            return all[i];
    return NULL;
}

#define COPY(in, original) arena_copy(&(in)->im->scratch, original, sizeof *(original))
#define COPY_LIST(in, list, count)                                                                 \
    arena_copy(&(in)->im->scratch, (count) ? (void *)(list) : "", sizeof(void *) * (count))

static NodeProto *copy_node(Inliner *in, Call *call, Nest *nest, const NodeProto *original);

static TensorProto *copy_initializer(Inliner *in, Call *call, Nest *nest, const TensorProto *tensor)
{
    TensorProto *copy = tensor ? COPY(in, tensor) : NULL;
    if (copy)
        copy->name = define_name(in, call, nest, tensor->name);
    return copy;
}

static GraphProto *copy_subgraph(Inliner *in, Call *call, const Nest *outer,
                                 const GraphProto *original)
{
    Nest nest = {outer, .names.arena = &in->im->scratch};
    GraphProto *copy = COPY(in, original);
    copy->input = COPY_LIST(in, copy->input, copy->n_input);
    for (size_t i = 0; i < copy->n_input; i++) {
        copy->input[i] = COPY(in, copy->input[i]);
        copy->input[i]->name = define_name(in, call, &nest, copy->input[i]->name);
    }
    copy->initializer = COPY_LIST(in, copy->initializer, copy->n_initializer);
    for (size_t i = 0; i < copy->n_initializer; i++)
        copy->initializer[i] = copy_initializer(in, call, &nest, copy->initializer[i]);
    copy->sparse_initializer = COPY_LIST(in, copy->sparse_initializer, copy->n_sparse_initializer);
    for (size_t i = 0; i < copy->n_sparse_initializer; i++) {
        SparseTensorProto *sparse = COPY(in, copy->sparse_initializer[i]);
        sparse->values = copy_initializer(in, call, &nest, sparse->values);
        copy->sparse_initializer[i] = sparse;
    }
    copy->node = COPY_LIST(in, copy->node, copy->n_node);
    for (size_t n = 0; n < copy->n_node; n++)
        copy->node[n] = copy_node(in, call, &nest, copy->node[n]);
    copy->output = COPY_LIST(in, copy->output, copy->n_output);
    for (size_t i = 0; i < copy->n_output; i++) {
        copy->output[i] = COPY(in, copy->output[i]);
        copy->output[i]->name = use_name(in, call, &nest, copy->output[i]->name);
    }
    copy->n_value_info = 0;
    return copy;
}

/* A reference takes the call's attribute, or else the function's default, or else gives NULL. A
 * subgraph that comes from the call has the caller's names already. */
static AttributeProto *copy_attribute(Inliner *in, Call *call, const Nest *nest,
                                      const AttributeProto *original)
{
    const AttributeProto *value = original;
    const char *reference = or_empty(original->ref_attr_name);
    if (*reference)
        value = find_attribute(call->node->attribute, call->node->n_attribute, reference);
    bool is_from_call = *reference && value;
    if (!value && !call->in_default)
        value = find_attribute(call->function->attribute_proto, call->function->n_attribute_proto,
                               reference);
    if (!value)
        return NULL;
    AttributeProto *copy = COPY(in, value);
    copy->name = original->name;
    if (!subgraph_at(copy, 0))
        in->bytes +=
            protobuf_c_message_get_packed_size(&copy->base) - (copy->t ? copy->t->raw_data.len : 0);
    if (is_from_call)
        return copy;
    bool was_in_default = call->in_default;
    call->in_default = was_in_default || *reference;
    copy->graphs = COPY_LIST(in, copy->graphs, copy->n_graphs);
    for (size_t i = 0; subgraph_at(copy, i) && is_within_limits(in); i++)
        *subgraph_at(copy, i) = copy_subgraph(in, call, nest, *subgraph_at(copy, i));
    call->in_default = was_in_default;
    return copy;
}

static size_t names_bytes(char *const *names, size_t count)
{
    size_t bytes = count * sizeof *names;
    for (size_t i = 0; i < count; i++)
        bytes += strlen(names[i]);
    return bytes;
}

static NodeProto *copy_node(Inliner *in, Call *call, Nest *nest, const NodeProto *original)
{
    Importer *im = in->im;
    in->copies += call->in_default; /* add_node counts the others, and stops in time for them */
    NodeProto *copy = COPY(in, original);
    copy->input = COPY_LIST(in, copy->input, copy->n_input);
    for (size_t i = 0; i < copy->n_input; i++)
        copy->input[i] = use_name(in, call, nest, copy->input[i]);
    copy->attribute = ARENA_NEW(&im->scratch, AttributeProto *, original->n_attribute);
    copy->n_attribute = 0;
    for (size_t a = 0; a < original->n_attribute; a++) {
        AttributeProto *attribute = copy_attribute(in, call, nest, original->attribute[a]);
        if (attribute)
            copy->attribute[copy->n_attribute++] = attribute;
    }
    copy->output = COPY_LIST(in, copy->output, copy->n_output);
    for (size_t i = 0; i < copy->n_output; i++)
        copy->output[i] = define_name(in, call, nest, copy->output[i]);
    if (*or_empty(original->name))
        copy->name = arena_printf(&im->scratch, "%s/%s", call->name, original->name);
    in->bytes += names_bytes(copy->input, copy->n_input) +
                 names_bytes(copy->output, copy->n_output) + strlen(or_empty(copy->name));
    for (size_t i = 0; i < call->function->n_opset_import; i++) {
        const Onnx__OperatorSetIdProto *opset = call->function->opset_import[i];
        if (is_default_domain(opset->domain) && opset->version > 0)
            map_put(&im->node_opsets, copy, &opset->version);
    }
    return copy;
}

/* An output that is also an input, or an earlier output, needs a node to give it its second name.
 */
static bool bind_output(Inliner *in, Call *call, size_t number)
{
    Importer *im = in->im;
    const char *inner = intern(im->ctx, call->function->output[number]);
    char *known = map_get(&call->names, inner);
    if (!known) {
        map_put(&call->names, inner, call->node->output[number]);
        return map_get(&call->defined, inner) ||
               import_error(im, "the function does not define its output \"%s\"", inner);
    }
    NodeProto identity = ONNX__NODE_PROTO__INIT;
    identity.op_type = arena_printf(&im->scratch, "Identity");
    identity.n_input = identity.n_output = 1;
    identity.input = arena_copy(&im->scratch, &known, sizeof known);
    identity.output = &call->node->output[number];
    VEC_PUSH(&im->scratch, &in->nodes, arena_copy(&im->scratch, &identity, sizeof identity));
    return true;
}

static bool bind_names(Inliner *in, Call *call)
{
    Importer *im = in->im;
    const FunctionProto *function = call->function;
    const NodeProto *node = call->node;
    if (node->n_input > function->n_input || node->n_output > function->n_output)
        return import_error(im, "the function has only %zu inputs and %zu outputs",
                            function->n_input, function->n_output);
    for (size_t i = 0; i < function->n_input; i++)
        map_put(&call->names, intern(im->ctx, function->input[i]),
                i < node->n_input ? node->input[i] : "");
    for (size_t i = 0; i < function->n_input; i++)
        map_put(&call->formals, intern(im->ctx, function->input[i]), call);
    for (size_t i = 0; i < function->n_output; i++)
        map_put(&call->formals, intern(im->ctx, function->output[i]), call);
    for (size_t n = 0; n < function->n_node; n++)
        for (size_t i = 0; i < function->node[n]->n_output; i++)
            map_put(&call->defined, intern(im->ctx, function->node[n]->output[i]), call);
    for (size_t i = 0; i < node->n_output; i++)
        if (*node->output[i] && !bind_output(in, call, i))
            return false;
    return true;
}

static bool add_node(Inliner *in, const Call *outer, NodeProto *node);

static bool inline_in_graph(Inliner *in, const Call *call, GraphProto *graph)
{
    if (in->subgraph_depth++ > DEEPEST_SUBGRAPH)
        return import_error(in->im, "subgraphs are nested over %d deep", DEEPEST_SUBGRAPH);
    Nodes outer = in->nodes;
    in->nodes = (Nodes){0};
    for (size_t n = 0; n < graph->n_node; n++)
        if (!add_node(in, call, graph->node[n]))
            return false;
    graph->node = in->nodes.at;
    graph->n_node = (size_t)in->nodes.count;
    in->nodes = outer;
    in->subgraph_depth--;
    return true;
}

static bool add_node(Inliner *in, const Call *outer, NodeProto *node)
{
    Importer *im = in->im;
    const FunctionProto *function = callee(in, node);
    in->copies += outer != NULL;
    if (in->copies + (function ? least_copies(in, function, 1) : 0) > MOST_COPIES)
        return import_error(im, "the model's functions expand to over %d nodes", MOST_COPIES);
    if (in->bytes > MOST_BYTES)
        return import_error(im,
                            "the model's functions expand to over %d MB of names and attributes",
                            MOST_BYTES >> 20);
    for (size_t a = 0; a < node->n_attribute; a++)
        for (size_t i = 0; subgraph_at(node->attribute[a], i); i++)
            if (!inline_in_graph(in, outer, *subgraph_at(node->attribute[a], i)))
                return false;
    if (!function) {
        VEC_PUSH(&im->scratch, &in->nodes, node);
        return true;
    }
    im->place = node_loc(im, node);
    im->subject = node->op_type;
    Call call = {outer, outer ? outer->depth + 1 : 1, function, node,
                 .name = *or_empty(node->name) ? node->name : or_empty(node->op_type)};
    call.names.arena = call.defined.arena = call.formals.arena = &im->scratch;
    for (; outer; outer = outer->outer)
        if (outer->function == function)
            return import_error(im, "the function calls itself, which ONNX does not allow");
    if (call.depth > DEEPEST_CALL)
        return import_error(im, "calls of functions are nested over %d deep", DEEPEST_CALL);
    if (!attributes_prepare(im, node) || !bind_names(in, &call))
        return false;
    for (size_t n = 0; n < function->n_node; n++)
        if (!add_node(in, &call, copy_node(in, &call, NULL, function->node[n])))
            return false;
    return true;
}

bool functions_inline(Importer *im, ModelProto *model)
{
    if (!model->n_functions)
        return true;
    Inliner in = {.im = im};
    in.functions.arena = in.taken.arena = in.expansions.arena = &im->scratch;
    for (size_t i = 0; i < model->n_functions; i++) {
        const FunctionProto *function = model->functions[i];
        map_put(&in.functions,
                identity(im->ctx, function->domain, function->name, function->overload), function);
    }
    take_graph_names(&in, model->graph);
    return inline_in_graph(&in, NULL, model->graph);
}
