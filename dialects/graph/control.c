/* A size on which the branches of an If disagree, or that changes between the rounds of a Loop,
 * becomes a symbol that the operator defines.
 *
 * Which sizes change is found by trial: the region is typed as if none did, and typed again with a
 * symbol for each that turned out otherwise. Typing also folds, so a trial keeps a copy. */
#include "dialects/graph/control.h"

#include "dialects/graph/definitions/build.h"
#include "dialects/graph/expansion.h"
#include "dialects/graph/result_sizes.h"
#include "dialects/graph/sequences/untyped.h"

/* Each level of loops may double the trials. */
enum { DEEPEST_LOOP = 12 };

bool is_control_op(const Op *op)
{
    return op_is(op, GRAPH_IF) || op_is(op, GRAPH_LOOP);
}

int loop_carried_count(const Op *loop)
{
    return loop->operand_count > LOOP_FIRST ? loop->operand_count - LOOP_FIRST : 0;
}

static bool verify_region(const Op *op, const Region *region, int args, int yielded)
{
    if (!op_is(region->last, BUILTIN_YIELD) || region->indices.rank)
        return op_error(op, "each of its regions must bind no index and end in `yield`");
    if (region->arg_count != args)
        return op_error(op, "its subgraph has %d inputs, but must have %d", region->arg_count,
                        args);
    return region->last->operand_count == yielded ||
           op_error(op, "its subgraph has %d outputs, but must have %d",
                    region->last->operand_count, yielded);
}

bool verify_control(const Op *op)
{
    if (op_is(op, GRAPH_IF))
        return (op_operand(op, 0) || op_error(op, "needs a condition")) &&
               verify_region(op, &op->regions[0], 0, op->result_count) &&
               verify_region(op, &op->regions[1], 0, op->result_count);
    int carried = loop_carried_count(op), depth = 0;
    for (int i = 0; i < carried; i++)
        if (!op_operand(op, LOOP_FIRST + i))
            return op_error(op, "carried value %d is missing", i);
    for (const Op *outer = op; outer; outer = op_parent(outer))
        depth += op_is(outer, GRAPH_LOOP);
    if (depth > DEEPEST_LOOP)
        return op_error(op, "loops may be nested at most %d deep", DEEPEST_LOOP);
    if (op->result_count < carried)
        return op_error(op, "carries %d values, but has %d results", carried, op->result_count);
    return verify_region(op, &op->regions[0], ROUND_CARRIED + carried,
                         YIELD_CARRIED + op->result_count);
}

static bool is_typed(const Value *value)
{
    return value->type->kind == TYPE_TENSOR;
}

static bool check_single(const Op *op, const Value *x, Elem elem, const char *role)
{
    if (!x || !is_typed(x))
        return true;
    Dim count = shape_count(op->ctx, value_shape(x));
    return (value_elem(x) == elem && count->low <= 1 && count->high >= 1) ||
           op_error(op, "%s must be one %s, not %s", role, elem_name(elem),
                    type_string(op->ctx, x->type));
}

static bool check_same_elem(const Op *op, const Value *x, const Value *y, int number)
{
    return !is_typed(x) || !is_typed(y) || value_elem(x) == value_elem(y) ||
           op_error(op, "result %d is both %s and %s", number, type_string(op->ctx, x->type),
                    type_string(op->ctx, y->type));
}

static bool have_one_rank(const Value *x, const Value *y)
{
    return is_typed(x) && is_typed(y) && value_rank(x) == value_rank(y);
}

/* The value of a tensor of one element, or NULL if that is not known. */
static Dim known_single(const Value *x)
{
    Arena scratch = {0};
    Sizes sizes;
    Dim value = known_sizes(&scratch, x, &sizes) && sizes.count == 1 ? sizes.at[0] : NULL;
    arena_release(&scratch);
    return value;
}

static bool is_true(const Value *x)
{
    Dim value = known_single(x);
    return value && value->low > 0;
}

bool loop_never_breaks(const Op *loop)
{
    const Region *body = &loop->regions[0];
    const Value *again = op_operand(body->last, YIELD_CONDITION);
    while (op_is(again->op, GRAPH_IDENTITY))
        again = op_operand(again->op, 0);
    return again == &body->args[ROUND_CONDITION] || is_true(again);
}

