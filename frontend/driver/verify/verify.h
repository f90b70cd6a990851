/* -verify: runs what would be written, and if it is wrong finds out why. */
#ifndef GOPT_FRONTEND_DRIVER_VERIFY_VERIFY_H
#define GOPT_FRONTEND_DRIVER_VERIFY_VERIFY_H

#include "frontend/driver/options.h"

/* `module` is about to go through `passes`, with the options `pass`. `original` is NULL, or the
 * same before the driver narrowed its layers. Returns false after a diagnostic. */
bool verify_compilation(const Module *module, const Module *original, const CompileOptions *options,
                        PassOptions pass, PassList passes);

#endif
