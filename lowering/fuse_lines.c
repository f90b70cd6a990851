/* A depthwise convolution or a pooling does little with each element, so on a large image it waits
 * for memory. Chained to the convolutions around it, it finds its lines in the cache, and the
 * images between them are never stored. That makes one launch of an inverted residual block.
 *
 * The mean of a squeeze-and-excite block is cut in two, so that the sums of the lines can join the
 * chain that makes the image. */
#include "lowering/fuse.h"
#include "lowering/passes.h"

#include "ir/remark.h"
#include "ir/steps.h"
#include "lowering/cpu/byte_tile.h"
#include "lowering/cpu/cpu.h"
#include "lowering/cpu/lines.h"
#include "lowering/emit/operands.h"
#include "lowering/join.h"

enum {
    LEAST_IMAGE_BYTES = 512 << 10, /* smaller ones stay near the core anyway */
    MOST_WEIGHTS = 32 << 10,       /* every line reads them all */
    FEWEST_PIXELS = 24,            /* of a line, for whole register tiles */
};

/* Once an image is made line by line, any size is worth passing on. */
static bool is_worth_chaining(const Op *kernel)
{
    const Value *image = op_result(kernel);
    bool large = images_estimate(kernel->ctx, value_shape(image)) >=
                 LEAST_IMAGE_BYTES / elem_size(value_elem(image));
    return (large || chained_before(kernel)) &&
           value_shape(image).at[PIXEL_AXIS]->number >= FEWEST_PIXELS;
}

/* The kind of an open kernel that would lose nothing by running a line at a time, or NULL. */
static const ScheduleKind *kind_by_lines(PassContext *pass, Op *op)
{
    if (!is_open_kernel(op) || !makes_lines(op))
        return NULL;
    const ScheduleKind *kind = schedule_foreseen(pass, op);
    if (op_is(op, TILE_GENERATE)) {
        Map depths = {.arena = pass->scratch};
        bool pools = reduction_depth(op, &depths) == kernel_loops(op).rank;
        return pools && kind == &cpu_pointwise ? kind : NULL;
    }
    if (!op_is(op, TILE_CONV) || !kind || !kind->by_lines)
        return NULL;
    const Region *weights = &op->regions[ANCHOR_WEIGHTS];
    return dim_estimate(shape_count(pass->ctx, region_extents(weights))) <= MOST_WEIGHTS ? kind
                                                                                         : NULL;
}

/* Whether the reader's schedule will read the image where it lies. */
static bool reads_in_place(const Op *reader, const ScheduleKind *kind)
{
    return !op_is(reader, TILE_CONV) ||
           (operand_is_contiguous(&reader->regions[ANCHOR_INPUT], CHANNEL_AXIS) &&
            (kind != &cpu_product ||
             (!conv_reads_padding(reader) &&
              !(is_byte_product(reader) && byte_tile_needs_joined_taps(reader)))));
}

/* Whether the chain that ends in `kernel` can go on with a ring of `window`. Lines that are
 * repeated for two windows would add up to too many. */
static bool chain_has_room(const Op *kernel, Window window)
{
    int64_t bytes = window.count * line_bytes(op_result(kernel));
    int kernels = 2, overlaps = window.count > window.stride;
    for (const Op *before; (before = chained_before(kernel)); kernel = before, kernels++) {
        if (!op_int(before, "ring") || !find_window(kernel, op_result(before), &window))
            return false;
        bytes += window.count * line_bytes(op_result(before));
        overlaps += window.count > window.stride;
    }
    return bytes <= MOST_RING_BYTES && kernels <= MOST_CHAINED && overlaps <= 1;
}

/* Why `op` cannot pass its lines to `reader`, or NULL. */
static const char *obstacle(PassContext *pass, Op *op, const ScheduleKind *kind, Op *reader,
                            Window *window)
{
    if (!reader)
        return "its image has several readers, or is an output";
    const ScheduleKind *next = kind_by_lines(pass, reader);
    if (!next)
        return "its reader cannot run a line at a time, or has too many weights";
    if (kind == &cpu_product && next == &cpu_product)
        return "two products gain nothing by it";
    if (chained_before(reader))
        return "its reader is in another chain";
    if (!reads_in_place(reader, next) || !find_window(reader, op_result(op), window))
        return "its reader needs the whole image";
    return chain_has_room(op, *window) ? NULL : "the chain would outgrow the cache";
}

