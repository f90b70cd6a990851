/* Analysis and storing of the operand regions of anchors. */
#include "lowering/emit/operands.h"

#include "lowering/layout.h"

const Op *operand_load(const Region *region)
{
    const Op *op = region_result(region)->op;
    if (op_is(op, ARITH_CAST))
        op = op_operand(op, 0)->op;
    return op_is(op, TILE_LOAD) ? op : NULL;
}

Elem operand_elem(const Region *region)
{
    const Op *op = region_result(region)->op;
    Elem own = value_elem(region_result(region));
    Elem from = op_is(op, ARITH_CAST) ? value_elem(op_operand(op, 0)) : own;
    ElemSet narrow = own == ELEM_F32 ? 1 << ELEM_F16 | 1 << ELEM_BF16 : ELEMS_BYTE;
    return elem_in(from, narrow) ? from : own;
}

bool is_byte_product(const Op *anchor)
{
    return sums_elem(anchor) == ELEM_I32 &&
           elem_size(operand_elem(&anchor->regions[ANCHOR_INPUT])) == 1 &&
           operand_elem(&anchor->regions[ANCHOR_WEIGHTS]) == ELEM_I8;
}

/* Integer schedules widen bytes themselves. */
Dim operand_stride(const Region *region, int axis)
{
    bool widens =
        value_elem(region_result(region)) == ELEM_I32 && elem_in(operand_elem(region), ELEMS_BYTE);
    const Op *load = widens ? operand_load(region) : region_plain_load(region);
    Dim stride = load ? dim_stride(load_offset(load), region->indices.at[axis]) : NULL;
    return stride && !stride->has_index ? stride : NULL;
}

bool operand_is_contiguous(const Region *region, int axis)
{
    Dim stride = operand_stride(region, axis);
    return stride && (dim_is(stride, 1) || region->indices.at[axis]->extent->high <= 1);
}

Value *operand_pointer(const Emitter *e, const Region *region, Index at)
{
    const Op *load = operand_load(region);
    const Value *tensor = op_operand(load, 0);
    Map bindings = {.arena = e->scratch};
    map_indices(&bindings, region, at);
    Dim offset = dim_recombine(dim_substitute(load_offset(load), &bindings));
    return loop_view(e->b, map_get(e->buffers, tensor), offset);
}

static void note_size(void *found, Dim symbol)
{
    *(bool *)found |= symbol->kind == DIM_SIZE || !dim_is_const(symbol->extent);
}

bool operand_is_constant(const Region *region)
{
    bool variable = false;
    FOR_OPS(op, region) {
        for (const Op *inner = op; inner; inner = op_walk(inner, op)) {
            variable |= op_is(inner, TILE_LOAD) && !value_constant(op_operand(inner, 0));
            variable |= inner->region_count && !shape_is_static(region_extents(&inner->regions[0]));
            attr_visit_symbols(inner->attrs, note_size, &variable);
        }
    }
    return !variable;
}

Value *inline_or(Builder *b, const Region *region, Index at, Shape conditions, Value *outside)
{
    if (!conditions_simplify(&conditions))
        return outside;
    if (!conditions.rank)
        return region_inline(b, region, at, NO_VALUES);
    Op *choice = choice_begin(b, conditions);
    choice_else(b, choice, region_inline(b, region, at, NO_VALUES));
    return choice_end(b, choice, outside);
}

Value *load_repeated(Builder *b, Value *tensor, Index at)
{
    for (int d = 0; d < at.rank; d++)
        if (dim_is(value_shape(tensor).at[d], 1))
            at.at[d] = dim_const(b->ctx, 0);
    return tile_load(b, tensor, at);
}

bool is_matrix_product(const Op *kernel)
{
    return op_is(kernel, TILE_CONTRACT) ||
           (op_is(kernel, TILE_CONV) && value_rank(op_result(kernel)) <= MOST_CONV_RANK);
}

Shape conv_bounds(const Op *conv, Index at, int first_axis, int end_axis)
{
    Shape extents = region_extents(&conv->regions[ANCHOR_INPUT]), conditions = {0};
    for (int d = first_axis; d < end_axis; d++) {
        shape_append(&conditions, at.at[d]);
        shape_append(&conditions, dim_below(at.at[d], extents.at[d]));
    }
    return conditions;
}

/* The input's index for the indices of the epilogue and the weights. */
static Index conv_reach(const Op *conv, Index result, Index weights)
{
    for (int d = 2; d < result.rank; d++)
        result.at[d] = conv_input_position(conv, d - 2, result.at[d], weights.at[d]);
    return result;
}

/* Whether the result has no more positions than fit, which the bounds of a strided index into
 * symbolic sizes do not show. */
static bool fits_without_padding(const Op *conv)
{
    Shape x = region_extents(&conv->regions[ANCHOR_INPUT]), y = value_shape(op_result(conv));
    Shape w = region_extents(&conv->regions[ANCHOR_WEIGHTS]);
    for (int d = 2; d < y.rank; d++) {
        Dim reach =
            conv_input_position(conv, d - 2, dim_const(conv->ctx, 0), dim_addc(w.at[d], -1));
        Dim last =
            dim_divc(dim_sub(dim_addc(x.at[d], -1), reach), op_ints(conv, "strides").at[d - 2]);
        if (!dim_is(op_index(conv, "pads").at[d - 2], 0) ||
            !dim_provably_at_most(y.at[d], dim_addc(last, 1)))
            return false;
    }
    return true;
}

