/* Blobs are written one at a time and read through a mapping, so neither way holds a copy of all
 * the weights. */
#include "ir/text/resources.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum { ALIGNMENT = 64 };

static bool report(const ResourceWriter *writer, const ErrorText *error)
{
    Context *ctx = writer->ctx;
    return diag_error(&ctx->diag, loc_file(&ctx->arena, writer->path, 0, 0), "%s", error->text);
}

bool resources_add(ResourceWriter *writer, Blob *blob, uint64_t *offset)
{
    const uint64_t *known = map_get(&writer->offsets, blob);
    if (known) {
        *offset = *known;
        return true;
    }
    ErrorText error;
    if (!writer->file->stream && !staged_file_open(writer->file, writer->path, &error))
        return report(writer, &error);
    const void *bytes = blob_acquire(blob);
    if (!bytes)
        return false;

    for (; writer->size % ALIGNMENT; writer->size++)
        fputc(0, writer->file->stream);
    *offset = writer->size;
    fwrite(bytes, 1, blob->size, writer->file->stream);
    writer->size += blob->size;
    blob_release(blob);
    map_put(&writer->offsets, blob, arena_copy(writer->offsets.arena, offset, sizeof *offset));
    return true;
}

bool resources_commit(ResourceWriter *writer)
{
    ErrorText error;
    return !writer->file->stream || staged_file_commit(writer->file, &error) ||
           report(writer, &error);
}

static void unmap(void *object)
{
    Blob *blob = object;
    munmap((void *)blob_acquire(blob), blob->size);
}

/* NULL with the reason in `errno`. */
static Blob *map_descriptor(Context *ctx, int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status))
        return NULL;
    size_t size = (size_t)status.st_size;
    if (!size)
        return blob_borrow(ctx, NULL, 0);
    void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (bytes == MAP_FAILED)
        return NULL;
    Blob *blob = blob_borrow(ctx, bytes, size);
    context_defer(ctx, unmap, blob);
    return blob;
}

Blob *resources_map(Context *ctx, const char *path, Loc loc)
{
    /* Opening a named pipe would otherwise wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    Blob *blob = descriptor < 0 ? NULL : map_descriptor(ctx, descriptor);
    if (!blob)
        diag_error(&ctx->diag, loc, "cannot read the resource file '%s': %s", path,
                   strerror(errno));
    if (descriptor >= 0)
        close(descriptor);
    return blob;
}
