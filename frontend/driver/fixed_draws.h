/* Makes random operators give the same numbers in every run of every engine, on every device, so
 * that two compilations of a model can be compared. */
#ifndef GOPT_FRONTEND_DRIVER_FIXED_DRAWS_H
#define GOPT_FRONTEND_DRIVER_FIXED_DRAWS_H

#include "ir/builtin.h"

/* For a module at the loop level. */
void fix_draws(Module *module);

#endif
