/* The passes and schedules that a compilation can do without, as -disable names them. */
#ifndef GOPT_FRONTEND_DRIVER_DISABLING_H
#define GOPT_FRONTEND_DRIVER_DISABLING_H

#include "common/nearest.h"
#include "ir/pass.h"

/* Whether -O0 leaves the pass out at that level. */
bool pass_is_optional(const char *name, Level level);

/* Whether the typed name is that of such a pass, at any level, or of such a schedule. All their
 * names are offered to `nearest`, and may lie in `arena`. */
bool is_optional_step(NearestName *nearest, Arena *arena);

/* Other options that share the list keep it as it was. */
void disable_also(PassOptions *options, const char *name, Arena *arena);

#endif
