/* The shapes of loop that every schedule needs: strips of vectors, tasks and nests. */
#ifndef GOPT_LOWERING_EMIT_LOOPS_H
#define GOPT_LOWERING_EMIT_LOOPS_H

#include "dialects/loop/loop.h"
#include "lowering/kernel.h"

typedef struct Lanes {
    int count;
    Dim symbol;  /* NULL for scalar code */
    Value *mask; /* NULL if all lanes are active; the first always is */
} Lanes;

#define SCALAR_LANES ((Lanes){.count = 1})

/* `count` lanes of which the first `active` are, where that is at least 1. */
Lanes lanes_new(Builder *b, int count, Dim active);
/* `start + lane` */
Dim lanes_index(Lanes lanes, Dim start);
/* Whether each of the first `count` lanes is below `limit`, which may be any number. */
Value *lanes_below(Builder *b, int count, Dim limit);

/* Goes over [0, count) in whole vectors, and then in a masked one. The C loop runs once for each:
 *
 *     for (Strip strip = strip_over(b, count, lanes); strip_next(&strip);)
 *         ... strip.start, strip.lanes ...
 *
 * A value put in `carried` beforehand is carried through, and the body may replace it. */
typedef struct Strip {
    Dim start;
    Lanes lanes;
    Value *carried;

    /* Private. */
    Builder *b;
    Dim count;
    int width, part;
    Loop loop;
} Strip;

Strip strip_over(Builder *b, Dim count, int lanes);
bool strip_next(Strip *strip);

/* Index `position` into `extents`, with symbols of their own for the coordinates that are not
 * plain. That opens regions, which tasks_end closes. */
Index name_coordinates(Builder *b, Dim position, Shape extents);
/* Likewise the index after `at`, or `at` again if `step` is 0, without a division. */
Index name_next_coordinates(Builder *b, Index at, Dim step, Shape extents);
/* A parallel loop with a task for each index into `tasks`; neighbours go to the same thread. */
Index tasks_begin(Builder *b, Shape tasks);
void tasks_end(Builder *b);

/* The length of block `number` when `total` is cut into blocks of `size`. */
Dim block_length(Dim total, Dim size, Dim number);

/* Code that runs only if every condition is at least 0. There is no branch, and the result is NULL,
 * if they provably are. */
Op *when_begin(Builder *b, Shape conditions);
void when_end(Builder *b, Op *branch);

/* Code that runs only if the i64 `flag`, which is 0 or 1, is 1. The end replaces the `values` that
 * it has computed by those to go on with. */
Op *if_nonzero_begin(Builder *b, Value *flag, int value_count);
void if_nonzero_end(Builder *b, Op *branch, Value **values, Value *const *otherwise);

/* A nest of loops, one for each extent, that all carry the same values. */
typedef struct Nest {
    Index index;
    Loop loops[MAX_RANK];
} Nest;

/* Both replace the `count` values at `carried` by those to go on with. */
Nest nest_begin(Builder *b, Shape extents, Value **carried, int count);
void nest_end(Builder *b, const Nest *nest, Value **carried, int count);

#endif
