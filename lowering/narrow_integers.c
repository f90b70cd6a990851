/* Brings integer products into the form that the hardware has, a product of bytes. The zero points
 * move out of the sum and into the epilogue:
 *
 *     sum (x - zx)(w - zw)  =  sum x w  -  zw sum x  -  zx sum (w - zw)
 *
 * With constant weights the last sum is known, and the second usually vanishes, since the zero
 * point can be taken off them here. Every sum wraps, so the whole is exact whatever its terms do.
 */
#include "lowering/passes.h"

#include "dialects/eval/eval.h"
#include "dialects/loop/math/numbers.h"
#include "ir/cleanup.h"
#include "ir/steps.h"
#include "lowering/emit/packing.h"
#include "lowering/emit/product_view.h"
#include "lowering/stored_type.h"

enum { SIGN_BIT = 128 };

/* An operand region that yields `wide - zero`, where `wide` is cast from a byte. */
typedef struct Centred {
    Region *region;
    Value *wide, *zero; /* the zero may be NULL */
} Centred;

static Value *widened_byte(const Value *value)
{
    Value *narrow = op_is(value->op, ARITH_CAST) ? op_operand(value->op, 0) : NULL;
    return narrow && elem_in(value_elem(narrow), ELEMS_BYTE) ? narrow : NULL;
}

static Value *byte_of(const Centred *operand)
{
    return widened_byte(operand->wide);
}

static bool take_apart(Region *region, Centred *parts)
{
    Value *y = region_result(region);
    bool subtracts = op_is(y->op, ARITH_SUB);
    *parts = (Centred){region, subtracts ? op_operand(y->op, 0) : y,
                       subtracts ? op_operand(y->op, 1) : NULL};
    const Value *zero = subtracts ? widened_byte(parts->zero) : NULL;
    return byte_of(parts) && (!subtracts || (zero && (op_is(zero->op, TILE_LOAD) ||
                                                      op_is(zero->op, ARITH_CONSTANT))));
}

/* Whether the operand is centred bytes, where it is or in the generate that it is read from. */
static bool is_centred(Region *region)
{
    const Op *load = region_plain_load(region);
    Op *source = load ? op_operand(load, 0)->op : NULL;
    Centred parts;
    if (source && (!op_is(source, TILE_GENERATE) || !is_open_kernel(source)))
        return false;
    return take_apart(source ? &source->regions[0] : region, &parts);
}

/* A zero point that varies along the sum cannot leave it. */
static bool read_operand(Arena *arena, Op *anchor, int number, Centred *parts)
{
    Region *region = &anchor->regions[number];
    if (region_plain_load(region))
        inline_load(arena, region_plain_load(region));
    kernel_simplify(arena, anchor);
    if (!take_apart(region, parts))
        return false;
    int rank = region->indices.rank;
    for (int d = 0; parts->zero && d < rank; d++) {
        bool summed =
            op_is(anchor, TILE_CONV) ? d > 0 || number == ANCHOR_INPUT : d == rank - 1 - number;
        if (summed && op_uses_symbol(widened_byte(parts->zero)->op, region->indices.at[d]))
            return false;
    }
    return true;
}

static void yield(Region *region, Value *value)
{
    op_set_operand(region->last, 0, value);
}

/* One of the region's values, at another index. */
static Value *value_at(Builder *b, Region *region, Value *value, Index at)
{
    Value *result = region_result(region);
    yield(region, value);
    Value *copy = region_inline(b, region, at, NO_VALUES);
    yield(region, result);
    return copy;
}

static Value *flip_sign(Builder *b, Value *byte, Elem to)
{
    Value *bits = arith_bitcast(b, byte, ELEM_U8);
    return arith_bitcast(b, arith_binary(b, ARITH_XOR, bits, arith_int(b, bits->type, SIGN_BIT)),
                         to);
}

