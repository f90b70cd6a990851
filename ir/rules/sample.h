/* Builds small graphs that a rule's pattern ought to match, from its `check` line. */
#ifndef GOPT_IR_RULES_SAMPLE_H
#define GOPT_IR_RULES_SAMPLE_H

#include "ir/rules/case.h"

typedef struct Choice {
    const Expr *among;
    int taken, count;
} Choice;

/* Start one zeroed, but for `arena` and `line`. */
typedef struct Sampler {
    Arena *arena;
    const Expr *line;
    const char *missing; /* a variable that needed a sample and had none */

    /* Of the last case: a tensor for each of the region's arguments that it used, and its choices.
     */
    int input_count;
    const Attr *inputs[MOST_INPUTS];
    uint32_t finite;     /* as in a Case */
    VEC(Choice) choices; /* an odometer, over the alternatives in the order they are met */
    int choice_count;    /* that it met */

    /* Private. */
    Interpreter *in;
    uint64_t random;
} Sampler;

/* Builds the current case with `in`, in a region that has MOST_INPUTS arguments, and gives the
 * pattern's root. It fails where the choices do not fit together. */
Datum sampler_build(Sampler *sampler, Interpreter *in, const Expr *pattern);
/* Moves to the next combination of alternatives, or returns false if there is none. */
bool sampler_advance(Sampler *sampler);

/* Whether a call is one of those that only a `check` line has. */
bool is_sample_maker(const Expr *call);

#endif
