/* A path runs from an operation to the producer of one of its operands, and so on, and may end at a
 * number. Each rule is filed in a tree under the longest path that its pattern demands, or with
 * alternatives under one for each. A search follows only the paths that the graph has. */
#include "ir/rules/index.h"

#include "ir/builtin.h"

#include <stdlib.h>

enum { LONGEST_PATH = 6 };

typedef struct Node {
    const struct Node *parent;
    uint64_t step; /* an operation's code; or below a constant, a number's bucket */
    bool has_children;
    RuleNumbers rules;
} Node;

struct RuleIndex {
    Node root;
    Map nodes; /* by parent and step */
};

RuleIndex *rule_index_create(Arena *arena)
{
    return arena_copy(arena, &(RuleIndex){.nodes.arena = arena}, sizeof(RuleIndex));
}

static bool same_step(const void *member, const void *probe)
{
    const Node *a = member, *b = probe;
    return a->parent == b->parent && a->step == b->step;
}

static Node *find_child(const RuleIndex *index, const Node *parent, uint64_t step)
{
    Node probe = {.parent = parent, .step = step};
    return set_find(&index->nodes, hash_pointer(step, parent), same_step, &probe);
}

static Node *child(RuleIndex *index, Node *parent, uint64_t step)
{
    Node *node = find_child(index, parent, step);
    if (!node) {
        node =
            arena_copy(index->nodes.arena, &(Node){.parent = parent, .step = step}, sizeof *node);
        set_add(&index->nodes, hash_pointer(step, parent), node);
        parent->has_children = true;
    }
    return node;
}

/* The sign, the exponent and five more bits. What `~` lets pass spans at most two buckets. */
static uint64_t bucket(double number)
{
    return number == 0 ? 0 : (uint64_t)(Scalar){.f = number}.i >> 47;
}

static bool is_number(const Expr *expr)
{
    return expr->kind == EXPR_INT || expr->kind == EXPR_FLOAT;
}

/* Filing */

static int reach(const Expr *pattern, int room);

/* The operand that demands the longest path, or NULL if none demands any. */
static const Expr *best_operand(const Expr *call, int room, int *longest)
{
    const Expr *best = NULL;
    *longest = 0;
    for (int i = 0; i < call->count; i++) {
        int length = reach(&call->at[i], room);
        if (length > *longest) {
            best = &call->at[i];
            *longest = length;
        }
    }
    return best;
}

/* How much of a path the pattern demands, within `room` steps. */
static int reach(const Expr *pattern, int room)
{
    int length = LONGEST_PATH + 1;
    if (!room)
        return 0;
    switch (pattern->kind) {
    case EXPR_OP:
    case EXPR_PRODUCT: best_operand(pattern, room - 1, &length); return 1 + length;
    case EXPR_ALTERNATIVES:
        for (int i = 0; i < pattern->count; i++) {
            int own = reach(&pattern->at[i], room);
            length = own < length ? own : length;
        }
        return length;
    case EXPR_BIND:
    case EXPR_WITH:
    case EXPR_GUARDED:
    case EXPR_ONCE:
    case EXPR_RESULT: return reach(pattern->at, room);
    case EXPR_CONST:
    case EXPR_SCALAR:
    case EXPR_ABOUT: return 1 + is_number(pattern->at);
    default: return is_number(pattern) ? 2 : 0;
    }
}

static void file_at(RuleIndex *index, Node *node, int rule)
{
    if (!node->rules.count || node->rules.at[node->rules.count - 1] != rule)
        VEC_PUSH(index->nodes.arena, &node->rules, rule);
}

static void file_constant(RuleIndex *index, Node *node, const Expr *value, int rule)
{
    node = child(index, node, BUILTIN_CONSTANT);
    if (!is_number(value)) {
        file_at(index, node, rule);
        return;
    }
    double number = value->kind == EXPR_INT ? (double)value->number.i : value->number.f;
    file_at(index, child(index, node, bucket(number * (1 - 0x1p-7))), rule);
    file_at(index, child(index, node, bucket(number * (1 + 0x1p-7))), rule);
}

/* `pattern` demands at least one step. */
static void file_below(RuleIndex *index, Node *node, const Expr *pattern, int room, int rule)
{
    switch (pattern->kind) {
    case EXPR_OP:
    case EXPR_PRODUCT:
        /* A factor may lie at any depth of its product's tree. */
        for (int depth = pattern->kind == EXPR_OP ? 1 : pattern->count - 1; depth && room;
             depth--) {
            int length;
            const Expr *operand = best_operand(pattern, --room, &length);
            node = child(index, node, (uint64_t)pattern->id);
            if (operand)
                file_below(index, node, operand, room, rule);
            else
                file_at(index, node, rule);
        }
        break;
    case EXPR_ALTERNATIVES:
        for (int i = 0; i < pattern->count; i++)
            file_below(index, node, &pattern->at[i], room, rule);
        break;
    case EXPR_INT:
    case EXPR_FLOAT: file_constant(index, node, pattern, rule); break;
    case EXPR_CONST:
    case EXPR_SCALAR:
    case EXPR_ABOUT: file_constant(index, node, pattern->at, rule); break;
    default: file_below(index, node, pattern->at, room, rule);
    }
}

void rule_index_add(RuleIndex *index, const Expr *pattern, int number)
{
    file_below(index, &index->root, pattern, LONGEST_PATH, number);
}

/* Searching */

static const Node *visit(const RuleIndex *index, const Node *parent, uint64_t step, Arena *scratch,
                         RuleNumbers *found)
{
    const Node *node = find_child(index, parent, step);
    for (int i = 0; node && i < node->rules.count; i++)
        VEC_PUSH(scratch, found, node->rules.at[i]);
    return node;
}

static void search(const RuleIndex *index, const Node *parent, const Op *op, Arena *scratch,
                   RuleNumbers *found)
{
    const Node *node = visit(index, parent, (uint64_t)op->def->code, scratch, found);
    if (!node || !node->has_children)
        return;
    const Attr *tensor = op_is(op, BUILTIN_CONSTANT) ? value_constant(op_result(op)) : NULL;
    if (tensor && tensor->splat) {
        Scalar number = scalar_cast(tensor->type->elem, attr_tensor_element(tensor, 0), ELEM_F64);
        visit(index, node, bucket(number.f), scratch, found);
    }
    for (int i = 0; i < op->operand_count; i++)
        if (op_operand(op, i) && op_operand(op, i)->op)
            search(index, node, op_operand(op, i)->op, scratch, found);
}

static int compare_numbers(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

RuleNumbers rule_index_find(const RuleIndex *index, const Op *op, Arena *scratch)
{
    RuleNumbers found = {0};
    search(index, &index->root, op, scratch, &found);
    if (found.count > 1)
        qsort(found.at, (size_t)found.count, sizeof(int), compare_numbers);
    int kept = 0;
    for (int i = 0; i < found.count; i++)
        if (!kept || found.at[kept - 1] != found.at[i])
            found.at[kept++] = found.at[i];
    found.count = kept;
    return found;
}
