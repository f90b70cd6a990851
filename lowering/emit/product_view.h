/* A contraction or a convolution seen as a plain matrix product:
 *
 *     y[group, row, column] = sum over taps and c of
 *                             x[group, row, taps, c] * w[group, taps, c, column]
 *
 * Every axis of the result that the weights do not depend on is part of the row, so a batch, or all
 * the pixels of an image, make one tall matrix. No input is rearranged for that: rows are pointers.
 */
#ifndef GOPT_LOWERING_EMIT_PRODUCT_VIEW_H
#define GOPT_LOWERING_EMIT_PRODUCT_VIEW_H

#include "lowering/kernel.h"

typedef struct ProductView {
    const Op *op;
    Dim groups, rows, columns, depth;
    Shape taps;
    /* The axes of `c` in the input's region, and of `c` and the column in the weights'. */
    int input_depth_axis, weight_depth_axis, weight_column_axis;

    /* The result's extents, with 1 on the axes that are no part of the group, or the row. */
    Shape group_axes, row_axes;
    Index origin; /* of row 0 */
    Dim channels; /* of one tap, if several are joined; else NULL */
} ProductView;

ProductView product_view(const Op *anchor);
/* Only one line of one image, of a convolution in two dimensions. */
ProductView product_view_of_line(const Op *conv, Dim item, Dim line);
/* Takes the taps along a convolution's last axis as more depth, if they read neighbouring pixels.
 * That suits an input whose pixels lie end to end, with no padding. */
void product_view_join_taps(ProductView *view);

/* Whether the compiler can rearrange the weights. */
bool product_can_pack(const ProductView *view);
/* The number of rows to tune for. */
int64_t product_typical_rows(const ProductView *view);

Index product_result_index(const ProductView *view, Dim group, Dim row, Dim column);
/* For a convolution it may lie in the padding. */
Index product_input_index(const ProductView *view, Dim group, Dim row, Index tap, Dim c);
/* The same for the row that has that index in the result. */
Index product_input_at(const ProductView *view, Index result, Dim group, Index tap, Dim c);
Index product_weight_index(const ProductView *view, Dim group, Dim column, Index tap, Dim c);

#endif
