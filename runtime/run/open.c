/* Every engine that gopt-run runs comes through here, so none escapes -trust. */
#include "runtime/run/open.h"

#include "runtime/cli/key_file.h"
#include "runtime/cli/report.h"

bool create_session(const RunOptions *options, const char *path, GoptEngine *engine,
                    GoptSession **session)
{
    GoptSessionOptions wanted = {sizeof wanted, (int)options->threads,
                                 .device = (int)options->device};
    return gopt_session_create_with(engine, &wanted, session) == GOPT_OK ||
           report_error(path, "%s", gopt_last_error());
}

bool open_session(const RunOptions *options, const char *path, GoptEngine **engine,
                  GoptSession **session)
{
    KeyFile key;
    ErrorText error;
    if (options->trust && !key_file_read(options->trust, &key, &error))
        return report_error(options->trust, "%s", error.text);
    GoptOpenOptions checks = {sizeof checks, .trusted_key = options->trust ? key.text : NULL,
                              .plugins = options->plugins};
    if (gopt_engine_open(path, &checks, engine) != GOPT_OK)
        return report_error(path, "%s", gopt_last_error());
    return create_session(options, path, *engine, session);
}
