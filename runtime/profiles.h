/* The ranges of sizes that an engine was built for. Its own code holds calls to them, so these only
 * inform. */
#ifndef GOPT_RUNTIME_PROFILES_H
#define GOPT_RUNTIME_PROFILES_H

#include "runtime/format/reader.h"
#include "runtime/gopt-runtime.h"

typedef struct Profiles {
    GoptProfile *at;
    int32_t count;
} Profiles;

/* They point into the file. Release them even after a failure. */
GoptStatus profiles_read(const EngineFile *file, Profiles *profiles);
void profiles_release(Profiles *profiles);

#endif
