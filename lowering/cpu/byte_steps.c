/* The plan is made twice: now, for its tables, and again when the weights are written. */
#include "lowering/cpu/byte_steps.h"

#include <stdlib.h>

enum {
    /* 16 bits hold 128 times any u8, and 255 times any i8. */
    MOST_OF_ONE_SIGN = 128,
    MOST_IN_ALL = 255,
    PARTNERS_TRIED = 24,
};

ByteMethod byte_method(const Target *target)
{
    return target->has_dot               ? BYTES_BY_DOT
           : target->arch == ARCH_X86_64 ? BYTES_BY_PAIRS
                                         : BYTES_BY_HALVES;
}

/* The weights of a step that meet in one lane of 16 bits. */
typedef struct Couple {
    int8_t first, second;
} Couple;

typedef struct Step {
    int32_t offset;
    bool placed;
} Step;

typedef struct Source {
    const Attr *slabs;
    ByteMethod method;
    int64_t depth, lists, blocks, taps, steps;
    int lanes; /* of 16 bits, in a step */
} Source;

typedef struct Planner {
    const Source *source;
    Arena arena;
    VEC(Step) steps; /* of the current list */
    VEC(Couple) couples;
    VEC(int32_t) offsets, starts;
    int64_t paired;
    int8_t *weights; /* where the next step goes; NULL if only the tables are wanted */
} Planner;

static int positive(int weight)
{
    return weight > 0 ? weight : 0;
}

/* By how much the sum of a lane's positive weights, and that of all, go over what it can hold. */
static int excess(ByteMethod method, int positives, int sum)
{
    int negatives = positives - sum;
    switch (method) {
    case BYTES_BY_PAIRS: return (positives > negatives ? positives : negatives) - MOST_OF_ONE_SIGN;
    case BYTES_BY_HALVES: return positives + negatives - MOST_IN_ALL;
    default: return 0;
    }
}

static int8_t take_byte(int16_t *weight, int most)
{
    int taken = *weight > most ? most : *weight < -most ? -most : *weight;
    taken = taken > INT8_MAX ? INT8_MAX : taken;
    *weight = (int16_t)(*weight - taken);
    return (int8_t)taken;
}

/* As much of two weights as one lane holds. */
static Couple take_couple(ByteMethod method, int16_t *first, int16_t *second)
{
    Couple c = {take_byte(first, -INT8_MIN), take_byte(second, -INT8_MIN)};
    int over = excess(method, positive(c.first) + positive(c.second), c.first + c.second);
    if (over > 0) {
        int back = c.second > 0 ? over : -over;
        c.second = (int8_t)(c.second - back);
        *second = (int16_t)(*second + back);
    }
    return c;
}

/* Adds steps until they sum to `left`, which is [column, STEP_DEPTH]. */
static void split_slab(Planner *p, int16_t *left, int32_t offset)
{
    int lanes = p->source->lanes;
    bool by_halves = p->source->method == BYTES_BY_HALVES;
    for (;;) {
        int any = 0;
        for (int i = 0; i < 2 * lanes; i++)
            any |= left[i];
        if (!any)
            return;
        VEC_PUSH(&p->arena, &p->steps, ((Step){.offset = offset}));
        for (int lane = 0; lane < lanes; lane++) {
            int16_t *first = &left[by_halves ? 2 * lane - lane % 2 : 2 * lane];
            VEC_PUSH(&p->arena, &p->couples,
                     take_couple(p->source->method, first, first + (by_halves ? 2 : 1)));
        }
    }
}

static const Couple *couples_of(const Planner *p, int step)
{
    return &p->couples.at[(size_t)step * (size_t)p->source->lanes];
}

static bool can_pair(const Planner *p, int step, int partner)
{
    const Couple *a = couples_of(p, step), *b = couples_of(p, partner);
    for (int i = 0; i < p->source->lanes; i++) {
        int positives = positive(a[i].first) + positive(a[i].second) + positive(b[i].first) +
                        positive(b[i].second);
        if (excess(p->source->method, positives,
                   a[i].first + a[i].second + b[i].first + b[i].second) > 0)
            return false;
    }
    return true;
}

