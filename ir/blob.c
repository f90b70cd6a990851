/* A lazy blob holds its bytes only while it has readers, and a mapped one its pages. */
#include "ir/blob.h"

#include "ir/mapping.h"

#include <sys/mman.h>

/* A multiple of any page size, and enough to repay a system call. */
enum { DROPPED_UNIT = 1 << 16 };

Blob *blob_borrow(Context *ctx, const void *bytes, size_t size)
{
    Blob blob = {.size = size, .ctx = ctx, .bytes = size ? bytes : ""};
    ctx->given_bytes += size;
    return arena_copy(&ctx->arena, &blob, sizeof blob);
}

/* A model may also lie in its owner's memory, whose pages would come back as zeros. */
void blob_note_mapping(Blob *blob, const void *file_bytes)
{
    blob->is_mapped |= blob->bytes == file_bytes && is_in_mapped_file(blob->ctx, file_bytes);
}

Blob *blob_adopt(Context *ctx, void *bytes, size_t size)
{
    context_defer(ctx, job_free, bytes);
    return blob_borrow(ctx, bytes, size);
}

Blob *blob_lazy(Context *ctx, size_t size, int depth, BlobFill *fill, void *closure)
{
    Blob blob = {.size = size, .depth = depth, .ctx = ctx, .fill = fill, .closure = closure};
    return arena_copy(&ctx->arena, &blob, sizeof blob);
}

const void *blob_acquire(Blob *blob)
{
    if (blob->fill && !blob->readers) {
        void *bytes = job_try_alloc(blob->size);
        if (!bytes)
            diag_error(&blob->ctx->diag, NULL, "not enough memory for a constant of %zu bytes",
                       blob->size);
        if (!bytes || !blob->fill(blob->closure, bytes)) {
            job_free(bytes);
            return NULL;
        }
        blob->bytes = bytes;
    }
    blob->readers++;
    return blob->bytes;
}

/* The pages come back from the file if they are read again. */
static void drop_pages(const Blob *blob)
{
    size_t skipped = -(uintptr_t)blob->bytes % DROPPED_UNIT;
    if (blob->size >= skipped + DROPPED_UNIT)
        madvise((char *)blob->bytes + skipped, (blob->size - skipped) / DROPPED_UNIT * DROPPED_UNIT,
                MADV_DONTNEED);
}

void blob_release(Blob *blob)
{
    if (--blob->readers)
        return;
    if (blob->is_mapped)
        drop_pages(blob);
    if (blob->fill) {
        job_free((void *)blob->bytes);
        blob->bytes = NULL;
    }
}
