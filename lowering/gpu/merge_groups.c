/* The zeros are written into the weights' region, which is then packed or stored like any other. */
#include "lowering/gpu/merge_groups.h"

#include "lowering/emit/operands.h"
#include "lowering/emit/product_view.h"
#include "lowering/gpu/warp_tile.h"

/* The work grows by this factor, which tensor cores must make up for. */
enum { MOST_MERGED = 32 };

/* The channels of a single group can be padded to a chunk. */
int64_t groups_to_merge(const Op *conv)
{
    ProductView view = product_view(conv);
    int64_t groups = view.groups->number;
    int chunk = CHUNK_BYTES / elem_size(operand_elem(&conv->regions[ANCHOR_INPUT]));
    bool may_merge = is_byte_product(conv) && view.depth->low > 0 && view.columns->low > 0;
    for (int64_t count = 1; count <= (may_merge ? MOST_MERGED : 1); count++)
        if (count == groups ||
            (groups % count == 0 && dim_is(dim_modc(dim_mulc(view.depth, count), chunk), 0)))
            return count;
    return 0;
}

/* The weight at `at` among merged ones, from a region that has the separate ones. */
static Value *merged_weight(Builder *b, const Region *separate, const ProductView *view,
                            int64_t count, Index at)
{
    Dim group = dim_modc(dim_div(at.at[0], view->columns), count);
    at.at[1] = dim_sub(at.at[1], dim_mul(group, view->depth));
    Op *own = choice_begin(b, SHAPE(at.at[1], dim_below(at.at[1], view->depth)));
    choice_else(b, own, arith_cast(b, region_inline(b, separate, at, NO_VALUES), ELEM_I8));
    return choice_end(b, own, arith_int(b, type_scalar(b->ctx, ELEM_I8), 0));
}

void merge_groups(Arena *arena, Op *conv)
{
    int64_t count = groups_to_merge(conv);
    if (count == 1)
        return;
    ProductView view = product_view(conv);
    Region *weights = &conv->regions[ANCHOR_WEIGHTS];
    Shape extents = region_extents(weights);
    extents.at[1] = dim_mulc(view.depth, count);

    Builder b = builder_before(arena, conv);
    Space space = generate_begin(&b, extents);
    Value *merged = generate_end(&b, space, merged_weight(&b, weights, &view, count, space.index));
    region_clear(weights);
    Index at = region_begin(&b, weights, extents);
    Value *weight = region_inline(&b, &merged->op->regions[0], at, NO_VALUES);
    region_end(&b, VALUES(arith_cast(&b, weight, ELEM_I32)));
    op_erase(merged->op);
    op_set_attr(conv, "groups", attr_int(b.ctx, view.groups->number / count));
}
