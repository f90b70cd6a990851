/* TfIdfVectorizer. The pool's n-grams of each length are sorted into a table when compiling. Each
 * row of the input is a task, which finds its own n-grams in that table by bisection. */
#include "dialects/graph/definitions/steps.h"

#include <stdlib.h>

typedef enum Mode { MODE_TF, MODE_IDF, MODE_TFIDF } Mode;

typedef struct Gram {
    Ints tokens;
    int number; /* in the pool */
} Gram;

/* A search for the n-gram of `x` that starts at `start` and has its tokens `distance` apart. A row
 * of `table` is an n-gram's tokens, and then its column in the result. */
typedef struct Search {
    Mode mode;
    Value *x, *table, *weights;
    int length;
    Dim row, start, distance;
} Search;

static int compare_grams(const void *first, const void *second)
{
    Ints a = ((const Gram *)first)->tokens, b = ((const Gram *)second)->tokens;
    for (int i = 0; i < a.count; i++)
        if (a.at[i] != b.at[i])
            return a.at[i] < b.at[i] ? -1 : 1;
    return 0;
}

/* The part of the pool with the n-grams of that length. */
static Ints pool_of(const TfIdfVectorizerOp *op, int length)
{
    Ints starts = op->ngram_counts, pool = op->pool_int64s;
    int64_t start = starts.at[length - 1];
    int64_t end = length < starts.count ? starts.at[length] : pool.count;
    bool fits = 0 <= start && start <= end && end <= pool.count && (end - start) % length == 0;
    if (!fits || start == end) /* a pool that is left out has no address */
        return (Ints){fits ? 0 : -1, NULL};
    return (Ints){(int)(end - start), pool.at + start};
}

/* Sorts the n-grams of the search's length, of which the first has that number in the pool. */
static bool build_tables(Builder *b, const TfIdfVectorizerOp *op, int first, Search *s)
{
    Ints pool = pool_of(op, s->length);
    int count = pool.count / s->length, width = s->length + 1;
    Gram *grams = ARENA_NEW(b->arena, Gram, count);
    for (int i = 0; i < count; i++)
        grams[i] = (Gram){{s->length, pool.at + (ptrdiff_t)i * s->length}, first + i};
    qsort(grams, (size_t)count, sizeof *grams, compare_grams);

    const Attr *given = s->mode == MODE_TF ? NULL : op_attr(op->op, "weights");
    int64_t *table = ARENA_NEW(b->arena, int64_t, pool.count + count), *next = table;
    float *weights = ARENA_NEW(b->arena, float, count);
    for (int i = 0; i < count; i++) {
        if (i && !compare_grams(&grams[i - 1], &grams[i]))
            return op_error(op->op, "the pool has an n-gram of length %d twice", s->length);
        for (int k = 0; k < s->length; k++)
            *next++ = grams[i].tokens.at[k];
        *next++ = op->ngram_indexes.at[grams[i].number];
        weights[i] = given ? (float)given->items[grams[i].number]->number.f : 1;
    }
    Dim rows = dim_const(b->ctx, count);
    const Type *type = type_tensor(b->ctx, ELEM_I64, SHAPE(rows, dim_const(b->ctx, width)));
    s->table = build_constant(b, attr_tensor_copy(b->ctx, type, table));
    type = type_tensor(b->ctx, ELEM_F32, SHAPE(rows));
    s->weights = build_constant(b, attr_tensor_copy(b->ctx, type, weights));
    return true;
}

/* -1, 0 or 1, as the table's `entry` comes before the n-gram, equals it, or comes after it. */
static Value *compare_entry(Builder *b, const Search *s, Value *entry)
{
    Loop each = repeat_begin(b, NULL, dim_const(b->ctx, s->length), VALUES(integer(b, 0)));
    Value *position = arith_index(b, dim_add(s->start, dim_mul(each.index, s->distance)));
    Value *token = arith_cast(b, load_along(b, s->x, SHAPE(s->row, s->row), 1, position), ELEM_I64);
    Value *listed = load_along(b, s->table, SHAPE(each.index, each.index), 0, entry);
    Value *order = arith_select(b, arith_binary(b, ARITH_LT, listed, token), integer(b, -1),
                                arith_cast(b, arith_binary(b, ARITH_NE, listed, token), ELEM_I64));
    Value *is_open = with_number(b, ARITH_EQ, each.carried, 0);
    return repeat_end(b, each, VALUES(arith_select(b, is_open, order, each.carried)));
}

/* The last entry that does not come after the n-gram, or else the first. */
static Value *closest_entry(Builder *b, const Search *s)
{
    int64_t count = value_shape(s->table).at[0]->number;
    int bits = 64 - __builtin_clzll((uint64_t)count);
    Loop bit = repeat_begin(b, NULL, dim_const(b->ctx, bits), VALUES(integer(b, 0)));
    Value *step = with_size(b, ARITH_SHR, integer(b, INT64_C(1) << (bits - 1)), bit.index);
    Value *further = arith_binary(b, ARITH_ADD, bit.carried, step);
    further = arith_binary(b, ARITH_MIN, further, integer(b, count - 1));
    Value *moves = with_number(b, ARITH_LE, compare_entry(b, s, further), 0);
    return repeat_end(b, bit, VALUES(arith_select(b, moves, further, bit.carried)));
}

