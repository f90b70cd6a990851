/* Builders of tile operations, and the few facts that all of their users need. */
#include "dialects/tile/tile.h"

#include "dialects/tile/verify.h"

const Dialect tile_dialect = {
    .table = &tile_ops, .levels = 1 << LEVEL_TILE, .verify = verify_tile_op};

static const char *const reduce_names[] = {"add", "mul", "min", "max"};

static Op *create(Builder *b, int code, Values operands, NamedAttrs attrs)
{
    return build_op(b, code, type_unknown(b->ctx), operands, attrs);
}

static Space begin(Builder *b, Op *op, Shape extents)
{
    return (Space){op, region_begin(b, &op->regions[0], extents)};
}

static Value *end(Builder *b, Op *op, Value *element)
{
    region_end(b, VALUES(element));
    op_result(op)->type = element->type;
    if (is_kernel(op))
        op_result(op)->type =
            type_tensor(b->ctx, value_elem(element), region_extents(kernel_result_region(op)));
    return op_result(op);
}

Space generate_begin(Builder *b, Shape shape)
{
    return begin(b, create(b, TILE_GENERATE, NO_VALUES, NO_ATTRS), shape);
}

Value *generate_end(Builder *b, Space space, Value *element)
{
    return end(b, space.op, element);
}

Value *tile_load(Builder *b, Value *tensor, Index at)
{
    return build_value(b, TILE_LOAD, type_scalar(b->ctx, value_elem(tensor)), VALUES(tensor),
                       ATTRS({"at", attr_dims(b->ctx, at)}));
}

Space reduce_begin(Builder *b, ReduceKind kind, Shape extents)
{
    const Attr *name = attr_string(b->ctx, reduce_names[kind]);
    return begin(b, create(b, TILE_REDUCE, NO_VALUES, ATTRS({"kind", name})), extents);
}

Value *reduce_end(Builder *b, Space space, Value *element)
{
    return end(b, space.op, element);
}

ReduceKind reduce_kind(const Op *reduce)
{
    for (int kind = 0; kind < COUNT_OF(reduce_names); kind++)
        if (!strcmp(op_string(reduce, "kind"), reduce_names[kind]))
            return (ReduceKind)kind;
    return REDUCE_INVALID;
}

Scalar reduce_identity(ReduceKind kind, Elem elem)
{
    if (kind == REDUCE_MIN || kind == REDUCE_MAX)
        return kind == REDUCE_MIN ? scalar_highest(elem) : scalar_lowest(elem);
    return scalar_cast(ELEM_I64, (Scalar){.i = kind == REDUCE_MUL}, elem);
}

Value *reduce_step(Builder *b, ReduceKind kind, Value *so_far, Value *element)
{
    static const int codes[] = {ARITH_ADD, ARITH_MUL, ARITH_MIN, ARITH_MAX};
    Value *combined = arith_binary(b, codes[kind], so_far, element);
    if (kind == REDUCE_ADD || kind == REDUCE_MUL || !elem_is_float(value_elem(element)))
        return combined;
    Value *is_nan = arith_binary(b, ARITH_NE, element, element);
    return arith_select(b, is_nan, element, combined);
}

Op *choice_begin(Builder *b, Shape conditions)
{
    Op *op = create(b, TILE_IF, NO_VALUES, ATTRS({"conditions", attr_dims(b->ctx, conditions)}));
    return begin(b, op, (Shape){0}).op;
}

void choice_else(Builder *b, Op *choice, Value *element)
{
    region_end(b, VALUES(element));
    region_begin(b, &choice->regions[1], (Shape){0});
}

Value *choice_end(Builder *b, Op *choice, Value *element)
{
    return end(b, choice, element);
}

Space lookup_begin(Builder *b, Value *x, Dim extent, const char *message)
{
    return lookup_inside_begin(b, arith_check(b, x, extent, message), extent);
}

Space lookup_inside_begin(Builder *b, Value *x, Dim extent)
{
    return begin(b, create(b, TILE_LOOKUP, VALUES(x), NO_ATTRS), SHAPE(extent));
}

Value *lookup_end(Builder *b, Space space, Value *element)
{
    return end(b, space.op, element);
}

Op *anchor_create(Builder *b, int code, NamedAttrs attrs)
{
    return create(b, code, NO_VALUES, attrs);
}

bool anchor_region_takes_sum(const Op *anchor, int number)
{
    return number == anchor->region_count - 1 || number == ATTENTION_SCORE;
}

Index anchor_region_begin(Builder *b, Op *anchor, int number, Shape extents)
{
    Region *region = &anchor->regions[number];
    if (anchor_region_takes_sum(anchor, number)) {
        region_add_args(b, region, 1);
        region->args[0].type = region_result(&anchor->regions[0])->type;
    }
    return region_begin(b, region, extents);
}

Value *anchor_finish(Builder *b, Op *anchor, Shape shape)
{
    anchor_region_begin(b, anchor, anchor->region_count - 1, shape);
    return end(b, anchor, &b->region->args[0]);
}

bool is_kernel(const Op *op)
{
    return op_is(op, TILE_GENERATE) || op_is(op, TILE_CONTRACT) || op_is(op, TILE_CONV) ||
           op_is(op, TILE_ATTENTION) || op_is(op, TILE_UPDATE);
}

Region *kernel_result_region(const Op *kernel)
{
    return &kernel->regions[op_is(kernel, TILE_UPDATE) ? 0 : kernel->region_count - 1];
}

Shape region_extents(const Region *region)
{
    return shape_of_indices(region->indices);
}

Dim extent_from_end(const Op *anchor, int number, int from_end)
{
    const Index *indices = &anchor->regions[number].indices;
    return indices->at[indices->rank - from_end]->extent;
}

int64_t conv_fill(const Op *conv)
{
    return attr_get_int(conv->attrs, "fill", 0);
}

Dim conv_input_position(const Op *conv, int axis, Dim position, Dim tap)
{
    Dim start = dim_mulc(position, op_ints(conv, "strides").at[axis]);
    Dim reach = dim_mulc(tap, op_ints(conv, "dilations").at[axis]);
    return dim_sub(dim_add(start, reach), op_index(conv, "pads").at[axis]);
}
