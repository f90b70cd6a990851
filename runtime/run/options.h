/* gopt-run's command line. */
#ifndef GOPT_RUNTIME_RUN_OPTIONS_H
#define GOPT_RUNTIME_RUN_OPTIONS_H

#include "common/error.h"

#include <stdint.h>

typedef struct NamedSize {
    char *name;
    int64_t size;
} NamedSize;

/* A -prefill, or without a folder a -truncate. */
typedef struct HistoryStep {
    const char *folder;
    int64_t length;
} HistoryStep;

typedef struct RunOptions {
    const char *engine;
    const char **inputs; /* each is NAME=FILE */
    int input_count;
    NamedSize *dims;
    int dim_count;
    HistoryStep *steps;
    int step_count;
    const char *input_dir, *output_dir, *expect_dir, *trace;
    const char *trust, *against;
    const char **plugins; /* ends with NULL */
    int plugin_count;
    double most_slowdown; /* 0.05 is 5%; infinite without -fail-on */
    double rtol, atol;
    int64_t threads, device;
    double bench_seconds;
    bool bench, per_kernel, json, help, version;
} RunOptions;

/* Free the options even if this fails. */
bool run_options_parse(RunOptions *options, int argc, char **argv, ErrorText *error);
void run_options_free(RunOptions *options);

void run_options_print_help(void);

#endif