/* The byte that flip_sign made this one from, or NULL. */
static Value *unflipped(Value *byte)
{
    Elem elem = value_elem(byte);
    Scalar mask;
    byte = op_is(byte->op, ARITH_BITCAST) ? op_operand(byte->op, 0) : byte;
    if (!op_is(byte->op, ARITH_XOR) || !arith_is_constant(op_operand(byte->op, 1), &mask) ||
        mask.i != SIGN_BIT)
        return NULL;
    byte = op_operand(byte->op, 0);
    byte = op_is(byte->op, ARITH_BITCAST) ? op_operand(byte->op, 0) : byte;
    return value_elem(byte) != elem ? byte : NULL;
}

/* The zero point, if it is one number. NULL stands for 0. */
static bool known_number(const Value *zero, int64_t *number)
{
    Scalar constant = {0};
    bool known = !zero || is_known_number(zero, &constant);
    *number = constant.i;
    return known;
}

/* Moves the bytes by 128, into the type `to`. Whatever makes an input stores it so, if it can. */
static void change_sign(PassContext *pass, Centred *operand, Elem to)
{
    const Op *load = byte_of(operand)->op;
    if (operand->region == &operand->region->owner->regions[ANCHOR_INPUT] &&
        op_is(load, TILE_LOAD) && can_store_as(op_operand(load, 0)))
        store_as(pass, op_operand(load, 0), to, flip_sign);
    Builder b = pass_builder(pass, operand->region->last);
    Value *byte = unflipped(byte_of(operand));
    operand->wide = arith_cast(&b, byte ? byte : flip_sign(&b, byte_of(operand), to), ELEM_I32);
    const Type *type = operand->wide->type;
    int64_t zero, moved = to == ELEM_U8 ? SIGN_BIT : -SIGN_BIT;
    operand->zero = known_number(operand->zero, &zero)
                        ? arith_int(&b, type, zero + moved)
                        : arith_binary(&b, ARITH_ADD, operand->zero, arith_int(&b, type, moved));
}

static bool is_zero(const Value *value)
{
    int64_t number;
    return known_number(value, &number) && !number;
}

/* With 1 along the axes where a constant only repeats, whose sizes may be symbolic. */
static Shape distinct_extents(const Region *weights)
{
    Shape extents = region_extents(weights);
    for (int d = 0; d < extents.rank && operand_is_constant(weights); d++)
        if (!region_uses_axis(weights, d))
            extents.at[d] = dim_const(extents.at[d]->ctx, 1);
    return extents;
}

/* Whether constant weights fit an i8 once they are centred. */
static bool fit_a_byte(Builder *b, const Centred *weights)
{
    if (value_elem(byte_of(weights)) == ELEM_I8 && is_zero(weights->zero))
        return true;
    Packing packing;
    packing_begin(&packing, b, (Shape){0});
    Builder *p = &packing.b;
    Space all = reduce_begin(p, REDUCE_MAX, distinct_extents(weights->region));
    Value *w = region_inline(p, weights->region, all.index, NO_VALUES);
    Value *reach = arith_binary(p, ARITH_MAX, w, arith_unary(p, ARITH_NOT, w));
    const Attr *greatest = packing_data(&packing, reduce_end(p, all, reach));
    return greatest && attr_tensor_element(greatest, 0).i <= INT8_MAX;
}

/* An operand's index for an element of the result, at the start of its sum. */
static Index sum_start(const Op *anchor, int number, Index at)
{
    Index first = index_new(anchor->ctx, at.rank);
    bool is_weights = number == ANCHOR_WEIGHTS;
    if (op_is(anchor, TILE_CONV)) {
        first.at[0] = at.at[is_weights];
        return first;
    }
    at.at[at.rank - 1 - is_weights] = first.at[0];
    return at;
}

