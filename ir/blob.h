/* The bytes of a constant. They may lie in a mapped model file, or be lazy: computed when someone
 * reads them and dropped afterwards. Folded and packed weights are lazy, so a model is in memory
 * once however often its weights are rearranged. The context owns every blob. */
#ifndef GOPT_IR_BLOB_H
#define GOPT_IR_BLOB_H

#include "ir/context.h"

/* Writes all of a lazy blob's bytes. On failure it has reported why. */
typedef bool BlobFill(void *closure, void *bytes);

typedef struct Blob {
    size_t size;
    int depth; /* the length of the longest chain of lazy blobs that ends here; 0 if not lazy */

    /* Private. */
    Context *ctx;
    const void *bytes;
    BlobFill *fill;
    void *closure;
    int readers;
    bool is_mapped;
} Blob;

/* `bytes` must outlive the context, and need not be aligned. */
Blob *blob_borrow(Context *ctx, const void *bytes, size_t size);
/* Says that `file_bytes` lie in a read-only mapping of a file. If the blob borrows just those, it
 * gives their pages back between readers. */
void blob_note_mapping(Blob *blob, const void *file_bytes);
/* Takes over `bytes`, which came from job_try_alloc. */
Blob *blob_adopt(Context *ctx, void *bytes, size_t size);
Blob *blob_lazy(Context *ctx, size_t size, int depth, BlobFill *fill, void *closure);

/* The bytes, which stay until the matching release; or NULL after a diagnostic, with nothing to
 * release. They may be unaligned. */
const void *blob_acquire(Blob *blob);
void blob_release(Blob *blob);

#endif
