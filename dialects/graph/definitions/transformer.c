/* ONNX's operators for transformers. They take heads either as [batch, heads, length, width] or
 * packed, as [batch, length, heads * width]. */
#include "dialects/graph/definitions/build.h"

#include <inttypes.h>
#include <math.h>

enum { BATCH, HEADS, LENGTH, WIDTH, HEADS_RANK, PACKED_RANK = 3 };

/* `count` names the attribute that has the number of heads, if they are packed. */
static Value *unpack_heads(Builder *b, const Op *op, Value *x, const char *count)
{
    Shape from = value_shape(x);
    int64_t heads = attr_get_int(op->attrs, count, 0);
    if (from.rank == HEADS_RANK)
        return x;
    if (from.rank != PACKED_RANK || heads < 1) {
        op_error(op, "%s must have 4 axes, or 3 and a positive `%s`", shape_string(b->ctx, from),
                 count);
        return NULL;
    }
    if (!require_equal(b, op, dim_modc(from.at[2], heads), dim_const(b->ctx, 0),
                       "%s does not divide into %" PRId64 " heads", shape_string(b->ctx, from),
                       heads))
        return NULL;
    Dim width = dim_divc(from.at[2], heads);
    Space y = generate_begin(b, SHAPE(from.at[0], dim_const(b->ctx, heads), from.at[1], width));
    const Dim *at = y.index.at;
    Index packed = SHAPE(at[BATCH], at[LENGTH], dim_add(dim_mul(at[HEADS], width), at[WIDTH]));
    return generate_end(b, y, tile_load(b, x, packed));
}

/* Gives `x` the element type of `model`, and packs its heads if those of `model` are packed. */
static Value *pack_like(Builder *b, Value *x, const Value *model)
{
    x = apply_cast(b, x, value_elem(model));
    if (!x || value_rank(model) == HEADS_RANK)
        return x;
    Shape from = value_shape(x);
    Dim width = from.at[WIDTH];
    Space y =
        generate_begin(b, SHAPE(from.at[BATCH], from.at[LENGTH], dim_mul(from.at[HEADS], width)));
    const Dim *at = y.index.at;
    Index unpacked = SHAPE(at[0], dim_div(at[2], width), at[1], dim_mod(at[2], width));
    return generate_end(b, y, tile_load(b, x, unpacked));
}

/* The rows of a cache for each [batch, length], with one column for each pair that is rotated. */
static Value *angles(Builder *b, const RotaryEmbeddingOp *op, Value *cache, Shape wanted)
{
    Value *rows =
        op->positions ? apply(b, GRAPH_GATHER, VALUES(cache, op->positions), NO_ATTRS) : cache;
    if (!rows)
        return NULL;
    Shape found = value_shape(rows);
    const char *problem = arena_printf(b->arena, "the caches give angles of %s, but %s are needed",
                                       shape_string(b->ctx, found), shape_string(b->ctx, wanted));
    bool fine = found.rank == wanted.rank
                    ? require_equal(b, op->op, found.at[2], wanted.at[2], "%s", problem)
                    : op_error(op->op, "%s", problem);
    return fine && require_broadcast(b, op->op, found, wanted) ? rows : NULL;
}

/* Element `at` of `x`, rotated with its partner. `pairs` is [batch, length, pair]. */
static Value *rotated(Builder *b, const RotaryEmbeddingOp *op, Value *x, Value *cosines,
                      Value *sines, Shape pairs, Index at)
{
    Dim column = at.at[WIDTH], count = pairs.at[2];
    Dim pair = op->interleaved ? dim_divc(column, 2) : dim_mod(column, count);
    Dim is_second = op->interleaved ? dim_modc(column, 2) : dim_div(column, count);
    Dim towards = dim_addc(dim_mulc(is_second, -2), 1);
    Index partner = at, angle = SHAPE(at.at[BATCH], at.at[LENGTH], pair);
    partner.at[WIDTH] = dim_add(column, op->interleaved ? towards : dim_mul(towards, count));
    Value *cosine = load_widened(b, cosines, broadcast_index(value_shape(cosines), pairs, angle));
    Value *sine = load_widened(b, sines, broadcast_index(value_shape(sines), pairs, angle));
    Value *sign = size_as(b, towards, value_elem(sine));
    Value *own = arith_binary(b, ARITH_MUL, load_widened(b, x, at), cosine);
    Value *other = arith_binary(b, ARITH_MUL, load_widened(b, x, partner), sine);
    return arith_binary(b, ARITH_SUB, own, arith_binary(b, ARITH_MUL, other, sign));
}

