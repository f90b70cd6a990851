/* Pairs the steps of two graphs by what they are and where they lie, and never by name. */
#ifndef GOPT_RUNTIME_GATE_ALIGN_H
#define GOPT_RUNTIME_GATE_ALIGN_H

#include "runtime/format/outline.h"

enum { UNPAIRED = -1 };

/* For each step its partner, which is of the same kind, or UNPAIRED. */
typedef struct Alignment {
    int *of_old, *of_new;
} Alignment;

Alignment align_steps(OutlineSteps old, OutlineSteps new);
void alignment_free(Alignment alignment);

#endif
