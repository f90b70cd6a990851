/* The CPU's schedule of a generate. The tasks share the rows, and the line is vectorized. A row's
 * reductions get vectors of their own. */
#include "lowering/cpu/cpu.h"
#include "lowering/cpu/lines.h"
#include "lowering/emit/interleave.h"
#include "lowering/emit/loop_groups.h"

enum { LANES, GRAIN };
enum { TASK_WORK = 1 << 15, SHORTEST_VECTOR = 4 };

static bool takes(const Op *kernel)
{
    return op_is(kernel, TILE_GENERATE);
}

static bool works_on_bytes(const Op *generate)
{
    Value *index;
    bool bytes = elem_in(value_elem(op_result(generate)), ELEMS_BYTE);
    FOR_OPS(op, &generate->regions[0])
        bytes |= byte_table(op, &index) != NULL;
    return bytes;
}

static void choose(Scheduled *kernel)
{
    Op *op = kernel->op;
    Arena scratch = {0};
    LoopGroups loops = group_loops(op, &scratch);
    arena_release(&scratch);

    /* Where each element is a reduction over neighbours, the vectors are better spent on that. */
    bool vectorized = group_size(&loops, loops.line)->high >= SHORTEST_VECTOR;
    double work = region_work(&op->regions[0]) + 1;
    FOR_NESTED_OPS(reduce, op) {
        if (!op_is(reduce, TILE_REDUCE) || loops.reduces_by_row)
            continue;
        const Region *body = &reduce->regions[0];
        int axis = reduce_vector_axis(reduce);
        vectorized &= axis < 0;
        work += (double)dim_estimate(group_size(&loops, body->indices)) * region_work(body);
    }
    int lanes = vectorized ? target_lanes(kernel->target, ELEM_F32) : 1;
    /* Each step of a reduction waits for the last, so several vectors take theirs side by side. */
    Dim line = group_size(&loops, loops.line);
    bool waits = vectorized && !loops.reduces_by_row && op_count_nested(op, TILE_REDUCE);
    /* It takes as many vectors of floats to fill one of bytes. */
    waits |= vectorized && works_on_bytes(op);
    for (int chains = 2; waits && chains <= MOST_CHAINS && dim_is(dim_modc(line, 2 * lanes), 0);
         chains *= 2)
        lanes *= 2;
    kernel->values[LANES] = lanes;
    kernel->values[GRAIN] = lanes * (1 + (int64_t)(TASK_WORK / (work > 1 ? work : 1) / lanes));
}

/* The piece [start, start + length) of each line of one row. */
static void emit_row(const Scheduled *kernel, const Emitter *e, LoopGroups *loops, Dim row,
                     Dim start, Dim length)
{
    Map mapping = {.arena = e->scratch};
    group_bind(&mapping, loops->rows, row);
    vectorize_row_part(e, loops, &mapping);
    Nest nest = nest_begin(e->b, SHAPE(group_size(loops, loops->middle)), NULL, 0);
    group_bind(&mapping, loops->middle, nest.index.at[0]);
    for (Strip strip = strip_over(e->b, length, (int)kernel->values[LANES]); strip_next(&strip);)
        vectorize_elements(e, loops, &mapping, dim_add(start, strip.start), strip.lanes);
    nest_end(e->b, &nest, NULL, 0);
}

static void emit_image_line(const Scheduled *kernel, const Emitter *e)
{
    const Value *image = op_result(kernel->op);
    Nest pixels = nest_begin(e->b, SHAPE(value_shape(image).at[PIXEL_AXIS]), NULL, 0);
    for (Strip strip =
             strip_over(e->b, value_shape(image).at[CHANNEL_AXIS], (int)kernel->values[LANES]);
         strip_next(&strip);) {
        Index at = SHAPE(kernel->item, lanes_index(strip.lanes, strip.start), kernel->line,
                         pixels.index.at[0]);
        Value *y = vectorize_region(e, &kernel->op->regions[0], at, NULL, strip.lanes);
        vectorize_store(e, image, at, y, strip.lanes);
    }
    nest_end(e->b, &pixels, NULL, 0);
}

/* A task takes about `grain` elements: several short rows, or a piece of a long one. */
static bool lower(const Scheduled *kernel, const Emitter *e)
{
    Builder *b = e->b;
    int64_t lanes = kernel->values[LANES];
    if (lanes & (lanes - 1))
        return op_error(kernel->op, "the schedule's `lanes` must be a power of two");
    if (kernel->line) {
        emit_image_line(kernel, e);
        return true;
    }
    LoopGroups loops = group_loops(kernel->op, e->scratch);
    Dim rows = group_size(&loops, loops.rows), line = group_size(&loops, loops.line);
    Dim grain = dim_const(b->ctx, kernel->values[GRAIN]), one = dim_const(b->ctx, 1);
    Dim row_size = dim_mul(group_size(&loops, loops.middle), line);
    Dim rows_each = dim_is(rows, 1) ? one : dim_maxc(dim_div(grain, dim_maxc(row_size, 1)), 1);
    /* What belongs to a row must not run for an empty one, whose loads may have nothing to read. */
    Dim pieces = loops.reduces_by_row ? dim_minc(row_size, 1) : dim_ceil_div(line, grain);

    Index task = tasks_begin(b, SHAPE(dim_ceil_div(rows, rows_each), pieces));
    Nest nest = nest_begin(b, SHAPE(block_length(rows, rows_each, task.at[0])), NULL, 0);
    emit_row(kernel, e, &loops, dim_add(dim_mul(task.at[0], rows_each), nest.index.at[0]),
             dim_mul(task.at[1], grain),
             loops.reduces_by_row ? line : block_length(line, grain, task.at[1]));
    nest_end(b, &nest, NULL, 0);
    tasks_end(b);
    return true;
}

const ScheduleKind cpu_pointwise = {
    "pointwise",      {[LANES] = {"lanes", 1, MAX_LANES}, [GRAIN] = {"grain", 1, 1 << 30}},
    .by_lines = true, .takes = takes,
    .choose = choose, .lower = lower,
};