/* The symbols of an operator, as its types are being made. */
typedef struct Symbols {
    Op *op;
    Arena *arena;
    DimList all;
    Map taken;
} Symbols;

static Dim take_symbol(Symbols *symbols, Dim kept)
{
    Dim symbol = kept && !map_get(&symbols->taken, kept) ? kept : dim_fresh_size(symbols->op->ctx);
    map_put(&symbols->taken, symbol, symbol);
    VEC_PUSH(symbols->arena, &symbols->all, symbol);
    return symbol;
}

static bool finish_symbols(Symbols *symbols)
{
    Op *op = symbols->op;
    for (int i = 0; i < op_defined_count(op); i++)
        if (!map_get(&symbols->taken, op_defined_size(op, i)))
            return op_error(op, "defines %s, which none of its results has",
                            dim_string(op_defined_size(op, i)));
    op_set_defined_sizes(op, symbols->all);
    return true;
}

/* If */

static bool replace_by_branch(Sweep *sweep, Op *op, Region *branch)
{
    if (!sweep_region(sweep, branch) ||
        (op_defined_count(op) && !adopt_result_sizes(sweep->arena, op, branch)))
        return false;
    replace_by_definition(op, branch);
    return true;
}

static bool infer_if(Sweep *sweep, Symbols *symbols)
{
    Op *op = symbols->op;
    if (!check_single(op, op_operand(op, 0), ELEM_BOOL, "the condition"))
        return false;
    Dim condition = known_single(op_operand(op, 0));
    /* Only a flow.size could take over the sizes that it has defined. */
    if (condition && dim_is_const(condition) && !(sweep->for_file && op_defined_count(op)))
        return replace_by_branch(sweep, op, &op->regions[condition->number ? 0 : 1]);
    if (!sweep_region(sweep, &op->regions[0]) || !sweep_region(sweep, &op->regions[1]))
        return false;
    for (int i = 0; i < op->result_count; i++) {
        const Value *x = op_operand(op->regions[0].last, i),
                    *y = op_operand(op->regions[1].last, i);
        if (!check_same_elem(op, x, y, i))
            return false;
        /* What one branch defines cannot equal anything in the other. */
        Shape shape = value_shape(x);
        for (int d = 0; have_one_rank(x, y) && d < shape.rank; d++) {
            Dim kept = kept_size(op, &op->results[i], d);
            if (kept || shape.at[d] != value_shape(y).at[d])
                shape.at[d] = take_symbol(symbols, kept);
        }
        op->results[i].type = have_one_rank(x, y) ? type_tensor(op->ctx, value_elem(x), shape)
                                                  : type_unknown(op->ctx);
    }
    return finish_symbols(symbols);
}

/* Loop */

/* What is assumed of a carried value. */
typedef struct Carried {
    const Value *first;
    Dim varying[MAX_RANK]; /* the symbols of the sizes that change */
    bool unranked;
} Carried;

typedef struct Trial {
    Symbols *symbols;
    Carried *carried;
    int count;
} Trial;

static void type_arguments(const Trial *trial)
{
    Op *op = trial->symbols->op;
    Value *args = op->regions[0].args;
    args[ROUND_NUMBER].type = type_tensor(op->ctx, ELEM_I64, (Shape){0});
    args[ROUND_CONDITION].type = type_tensor(op->ctx, ELEM_BOOL, (Shape){0});
    for (int i = 0; i < trial->count; i++) {
        const Carried *carried = &trial->carried[i];
        Shape shape = value_shape(carried->first);
        for (int d = 0; d < shape.rank; d++)
            shape.at[d] = carried->varying[d] ? carried->varying[d] : shape.at[d];
        args[ROUND_CARRIED + i].type =
            carried->unranked ? type_unknown(op->ctx)
                              : type_tensor(op->ctx, value_elem(carried->first), shape);
    }
}

/* Gives up the assumptions that the typed region contradicts, or all of them if it could not be
 * typed. Returns whether there were any. */
