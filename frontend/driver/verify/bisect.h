/* Finds the one step of a compilation that makes a case wrong. */
#ifndef GOPT_FRONTEND_DRIVER_VERIFY_BISECT_H
#define GOPT_FRONTEND_DRIVER_VERIFY_BISECT_H

#include "frontend/driver/verify/examine.h"
#include "ir/steps.h"

typedef struct Culprit {
    PassStepKind kind;
    const char *name; /* of the pass, the rule or the kind of schedule */
    const char *edit; /* NULL, unless it is this attribute in a tile file */
    Module *before;   /* the module as the step found it; the caller destroys it */
    VEC(Op *) ops;    /* those in its function that the step concerns */
    Loc loc;
} Culprit;

/* Returns false if the case is wrong even without any optional step. It reports nothing. */
bool find_culprit(const Suspect *suspect, const Case *c, Arena *arena, Culprit *culprit);

/* What -disable calls it; NULL for an edit. */
const char *culprit_flag_name(const Culprit *culprit, Arena *arena);

#endif
