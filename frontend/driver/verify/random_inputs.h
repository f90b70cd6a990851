/* Inputs for a model that comes without any. */
#ifndef GOPT_FRONTEND_DRIVER_VERIFY_RANDOM_INPUTS_H
#define GOPT_FRONTEND_DRIVER_VERIFY_RANDOM_INPUTS_H

#include "backend/ranges.h"
#include "frontend/driver/samples.h"

/* Each round has other numbers and other sizes. If the model refuses a round's inputs, the next
 * attempt has tamer integers. */
enum { RANDOM_ROUNDS = 3, RANDOM_ATTEMPTS = 4 };

/* `func` is below the graph level, where its guards and the tables that it indexes are known.
 * The sizes that `ranges` name are at their least, typical and greatest in the three rounds.
 * Appends the symbolic sizes to `sizes`. Returns false, silently, if there is no such attempt.
 * Release the arrays in either case. */
bool random_inputs(const Op *func, SizeRanges ranges, int round, int attempt, Arrays *inputs,
                   Text *sizes);

/* Multiplies each float by 1 plus or minus `step`, or by more if its type would not notice. A
 * negative step mirrors a positive one. */
void jiggle_inputs(Arrays inputs, double step, uint64_t seed);

#endif