Value *expand_rotary_embedding(Builder *b, const RotaryEmbeddingOp *op)
{
    Value *x = unpack_heads(b, op->op, op->x, "num_heads");
    if (!x)
        return NULL;
    Shape shape = value_shape(x);
    Dim width =
        op->rotary_embedding_dim ? dim_const(b->ctx, op->rotary_embedding_dim) : shape.at[WIDTH];
    const char *problem = arena_printf(b->arena, "cannot rotate %s of %s elements in pairs",
                                       dim_string(width), dim_string(shape.at[WIDTH]));
    if (!require_at_most(b, op->op, dim_const(b->ctx, 2), width, "%s", problem) ||
        !require_at_most(b, op->op, width, shape.at[WIDTH], "%s", problem) ||
        !require_equal(b, op->op, dim_modc(width, 2), dim_const(b->ctx, 0), "%s", problem))
        return NULL;
    Shape pairs = SHAPE(shape.at[BATCH], shape.at[LENGTH], dim_divc(width, 2));
    Value *cosines = angles(b, op, op->cos_cache, pairs);
    Value *sines = cosines ? angles(b, op, op->sin_cache, pairs) : NULL;
    if (!sines)
        return NULL;
    Space y = generate_begin(b, shape);
    Op *choice = choice_begin(b, SHAPE(dim_below(y.index.at[WIDTH], width)));
    choice_else(b, choice, rotated(b, op, x, cosines, sines, pairs, y.index));
    Value *element = choice_end(b, choice, load_widened(b, x, y.index));
    return pack_like(b, generate_end(b, y, element), op->x);
}

static Value *with_past(Builder *b, const Op *op, Value *past, Value *x)
{
    x = unpack_heads(b, op, x, "kv_num_heads");
    if (!past)
        return x;
    return apply(b, GRAPH_CONCAT, VALUES(past, x), ATTRS({"axis", attr_int(b->ctx, LENGTH)}));
}

static bool is_banded(const OnnxAttentionOp *op)
{
    return op->is_causal || op->left_window_size >= 0 || op->right_window_size >= 0;
}

static Value *and_at_most(Builder *b, Value *so_far, Value *x, int64_t limit)
{
    Value *holds = arith_binary(b, ARITH_LE, x, arith_int(b, x->type, limit));
    return arith_binary(b, ARITH_AND, so_far, holds);
}

/* Whether the key's place lets the query see it. `at` indexes scores with that many `queries`. */
static Value *is_visible(Builder *b, const OnnxAttentionOp *op, Dim queries, Index at)
{
    Value *visible = arith_int(b, type_scalar(b->ctx, ELEM_BOOL), 1);
    Dim past = op->past_key ? value_shape(op->past_key).at[LENGTH] : dim_const(b->ctx, 0);
    Value *ahead = arith_index(b, dim_sub(dim_sub(at.at[WIDTH], at.at[LENGTH]), past));
    if (op->key_counts) {
        /* The queries are then the last of the keys that count. */
        Value *count = tile_load(b, op->key_counts, SHAPE(at.at[BATCH]));
        visible = arith_binary(b, ARITH_LT, arith_index(b, at.at[WIDTH]), count);
        ahead = arith_binary(b, ARITH_ADD, ahead, arith_index(b, queries));
        ahead = arith_binary(b, ARITH_SUB, ahead, count);
    }
    if (op->is_causal || op->right_window_size >= 0)
        visible = and_at_most(b, visible, ahead, op->is_causal ? 0 : op->right_window_size);
    if (op->left_window_size >= 0)
        visible = and_at_most(b, visible, arith_unary(b, ARITH_NEG, ahead), op->left_window_size);
    return visible;
}

