/* What an engine was made from: versions, flags and hashes, but no time and no path. */
#ifndef GOPT_FRONTEND_DRIVER_RECORD_PROVENANCE_H
#define GOPT_FRONTEND_DRIVER_RECORD_PROVENANCE_H

#include "frontend/driver/options.h"

typedef struct Provenance Provenance;

/* Starts to hash the input and the files of its weights, on another thread. `contents` stand
 * for the input, unless their `at` is NULL. */
Provenance *provenance_begin(const char *path, Bytes contents, NameList data_files, Arena *arena);
/* Hashes the files that flags name as they are now, and writes ENGINE_SECTION_PROVENANCE. */
void provenance_write(Provenance *provenance, const CompileOptions *options, FILE *out);
/* Waits for the thread. Takes NULL too. */
void provenance_end(Provenance *provenance);

#endif
