/* Counts the nodes of ONNX files as they are on disk, so that the numbers agree with other tools'.
 */
#ifndef GOPT_FRONTEND_ONNX_SUMMARY_H
#define GOPT_FRONTEND_ONNX_SUMMARY_H

#include "frontend/onnx/file.h"

typedef struct OperatorCount {
    const char *name; /* interned; with its domain in front, unless that is ONNX's own */
    int64_t count;
} OperatorCount;

typedef struct ModelSummary {
    VEC(OperatorCount *) operators; /* in subgraphs and functions too; in no meaningful order */
    int64_t initializers, opset;
    int64_t bytes; /* of the file and its external data */
} ModelSummary;

/* `contents` are as for onnx_import. Returns false after a diagnostic. */
bool onnx_summarize(Context *ctx, const char *path, Bytes contents, Arena *arena,
                    ModelSummary *summary);

#endif