/* The least shape that holds all masks together. */
static bool mask_shape(Builder *b, const OnnxAttentionOp *op, Shape scores, Shape *shape)
{
    Dim one = dim_const(b->ctx, 1);
    *shape = SHAPE(op->key_counts ? scores.at[BATCH] : one, one,
                   is_banded(op) ? scores.at[LENGTH] : one, scores.at[WIDTH]);
    const char *counts = "`key_counts` must have one entry for each of the batch";
    if (op->key_counts &&
        !require_same_shape(b, op->op, value_shape(op->key_counts), SHAPE(shape->at[0]), counts))
        return false;
    if (!op->mask)
        return true;
    Shape mask = value_shape(op->mask);
    if (!mask.rank)
        return op_error(op->op, "`mask` must have an axis for the keys");
    Dim covered = mask.at[mask.rank - 1];
    mask.at[mask.rank - 1] = one;
    if (!require_at_most(b, op->op, covered, scores.at[WIDTH], "`mask` is longer than the keys") ||
        !require_broadcast(b, op->op, mask, scores))
        return false;
    for (int d = 0, axis = HEADS_RANK - mask.rank; d < mask.rank; d++, axis++)
        shape->at[axis] = dim_is(mask.at[d], 1) ? shape->at[axis] : scores.at[axis];
    return true;
}

/* All masks as one, which is added to the scores. Keys beyond the end of `mask` are hidden. */
static Value *combined_mask(Builder *b, const OnnxAttentionOp *op, Shape scores, Elem elem)
{
    Shape shape;
    if (!mask_shape(b, op, scores, &shape))
        return NULL;
    Space y = generate_begin(b, shape);
    Value *hidden = arith_float(b, type_scalar(b->ctx, elem), -INFINITY);
    Value *bias = arith_float(b, hidden->type, 0);
    if (op->mask) {
        Shape mask = value_shape(op->mask);
        Index from = broadcast_index(shape_slice(mask, 0, mask.rank - 1),
                                     shape_slice(shape, 0, WIDTH), shape_slice(y.index, 0, WIDTH));
        shape_append(&from, y.index.at[WIDTH]);
        Op *choice = choice_begin(b, SHAPE(dim_below(y.index.at[WIDTH], mask.at[mask.rank - 1])));
        Value *given = tile_load(b, op->mask, from);
        choice_else(b, choice,
                    value_elem(given) == ELEM_BOOL ? arith_select(b, given, bias, hidden)
                                                   : arith_cast(b, given, elem));
        bias = choice_end(b, choice, hidden);
    }
    Value *visible = is_visible(b, op, scores.at[LENGTH], y.index);
    return generate_end(b, y, arith_select(b, visible, bias, hidden));
}

/* What attention is computed from, with unpacked heads and in one element type. */
typedef struct Heads {
    Value *q, *k, *v, *mask;
    double scale;
} Heads;

/* `x` with each head repeated for the queries' heads that share it. */
static Value *repeat_heads(Builder *b, Value *x, Dim heads, bool transposed)
{
    Shape shape = value_shape(x);
    Dim sharing = dim_maxc(dim_div(heads, shape.at[HEADS]), 1);
    Ints order = {HEADS_RANK, transposed ? (int64_t[]){0, 1, 3, 2} : (int64_t[]){0, 1, 2, 3}};
    shape.at[HEADS] = heads;
    Space y = generate_begin(b, shape_permute(shape, order));
    Index from = shape_permute(y.index, order);
    from.at[HEADS] = dim_div(from.at[HEADS], sharing);
    return generate_end(b, y, tile_load(b, x, from));
}

/* `x` times a number; with `cap`, kept smoothly below that. */
static Value *scale_scores(Builder *b, Value *x, double factor, double cap)
{
    if (!x)
        return NULL;
    Space y = generate_begin(b, value_shape(x));
    Value *score = scale_by(b, tile_load(b, x, y.index), cap > 0 ? factor / cap : factor);
    return generate_end(b, y,
                        cap > 0 ? scale_by(b, arith_unary(b, ARITH_TANH, score), cap) : score);
}

static Value *zero_nans(Builder *b, Value *x)
{
    if (!x)
        return NULL;
    Space y = generate_begin(b, value_shape(x));
    Value *element = tile_load(b, x, y.index), *zero = arith_float(b, element->type, 0);
    return generate_end(
        b, y, arith_select(b, arith_binary(b, ARITH_EQ, element, element), element, zero));
}

enum { PRODUCTS, CAPPED, MASKED, PROBABILITIES, STAGES };

/* The scores at each stage, for what graph.Attention cannot do: capping them, or giving them out.
 */
