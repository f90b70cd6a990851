/* Gives a session its inputs: from the files that the command line names, or at random. */
#ifndef GOPT_RUNTIME_RUN_INPUTS_H
#define GOPT_RUNTIME_RUN_INPUTS_H

#include "runtime/cli/npy.h"
#include "runtime/gopt-runtime.h"
#include "runtime/run/options.h"

/* NULL if the profile does not name that size. */
const GoptSizeRange *profile_range(const GoptProfile *profile, const char *symbol);

/* `arrays` has a zeroed entry for each input. The caller frees their data, even on failure. */
bool inputs_set(const RunOptions *options, const GoptEngine *engine, GoptSession *session,
                NpyArray *arrays);

#endif