bool conv_reads_padding(const Op *conv)
{
    if (fits_without_padding(conv))
        return false;
    Index at = conv_reach(conv, region_index(kernel_result_region(conv)),
                          region_index(&conv->regions[ANCHOR_WEIGHTS]));
    Shape conditions = conv_bounds(conv, at, 2, at.rank);
    return !conditions_simplify(&conditions) || conditions.rank;
}

/* All of the input that the convolution reaches, from the start of its padding. */
static Shape bordered_shape(const Op *conv)
{
    Shape shape = region_extents(&conv->regions[ANCHOR_INPUT]), pads = op_index(conv, "pads");
    Shape result = value_shape(op_result(conv));
    Shape taps = region_extents(&conv->regions[ANCHOR_WEIGHTS]);
    for (int d = 2; d < shape.rank; d++) {
        Dim last =
            conv_input_position(conv, d - 2, dim_addc(result.at[d], -1), dim_addc(taps.at[d], -1));
        shape.at[d] = dim_maxc(dim_addc(dim_add(last, pads.at[d - 2]), 1), 0);
    }
    return shape;
}

/* The generate that holds the operand, whose extents are to be `extents`. */
static Value *build_stored(Builder *b, const Region *region, Storage storage, Shape extents)
{
    const Op *anchor = region->owner;
    Shape shape = extents, conditions = {0};
    /* A batch that only repeats is stored once. Schedules count on the other axes' strides. */
    for (int d = 0; op_is(anchor, TILE_CONTRACT) && d < shape.rank - 2; d++)
        if (!region_uses_axis(region, d) && extents.at[d]->low > 0)
            shape.at[d] = dim_const(b->ctx, 1);
    if (storage.multiple)
        shape.at[storage.axis] = dim_round_up(shape.at[storage.axis], storage.multiple);

    Space space = generate_begin(b, shape);
    Index at = space.index;
    if (storage.with_border) {
        for (int d = 2; d < at.rank; d++)
            at.at[d] = dim_sub(at.at[d], op_index(anchor, "pads").at[d - 2]);
        conditions = conv_bounds(anchor, at, 2, at.rank);
    }
    if (storage.multiple)
        shape_append(&conditions, dim_below(at.at[storage.axis], extents.at[storage.axis]));
    Value *outside = storage.fill ? tile_load(b, storage.fill, (Index){0})
                                  : arith_int(b, region_result(region)->type,
                                              storage.with_border ? conv_fill(anchor) : 0);
    Value *element = inline_or(b, region, at, conditions, outside);
    return generate_end(b, space, storage.elem ? arith_cast(b, element, storage.elem) : element);
}

void operand_store(Arena *arena, Region *region, Storage storage)
{
    Op *anchor = region->owner;
    Builder b = builder_before(arena, anchor);
    Shape extents = storage.with_border ? bordered_shape(anchor) : region_extents(region);
    Elem wide = value_elem(region_result(region));
    if (!storage.elem && wide == ELEM_I32)
        storage.elem = operand_elem(region);
    Value *stored = build_stored(&b, region, storage, extents);
    stored->type = type_with_layout(b.ctx, stored->type, storage.layout);
    kernel_simplify(arena, stored->op);

    region_clear(region);
    Index at = region_begin(&b, region, extents);
    region_end(&b, VALUES(arith_cast(&b, load_repeated(&b, stored, at), wide)));
    if (storage.with_border)
        op_set_attr(anchor, "pads", attr_dims(b.ctx, index_new(b.ctx, at.rank - 2)));
}

void make_input_contiguous(const Scheduled *kernel, int axis)
{
    Region *input = &kernel->op->regions[ANCHOR_INPUT];
    if (!operand_is_contiguous(input, axis))
        operand_store(kernel->arena, input, storage_with_innermost(input, axis));
}

void generate_pad(Arena *arena, Op *generate, int axis, int multiple)
{
    Value *old = op_result(generate);
    if (dim_is(dim_modc(value_shape(old).at[axis], multiple), 0))
        return;
    Builder b = builder_before(arena, generate);
    Value *padded = build_stored(&b, &generate->regions[0],
                                 (Storage){.axis = axis, .multiple = multiple}, value_shape(old));
    padded->type = type_with_layout(b.ctx, padded->type, old->type->layout);
    value_replace(old, padded);
    op_erase(generate);
}

Storage storage_with_innermost(const Region *region, int axis)
{
    int rank = region->indices.rank;
    return (Storage){layout_with_innermost(layout_row_major(rank), rank, axis), .axis = axis};
}

bool conv_is_depthwise(const Op *conv)
{
    const Region *weights = &conv->regions[ANCHOR_WEIGHTS];
    Shape w = region_extents(weights);
    return dim_is(w.at[0], op_int(conv, "groups")) && dim_is(w.at[1], 1) && shape_is_static(w) &&
           operand_is_constant(weights);
}
