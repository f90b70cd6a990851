/* Builds loops and memory accesses. loop.ops says what each operation means. */
#ifndef GOPT_DIALECTS_LOOP_LOOP_H
#define GOPT_DIALECTS_LOOP_LOOP_H

#include "dialects/loop/arith.h"
#include "dialects/loop/loop_ops.h"

extern const Dialect loop_dialect;

/* A loop that is being built. A C `for` runs in the compiler; these run in the program. */
typedef struct Loop {
    Op *op;
    Dim index;
    Value *carried; /* an array: the values at the start of a round */
} Loop;

Loop for_begin(Builder *b, Dim count, Values first);
/* Returns the array of results. */
Value *for_end(Builder *b, Loop loop, Values next);
Loop parallel_begin(Builder *b, Dim count);
Loop let_begin(Builder *b, Value *x, Dim extent, int result_count);

/* Build the first branch, call if_else, build the second, and call if_end, which returns the array
 * of results. */
Op *if_begin(Builder *b, Shape conditions, int result_count);
void if_else(Builder *b, Op *branch, Values results);
Value *if_end(Builder *b, Op *branch, Values results);

/* Drops the conditions that provably hold. Returns false if one provably does not. */
bool conditions_simplify(Shape *conditions);

Value *loop_alloc(Builder *b, Elem elem, Dim count, Memory memory);
Value *loop_stack(Builder *b, Elem elem, int64_t count);
Value *loop_view(Builder *b, Value *buffer, Dim at);
/* The same place, with elements of another type. */
Value *loop_view_as(Builder *b, Value *buffer, Dim at, Elem elem);
Value *loop_pick(Builder *b, Shape conditions, Value *x, Value *y);
/* `mask` may be NULL. */
Value *loop_load(Builder *b, Value *buffer, Dim at, int lanes, Value *mask);
void loop_store(Builder *b, Value *x, Value *buffer, Dim at, Value *mask);
void loop_prefetch(Builder *b, Value *buffer, Dim at, int level);
/* `x` itself if it has that many lanes already. */
Value *loop_splat(Builder *b, Value *x, int lanes);
Value *loop_shuffle(Builder *b, Value *x, Value *y, Ints lanes);
Value *loop_translate(Builder *b, Value *x, const Attr *table);
Value *loop_dot(Builder *b, Value *x, Value *w, Value *sums);
Value *loop_pair_products(Builder *b, Value *x, Value *w);
Value *loop_pair_sums(Builder *b, Value *x);

#endif
