/* Pooling over regions of images. How much a region takes in is tensor data, so each element of the
 * result is a task with loops of its own. Channels come last among the tasks, where a vector's
 * lanes share the arithmetic on coordinates. */
#include "dialects/graph/definitions/sampling.h"
#include "dialects/graph/definitions/steps.h"
#include "dialects/graph/definitions/windows.h"

#include <math.h>

/* The axes of the tasks. */
enum { REGION, FIRST_BIN, CHANNEL = 3 };
enum { MOST_SAMPLES = INT16_MAX };

typedef struct Pooling {
    const Op *op;
    Value *x;
    Space result, image;
    Index task;
    int64_t bins[2];
} Pooling;

static bool check_regions(Builder *b, const Pooling *p, int64_t columns)
{
    Shape x = value_shape(p->x), rois = value_shape(op_operand(p->op, 1));
    const char *problem =
        arena_printf(b->arena, "images of %s and regions of %s must be [N, C, H, W] and [R, %d]",
                     shape_string(b->ctx, x), shape_string(b->ctx, rois), (int)columns);
    if (x.rank != 4 || rois.rank != 2)
        return op_error(p->op, "%s", problem);
    for (int axis = 0; axis < 2; axis++)
        if (p->bins[axis] < 1 || p->bins[axis] > LARGEST_STEP)
            return op_error(p->op, "the height or width of the result is out of range");
    return require_equal(b, p->op, rois.at[1], dim_const(b->ctx, columns), "%s", problem) &&
           require_pixels(b, p->op, SHAPE(rois.at[0], x.at[1]));
}

static void pooling_begin(Builder *b, Pooling *p)
{
    Shape shape = SHAPE(value_shape(op_operand(p->op, 1)).at[0], dim_const(b->ctx, p->bins[0]),
                        dim_const(b->ctx, p->bins[1]), value_shape(p->x).at[1]);
    p->result = update_begin(b, shape);
    p->task =
        update_steps(b, p->result, arith_int(b, type_scalar(b->ctx, value_elem(p->x)), 0), shape);
}

static void image_begin(Builder *b, Pooling *p, Value *number)
{
    p->image = lookup_begin(b, arith_cast(b, number, ELEM_I64), value_shape(p->x).at[0],
                            run_time_message(p->op, "a batch index is out of range"));
}

static Value *pooling_end(Builder *b, const Pooling *p, Value *element)
{
    lookup_end(b, p->image, tile_write(b, arith_cast(b, element, value_elem(p->x)), p->task));
    const Attr *perm = attr_ints(b->ctx, (Ints){4, (int64_t[]){0, 3, 1, 2}});
    return apply(b, GRAPH_TRANSPOSE, VALUES(update_end(b, p->result)), ATTRS({"perm", perm}));
}

/* Where the region starts (0) or ends (1) along the rows (0) or columns (1), in pixels. */
static Value *region_edge(Builder *b, const Pooling *p, int end, int axis, int first_column)
{
    Index at = SHAPE(p->task.at[REGION], dim_const(b->ctx, first_column + 2 * end + 1 - axis));
    return scale_by(b, load_widened(b, op_operand(p->op, 1), at), op_float(p->op, "spatial_scale"));
}

/* The pixel that is closest to two whole positions. */
static Value *load_pixel(Builder *b, const Pooling *p, Value *row, Value *column)
{
    Shape x = value_shape(p->x);
    Space y = clamped_begin(b, p->op, row, x.at[2]), z = clamped_begin(b, p->op, column, x.at[3]);
    Index at = SHAPE(p->image.index.at[0], p->task.at[CHANNEL], y.index.at[0], z.index.at[0]);
    return lookup_end(b, y, lookup_end(b, z, load_widened(b, p->x, at)));
}

/* The samples of a bin along one axis. */
typedef struct Samples {
    Value *start, *length, *count;
} Samples;

