/* Turns If and Loop into the flow dialect's operations. Each region becomes a body that takes what
 * it uses as arguments, so every later pass sees a straight function. Constants are copied in, to
 * be folded and packed there. */
#include "dialects/graph/control.h"
#include "dialects/graph/definitions/build.h"
#include "dialects/graph/expansion.h"
#include "dialects/graph/guards.h"
#include "dialects/graph/result_sizes.h"
#include "ir/cleanup.h"

typedef struct Outline {
    PassContext *pass;
    Op *op;
    Builder b; /* before it */
    VEC(Value *) operands;
} Outline;

static bool is_copied_in(const Value *value)
{
    return value_constant(value) || op_is(value->op, GRAPH_DIMS);
}

static bool comes_from_outside(const Value *value, const Op *op)
{
    const Op *owner = value_region(value)->owner;
    while (owner && owner != op)
        owner = op_parent(owner);
    return !owner;
}

static void add_captures(Outline *o)
{
    Map seen = {.arena = o->pass->scratch};
    FOR_NESTED_OPS(op, o->op) {
        for (int i = 0; i < op->operand_count; i++) {
            Value *value = op_operand(op, i);
            if (!value || is_copied_in(value) || map_get(&seen, value) ||
                !comes_from_outside(value, o->op))
                continue;
            map_put(&seen, value, value);
            VEC_PUSH(o->pass->scratch, &o->operands, value);
        }
    }
}

static Value *number(Builder *b, Elem elem, Dim value)
{
    return build_sizes(b, type_tensor(b->ctx, elem, (Shape){0}), (Sizes){1, &value});
}

/* A trip count or a condition, limited to what a size can be. NULL after a diagnostic. */
static Dim as_size(Builder *b, const Op *op, Value *x)
{
    Sizes known;
    if (known_sizes(b->arena, x, &known) && known.count == 1)
        return dim_minc(dim_maxc(known.at[0], 0), LARGEST_SIZE);
    if (value_elem(x) == ELEM_BOOL)
        return run_time_size(b, op, apply_cast(b, x, ELEM_I64));
    Value *least = number(b, ELEM_I64, dim_const(b->ctx, 0));
    Value *most = number(b, ELEM_I64, dim_const(b->ctx, LARGEST_SIZE));
    return run_time_size(b, op, apply(b, GRAPH_CLIP, VALUES(x, least, most), NO_ATTRS));
}

/* Moves the operations of `from` into a new body in `to`. The first `carried` operands stand for
 * its last arguments. Returns a builder before the yield, which is still the old one. */
static Builder move_into_body(Outline *o, Region *from, Region *to, int carried)
{
    Builder b = o->b;
    region_begin(&b, to, (Shape){0});
    Op *body = build_op(&b, BUILTIN_BODY, NULL, NO_VALUES, NO_ATTRS);
    region_end(&b, NO_VALUES);
    Region *code = &body->regions[0];
    region_add_args(&b, code, o->operands.count);
    Map inside = {.arena = o->pass->scratch};
    for (int i = 0; i < o->operands.count; i++) {
        Value *old = i < carried ? &from->args[ROUND_CARRIED + i] : o->operands.at[i];
        code->args[i].type = old->type;
        code->args[i].name = old->name;
        map_put(&inside, old, &code->args[i]);
    }
    FOR_OPS(op, from)
        op_move(op, code, NULL);
    b = builder_before(b.arena, code->first);
    for (Op *op = b.before; op; op = op_walk(op, body)) {
        for (int i = 0; i < op->operand_count; i++) {
            Value *value = op_operand(op, i);
            if (value && is_copied_in(value) && !map_get(&inside, value) &&
                comes_from_outside(value, body))
                op_clone(&b, value->op, &inside);
            op_set_operand(op, i, value_mapped(&inside, value));
        }
    }
    b.before = code->last;
    return b;
}

static Op *replace_yield(Builder *b, int first, DimList sizes)
{
    Op *yield = b->before;
    Op *end = build_op(b, BUILTIN_RETURN, NULL, op_operands(yield, first, b->arena),
                       ATTRS({"sizes", attr_dim_list(b->ctx, sizes)}));
    op_erase(yield);
    return end;
}

static Op *build_flow(Outline *o, int code, NamedAttrs attrs)
{
    Op *flow =
        build_untyped(&o->b, registry_op(o->b.ctx, code),
                      (Values){o->operands.count, o->operands.at}, attrs, o->op->result_count);
    for (int i = 0; i < flow->result_count; i++)
        flow->results[i].type = o->op->results[i].type;
    return flow;
}

static Op *outline_if(Outline *o)
{
    Op *op = o->op;
    Dim condition = as_size(&o->b, op, op_operand(op, 0));
    if (!condition)
        return NULL;
    add_captures(o);
    Op *flow = build_flow(o, FLOW_IF, ATTRS({"condition", attr_dim(condition)}));
    for (int r = 0; r < op->region_count; r++) {
        DimList symbols = {0}, sizes = {0};
        for (int i = 0; i < op->result_count; i++) {
            Shape shape = value_shape(op_operand(op->regions[r].last, i));
            for (int d = 0; d < shape.rank; d++) {
                if (!kept_size(op, &op->results[i], d))
                    continue;
                VEC_PUSH(o->pass->scratch, &symbols, kept_size(op, &op->results[i], d));
                VEC_PUSH(o->pass->scratch, &sizes, shape.at[d]);
            }
        }
        Builder end = move_into_body(o, &op->regions[r], &flow->regions[r], 0);
        replace_yield(&end, 0, sizes);
        op_set_defined_sizes(flow, symbols);
    }
    return flow;
}

