/* A stage of a function starts at its beginning, or at an operation that defines sizes. Whatever
 * depends on sizes belongs to the stage in which the last of them becomes known. */
#ifndef GOPT_DIALECTS_LOOP_STAGES_H
#define GOPT_DIALECTS_LOOP_STAGES_H

#include "ir/ir.h"

/* Stages are numbered in order, from 0. */
typedef struct Stages {
    VEC(Op *) definers; /* NULL for the first */
    Map by_symbol;
} Stages;

Stages stages_of(const Op *func, Arena *arena);
int stage_of_dim(const Stages *stages, Dim d);
int stage_of_attr(const Stages *stages, const Attr *attr);

/* The guards of a stage come first. This is the operation that follows them;
 * `definer` is NULL for the first. */
Op *stage_start(const Op *func, const Op *definer);

#endif
