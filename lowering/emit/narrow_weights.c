/* Matches the arithmetic of a weights region, and asks the simplifier how long its blocks are. */
#include "lowering/emit/narrow_weights.h"

enum {
    ELEMS_CODE = ELEMS_NARROW_INTEGER | ELEMS_BYTE,
    ELEMS_HALF = 1 << ELEM_F16 | 1 << ELEM_BF16,
};

/* Passes over the casts that keep a code as it is, and that at most round anything else. */
static Value *before_casts(Value *value)
{
    while (op_is(value->op, ARITH_CAST) &&
           (elem_in(value_elem(value), ELEMS_FLOAT) ||
            (elem_in(value_elem(value), 1 << ELEM_I32 | 1 << ELEM_U8) &&
             elem_in(value_elem(op_operand(value->op, 0)),
                     value_elem(value) == ELEM_I32 ? ELEMS_CODE : 1 << ELEM_U4 | 1 << ELEM_U2))))
        value = op_operand(value->op, 0);
    return value;
}

static bool is_load_of(const Value *value, ElemSet elems)
{
    return op_is(value->op, TILE_LOAD) && elem_in(value_elem(value), elems);
}

/* The length of the runs of `c` that `d` may be the same over, from the first division in it; 0 if
 * it does not use `c`. */
static int64_t guess_block(Dim d, Dim c)
{
    if (!dim_uses(d, c))
        return 0;
    if (d->kind == DIM_FLOORDIV && dim_is_const(d->terms[1].part))
        return d->terms[1].part->number;
    for (int i = 0; i < d->count; i++)
        if (dim_uses(d->terms[i].part, c))
            return guess_block(d->terms[i].part, c);
    return 1;
}

/* Whether the value is the same throughout each block and in all taps, and comes from loads and
 * arithmetic alone. The first load that varies with the depth sets `*block`, which is 0 till then.
 */
static bool fit_block(const ProductView *view, const Value *value, int64_t *block)
{
    const Op *op = value ? value->op : NULL;
    if (!op || op->region_count || op_is(op, ARITH_INDEX))
        return !value;
    if (!op_is(op, TILE_LOAD)) {
        for (int i = 0; i < op->operand_count; i++)
            if (!fit_block(view, op_operand(op, i), block))
                return false;
        return true;
    }
    Index axes = view->op->regions[ANCHOR_WEIGHTS].indices;
    Dim offset = load_offset(op), c = axes.at[view->weight_depth_axis];
    for (int d = axes.rank - view->taps.rank; d < axes.rank; d++)
        if (dim_uses(offset, axes.at[d]))
            return false;
    if (!dim_uses(offset, c))
        return true;
    *block = *block ? *block : guess_block(offset, c);
    Dim start = dim_mulc(dim_fresh_index(dim_ceil_divc(view->depth, *block)), *block);
    Dim within = dim_fresh_index(dim_const(op->ctx, *block));
    return *block % LEAST_NARROW_BLOCK == 0 &&
           !dim_uses(dim_replace(offset, c, dim_add(start, within)), within);
}

static void describe_zero(NarrowWeights *w)
{
    const Value *zero = w->parts[NARROW_ZERO];
    Scalar number = {0};
    w->has_zeros = zero && !arith_is_constant(zero, &number);
    w->zero = w->offset;
    if (zero && !w->has_zeros)
        w->zero += scalar_cast(value_elem(zero), number, ELEM_F64).f;
    bool is_code = zero && value_elem(zero) == value_elem(w->parts[NARROW_CODE]);
    w->elems[NARROW_ZERO] = is_code ? ELEM_U8 : ELEM_F32;
}