/* The sum of each column's centred weights times `factor`, with the weights' rank. */
static Value *build_column_sums(Builder *b, const Op *anchor, int64_t factor)
{
    const Region *weights = &anchor->regions[ANCHOR_WEIGHTS];
    Shape all = region_extents(weights), kept = distinct_extents(weights);
    int first = op_is(anchor, TILE_CONV) ? 1 : all.rank - 2;
    int end = op_is(anchor, TILE_CONV) ? all.rank : first + 1;
    for (int d = first; d < end; d++)
        kept.at[d] = dim_const(b->ctx, 1);
    Space columns = generate_begin(b, kept);
    Space steps = reduce_begin(b, REDUCE_ADD, shape_slice(all, first, end));
    Index at = columns.index;
    for (int d = first; d < end; d++)
        at.at[d] = steps.index.at[d - first];
    Value *sum = reduce_end(b, steps, region_inline(b, weights, at, NO_VALUES));
    Value *sums =
        generate_end(b, columns, arith_binary(b, ARITH_MUL, sum, arith_int(b, sum->type, factor)));
    kernel_simplify(b->arena, sums->op);
    const Attr *known = can_evaluate(sums->op) ? evaluate(sums->op) : NULL;
    return known ? build_constant(b, known) : sums;
}

/* A product like `anchor` whose weights are one column of ones for each group. */
static Value *build_row_sums(Builder *b, const Op *anchor)
{
    bool is_conv = op_is(anchor, TILE_CONV);
    Shape result = value_shape(op_result(anchor)), w = region_extents(&anchor->regions[1]);
    Dim columns = dim_const(b->ctx, is_conv ? op_int(anchor, "groups") : 1);
    result.at[is_conv ? 1 : result.rank - 1] = w.at[is_conv ? 0 : w.rank - 1] = columns;
    Op *sums = anchor_create(b, anchor->def->code, attr_entries(anchor->attrs));
    const Region *input = &anchor->regions[ANCHOR_INPUT];
    Index at = anchor_region_begin(b, sums, ANCHOR_INPUT, region_extents(input));
    region_end(b, VALUES(region_inline(b, input, at, NO_VALUES)));
    anchor_region_begin(b, sums, ANCHOR_WEIGHTS, w);
    region_end(b, VALUES(arith_cast(b, arith_int(b, type_scalar(b->ctx, ELEM_I8), 1), ELEM_I32)));
    return anchor_finish(b, sums, result);
}

/* Has the epilogue take `term`, which was built at its start, off the sum. */
static void correct_sum(Builder *b, Op *anchor, Value *term)
{
    Value *sum = &kernel_result_region(anchor)->args[0];
    Value *corrected = arith_binary(b, ARITH_SUB, sum, term);
    value_replace(sum, corrected);
    op_set_operand(corrected->op, 0, sum);
}

static void take_off_input_zero(PassContext *pass, Op *anchor, const Centred *input)
{
    int64_t zero;
    bool known = known_number(input->zero, &zero);
    if (known && !zero)
        return;
    Builder b = pass_builder(pass, anchor);
    Value *sums = build_column_sums(&b, anchor, known ? zero : 1);
    b = pass_builder(pass, kernel_result_region(anchor)->first);
    Index at = region_index(kernel_result_region(anchor));
    Value *term = load_repeated(&b, sums, sum_start(anchor, ANCHOR_WEIGHTS, at));
    if (!known)
        term = arith_binary(
            &b, ARITH_MUL, term,
            value_at(&b, input->region, input->zero, sum_start(anchor, ANCHOR_INPUT, at)));
    correct_sum(&b, anchor, term);
}

static void take_off_weights_zero(PassContext *pass, Op *anchor, const Centred *weights)
{
    Builder b = pass_builder(pass, anchor);
    Value *sums = build_row_sums(&b, anchor);
    kernel_simplify(b.arena, sums->op);
    b = pass_builder(pass, kernel_result_region(anchor)->first);
    Index at = region_index(kernel_result_region(anchor)), row = at;
    if (op_is(anchor, TILE_CONV))
        row.at[1] = dim_div(at.at[1], dim_maxc(product_view(anchor).columns, 1));
    Value *zero =
        value_at(&b, weights->region, weights->zero, sum_start(anchor, ANCHOR_WEIGHTS, at));
    correct_sum(&b, anchor, arith_binary(&b, ARITH_MUL, load_repeated(&b, sums, row), zero));
}

