/* What the operators that slide a window over [batch, channels, position...] share. */
#ifndef GOPT_DIALECTS_GRAPH_DEFINITIONS_WINDOWS_H
#define GOPT_DIALECTS_GRAPH_DEFINITIONS_WINDOWS_H

#include "dialects/graph/definitions/build.h"

enum { FIRST_SPATIAL = 2, MOST_SPATIAL = 3, LARGEST_STEP = 1 << 30 };

/* Reads an attribute of `count` numbers that are at least `least`, which is also their default. */
bool read_list(const Op *op, const char *name, int count, int64_t least, int64_t *list);

/* That a window has no more axes than gopt takes. */
bool require_few_axes(const Op *op, int count);

typedef enum AutoPad { PAD_NOTSET, PAD_VALID, PAD_SAME_UPPER, PAD_SAME_LOWER } AutoPad;

/* The attribute `auto_pad`, or -1 after a diagnostic. */
int read_auto_pad(const Op *op);

#endif
