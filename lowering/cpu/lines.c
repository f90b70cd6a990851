/* A task makes one line of a chain's last kernel. Before that it asks the kernel before for the
 * lines of the window that the ring still lacks, and so on up the chain. A thread that comes from
 * the line above finds most of the window in its ring. Any other computes all of it, which repeats
 * work of another thread, so threads claim many lines at a time. */
#include "lowering/cpu/lines.h"
#include "lowering/emit/operands.h"

#include "lowering/cpu/cpu.h"

#include <inttypes.h>

enum { MOST_WINDOW = 1 << 10, LINES_FOR_EACH_REPEATED = 16 };

bool makes_lines(const Op *kernel)
{
    const Type *type = op_result(kernel)->type;
    return is_kernel(kernel) && type->shape.rank == IMAGE_RANK &&
           type->layout.order[IMAGE_RANK - 1] == CHANNEL_AXIS &&
           type->layout.order[IMAGE_RANK - 2] == PIXEL_AXIS &&
           type->shape.at[LINE_AXIS]->high > 1 && line_bytes(op_result(kernel)) > 0;
}

int64_t line_bytes(const Value *image)
{
    Shape shape = value_shape(image);
    Dim bytes = dim_mulc(dim_mul(shape.at[CHANNEL_AXIS], shape.at[PIXEL_AXIS]),
                         elem_size(value_elem(image)));
    return dim_is_const(bytes) && bytes->number <= INT32_MAX ? bytes->number : 0;
}

/* The line that a load reads, in terms of the reader's own line; or NULL. */
static Dim line_read(const Op *reader, const Op *load)
{
    const Region *region = &reader->regions[0];
    Index at = op_index(load, "at"), own = region_index(region);
    if (!op_is(reader, TILE_CONV))
        return dim_provably_equal(at.at[ITEM_AXIS], own.at[ITEM_AXIS]) ? at.at[LINE_AXIS] : NULL;
    if (load != operand_load(region) || !operand_stride(region, CHANNEL_AXIS) ||
        !shape_provably_equal(at, own))
        return NULL;
    return conv_input_position(reader, 0, kernel_result_region(reader)->indices.at[LINE_AXIS],
                               reader->regions[ANCHOR_WEIGHTS].indices.at[LINE_AXIS]);
}

bool find_window(const Op *reader, const Value *image, Window *window)
{
    Dim own = kernel_result_region(reader)->indices.at[LINE_AXIS];
    int64_t stride = 0, first = MOST_WINDOW, last = -MOST_WINDOW;
    FOR_NESTED_OPS(load, reader) {
        if (!op_is(load, TILE_LOAD) || op_operand(load, 0) != image)
            continue;
        Dim line = line_read(reader, load), step = line ? dim_stride(line, own) : NULL;
        if (!step || !dim_is_const(step) || step->number < 1 || (stride && stride != step->number))
            return false;
        stride = step->number;
        Dim rest = dim_sub(line, dim_mul(own, step));
        if (rest->low <= -MOST_WINDOW || rest->high >= MOST_WINDOW)
            return false;
        first = rest->low < first ? rest->low : first;
        last = rest->high > last ? rest->high : last;
    }
    *window = (Window){stride, first, last - first + 1};
    return stride && window->count >= stride &&
           dim_provably_equal(value_shape(image).at[ITEM_AXIS],
                              value_shape(op_result(reader)).at[ITEM_AXIS]);
}

Op *only_reader(const Value *image)
{
    Op *reader = NULL;
    FOR_USES(use, image) {
        if (!op_is(use->user, TILE_LOAD) || (reader && reader != enclosing_kernel(use->user)))
            return NULL;
        reader = enclosing_kernel(use->user);
    }
    return reader;
}

static Op *chained_after(const Op *kernel)
{
    return op_int(kernel, "ring") ? only_reader(op_result(kernel)) : kernel->next;
}

Op *chained_before(const Op *reader)
{
    FOR_NESTED_OPS(load, reader) {
        Op *source = op_is(load, TILE_LOAD) ? op_operand(load, 0)->op : NULL;
        if (source && op_attr(source, "ring") && chained_after(source) == reader)
            return source;
    }
    return NULL;
}

static bool can_run_by_lines(const Op *kernel)
{
    const ScheduleKind *kind = kernel ? schedule_kind(kernel) : NULL;
    return kind && kind->by_lines && makes_lines(kernel) && !op_is(kernel, TILE_CONTRACT);
}

/* Whether the reader's tasks make each line of the image exactly once. */
static bool covers_once(const Op *reader, const Value *image, Window window)
{
    return window.count == 1 && !window.first && !op_attr(reader, "ring") &&
           dim_provably_equal(value_shape(image).at[LINE_AXIS],
                              value_shape(op_result(reader)).at[LINE_AXIS]);
}

