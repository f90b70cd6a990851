/* Resolves the names by which nodes refer to values, in the main graph and in all subgraphs, and
 * orders each graph's nodes by them. */
#include "frontend/onnx/importer.h"

Definition *name_find(Importer *im, const char *name)
{
    return map_get(&im->scope->definitions, intern(im->ctx, or_empty(name)));
}

Definition *name_define(Importer *im, const char *name, Node *node)
{
    if (!*or_empty(name)) {
        import_error(im, "it needs a name");
        return NULL;
    }
    if (name_find(im, name)) {
        import_error(im, "the name \"%s\" is defined twice", name);
        return NULL;
    }
    Definition *definition = ARENA_NEW(&im->scratch, Definition, 1);
    *definition = (Definition){.name = intern(im->ctx, name), .node = node};
    map_put(&im->scope->definitions, definition->name, definition);
    return definition;
}

/* Of two initializers with one name the last counts, as in ONNX Runtime. */
static bool define_initializer(Importer *im, const TensorProto *tensor,
                               const SparseTensorProto *sparse)
{
    const char *name = tensor ? tensor->name : NULL;
    import_subject(im, "initializer", name);
    Definition *definition = name_find(im, name);
    if (!definition) {
        definition = name_define(im, name, NULL);
        if (!definition)
            return false;
        VEC_PUSH(&im->scratch, &im->scope->initializers, definition);
    }
    definition->tensor = tensor;
    definition->sparse = sparse;
    return true;
}

bool scope_begin(Importer *im, const GraphProto *graph, Node *owner)
{
    Scope scope = {graph, im->scope, owner, .definitions.arena = &im->scratch};
    im->scope = arena_copy(&im->scratch, &scope, sizeof scope);
    for (size_t i = 0; i < graph->n_initializer; i++)
        if (!define_initializer(im, graph->initializer[i], NULL))
            return false;
    for (size_t i = 0; i < graph->n_sparse_initializer; i++) {
        const SparseTensorProto *sparse = graph->sparse_initializer[i];
        if (!define_initializer(im, sparse->values, sparse))
            return false;
    }
    return true;
}

/* A subgraph's name hides an outer one from the node that defines it on. So the scope is the
 * innermost that defines the name before `user`, or else the innermost that defines it at all. A
 * `user` of NULL is an output. */
static const Scope *defining_scope(const Scope *scope, const Node *user, const char *name)
{
    const Scope *unsorted = NULL;
    for (; scope; user = scope->owner, scope = scope->outer) {
        const Definition *definition = map_get(&scope->definitions, name);
        if (definition && (!user || !definition->node || definition->node < user))
            return scope;
        if (definition && !unsorted && definition->node != user)
            unsorted = scope;
    }
    return unsorted;
}

/* An outer value also becomes a use of each node whose subgraph it enters. */
static Definition *resolve(Importer *im, const Node *user, const char *name)
{
    name = intern(im->ctx, or_empty(name));
    const Scope *home = defining_scope(im->scope, user, name);
    if (!home)
        return name_find(im, name); /* the user's own result, which is a cycle */
    Definition *definition = map_get(&home->definitions, name);
    for (const Scope *scope = im->scope; scope != home; scope = scope->outer) {
        if (map_get(&scope->owner->captured, definition))
            break;
        map_put(&scope->owner->captured, definition, definition);
        VEC_PUSH(&im->scratch, &scope->owner->uses, definition);
    }
    return definition;
}

/* An input that has an initializer is a constant, which the node does not feed. */
static bool define_subgraph_inputs(Importer *im, const GraphProto *graph)
{
    for (size_t i = 0; i < graph->n_input; i++) {
        import_subject(im, "input", graph->input[i]->name);
        im->place = im->scope->owner->loc;
        Definition *definition = name_find(im, graph->input[i]->name);
        if (definition && definition->tensor)
            continue;
        if (!(definition = name_define(im, graph->input[i]->name, NULL)))
            return false;
        const TensorTypeProto *type = definition->declared = tensor_type_of(graph->input[i]);
        if (type && elem_in(type->elem_type, ELEMS_ANY))
            definition->elem = (Elem)type->elem_type;
        VEC_PUSH(&im->scratch, &im->scope->inputs, definition);
    }
    return true;
}

/* The recursion is as deep as subgraphs nest, which wire.c and functions.c have limited. */
static bool resolve_subgraph(Importer *im, Node *node, AttributeProto *attribute, size_t number)
{
    const GraphProto *graph = *subgraph_at(attribute, number);
    if (!scope_begin(im, graph, node) || !define_subgraph_inputs(im, graph) || !scope_resolve(im))
        return false;
    im->scope->attribute = attribute;
    VEC_PUSH(&im->scratch, &node->subgraphs, im->scope);
    im->scope = im->scope->outer;
    return true;
}

