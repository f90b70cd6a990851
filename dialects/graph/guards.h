/* What a function does with the guards that definitions give it. */
#ifndef GOPT_DIALECTS_GRAPH_GUARDS_H
#define GOPT_DIALECTS_GRAPH_GUARDS_H

#include "ir/builtin.h"

/* The upper limits that guards put on the sizes of a function's inputs. */
typedef struct Limits {
    Op *func;
    Map names;   /* of those sizes */
    Map pending; /* from a symbol to one that carries its limit */
} Limits;

Limits limits_of(Op *func, Arena *arena);
/* Notes the limit and returns true, if `op` is a guard that would give the size of an input a lower
 * one than it has, if it lay beside `place`. One in a branch or a loop may never be reached. */
bool note_limit(Limits *limits, const Op *op, const Op *place);
/* Replaces the pending symbols throughout the function. Every minimum with a limit vanishes. */
void apply_limits(Limits *limits);

/* A guard's left side less its right. Once sizes have been put into that, the second says whether
 * the guard is certain to fail. */
Dim guard_excess(const Op *guard);
bool guard_fails(const Op *guard, Dim excess);

/* Moves the guards to the start of their stages (see stages.h), in order, and erases repeats. */
void hoist_guards(Op *func);

#endif
