/* A path runs from an operation to the producer of one of its operands, and so on. It may end in a
 * fact: a constant's number, an attribute's value, or an operand's rank, size or element type. The
 * paths that patterns demand make a tree, and a search follows only those that the graph has.
 *
 * Each rule is filed under its most telling demand, and is a candidate if the search has met the
 * others too. Steps are hashes, so a collision costs a match and never loses one. */
#include "ir/rules/index.h"

#include "common/order.h"
#include "ir/builtin.h"

#include <stdlib.h>

enum { LONGEST_PATH = 6, MOST_CHOICES = 64 };

typedef enum Step { STEP_OP, STEP_NUMBER, STEP_ATTRIBUTE, STEP_RANK, STEP_SIZE, STEP_ELEM } Step;

typedef struct Node {
    const struct Node *parent;
    uint64_t key;
    int number, depth;
    unsigned steps; /* a bit for each kind that leads on from here */
    RuleNumbers rules;
} Node;

typedef VEC(Node *) Demand; /* met by any one of them */
typedef VEC(Demand) Demands;

struct RuleIndex {
    Arena *arena;
    Node root;
    Map nodes;            /* by parent and key */
    VEC(Demands) demands; /* by rule */
};

RuleIndex *rule_index_create(Arena *arena)
{
    return arena_copy(arena, &(RuleIndex){arena, .nodes.arena = arena}, sizeof(RuleIndex));
}

static bool same_key(const void *member, const void *probe)
{
    const Node *a = member, *b = probe;
    return a->parent == b->parent && a->key == b->key;
}

static Node *find_child(const RuleIndex *index, const Node *parent, Step step, uint64_t value)
{
    Node probe = {parent, .key = value << 3 | step};
    return set_find(&index->nodes, hash_pointer(probe.key, parent), same_key, &probe);
}

static Node *child(RuleIndex *index, Node *parent, Step step, uint64_t value)
{
    Node *node = find_child(index, parent, step, value);
    if (!node) {
        Node new = {parent, value << 3 | step, (int)index->nodes.count, .depth = parent->depth + 1};
        node = arena_copy(index->arena, &new, sizeof new);
        set_add(&index->nodes, hash_pointer(new.key, parent), node);
        parent->steps |= 1U << step;
    }
    return node;
}

/* The sign, the exponent and five more bits. What `~` lets pass spans at most two buckets. */
static uint64_t bucket(double number)
{
    return number == 0 ? 0 : (uint64_t)(Scalar){.f = number}.i >> 47;
}

static uint64_t hash_string(uint64_t seed, const char *string)
{
    return hash_bytes(seed, string, strlen(string));
}

/* Demands */

typedef struct Guards {
    const Expr *guard;
    const struct Guards *outer;
} Guards;

typedef struct Walk {
    RuleIndex *index;
    const Guards *guards; /* that must hold wherever this part of the pattern matches */
    Demands *demands;
} Walk;

static void demand(Walk w, Node *node)
{
    VEC_PUSH(w.index->arena, w.demands,
             (Demand){arena_copy(w.index->arena, &node, sizeof(Node *)), 1, 1});
}

/* The one with long paths that have few rules so far; NULL if there is none. */
static const Demand *most_telling(Demands demands)
{
    const Demand *best = NULL;
    int64_t lowest = INT64_MAX;
    for (const Demand *d = demands.at; d && d < demands.at + demands.count; d++) {
        int64_t depth = INT32_MAX, rules = 0;
        for (int i = 0; i < d->count; i++) {
            depth = d->at[i]->depth < depth ? d->at[i]->depth : depth;
            rules += d->at[i]->rules.count;
        }
        if (rules - 4 * depth < lowest) {
            best = d;
            lowest = rules - 4 * depth;
        }
    }
    return best;
}

static bool asks_about(const Expr *call, const char *function, const Expr *variable)
{
    return call->kind == EXPR_FUNCTION && !strcmp(call->name, function) &&
           call->at->kind == EXPR_VARIABLE && call->at->id == variable->id;
}

static void demand_by_guard(Walk w, Node *node, const Expr *variable, const Expr *guard)
{
    for (int i = 0; guard->kind == EXPR_OPERATOR && guard->id == OPERATOR_AND && i < 2; i++)
        demand_by_guard(w, node, variable, &guard->at[i]);
    if (guard->kind != EXPR_OPERATOR || guard->id != OPERATOR_EQ || guard->at[1].kind != EXPR_INT)
        return;
    uint64_t value = (uint64_t)guard->at[1].number.i;
    if (asks_about(guard->at, "rank", variable))
        demand(w, child(w.index, node, STEP_RANK, value));
    else if (asks_about(guard->at, "elem", variable))
        demand(w, child(w.index, node, STEP_ELEM, value));
    else if (guard->at->kind == EXPR_INDEX && asks_about(guard->at->at, "shape", variable))
        demand(w, child(w.index, node, STEP_SIZE, value));
}

