/* Reads an ONNX file into the graph dialect. docs/onnx.md says what is accepted and what is kept.
 */
#ifndef GOPT_FRONTEND_ONNX_IMPORT_H
#define GOPT_FRONTEND_ONNX_IMPORT_H

#include "frontend/onnx/file.h"
#include "ir/builtin.h"

typedef struct ImportOptions {
    bool mutable_initializers; /* an input that has an initializer stays an input */
    bool for_export;           /* a node that gopt cannot read is kept, as an Opaque */
    Bytes contents; /* in place of the file, unless `at` is NULL; they outlive the context */
    NameList
        *data_files; /* unless NULL, gains the files of external data, in the context's arena */
} ImportOptions;

/* A module with the one function "main", or NULL after a diagnostic. Only inputs and constants have
 * types, and the operations are not checked: run the verifier, then infer-shapes.
 *
 * The graph dialect must be registered. Weights stay in their files, which remain mapped until the
 * context is destroyed. */
Module *onnx_import(Context *ctx, const char *path, ImportOptions options);

/* The tensor in a file that holds one TensorProto, or NULL after a diagnostic. */
const Attr *onnx_import_tensor(Context *ctx, const char *path);

#endif
