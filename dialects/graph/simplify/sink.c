/* A model that was converted from channels-last has a Transpose on each side of each convolution,
 * with activations, sums and joins between them. Moving one Transpose past one operator gains
 * nothing, and may double it, so this is no rule: it weighs a connected group of operators, and
 * turns them all or none.
 *
 * To turn an operator is to give it the inverse Transpose on each operand, and the Transpose on
 * each result. That is right for any one operator, so the group bears only on what is gained. */
#include "dialects/graph/definitions/build.h"
#include "dialects/graph/expansion.h"
#include "dialects/graph/simplify/passes.h"
#include "dialects/graph/simplify/simplify.h"
#include "ir/defined_sizes.h"
#include "ir/steps.h"

enum { LARGEST_GROUP = 128, TYPICAL_SIZE = 64, ALWAYS_TRIED = 16 };
typedef struct Group {
    PassContext *pass;
    Ints perm;
    Map *touched; /* operations whose Transposes have yet to cancel */
    int count;
    Op *ops[LARGEST_GROUP];
} Group;

static bool is_reduction(const Op *op)
{
    return op_def_attr(op->def, "noop_with_empty_axes") || op_is(op, GRAPH_ARGMAX) ||
           op_is(op, GRAPH_ARGMIN);
}

/* How many of the operands, from the first on, have the axes that are permuted. */
static int data_count(const Op *op)
{
    return op_has_trait(op, TRAIT_POINTWISE) || op_is(op, GRAPH_CONCAT) ? op->operand_count : 1;
}

static bool can_turn(const Group *g, const Op *op)
{
    if (!op || !can_expand(op) || !op->def->since || op_defined_count(op) ||
        map_get(g->touched, op) || op->parent != g->ops[0]->parent || !op->operand_count ||
        value_rank(is_reduction(op) ? op_operand(op, 0) : op_result(op)) != g->perm.count)
        return false;
    if (op_is(op, GRAPH_SOFTMAX) || op_is(op, GRAPH_LOGSOFTMAX))
        return !op_int(op, "flatten") && target_opset(g->pass->module) >= OPSET_SOFTMAX_AXIS;
    if (op_is(op, GRAPH_SLICE))
        return op_operand(op, 3) && known_sizes(g->pass->scratch, op_operand(op, 3), &(Sizes){0});
    if (op_is(op, GRAPH_PAD))
        return !op_operand(op, 3) && known_sizes(g->pass->scratch, op_operand(op, 1), &(Sizes){0});
    return op_has_trait(op, TRAIT_POINTWISE) || is_reduction(op) || op_is(op, GRAPH_CONCAT) ||
           op_is(op, GRAPH_SPLIT);
}

/* The seed, which is a Transpose, comes first and is not turned. */
static bool has(const Group *g, const Op *op)
{
    for (int i = 1; i < g->count; i++)
        if (g->ops[i] == op)
            return true;
    return false;
}

static void add(Group *g, Op *op)
{
    if (g->count < LARGEST_GROUP && can_turn(g, op) && !has(g, op))
        g->ops[g->count++] = op;
}

static void add_users(Group *g, const Value *x)
{
    FOR_USES(use, x)
        if (value_rank(x) == g->perm.count && use - use->user->operands < data_count(use->user))
            add(g, use->user);
}

/* Nearest first, so that each start of the list is a connected group too. */
static void grow(Group *g)
{
    for (int n = 0; n < g->count; n++) {
        const Op *op = g->ops[n];
        for (int i = 0; n && i < data_count(op); i++)
            if (!is_one_number(op_operand(op, i)) && value_rank(op_operand(op, i)) == g->perm.count)
                add(g, op_operand(op, i)->op);
        for (int i = 0; i < op->result_count; i++)
            add_users(g, &op->results[i]);
    }
}

static Ints invert(Ints perm, int64_t *inverse)
{
    for (int d = 0; d < perm.count; d++)
        inverse[perm.at[d]] = d;
    return (Ints){perm.count, inverse};
}

/* Whether the one permutation and then the other, if there is one, move nothing. */
static bool cancel(Ints first, const Op *second)
{
    for (int d = 0; d < first.count; d++)
        if (first.at[second ? op_ints(second, "perm").at[d] : d] != d)
            return false;
    return true;
}

