/* Each -prefill is a run of its own, on the inputs of one folder. */
#include "runtime/run/history.h"

#include "runtime/cli/report.h"
#include "runtime/run/inputs.h"

static bool prefill(const char *path, const char *folder, const GoptEngine *engine,
                    GoptSession *session)
{
    NpyArray *inputs =
        inputs_set(&(RunOptions){.engine = path, .input_dir = folder}, engine, session);
    bool ok = inputs && (gopt_session_run(session) == GOPT_OK ||
                         report_error(folder, "%s", gopt_last_error()));
    inputs_free(engine, inputs);
    return ok;
}

static bool has_state(const GoptEngine *engine)
{
    for (int i = 0; i < gopt_engine_input_count(engine); i++)
        if (gopt_engine_input(engine, i)->is_state)
            return true;
    return false;
}

bool history_replay(const RunOptions *options, const GoptEngine *engine, GoptSession *session)
{
    if (options->step_count && !has_state(engine))
        return report_error(options->engine,
                            "-prefill and -truncate need an engine that was compiled with -state");
    for (const HistoryStep *step = options->steps; step < options->steps + options->step_count;
         step++) {
        if (step->folder && !prefill(options->engine, step->folder, engine, session))
            return false;
        if (!step->folder && (step->length ? gopt_session_truncate_state(session, step->length)
                                           : gopt_session_reset_state(session)) != GOPT_OK)
            return report_error(options->engine, "%s", gopt_last_error());
    }
    return gopt_session_hold_state(session, true) == GOPT_OK;
}
