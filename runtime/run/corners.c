/* Each corner has a session of its own, so that its first run is a first run. */
#include "runtime/run/corners.h"

#include "runtime/cli/report.h"
#include "runtime/run/bench.h"
#include "runtime/run/inputs.h"
#include "runtime/run/open.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum { CORNER_COUNT = 3 };

static const char *const corner_names[CORNER_COUNT] = {"least", "typical", "greatest"};

static bool sizes_are_chosen(const GoptEngine *engine, const RunOptions *options)
{
    for (int p = 0; p < gopt_engine_profile_count(engine); p++)
        for (int i = 0; i < options->dim_count; i++)
            if (profile_range(gopt_engine_profile(engine, p), options->dims[i].name))
                return true;
    return options->input_dir || options->input_count;
}

/* The options have the corner's sizes. */
static bool measure(const GoptEngine *engine, const RunOptions *options, double *first_run,
                    BenchTimes *times)
{
    GoptSession *session = NULL;
    NpyArray *inputs = NULL;
    bool ok = create_session(options, options->engine, (GoptEngine *)engine, &session) &&
              (inputs = inputs_set(options, engine, session));
    if (ok)
        gopt_session_hold_state(session, 1);
    double before = bench_now();
    ok = ok && (gopt_session_run(session) == GOPT_OK ||
                report_error(options->engine, "%s", gopt_last_error()));
    *first_run = bench_now() - before;
    ok = ok && bench_measure(session, options, times);
    gopt_session_destroy(session);
    inputs_free(engine, inputs);
    return ok;
}

static void print_row(int profile, int corner, const NamedSize *sizes, int count, double first_run,
                      BenchTimes times)
{
    printf("%7d  %-8s %12.4f %12.4f %12.4f %7.1f %%  ", profile + 1, corner_names[corner],
           first_run, times.median, times.p99, 100 * times.spread);
    for (int i = 0; i < count; i++) {
        print_plain(stdout, sizes[i].name);
        printf("=%" PRId64 "%s", sizes[i].size, i + 1 < count ? "," : "");
    }
    putchar('\n');
}

static void print_object(int profile, int corner, const NamedSize *sizes, int count,
                         double first_run, BenchTimes times)
{
    printf("%s{\"profile\": %d, \"corner\": \"%s\", \"sizes\": {", profile || corner ? ", " : "",
           profile + 1, corner_names[corner]);
    for (int i = 0; i < count; i++) {
        print_json_string(stdout, sizes[i].name);
        printf(": %" PRId64 "%s", sizes[i].size, i + 1 < count ? ", " : "");
    }
    printf(
        "}, \"runs\": %d, \"first_run_ms\": %g, \"median_ms\": %g, \"p99_ms\": %g, \"spread\": %g}",
        times.runs, first_run, times.median, times.p99, times.spread);
}

static bool bench_corner(const GoptEngine *engine, const RunOptions *options, int number,
                         int corner)
{
    const GoptProfile *profile = gopt_engine_profile(engine, number);
    RunOptions own = *options;
    own.dims =
        calloc((size_t)profile->range_count + (size_t)options->dim_count + 1, sizeof *own.dims);
    if (!own.dims)
        return report_out_of_memory();
    own.dim_count = 0;
    for (const GoptSizeRange *range = profile->ranges;
         range < profile->ranges + profile->range_count; range++)
        own.dims[own.dim_count++] =
            (NamedSize){(char *)range->name,
                        (int64_t[]){range->least, range->typical, range->greatest}[corner]};
    for (int i = 0; i < options->dim_count; i++)
        own.dims[own.dim_count++] = options->dims[i];
    double first_run;
    BenchTimes times;
    bool ok = measure(engine, &own, &first_run, &times);
    if (ok)
        (options->json ? print_object : print_row)(number, corner, own.dims, profile->range_count,
                                                   first_run, times);
    free(own.dims);
    return ok;
}

bool corners_bench(const GoptEngine *engine, const RunOptions *options)
{
    int count = gopt_engine_profile_count(engine);
    if (!count || sizes_are_chosen(engine, options))
        return true;
    fputs(options->json
              ? ", \"profiles\": ["
              : "\nprofile  corner   first run ms    median ms       p99 ms    spread  sizes\n",
          stdout);
    bool ok = true;
    for (int i = 0; ok && i < count * CORNER_COUNT; i++)
        ok = bench_corner(engine, options, i / CORNER_COUNT, i % CORNER_COUNT);
    fputs(options->json ? "]" : "", stdout);
    return ok;
}
