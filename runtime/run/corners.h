/* gopt-run -bench for an engine with profiles: the least, typical and greatest sizes of each. */
#ifndef GOPT_RUNTIME_RUN_CORNERS_H
#define GOPT_RUNTIME_RUN_CORNERS_H

#include "runtime/gopt-runtime.h"
#include "runtime/run/options.h"

/* Prints a table, or the last member of a JSON object. It prints nothing if there are no profiles,
 * or if the command line has chosen a size that they range over. */
bool corners_bench(const GoptEngine *engine, const RunOptions *options);

#endif
