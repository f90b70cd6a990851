/* infer-shapes and fold-constants. Types depend on constants (the shape given to a Reshape) and
 * constants on types (the result of a Shape), so both are one sweep from the inputs to the outputs.
 * They differ only in how large a tensor they fold. */
#include "dialects/graph/propagate.h"

#include "dialects/graph/adapters.h"
#include "dialects/graph/control.h"
#include "dialects/graph/expansion.h"
#include "dialects/graph/fold.h"
#include "dialects/graph/guards.h"
#include "dialects/graph/sequences/scan.h"
#include "dialects/graph/unranked.h"
#include "dialects/graph/widening.h"
#include "dialects/loop/flow.h"
#include "ir/defined_sizes.h"
#include "ir/muffle.h"

/* A result of this many elements costs nothing to keep, and one may grow by this factor. */
enum { FEW_ELEMENTS = 128, MOST_GROWTH = 2 };
enum { PROMPT_LIMITS = 8 };

/* In a double, which cannot overflow. A symbolic size counts as its bound. */
static double element_count(const Value *value)
{
    double count = value ? 1 : 0;
    for (int d = 0; value && d < value_rank(value); d++)
        count *= (double)value_shape(value).at[d]->high;
    return count;
}

static double operand_elements(const Op *op)
{
    double count = 0;
    for (int i = 0; i < op->operand_count; i++)
        count += element_count(op_operand(op, i));
    return count;
}

static double result_elements(const Op *op)
{
    if (op_defined_count(op)) /* folding would tell, and such results are about as large */
        return operand_elements(op);
    double count = 0;
    for (int i = 0; i < op->result_count; i++)
        count += element_count(&op->results[i]);
    return count;
}

static bool is_small(const PassOptions *options, const Op *op)
{
    (void)options;
    bool reads_little =
        op_has_trait(op, TRAIT_MOVEMENT) || operand_elements(op) <= 4 * FEW_ELEMENTS;
    return reads_little && result_elements(op) <= FEW_ELEMENTS;
}

/* Quantized weights give no sizes, and their product is to find them as integers. */
static bool may_give_sizes(const PassOptions *options, const Op *op)
{
    return is_small(options, op) &&
           !(op_is(op, GRAPH_DEQUANTIZELINEAR) && value_rank(op_result(op)) > 1);
}

/* What is not folded is computed where it is used, which beats storing many copies of each element.
 */
static bool stays_compact(const PassOptions *options, const Op *op)
{
    (void)options;
    const Attr *first = value_constant(op_operand(op, 0));
    if (op_is(op, GRAPH_CONSTANTOFSHAPE) || (op_is(op, GRAPH_EXPAND) && first && first->splat))
        return true;
    return result_elements(op) <= FEW_ELEMENTS + MOST_GROWTH * operand_elements(op);
}

/* A limit helps to type what follows, but applying it takes a walk of the whole function. So after
 * the first few, limits wait for the end of the sweep. */
static void narrow(Sweep *sweep)
{
    if (sweep->narrowings++ < PROMPT_LIMITS)
        apply_limits(&sweep->limits);
}

static bool keeps_bytes(const PassOptions *options, const Op *op)
{
    double growth = 0;
    for (int i = 0; i < op->result_count; i++)
        growth += element_count(&op->results[i]) * elem_size(value_elem(&op->results[i]));
    for (int i = 0; i < op->operand_count; i++)
        if (op_operand(op, i))
            growth -= element_count(op_operand(op, i)) * elem_size(value_elem(op_operand(op, i)));
    return is_small(options, op) || (growth <= 0 && stays_compact(options, op));
}

/* Of a definition's guards, only those that put a bound on a symbol are kept now, since later types
 * rest on them. The others wait for graph-to-tile, by when the operator may be gone. */
static bool infer_and_narrow(Sweep *sweep, Op *op)
{
    Arena scratch = {0};
    Region definition = {0};
    bool fine = expand_and_infer(&scratch, op, &definition);
    const Op *bound = definition.first;
    while (fine && bound && !note_limit(&sweep->limits, bound, op))
        bound = bound->next;
    if (fine && bound) {
        Builder b = builder_before(sweep->arena, op);
        op_clone(&b, bound, &(Map){.arena = &scratch});
        narrow(sweep);
    }
    region_clear(&definition);
    arena_release(&scratch);
    return fine;
}

/* A trial, which is silent, must learn of every failure. */
static bool infer_or_leave(Sweep *sweep, Op *op)
{
    if (!sweep->for_file || !op->ctx->diag.handler)
        return infer_and_narrow(sweep, op);
    Muffle muffle;
    muffle_begin(&muffle, op->ctx, sweep->arena);
    bool fine = infer_and_narrow(sweep, op);
    muffle_end(&muffle, op->ctx);
    return fine || leave_untyped(op, muffle.message, muffle.met_limit);
}

