/* The sizes for which a module was compiled, where an engine has several modules for one target. */
#ifndef GOPT_BACKEND_RANGES_H
#define GOPT_BACKEND_RANGES_H

#include "ir/support/vec.h"

#include <stdint.h>

typedef enum Corner { CORNER_LEAST, CORNER_TYPICAL, CORNER_GREATEST, CORNER_COUNT } Corner;

typedef struct SizeRange {
    const char *symbol;
    int64_t at[CORNER_COUNT];
} SizeRange;

/* A size that it does not name may have any value. */
typedef VEC(SizeRange) SizeRanges;

/* NULL if it names no such size. */
static inline const SizeRange *range_of(SizeRanges ranges, const char *symbol)
{
    for (int i = 0; i < ranges.count; i++)
        if (!strcmp(ranges.at[i].symbol, symbol))
            return &ranges.at[i];
    return NULL;
}

/* Whether each range has just one value. */
static inline bool ranges_are_points(SizeRanges ranges)
{
    for (int i = 0; i < ranges.count; i++)
        if (ranges.at[i].at[CORNER_LEAST] != ranges.at[i].at[CORNER_GREATEST])
            return false;
    return true;
}

#endif
