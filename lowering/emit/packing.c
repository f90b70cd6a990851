/* A packing is a generate outside any function, which the evaluator runs. */
#include "lowering/emit/packing.h"

#include "dialects/eval/eval.h"

Index packing_begin(Packing *packing, Builder *outside, Shape shape)
{
    *packing = (Packing){.outside = outside};
    packing->b = builder_at_end(outside->ctx, outside->arena, &packing->scratch, outside->loc);
    packing->space = generate_begin(&packing->b, shape);
    return packing->space.index;
}

Value *packing_element(Packing *packing, const Region *region, Index at, Shape conditions)
{
    Value *zero = arith_int(&packing->b, region_result(region)->type, 0);
    return inline_or(&packing->b, region, at, conditions, zero);
}

const Attr *packing_data(Packing *packing, Value *element)
{
    generate_end(&packing->b, packing->space, element);
    const Attr *packed = evaluate(packing->space.op);
    region_clear(&packing->scratch);
    return packed;
}

Value *packing_buffer(Packing *packing, Value *element, Memory memory)
{
    return constant_buffer(packing->outside, packing_data(packing, element), memory);
}
Value *pack_depthwise_weights(const Emitter *e, const Op *conv, Dim padded_channels, Elem elem)
{
    const Region *weights = &conv->regions[ANCHOR_WEIGHTS];
    Shape w = region_extents(weights),
          steps = shape_concat(shape_slice(w, 2, w.rank), SHAPE(w.at[1]));
    Packing packing;
    Index at = packing_begin(&packing, e->b, SHAPE(shape_count(conv->ctx, steps), padded_channels));
    Index step = index_delinearize(at.at[0], steps);
    Index from =
        shape_concat(SHAPE(at.at[1], step.at[step.rank - 1]), shape_slice(step, 0, step.rank - 1));
    Value *weight = packing_element(&packing, weights, from, SHAPE(dim_below(at.at[1], w.at[0])));
    return packing_buffer(&packing, arith_cast(&packing.b, weight, elem), e->memory);
}

Value *constant_buffer(Builder *b, const Attr *tensor, Memory memory)
{
    if (!tensor)
        return NULL;
    Value *buffer = build_constant(b, tensor);
    buffer->type = type_in_memory(
        b->ctx, type_buffer(b->ctx, tensor->type->elem, tensor->type->shape), memory);
    return buffer;
}

static Value *filled_buffer(const Emitter *e, Elem elem, Dim count, int64_t fill)
{
    Context *ctx = e->b->ctx;
    const Attr *all = attr_splat(ctx, type_tensor(ctx, elem, SHAPE(count)), (Scalar){.i = fill});
    return loop_view(e->b, constant_buffer(e->b, all, e->memory), dim_const(ctx, 0));
}

Value *zeros_buffer(const Emitter *e, Elem elem, Dim count)
{
    return filled_buffer(e, elem, count, 0);
}

Value *padding_buffer(const Emitter *e, const Op *conv, Dim count)
{
    Elem elem = value_elem(op_result(operand_load(&conv->regions[ANCHOR_INPUT])));
    return filled_buffer(e, elem, count, conv_fill(conv));
}
