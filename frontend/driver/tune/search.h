/* Looks for faster schedules than a draft's, by running the model. */
#ifndef GOPT_FRONTEND_DRIVER_TUNE_SEARCH_H
#define GOPT_FRONTEND_DRIVER_TUNE_SEARCH_H

#include "frontend/driver/monitor.h"
#include "frontend/driver/tune/race.h"

typedef struct Budget {
    double start, total; /* of the whole compilation, for the progress bar */
    double end;          /* of this search; all are in seconds */
} Budget;

typedef enum Ending {
    ENDING_EXHAUSTED,
    ENDING_OUT_OF_TIME,
    ENDING_UNFIT, /* the model cannot be judged on made-up inputs */
    ENDING_CANNOT_RUN,
} Ending;

typedef struct Outcome {
    Ending ending;
    const char *why;   /* for the last two */
    const char *sizes; /* that it was timed at */
    int candidates, wrong;
    Result *groups; /* of each one's chosen schedules */
    Result whole;
    int dropped; /* winners, because the whole was no faster for them */
} Outcome;

/* Starts from each group's chosen schedules, and leaves them either faster as a whole than those
 * in `plain`, or equal to those. It reports nothing. */
Outcome search(Draft *draft, const Attr *const *plain, SizeRanges ranges, Budget budget,
               Monitor *monitor);

#endif
