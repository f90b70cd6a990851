/* The sections by which an engine asks more of the runtime than to run its code. */
#ifndef GOPT_BACKEND_DEMANDS_H
#define GOPT_BACKEND_DEMANDS_H

#include "backend/backend.h"
#include "backend/program.h"

/* Call it once, after translation. */
void demands_describe(EngineBuild *engine, const Program *program);

#endif