static bool chain_to_reader(PassContext *pass, Op *op, const ScheduleKind *kind)
{
    Op *reader = only_reader(op_result(op));
    Window window = {0};
    const char *why = obstacle(pass, op, kind, reader, &window), *name = pass_fuse_lines.name;
    if (why)
        REMARK(REMARK_MISSED, name, op, "the image of %s is stored: %s", op_place(op), why);
    if (why || !change_allowed(pass, op))
        return false;
    REMARK(REMARK_DONE, name, op, "%s is chained to %s, line by line", op_place(op),
           op_place(reader));
    op_set_attr(op, "ring", attr_int(pass->ctx, window.count));
    return true;
}

/* The reduction that adds up a whole plane of the image with this load alone, or NULL. */
static Op *sum_of_plane(const Op *load)
{
    Op *sum = op_is(load, TILE_LOAD) ? op_parent(load) : NULL;
    if (!op_is(sum, TILE_REDUCE) || reduce_kind(sum) != REDUCE_ADD ||
        region_plain_load(&sum->regions[0]) != load || !is_open_kernel(enclosing_kernel(sum)))
        return NULL;
    Index at = op_index(load, "at"), over = sum->regions[0].indices;
    Shape plane = shape_slice(value_shape(op_operand(load, 0)), LINE_AXIS, IMAGE_RANK);
    return shape_provably_equal(region_extents(&sum->regions[0]), plane) &&
                   at.at[LINE_AXIS] == over.at[0] && at.at[PIXEL_AXIS] == over.at[1] &&
                   !index_uses(shape_slice(at, 0, LINE_AXIS), over.at[0]) &&
                   !index_uses(shape_slice(at, 0, LINE_AXIS), over.at[1])
               ? sum
               : NULL;
}

static Value *build_line_sums(Builder *b, Value *image)
{
    Shape shape = value_shape(image);
    shape.at[PIXEL_AXIS] = dim_const(b->ctx, 1);
    Space sums = generate_begin(b, shape);
    Space pixels = reduce_begin(b, REDUCE_ADD, SHAPE(value_shape(image).at[PIXEL_AXIS]));
    Index at = sums.index;
    at.at[PIXEL_AXIS] = pixels.index.at[0];
    Value *y = generate_end(b, sums, reduce_end(b, pixels, tile_load(b, image, at)));
    y->type = type_with_layout(b->ctx, y->type, image->type->layout);
    return y;
}

static void chain_to_line_sums(PassContext *pass, Op *op)
{
    Op *sum = NULL;
    FOR_USES(use, op_result(op))
        sum = sum ? sum : sum_of_plane(use->user);
    if (!sum || !chain_has_room(op, (Window){0}) || !change_allowed(pass, op))
        return;
    Builder b = pass_builder(pass, op->next);
    b.loc = enclosing_kernel(sum)->loc;
    Value *line_sums = build_line_sums(&b, op_result(op));
    op_set_attr(op, "ring", attr_int(pass->ctx, 0));

    b = pass_builder(pass, sum);
    Index at = op_index(region_plain_load(&sum->regions[0]), "at");
    Space lines = reduce_begin(&b, REDUCE_ADD, SHAPE(value_shape(line_sums).at[LINE_AXIS]));
    at.at[LINE_AXIS] = lines.index.at[0];
    at.at[PIXEL_AXIS] = dim_const(pass->ctx, 0);
    op_replace(sum, reduce_end(&b, lines, tile_load(&b, line_sums, at)));
}

static bool run(PassContext *pass, Op *func)
{
    const Target *target = module_target(pass->module);
    if (!target || target->arch == ARCH_NVPTX || has_late_sizes(func))
        return target;
    FOR_OPS(op, &func->regions[0]) {
        const ScheduleKind *kind = kind_by_lines(pass, op);
        if (kind && !op_attr(op, "ring") && is_worth_chaining(op) &&
            !chain_to_reader(pass, op, kind))
            chain_to_line_sums(pass, op);
    }
    return true;
}

const Pass pass_fuse_lines = {
    "fuse-lines", "Run convolutions and poolings of large images together, line by line", AT_TILE,
    .run = run};
