/* A module that has been scheduled in the usual way, and its distinct kernels, whose schedules can
 * then be swapped in copies. */
#ifndef GOPT_FRONTEND_DRIVER_TUNE_DRAFT_H
#define GOPT_FRONTEND_DRIVER_TUNE_DRAFT_H

#include "frontend/driver/profiles/variants.h"
#include "lowering/tactics.h"

/* All the chains with one key. Its schedules are lists, as chain_schedules gives them. */
typedef struct Group {
    uint64_t key;
    VEC(Chain) chains;
    ScheduleList alternatives; /* of other kinds; none for a chain of several kernels */
    const Attr *untuned;       /* the usual choice */
    const Attr *chosen;
} Group;

typedef struct Draft {
    Module *module; /* at the end of the tile level */
    const CompileOptions *options;
    PassOptions pass;
    Arena *arena;
    VEC(Group) groups;
} Draft;

/* Works on a copy of one of the variants. Returns false after a diagnostic; close the draft in
 * either case. */
bool draft_open(Draft *draft, const Module *module, const Variants *variants);
void draft_close(Draft *draft);

typedef struct Refusal {
    int group; /* whose schedules are impossible or exceed -workspace; or -1 if that is not known */
    const char *why;
} Refusal;

/* A copy at the start of the loop level, in which group g has schedules[g]; or, silently, NULL. */
Module *draft_lower(const Draft *draft, const Attr *const *schedules, Refusal *refusal);
/* The group that a launch of such a copy belongs to, by its label; or -1. */
int draft_group_of_label(const Draft *draft, const char *label);

#endif
