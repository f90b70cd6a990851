/* -cut-inputs and -cut-outputs: takes a part out of a graph. */
#ifndef GOPT_FRONTEND_DRIVER_CUT_H
#define GOPT_FRONTEND_DRIVER_CUT_H

#include "frontend/driver/options.h"

/* Specializes the module too, since -dim, -shape and -bind may name old inputs or new ones. Returns
 * false after a diagnostic. */
bool cut_and_specialize(Module *module, const CompileOptions *options);

#endif
