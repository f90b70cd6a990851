/* gopt-run -bench. All times are in milliseconds. */
#ifndef GOPT_RUNTIME_RUN_BENCH_H
#define GOPT_RUNTIME_RUN_BENCH_H

#include "runtime/gopt-runtime.h"
#include "runtime/run/options.h"

typedef struct StartTimes {
    double load;      /* opening and checking the engine, and creating the session */
    double first_run; /* which also plans, allocates and faults pages in */
} StartTimes;

double bench_now(void);
void bench_sort(double *times, int count);

/* Times more runs of a session that has run once, and prints all the times. */
bool bench_run(GoptSession *session, StartTimes start, const RunOptions *options);

#endif
