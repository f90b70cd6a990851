/* Maps an engine file, checks it, and decodes its tables. It runs none of the file's code. */
#ifndef GOPT_RUNTIME_FORMAT_READER_H
#define GOPT_RUNTIME_FORMAT_READER_H

#include "common/error.h"
#include "runtime/format/codec.h"
#include "runtime/format/layout.h"
#include "runtime/format/tables.h"

/* Strings, code and weights point into the mapping, and live until the file is closed. */
typedef struct EngineFile {
    uint32_t version;
    EngineTables tables;
    EngineCode *codes;
    int code_count; /* at least 1 */
    const void *weights;
    size_t weights_bytes;
    void *mapping;
    size_t mapping_bytes;
} EngineFile;

typedef enum EngineOpenResult {
    ENGINE_OPENED,
    ENGINE_UNREADABLE, /* the system refused */
    ENGINE_INVALID,    /* not an engine, of another version, cut off or damaged */
} EngineOpenResult;

/* Every byte outside the weights is always checked. After a failure there is nothing to close. */
EngineOpenResult engine_file_open(EngineFile *file, const char *path, bool check_weights,
                                  ErrorText *error);
/* The same in two steps, on a copy that no change to the file can reach. The first tests all
 * checksums. After it has succeeded, close the file whatever the second gives. */
EngineOpenResult engine_file_copy(EngineFile *file, const char *path, ErrorText *error);
bool engine_file_decode(EngineFile *file, ErrorText *error);
void engine_file_close(EngineFile *file);

/* Finds the annex that has `skipped` of its kind before it, or returns false. */
bool engine_file_annex(const EngineFile *file, EngineSectionKind kind, int skipped, Cursor *in);

#endif
