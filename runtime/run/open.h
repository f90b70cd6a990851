/* Opens engines as the command line asks. Failures are reported. */
#ifndef GOPT_RUNTIME_RUN_OPEN_H
#define GOPT_RUNTIME_RUN_OPEN_H

#include "runtime/gopt-runtime.h"
#include "runtime/run/options.h"

/* The caller closes both in either case. */
bool open_session(const RunOptions *options, const char *path, GoptEngine **engine,
                  GoptSession **session);
/* Another session of an engine that is open. */
bool create_session(const RunOptions *options, const char *path, GoptEngine *engine,
                    GoptSession **session);

#endif
