/* Operators that lay windows onto a larger image and add up where they overlap. Both are written
 * from the side of the result: element `o` takes tap `k` of window `i` if
 * o + pad = i * stride + k * dilation. */
#include "dialects/graph/definitions/windows.h"

#include <inttypes.h>

enum { FEW_PHASES = 8 };

typedef struct Overlap {
    int rank;
    int64_t strides[MAX_RANK], dilations[MAX_RANK], pads[2 * MAX_RANK];
    Shape taps, before, image;
} Overlap;

static bool read_overlap(Builder *b, const Op *op, Shape taps, Overlap *o)
{
    *o = (Overlap){.rank = taps.rank, .taps = taps};
    for (int d = 0; d < taps.rank; d++)
        if (!require_at_most(b, op, dim_const(b->ctx, 1), taps.at[d], "a window of %s is empty",
                             shape_string(b->ctx, taps)))
            return false;
    return read_list(op, "strides", o->rank, 1, o->strides) &&
           read_list(op, "dilations", o->rank, 1, o->dilations) &&
           read_list(op, "pads", 2 * o->rank, 0, o->pads);
}

/* From a window's first tap to its last. */
static Dim last_tap(const Overlap *o, int axis)
{
    return dim_mulc(dim_addc(o->taps.at[axis], -1), o->dilations[axis]);
}

static bool check_conv_transpose(Builder *b, const ConvTransposeOp *op)
{
    Shape x = value_shape(op->x), w = value_shape(op->w);
    const char *problem =
        arena_printf(b->arena, "an input of %s does not fit weights of %s with `group` %" PRId64,
                     shape_string(b->ctx, x), shape_string(b->ctx, w), op->group);
    if (x.rank != w.rank || x.rank <= FIRST_SPATIAL || op->group < 1)
        return op_error(op->op, "%s", problem);
    if (!require_few_axes(op->op, x.rank - FIRST_SPATIAL))
        return false;
    Shape taps = shape_slice(w, FIRST_SPATIAL, w.rank);
    if (!shape_is_static(taps) || shape_count(b->ctx, taps)->high > LARGEST_STEP)
        return op_unsupported(op->op, "weights of %s must have a fixed window of at most %d taps",
                              shape_string(b->ctx, w), LARGEST_STEP);
    if (op->kernel_shape.count && op_attr(op->op, "kernel_shape") != attr_dims(b->ctx, taps))
        return op_error(op->op, "`kernel_shape` does not agree with weights of %s",
                        shape_string(b->ctx, w));
    if (!require_equal(b, op->op, x.at[1], w.at[0], "%s", problem) ||
        !require_equal(b, op->op, dim_modc(w.at[0], op->group), dim_const(b->ctx, 0), "%s",
                       problem))
        return false;
    if (!op->b)
        return true;
    problem = arena_printf(b->arena, "a bias of %s does not fit weights of %s",
                           shape_string(b->ctx, value_shape(op->b)), shape_string(b->ctx, w));
    return require_same_shape(b, op->op, value_shape(op->b), SHAPE(dim_mulc(w.at[1], op->group)),
                              problem);
}

/* Works out the result's size and the padding before it, each from the other. */
static bool place_image(Builder *b, const ConvTransposeOp *op, Overlap *o)
{
    int mode = read_auto_pad(op->op);
    int64_t extra[MAX_RANK], wanted[MAX_RANK];
    int skipped = op->output_shape.count == FIRST_SPATIAL + o->rank ? FIRST_SPATIAL : 0;
    if (mode < 0 || !read_list(op->op, "output_padding", o->rank, 0, extra) ||
        !read_list(op->op, "output_shape", skipped + o->rank, 0, wanted))
        return false;
    for (int d = 0; d < o->rank; d++) {
        Dim windows = value_shape(op->x).at[FIRST_SPATIAL + d];
        Dim last = dim_add(dim_mulc(dim_addc(windows, -1), o->strides[d]), last_tap(o, d));
        Dim full = dim_addc(last, 1 + extra[d]);
        if (op->output_shape.count || mode >= PAD_SAME_UPPER) {
            Dim size = op->output_shape.count ? dim_const(b->ctx, wanted[skipped + d])
                                              : dim_mulc(windows, o->strides[d]);
            Dim total = dim_maxc(dim_sub(full, size), 0);
            shape_append(&o->before, dim_divc(dim_addc(total, mode != PAD_SAME_UPPER), 2));
            shape_append(&o->image, size);
        } else {
            shape_append(&o->before, dim_const(b->ctx, mode == PAD_VALID ? 0 : o->pads[d]));
            int64_t total = mode == PAD_VALID ? 0 : o->pads[d] + o->pads[o->rank + d];
            shape_append(&o->image, dim_addc(full, -total));
        }
    }
    return true;
}

