/* Writes a graph as an ONNX file. docs/export.md says what the file holds. */
#ifndef GOPT_FRONTEND_ONNX_EXPORT_H
#define GOPT_FRONTEND_ONNX_EXPORT_H

#include "frontend/onnx/import.h"

typedef struct ExportOptions {
    bool external_data; /* even if the model would fit in one file */
    bool sizes_fixed;   /* by flags, so the names that outputs gave their sizes may be outdated */
} ExportOptions;

/* A model that is ready to be written. Its weights are still the context's blobs. */
typedef struct EncodedModel EncodedModel;

/* The module must be at the graph level, with its types inferred and no graph.Dims left. It can
 * only be destroyed afterwards. NULL after a diagnostic. */
EncodedModel *onnx_encode(Module *module, ExportOptions options);
void encoded_destroy(EncodedModel *model);

/* What importing the file would give, though no weight is copied. NULL after a diagnostic. */
Module *encoded_import(const EncodedModel *model, ImportOptions options);
/* Whether the files would be the same. Large weights are told apart by their blobs. */
bool encoded_equal(const EncodedModel *first, const EncodedModel *second);

/* The files appear whole or not at all, and may replace those that were read. Returns false after a
 * diagnostic. */
bool encoded_write(EncodedModel *model, const char *path);

#endif