bool prepare_ring(const PassContext *pass, Op *kernel)
{
    Value *image = op_result(kernel);
    int64_t lines = op_int(kernel, "ring");
    const Op *reader = chained_after(kernel);
    Window window;
    if (!can_run_by_lines(kernel) || !can_run_by_lines(reader) ||
        chained_before(reader) != kernel || !find_window(reader, image, &window))
        return op_error(kernel, "a `ring` needs one reader that passes over its lines in order; "
                                "both must make channels-last images on a CPU");
    if (!lines)
        return covers_once(reader, image, window) ||
               op_error(kernel, "with a `ring` of 0, the next kernel must read line for line, and "
                                "have no ring itself");
    if (lines < window.count || lines > MOST_WINDOW)
        return op_error(kernel, "its `ring` must have from %" PRId64 " to %d lines", window.count,
                        MOST_WINDOW);
    Shape ring = value_shape(image);
    ring.at[ITEM_AXIS] = dim_const(pass->ctx, 1);
    ring.at[LINE_AXIS] = dim_const(pass->ctx, lines);
    image->type = type_in_ring(pass->ctx, image->type, ring);
    return true;
}

typedef struct Link {
    Scheduled kernel;
    const ScheduleKind *kind;
    Window window; /* on the link before */
} Link;

/* `resumes` is 1 if this thread's last line of the link was the one above, and otherwise 0. */
static bool emit_line(const Emitter *e, Link *link, int links_before, Dim item, Dim line,
                      Dim resumes)
{
    Builder *b = e->b;
    bool fine = true;
    if (links_before) {
        Window window = link->window;
        int64_t kept = window.count - window.stride;
        Dim height = value_shape(op_result(link[1].kernel.op)).at[LINE_AXIS];
        Nest nest = nest_begin(b, SHAPE(dim_const(b->ctx, window.count)), NULL, 0);
        Dim step = nest.index.at[0];
        Dim wanted = dim_addc(dim_add(dim_mulc(line, window.stride), step), window.first);
        Op *lacking = when_begin(
            b, SHAPE(wanted, dim_below(wanted, height), dim_sub(step, dim_mulc(resumes, kept))));
        Loop named = let_begin(b, arith_index(b, wanted), height, 0);
        fine = emit_line(e, link + 1, links_before - 1, item, named.index,
                         dim_min(dim_minc(named.index, 1), dim_add(resumes, step)));
        for_end(b, named, NO_VALUES);
        when_end(b, lacking);
        nest_end(b, &nest, NULL, 0);
    }
    link->kernel.item = item;
    link->kernel.line = line;
    return fine && link->kind->lower(&link->kernel, e);
}

/* Enough tasks that the lines which their thread repeats are a small part of its work. */
static int64_t least_claim(const Link *links, int count)
{
    int64_t claim = 1, lines_a_task = 1;
    for (int i = 0; i + 1 < count; i++) {
        Window window = links[i].window;
        lines_a_task *= window.stride;
        claim += LINES_FOR_EACH_REPEATED * (window.count - window.stride) / lines_a_task;
    }
    return claim;
}

/* Moves out the constants that the kernels have packed, and adds up their stack. */
static bool finish_tasks(const Op *last, Op *parallel)
{
    int64_t bytes = 0;
    for (Op *op = parallel, *next; op; op = next) {
        next = op_walk(op, parallel);
        if (op_is(op, LOOP_STACK))
            bytes += type_bytes(op->ctx, op_result(op)->type)->number;
        if (op_is(op, BUILTIN_CONSTANT))
            op_move(op, parallel->parent, parallel);
    }
    return check_stack(last, bytes);
}

bool lower_chain(const PassContext *pass, Op *last, const Emitter *e, Map *buffers)
{
    Builder *b = e->b;
    Link links[MOST_CHAINED]; /* from the last on */
    int count = 0;
    for (Op *op = last; op; op = chained_before(op), count++) {
        if (count == MOST_CHAINED)
            return op_error(last, "a chain of rings has at most %d kernels", MOST_CHAINED);
        links[count].kind = schedule_read(pass, op, &links[count].kernel);
        if (count)
            find_window(links[count - 1].kernel.op, op_result(op), &links[count - 1].window);
    }

    Shape result = value_shape(op_result(last));
    Shape lines = SHAPE(result.at[ITEM_AXIS], result.at[LINE_AXIS]);
    Dim total = shape_count(b->ctx, lines);
    Loop tasks = parallel_begin(b, total);
    op_set_attr(tasks.op, "claim", attr_dim(dim_const(b->ctx, least_claim(links, count))));
    Value *first =
        build_value(b, LOOP_FIRST_TASK, type_scalar(b->ctx, ELEM_I64), NO_VALUES, NO_ATTRS);
    Dim done = dim_maxc(dim_sub(tasks.index, let_begin(b, first, total, 0).index), 0);
    Index at = name_coordinates(b, tasks.index, lines);

    for (int i = 1; i < count; i++) {
        const Value *image = op_result(links[i].kernel.op);
        if (image->type->wraps)
            map_put(buffers, image,
                    loop_stack(b, value_elem(image),
                               shape_count(b->ctx, image->type->whole->shape)->number));
    }
    Dim resumes = dim_minc(dim_min(done, at.at[1]), 1);
    if (!emit_line(e, links, count - 1, at.at[0], at.at[1], resumes))
        return false;
    tasks_end(b);
    return finish_tasks(last, tasks.op);
}
