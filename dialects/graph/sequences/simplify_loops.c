/* Takes work out of If and Loop that dce cannot see.
 *
 * A tensor that a loop only appends to is copied whole in every round. Stacking the pieces instead
 * takes linear time. A result that nothing needs is dropped, even if the loop feeds it to itself.
 */
#include "dialects/graph/definitions/build.h"
#include "dialects/graph/definitions/lists.h"
#include "dialects/graph/result_sizes.h"
#include "dialects/graph/sequences/passes.h"
#include "dialects/graph/sequences/untyped.h"

static int first_yielded(const Op *op)
{
    return op_is(op, GRAPH_LOOP) ? YIELD_CARRIED : 0;
}

static int carried_count(const Op *op)
{
    return op_is(op, GRAPH_LOOP) ? loop_carried_count(op) : 0;
}

static void set_yielded(PassContext *pass, Region *region, ValueList values)
{
    Op *yield = region->last;
    Builder b = pass_builder(pass, yield);
    build_op(&b, BUILTIN_YIELD, NULL, values_of(values), NO_ATTRS);
    op_erase(yield);
}

static void take_over(Value *from, Value *to)
{
    to->type = from->type;
    value_replace(from, to);
}

static bool is_wanted(const Map *wanted, const Value *result)
{
    return !wanted || map_get(wanted, result);
}

static void keep_sizes_of_results(PassContext *pass, Op *op)
{
    DimList kept = {0};
    Map seen = {.arena = pass->scratch};
    for (int i = 0; i < op->result_count; i++) {
        for (int d = 0; d < value_rank(&op->results[i]); d++) {
            Dim symbol = kept_size(op, &op->results[i], d);
            if (symbol && !map_get(&seen, symbol)) {
                map_put(&seen, symbol, symbol);
                VEC_PUSH(pass->scratch, &kept, symbol);
            }
        }
    }
    op_set_defined_sizes(op, kept);
}

/* Replaces an If or a Loop by one that has a result for each value that its regions now yield. The
 * first are the old ones that are in `wanted`, or all of them if that is NULL. */
static Op *rebuild(PassContext *pass, Op *op, const Map *wanted)
{
    int carried = carried_count(op), leading = op->operand_count - carried;
    ValueList operands = {0};
    for (int i = 0; i < op->operand_count; i++)
        if (i < leading || is_wanted(wanted, &op->results[i - leading]))
            VEC_PUSH(pass->scratch, &operands, op_operand(op, i));
    Builder b = pass_builder(pass, op);
    Op *copy = build_untyped(&b, op->def, values_of(operands), attr_entries(op->attrs),
                             op->regions[0].last->operand_count - first_yielded(op));
    for (int r = 0; r < op->region_count; r++) {
        Region *from = &op->regions[r], *to = &copy->regions[r];
        int fixed = from->arg_count - carried;
        region_add_args(&b, to, fixed + carried_count(copy));
        for (int i = 0, next = 0; i < from->arg_count; i++)
            if (i < fixed || is_wanted(wanted, &op->results[i - fixed]))
                take_over(&from->args[i], &to->args[next++]);
        FOR_OPS(inner, from)
            op_move(inner, to, NULL);
    }
    for (int i = 0, next = 0; i < op->result_count; i++)
        if (is_wanted(wanted, &op->results[i]))
            take_over(&op->results[i], &copy->results[next++]);
    op_erase(op);
    keep_sizes_of_results(pass, copy);
    return copy;
}

/* Appending */

/* Whether a piece has the same shape in every round, and one that is valid even if there are none.
 */
static bool is_steady(const Value *piece, const Map *changing)
{
    for (int d = 0; d < value_rank(piece); d++)
        if (dim_uses_any(value_shape(piece).at[d], changing) ||
            !dim_provably_nonnegative(value_shape(piece).at[d]))
            return false;
    return true;
}

/* The axis along which alone a carried value grows, if no operation asks for that size; else -1. */
static int growing_axis(const Op *loop, int slot)
{
    const Value *result = &loop->results[slot];
    int axis = -1;
    for (int d = 0; d < value_rank(result) && value_rank(result) < MAX_RANK; d++) {
        if (kept_size(loop, result, d) && axis >= 0)
            return -1;
        axis = kept_size(loop, result, d) ? d : axis;
    }
    FOR_OPS(op, &loop->regions[0])
        if (axis >= 0 && op_uses_symbol(op, value_shape(result).at[axis]))
            return -1;
    return axis;
}