static bool any_has_size(const Value *values, int count, Dim size)
{
    for (int i = 0; i < count; i++)
        for (int d = 0; d < value_rank(&values[i]); d++)
            if (value_shape(&values[i]).at[d] == size)
                return true;
    return false;
}

/* `*place` becomes NULL if the symbol cannot be read there. */
static void check_readable(void *place, Dim symbol)
{
    const Op **user = place;
    for (const Op *op = *user; op && !is_function(op); op = op_parent(op))
        if (any_has_size(op->parent->args, op->parent->arg_count, symbol))
            return;
    for (const Op *op = *user; op && !is_function(op); op = op_parent(op))
        for (const Op *earlier = op->prev; earlier; earlier = earlier->prev)
            if (op_defines(earlier, symbol) &&
                any_has_size(earlier->results, earlier->result_count, symbol))
                return;
    *user = NULL;
}

bool file_can_read(const Op *place, const Attr *sizes)
{
    attr_visit_symbols(sizes, check_readable, (void *)&place);
    return place != NULL;
}

static bool may_fold_sizes(const Sweep *sweep, const Op *op)
{
    if (!sweep->for_file || (!op_is(op, GRAPH_SHAPE) && !op_is(op, GRAPH_SIZE)))
        return true;
    return file_can_read(op, attr_dims(op->ctx, value_shape(op_operand(op, 0))));
}

static bool visit(Sweep *sweep, Op *op)
{
    if (note_limit(&sweep->limits, op, op))
        narrow(sweep);
    if (is_control_op(op))
        return infer_control(sweep, op);
    if (sweep->for_file && op_is(op, GRAPH_SCAN))
        return infer_scan(sweep, op);
    if (sweep->for_file && can_expand(op))
        leave_if_disputed(op);
    if (!can_expand(op))
        return true;
    /* What follows may use the sizes that an earlier sweep had it define. */
    bool must_stay = op_defined_count(op), folded = false;
    int64_t first_index = op->ctx->next_index;
    bool fine = infer_or_leave(sweep, op);
    must_stay |= !can_expand(op);
    fine = fine && (must_stay || !may_fold_sizes(sweep, op) ||
                    fold_sizes(sweep->arena, op, sweep->for_file, &folded));
    if (fine && !must_stay && !folded && sweep->should_fold(sweep->options, op))
        fine = graph_fold(sweep->arena, op, &folded);
    reuse_indices_from(op->ctx, first_index);
    return fine;
}

Sweep sweep_for_types(Arena *arena)
{
    return (Sweep){arena, .should_fold = may_give_sizes};
}

bool sweep_region(Sweep *sweep, Region *region)
{
    FOR_OPS(op, region)
        if (!visit(sweep, op))
            return false;
    return true;
}

static bool propagate(PassContext *pass, Op *func, FoldTest *should_fold, bool for_file)
{
    Sweep sweep = {&pass->module->arena, should_fold, pass->options, for_file,
                   .limits = limits_of(func, pass->scratch)};
    /* A new bound may simplify what came before it. */
    do {
        sweep.narrowings = 0;
        if (!sweep_region(&sweep, &func->regions[0]))
            return false;
        apply_limits(&sweep.limits);
    } while (sweep.narrowings);
    FOR_OPS(op, &func->regions[0])
        if ((op_is(op, BUILTIN_CONSTANT) || op_is(op, GRAPH_DIMS)) && op_is_unused(op))
            op_erase(op);
    hoist_guards(func);
    /* In an edited file, the new types may no longer fit the branch or the loop. */
    return !op_is(func, BUILTIN_BODY) || flow_dialect.verify(op_parent(func));
}

bool propagate_for_file(PassContext *pass, Op *func, FoldTest *should_fold)
{
    return propagate(pass, func, should_fold, true);
}

static bool run_infer_shapes(PassContext *pass, Op *func)
{
    return propagate(pass, func, may_give_sizes, false);
}

/* A shared weight stays beside the sum, which only the saving of a product repays. */
static bool merges_into_weight(const PassOptions *options, const Op *op)
{
    const Value *weight = adapted_weight(op);
    return weight && (value_has_one_use(weight) ||
                      (!options->small && (op_is(op, GRAPH_MATMUL) || op_is(op, GRAPH_GEMM))));
}

static bool suits_engine(const PassOptions *options, const Op *op)
{
    if (widens_weights(op))
        return is_small(options, op);
    return (options->small ? keeps_bytes(options, op) : stays_compact(options, op)) ||
           merges_into_weight(options, op);
}

static bool run_fold_constants(PassContext *pass, Op *func)
{
    return propagate(pass, func, suits_engine, false);
}

const Pass pass_infer_shapes = {"infer-shapes",
                                "Give every value its type, and work out computations on sizes",
                                AT_GRAPH, .run = run_infer_shapes};
const Pass pass_fold_constants = {"fold-constants",
                                  "Replace operators on constants by their results", AT_GRAPH,
                                  .run = run_fold_constants};
