/* The schedule of a matrix product by two levels of Strassen's algorithm: 49 products of a 64th of
 * the size. A patch is four neighbouring rows, each cut into four parts; a panel of the weights is
 * four register tiles wide.
 *
 * It mixes the rows of a patch, so a large row spoils the small ones beside it. Hence it is only
 * for -Ofast, and a patch never holds rows of two items of a batch. */
#include "lowering/cpu/bilinear.h"
#include "lowering/cpu/codes.h"
#include "lowering/emit/interleave.h"
#include "lowering/emit/operands.h"
#include "lowering/emit/product_view.h"

enum { SIDE = 4, POINTS = 49 };

/* In the time of one multiply-add of one lane: reading a weight, and transforming an element. */
static const double weight_cost = 16, transform_cost = 12;

/* The items of the batch, which is the first axis of the model's inputs. NULL if the product's rows
 * cannot be told apart by item. */
static Dim batch_of(const Op *kernel)
{
    const Op *func = kernel;
    while (!op_is(func, BUILTIN_FUNC))
        func = op_parent(func);
    Shape result = value_shape(op_result(kernel));
    Dim batch = dim_const(kernel->ctx, 1);
    for (int i = 0; i < func->regions[0].arg_count; i++) {
        Shape input = value_shape(&func->regions[0].args[i]);
        if (input.rank > 1 && !dim_is(input.at[0], 1))
            batch = input.at[0];
    }
    return dim_is(batch, 1) || (result.rank > 2 && result.at[0] == batch) ? batch : NULL;
}

/* Any schedule that is given is honoured, but it keeps items apart only where they are known. */
static Shape item_rows(const ProductView *view)
{
    Dim batch = batch_of(view->op);
    if (!batch || dim_is(batch, 1))
        return SHAPE(dim_const(view->op->ctx, 1), view->rows);
    return SHAPE(view->row_axes.at[0],
                 shape_count(view->op->ctx, shape_slice(view->row_axes, 1, view->row_axes.rank)));
}

static bool takes(const Op *kernel)
{
    if (!is_matrix_product(kernel) || sums_elem(kernel) != ELEM_F32)
        return false;
    ProductView view = product_view(kernel);
    return product_can_pack(&view) && dim_is(view.groups, 1) && view.depth->number % SIDE == 0 &&
           dim_is(shape_count(kernel->ctx, view.taps), 1) &&
           (op_is(kernel, TILE_CONTRACT) || !conv_reads_padding(kernel));
}

static BilinearShape shape_of(const Op *kernel)
{
    ProductView view = product_view(kernel);
    Shape rows = item_rows(&view);
    return (BilinearShape){POINTS, dim_mul(rows.at[0], dim_ceil_divc(rows.at[1], SIDE)),
                           view.depth->number / SIDE, dim_ceil_divc(view.columns, SIDE)->number,
                           .typical_patches = (double)product_typical_rows(&view) / SIDE};
}

static bool pays(const Scheduled *kernel)
{
    if (!kernel->options->fast || !batch_of(kernel->op))
        return false;
    ProductView view = product_view(kernel->op);
    NarrowWeights narrow;
    if (codes_find(&view, &narrow))
        return false;
    BilinearShape s = shape_of(kernel->op);
    int width = kernel->target->tile_vectors * sum_type(kernel)->lanes;
    int64_t panels = (s.columns + width - 1) / width;
    double depth = (double)s.depth, columns = (double)(panels * width);
    double patches = dim_is_const(s.patches) ? (double)s.patches->number : s.typical_patches;
    double products = (patches > weight_cost ? patches : weight_cost) * depth * columns;
    double transforms = patches * (depth + columns) * transform_cost;
    double direct = (double)product_typical_rows(&view) * (double)view.depth->number *
                    (double)view.columns->number;
    return POINTS * (products + transforms) < 0.9 * direct;
}

static void choose(Scheduled *kernel)
{
    bilinear_choose(kernel, shape_of(kernel->op));
}

static void prepare(Scheduled *kernel)
{
    make_input_contiguous(kernel, product_view(kernel->op).input_depth_axis);
}
/* A square's entry `number` is a quadrant of a quadrant. These are that block's row and column. */
static Dim block_row(Dim number)
{
    return dim_add(dim_mulc(dim_divc(number, 8), 2), dim_modc(dim_divc(number, 2), 2));
}

static Dim block_column(Dim number)
{
    return dim_add(dim_mulc(dim_modc(dim_divc(number, 4), 2), 2), dim_modc(number, 2));
}

