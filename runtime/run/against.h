/* gopt-run -against and -fail-on. */
#ifndef GOPT_RUNTIME_RUN_AGAINST_H
#define GOPT_RUNTIME_RUN_AGAINST_H

#include "runtime/cli/npy.h"
#include "runtime/gopt-runtime.h"
#include "runtime/run/options.h"

/* Times the engine, whose inputs are given, and the old one on the same. Returns false after a
 * report, which may be that it is too slow. */
bool against_run(const RunOptions *options, const GoptEngine *engine, const NpyArray *inputs);

#endif