static bool is_dropped(const Op *op, int64_t axis)
{
    if (!is_reduction(op) || op_int(op, "keepdims"))
        return false;
    Ints axes = op_ints(op, "axes");
    bool found = op_attr(op, "axis") && op_int(op, "axis") == axis;
    for (int i = 0; i < axes.count; i++)
        found |= axes.at[i] == axis;
    return found;
}

/* What takes the results of the turned operator to those that it has now. */
static Ints result_perm(const Op *op, Ints perm, int64_t *room)
{
    int count = 0;
    for (int d = 0; d < perm.count; d++) {
        if (is_dropped(op, d))
            continue;
        room[count] = perm.at[d];
        for (int other = 0; other < perm.count; other++)
            room[count] -= is_dropped(op, other) && perm.at[other] < perm.at[d];
        count++;
    }
    return (Ints){count, room};
}

/* The change in the number of Transposes, and in the elements that they move. */
typedef struct Cost {
    int nodes;
    double elements;
} Cost;

static void charge(Cost *cost, const Value *x, int nodes)
{
    double elements = nodes;
    for (int d = 0; d < value_rank(x); d++)
        elements *= dim_is_const(value_shape(x).at[d]) ? (double)value_shape(x).at[d]->number
                                                       : TYPICAL_SIZE;
    cost->nodes += nodes;
    cost->elements += elements;
}

static bool is_used_outside(const Group *g, const Value *x)
{
    FOR_USES(use, x)
        if (!has(g, use->user))
            return true;
    return false;
}

/* Whether the group can take what the Transpose takes. One between two members has to stay. */
static bool can_bypass(const Group *g, const Op *transpose)
{
    int64_t room[MAX_RANK];
    return cancel(invert(g->perm, room), transpose) && !has(g, op_operand(transpose, 0)->op);
}

static void charge_operand(const Group *g, const Value *x, Cost *cost)
{
    bool is_shared = is_used_outside(g, x);
    if (value_constant(x))
        charge(cost, x, is_shared && value_constant(x)->blob->size > SMALL_TENSOR_BYTES);
    else if (value_rank(x) != g->perm.count)
        charge(cost, x, 2);
    else if (op_is(x->op, GRAPH_TRANSPOSE))
        charge(cost, x, !can_bypass(g, x->op) - !is_shared);
    else if (!has(g, x->op))
        charge(cost, x, 1);
}

static void charge_result(const Group *g, const Value *y, Cost *cost)
{
    int64_t room[MAX_RANK];
    Ints perm = result_perm(y->op, g->perm, room);
    bool is_needed = false;
    FOR_USES(use, y) {
        if (op_is(use->user, GRAPH_TRANSPOSE))
            charge(cost, y, -(cancel(perm, use->user) && is_used_outside(g, op_result(use->user))));
        else
            is_needed |= !has(g, use->user) || perm.count != g->perm.count;
    }
    charge(cost, y, is_needed && !cancel(perm, NULL));
}

static Cost weigh(const Group *g)
{
    Arena scratch = {0};
    Map seen = {.arena = &scratch};
    Cost cost = {0};
    for (int n = 1; n < g->count; n++) {
        const Op *op = g->ops[n];
        for (int i = 0; i < data_count(op); i++) {
            const Value *x = op_operand(op, i);
            if (is_one_number(x) || map_get(&seen, x))
                continue;
            map_put(&seen, x, x);
            charge_operand(g, x, &cost);
        }
        for (int i = 0; i < op->result_count; i++)
            charge_result(g, &op->results[i], &cost);
    }
    arena_release(&scratch);
    return cost;
}

/* Keeps the start of the group that gains most, which may be the seed alone. Of the longer ones it
 * tries only the powers of two, and the whole. */
static void trim(Group *g)
{
    int whole = g->count, best = 1, least = 0;
    for (g->count = 2; g->count <= whole; g->count++) {
        if (g->count > ALWAYS_TRIED && g->count < whole && g->count & (g->count - 1))
            continue;
        Cost cost = weigh(g);
        if (cost.nodes < least && cost.elements <= 0) {
            least = cost.nodes;
            best = g->count;
        }
    }
    g->count = best;
}

