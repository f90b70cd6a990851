/* What a model says of itself, which an engine keeps for those who have only the engine. */
#ifndef GOPT_FRONTEND_DRIVER_RECORD_METADATA_H
#define GOPT_FRONTEND_DRIVER_RECORD_METADATA_H

#include "ir/builtin.h"

#include <stdio.h>

/* Writes ENGINE_SECTION_METADATA, from the annotations of a module that no pass has seen. */
void metadata_write(const Module *module, FILE *out);

#endif