static bool weaken(const Trial *trial, bool typed)
{
    const Op *yield = trial->symbols->op->regions[0].last;
    bool changed = false;
    for (int i = 0; i < trial->count; i++) {
        Carried *carried = &trial->carried[i];
        const Value *next = op_operand(yield, YIELD_CARRIED + i);
        if (!carried->unranked && typed && !have_one_rank(carried->first, next))
            carried->unranked = changed = true;
        for (int d = 0; !carried->unranked && d < value_rank(carried->first); d++) {
            Dim size = value_shape(carried->first).at[d];
            if (carried->varying[d] || (typed && dim_provably_equal(size, value_shape(next).at[d])))
                continue;
            carried->varying[d] = dim_fresh_size(yield->ctx);
            changed = true;
        }
    }
    return changed;
}

static void copy_region(Arena *arena, const Region *from, Region *to, Arena *scratch)
{
    Map mapping = {.arena = scratch};
    Builder b = builder_at_end(from->last->ctx, arena, to, NULL);
    FOR_OPS(op, from)
        op_clone(&b, op, &mapping);
}

/* The first round's sizes may break a branch that only later rounds take, so an error counts only
 * once nothing is assumed. */
static bool sweep_quietly(Sweep *sweep, Region *region)
{
    Diag *diag = &region->owner->ctx->diag, loud = *diag;
    diag->handler = NULL;
    bool typed = sweep_region(sweep, region);
    *diag = loud;
    return typed;
}

static bool run_trials(Sweep *sweep, const Trial *trial, bool is_settled)
{
    Region *body = &trial->symbols->op->regions[0], original = {0};
    Arena *scratch = trial->symbols->arena;
    if (!is_settled)
        copy_region(scratch, body, &original, scratch);
    bool typed, again;
    do {
        type_arguments(trial);
        typed = is_settled ? sweep_region(sweep, body) : sweep_quietly(sweep, body);
        again = (typed || !is_settled) && weaken(trial, typed);
        if (!is_settled && (again || !typed)) {
            region_clear(body);
            copy_region(sweep->arena, &original, body, scratch);
        }
    } while (again);
    region_clear(&original);
    if (!typed && !is_settled && sweep->for_file) { /* what stays untyped could yield any rank */
        for (int i = 0; i < trial->count; i++)
            trial->carried[i].unranked = true;
        type_arguments(trial);
    }
    return typed || (!is_settled && sweep_region(sweep, body));
}

/* NULL unless it is known before the loop starts. */
static Dim known_rounds(const Op *op)
{
    const Value *trips = op_operand(op, LOOP_TRIPS), *condition = op_operand(op, LOOP_CONDITION);
    Dim count = trips ? known_single(trips) : NULL;
    if (!count || (condition && !is_true(condition)) || !loop_never_breaks(op))
        return NULL;
    return dim_minc(dim_maxc(count, 0), LARGEST_SIZE);
}

static bool type_stacks(Symbols *symbols, int carried)
{
    Op *op = symbols->op;
    Map inner = {.arena = symbols->arena};
    collect_defined_sizes(&op->regions[0], &inner);
    Dim rounds = NULL;
    for (int i = carried; i < op->result_count; i++) {
        Value *stack = &op->results[i];
        const Value *piece = op_operand(op->regions[0].last, YIELD_CARRIED + i);
        if (!is_typed(piece)) {
            stack->type = type_unknown(op->ctx);
            continue;
        }
        if (!require_result_rank(op, value_rank(piece) + 1))
            return false;
        Dim kept = kept_size(op, stack, 0);
        if (!rounds)
            rounds = !kept && known_rounds(op) ? known_rounds(op) : take_symbol(symbols, kept);
        Shape shape = shape_concat(SHAPE(rounds), value_shape(piece));
        for (int d = 1; d < shape.rank; d++) {
            kept = kept_size(op, stack, d);
            if (kept || dim_uses_any(shape.at[d], &inner) ||
                dim_uses_any(shape.at[d], &symbols->taken))
                shape.at[d] = take_symbol(symbols, kept);
        }
        stack->type = type_tensor(op->ctx, value_elem(piece), shape);
    }
    return true;
}

/* 0 or 1 if the loop has that many rounds, and otherwise -1. Runtimes differ on the shape of a
 * stack of no rounds, so a loop that has one stays. */