static Value *transpose(Builder *b, Value *x, Ints perm)
{
    int64_t missing[MAX_RANK];
    Ints axes = {perm.count - value_rank(x), missing};
    for (int d = 0; d < axes.count; d++)
        missing[d] = d;
    if (axes.count)
        x = apply(b, GRAPH_UNSQUEEZE, VALUES(x), ATTRS({"axes", attr_ints(b->ctx, axes)}));
    return apply(b, GRAPH_TRANSPOSE, VALUES(x), ATTRS({"perm", attr_ints(b->ctx, perm)}));
}

/* The axes of a Slice, and the pads of a Pad. */
static void turn_list(Builder *b, Op *op, int number, Ints perm)
{
    Sizes old;
    known_sizes(b->arena, op_operand(op, number), &old);
    Dim *at = ARENA_NEW(b->arena, Dim, old.count);
    for (int i = 0, rank = perm.count; i < old.count; i++) {
        if (op_is(op, GRAPH_PAD))
            at[i / rank * rank + perm.at[i % rank]] = old.at[i];
        else
            at[i] = dim_const(b->ctx, perm.at[(old.at[i]->number + rank) % rank]);
    }
    op_set_operand(op, number,
                   build_sizes(b, op_operand(op, number)->type, (Sizes){old.count, at}));
}

static void turn_axes(Builder *b, Op *op, Ints perm)
{
    int64_t axes[MAX_RANK];
    Ints old = op_ints(op, "axes");
    for (int i = 0; i < old.count; i++)
        axes[i] = perm.at[old.at[i]];
    if (old.count)
        op_set_attr(op, "axes", attr_ints(b->ctx, (Ints){old.count, axes}));
    if (op_attr(op, "axis"))
        op_set_attr(op, "axis", attr_int(b->ctx, perm.at[op_int(op, "axis")]));
    if (op_is(op, GRAPH_SLICE) || op_is(op, GRAPH_PAD))
        turn_list(b, op, op_is(op, GRAPH_PAD) ? 1 : 3, perm);
}

static bool turn(const Group *g, Op *op)
{
    Builder b = pass_builder(g->pass, op);
    b.loc = NULL;
    int64_t room[3][MAX_RANK];
    Ints back = invert(g->perm, room[0]), after = result_perm(op, g->perm, room[1]);
    for (int i = 0; i < data_count(op); i++) {
        Value *x = op_operand(op, i);
        if (!is_one_number(x) && !(x = transpose(&b, x, back)))
            return false;
        op_set_operand(op, i, x);
    }
    turn_axes(&b, op, g->perm);
    b.before = op->next;
    for (Value *y = op->results; y < op->results + op->result_count; y++) {
        Shape shape = shape_permute(value_shape(y), invert(after, room[2]));
        y->type = type_tensor(b.ctx, value_elem(y), shape);
        Value *restored = transpose(&b, y, after);
        if (!restored)
            return false;
        value_replace(y, restored);
        op_set_operand(restored->op, 0, y);
        y->name = NULL;
    }
    return true;
}

/* Until they have cancelled, the Transposes around the group would mislead the weighing of another.
 */
static void mark(const Group *g, const Op *op)
{
    map_put(g->touched, op, op);
    for (int i = 0; i < data_count(op); i++) {
        if (is_one_number(op_operand(op, i)))
            continue;
        FOR_USES(use, op_operand(op, i))
            map_put(g->touched, use->user, op);
    }
    for (int i = 0; i < op->result_count; i++)
        FOR_USES(use, &op->results[i])
            map_put(g->touched, use->user, op);
}

bool sink_transposes(PassContext *pass, Op *func, bool *changed)
{
    Map touched = {.arena = pass->scratch};
    FOR_NESTED_OPS(seed, func) {
        if (!op_is(seed, GRAPH_TRANSPOSE) || !can_expand(seed) || map_get(&touched, seed))
            continue;
        Group g = {pass, op_ints(seed, "perm"), &touched, 1, {seed}};
        grow(&g);
        trim(&g);
        if (g.count > 1 &&
            !step_allowed(pass, (PassStep){STEP_CHANGE, SINK_TRANSPOSES, g.count, g.ops}))
            continue;
        for (int n = 1; n < g.count; n++)
            mark(&g, g.ops[n]);
        for (int n = 1; n < g.count; n++)
            if (!turn(&g, g.ops[n]))
                return false;
        *changed |= g.count > 1;
    }
    return true;
}
