/* -state: pairs outputs with the inputs that they become. */
#ifndef GOPT_FRONTEND_DRIVER_STATES_H
#define GOPT_FRONTEND_DRIVER_STATES_H

#include "common/error.h"
#include "frontend/driver/options.h"

/* Checks the form of the patterns, and that the product can have state. */
bool check_state_flag(const CompileOptions *options, ErrorText *error);

/* Writes the pairs on the module's function, as ir/state.h describes. Failures are reported. */
bool declare_states(Module *module, const CompileOptions *options);

#endif
