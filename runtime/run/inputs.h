/* Gives a session its inputs: from the files that the command line names, or at random. */
#ifndef GOPT_RUNTIME_RUN_INPUTS_H
#define GOPT_RUNTIME_RUN_INPUTS_H

#include "runtime/cli/npy.h"
#include "runtime/gopt-runtime.h"
#include "runtime/run/options.h"

/* NULL if the profile does not name that size. */
const GoptSizeRange *profile_range(const GoptProfile *profile, const char *symbol);

/* Gives an array for each input, which the session borrows, or NULL after a message. */
NpyArray *inputs_set(const RunOptions *options, const GoptEngine *engine, GoptSession *session);
/* Takes NULL too. */
void inputs_free(const GoptEngine *engine, NpyArray *arrays);

#endif
