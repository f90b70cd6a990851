/* The memory that each profile needs. The variants are at the loop level. */
#ifndef GOPT_FRONTEND_DRIVER_PROFILES_FOOTPRINT_H
#define GOPT_FRONTEND_DRIVER_PROFILES_FOOTPRINT_H

#include "frontend/driver/profiles/variants.h"

/* Warns of enormous ranges, and holds every variant to -max-memory. Returns false after a
 * diagnostic. */
bool footprint_check(const Variants *variants);
/* Appends the report's section, if there are profiles. */
void footprint_describe(const Variants *variants, Text *text);

#endif
