/* Blobs are written one at a time and read through a mapping, so neither way holds a copy of all
 * the weights. */
#include "ir/text/resources.h"

#include "ir/mapping.h"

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

Blob *resources_map(Context *ctx, const char *path, Loc loc)
{
    Bytes contents;
    const char *failure = file_map(ctx, path, &contents);
    if (!failure)
        return blob_borrow(ctx, contents.at, contents.size);
    diag_error(&ctx->diag, loc, "cannot read the resource file '%s': %s", path, failure);
    return NULL;
}