/* What a round appends to a carried value that it does not otherwise use, last first. */
static ValueList find_pieces(Arena *scratch, const Op *loop, int slot, int axis)
{
    const Region *body = &loop->regions[0];
    Map changing = {.arena = scratch};
    collect_defined_sizes(body, &changing);
    for (int i = 0; i < op_defined_count(loop); i++)
        map_put(&changing, op_defined_size(loop, i), loop);
    ValueList pieces = {0};
    const Value *x = op_operand(body->last, YIELD_CARRIED + slot);
    for (; value_has_one_use(x) && op_is(x->op, GRAPH_CONCAT) && x->op->parent == body &&
           op_int(x->op, "axis") == axis;
         x = op_operand(x->op, 0)) {
        for (int i = x->op->operand_count - 1; i > 0; i--) {
            Value *piece = op_operand(x->op, i);
            if (!is_steady(piece, &changing))
                return (ValueList){0};
            VEC_PUSH(scratch, &pieces, piece);
        }
    }
    return x == &body->args[ROUND_CARRIED + slot] && value_has_one_use(x) ? pieces : (ValueList){0};
}

/* Leaves the carried value unused. Returns the new loop, or NULL after a diagnostic. */
static Op *stack_pieces(PassContext *pass, Op *loop, int slot, int axis, ValueList pieces)
{
    NamedAttrs along = ATTRS({"axis", attr_int(pass->ctx, axis)});
    Op *yield = loop->regions[0].last;
    ValueList in_order = {0}, yielded = {0};
    while (pieces.count)
        VEC_PUSH(pass->scratch, &in_order, pieces.at[--pieces.count]);
    for (int i = 0; i < yield->operand_count; i++)
        VEC_PUSH(pass->scratch, &yielded, op_operand(yield, i));
    Builder b = pass_builder(pass, yield);
    b.loc = op_operand(yield, YIELD_CARRIED + slot)->op->loc;
    Value *piece = in_order.count == 1 ? in_order.at[0]
                                       : untyped(&b, GRAPH_CONCAT, values_of(in_order), along);
    VEC_PUSH(pass->scratch, &yielded, piece);
    set_yielded(pass, &loop->regions[0], yielded);
    loop = rebuild(pass, loop, NULL);
    Sweep sweep = sweep_for_types(b.arena);
    if (!infer_control(&sweep, loop))
        return NULL;

    Op *rest = loop->next;
    b.region = loop->parent;
    b.before = rest;
    Value *whole = concat_rows(&b, &loop->results[loop->result_count - 1], axis);
    whole = apply(&b, GRAPH_CONCAT, VALUES(op_operand(loop, LOOP_FIRST + slot), whole), along);
    if (!whole)
        return NULL;
    Map mapping = {.arena = pass->scratch};
    map_put(&mapping, value_shape(&loop->results[slot]).at[axis], value_shape(whole).at[axis]);
    for (Op *op = rest; op; op = op->next)
        op_substitute(op, &mapping);
    value_replace(&loop->results[slot], whole);
    return loop;
}

/* Liveness */

typedef struct Liveness {
    Arena *scratch;
    Map live;     /* values, operations and symbols */
    Map definers; /* of symbols */
    ValueList pending;
    VEC(Op *) pending_ops;
} Liveness;

static void need_value(Liveness *l, Value *value)
{
    if (!value || map_get(&l->live, value))
        return;
    map_put(&l->live, value, value);
    VEC_PUSH(l->scratch, &l->pending, value);
}

static void need_op(Liveness *l, Op *op)
{
    if (!op || map_get(&l->live, op))
        return;
    map_put(&l->live, op, op);
    VEC_PUSH(l->scratch, &l->pending_ops, op);
}

/* An If or a Loop defines a size only as that of a result. */
static void need_size(void *user, Dim symbol)
{
    Liveness *l = user;
    Op *op = map_get(&l->definers, symbol);
    need_op(l, op);
    Value *bearer = NULL;
    for (int i = 0; is_control_op(op) && i < op->result_count; i++)
        if (index_uses(value_shape(&op->results[i]), symbol) &&
            (!bearer || map_get(&l->live, &op->results[i])))
            bearer = &op->results[i];
    need_value(l, bearer);
}