static void place(Planner *p, int step)
{
    enum { HALF_VECTOR = 8 }; /* of NEON */
    p->steps.at[step].placed = true;
    VEC_PUSH(&p->arena, &p->offsets, p->steps.at[step].offset);
    if (!p->weights)
        return;
    const Couple *couples = couples_of(p, step);
    int apart = p->source->method == BYTES_BY_HALVES ? HALF_VECTOR : 1;
    for (int lane = 0; lane < p->source->lanes; lane++) {
        int8_t *first = p->weights + 2 * lane - lane % apart;
        first[0] = couples[lane].first;
        first[apart] = couples[lane].second;
    }
    p->weights += (ptrdiff_t)2 * p->source->lanes;
}

static void place_list(Planner *p)
{
    VEC_PUSH(&p->arena, &p->starts, p->offsets.count);
    for (int step = 0; step < p->steps.count; step++) {
        for (int other = step + 1, tried = 0;
             !p->steps.at[step].placed && other < p->steps.count && tried < PARTNERS_TRIED;
             other++) {
            if (p->steps.at[other].placed || (tried++, !can_pair(p, step, other)))
                continue;
            place(p, step);
            place(p, other);
            p->paired += 2;
        }
    }
    VEC_PUSH(&p->arena, &p->starts, p->offsets.count);
    for (int step = 0; step < p->steps.count; step++)
        if (!p->steps.at[step].placed)
            place(p, step);
}

static bool plan(Planner *p)
{
    const Source *s = p->source;
    const char *bytes = blob_acquire(s->slabs->blob);
    if (!bytes)
        return false;
    size_t count = (size_t)2 * (size_t)s->lanes;
    int16_t *slab = ARENA_NEW(&p->arena, int16_t, count);
    for (int64_t list = 0; list < s->lists; list++) {
        p->steps.count = p->couples.count = 0;
        for (int64_t step = 0; step < s->steps; step++) {
            for (size_t i = 0; s->slabs->splat && i < count; i++)
                memcpy(&slab[i], bytes, sizeof *slab);
            if (!s->slabs->splat)
                memcpy(slab, bytes + (size_t)(list * s->steps + step) * count * sizeof *slab,
                       count * sizeof *slab);
            int64_t offset = STEP_DEPTH * (list / s->taps % s->blocks * s->steps + step);
            split_slab(p, slab,
                       (int32_t)(offset < s->depth - STEP_DEPTH ? offset : s->depth - STEP_DEPTH));
        }
        place_list(p);
    }
    VEC_PUSH(&p->arena, &p->starts, p->offsets.count);
    blob_release(s->slabs->blob);
    return true;
}

static bool fill_weights(void *source, void *bytes)
{
    Planner p = {source, .weights = bytes};
    bool fine = plan(&p);
    arena_release(&p.arena);
    return fine;
}

static const Attr *table(Context *ctx, const int32_t *numbers, int count)
{
    return attr_tensor_copy(ctx, type_tensor(ctx, ELEM_I32, SHAPE(dim_const(ctx, count))), numbers);
}

bool plan_byte_steps(const Op *kernel, const Target *target, const Attr *slabs, int64_t depth,
                     ByteSteps *steps)
{
    Context *ctx = kernel->ctx;
    Shape all = slabs->type->shape, last = shape_slice(all, all.rank - 5, all.rank);
    Source *source = ARENA_NEW(&ctx->arena, Source, 1);
    *source = (Source){slabs,
                       byte_method(target),
                       depth,
                       shape_count(ctx, shape_slice(all, 0, all.rank - 3))->number,
                       last.at[0]->number,
                       last.at[1]->number,
                       last.at[2]->number,
                       (int)last.at[3]->number * STEP_DEPTH / 2};
    Planner p = {.source = source};
    bool fine = plan(&p);
    if (fine) {
        int64_t size = (int64_t)p.offsets.count * 2 * source->lanes;
        Blob *blob = blob_lazy(ctx, (size_t)size, slabs->blob->depth + 1, fill_weights, source);
        *steps = (ByteSteps){
            size ? attr_tensor(ctx, type_tensor(ctx, ELEM_I8, SHAPE(dim_const(ctx, size))), blob)
                 : NULL,
            size ? table(ctx, p.offsets.at, p.offsets.count) : NULL,
            table(ctx, p.starts.at, p.starts.count), p.offsets.count, p.paired};
    }
    arena_release(&p.arena);
    return fine;
}
