/* Times two engines against each other, in turns, so that whatever disturbs one disturbs both. */
#ifndef GOPT_FRONTEND_DRIVER_TUNE_RACE_H
#define GOPT_FRONTEND_DRIVER_TUNE_RACE_H

#include "frontend/driver/trial.h"
#include "frontend/driver/tune/draft.h"

typedef struct Result {
    double seconds; /* of the first engine; 0 if that never ran the kernel */
    double ratio;   /* of the second one's time to that */
    double noise;   /* half the width of an interval that holds the ratio 95 times in 100 */
} Result;

double seconds_now(void);

/* Both have run on their inputs already. The race lasts about `seconds`, though for a few turns at
 * least. `results` has an entry for each of the draft's groups; with no draft, whole runs are timed
 * and there is one. Returns false, silently, if a run fails. */
bool race(const Trial *first, const Trial *second, const Draft *draft, double seconds,
          Result *results);

#endif
