/* Writes a graph as an ONNX file. docs/export.md says what the file holds. */
#ifndef GOPT_FRONTEND_ONNX_EXPORT_H
#define GOPT_FRONTEND_ONNX_EXPORT_H

#include "ir/builtin.h"

typedef struct ExportOptions {
    bool external_data; /* even if the model would fit in one file */
    bool sizes_fixed;   /* by flags, so the names that outputs gave their sizes may be outdated */
} ExportOptions;

/* The module must be at the graph level, with its types inferred and no graph.Dims left. It is of
 * no use afterwards. The files appear whole or not at all, and may replace those that were read.
 * Returns false after a diagnostic. */
bool onnx_export(Module *module, const char *path, ExportOptions options);

#endif
