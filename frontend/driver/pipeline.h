/* All passes, and the order in which a compilation runs them. */
#ifndef GOPT_FRONTEND_DRIVER_PIPELINE_H
#define GOPT_FRONTEND_DRIVER_PIPELINE_H

#include "frontend/driver/options.h"

/* Each pass once, in the order of the pipeline. */
PassList pipeline_all_passes(Arena *arena);

/* The passes that take a module from the start of level `from` to the end of level `to`. */
PassList pipeline_between(Arena *arena, Level from, Level to, int optimization);

/* Those that simplify a graph for an ONNX file. */
PassList pipeline_for_export(Arena *arena, int optimization);

bool pass_list_has(PassList list, const Pass *pass);

#endif