/* The results whose positions leave the same remainders by the strides are a phase, and each phase
 * is an ordinary convolution of the input. This is the geometry of those. */
typedef struct Phases {
    Shape counts, taps;
    int64_t dilations[MOST_SPATIAL], pads[2 * MOST_SPATIAL];
} Phases;

static Phases phases_of(Context *ctx, const Overlap *o)
{
    Phases p = {0};
    for (int d = 0; d < o->rank; d++) {
        int64_t stride = o->strides[d], span = last_tap(o, d)->number / stride;
        p.dilations[d] = o->dilations[d] % stride ? 1 : o->dilations[d] / stride;
        p.pads[d] = p.pads[o->rank + d] = span;
        shape_append(&p.counts, dim_const(ctx, stride));
        shape_append(&p.taps, dim_const(ctx, span / p.dilations[d] + 1));
    }
    return p;
}

/* [channel out * phase, channel in, tap...], with zeros where a phase has fewer taps than others.
 */
static Value *phase_weights(Builder *b, const ConvTransposeOp *op, const Overlap *o,
                            const Phases *p)
{
    Shape w = value_shape(op->w);
    Shape rows = shape_concat(SHAPE(dim_const(b->ctx, op->group), w.at[1]), p->counts);
    Dim inputs = dim_divc(w.at[0], op->group);
    Space y = generate_begin(b, shape_concat(SHAPE(shape_count(b->ctx, rows), inputs), p->taps));
    Index row = index_delinearize(y.index.at[0], rows);
    Index from = SHAPE(dim_add(dim_mul(row.at[0], inputs), y.index.at[1]), row.at[1]);
    Shape on_tap = {0};
    for (int d = 0; d < o->rank; d++) {
        Dim tap = dim_mulc(y.index.at[FIRST_SPATIAL + d], p->dilations[d]);
        Dim windows_back = dim_sub(dim_const(b->ctx, p->pads[d]), tap);
        Dim offset = dim_add(dim_mulc(windows_back, o->strides[d]), row.at[FIRST_SPATIAL + d]);
        shape_append(&from, dim_divc(offset, o->dilations[d]));
        shape_append(&on_tap, dim_mulc(dim_modc(offset, o->dilations[d]), -1));
    }
    Value *zero = arith_int(b, type_scalar(b->ctx, value_elem(op->w)), 0);
    Op *choice = choice_begin(b, on_tap);
    choice_else(b, choice, load_padded(b, op->w, from, zero));
    Value *weight = choice_end(b, choice, zero);
    return generate_end(b, y, arith_cast(b, weight, widened(value_elem(weight))));
}

static Value *repeat_channels(Builder *b, Value *x, Dim copies)
{
    Shape shape = value_shape(x);
    shape.at[1] = dim_mul(shape.at[1], copies);
    Space y = generate_begin(b, shape);
    Index from = y.index;
    from.at[1] = dim_div(from.at[1], copies);
    return generate_end(b, y, tile_load(b, x, from));
}

/* One convolution gives all phases as channels, and the result interleaves them. */
Value *expand_conv_transpose(Builder *b, const ConvTransposeOp *op)
{
    Shape w = value_shape(op->w);
    Overlap o;
    if (!check_conv_transpose(b, op) ||
        !read_overlap(b, op->op, shape_slice(w, FIRST_SPATIAL, w.rank), &o) ||
        !place_image(b, op, &o))
        return NULL;
    Phases p = phases_of(b->ctx, &o);
    Value *weights = phase_weights(b, op, &o, &p);
    Value *x = apply_cast(b, op->x, value_elem(weights));
    /* The few phases of one channel would fill little of a product's tile. With a copy of the
     * channel for each, the convolution is depthwise. */
    Dim group = dim_const(b->ctx, op->group), phases = shape_count(b->ctx, p.counts);
    if (x && w.at[0] == group && dim_is(w.at[1], 1) && phases->high <= FEW_PHASES) {
        x = repeat_channels(b, x, phases);
        group = dim_mul(group, phases);
    }
    Value *sums = apply(b, GRAPH_CONV, VALUES(x, weights),
                        ATTRS({"dilations", attr_ints(b->ctx, (Ints){o.rank, p.dilations})},
                              {"pads", attr_ints(b->ctx, (Ints){2 * o.rank, p.pads})},
                              {"group", attr_dim(group)}));
    if (!sums)
        return NULL;
    Shape planes = SHAPE(value_shape(x).at[0], dim_mulc(w.at[1], op->group));
    Space y = generate_begin(b, shape_concat(planes, o.image));
    Index from = y.index;
    for (int d = 0; d < o.rank; d++) {
        Dim position = dim_add(y.index.at[FIRST_SPATIAL + d], o.before.at[d]);
        from.at[1] = dim_add(dim_mulc(from.at[1], o.strides[d]), dim_modc(position, o.strides[d]));
        from.at[FIRST_SPATIAL + d] = dim_divc(position, o.strides[d]);
    }
    Value *sum = load_padded(b, sums, from, arith_int(b, type_scalar(b->ctx, value_elem(x)), 0));
    if (op->b)
        sum = arith_binary(b, ARITH_ADD, sum, load_widened(b, op->b, SHAPE(y.index.at[1])));
    return generate_end(b, y, arith_cast(b, sum, value_elem(op->x)));
}