static int few_rounds(const Op *op)
{
    const Value *trips = op_operand(op, LOOP_TRIPS), *condition = op_operand(op, LOOP_CONDITION);
    Dim count = trips ? known_single(trips) : NULL;
    Dim starts = condition ? known_single(condition) : dim_const(op->ctx, 1);
    if ((count && count->high <= 0) || (starts && dim_is(starts, 0))) {
        for (int i = loop_carried_count(op); i < op->result_count; i++)
            if (op->results[i].uses)
                return -1;
        return 0;
    }
    return count && dim_is(count, 1) && starts && dim_is(starts, 1) ? 1 : -1;
}

static bool replace_by_rounds(Sweep *sweep, Op *op, int rounds)
{
    Region *body = &op->regions[0];
    int carried = loop_carried_count(op);
    Builder b = builder_before(sweep->arena, body->first);
    Value *condition = op_operand(op, LOOP_CONDITION);
    for (int i = 0; i < carried; i++)
        value_replace(rounds ? &body->args[ROUND_CARRIED + i] : &op->results[i],
                      op_operand(op, LOOP_FIRST + i));
    if (!rounds) {
        op_erase(op);
        return true;
    }
    value_replace(&body->args[ROUND_NUMBER], scalar_constant(&b, ELEM_I64, 0));
    value_replace(&body->args[ROUND_CONDITION],
                  condition ? condition : scalar_constant(&b, ELEM_BOOL, 1));
    Op *yield = body->last;
    b = builder_before(sweep->arena, yield);
    for (int i = 0; i < op->result_count; i++) {
        Value *x = op_operand(yield, YIELD_CARRIED + i);
        op_set_operand(yield, i, i < carried ? x : as_row(&b, x));
    }
    return replace_by_branch(sweep, op, body);
}

static bool infer_loop(Sweep *sweep, Symbols *symbols)
{
    Op *op = symbols->op;
    if (sweep->for_file && sweep->options->optimization && !op_defined_count(op) &&
        few_rounds(op) >= 0)
        return replace_by_rounds(sweep, op, few_rounds(op));
    const Region *body = &op->regions[0];
    Trial trial = {symbols, .count = loop_carried_count(op)};
    trial.carried = ARENA_NEW(symbols->arena, Carried, trial.count);
    bool is_settled = true;
    for (int i = 0; i < trial.count; i++) {
        Carried *carried = &trial.carried[i];
        carried->first = op_operand(op, LOOP_FIRST + i);
        carried->unranked = !is_typed(carried->first);
        for (int d = 0; d < value_rank(carried->first); d++) {
            Dim kept = kept_size(op, &op->results[i], d);
            carried->varying[d] = kept ? take_symbol(symbols, kept) : NULL;
        }
        is_settled &= carried->unranked || is_typed(&op->results[i]);
    }
    if (!check_single(op, op_operand(op, LOOP_TRIPS), ELEM_I64, "the trip count") ||
        !check_single(op, op_operand(op, LOOP_CONDITION), ELEM_BOOL, "the condition") ||
        !run_trials(sweep, &trial, is_settled) ||
        !check_single(op, op_operand(body->last, YIELD_CONDITION), ELEM_BOOL, "the condition"))
        return false;
    for (int i = 0; i < trial.count; i++) {
        const Carried *carried = &trial.carried[i];
        if (!check_same_elem(op, carried->first, op_operand(body->last, YIELD_CARRIED + i), i))
            return false;
        for (int d = 0; !carried->unranked && d < value_rank(carried->first); d++)
            if (carried->varying[d] && !map_get(&symbols->taken, carried->varying[d]))
                take_symbol(symbols, carried->varying[d]);
        op->results[i].type = body->args[ROUND_CARRIED + i].type;
    }
    return type_stacks(symbols, trial.count) && finish_symbols(symbols);
}

bool infer_control(Sweep *sweep, Op *op)
{
    Arena scratch = {0};
    Symbols symbols = {op, &scratch, .taken.arena = &scratch};
    bool fine = verify_control(op) &&
                (op_is(op, GRAPH_IF) ? infer_if(sweep, &symbols) : infer_loop(sweep, &symbols));
    arena_release(&scratch);
    return fine;
}
