/* Analyses of kernels. None of them changes the IR. */
#include "lowering/kernel.h"

#include "dialects/loop/flow.h"
#include "ir/typical_size.h"

enum { DEAR_WORK = 12, DIVISION_WORK = 4, TYPICAL_SIZE = 128, TYPICAL_IMAGE_SIDE = 224 };

bool is_open_kernel(const Op *op)
{
    return is_kernel(op) && !op_attr(op, "schedule");
}

bool is_returned(const Value *value)
{
    FOR_USES(use, value)
        if (op_is(use->user, BUILTIN_RETURN) || is_flow_op(use->user))
            return true;
    return false;
}

bool has_only_open_readers(const Value *value)
{
    FOR_USES(use, value)
        if (!is_open_kernel(enclosing_kernel(use->user)))
            return false;
    return true;
}

int op_count_nested(const Op *op, int code)
{
    int count = 0;
    for (const Op *inner = op; inner; inner = op_walk(inner, op))
        count += op_is(inner, code);
    return count;
}

static int op_work(const Op *op)
{
    if (op_is(op, ARITH_CONSTANT) || op_is(op, BUILTIN_YIELD))
        return 0;
    if (op_has_trait(op, TRAIT_DEAR))
        return DEAR_WORK;
    return op_is(op, ARITH_DIV) || op_is(op, ARITH_SQRT) ? DIVISION_WORK : 1;
}

int region_work(const Region *region)
{
    int work = 0;
    FOR_OPS(op, region) {
        work += op_work(op);
        for (int r = 0; r < op->region_count; r++)
            work += region_work(&op->regions[r]);
    }
    return work;
}

bool region_only_moves(const Region *region)
{
    FOR_OPS(op, region) {
        if (op_is(op, TILE_IF)) {
            if (!region_only_moves(&op->regions[0]) || !region_only_moves(&op->regions[1]))
                return false;
        } else if (op_work(op) && !op_is(op, TILE_LOAD)) {
            return false;
        }
    }
    return true;
}

bool region_uses_axis(const Region *region, int axis)
{
    FOR_OPS(op, region)
        if (op_uses_symbol(op, region->indices.at[axis]))
            return true;
    return false;
}

Op *region_plain_load(const Region *region)
{
    Op *op = region_result(region)->op;
    return op_is(op, TILE_LOAD) ? op : NULL;
}

const Attr *byte_table(const Op *op, Value **index)
{
    const Op *load = op_is(op, TILE_LOOKUP) ? region_plain_load(&op->regions[0]) : NULL;
    const Attr *table = load ? value_constant(op_operand(load, 0)) : NULL;
    const Op *widening = table ? op_operand(op, 0)->op : NULL;
    if (!op_is(widening, ARITH_CAST) || !elem_in(table->type->elem, ELEMS_BYTE) ||
        table->type->shape.rank != 1 || !dim_is(table->type->shape.at[0], BYTE_VALUES) ||
        op_index(load, "at").at[0] != op->regions[0].indices.at[0])
        return NULL;
    *index = op_operand(widening, 0);
    return value_elem(*index) == ELEM_U8 ? table : NULL;
}

int kernel_region_number(const Op *kernel, const Op *op)
{
    while (op_parent(op) != kernel)
        op = op_parent(op);
    return (int)(op->parent - kernel->regions);
}

Elem sums_elem(const Op *anchor)
{
    return value_elem(region_result(&anchor->regions[0]));
}

Dim load_offset(const Op *load)
{
    return type_offset(load->ctx, op_operand(load, 0)->type, op_index(load, "at"));
}

static Dim typical_value(const void *user, Dim symbol)
{
    int64_t guess = *(const int64_t *)user, size = symbol->high < guess ? symbol->high : guess;
    size = typical_size(symbol) ? typical_size(symbol) : size;
    return dim_const(symbol->ctx, symbol->kind == DIM_SIZE ? size : 0);
}

static int64_t estimate(Dim d, int64_t size)
{
    Dim value = dim_evaluate(d, typical_value, &size);
    return dim_is_const(value) ? value->number : INT64_MAX;
}

int64_t dim_estimate(Dim d)
{
    return estimate(d, TYPICAL_SIZE);
}

int64_t images_estimate(Context *ctx, Shape images)
{
    return estimate(
        shape_count(ctx, shape_slice(images, !dim_is_foreseen(images.at[0]), images.rank)),
        TYPICAL_IMAGE_SIDE);
}

int64_t stride_estimate(Dim offset, Dim symbol)
{
    Dim second = dim_replace(offset, symbol, dim_const(offset->ctx, 1));
    int64_t stride = dim_estimate(dim_sub(second, offset));
    return stride >= 0 ? stride : -(stride + 1) + (stride != INT64_MIN);
}

Index kernel_loops(const Op *kernel)
{
    Index all =
        type_to_memory_order(op_result(kernel)->type, kernel_result_region(kernel)->indices);
    Index loops = {0};
    for (int d = 0; d < all.rank; d++)
        if (!dim_is(all.at[d]->extent, 1))
            shape_append(&loops, all.at[d]);
    return loops;
}

int op_loop_depth(const Op *op, Index loops, Map *depths)
{
    const int *known = map_get(depths, op);
    if (known)
        return *known;
    int depth = loops.rank;
    while (depth > 0 && !op_uses_symbol(op, loops.at[depth - 1]))
        depth--;
    for (const Op *inner = op; inner; inner = op_walk(inner, op)) {
        for (int i = 0; i < inner->operand_count; i++) {
            const Op *source = op_operand(inner, i)->op;
            int needed =
                source && source->parent == op->parent ? op_loop_depth(source, loops, depths) : 0;
            depth = needed > depth ? needed : depth;
        }
    }
    map_put(depths, op, arena_copy(depths->arena, &depth, sizeof depth));
    return depth;
}

int reduction_depth(const Op *generate, Map *depths)
{
    Index loops = kernel_loops(generate);
    int deepest = -1;
    FOR_OPS(op, &generate->regions[0]) {
        int depth = op_loop_depth(op, loops, depths); /* in order, so that it never recurses far */
        if (depth > deepest && op_count_nested(op, TILE_REDUCE))
            deepest = depth;
    }
    return deepest;
}
