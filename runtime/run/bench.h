/* gopt-run -bench. All times are in milliseconds. */
#ifndef GOPT_RUNTIME_RUN_BENCH_H
#define GOPT_RUNTIME_RUN_BENCH_H

#include "runtime/gopt-runtime.h"
#include "runtime/run/options.h"

typedef struct StartTimes {
    double load;      /* opening and checking the engine, and creating the session */
    double first_run; /* which also plans, allocates and faults pages in */
} StartTimes;

typedef struct BenchTimes {
    int runs;
    double least, median, p99;
    double spread;      /* the interquartile range over the median */
    double cpu_seconds; /* of all threads, a run */
    long peak_bytes;    /* of the process */
} BenchTimes;

double bench_now(void);
void bench_sort(double *times, int count);

/* Times more runs of a session that has run once. */
bool bench_measure(GoptSession *session, const RunOptions *options, BenchTimes *result);
/* The same, and prints all the times, with those of the engine's profiles. */
bool bench_run(const GoptEngine *engine, GoptSession *session, StartTimes start,
               const RunOptions *options);

#endif
