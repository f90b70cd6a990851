/* What happens to an engine's state before the run that gopt-run reports. */
#ifndef GOPT_RUNTIME_RUN_HISTORY_H
#define GOPT_RUNTIME_RUN_HISTORY_H

#include "runtime/gopt-runtime.h"
#include "runtime/run/options.h"

/* Takes the steps of -prefill and -truncate, and then holds the state, so that every later run is
 * the same one. */
bool history_replay(const RunOptions *options, const GoptEngine *engine, GoptSession *session);

#endif