static void score_in_stages(Builder *b, const OnnxAttentionOp *op, const Heads *h, Value **stages)
{
    Value *k = repeat_heads(b, h->k, value_shape(h->q).at[HEADS], true);
    Value *products = apply(b, GRAPH_MATMUL, VALUES(h->q, k), NO_ATTRS);
    stages[PRODUCTS] = scale_scores(b, products, h->scale, 0);
    stages[CAPPED] = scale_scores(b, stages[PRODUCTS], 1, op->softcap);
    stages[MASKED] =
        h->mask ? apply(b, GRAPH_ADD, VALUES(stages[CAPPED], h->mask), NO_ATTRS) : stages[CAPPED];
    Value *probabilities = apply(b, GRAPH_SOFTMAX, VALUES(stages[MASKED]), NO_ATTRS);
    stages[PROBABILITIES] = h->mask ? zero_nans(b, probabilities) : probabilities;
}

static bool check_options(const OnnxAttentionOp *op)
{
    if (!op->past_key != !op->past_value || (op->past_key && op->key_counts))
        return op_error(op->op,
                        "`past_key` and `past_value` go together, and not with `key_counts`");
    if (op->left_window_size < -1 || op->right_window_size < -1)
        return op_error(op->op, "a window's size must be -1 or more");
    return (op->qk_matmul_output_mode >= 0 && op->qk_matmul_output_mode < STAGES) ||
           op_error(op->op, "`qk_matmul_output_mode` must be 0, 1, 2 or 3");
}

static bool prepare_heads(Builder *b, const OnnxAttentionOp *op, Value *k, Value *v, Heads *h)
{
    bool precise = op->has_softmax_precision && op->softmax_precision == ELEM_F64;
    Elem elem = precise ? ELEM_F64 : widened(value_elem(op->q));
    h->q = apply_cast(b, unpack_heads(b, op->op, op->q, "q_num_heads"), elem);
    h->k = apply_cast(b, k, elem);
    h->v = apply_cast(b, v, elem);
    if (!h->q || !h->k || !h->v)
        return false;
    Shape scores = value_shape(h->q);
    if (!op->has_scale && !dim_is_const(scores.at[WIDTH]))
        return op_unsupported(op->op,
                              "without `scale`, the width of a head must be fixed, but is %s; %s",
                              dim_string(scores.at[WIDTH]), how_to_fix(op->op, scores.at[WIDTH]));
    h->scale = op->has_scale ? op->scale : 1 / sqrt((double)scores.at[WIDTH]->number);
    scores.at[WIDTH] = value_shape(k).at[LENGTH];
    if (!op->mask && !op->key_counts && !is_banded(op))
        return true;
    h->mask = combined_mask(b, op, scores, elem);
    return h->mask != NULL;
}

bool expand_onnx_attention(Builder *b, const OnnxAttentionOp *op, Value **results)
{
    enum { Y, ALL_K, ALL_V, SCORES, RESULTS };
    Value *all[RESULTS] = {0};
    Heads h = {0};
    all[ALL_K] = check_options(op) ? with_past(b, op->op, op->past_key, op->k) : NULL;
    all[ALL_V] = all[ALL_K] ? with_past(b, op->op, op->past_value, op->v) : NULL;
    if (!all[ALL_V] || !prepare_heads(b, op, all[ALL_K], all[ALL_V], &h))
        return false;
    /* Even where its result is not used, this checks that the operands fit. */
    Value *operands[] = {h.q, h.k, h.v, h.mask};
    all[Y] = apply(b, GRAPH_ATTENTION, (Values){h.mask ? 4 : 3, operands},
                   ATTRS({"scale", attr_float(b->ctx, h.scale)},
                         {"zero_nan_rows", attr_int(b->ctx, h.mask != NULL)}));
    if (all[Y] && (op->softcap > 0 || op->op->result_count > SCORES)) {
        Value *stages[STAGES];
        score_in_stages(b, op, &h, stages);
        Value *v = repeat_heads(b, h.v, value_shape(h.q).at[HEADS], false);
        all[Y] = apply(b, GRAPH_MATMUL, VALUES(stages[PROBABILITIES], v), NO_ATTRS);
        all[SCORES] = apply_cast(b, stages[op->qk_matmul_output_mode], value_elem(op->q));
    }
    all[Y] = pack_like(b, all[Y], op->q);
    for (int i = 0; i < op->op->result_count; i++)
        results[i] = all[i];
    return all[Y] != NULL;
}
