/* Files mapped into memory, where weights stay until they are read. */
#ifndef GOPT_IR_MAPPING_H
#define GOPT_IR_MAPPING_H

#include "ir/context.h"

typedef struct Bytes {
    const uint8_t *at;
    size_t size;
} Bytes;

/* Maps a file for as long as the context lives. Returns NULL, or else why it cannot be read. */
const char *file_map(Context *ctx, const char *path, Bytes *contents);
/* Whether the byte lies in such a file. */
bool is_in_mapped_file(const Context *ctx, const void *byte);

/* The path of `name` in the folder that holds the file `path`. */
const char *path_beside(Arena *arena, const char *path, const char *name);

#endif