/* `centred` is to be a code, or a code less its zero. `scale` may be NULL. */
static bool match_codes(const ProductView *view, Value *centred, Value *scale, NarrowWeights *w)
{
    Value *code = before_casts(centred), *zero = NULL;
    if (op_is(code->op, ARITH_SUB) && elem_in(value_elem(code), ELEMS_FLOAT | 1 << ELEM_I32)) {
        zero = op_operand(code->op, 1);
        code = before_casts(op_operand(code->op, 0));
    }
    int64_t block = 0;
    if (!is_load_of(code, ELEMS_CODE) || !fit_block(view, zero, &block) ||
        !fit_block(view, scale, &block))
        return false;
    w->bits = elem_bits(value_elem(code));
    w->offset = (int)-scalar_lowest(value_elem(code)).i;
    w->block = block && block < view->depth->number ? block : view->depth->number;
    w->parts[NARROW_CODE] = code;
    w->parts[NARROW_ZERO] = zero ? before_casts(zero) : NULL;
    w->parts[NARROW_SCALE] = scale;
    w->elems[NARROW_CODE] = ELEM_U8;
    describe_zero(w);
    const Value *stored = scale && op_is(scale->op, ARITH_CAST) ? op_operand(scale->op, 0) : scale;
    bool is_half = stored && elem_in(value_elem(stored), ELEMS_HALF);
    w->elems[NARROW_SCALE] = is_half ? value_elem(stored) : ELEM_F32;
    return true;
}

bool narrow_weights_find(const ProductView *view, NarrowWeights *found)
{
    const Region *region = &view->op->regions[ANCHOR_WEIGHTS];
    Value *weight = region_result(region);
    if (value_elem(weight) != ELEM_F32 || !product_can_pack(view))
        return false;
    *found = (NarrowWeights){.region = region};
    if (op_is(weight->op, ARITH_CAST) && is_load_of(op_operand(weight->op, 0), ELEMS_HALF)) {
        found->parts[NARROW_CODE] = op_operand(weight->op, 0);
        found->elems[NARROW_CODE] = value_elem(found->parts[NARROW_CODE]);
        found->bits = 16;
        found->block = view->depth->number;
        return true;
    }
    const Op *product = before_casts(weight)->op;
    if (!op_is(product, ARITH_MUL) || !elem_is_float(value_elem(op_result(product))))
        return match_codes(view, weight, NULL, found);
    return match_codes(view, op_operand(product, 0), op_operand(product, 1), found) ||
           match_codes(view, op_operand(product, 1), op_operand(product, 0), found);
}

/* Copies just what `value` needs, so that evaluating one part does not read the others. */
static Value *copy_value(Builder *b, Value *value, Map *mapping)
{
    if (value->type->kind != TYPE_SCALAR || map_get(mapping, value))
        return value_mapped(mapping, value);
    for (int i = 0; i < value->op->operand_count; i++)
        copy_value(b, op_operand(value->op, i), mapping);
    return op_result(op_clone(b, value->op, mapping));
}

static Value *build_part(Builder *b, const NarrowWeights *w, NarrowPart part, Index at)
{
    Elem elem = w->elems[part];
    if (!w->parts[part])
        return arith_float(b, type_scalar(b->ctx, elem), part == NARROW_SCALE ? 1 : w->zero);
    Map mapping = {.arena = b->arena};
    map_indices(&mapping, w->region, at);
    Value *x = copy_value(b, w->parts[part], &mapping);
    if (elem == ELEM_U8) { /* the evaluator is quicker at bits than at narrow types */
        x = arith_bitcast(b, x, elem);
        x = arith_binary(b, ARITH_AND, x, arith_int(b, x->type, (1 << w->bits) - 1));
        return w->offset ? arith_binary(b, ARITH_XOR, x, arith_int(b, x->type, w->offset)) : x;
    }
    x = arith_cast(b, x, elem);
    return part == NARROW_ZERO ? arith_binary(b, ARITH_ADD, x, arith_int(b, x->type, w->offset))
                               : x;
}

Value *narrow_weights_part(Packing *packing, const NarrowWeights *weights, NarrowPart part,
                           Index at, Shape conditions)
{
    Builder *b = &packing->b;
    const Type *type = type_scalar(b->ctx, weights->elems[part]);
    Shape unsettled = conditions;
    if (conditions_simplify(&unsettled) && !unsettled.rank)
        return build_part(b, weights, part, at);
    Op *choice = choice_begin(b, conditions);
    choice_else(b, choice, build_part(b, weights, part, at));
    return choice_end(b, choice, arith_int(b, type, 0));
}
