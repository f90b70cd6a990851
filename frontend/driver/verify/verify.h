/* -verify: runs what would be written, and if it is wrong finds out why. */
#ifndef GOPT_FRONTEND_DRIVER_VERIFY_VERIFY_H
#define GOPT_FRONTEND_DRIVER_VERIFY_VERIFY_H

#include "frontend/driver/profiles/variants.h"

/* The variants are about to go through `passes`. `model` is what they were made from, as it was
 * before the driver narrowed any layers. Returns false after a diagnostic. */
bool verify_compilation(const Variants *variants, const Module *model, bool is_narrowed,
                        PassList passes);

#endif
