/* What -shape-profile says: reading it, finding its sizes in a model, and writing it down. */
#ifndef GOPT_FRONTEND_DRIVER_PROFILES_RANGES_H
#define GOPT_FRONTEND_DRIVER_PROFILES_RANGES_H

#include "frontend/driver/options.h"

extern const char *const corner_names[CORNER_COUNT];

/* Reads `LEAST:TYPICAL:GREATEST`, and spoils the text. */
bool range_parse(const char *name, char *text, SizeRange *range, ErrorText *error);
/* Refuses the flags that do not go with profiles. */
bool profiles_check_flags(const CompileOptions *options, ErrorText *error);

/* Turns the names that the user gave into those of the function's symbols. Returns false after a
 * diagnostic. */
bool ranges_resolve(const Op *func, SizeRanges given, Arena *arena, SizeRanges *ranges);

/* Ranges that hold nothing but that corner. */
SizeRanges ranges_at(SizeRanges ranges, Corner corner, Arena *arena);
/* As the flag spells them, though a single point is spelled as for -dim. */
const char *ranges_string(SizeRanges ranges, Arena *arena);
/* Sets the sizes that the ranges name. */
Dim dim_at_corner(Dim d, SizeRanges ranges, Corner corner);

#endif
