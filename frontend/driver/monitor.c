/* Printing and counting happen outside the timed part of a pass. */
#include "frontend/driver/monitor.h"

#include "common/clock.h"
#include "frontend/driver/pipeline.h"
#include "ir/text/printer.h"

#define CLEAR_LINE "\033[K"

static const double quiet_seconds = 0.5; /* before progress is worth showing */

static double now(void)
{
    return (double)now_ns() * 1e-9;
}

Monitor monitor_start(const CompileOptions *options, Arena *arena)
{
    return (Monitor){options, arena, .start = now()};
}

double monitor_elapsed(const Monitor *monitor)
{
    return now() - monitor->start;
}

/* The cursor is left at the start of the line, so that a diagnostic writes over the progress. */
void monitor_begin_phase(Monitor *monitor, const char *name)
{
    if (monitor->options->show_progress && monitor_elapsed(monitor) > quiet_seconds) {
        fprintf(monitor->options->log, CLEAR_LINE "%s...\r", name);
        monitor->progress_shown = true;
    }
    VEC_PUSH(monitor->arena, &monitor->timings, (Timing){.name = name});
    monitor->phase_start = now();
}

void monitor_progress(Monitor *monitor, const char *name, int done, int total)
{
    static const char bar[] = "##############################";
    if (!monitor->options->show_progress || monitor_elapsed(monitor) <= quiet_seconds)
        return;
    int width = (int)strlen(bar);
    fprintf(monitor->options->log, CLEAR_LINE "%s [%-*.*s] %d/%d\r", name, width,
            (int)((int64_t)width * done / total), bar, done, total);
    monitor->progress_shown = true;
}

static void clear_progress(Monitor *monitor)
{
    if (monitor->progress_shown)
        fputs(CLEAR_LINE, monitor->options->log);
    monitor->progress_shown = false;
}

void monitor_print(Monitor *monitor, const char *line)
{
    clear_progress(monitor);
    fprintf(monitor->options->log, "%s\n", line);
}

void monitor_end_phase(Monitor *monitor)
{
    monitor->timings.at[monitor->timings.count - 1].seconds = now() - monitor->phase_start;
    clear_progress(monitor);
}

static bool print_ir(const Monitor *monitor, const char *when, const Pass *pass,
                     const Module *module)
{
    const CompileOptions *options = monitor->options;
    Text text = {0};
    bool fine =
        print_module(module, options->print_locations ? LOCATIONS_ALL : LOCATIONS_NONE, &text);
    if (fine)
        fprintf(options->log, "// IR %s %s\n%s\n", when, pass->name, text_string(&text));
    text_release(&text);
    return fine;
}

static void print_stats(const Monitor *monitor, const Pass *pass)
{
    const Census *census = &monitor->census;
    int before = 0, after = 0;
    Text changes = {0};
    for (int i = 0; i < census->rows.count; i++) {
        const CensusRow *row = census->rows.at[i];
        before += row->counts[CENSUS_BEFORE];
        after += row->counts[CENSUS_AFTER];
        if (row->counts[CENSUS_BEFORE] != row->counts[CENSUS_AFTER])
            text_printf(&changes, "  %s%s%s: %d -> %d\n", row->def->dialect,
                        *row->def->dialect ? "." : "", row->def->name, row->counts[CENSUS_BEFORE],
                        row->counts[CENSUS_AFTER]);
    }
    fprintf(monitor->options->log, "%s: %d -> %d operations\n%s", pass->name, before, after,
            text_string(&changes));
    text_release(&changes);
}

bool monitor_before_pass(void *user, const Pass *pass, const Module *module)
{
    Monitor *monitor = user;
    if (pass_list_has(monitor->options->print_before, pass) &&
        !print_ir(monitor, "before", pass, module))
        return false;
    if (monitor->options->stats) {
        monitor->census = (Census){.by_def.arena = monitor->arena};
        census_take(&monitor->census, module, CENSUS_BEFORE);
    }
    monitor_begin_phase(monitor, pass->name);
    return true;
}

bool monitor_after_pass(void *user, const Pass *pass, const Module *module)
{
    Monitor *monitor = user;
    const CompileOptions *options = monitor->options;
    monitor_end_phase(monitor);
    if (options->stats) {
        census_take(&monitor->census, module, CENSUS_AFTER);
        print_stats(monitor, pass);
    }
    bool wanted = options->print_after_all || pass_list_has(options->print_after, pass);
    return !wanted || print_ir(monitor, "after", pass, module);
}

void monitor_finish(Monitor *monitor)
{
    clear_progress(monitor);
    if (!monitor->options->time_passes)
        return;
    double total = monitor_elapsed(monitor);
    VEC_PUSH(monitor->arena, &monitor->timings, (Timing){"total", total});
    for (int i = 0; i < monitor->timings.count; i++) {
        Timing timing = monitor->timings.at[i];
        fprintf(monitor->options->log, "%10.2f ms %5.1f%%  %s\n", 1e3 * timing.seconds,
                100 * timing.seconds / total, timing.name);
    }
}