static Dim first_column(const Bilinear *w, Dim panel)
{
    return dim_mulc(panel, (int64_t)SIDE * w->width);
}

static const Attr *pack(const Bilinear *w, Dim panels)
{
    Context *ctx = w->op->ctx;
    ProductView view = product_view(w->op);
    Packing packing;
    Index at = packing_begin(&packing, w->e->b,
                             SHAPE(panels, dim_const(ctx, (int64_t)SIDE * SIDE),
                                   dim_const(ctx, w->shape.depth), dim_const(ctx, w->width)));
    Dim c = dim_add(dim_mulc(block_row(at.at[1]), w->shape.depth), at.at[2]);
    Dim column = dim_add(
        dim_add(first_column(w, at.at[0]), dim_mulc(block_column(at.at[1]), w->width)), at.at[3]);
    Index from =
        product_weight_index(&view, dim_const(ctx, 0), column, index_new(ctx, view.taps.rank), c);
    Shape inside = SHAPE(dim_below(column, view.columns));
    return packing_data(&packing,
                        packing_element(&packing, &w->op->regions[ANCHOR_WEIGHTS], from, inside));
}

/* Rows beyond an item's last repeat that. */
static Dim row_of(const ProductView *view, Dim patch, Dim number)
{
    Shape rows = item_rows(view);
    Index at = index_delinearize(patch, SHAPE(rows.at[0], dim_ceil_divc(rows.at[1], SIDE)));
    Dim row = dim_min(dim_add(dim_mulc(at.at[1], SIDE), number), dim_addc(rows.at[1], -1));
    return dim_add(dim_mul(at.at[0], rows.at[1]), row);
}

static void point_at_patch(const Bilinear *w, Dim patch, Value *zeros, Value **pointers)
{
    (void)zeros;
    Context *ctx = w->op->ctx;
    ProductView view = product_view(w->op);
    for (int p = 0; p < SIDE * SIDE; p++) {
        Dim number = dim_const(ctx, p);
        Index at = product_input_index(
            &view, dim_const(ctx, 0), row_of(&view, patch, block_row(number)),
            index_new(ctx, view.taps.rank), dim_mulc(block_column(number), w->shape.depth));
        pointers[p] = operand_pointer(w->e, &w->op->regions[ANCHOR_INPUT], at);
    }
}

/* The outputs go back to the start of the sums, as [row, column], and the epilogue loops over that.
 * A repeated row is stored before the one that it repeats. */
static void finish(const Bilinear *w, Dim patch, Dim panel, Value *sums)
{
    Builder *b = w->e->b;
    ProductView view = product_view(w->op);
    int lanes = w->type->lanes, width = SIDE * w->width;
    Loop vector = for_begin(b, dim_const(b->ctx, w->vectors), NO_VALUES);
    Value *x[MOST_POINTS];
    bilinear_outputs(w, sums, dim_mulc(vector.index, lanes), x);
    for (int p = 0; p < SIDE * SIDE; p++) {
        Dim number = dim_const(b->ctx, p);
        Dim block = dim_add(dim_mulc(block_row(number), SIDE), block_column(number));
        loop_store(b, x[p], sums, dim_add(dim_mulc(block, w->width), dim_mulc(vector.index, lanes)),
                   NULL);
    }
    for_end(b, vector, NO_VALUES);
    Dim columns = block_length(view.columns, dim_const(b->ctx, width), panel);
    for (Strip strip = strip_over(b, columns, lanes); strip_next(&strip);) {
        Pending vectors[SIDE];
        Dim column = lanes_index(strip.lanes, dim_add(first_column(w, panel), strip.start));
        for (int r = 0; r < SIDE; r++) {
            Dim row = row_of(&view, patch, dim_const(b->ctx, r));
            Value *sum = loop_load(b, sums, dim_addc(strip.start, (int64_t)r * width), lanes, NULL);
            vectors[SIDE - 1 - r] = (Pending){
                product_result_index(&view, dim_const(b->ctx, 0), row, column), sum, strip.lanes};
        }
        interleave_epilogues(w->e, w->op, vectors, SIDE);
    }
}

static bool lower(const Scheduled *kernel, const Emitter *e)
{
    return bilinear_lower(kernel,
                          &(Bilinear){e, kernel->op, shape_of(kernel->op), strassen_transform(),
                                      pack, point_at_patch, .finish = finish});
}

const ScheduleKind cpu_strassen = {
    "strassen",       {BILINEAR_PARAMETER_LIST}, .takes = takes, .pays = pays,
    .choose = choose, .prepare = prepare,        .lower = lower,
};