/* The sizes that a loop changes. */
typedef struct Changing {
    DimList symbols, first, next;
} Changing;

/* Those of a stack start at 0, and must keep the value that the first round gives them. */
static bool find_changing(Outline *o, Builder *end, Dim round, Changing *sizes)
{
    Op *op = o->op;
    Arena *scratch = o->pass->scratch;
    Dim zero = dim_const(op->ctx, 0);
    VEC_PUSH(scratch, &sizes->symbols, round);
    for (int i = 0; i < op->result_count; i++) {
        int stacked = i >= loop_carried_count(op);
        Shape next = value_shape(op_operand(end->before, YIELD_CARRIED + i));
        for (int d = 0; d < next.rank; d++) {
            Dim symbol = kept_size(op, &op->results[i], d + stacked);
            if (!symbol)
                continue;
            VEC_PUSH(scratch, &sizes->symbols, symbol);
            VEC_PUSH(scratch, &sizes->first, stacked ? zero : value_shape(o->operands.at[i]).at[d]);
            VEC_PUSH(scratch, &sizes->next, next.at[d]);
            Dim change = dim_mul(dim_minc(round, 1), dim_sub(next.at[d], symbol));
            if (stacked && !require_equal(end, op, change, zero,
                                          "result %d must have the same shape in every round", i))
                return false;
        }
    }
    return true;
}

static Dim count_trips(Outline *o)
{
    Value *trips = op_operand(o->op, LOOP_TRIPS), *condition = op_operand(o->op, LOOP_CONDITION);
    Dim most = trips ? as_size(&o->b, o->op, trips) : dim_const(o->b.ctx, LARGEST_SIZE);
    Dim starts = condition ? as_size(&o->b, o->op, condition) : dim_const(o->b.ctx, 1);
    return most && starts ? dim_mul(most, starts) : NULL;
}

static Op *outline_loop(Outline *o)
{
    Op *op = o->op;
    Context *ctx = op->ctx;
    Region *region = &op->regions[0];
    int carried = loop_carried_count(op);
    Dim trips = count_trips(o), one = dim_const(ctx, 1);
    if (!trips)
        return NULL;
    Dim round = carried < op->result_count ? kept_size(op, &op->results[carried], 0) : NULL;
    round = round ? round : dim_fresh_size(ctx);
    bool never_breaks = loop_never_breaks(op);
    Builder start = builder_before(o->b.arena, region->first);
    start.loc = op->loc;
    value_replace(&region->args[ROUND_NUMBER], number(&start, ELEM_I64, round));
    value_replace(&region->args[ROUND_CONDITION], number(&start, ELEM_BOOL, one));

    for (int i = 0; i < carried; i++)
        VEC_PUSH(o->pass->scratch, &o->operands, op_operand(op, LOOP_FIRST + i));
    add_captures(o);
    Op *flow = build_flow(o, FLOW_REPEAT,
                          ATTRS({"trips", attr_dim(trips)}, {"carried", attr_int(ctx, carried)}));
    Builder end = move_into_body(o, region, &flow->regions[0], carried);
    end.loc = op->loc;
    Dim again = never_breaks ? one : as_size(&end, op, op_operand(end.before, YIELD_CONDITION));
    Changing sizes = {0};
    if (!again || !find_changing(o, &end, round, &sizes))
        return NULL;
    op_set_attr(replace_yield(&end, YIELD_CARRIED, sizes.next), "again", attr_dim(again));
    op_set_attr(flow, "first", attr_dim_list(ctx, sizes.first));
    op_set_defined_sizes(flow, sizes.symbols);
    return flow;
}

static bool is_fully_typed(const Op *root)
{
    for (const Op *op = root; op; op = op_walk(op, root)) {
        for (int i = 0; is_graph_op(op) && i < op->operand_count; i++)
            if (op_operand(op, i) && op_operand(op, i)->type->kind != TYPE_TENSOR)
                return false;
        for (int i = 0; is_control_op(op) && i < op->result_count; i++)
            if (op->results[i].type->kind != TYPE_TENSOR)
                return false;
    }
    return true;
}

bool outline_control(PassContext *pass, Op *func)
{
    FOR_OPS(op, &func->regions[0]) {
        if (!is_control_op(op) || !is_fully_typed(op))
            continue;
        Outline o = {pass, op, .b = pass_builder(pass, op)};
        Op *flow = op_is(op, GRAPH_IF) ? outline_if(&o) : outline_loop(&o);
        if (!flow)
            return false;
        op_replace_all(op, op_results(flow, pass->scratch));
    }
    hoist_guards(func);
    return true;
}

/* An operator that is defined as a loop is opened now, so that the graph passes see its body. */
static bool run(PassContext *pass, Op *func)
{
    remove_dead_code(func);
    bool opened = false, any = false;
    FOR_OPS(op, &func->regions[0]) {
        any |= is_control_op(op);
        if (!inline_if_control(&pass->module->arena, op, &opened))
            return false;
    }
    if (!opened && !any)
        return true;
    const Pass *types = pass->options->optimization ? &pass_fold_constants : &pass_infer_shapes;
    return types->run(pass, func) && outline_control(pass, func);
}

const Pass pass_outline_control = {
    "outline-control", "Give each region of If and Loop a body of its own", AT_GRAPH, .run = run};
