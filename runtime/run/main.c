/* gopt-run: runs an engine from the command line, through the runtime's public API. */
#include "runtime/cli/flags.h"
#include "runtime/cli/report.h"
#include "runtime/run/against.h"
#include "runtime/run/bench.h"
#include "runtime/run/history.h"
#include "runtime/run/inputs.h"
#include "runtime/run/open.h"
#include "runtime/run/outputs.h"
#include "runtime/run/profile.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static bool run_session(const RunOptions *options, const GoptEngine *engine, GoptSession *session,
                        double load_time)
{
    double before = bench_now();
    if (gopt_session_run(session) != GOPT_OK)
        return report_error(options->engine, "%s", gopt_last_error());
    StartTimes start = {load_time, bench_now() - before};

    if (!options->json)
        outputs_summarize(engine, session);
    /* Comparing comes first, in case -output-dir names the same folder. Outputs that differ are
     * still written, since they are what one then wants to look at. */
    bool matches = !options->expect_dir || outputs_compare(engine, session, options);
    if (options->output_dir && !outputs_write(engine, session, options->output_dir))
        return false;
    return matches && (!options->bench || bench_run(engine, session, start, options)) &&
           ((!options->per_kernel && !options->trace) || profile_run(engine, session, options));
}

static bool run_engine(const RunOptions *options)
{
    GoptEngine *engine = NULL;
    GoptSession *session = NULL;
    NpyArray *inputs = NULL;
    double before = bench_now();
    bool ok = open_session(options, options->engine, &engine, &session);
    double load_time = bench_now() - before;
    ok = ok && history_replay(options, engine, session) &&
         (inputs = inputs_set(options, engine, session)) &&
         run_session(options, engine, session, load_time) &&
         (!options->against || against_run(options, engine, inputs));
    inputs_free(engine, inputs);
    gopt_session_destroy(session);
    gopt_engine_close(engine);
    return ok;
}

int main(int argc, char **argv)
{
    RunOptions options;
    ErrorText error;
    int status = CLI_EXIT_OK;
    if (!run_options_parse(&options, argc, argv, &error)) {
        report_error(PROGRAM, "%s", error.text);
        status = CLI_EXIT_USAGE;
    } else if (options.help) {
        run_options_print_help();
    } else if (options.version) {
        printf(PROGRAM " %s\n", gopt_runtime_version());
    } else if (!run_engine(&options)) {
        status = CLI_EXIT_FAILED;
    }
    run_options_free(&options);

    if (fflush(stdout) != 0) {
        report_error(PROGRAM, "cannot write to standard output: %s", strerror(errno));
        return CLI_EXIT_FAILED;
    }
    return status;
}
