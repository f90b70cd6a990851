/* Which schedules are worth trying next to a given one. */
#ifndef GOPT_FRONTEND_DRIVER_TUNE_MOVES_H
#define GOPT_FRONTEND_DRIVER_TUNE_MOVES_H

#include "frontend/driver/tune/draft.h"

/* The neighbours of the group's chosen schedules, the most promising first. There may be repeats,
 * and impossible ones. */
ScheduleList neighbours(const Draft *draft, const Group *group, Arena *arena);

#endif
