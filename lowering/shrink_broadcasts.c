/* A generate that does not vary along an axis is stored with extent 1 there. Exporters expand a
 * padding mask to [batch, 1, queries, keys], and only after fusion does it show that all its rows
 * are the same. */
#include "lowering/kernel.h"
#include "lowering/passes.h"

#include "ir/steps.h"

static void shrink(PassContext *pass, Op *generate)
{
    Context *ctx = pass->ctx;
    const Region *body = &generate->regions[0];
    Value *old = op_result(generate);
    Shape shape = value_shape(old);
    bool harmless = can_speculate(generate); /* if not, an empty tensor has to stay empty */
    for (int d = 0; d < shape.rank; d++)
        if (!region_uses_axis(body, d) && shape.at[d]->high > 1)
            shape.at[d] = harmless ? dim_const(ctx, 1) : dim_minc(shape.at[d], 1);
    if (shape_provably_equal(shape, value_shape(old)) || !change_allowed(pass, generate))
        return;

    Builder b = pass_builder(pass, generate);
    Space space = generate_begin(&b, shape);
    Value *small = generate_end(&b, space, region_inline(&b, body, space.index, NO_VALUES));
    small->type = type_with_layout(ctx, small->type, old->type->layout);
    FOR_USES(use, old) {
        Index at = op_index(use->user, "at");
        for (int d = 0; d < at.rank; d++)
            if (shape.at[d]->high == 1)
                at.at[d] = dim_const(ctx, 0);
        op_set_attr(use->user, "at", attr_dims(ctx, at));
    }
    value_replace(old, small);
    op_erase(generate);
}

static bool run(PassContext *pass, Op *func)
{
    FOR_OPS(op, &func->regions[0])
        if (op_is(op, TILE_GENERATE) && is_open_kernel(op) && has_only_open_readers(op_result(op)))
            shrink(pass, op);
    return true;
}

const Pass pass_shrink_broadcasts = {"shrink-broadcasts",
                                     "Store a tensor once along the axes on which it repeats",
                                     AT_TILE, .run = run};
