/* What each anchor means, written out as generate operations with plain reductions. */
#include "dialects/tile/tile.h"

/* The element of one of the anchor's operands. */
static Value *operand_at(Builder *b, const Op *anchor, int number, Index at)
{
    return region_inline(b, &anchor->regions[number], at, NO_VALUES);
}

static Shape operand_shape(const Op *anchor, int number)
{
    return region_extents(&anchor->regions[number]);
}

static Dim last_of(Shape shape)
{
    return shape.at[shape.rank - 1];
}

static Index without_last(Index index)
{
    return shape_slice(index, 0, index.rank - 1);
}

/* The same batch, with another row and column. */
static Index matrix_index(Index at, Dim row, Dim column)
{
    at.at[at.rank - 2] = row;
    at.at[at.rank - 1] = column;
    return at;
}

static Value *contract_sum(Builder *b, const Op *contract, Index at)
{
    Dim m = at.at[at.rank - 2], n = last_of(at);
    Space sum = reduce_begin(b, REDUCE_ADD, SHAPE(last_of(operand_shape(contract, ANCHOR_INPUT))));
    Dim k = sum.index.at[0];
    Value *x = operand_at(b, contract, ANCHOR_INPUT, matrix_index(at, m, k));
    Value *w = operand_at(b, contract, ANCHOR_WEIGHTS, matrix_index(at, k, n));
    return reduce_end(b, sum, arith_binary(b, ARITH_MUL, x, w));
}

/* The input, or the fill where `at` is outside it along `axis` or a later one. Each axis has its
 * own tile.if, since the conditions of all might not fit in one list. */
static Value *padded_input(Builder *b, const Op *conv, Index at, int axis)
{
    if (axis == at.rank)
        return operand_at(b, conv, ANCHOR_INPUT, at);
    Dim last = dim_addc(operand_shape(conv, ANCHOR_INPUT).at[axis], -1);
    Dim margins[] = {at.at[axis], dim_sub(last, at.at[axis])};
    Shape conditions = {0};
    for (int side = 0; side < COUNT_OF(margins); side++)
        if (!dim_provably_nonnegative(margins[side]))
            shape_append(&conditions, margins[side]);
    if (!conditions.rank)
        return padded_input(b, conv, at, axis + 1);
    Op *choice = choice_begin(b, conditions);
    Value *inside = padded_input(b, conv, at, axis + 1);
    choice_else(b, choice, inside);
    return choice_end(b, choice, arith_int(b, inside->type, conv_fill(conv)));
}

static Value *conv_sum(Builder *b, const Op *conv, Index at)
{
    Shape weights = operand_shape(conv, ANCHOR_WEIGHTS);
    Space sum = reduce_begin(b, REDUCE_ADD, shape_slice(weights, 1, weights.rank));
    Index tap = shape_concat(SHAPE(at.at[1]), sum.index);

    Dim group_size = dim_maxc(dim_divc(weights.at[0], op_int(conv, "groups")), 1);
    Dim group = op_int(conv, "groups") == 1 ? dim_const(b->ctx, 0) : dim_div(at.at[1], group_size);
    Index from = SHAPE(at.at[0], dim_add(dim_mul(group, weights.at[1]), tap.at[1]));
    for (int d = 2; d < at.rank; d++)
        shape_append(&from, conv_input_position(conv, d - 2, at.at[d], tap.at[d]));

    Value *x = padded_input(b, conv, from, 2);
    Value *w = operand_at(b, conv, ANCHOR_WEIGHTS, tap);
    return reduce_end(b, sum, arith_binary(b, ARITH_MUL, x, w));
}

static Value *attention_scores(Builder *b, const Op *attention)
{
    Space scores = generate_begin(b, operand_shape(attention, ATTENTION_SCORE));
    Index at = scores.index;
    Dim s = at.at[at.rank - 2], t = last_of(at);
    Space sum = reduce_begin(b, REDUCE_ADD, SHAPE(last_of(operand_shape(attention, ATTENTION_Q))));
    Value *q = operand_at(b, attention, ATTENTION_Q, matrix_index(at, s, sum.index.at[0]));
    Value *k = operand_at(b, attention, ATTENTION_K, matrix_index(at, t, sum.index.at[0]));
    Value *product = reduce_end(b, sum, arith_binary(b, ARITH_MUL, q, k));
    Value *score = region_inline(b, &attention->regions[ATTENTION_SCORE], at, VALUES(product));
    return generate_end(b, scores, score);
}

static Value *reduce_rows(Builder *b, ReduceKind kind, Value *x)
{
    Space rows = generate_begin(b, without_last(value_shape(x)));
    Space row = reduce_begin(b, kind, SHAPE(last_of(value_shape(x))));
    Value *element = tile_load(b, x, shape_concat(rows.index, row.index));
    return generate_end(b, rows, reduce_end(b, row, element));
}

/* Combines an element of `x` with the number that `per_row` has for its row. */
static Value *with_row(Builder *b, int code, Value *x, Value *per_row, Index at)
{
    Value *element = tile_load(b, x, at);
    return arith_binary(b, code, element, tile_load(b, per_row, without_last(at)));
}

static Value *attention_weights(Builder *b, const Op *attention)
{
    Value *scores = attention_scores(b, attention);
    Value *peaks = reduce_rows(b, REDUCE_MAX, scores);
    Space space = generate_begin(b, value_shape(scores));
    Value *lowered = with_row(b, ARITH_SUB, scores, peaks, space.index);
    Value *powers = generate_end(b, space, arith_unary(b, ARITH_EXP, lowered));
    Value *totals = reduce_rows(b, REDUCE_ADD, powers);

    space = generate_begin(b, value_shape(scores));
    Value *weight = with_row(b, ARITH_DIV, powers, totals, space.index);
    if (op_int(attention, "zero_nan_rows")) {
        Value *is_number = arith_binary(b, ARITH_EQ, weight, weight);
        weight = arith_select(b, is_number, weight, arith_float(b, weight->type, 0));
    }
    return generate_end(b, space, weight);
}

static Value *attention_sum(Builder *b, const Op *attention, Value *weights, Index at)
{
    Dim s = at.at[at.rank - 2], e = last_of(at);
    Space sum = reduce_begin(b, REDUCE_ADD, SHAPE(last_of(value_shape(weights))));
    Dim t = sum.index.at[0];
    Value *weight = tile_load(b, weights, matrix_index(at, s, t));
    Value *v = operand_at(b, attention, ATTENTION_V, matrix_index(at, t, e));
    return reduce_end(b, sum, arith_binary(b, ARITH_MUL, weight, v));
}

Value *anchor_decompose(Builder *b, const Op *anchor)
{
    Builder here = *b;
    here.loc = anchor->loc;
    Value *weights = op_is(anchor, TILE_ATTENTION) ? attention_weights(&here, anchor) : NULL;

    Space space = generate_begin(&here, value_shape(op_result(anchor)));
    Value *sum = weights                    ? attention_sum(&here, anchor, weights, space.index)
                 : op_is(anchor, TILE_CONV) ? conv_sum(&here, anchor, space.index)
                                            : contract_sum(&here, anchor, space.index);
    Value *element = region_inline(&here, kernel_result_region(anchor), space.index, VALUES(sum));
    Value *result = generate_end(&here, space, element);
    result->type = op_result(anchor)->type;
    return result;
}