static void yield_widened(PassContext *pass, Region *region, Value *value, Elem narrow)
{
    Builder b = pass_builder(pass, region->last);
    yield(region, arith_cast(&b, arith_cast(&b, value, narrow), ELEM_I32));
}

/* Padding stands for the zero point. One that only the run knows is stored around the input. */
static void yield_input(PassContext *pass, Op *anchor, const Centred *input)
{
    int64_t zero;
    Elem elem = value_elem(byte_of(input));
    bool pads = op_is(anchor, TILE_CONV) && conv_reads_padding(anchor);
    yield_widened(pass, input->region, byte_of(input), elem);
    if (pads && known_number(input->zero, &zero)) {
        op_set_attr(anchor, "fill", zero ? attr_int(pass->ctx, zero) : NULL);
    } else if (pads) {
        Builder b = pass_builder(pass, anchor);
        Space single = generate_begin(&b, (Shape){0});
        Index first = index_new(pass->ctx, input->region->indices.rank);
        Value *fill = generate_end(&b, single, value_at(&b, input->region, input->zero, first));
        kernel_simplify(b.arena, fill->op);
        Storage storage = storage_with_innermost(input->region, 1);
        storage.elem = elem;
        storage.with_border = true;
        storage.fill = fill;
        operand_store(b.arena, input->region, storage);
    }
}

static void narrow(PassContext *pass, const Target *target, Op *anchor)
{
    Arena *arena = &pass->module->arena;
    Centred input, weights;
    if (!read_operand(arena, anchor, ANCHOR_INPUT, &input) ||
        !read_operand(arena, anchor, ANCHOR_WEIGHTS, &weights) || !take_apart(input.region, &input))
        return;
    Builder b = pass_builder(pass, anchor);
    bool on_gpu = target->arch == ARCH_NVPTX, constant = operand_is_constant(weights.region);
    bool fit = constant && fit_a_byte(&b, &weights);
    /* A CPU's packing copes with a ninth bit. */
    bool centre_here = fit || (constant && !on_gpu);
    if (!on_gpu && value_elem(byte_of(&input)) != target_byte(target))
        change_sign(pass, &input, target_byte(target));
    take_off_input_zero(pass, anchor, &input);
    yield_input(pass, anchor, &input);
    if (centre_here) {
        yield_widened(pass, weights.region, region_result(weights.region),
                      fit ? ELEM_I8 : ELEM_I16);
    } else {
        if (value_elem(byte_of(&weights)) == ELEM_U8)
            change_sign(pass, &weights, ELEM_I8);
        if (!is_zero(weights.zero))
            take_off_weights_zero(pass, anchor, &weights);
        yield_widened(pass, weights.region, byte_of(&weights), ELEM_I8);
    }
    kernel_simplify(arena, anchor);
}

static bool run(PassContext *pass, Op *func)
{
    const Target *target = module_target(pass->module);
    FOR_OPS(op, &func->regions[0]) {
        if (target && is_open_kernel(op) && is_matrix_product(op) && sums_elem(op) == ELEM_I32 &&
            !op_attr(op, "fill") && is_centred(&op->regions[ANCHOR_INPUT]) &&
            is_centred(&op->regions[ANCHOR_WEIGHTS]) && change_allowed(pass, op))
            narrow(pass, target, op);
    }
    remove_dead_code(func);
    return target;
}

const Pass pass_narrow_integers = {"narrow-integers",
                                   "Multiply bytes, and take the zero points off in the epilogue",
                                   AT_TILE, .run = run};
