/* Convolutions store their channels innermost, so that a vector holds neighbouring channels of one
 * pixel, and whatever reads their results follows suit. A network is then reordered only at its
 * ends. */
#include "lowering/layout.h"

#include "ir/remark.h"
#include "ir/steps.h"
#include "lowering/passes.h"

Layout layout_with_innermost(Layout layout, int rank, int axis)
{
    int kept = 0;
    for (int d = 0; d < rank; d++)
        if (layout.order[d] != axis)
            layout.order[kept++] = layout.order[d];
    layout.order[kept] = axis;
    return layout;
}

void value_set_layout(Value *value, Layout layout)
{
    Shape shape = value_shape(value);
    int64_t previous = -1;
    bool ascending = true;
    for (int d = 0; d < shape.rank; d++) {
        if (dim_is(shape.at[layout.order[d]], 1))
            continue;
        ascending &= layout.order[d] > previous;
        previous = layout.order[d];
    }
    value->type = type_with_layout(value->op->ctx, value->type,
                                   ascending ? layout_row_major(shape.rank) : layout);
}

/* Of tensors of one size, one that is not row-major wins, so that channels-last spreads. */
static const Op *largest_load(const Op *generate)
{
    const Op *best = NULL;
    double largest = -1;
    FOR_NESTED_OPS(op, generate) {
        if (!op_is(op, TILE_LOAD))
            continue;
        const Type *type = op_operand(op, 0)->type;
        double size = (double)dim_estimate(shape_count(op->ctx, type->shape));
        size += type_is_row_major(type) ? 0 : 0.5;
        if (size > largest) {
            best = op;
            largest = size;
        }
    }
    return best;
}

/* Orders a generate's axes as they lie in the largest tensor that it reads. */
static void layout_follow_source(Op *generate)
{
    const Op *load = largest_load(generate);
    if (!load)
        return;
    Index symbols = generate->regions[0].indices;
    Dim offset = load_offset(load);
    int64_t strides[MAX_RANK];
    Layout layout = {0};
    for (int axis = 0; axis < symbols.rank; axis++) {
        /* An axis along which the source is repeated goes outside. */
        int64_t stride = stride_estimate(offset, symbols.at[axis]);
        strides[axis] = stride ? stride : INT64_MAX;
        int place = axis;
        for (; place > 0 && strides[layout.order[place - 1]] < strides[axis]; place--)
            layout.order[place] = layout.order[place - 1];
        layout.order[place] = axis;
    }
    value_set_layout(op_result(generate), layout);
}

void remark_layout(const char *name, const Op *op, const Type *before, const char *why)
{
    const Type *type = op_result(op)->type;
    if (type != before)
        REMARK(REMARK_DONE, name, op, "%s is stored as %s, %s", value_place(op_result(op)),
               type_string(op->ctx, type), why);
}

static bool run(PassContext *pass, Op *func)
{
    FOR_OPS(op, &func->regions[0]) {
        if (!is_open_kernel(op))
            continue;
        Value *result = op_result(op);
        const Type *before = result->type;
        int rank = value_rank(result);
        const Op *source = op_is(op, TILE_GENERATE) ? largest_load(op) : NULL;
        bool could_follow = source && !type_is_row_major(op_operand(source, 0)->type);
        if (op_is(op, TILE_CONV) && change_allowed(pass, op))
            value_set_layout(result, layout_with_innermost(layout_row_major(rank), rank, 1));
        else if (could_follow && is_returned(result))
            REMARK(REMARK_MISSED, pass_channels_last.name, op,
                   "%s reorders its operand: an output must be row-major", op_place(op));
        else if (could_follow && change_allowed(pass, op))
            layout_follow_source(op);
        remark_layout(pass_channels_last.name, op, before,
                      source ? "like its largest operand" : "so that a vector holds channels");
    }
    return true;
}

const Pass pass_channels_last = {
    "channels-last", "Store the channels of convolutions, and of what follows them, innermost",
    AT_TILE, .run = run};
