/* A label is the schedule, the result, and the first few nodes of the model that it stems from. */
#include "lowering/label.h"

#include "dialects/loop/loop.h"
#include "lowering/cpu/lines.h"

enum { MOST_NODES = 3 };

/* Adds the kinds of a chain's kernels, and returns all their places. */
static Loc add_kinds(Text *text, const Op *kernel)
{
    const Op *before = chained_before(kernel);
    Loc loc =
        before ? loc_merge(&kernel->ctx->arena, add_kinds(text, before), kernel->loc) : kernel->loc;
    text_printf(text, "%s%s", before ? "+" : "", schedule_kind(kernel)->name);
    return loc;
}

static const Attr *label_of(const Op *kernel)
{
    Context *ctx = kernel->ctx;
    const Value *result = op_result(kernel);
    Text text = {0};
    Loc loc = add_kinds(&text, kernel);
    text_printf(&text, " %s", elem_name(value_elem(result)));
    text_add_printable(&text, shape_string(ctx, value_shape(result)));
    int named = 0;
    for (int i = 0; i < loc_part_count(loc); i++) {
        Loc part = loc_part(loc, i);
        if (part->kind != LOC_NODE || named++ >= MOST_NODES)
            continue;
        text_add(&text, named > 1 ? ", " : " ");
        text_add_printable(&text, part->name);
    }
    if (named > MOST_NODES)
        text_printf(&text, " and %d more", named - MOST_NODES);
    const Attr *label = attr_string(ctx, text_string(&text));
    text_release(&text);
    return label;
}

/* Of the sums as they are defined, whatever the schedule saves. NULL if it is no anchor. */
static Dim multiplications(const Op *kernel)
{
    if (!op_has_trait(kernel, TRAIT_ANCHOR))
        return NULL;
    Context *ctx = kernel->ctx;
    if (op_is(kernel, TILE_ATTENTION))
        return dim_mul(shape_count(ctx, region_extents(&kernel->regions[ATTENTION_SCORE])),
                       dim_add(extent_from_end(kernel, ATTENTION_Q, 1),
                               extent_from_end(kernel, ATTENTION_V, 1)));
    Shape weights = region_extents(&kernel->regions[ANCHOR_WEIGHTS]);
    Dim depth = op_is(kernel, TILE_CONV) ? shape_count(ctx, shape_slice(weights, 1, weights.rank))
                                         : extent_from_end(kernel, ANCHOR_INPUT, 1);
    return dim_mul(shape_count(ctx, value_shape(op_result(kernel))), depth);
}

void label_launches(const Op *kernel, Op *first)
{
    Dim flops = NULL;
    for (const Op *link = kernel; link; link = chained_before(link)) {
        Dim own = multiplications(link);
        if (own)
            flops = dim_add(dim_mulc(own, 2), flops ? flops : dim_const(kernel->ctx, 0));
    }
    for (Op *op = first; op; op = op->next) {
        if (!op_is(op, LOOP_PARALLEL))
            continue;
        op_set_attr(op, "label", label_of(kernel));
        if (flops && flops->kind != DIM_OVERFLOW)
            op_set_attr(op, "flops", attr_dim(flops));
        flops = NULL;
    }
}
