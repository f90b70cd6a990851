/* The index arithmetic that makes contractions and convolutions alike. */
#include "lowering/emit/product_view.h"

#include "ir/typical_size.h"
#include "lowering/emit/operands.h"

ProductView product_view(const Op *anchor)
{
    Context *ctx = anchor->ctx;
    const Region *weights = &anchor->regions[ANCHOR_WEIGHTS];
    Shape result = value_shape(op_result(anchor)), w = region_extents(weights);
    Dim one = dim_const(ctx, 1);
    int last = result.rank - 1;
    ProductView view = {.op = anchor,
                        .group_axes = result,
                        .row_axes = result,
                        .origin = index_new(ctx, result.rank)};
    if (op_is(anchor, TILE_CONV)) {
        view.groups = dim_const(ctx, op_int(anchor, "groups"));
        view.columns = dim_div(result.at[1], view.groups);
        view.taps = shape_slice(w, 2, w.rank);
        view.input_depth_axis = view.weight_depth_axis = 1;
        view.row_axes.at[1] = one;
    } else {
        for (int d = 0; d <= last; d++) {
            bool in_group = d < last - 1 && region_uses_axis(weights, d);
            view.group_axes.at[d] = in_group ? result.at[d] : one;
            view.row_axes.at[d] = in_group || d == last ? one : result.at[d];
        }
        view.groups = shape_count(ctx, view.group_axes);
        view.columns = result.at[last];
        view.input_depth_axis = view.weight_column_axis = last;
        view.weight_depth_axis = last - 1;
    }
    view.depth = w.at[view.weight_depth_axis];
    view.rows = shape_count(ctx, view.row_axes);
    return view;
}

ProductView product_view_of_line(const Op *conv, Dim item, Dim line)
{
    ProductView view = product_view(conv);
    view.row_axes.at[0] = view.row_axes.at[2] = dim_const(conv->ctx, 1);
    view.rows = view.row_axes.at[3];
    view.origin.at[0] = item;
    view.origin.at[2] = line;
    return view;
}

void product_view_join_taps(ProductView *view)
{
    int last = view->taps.rank - 1;
    if (last < 0 || !dim_is(view->groups, 1) || op_ints(view->op, "dilations").at[last] != 1)
        return;
    view->channels = view->depth;
    view->depth = dim_mul(view->depth, view->taps.at[last]);
    view->taps.at[last] = dim_const(view->op->ctx, 1);
}

bool product_can_pack(const ProductView *view)
{
    Shape sizes = shape_concat(SHAPE(view->groups, view->columns, view->depth), view->taps);
    return shape_is_static(sizes) && view->depth->number > 0 &&
           operand_is_constant(&view->op->regions[ANCHOR_WEIGHTS]);
}

/* Without typical values, a symbolic batch is taken to be 1, and all other symbolic sizes to make
 * an image or a short sequence. */
int64_t product_typical_rows(const ProductView *view)
{
    enum { SHORT_SEQUENCE = 128 };
    if (op_is(view->op, TILE_CONV) && view->taps.rank == 2)
        return images_estimate(view->op->ctx, view->row_axes);
    Dim known = dim_const(view->op->ctx, 1);
    for (int d = 0; d < view->row_axes.rank; d++)
        if (dim_is_foreseen(view->row_axes.at[d]))
            known = dim_mul(known, view->row_axes.at[d]);
    return dim_estimate(dim_maxc(known, dim_is_foreseen(view->rows) ? 1 : SHORT_SEQUENCE));
}

Index product_result_index(const ProductView *view, Dim group, Dim row, Dim column)
{
    Index at = index_delinearize(row, view->row_axes);
    if (op_is(view->op, TILE_CONV)) {
        for (int d = 0; d < at.rank; d++)
            at.at[d] = dim_add(at.at[d], view->origin.at[d]);
        at.at[1] = dim_add(dim_mul(group, view->columns), column);
        return at;
    }
    Index batch = index_delinearize(group, view->group_axes);
    for (int d = 0; d < at.rank; d++)
        at.at[d] = d == at.rank - 1 ? column : dim_add(at.at[d], batch.at[d]);
    return at;
}

Index product_input_at(const ProductView *view, Index result, Dim group, Index tap, Dim c)
{
    if (!op_is(view->op, TILE_CONV)) {
        result.at[result.rank - 1] = c;
        return result;
    }
    result.at[1] = dim_add(dim_mul(group, view->depth), c);
    for (int d = 0; d < tap.rank; d++)
        result.at[d + 2] = conv_input_position(view->op, d, result.at[d + 2], tap.at[d]);
    return result;
}

Index product_input_index(const ProductView *view, Dim group, Dim row, Index tap, Dim c)
{
    return product_input_at(view, product_result_index(view, group, row, c), group, tap, c);
}

Index product_weight_index(const ProductView *view, Dim group, Dim column, Index tap, Dim c)
{
    if (view->channels) {
        tap.at[tap.rank - 1] = dim_div(c, view->channels);
        c = dim_mod(c, view->channels);
    }
    if (op_is(view->op, TILE_CONV))
        return shape_concat(SHAPE(dim_add(dim_mul(group, view->columns), column), c), tap);
    Index at = index_delinearize(group, view->group_axes);
    at.at[view->weight_depth_axis] = c;
    at.at[view->weight_column_axis] = column;
    return at;
}
