/* Silences diagnostics for a trial, whose failure is not yet the user's concern. */
#ifndef GOPT_IR_MUFFLE_H
#define GOPT_IR_MUFFLE_H

#include "ir/context.h"

typedef struct Muffle {
    Diag outer;
    Arena *arena;
    const char *message; /* of the last diagnostic, or NULL */
    bool met_limit;      /* as in Diag; known at the end */
} Muffle;

/* Until the matching end, diagnostics and remarks are not reported. */
void muffle_begin(Muffle *muffle, Context *ctx, Arena *arena);
void muffle_end(Muffle *muffle, Context *ctx);

#endif
