/* One query would leave all lanes but one idle, so here a head's width lies along them, and for the
 * softmax a vector's worth of keys. Each key and value is then used once, as it arrives from
 * memory. In a cache one head's rows lie too far apart for the CPU to foresee, so they are
 * prefetched. */
#include "lowering/cpu/one_query.h"

#include "lowering/append.h"
#include "lowering/cpu/register_tile.h"
#include "lowering/emit/operands.h"

#include <float.h>
#include <math.h>

enum { MOST_VECTORS = 32, KEYS_AHEAD = 16 };

/* What goes from block to block: these two, and then the weighted sums of the values. */
enum { MAXIMUM, TOTALS, SUMS };

static bool has_plain_rows(const Op *attention, int number, int lanes)
{
    const Region *region = &attention->regions[number];
    int64_t width = extent_from_end(attention, number, 1)->number;
    return width > 0 && width % lanes == 0 && width / lanes <= MOST_VECTORS &&
           operand_is_contiguous(region, region->indices.rank - 1) &&
           operand_stride(region, region->indices.rank - 2);
}

bool one_query_suits(const Op *attention, const Type *type)
{
    Dim queries = extent_from_end(attention, ATTENTION_Q, 2);
    return type->elem == ELEM_F32 && queries->low <= 1 &&
           has_plain_rows(attention, ATTENTION_K, type->lanes) &&
           has_plain_rows(attention, ATTENTION_V, type->lanes) &&
           (queries->high == 1 ||
            joins_state(op_operand(operand_load(&attention->regions[ATTENTION_K]), 0)->op));
}

typedef struct Query {
    const Emitter *e;
    const Op *op;
    const Type *type;
    Index batch; /* and the query's own 0 */
    Value *vectors[MOST_VECTORS];
    Value *weights; /* of a block, on the stack */
} Query;

static int vector_count(const Query *q, int region)
{
    return (int)extent_from_end(q->op, region, 1)->number / q->type->lanes;
}

/* Loads a key or a value, and asks for a later one. */
static void load_row(const Query *q, int number, Dim key, Value **vectors)
{
    Builder *b = q->e->b;
    const Region *region = &q->op->regions[number];
    Index at = shape_concat(q->batch, SHAPE(dim_const(b->ctx, 0)));
    at.at[at.rank - 2] = key;
    Value *row = operand_pointer(q->e, region, at);
    Dim ahead = dim_mulc(operand_stride(region, at.rank - 2), KEYS_AHEAD);
    for (int v = 0; v < vector_count(q, number); v++) {
        int64_t start = (int64_t)v * q->type->lanes;
        vectors[v] = loop_load(b, row, dim_const(b->ctx, start), q->type->lanes, NULL);
        if (start * elem_size(q->type->elem) % CACHE_LINE == 0)
            loop_prefetch(b, row, dim_addc(ahead, start), 2);
    }
}

/* Lanes beyond the last key repeat it. */
static Value *products(const Query *q, Dim first_key, Dim keys)
{
    Builder *b = q->e->b;
    Value *sums[MAX_LANES], *key[MOST_VECTORS];
    for (int i = 0; i < q->type->lanes; i++) {
        load_row(q, ATTENTION_K, dim_min(dim_addc(first_key, i), dim_addc(keys, -1)), key);
        sums[i] = arith_float(b, q->type, 0);
        for (int v = 0; v < vector_count(q, ATTENTION_K); v++)
            sums[i] = multiply_add(b, q->vectors[v], key[v], sums[i]);
    }
    transpose_vectors(b, sums);
    for (int half = q->type->lanes / 2; half > 0; half /= 2)
        for (int i = 0; i < half; i++)
            sums[i] = arith_binary(b, ARITH_ADD, sums[i], sums[i + half]);
    return sums[0];
}

static void add_keys(const Query *q, Dim block, Dim keys, Value **state)
{
    Builder *b = q->e->b;
    int lanes = q->type->lanes, vectors = vector_count(q, ATTENTION_V);
    Dim first_key = dim_mulc(block, lanes);
    Value *scores = products(q, first_key, keys);
    Lanes active = lanes_new(b, lanes, dim_sub(keys, first_key));
    scores = vectorize_region(q->e, &q->op->regions[ATTENTION_SCORE],
                              shape_concat(q->batch, SHAPE(lanes_index(active, first_key))), scores,
                              active);
    if (active.mask)
        scores = arith_select(b, active.mask, scores, arith_float(b, q->type, -INFINITY));

    Value *top = loop_splat(b, combine_lanes(b, REDUCE_MAX, scores), lanes);
    top = arith_binary(b, ARITH_MAX, state[MAXIMUM], top);
    Value *factor = arith_unary(b, ARITH_EXP, arith_binary(b, ARITH_SUB, state[MAXIMUM], top));
    Value *weights = arith_unary(b, ARITH_EXP, arith_binary(b, ARITH_SUB, scores, top));
    loop_store(b, weights, q->weights, dim_const(b->ctx, 0), NULL);
    state[MAXIMUM] = top;
    state[TOTALS] = multiply_add(b, state[TOTALS], factor, weights);
    for (int v = 0; v < vectors; v++)
        state[SUMS + v] = arith_binary(b, ARITH_MUL, state[SUMS + v], factor);

    Dim count = block_length(keys, dim_const(b->ctx, lanes), block);
    Nest key = nest_begin(b, SHAPE(count), state + SUMS, vectors);
    Value *weight = loop_splat(b, loop_load(b, q->weights, key.index.at[0], 1, NULL), lanes);
    Value *value[MOST_VECTORS];
    load_row(q, ATTENTION_V, dim_add(first_key, key.index.at[0]), value);
    for (int v = 0; v < vectors; v++)
        state[SUMS + v] = multiply_add(b, weight, value[v], state[SUMS + v]);
    nest_end(b, &key, state + SUMS, vectors);
}

void emit_one_query(const Emitter *e, const Op *attention, const Type *type, Index batch)
{
    Builder *b = e->b;
    Query q = {e, attention, type, shape_concat(batch, SHAPE(dim_const(b->ctx, 0))),
               .weights = loop_stack(b, type->elem, type->lanes)};
    Lanes all = lanes_new(b, type->lanes, dim_const(b->ctx, type->lanes));
    Index places[MOST_VECTORS];
    for (int v = 0; v < MOST_VECTORS; v++)
        places[v] = shape_concat(
            q.batch, SHAPE(lanes_index(all, dim_const(b->ctx, (int64_t)v * type->lanes))));
    for (int v = 0; v < vector_count(&q, ATTENTION_K); v++)
        q.vectors[v] = vectorize_region(e, &attention->regions[ATTENTION_Q], places[v], NULL, all);

    /* The maximum is finite, so that a block of nothing but minus infinity gives weights of 0. */
    Value *state[SUMS + MOST_VECTORS];
    int count = SUMS + vector_count(&q, ATTENTION_V);
    for (int i = 0; i < count; i++)
        state[i] = arith_float(b, type, i == MAXIMUM ? -FLT_MAX : 0);
    Dim keys = extent_from_end(attention, ATTENTION_K, 2);
    Nest block = nest_begin(b, SHAPE(dim_ceil_divc(keys, type->lanes)), state, count);
    add_keys(&q, block.index.at[0], keys, state);
    nest_end(b, &block, state, count);

    Value *total = combine_lanes(b, REDUCE_ADD, state[TOTALS]);
    for (int v = 0; v < count - SUMS; v++)
        vectorize_epilogue(e, attention, places[v],
                           attention_normalize(b, attention, state[SUMS + v], total), all);
}
