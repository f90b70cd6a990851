/* The product of a few rows with narrow weights, as a part of the schedule for any number. */
#ifndef GOPT_LOWERING_CPU_MATRIX_VECTOR_H
#define GOPT_LOWERING_CPU_MATRIX_VECTOR_H

#include "lowering/cpu/codes.h"

/* If the product's rows may be few, and this schedule can read them, builds a launch that has tasks
 * only then. Returns a size that is 0 when that launch does the work, and 1 when it does not. */
Dim matrix_vector_if_few(const Scheduled *kernel, const Emitter *e, const PackedCodes *packed);

#endif