static void visit_value(Liveness *l, Value *value)
{
    for (int d = 0; d < value_rank(value); d++)
        dim_visit_symbols(value_shape(value).at[d], need_size, l);
    Op *op = value->op ? value->op : value->region->owner;
    if (!value->op && op_is(op, GRAPH_LOOP) && value - value->region->args >= ROUND_CARRIED)
        need_value(l, &op->results[value - value->region->args - ROUND_CARRIED]);
    need_op(l, value->op);
    if (!is_control_op(value->op))
        return;
    int slot = (int)(value - op->results);
    for (int r = 0; r < op->region_count; r++)
        need_value(l, op_operand(op->regions[r].last, first_yielded(op) + slot));
    if (slot < carried_count(op))
        need_value(l, op_operand(op, LOOP_FIRST + slot));
}

static void visit_op(Liveness *l, Op *op)
{
    if (is_control_op(op_parent(op)))
        need_op(l, op_parent(op));
    if (is_control_op(op)) {
        for (int i = 0; i < op->operand_count - carried_count(op); i++)
            need_value(l, op_operand(op, i));
        if (op_is(op, GRAPH_LOOP))
            need_value(l, op_operand(op->regions[0].last, YIELD_CONDITION));
        return;
    }
    for (const Op *inner = op; inner; inner = op_walk(inner, op)) {
        attr_visit_symbols(inner->attrs, need_size, l);
        for (int i = 0; i < inner->operand_count; i++)
            need_value(l, op_operand(inner, i));
    }
}

static void find_live(Liveness *l, Op *func)
{
    FOR_NESTED_OPS(op, func) {
        for (int i = 0; i < op_defined_count(op); i++)
            map_put(&l->definers, op_defined_size(op, i), op);
        if (!is_control_op(op) && op_contains_trait(op, TRAIT_EFFECT))
            need_op(l, op);
    }
    need_op(l, func->regions[0].last);
    while (l->pending.count || l->pending_ops.count) {
        if (l->pending.count)
            visit_value(l, l->pending.at[--l->pending.count]);
        else
            visit_op(l, l->pending_ops.at[--l->pending_ops.count]);
    }
}

static void erase_dead(PassContext *pass, const Map *live, Region *region);

static void drop_dead_results(PassContext *pass, const Map *live, Op *op)
{
    int fixed = first_yielded(op);
    for (int r = 0; r < op->region_count; r++) {
        const Op *yield = op->regions[r].last;
        ValueList yielded = {0};
        for (int i = 0; i < yield->operand_count; i++)
            if (i < fixed || map_get(live, &op->results[i - fixed]))
                VEC_PUSH(pass->scratch, &yielded, op_operand(yield, i));
        set_yielded(pass, &op->regions[r], yielded);
        erase_dead(pass, live, &op->regions[r]);
    }
    if (op->regions[0].last->operand_count - fixed < op->result_count)
        rebuild(pass, op, live);
}

static void erase_dead(PassContext *pass, const Map *live, Region *region)
{
    FOR_OPS_REVERSE(op, region) {
        if (op != region->last && !map_get(live, op))
            op_erase(op);
        else if (is_control_op(op))
            drop_dead_results(pass, live, op);
    }
}

static void remove_dead_results(PassContext *pass, Op *func)
{
    Map empty = {.arena = pass->scratch};
    Liveness liveness = {pass->scratch, empty, .definers = empty};
    find_live(&liveness, func);
    erase_dead(pass, &liveness.live, &func->regions[0]);
}

static bool stack_appended(PassContext *pass, Op *op, bool *changed)
{
    for (int r = 0; r < op->region_count; r++)
        FOR_OPS(inner, &op->regions[r])
            if (is_control_op(inner) && !stack_appended(pass, inner, changed))
                return false;
    for (int slot = 0; op && slot < carried_count(op); slot++) {
        int axis = op->results[slot].uses ? growing_axis(op, slot) : -1;
        ValueList pieces = axis < 0 ? (ValueList){0} : find_pieces(pass->scratch, op, slot, axis);
        if (pieces.count)
            op = stack_pieces(pass, op, slot, axis, pieces);
        *changed = *changed || pieces.count;
    }
    return op != NULL;
}

/* Once an inner loop no longer carries a value, the loop around it may only append to it. */
static bool run(PassContext *pass, Op *func)
{
    bool changed = false;
    FOR_OPS(op, &func->regions[0])
        changed = changed || is_control_op(op);
    while (changed) {
        changed = false;
        remove_dead_results(pass, func);
        if (!stack_appended(pass, func, &changed))
            return false;
    }
    return true;
}

const Pass pass_simplify_loops = {
    "simplify-loops", "Stack what loops append, and drop the unused results of If and Loop",
    AT_GRAPH, .run = run};