static Samples place_samples(Builder *b, const RoiAlignOp *op, const Pooling *p, int axis)
{
    bool half_pixel = !strcmp(op->coordinate_transformation_mode, "half_pixel");
    Value *ends[2];
    for (int end = 0; end < 2; end++)
        ends[end] = with_number(b, ARITH_SUB, region_edge(b, p, end, axis, 0), half_pixel * 0.5);
    Value *length = arith_binary(b, ARITH_SUB, ends[1], ends[0]);
    length = half_pixel ? length : with_number(b, ARITH_MAX, length, 1);
    length = with_number(b, ARITH_DIV, length, (double)p->bins[axis]);
    Value *before = with_size(b, ARITH_MUL, length, p->task.at[FIRST_BIN + axis]);
    Samples samples = {arith_binary(b, ARITH_ADD, ends[0], before), .length = length};
    samples.count = op->sampling_ratio
                        ? integer(b, op->sampling_ratio)
                        : arith_cast(b, arith_unary(b, ARITH_CEIL, length), ELEM_I64);
    samples.count = arith_check(b, with_number(b, ARITH_MAX, samples.count, 0),
                                dim_const(b->ctx, MOST_SAMPLES + 1),
                                run_time_message(op->op, "a region is too large to sample"));
    return samples;
}

/* The two pixels around a sample along one axis. */
typedef struct Corners {
    Value *inside, *pixels[2], *weights[2];
} Corners;

static Corners find_corners(Builder *b, Samples samples, Dim number, Dim extent)
{
    Elem elem = value_elem(samples.start);
    Value *middle = with_number(b, ARITH_ADD, size_as(b, number, elem), 0.5);
    Value *offset = arith_binary(b, ARITH_MUL, middle, samples.length);
    offset = arith_binary(b, ARITH_DIV, offset, arith_cast(b, samples.count, elem));
    Value *x = arith_binary(b, ARITH_ADD, samples.start, offset);
    Corners corners = {.inside = is_between(b, x, -1, extent)};
    x = with_size(b, ARITH_MIN, with_number(b, ARITH_MAX, x, 0), dim_addc(extent, -1));
    for (int i = 0; i < 2; i++) {
        corners.pixels[i] = with_number(b, ARITH_ADD, arith_unary(b, ARITH_FLOOR, x), i);
        Value *distance = arith_binary(b, ARITH_SUB, x, corners.pixels[i]);
        corners.weights[i] = filter_weight(b, FILTER_LINEAR, 0, distance);
    }
    return corners;
}

/* As in ONNX Runtime, a maximum is that of the weighted corners. */
static Value *sample(Builder *b, const Pooling *p, ReduceKind kind, Corners row, Corners column)
{
    Value *total = NULL;
    for (int i = 0; i < 4; i++) {
        Value *weight = arith_binary(b, ARITH_MUL, row.weights[i / 2], column.weights[i % 2]);
        Value *pixel = load_pixel(b, p, row.pixels[i / 2], column.pixels[i % 2]);
        Value *term = arith_binary(b, ARITH_MUL, weight, pixel);
        total = total ? reduce_step(b, kind, total, term) : term;
    }
    Value *inside = arith_binary(b, ARITH_AND, row.inside, column.inside);
    return arith_select(b, inside, total, arith_float(b, total->type, 0));
}

static bool check_roi_align(Builder *b, const RoiAlignOp *op, const Pooling *p)
{
    if (op->sampling_ratio < 0 || op->sampling_ratio > MOST_SAMPLES)
        return op_error(op->op, "`sampling_ratio` must be from 0 to %d", MOST_SAMPLES);
    return require_one_of(op->op, "coordinate_transformation_mode",
                          WORDS("half_pixel", "output_half_pixel")) >= 0 &&
           check_regions(b, p, 4) &&
           require_shape(b, op->op, 2, SHAPE(value_shape(op->rois).at[0]));
}

