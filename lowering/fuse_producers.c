/* Inlines generates into their readers, unless that would repeat dear work. Going backwards, a
 * reader has its final form by the time that its operands are looked at, so all the uses of a value
 * in a diamond have become one load.
 *
 * Softmax and the normalizations become single kernels this way, however they are spelled: a row's
 * reduction is inlined where the reader's loops will compute it once for the row. */
#include "lowering/fuse.h"
#include "lowering/passes.h"

#include "ir/cleanup.h"
#include "ir/remark.h"

enum {
    FREE_WORK = 3,     /* no dearer than loading a stored value, so it can be repeated anywhere */
    REPEATED_WORK = 48 /* what one kernel may repeat for each element, to save storing it */
};

/* A kernel reads these regions once for each element; it may reread the others. */
static bool is_read_once(const Op *kernel, int region)
{
    return &kernel->regions[region] == kernel_result_region(kernel) ||
           (op_is(kernel, TILE_ATTENTION) && (region == ATTENTION_Q || region == ATTENTION_SCORE));
}

/* The loops of a generate that will enclose `load`, if it is replaced by `producer`. */
static bool enclosing_loops(const Op *producer, const Op *load, Arena *scratch, Index *loops)
{
    const Op *consumer = enclosing_kernel(load);
    Map depths = {.arena = scratch};
    *loops = kernel_loops(consumer);
    int reductions = reduction_depth(consumer, &depths);
    int depth = op_loop_depth(op_ancestor_in(load, &consumer->regions[0]), *loops, &depths);
    loops->rank = depth > reductions ? depth : reductions;
    /* All reductions share one depth, so a deeper one would drag the others in with it. */
    return reductions < 0 || depth <= reductions || !op_count_nested(producer, TILE_REDUCE);
}

/* Whether the reader would evaluate `producer` here no more often than it has elements. */
static bool is_evaluated_once(const Op *producer, const Op *load, Arena *scratch)
{
    const Op *consumer = enclosing_kernel(load);
    Index loops = consumer->regions[kernel_region_number(consumer, load)].indices;
    if (op_is(consumer, TILE_GENERATE) ? !enclosing_loops(producer, load, scratch, &loops)
                                       : op_count_nested(producer, TILE_REDUCE) > 0)
        return false;
    Dim evaluations = shape_count(load->ctx, shape_of_indices(loops));
    for (const Op *outer = op_parent(load); outer != consumer; outer = op_parent(outer)) {
        Dim rounds = shape_count(load->ctx, region_extents(&outer->regions[0]));
        if (op_is(outer, TILE_REDUCE))
            evaluations = dim_mul(evaluations, rounds);
    }
    return dim_provably_at_most(evaluations,
                                shape_count(load->ctx, value_shape(op_result(producer))));
}

/* Why the reader cannot take the producer, or NULL. */
static const char *refusal(const Op *producer, const Op *load)
{
    const Op *consumer = enclosing_kernel(load);
    if (!is_open_kernel(consumer))
        return "its result has to be stored";
    if (!inlining_stays_small(producer, load))
        return "the kernel would grow too large";
    if (is_read_once(consumer, kernel_region_number(consumer, load)))
        return NULL;
    return op_is(consumer, TILE_UPDATE)
               ? "it is read in sequential steps, which would compute it one element at a time"
               : "a product reads each element many times, and would compute it each time";
}

/* Why fusing would not pay, or NULL. `*culprit` is then the load that shows it. */
static const char *obstacle(const Op *producer, OpList loads, Arena *scratch, const Op **culprit)
{
    bool reduces = op_count_nested(producer, TILE_REDUCE);
    int work = region_work(&producer->regions[0]);
    bool one_reader = true, once = true, in_attention = false;
    for (int i = 0; i < loads.count; i++) {
        const char *why = refusal(producer, *culprit = loads.at[i]);
        if (why)
            return why;
        one_reader &= enclosing_kernel(loads.at[i]) == enclosing_kernel(loads.at[0]);
        in_attention |= op_is(enclosing_kernel(loads.at[i]), TILE_ATTENTION);
        once = once && is_evaluated_once(producer, loads.at[i], scratch);
    }
    const char *repeats = one_reader ? "its work would be repeated there"
                                     : "it has other readers, and each would repeat its work";
    if (reduces) {
        Map depths = {.arena = scratch};
        if (reduction_depth(producer, &depths) != kernel_loops(producer).rank)
            return "it reduces once for each row, and would then do so for each element";
        return once && loads.count == 1 ? NULL : repeats;
    }
    if (once && one_reader && work * (loads.count - 1) <= REPEATED_WORK)
        return NULL;
    /* Cheap work on one value, but not if it would then drag its own producer to many readers. */
    int sources = op_count_nested(producer, TILE_LOAD);
    bool is_free =
        work <= FREE_WORK && (sources == 0 || (sources == 1 && one_reader && !in_attention));
    return is_free ? NULL : repeats;
}

static bool run(PassContext *pass, Op *func)
{
    FOR_OPS_REVERSE(op, &func->regions[0]) {
        if (!op_is(op, TILE_GENERATE) || !is_open_kernel(op))
            continue;
        OpList loads = users_of(op_result(op), pass->scratch);
        Arena scratch = {0};
        const Op *load = NULL;
        const char *why = obstacle(op, loads, &scratch, &load), *name = pass_fuse_producers.name;
        if (!why)
            fuse_into(pass, name, op, loads);
        else if (op->loc && op_is(load, TILE_LOAD))
            REMARK(REMARK_MISSED, name, op, "%s not fused into %s: %s", op_place(op),
                   op_place(enclosing_kernel(load)), why);
        arena_release(&scratch);
    }
    remove_dead_code(func);
    return true;
}

const Pass pass_fuse_producers = {"fuse-producers",
                                  "Inline pointwise work and row reductions into their readers",
                                  AT_TILE, .run = run};
