/* After fusion it is known how each stored tensor is read, and those that can be written in any
 * order at no cost are laid out to suit.
 *
 * Attention's result [batch, head, position, width] is read by the next product through a transpose
 * and a reshape. Stored with the position outside the head, that access is a plain row. Likewise a
 * mask or a constant is stored with the axis innermost along which its reader takes vectors. */
#include "ir/steps.h"
#include "lowering/layout.h"
#include "lowering/passes.h"
#include "lowering/target.h"

/* The divisions that the readers' addresses would have. */
static int reading_cost(const Value *value, Layout layout)
{
    Context *ctx = value->op->ctx;
    const Type *type = type_with_layout(ctx, value->type, layout);
    int cost = 0;
    FOR_USES(use, value)
        cost += dim_division_count(type_offset(ctx, type, op_index(use->user, "at")));
    return cost;
}

/* An anchor writes whole rows, so any order of its other axes is as good. This makes the best
 * exchange of two of them, for as long as one helps. */
static void order_outer_axes(Value *value)
{
    int outer = value_rank(value) - 1;
    Layout best = value->type->layout;
    int lowest = reading_cost(value, best);
    for (bool improved = lowest > 0; improved;) {
        improved = false;
        const Layout start = best;
        for (int first = 0; first < outer; first++) {
            for (int second = first + 1; second < outer; second++) {
                Layout tried = start;
                tried.order[first] = start.order[second];
                tried.order[second] = start.order[first];
                int cost = reading_cost(value, tried);
                if (cost < lowest) {
                    best = tried;
                    lowest = cost;
                    improved = true;
                }
            }
        }
    }
    value_set_layout(value, best);
}

static bool is_in_score(const Op *load)
{
    const Op *kernel = enclosing_kernel(load);
    return op_is(kernel, TILE_ATTENTION) && kernel_region_number(kernel, load) == ATTENTION_SCORE;
}

/* The index along which the load will be vectorized, or NULL if that is not known. */
static Dim vector_index(const Op *load, const Target *target)
{
    const Op *kernel = enclosing_kernel(load);
    const Region *region = &kernel->regions[kernel_region_number(kernel, load)];
    if (is_in_score(load)) /* keys on a GPU, and queries on a CPU */
        return region->indices.at[region->indices.rank - (target->arch == ARCH_NVPTX ? 1 : 2)];
    Index loops = kernel_loops(kernel);
    bool plain = region == kernel_result_region(kernel) && !op_count_nested(kernel, TILE_REDUCE);
    return plain && loops.rank ? loops.at[loops.rank - 1] : NULL;
}

/* The one axis along which all readers take vectors, or -1. */
static int vector_axis(const Value *value, const Target *target)
{
    int axis = -1;
    FOR_USES(use, value) {
        Dim symbol = vector_index(use->user, target);
        Index at = op_index(use->user, "at");
        if (!symbol || (!value_constant(value) && !is_in_score(use->user)))
            return -1;
        for (int d = 0; d < at.rank; d++) {
            if (!dim_uses(at.at[d], symbol))
                continue;
            if (axis >= 0 && axis != d)
                return -1;
            axis = d;
        }
    }
    return axis;
}

static bool run(PassContext *pass, Op *func)
{
    const Target *target = module_target(pass->module);
    if (!target)
        return false;
    FOR_OPS_REVERSE(op, &func->regions[0]) {
        if ((!is_open_kernel(op) && !op_is(op, BUILTIN_CONSTANT)) ||
            !has_only_open_readers(op_result(op)))
            continue;
        Value *value = op_result(op);
        const Type *before = value->type;
        if (op_is(op, TILE_CONTRACT) || op_is(op, TILE_ATTENTION)) {
            if (change_allowed(pass, op))
                order_outer_axes(value);
        } else if (!op_is(op, TILE_CONV) && !op_is(op, TILE_UPDATE) &&
                   !op_count_nested(op, TILE_REDUCE)) {
            int axis = vector_axis(value, target);
            if (axis >= 0 && change_allowed(pass, op))
                value_set_layout(
                    value, layout_with_innermost(value->type->layout, value_rank(value), axis));
        }
        remark_layout(pass_layout_for_readers.name, op, before, "which is how it is read");
    }
    return true;
}

const Pass pass_layout_for_readers = {
    "layout-for-readers", "Order the axes of products, masks and constants as they are read",
    AT_TILE, .run = run};