static bool resolve_uses(Importer *im, Node *node)
{
    im->place = node->loc;
    im->subject = NULL;
    for (size_t i = 0; i < node->proto->n_input; i++) {
        const char *name = node->proto->input[i];
        Definition *definition = *name ? resolve(im, node, name) : NULL;
        if (*name && !definition)
            return import_error(im, "it uses \"%s\", which no input, initializer or node defines",
                                name);
        VEC_PUSH(&im->scratch, &node->uses, definition);
    }
    for (size_t a = 0; a < node->proto->n_attribute; a++)
        for (size_t i = 0; subgraph_at(node->proto->attribute[a], i); i++)
            if (!resolve_subgraph(im, node, node->proto->attribute[a], i))
                return false;
    return true;
}

static bool resolve_outputs(Importer *im)
{
    Scope *scope = im->scope;
    for (size_t i = 0; i < scope->graph->n_output; i++) {
        import_subject(im, "output", scope->graph->output[i]->name);
        im->place = scope->owner ? scope->owner->loc : im->file;
        Definition *definition = resolve(im, NULL, scope->graph->output[i]->name);
        if (!definition)
            return import_error(im, "no input, initializer or node defines it");
        VEC_PUSH(&im->scratch, &scope->outputs, definition);
    }
    return true;
}

Loc node_loc(Importer *im, const NodeProto *proto)
{
    const char *name = or_empty(proto->name);
    if (!*name)
        name = arena_printf(&im->scratch, "%s" UNNAMED_MARK "%s", or_empty(proto->op_type),
                            proto->n_output ? proto->output[0] : "");
    return loc_node(&im->ctx->arena, intern(im->ctx, name));
}

static bool define_results(Importer *im, Node *node)
{
    im->place = node->loc;
    for (size_t i = 0; i < node->proto->n_output; i++)
        if (*node->proto->output[i] && !name_define(im, node->proto->output[i], node))
            return false;
    return true;
}

typedef enum Progress { UNSEEN, WAITING, PLACED } Progress;

typedef struct Visit {
    Progress progress;
    int next_use;
    Node *waiter; /* the node to go back to, once this one is placed */
} Visit;

/* A depth-first search from each node in turn, so nodes that are in order already stay so. The
 * `waiter` links are its stack, since a graph can be deeper than C's. */
static Node **sort(Importer *im, Node *nodes, size_t count)
{
    Node **order = ARENA_NEW(&im->scratch, Node *, count);
    Visit *visits = ARENA_NEW(&im->scratch, Visit, count);
    size_t placed = 0;
    for (size_t root = 0; root < count; root++) {
        for (Node *node = visits[root].progress == UNSEEN ? &nodes[root] : NULL; node;) {
            Visit *visit = &visits[node - nodes];
            visit->progress = WAITING;
            if (visit->next_use == node->uses.count) {
                visit->progress = PLACED;
                order[placed++] = node;
                node = visit->waiter;
                continue;
            }
            const Definition *use = node->uses.at[visit->next_use++];
            bool is_local = use && use->node && name_find(im, use->name) == use;
            Visit *needed = is_local ? &visits[use->node - nodes] : NULL;
            if (needed && needed->progress == WAITING) {
                im->place = node->loc;
                import_error(im, "the graph has a cycle: the node uses \"%s\", which depends on it",
                             use->name);
                return NULL;
            }
            if (needed && needed->progress == UNSEEN) {
                needed->waiter = node;
                node = use->node;
            }
        }
    }
    return order;
}

bool scope_resolve(Importer *im)
{
    const GraphProto *graph = im->scope->graph;
    im->subject = NULL;
    Node *nodes = ARENA_NEW(&im->scratch, Node, graph->n_node);
    for (size_t n = 0; n < graph->n_node; n++) {
        nodes[n] = (Node){.proto = graph->node[n],
                          .loc = node_loc(im, graph->node[n]),
                          .captured.arena = &im->scratch};
        if (!define_results(im, &nodes[n]))
            return false;
    }
    for (size_t i = 0; i < graph->n_value_info; i++) {
        Definition *definition = name_find(im, graph->value_info[i]->name);
        if (definition && definition->node)
            definition->declared = tensor_type_of(graph->value_info[i]);
    }
    for (size_t n = 0; n < graph->n_node; n++)
        if (!resolve_uses(im, &nodes[n]))
            return false;
    im->subject = NULL;
    im->scope->order = sort(im, nodes, graph->n_node);
    return im->scope->order && resolve_outputs(im);
}