/* Of a string, an integer or a list of those. Integers are hashed as the floats that they equal.
 * A negative one may be an axis, which is stored as another number. */
static void demand_attribute(Walk w, Node *node, const Expr *argument)
{
    const Expr *value = argument->at, *items = value->kind == EXPR_LIST ? value->at : value;
    uint64_t hash = hash_string(0, argument->name);
    for (int i = 0; i < (value->kind == EXPR_LIST ? value->count : 1); i++) {
        if ((items[i].kind != EXPR_INT || items[i].number.i < 0) && items[i].kind != EXPR_STRING)
            return;
        hash = items[i].kind == EXPR_STRING
                   ? hash_string(hash, items[i].name)
                   : hash_mix(hash, (uint64_t)(Scalar){.f = (double)items[i].number.i}.i);
    }
    demand(w, child(w.index, node, STEP_ATTRIBUTE, hash));
}

static void demand_constant(Walk w, Node *node, const Expr *value)
{
    node = child(w.index, node, STEP_OP, BUILTIN_CONSTANT);
    if (value->kind != EXPR_INT && value->kind != EXPR_FLOAT) {
        demand(w, node);
        return;
    }
    double number = value->kind == EXPR_INT ? (double)value->number.i : value->number.f;
    demand(w, child(w.index, node, STEP_NUMBER, bucket(number * (1 - 0x1p-7))));
    Node *above = child(w.index, node, STEP_NUMBER, bucket(number * (1 + 0x1p-7)));
    VEC_PUSH(w.index->arena, &w.demands->at[w.demands->count - 1], above);
}

static void walk(Walk w, Node *node, const Expr *pattern);

/* Widens `either` by what the pattern demands below the node, or else by the node itself. */
static void add_choice(Walk w, Node *node, const Expr *pattern, Demand *either)
{
    Demands own = {0};
    walk((Walk){w.index, w.guards, &own}, node, pattern);
    const Demand *best = most_telling(own), itself = {&node, 1, 1};
    if (!best || (node->depth && either->count + best->count > MOST_CHOICES))
        best = &itself;
    for (int i = 0; i < best->count; i++)
        VEC_PUSH(w.index->arena, either, best->at[i]);
}

/* A factor may lie at any depth of its product's tree. */
static void walk_factor(Walk w, Node *node, const Expr *product, const Expr *factor)
{
    Demand either = {0};
    for (int depth = 1; depth < product->count && node->depth < LONGEST_PATH; depth++) {
        node = child(w.index, node, STEP_OP, (uint64_t)product->id);
        add_choice(w, node, factor, &either);
    }
    VEC_PUSH(w.index->arena, w.demands, either);
}

/* Adds what `pattern` demands of an operand of the operation at `node`. */
static void walk(Walk w, Node *node, const Expr *pattern)
{
    Demand either = {0};
    if (node->depth >= LONGEST_PATH)
        return;
    switch (pattern->kind) {
    case EXPR_OP:
        node = child(w.index, node, STEP_OP, (uint64_t)pattern->id);
        demand(w, node);
        for (int i = 0; i < pattern->count; i++)
            walk(w, node, &pattern->at[i]);
        break;
    case EXPR_PRODUCT:
        for (int i = 0; i < pattern->count; i++)
            walk_factor(w, node, pattern, &pattern->at[i]);
        break;
    case EXPR_ALTERNATIVES:
        for (int i = 0; i < pattern->count; i++)
            add_choice(w, node, &pattern->at[i], &either);
        VEC_PUSH(w.index->arena, w.demands, either);
        break;
    case EXPR_VARIABLE:
        for (const Guards *g = w.guards; g; g = g->outer)
            demand_by_guard(w, node, pattern, g->guard);
        break;
    case EXPR_GUARDED:
        walk((Walk){w.index, &(Guards){&pattern->at[1], w.guards}, w.demands}, node, pattern->at);
        break;
    case EXPR_BIND:
    case EXPR_WITH:
    case EXPR_ONCE:
    case EXPR_RESULT: walk(w, node, pattern->at); break;
    case EXPR_ATTRIBUTE: demand_attribute(w, node, pattern); break;
    case EXPR_INT:
    case EXPR_FLOAT: demand_constant(w, node, pattern); break;
    case EXPR_CONST:
    case EXPR_SCALAR:
    case EXPR_ABOUT: demand_constant(w, node, pattern->at); break;
    default: break;
    }
}

