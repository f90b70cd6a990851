/* Sizes start from 1, from small odd numbers, and from ones beyond a vector's length, all unequal,
 * and then move as little as the guards need. Numbers are positive in one round, or a Log or a Sqrt
 * would leave nothing but NaNs to compare. */
#include "frontend/driver/verify/random_inputs.h"

#include "dialects/graph/guards.h"
#include "runtime/format/element.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

enum { MOST_ELEMENTS = 1 << 22, FURTHEST_MOVE = 512, MOST_MOVES = 32, POSITIVE_ROUND = 1 };

static const struct {
    int first, others, step; /* of the first symbol, which is mostly the batch, and of the rest */
} starts[RANDOM_ROUNDS] = {{1, 1, 0}, {3, 5, 2}, {2, 37, 4}};

_Static_assert((int)RANDOM_ROUNDS == CORNER_COUNT, "a round takes a corner of the ranges");

typedef struct Sizes {
    const Op *func;
    SizeRanges ranges;
    Map values;
    VEC(Dim) symbols;
} Sizes;

static void set_size(Sizes *s, Dim symbol, int64_t value)
{
    map_put(&s->values, symbol,
            dim_const(symbol->ctx, value < symbol->high ? value : symbol->high));
}

static void note_symbol(void *user, Dim symbol)
{
    Sizes *s = user;
    if (!map_get(&s->values, symbol))
        VEC_PUSH(s->values.arena, &s->symbols, symbol);
    set_size(s, symbol, 1);
}

/* One on sizes that depend on data is the engine's to check. */
static bool is_broken(const Op *op, const Sizes *s)
{
    return op_is(op, BUILTIN_GUARD) &&
           guard_fails(op, dim_substitute(guard_excess(op), &s->values));
}

static const Op *first_broken_guard(const Sizes *s)
{
    FOR_OPS(op, &s->func->regions[0])
        if (is_broken(op, s))
            return op;
    return NULL;
}

/* Makes the least change to one size that mends the guard, and breaks none before it. */
static bool mend(Sizes *s, const Op *guard)
{
    for (int tried = 1; tried <= 2 * FURTHEST_MOVE; tried++) {
        int move = tried % 2 ? (tried + 1) / 2 : -tried / 2;
        for (int i = s->symbols.count - 1; i >= 0; i--) {
            Dim symbol = s->symbols.at[i], old = map_get(&s->values, symbol);
            if (old->number + move < 1 || !op_uses_symbol(guard, symbol) ||
                range_of(s->ranges, symbol->name))
                continue;
            set_size(s, symbol, old->number + move);
            const Op *op = guard;
            while (op && !is_broken(op, s))
                op = op->prev;
            if (!op)
                return true;
            set_size(s, symbol, old->number);
        }
    }
    return false;
}

static Shape input_shape(const Sizes *s, int number)
{
    return shape_substitute(value_shape(&s->func->regions[0].args[number]), &s->values);
}

static bool is_too_large(const Sizes *s)
{
    for (int i = 0; i < func_input_count(s->func); i++) {
        Dim count = shape_count(s->func->ctx, input_shape(s, i));
        bool is_fixed =
            dim_is_const(shape_count(count->ctx, value_shape(&s->func->regions[0].args[i])));
        if (!is_fixed && count->high > MOST_ELEMENTS)
            return true;
    }
    return false;
}

static void choose_sizes(Sizes *s, int round)
{
    for (int i = 0; i < func_input_count(s->func); i++) {
        Shape shape = value_shape(&s->func->regions[0].args[i]);
        for (int d = 0; d < shape.rank; d++)
            dim_visit_symbols(shape.at[d], note_symbol, s);
    }
    /* A lone symbol takes the larger sizes too. */
    for (int cut = 0, fits = false; !fits && cut < 8; cut++, fits = !is_too_large(s))
        for (int i = 0; i < s->symbols.count; i++) {
            int size = i || s->symbols.count == 1
                           ? starts[round].others + starts[round].step * (i ? i - 1 : 0)
                           : starts[round].first;
            const SizeRange *range = range_of(s->ranges, s->symbols.at[i]->name);
            set_size(s, s->symbols.at[i], range ? range->at[round] : 1 + ((size - 1) >> cut));
        }
    const Op *guard;
    for (int moves = 0; moves < MOST_MOVES && (guard = first_broken_guard(s)) && mend(s, guard);)
        moves++;
}

static char *element_at(const NpyArray *array, size_t index)
{
    return (char *)array->data + index * (size_t)elem_size((Elem)array->type);
}

