/* Conditions that a definition puts on sizes. One that provably holds costs nothing, one that
 * provably fails is an error, and any other becomes a guard. A definition states all that its own
 * loads rely on, so it stays safe whatever happens to the operators around it.
 *
 * The builder must not be inside a tile region. All return false after a diagnostic. */
#ifndef GOPT_DIALECTS_GRAPH_DEFINITIONS_REQUIRE_H
#define GOPT_DIALECTS_GRAPH_DEFINITIONS_REQUIRE_H

#include "ir/builtin.h"

/* The message says what is wrong if the condition fails, whether now or in a run. */
bool require_equal(Builder *b, const Op *op, Dim left, Dim right, const char *format, ...)
    PRINTF_LIKE(5);
bool require_at_most(Builder *b, const Op *op, Dim left, Dim right, const char *format, ...)
    PRINTF_LIKE(5);

/* That an operand, unless it is omitted, has just one element. */
bool require_single(Builder *b, const Op *op, int number);
/* That an operand, unless it is omitted, has this shape. */
bool require_shape(Builder *b, const Op *op, int number, Shape wanted);
bool require_named_shape(Builder *b, const Op *op, const char *name, Shape found, Shape wanted);
/* The same with a message of the caller's own. */
bool require_same_shape(Builder *b, const Op *op, Shape found, Shape wanted, const char *problem);
/* That the result's rank is one that a Shape can hold. */
bool require_result_rank(const Op *op, int64_t rank);
/* Maps an ONNX axis into [0, rank). */
bool require_axis(const Op *op, int rank, int64_t *axis);

typedef struct Words {
    int count;
    const char *const *at;
} Words;

#define WORDS(...)                                                                                 \
    ((Words){COUNT_OF(((const char *[]){__VA_ARGS__})), (const char *[]){__VA_ARGS__}})

/* That an attribute is 0 or 1. Runtimes disagree on what other numbers mean. */
bool require_flag(const Op *op, const char *name);
/* That an attribute, unless it is omitted, is a list of that kind, which `items` names. */
bool require_list_of(const Op *op, const char *name, AttrKind kind, const char *items);
/* Which of the words a string attribute is, or -1 after a diagnostic. */
int require_one_of(const Op *op, const char *name, Words words);

/* Of two sizes that are required to be equal, the one to go on with. */
Dim simpler_size(Dim a, Dim b);
/* `problem`, with the names of the node and the operator in front, for a failure at run time. */
const char *run_time_message(const Op *op, const char *problem);

#endif
