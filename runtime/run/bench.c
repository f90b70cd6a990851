/* Times runs one by one and reports order statistics, which a few disturbed runs do not move. */
#include "runtime/run/bench.h"

#include "common/clock.h"
#include "common/order.h"
#include "runtime/cli/report.h"
#include "runtime/run/corners.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <time.h>

enum { FEWEST_RUNS = 5, MOST_RUNS = 1000000 };

/* The part of the time that first goes to filling caches and raising clocks, and is not counted. */
static const double warm_up_share = 0.1;

double bench_now(void)
{
    return (double)now_ns() * 1e-6;
}

/* Of the whole process. */
typedef struct Usage {
    double cpu_seconds;
    long peak_bytes;
} Usage;

static Usage usage_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (Usage){(double)time.tv_sec + (double)time.tv_nsec * 1e-9, usage.ru_maxrss * 1024};
}

/* Returns the number of runs, or -1 if one failed. */
static int time_runs(GoptSession *session, double duration, int fewest, double *times)
{
    double now = bench_now();
    double deadline = now + duration;
    int runs = 0;
    while (runs < fewest || (now < deadline && runs < MOST_RUNS)) {
        double before = now;
        if (gopt_session_run(session) != GOPT_OK)
            return -1;
        now = bench_now();
        times[runs++] = now - before;
    }
    return runs;
}

void bench_sort(double *times, int count)
{
    qsort(times, (size_t)count, sizeof *times, compare_doubles);
}

static double percentile(const double *sorted, int count, int percent)
{
    return sorted[(count * percent + 99) / 100 - 1];
}

bool bench_measure(GoptSession *session, const RunOptions *options, BenchTimes *result)
{
    double *times = malloc(MOST_RUNS * sizeof *times);
    if (!times)
        return report_out_of_memory();
    double duration = options->bench_seconds * 1e3;
    int runs = time_runs(session, duration * warm_up_share, 0, times);
    Usage usage = usage_now(); /* before the list of times takes memory */
    if (runs >= 0)
        runs = time_runs(session, duration, FEWEST_RUNS, times);
    if (runs > 0) {
        double cpu_seconds = (usage_now().cpu_seconds - usage.cpu_seconds) / runs;
        bench_sort(times, runs);
        double median = percentile(times, runs, 50);
        double quartile_range = percentile(times, runs, 75) - percentile(times, runs, 25);
        *result = (BenchTimes){runs,
                               times[0],
                               median,
                               percentile(times, runs, 99),
                               median > 0 ? quartile_range / median : 0,
                               cpu_seconds,
                               usage.peak_bytes};
    }
    free(times);
    return runs > 0 || report_error(options->engine, "%s", gopt_last_error());
}

/* A JSON object is left open. */
static void print_times(BenchTimes times, StartTimes start, int threads, bool json)
{
    if (json) {
        printf("{\"schema_version\": %d, \"threads\": %d, \"runs\": %d, \"load_ms\": %g, "
               "\"first_run_ms\": %g, \"min_ms\": %g, \"median_ms\": %g, \"p99_ms\": %g, "
               "\"spread\": %g, \"cpu_seconds\": %g, \"peak_memory_bytes\": %ld",
               JSON_SCHEMA_VERSION, threads, times.runs, start.load, start.first_run, times.least,
               times.median, times.p99, times.spread, times.cpu_seconds, times.peak_bytes);
        return;
    }
    printf("load      %10.4f ms\n", start.load);
    printf("first run %10.4f ms\n", start.first_run);
    printf("median    %10.4f ms  (%d runs on %d thread%s)\n", times.median, times.runs, threads,
           threads == 1 ? "" : "s");
    printf("p99       %10.4f ms\n", times.p99);
    printf("spread    %10.1f %%   (interquartile range over median)\n", 100 * times.spread);
    printf("CPU time  %10.6f s   (of all threads, a run)\n", times.cpu_seconds);
    printf("memory    %10.1f MiB (at the peak, with the weights)\n",
           (double)times.peak_bytes / (1 << 20));
}

bool bench_run(const GoptEngine *engine, GoptSession *session, StartTimes start,
               const RunOptions *options)
{
    BenchTimes times = {0};
    if (!bench_measure(session, options, &times))
        return false;
    print_times(times, start, gopt_session_threads(session), options->json);
    bool ok = corners_bench(engine, options);
    fputs(options->json ? "}\n" : "", stdout);
    return ok;
}