void rule_index_add(RuleIndex *index, const Expr *pattern)
{
    int number = index->demands.count;
    Demands demands = {0};
    walk((Walk){index, NULL, &demands}, &index->root, pattern);
    VEC_PUSH(index->arena, &index->demands, demands);
    const Demand *best = most_telling(demands);
    for (int i = 0; i < best->count; i++) {
        RuleNumbers *rules = &best->at[i]->rules;
        if (!rules->count || rules->at[rules->count - 1] != number)
            VEC_PUSH(index->arena, rules, number);
    }
}

/* Searching */

typedef struct Search {
    const RuleIndex *index;
    Arena *scratch;
    uint64_t *met; /* a bit for each node */
    RuleNumbers found;
} Search;

static bool has_met(const Search *s, const Node *node)
{
    return s->met[node->number / 64] >> node->number % 64 & 1;
}

static const Node *visit(Search *s, const Node *parent, Step step, uint64_t value)
{
    const Node *node = parent->steps >> step & 1 ? find_child(s->index, parent, step, value) : NULL;
    if (!node || has_met(s, node))
        return node;
    s->met[node->number / 64] |= UINT64_C(1) << node->number % 64;
    for (int i = 0; i < node->rules.count; i++)
        VEC_PUSH(s->scratch, &s->found, node->rules.at[i]);
    return node;
}

/* Adding 0 makes a -0 the 0 that it equals. */
static uint64_t hash_attribute(uint64_t hash, const Attr *attr)
{
    for (int i = 0; attr->kind == ATTR_LIST && i < attr->count; i++)
        hash = hash_attribute(hash, attr->items[i]);
    if (attr->kind == ATTR_STRING)
        return hash_string(hash, attr->string);
    Scalar number = {.f = attr->dim ? (double)attr->dim->low : attr->number.f + 0.0};
    return attr->kind == ATTR_LIST ? hash : hash_mix(hash, (uint64_t)number.i);
}

static void search(Search *s, const Node *parent, const Op *op)
{
    const Node *node = visit(s, parent, STEP_OP, (uint64_t)op->def->code);
    if (!node || !node->steps)
        return;
    const Attr *tensor = op_is(op, BUILTIN_CONSTANT) ? value_constant(op_result(op)) : NULL;
    if (tensor && tensor->splat)
        visit(s, node, STEP_NUMBER,
              bucket(scalar_cast(tensor->type->elem, attr_tensor_element(tensor, 0), ELEM_F64).f));
    NamedAttrs attrs = attr_entries(node->steps >> STEP_ATTRIBUTE & 1 ? op->attrs : NULL);
    for (int i = 0; i < attrs.count; i++)
        if (op_def_attr(op->def, attrs.at[i].name))
            visit(s, node, STEP_ATTRIBUTE,
                  hash_attribute(hash_string(0, attrs.at[i].name), attrs.at[i].value));
    for (int i = 0; i < op->operand_count; i++) {
        const Value *x = op_operand(op, i);
        if (!x)
            continue;
        visit(s, node, STEP_RANK, (uint64_t)value_rank(x));
        visit(s, node, STEP_ELEM, value_elem(x));
        for (int d = 0; node->steps >> STEP_SIZE & 1 && d < value_rank(x); d++)
            visit(s, node, STEP_SIZE, (uint64_t)x->type->shape.at[d]->low);
        if (x->op)
            search(s, node, x->op);
    }
}

static bool meets_all(const Search *s, Demands demands)
{
    for (int i = demands.count - 1; i >= 0; i--) {
        bool meets = false;
        for (int k = 0; k < demands.at[i].count && !meets; k++)
            meets = has_met(s, demands.at[i].at[k]);
        if (!meets)
            return false;
    }
    return true;
}

RuleNumbers rule_index_find(const RuleIndex *index, const Op *op, Arena *scratch)
{
    RuleNumbers rules = {0};
    if (!find_child(index, &index->root, STEP_OP, (uint64_t)op->def->code))
        return rules;
    Search s = {index, scratch, .met = ARENA_NEW(scratch, uint64_t, index->nodes.count / 64 + 1)};
    search(&s, &index->root, op);
    int count = 0;
    for (int i = 0; i < s.found.count; i++)
        if (meets_all(&s, index->demands.at[s.found.at[i]]))
            s.found.at[count++] = s.found.at[i];
    if (count > 1)
        qsort(s.found.at, (size_t)count, sizeof(int), compare_ints);
    for (int i = 0; i < count; i++)
        if (!i || s.found.at[i - 1] != s.found.at[i])
            VEC_PUSH(scratch, &rules, s.found.at[i]);
    return rules;
}