Value *expand_roi_align(Builder *b, const RoiAlignOp *op)
{
    Pooling p = {op->op, op->x, .bins = {op->output_height, op->output_width}};
    int is_max = require_one_of(op->op, "mode", WORDS("avg", "max"));
    if (is_max < 0 || !check_roi_align(b, op, &p))
        return NULL;
    ReduceKind kind = is_max ? REDUCE_MAX : REDUCE_ADD;
    pooling_begin(b, &p);
    image_begin(b, &p, tile_load(b, op->batch_indices, SHAPE(p.task.at[REGION])));
    Samples samples[2];
    Corners corners[2];
    Loop loops[2];
    for (int axis = 0; axis < 2; axis++)
        samples[axis] = place_samples(b, op, &p, axis);
    const Type *type = samples[0].start->type;
    Value *total = arith_constant(b, type, reduce_identity(kind, type->elem));
    for (int axis = 0; axis < 2; axis++) {
        loops[axis] =
            repeat_begin(b, samples[axis].count, dim_const(b->ctx, MOST_SAMPLES), VALUES(total));
        total = loops[axis].carried;
        corners[axis] = find_corners(b, samples[axis], loops[axis].index,
                                     value_shape(op->x).at[FIRST_SPATIAL + axis]);
    }
    total = reduce_step(b, kind, total, sample(b, &p, kind, corners[0], corners[1]));
    total = repeat_end(b, loops[0], VALUES(repeat_end(b, loops[1], VALUES(total))));
    Value *count = arith_binary(b, ARITH_MUL, samples[0].count, samples[1].count);
    total = is_max ? total : arith_binary(b, ARITH_DIV, total, arith_cast(b, count, type->elem));
    Value *is_empty = with_number(b, ARITH_EQ, count, 0);
    return pooling_end(b, &p, arith_select(b, is_empty, arith_float(b, type, 0), total));
}

/* The first pixel of the bin along an axis, and how many of the image's it has. */
static void bin_pixels(Builder *b, const Pooling *p, int axis, Value **first, Value **count)
{
    Value *ends[2], *edges[2];
    for (int end = 0; end < 2; end++) {
        /* A tie goes away from 0. Twice a number, truncated, is odd just from the tie on. */
        Value *edge = region_edge(b, p, end, axis, 1);
        Value *twice = arith_cast(b, arith_cast(b, scale_by(b, edge, 2), ELEM_I32), ELEM_I64);
        ends[end] = arith_binary(b, ARITH_SUB, twice, with_number(b, ARITH_DIV, twice, 2));
    }
    Value *length = with_number(b, ARITH_ADD, arith_binary(b, ARITH_SUB, ends[1], ends[0]), 1);
    length = arith_cast(b, with_number(b, ARITH_MAX, length, 1), ELEM_F32);
    length = with_number(b, ARITH_DIV, length, (double)p->bins[axis]);
    for (int end = 0; end < 2; end++) {
        Value *edge = with_size(b, ARITH_MUL, length, dim_addc(p->task.at[FIRST_BIN + axis], end));
        edge = arith_cast(b, arith_unary(b, end ? ARITH_CEIL : ARITH_FLOOR, edge), ELEM_I64);
        edge = with_number(b, ARITH_MAX, arith_binary(b, ARITH_ADD, edge, ends[0]), 0);
        edges[end] = with_size(b, ARITH_MIN, edge, value_shape(p->x).at[FIRST_SPATIAL + axis]);
    }
    *first = edges[0];
    *count = arith_binary(b, ARITH_SUB, edges[1], edges[0]);
}

Value *expand_max_roi_pool(Builder *b, const MaxRoiPoolOp *op)
{
    Pooling p = {.op = op->op, .x = op->x};
    if (!read_list(op->op, "pooled_shape", 2, 1, p.bins) || !check_regions(b, &p, 5))
        return NULL;
    pooling_begin(b, &p);
    image_begin(b, &p, load_widened(b, op->rois, SHAPE(p.task.at[REGION], dim_const(b->ctx, 0))));
    Value *pixels[2], *counts[2];
    Loop loops[2];
    for (int axis = 0; axis < 2; axis++)
        bin_pixels(b, &p, axis, &pixels[axis], &counts[axis]);
    Value *peak = arith_float(b, type_scalar(b->ctx, widened(value_elem(op->x))), -INFINITY);
    for (int axis = 0; axis < 2; axis++) {
        Dim extent = value_shape(op->x).at[FIRST_SPATIAL + axis];
        loops[axis] = repeat_begin(b, counts[axis], extent, VALUES(peak));
        peak = loops[axis].carried;
        pixels[axis] = with_size(b, ARITH_ADD, pixels[axis], loops[axis].index);
    }
    peak = reduce_step(b, REDUCE_MAX, peak, load_pixel(b, &p, pixels[0], pixels[1]));
    peak = repeat_end(b, loops[0], VALUES(repeat_end(b, loops[1], VALUES(peak))));
    Value *is_empty = with_number(b, ARITH_LE, arith_binary(b, ARITH_MIN, counts[0], counts[1]), 0);
    return pooling_end(b, &p, arith_select(b, is_empty, arith_float(b, peak->type, 0), peak));
}
