/* Pad. Every mode but the constant one is a map from the result's positions to the operand's. */
#include "dialects/graph/definitions/build.h"

#include <inttypes.h>

typedef enum PadMode { PAD_CONSTANT, PAD_EDGE, PAD_REFLECT, PAD_WRAP } PadMode;

/* One axis of a Pad. Negative padding is cut off first, which leaves `kept` from `first` on. */
typedef struct Border {
    Dim before, first, kept;
} Border;

static Dim border_source(PadMode mode, Border border, Dim at)
{
    Dim position = dim_sub(at, border.before);
    if (mode == PAD_CONSTANT)
        return position;
    Dim offset = dim_sub(position, border.first), last = dim_addc(border.kept, -1);
    if (mode == PAD_EDGE)
        return dim_add(border.first, dim_min(dim_maxc(offset, 0), last));
    Dim period = dim_maxc(mode == PAD_WRAP ? border.kept : dim_mulc(last, 2), 1);
    Dim phase = dim_mod(offset, period);
    return dim_add(border.first, mode == PAD_WRAP ? phase : dim_min(phase, dim_sub(period, phase)));
}

/* Fills in the padding of an axis where it is NULL. That after the axis follows from its new size.
 */
static void settle_late_pads(Builder *b, const PadOp *op, int entry, Dim extent, Dim *before,
                             Dim *after)
{
    if (!*before) {
        Space space = size_begin(b);
        Value *given = load_entry(b, op->pads, entry, ELEM_I64);
        *before = offset_end(b, op->op, space, given, "an entry of `pads`");
    }
    if (!*after) {
        int axes = (int)value_shape(op->pads).at[0]->number / 2;
        Dim end = dim_add(extent, *before);
        Space space = size_begin(b);
        Value *size = with_size(b, ARITH_ADD, load_entry(b, op->pads, axes + entry, ELEM_I64), end);
        *after = dim_sub(size_end(b, op->op, space, size, "a padded size"), end);
    }
}

/* Gives the result's shape, and a border for each axis that has one. */
static bool read_borders(Builder *b, const PadOp *op, PadMode mode, Shape *shape, Border *borders)
{
    Sizes pads;
    Ints axes;
    *shape = value_shape(op->x);
    if (!read_entries(b, op->op, op->pads, &pads) ||
        !read_axes(b, op->op, op->axes, shape->rank, shape->rank, &axes))
        return false;
    if (pads.count != 2 * axes.count)
        return op_error(op->op, "`pads` has %d entries for %d axes", pads.count, axes.count);
    if (op->value && !dim_is(shape_count(b->ctx, value_shape(op->value)), 1))
        return op_error(op->op, "`value` must have one element, but is %s",
                        type_string(b->ctx, op->value->type));
    for (int i = 0; i < axes.count; i++) {
        Dim before = pads.at[i], after = pads.at[axes.count + i], *size = &shape->at[axes.at[i]];
        settle_late_pads(b, op, i, *size, &before, &after);
        if (dim_is(before, 0) && dim_is(after, 0))
            continue;
        Dim first = dim_maxc(dim_mulc(before, -1), 0);
        Dim kept = dim_add(dim_sub(*size, first), dim_minc(after, 0));
        borders[axes.at[i]] = (Border){before, first, kept};
        *size = dim_add(*size, dim_add(before, after));
        if (mode != PAD_CONSTANT &&
            !require_at_most(b, op->op, dim_minc(*size, 1), kept,
                             "axis %" PRId64 " has no element to repeat", axes.at[i]))
            return false;
    }
    return true;
}

Value *expand_pad(Builder *b, const PadOp *op)
{
    int mode = require_one_of(op->op, "mode", WORDS("constant", "edge", "reflect", "wrap"));
    Shape shape;
    Border borders[MAX_RANK] = {0};
    if (mode < 0 || !read_borders(b, op, mode, &shape, borders))
        return NULL;
    Space y = generate_begin(b, shape);
    Index from = y.index;
    for (int d = 0; d < from.rank; d++)
        if (borders[d].before)
            from.at[d] = border_source(mode, borders[d], from.at[d]);
    if (mode != PAD_CONSTANT)
        return generate_end(b, y, tile_load(b, op->x, from));
    Value *fill = op->value ? tile_load(b, op->value, index_new(b->ctx, value_rank(op->value)))
                            : arith_int(b, type_scalar(b->ctx, value_elem(op->x)), 0);
    return generate_end(b, y, load_padded(b, op->x, from, fill));
}
