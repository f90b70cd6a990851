/* Records the kernels of several runs. The table and the trace both show one real run, the one of
 * median length, so that their times add up. */
#include "runtime/run/profile.h"

#include "common/staged_file.h"
#include "runtime/cli/report.h"
#include "runtime/run/bench.h"
#include "runtime/run/peak.h"

#include <stdlib.h>
#include <string.h>

enum { FEWEST_RUNS = 3, MOST_RUNS = 51, PROFILE_MS = 1000, PLENTY_OF_EVENTS = 1 << 20 };

typedef struct Events {
    GoptKernelEvent *at;
    size_t count, capacity;
    bool lost;
} Events;

typedef struct Run {
    size_t first, count; /* of its events */
    double time;
} Run;

/* The launches of one kernel, which a loop repeats. */
typedef struct Row {
    const char *name;
    size_t first; /* its position in the run */
    long launches;
    double ns, flops;
    bool on_device;
} Row;

static void record(void *user, const GoptKernelEvent *event)
{
    Events *events = user;
    if (events->count == events->capacity) {
        size_t capacity = 2 * events->capacity + 1024;
        GoptKernelEvent *grown = reallocarray(events->at, capacity, sizeof *grown);
        events->lost |= !grown;
        if (!grown)
            return;
        events->at = grown;
        events->capacity = capacity;
    }
    events->at[events->count++] = *event;
}

static int shorter_first(const void *a, const void *b)
{
    const Run *x = a, *y = b;
    return (x->time > y->time) - (x->time < y->time);
}

static bool find_median_run(GoptSession *session, Events *events, Run *median)
{
    Run runs[MOST_RUNS];
    int count = 0;
    bool ok = gopt_session_observe(session, record, events) == GOPT_OK;
    double deadline = bench_now() + PROFILE_MS;
    while (ok && count < MOST_RUNS && events->count < PLENTY_OF_EVENTS &&
           (count < FEWEST_RUNS || bench_now() < deadline)) {
        size_t first = events->count;
        double before = bench_now();
        ok = gopt_session_run(session) == GOPT_OK;
        runs[count++] = (Run){first, events->count - first, bench_now() - before};
    }
    gopt_session_observe(session, NULL, NULL);
    qsort(runs, (size_t)count, sizeof *runs, shorter_first);
    *median = runs[count / 2];
    return ok;
}

/* The engine holds each name once, so equal names are equal pointers. */
static int by_name(const void *a, const void *b)
{
    const Row *x = a, *y = b;
    if (x->name != y->name)
        return (uintptr_t)x->name < (uintptr_t)y->name ? -1 : 1;
    return (x->first > y->first) - (x->first < y->first);
}

static int by_position(const void *a, const void *b)
{
    const Row *x = a, *y = b;
    return (x->first > y->first) - (x->first < y->first);
}

static size_t gather_rows(const GoptKernelEvent *events, size_t count, Row *rows)
{
    for (size_t i = 0; i < count; i++)
        rows[i] = (Row){events[i].name,
                        i,
                        1,
                        (double)(events[i].end_ns - events[i].start_ns),
                        (double)events[i].flops,
                        events[i].on_device};
    qsort(rows, count, sizeof *rows, by_name);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (!kept || rows[kept - 1].name != rows[i].name) {
            rows[kept++] = rows[i];
            continue;
        }
        rows[kept - 1].launches++;
        rows[kept - 1].ns += rows[i].ns;
        rows[kept - 1].flops += rows[i].flops;
    }
    qsort(rows, kept, sizeof *rows, by_position);
    return kept;
}

static void print_json(const Row *rows, size_t count, double run_ms, double peak)
{
    printf("{\"schema_version\": %d, \"run_ms\": %g, \"peak_gflops\": %g, \"kernels\": [",
           JSON_SCHEMA_VERSION, run_ms, peak);
    for (size_t i = 0; i < count; i++) {
        printf("%s{\"name\": ", i ? ", " : "");
        print_json_string(stdout, rows[i].name);
        printf(", \"launches\": %ld, \"ms\": %g, \"flops\": %.0f}", rows[i].launches,
               rows[i].ns * 1e-6, rows[i].flops);
    }
    puts("]}");
}

static void print_table(const Row *rows, size_t count, double run_ms, double peak)
{
    printf("%10s %7s %9s %8s %8s  kernel\n", "ms", "of run", "GFLOP/s", "of peak", "launches");
    for (const Row *row = rows; row < rows + count; row++) {
        double rate = row->ns > 0 ? row->flops / row->ns : 0;
        printf("%10.4f %6.1f%% ", row->ns * 1e-6, row->ns * 1e-4 / run_ms);
        if (rate > 0)
            printf("%9.1f ", rate);
        else
            printf("%9s ", "-");
        if (rate > 0 && !row->on_device)
            printf("%7.0f%% ", 100 * rate / peak);
        else
            printf("%8s ", "-");
        printf("%8ld  %s\n", row->launches, row->name);
    }
    printf("%10.4f ms in all; this CPU's peak is %.0f GFLOP/s\n", run_ms, peak);
}

static bool print_rows(const GoptKernelEvent *events, Run run, double peak, bool json)
{
    Row *rows = calloc(run.count + 1, sizeof *rows);
    if (!rows)
        return report_out_of_memory();
    size_t count = gather_rows(events, run.count, rows);
    (json ? print_json : print_table)(rows, count, run.time, peak);
    free(rows);
    return true;
}

/* The Trace Event format, which Perfetto and Chrome read. Its times are microseconds. */
static bool write_trace(const GoptKernelEvent *events, size_t count, const char *path)
{
    StagedFile file;
    ErrorText error;
    if (!staged_file_open(&file, path, &error))
        return report_error(path, "%s", error.text);
    fprintf(file.stream, "{\"schema_version\": %d, \"traceEvents\": [\n", JSON_SCHEMA_VERSION);
    for (const GoptKernelEvent *event = events; event < events + count; event++) {
        fprintf(file.stream, "%s{\"name\": ", event > events ? ",\n" : "");
        print_json_string(file.stream, event->name);
        fprintf(file.stream,
                ", \"ph\": \"X\", \"pid\": 1, \"tid\": %d, \"ts\": %.3f, \"dur\": %.3f, "
                "\"args\": {\"flops\": %lld}}",
                1 + event->on_device, (double)(event->start_ns - events->start_ns) * 1e-3,
                (double)(event->end_ns - event->start_ns) * 1e-3, (long long)event->flops);
    }
    fputs("\n]}\n", file.stream);
    return staged_file_commit(&file, &error) || report_error(path, "%s", error.text);
}

bool profile_run(const GoptEngine *engine, GoptSession *session, const RunOptions *options)
{
    Events events = {.at = malloc(sizeof *events.at), .capacity = 1};
    Run run = {0};
    bool ok = events.at ? find_median_run(session, &events, &run) ||
                              report_error(options->engine, "%s", gopt_last_error())
                        : report_out_of_memory();
    ok = ok && (!events.lost || report_out_of_memory());
    if (ok && options->per_kernel)
        ok = print_rows(events.at + run.first, run,
                        peak_gflops(gopt_engine_target(engine)) * gopt_session_threads(session),
                        options->json);
    ok = ok && (!options->trace || write_trace(events.at + run.first, run.count, options->trace));
    free(events.at);
    return ok;
}
