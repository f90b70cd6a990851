/* Writes the counters as JSON. docs/emulator.md defines the fields. */
#include "driver/driver.h"

#include <inttypes.h>
#include <stdio.h>

enum { SCHEMA_VERSION = 1 };

static void write_copies(FILE *file, const char *name, const CopyTotal totals[COPY_DIRECTIONS])
{
    static const char *const directions[] = {[WORK_UPLOAD] = "host_to_device",
                                             [WORK_DOWNLOAD] = "device_to_host",
                                             [WORK_COPY] = "device_to_device"};
    fprintf(file, "  \"%s\": {", name);
    for (int i = 0; i < COPY_DIRECTIONS; i++)
        fprintf(file, "%s\n    \"%s\": {\"count\": %" PRIu64 ", \"bytes\": %" PRIu64 "}",
                i ? "," : "", directions[i], totals[i].count, totals[i].bytes);
    fputs("\n  },\n", file);
}

static void write_traffic(FILE *file, const char *name, const Traffic *traffic)
{
    fprintf(file,
            ",\n     \"%s\": {\"shared_requests\": %" PRIu64 ", \"bank_conflicts\": %" PRIu64
            ", \"global_requests\": %" PRIu64 ", \"global_bytes_used\": %" PRIu64
            ", \"global_bytes_touched\": %" PRIu64 "}",
            name, traffic->shared_requests, traffic->bank_conflicts, traffic->global_requests,
            traffic->global_bytes_used, traffic->global_bytes_touched);
}

/* A PTX name has no character that needs an escape. */
static void write_launch(FILE *file, const LaunchRecord *launch)
{
    fprintf(file,
            "\n    {\"kernel\": \"%s\", \"in_graph\": %s, \"blocks\": %" PRIu64
            ", \"threads\": %" PRIu64 ", \"shared_bytes\": %" PRIu64,
            launch->kernel, launch->in_graph ? "true" : "false", launch->blocks, launch->threads,
            launch->shared_bytes);
    write_traffic(file, "total", &launch->profile.total);
    write_traffic(file, "main_loop", &launch->profile.main_loop);
    fputc('}', file);
}

static void write_all(FILE *file, const Counters *counters)
{
    fprintf(file,
            "{\n  \"schema_version\": %d,\n  \"graph_launches\": %" PRIu64
            ",\n  \"graph_instantiations\": %" PRIu64 ",\n  \"direct_launches\": %" PRIu64 ",\n",
            SCHEMA_VERSION, counters->graph_launches, counters->graph_instantiations,
            counters->direct_launches);
    write_copies(file, "direct_copies", counters->copies[false]);
    write_copies(file, "graph_copies", counters->copies[true]);
    fputs("  \"launches\": [", file);
    for (size_t i = 0; i < counters->launches.count; i++) {
        if (i > 0)
            fputc(',', file);
        write_launch(file, &counters->launches.at[i]);
    }
    fputs("\n  ]\n}\n", file);
}

void counters_write(const Counters *counters)
{
    if (!counters->path)
        return;
    FILE *file = fopen(counters->path, "w");
    if (file)
        write_all(file, counters);
    if (!file || fclose(file) != 0)
        fprintf(stderr, "ptx-emulator: error: cannot write the counters to '%s'\n", counters->path);
}
