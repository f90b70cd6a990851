/* A context knows its mappings by the cleanups that undo them. */
#include "ir/mapping.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static void unmap(void *object)
{
    const Bytes *contents = object;
    munmap((void *)contents->at, contents->size);
}

static const char *map_descriptor(Context *ctx, int descriptor, Bytes *contents)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return strerror(errno);
    if (!S_ISREG(status.st_mode))
        return "it is not a regular file";
    *contents = (Bytes){(const uint8_t *)"", (size_t)status.st_size};
    if (!contents->size)
        return NULL;
    contents->at = mmap(NULL, contents->size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (contents->at == MAP_FAILED)
        return strerror(errno);
    context_defer(ctx, unmap, arena_copy(&ctx->arena, contents, sizeof *contents));
    return NULL;
}

const char *file_map(Context *ctx, const char *path, Bytes *contents)
{
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return strerror(errno);
    const char *failure = map_descriptor(ctx, descriptor, contents);
    close(descriptor);
    return failure;
}

bool is_in_mapped_file(const Context *ctx, const void *byte)
{
    for (int i = ctx->cleanups.count - 1; i >= 0; i--) {
        const Bytes *file = ctx->cleanups.at[i].run == unmap ? ctx->cleanups.at[i].object : NULL;
        if (file && (uintptr_t)byte - (uintptr_t)file->at < file->size)
            return true;
    }
    return false;
}

const char *path_beside(Arena *arena, const char *path, const char *name)
{
    return arena_printf(arena, "%.*s%s", (int)(basename(path) - path), path, name);
}
