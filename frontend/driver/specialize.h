/* Fixes what -dim, -shape and -bind say about a model's inputs, before any pass sees it. */
#ifndef GOPT_FRONTEND_DRIVER_SPECIALIZE_H
#define GOPT_FRONTEND_DRIVER_SPECIALIZE_H

#include "frontend/driver/options.h"

/* Takes a module that verifies, and leaves one. Both return false after a diagnostic. */
bool specialize(Module *module, const CompileOptions *options);

/* These look up what a flag names in a graph's function, and fail with the nearest name. A size
 * is a symbol if there is one so spelled, and otherwise `INPUT[AXIS]`. */
Dim find_input_size(const Op *func, const char *flag, const char *name, ErrorText *error);
bool find_input(const Op *func, const char *name, int *number, ErrorText *error);

/* An engine needs the rank of every input. */
bool require_ranked_inputs(const Module *module);

#endif
