/* Shows the passes at work: the IR around them, their counts and times, and progress on a terminal.
 */
#ifndef GOPT_FRONTEND_DRIVER_MONITOR_H
#define GOPT_FRONTEND_DRIVER_MONITOR_H

#include "frontend/driver/census.h"
#include "frontend/driver/options.h"

typedef struct Timing {
    const char *name;
    double seconds;
} Timing;

typedef struct Monitor {
    const CompileOptions *options;
    Arena *arena;
    double start, phase_start;
    bool progress_shown;
    VEC(Timing) timings; /* the last is the phase that is running */
    Census census;
} Monitor;

Monitor monitor_start(const CompileOptions *options, Arena *arena);
/* Seconds since the start. */
double monitor_elapsed(const Monitor *monitor);

/* A phase is a pass, or other work that is timed like one. */
void monitor_begin_phase(Monitor *monitor, const char *name);
void monitor_end_phase(Monitor *monitor);
/* Shows a bar for work within a phase. */
void monitor_progress(Monitor *monitor, const char *name, int done, int total);
/* Writes a line to the log, in place of the bar. */
void monitor_print(Monitor *monitor, const char *line);

/* PassObservers, whose `user` is the monitor. */
bool monitor_before_pass(void *user, const Pass *pass, const Module *module);
bool monitor_after_pass(void *user, const Pass *pass, const Module *module);

/* Prints the times, if they were asked for. */
void monitor_finish(Monitor *monitor);

#endif