/* Rows are ones, and then zeros for up to half of their length. */
static void fill_mask(NpyArray *array, int round)
{
    size_t length = array->rank ? (size_t)array->shape[array->rank - 1] : 1;
    for (size_t i = 0; i < tensor_count(array); i++) {
        size_t padding = (i / length + (size_t)round) % 3 * length / 4;
        Scalar bit = {.i = i % length < length - padding};
        scalar_store((Elem)array->type, element_at(array, i),
                     scalar_cast(ELEM_I64, bit, (Elem)array->type));
    }
}

/* Nothing says what such integers mean, so they are small: divisors, counts or positions. */
static void fill_integers(NpyArray *array, int attempt, uint64_t seed)
{
    static const struct {
        int least, count;
    } ranges[RANDOM_ATTEMPTS] = {{1, 4}, {0, 2}, {1, 1}, {0, 1}};
    Elem elem = (Elem)array->type;
    bool is_data = !attempt && elem_size(elem) == 1;
    for (size_t i = 0; i < tensor_count(array); i++) {
        int64_t bits = (int64_t)(hash_mix(hash_mix(seed, i), 0) >> 40);
        Scalar value = {.i = is_data ? bits : ranges[attempt].least + bits % ranges[attempt].count};
        scalar_store(elem, element_at(array, i), value);
    }
}

static void fill(const Op *func, int number, int round, int attempt, NpyArray *array)
{
    Elem elem = (Elem)array->type;
    Ints limits = op_ints(func, "index_limits");
    int64_t limit = number < limits.count ? limits.at[number] : 0;
    uint64_t seed = (uint64_t)number * RANDOM_ROUNDS + (uint64_t)round;
    tensor_fill_random(array, limit, seed);
    if (elem_in(elem, ELEMS_FLOAT) && round == POSITIVE_ROUND)
        for (size_t i = 0; i < tensor_count(array); i++)
            scalar_store(elem, element_at(array, i),
                         (Scalar){.f = 2 * fabs((double)tensor_element(array, i))});
    if (elem_is_float(elem) || limit)
        return;
    if (!attempt && strcasestr(func_input_name(func, number), "mask"))
        fill_mask(array, round);
    else if (elem != ELEM_BOOL)
        fill_integers(array, attempt, seed);
}

static bool make_input(const Sizes *s, int number, NpyArray *array)
{
    Shape shape = input_shape(s, number);
    *array = (NpyArray){(int32_t)value_elem(&s->func->regions[0].args[number]), .rank = shape.rank};
    for (int d = 0; d < shape.rank; d++)
        array->shape[d] = shape.at[d]->number;
    /* The system would grant more than it has, and end the process when that is filled. */
    size_t most = (size_t)sysconf(_SC_PHYS_PAGES) / 4 * (size_t)sysconf(_SC_PAGESIZE);
    if (engine_tensor_bytes(array->type, array->rank, array->shape, &array->bytes) &&
        array->bytes <= most)
        array->data = malloc(array->bytes + 1);
    return array->data;
}

bool random_inputs(const Op *func, SizeRanges ranges, int round, int attempt, Arrays *inputs,
                   Text *sizes)
{
    Arena scratch = {0};
    Sizes s = {func, ranges, .values = {.arena = &scratch}};
    choose_sizes(&s, round);
    *inputs = arrays_create(func_input_count(func));
    bool fine = true, has_integers = false;
    for (int i = 0; fine && i < inputs->count; i++) {
        if ((fine = make_input(&s, i, &inputs->at[i])))
            fill(func, i, round, attempt, &inputs->at[i]);
        has_integers |= !elem_is_float((Elem)inputs->at[i].type);
    }
    for (int i = 0; i < s.symbols.count; i++)
        text_printf(sizes, "%s%s=%" PRId64, i ? "," : "", s.symbols.at[i]->name,
                    ((Dim)map_get(&s.values, s.symbols.at[i]))->number);
    arena_release(&scratch);
    return fine && (!attempt || has_integers);
}

void jiggle_inputs(Arrays inputs, double step, uint64_t seed)
{
    for (const NpyArray *array = inputs.at; array < inputs.at + inputs.count; array++) {
        Elem elem = (Elem)array->type;
        double least = elem == ELEM_BF16 ? 0x1p-7 : elem == ELEM_F16 ? 0x1p-10 : 0;
        double own = copysign(fmax(fabs(step), least), step);
        seed = hash_mix(seed, 0);
        for (size_t i = 0; elem_in(elem, ELEMS_FLOAT) && i < tensor_count(array); i++) {
            Scalar value = scalar_load(elem, element_at(array, i));
            value.f *= hash_mix(hash_mix(seed, i), 0) >> 63 ? 1 + own : 1 - own;
            scalar_store(elem, element_at(array, i), value);
        }
    }
}