/* Gives the number of windows along each axis. */
static bool read_columns(Builder *b, const Col2ImOp *op, Overlap *o, Shape *windows)
{
    Shape x = value_shape(op->x), image, block;
    if (!read_shape(b, op->op, op->image_shape, &image) ||
        !read_shape(b, op->op, op->block_shape, &block) ||
        !require_result_rank(op->op, FIRST_SPATIAL + image.rank) ||
        !read_overlap(b, op->op, block, o))
        return false;
    const char *problem = arena_printf(
        b->arena, "%s does not hold the blocks of %s in an image of %s", shape_string(b->ctx, x),
        shape_string(b->ctx, block), shape_string(b->ctx, image));
    if (x.rank != 3 || block.rank != image.rank || !image.rank)
        return op_error(op->op, "%s", problem);
    o->image = image;
    Dim zero = dim_const(b->ctx, 0);
    for (int d = 0; d < o->rank; d++) {
        Dim last = dim_addc(image.at[d], o->pads[d] + o->pads[o->rank + d] - 1);
        shape_append(windows, dim_addc(dim_divc(dim_sub(last, last_tap(o, d)), o->strides[d]), 1));
        if (!require_at_most(b, op->op, zero, windows->at[d], "%s", problem))
            return false;
    }
    return require_equal(b, op->op, dim_mod(x.at[1], shape_count(b->ctx, block)), zero, "%s",
                         problem) &&
           require_equal(b, op->op, x.at[2], shape_count(b->ctx, *windows), "%s", problem);
}

Value *expand_col2im(Builder *b, const Col2ImOp *op)
{
    Overlap o = {0};
    Shape x = value_shape(op->x), windows = {0};
    if (!read_columns(b, op, &o, &windows))
        return NULL;
    Dim block = shape_count(b->ctx, o.taps);
    Space y = generate_begin(b, shape_concat(SHAPE(x.at[0], dim_div(x.at[1], block)), o.image));
    Space taps = reduce_begin(b, REDUCE_ADD, o.taps);
    Elem sum = value_elem(op->x) == ELEM_BOOL ? ELEM_I32 : widened(value_elem(op->x));
    Value *zero = arith_int(b, type_scalar(b->ctx, sum), 0);
    Op *choices[MAX_RANK];
    Index window = {0};
    for (int d = 0; d < o.rank; d++) {
        Dim position = dim_addc(y.index.at[FIRST_SPATIAL + d], o.pads[d]);
        Dim start = dim_sub(position, dim_mulc(taps.index.at[d], o.dilations[d]));
        shape_append(&window, dim_divc(start, o.strides[d]));
        choices[d] = choice_begin(b, SHAPE(start, dim_mulc(dim_modc(start, o.strides[d]), -1),
                                           dim_below(window.at[d], windows.at[d])));
    }
    Dim row = dim_add(dim_mul(y.index.at[1], block), index_linearize(b->ctx, taps.index, o.taps));
    Index from = SHAPE(y.index.at[0], row, index_linearize(b->ctx, window, windows));
    Value *term = arith_cast(b, tile_load(b, op->x, from), sum);
    for (int d = o.rank - 1; d >= 0; d--) {
        choice_else(b, choices[d], term);
        term = choice_end(b, choices[d], zero);
    }
    return generate_end(b, y, arith_cast(b, reduce_end(b, taps, term), value_elem(op->x)));
}
