/* The file of large tensors that lies beside a text. It is just their bytes, each starting on a
 * cache line; the text says what lies at which offset. */
#ifndef GOPT_IR_TEXT_RESOURCES_H
#define GOPT_IR_TEXT_RESOURCES_H

#include "common/staged_file.h"
#include "ir/blob.h"

/* The entry of a module's header that names the file. It is not an attribute of the module. */
#define RESOURCES_KEY "resources"

/* Start one with just `ctx`, `path`, `file` and the arena of `offsets`. The file is opened when
 * first needed. */
typedef struct ResourceWriter {
    Context *ctx;
    const char *path;
    StagedFile *file;
    uint64_t size;
    Map offsets; /* from the blobs written so far */
} ResourceWriter;

/* Writes the blob unless it is there already. Both return false after a diagnostic. */
bool resources_add(ResourceWriter *writer, Blob *blob, uint64_t *offset);
bool resources_commit(ResourceWriter *writer);

/* The whole file, mapped for as long as the context lives; or NULL after a diagnostic at `loc`. */
Blob *resources_map(Context *ctx, const char *path, Loc loc);

#endif
