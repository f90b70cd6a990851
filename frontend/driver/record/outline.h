/* Gathers the report that an engine stores. */
#ifndef GOPT_FRONTEND_DRIVER_RECORD_OUTLINE_H
#define GOPT_FRONTEND_DRIVER_RECORD_OUTLINE_H

#include "frontend/driver/page/atlas.h"
#include "frontend/driver/profiles/variants.h"
#include "runtime/format/outline.h"

typedef struct Outliner {
    Outline outline;
    Map sources;  /* from the name of a node of the model to its OpDef */
    int *step_of; /* for each operator of the atlas, its step, or -1 */
    const Atlas *atlas;
} Outliner;

/* Call these right after atlas_start and atlas_level. */
Outliner outliner_start(const Atlas *atlas, const Module *module);
void outliner_level(Outliner *outliner, const Module *module);
/* Takes the most memory that any of them needs, once they are in the engine. */
void outliner_measure(Outliner *outliner, const Variants *variants);
/* `text` is the plain report, which may give places in the file at `path`. */
void outliner_write(Outliner *outliner, const char *text, const char *path, FILE *out);

#endif