/* `counts`, revised for each occurrence of a listed n-gram with up to `most_skips` skips. */
static Value *add_occurrences(Builder *b, Search s, Value *counts, int64_t most_skips)
{
    Dim tokens = value_shape(s.x).at[1], last = dim_const(b->ctx, s.length);
    Space y = update_begin(b, value_shape(counts));
    Index at =
        update_steps(b, y, tile_load(b, counts, y.index), rows_along(value_shape(counts), 1));
    Loop skip = repeat_begin(b, NULL, dim_addc(dim_minc(tokens, most_skips), 1), NO_VALUES);
    s.distance = dim_addc(skip.index, 1);
    Dim starts = dim_maxc(dim_sub(tokens, dim_mulc(s.distance, s.length - 1)), 0);
    Loop start = repeat_begin(b, arith_index(b, starts), tokens, NO_VALUES);
    s.row = at.at[0];
    s.start = start.index;
    Value *entry = closest_entry(b, &s);
    Value *is_found = with_number(b, ARITH_EQ, compare_entry(b, &s, entry), 0);
    Value *column = load_along(b, s.table, SHAPE(last, last), 0, entry);
    Value *before = read_along(b, at, 1, column);
    Value *weight = load_along(b, s.weights, SHAPE(last), 0, entry);
    Value *after = s.mode == MODE_IDF ? weight : arith_binary(b, ARITH_ADD, before, weight);
    write_along(b, arith_select(b, is_found, after, before), at, 1, column);
    repeat_end(b, start, NO_VALUES);
    repeat_end(b, skip, NO_VALUES);
    return update_end(b, y);
}

static bool check_pool(const TfIdfVectorizerOp *op, int64_t *columns)
{
    if (op->min_gram_length < 1 || op->max_gram_length < op->min_gram_length ||
        op->max_gram_length > op->ngram_counts.count || op->max_skip_count < 0)
        return op_error(op->op,
                        "the lengths of n-grams must rise from at least 1 to at most %d, and "
                        "`max_skip_count` must not be negative",
                        op->ngram_counts.count);
    int grams = 0;
    for (int length = 1; length <= op->ngram_counts.count; length++) {
        if (pool_of(op, length).count < 0)
            return op_error(op->op, "`ngram_counts` does not cut the pool into whole n-grams");
        grams += pool_of(op, length).count / length;
    }
    if (!grams || grams > op->ngram_indexes.count)
        return op_error(op->op, "the pool has %d n-grams, and `ngram_indexes` %d entries", grams,
                        op->ngram_indexes.count);
    for (int i = 0; i < op->ngram_indexes.count; i++) {
        int64_t column = op->ngram_indexes.at[i];
        if (column < 0 || column >= LARGEST_SIZE)
            return op_error(op->op, "an entry of `ngram_indexes` is out of range");
        *columns = column < *columns ? *columns : column + 1;
    }
    const Attr *weights = op_attr(op->op, "weights");
    return require_list_of(op->op, "weights", ATTR_FLOAT, "floats") &&
           (!weights || weights->count >= grams ||
            op_error(op->op, "the pool has %d n-grams, and `weights` %d entries", grams,
                     weights->count));
}

Value *expand_tf_idf_vectorizer(Builder *b, const TfIdfVectorizerOp *op)
{
    int64_t columns = 0;
    int mode = require_one_of(op->op, "mode", WORDS("TF", "IDF", "TFIDF"));
    Shape x = value_shape(op->x);
    if (mode < 0 || !check_pool(op, &columns) ||
        (x.rank > 2 && !op_error(op->op, "`x` must have at most two axes")))
        return NULL;
    Shape batch = shape_slice(x, 0, x.rank == 2);
    Dim rows = shape_count(b->ctx, batch), width = dim_const(b->ctx, columns);
    Value *tokens =
        reshaped(b, op->x, SHAPE(rows, shape_count(b->ctx, shape_slice(x, batch.rank, x.rank))));
    Space zeros = generate_begin(b, SHAPE(rows, width));
    Value *counts = generate_end(b, zeros, arith_float(b, type_scalar(b->ctx, ELEM_F32), 0));
    for (int length = 1, first = 0; length <= op->max_gram_length; length++) {
        int count = pool_of(op, length).count / length;
        if (count && length >= op->min_gram_length) {
            Search s = {(Mode)mode, tokens, .length = length};
            if (!build_tables(b, op, first, &s))
                return NULL;
            counts = add_occurrences(b, s, counts, length > 1 ? op->max_skip_count : 0);
        }
        first += count;
    }
    return reshaped(b, counts, shape_concat(batch, SHAPE(width)));
}
