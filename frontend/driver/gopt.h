/* libgopt: the compiler as a library. It does all that the program gopt does, which is one call of
 * it, and takes the same arguments.
 *
 * Any number of threads may compile at once. No function exits, and none prints but to a stream
 * that it is given. libgopt-runtime, which has its own header, runs the engines. */
#ifndef GOPT_H
#define GOPT_H

#include <stddef.h>
#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

typedef enum GoptCompileStatus {
    GOPT_COMPILE_OK = 0,
    GOPT_COMPILE_FAILED = 1,   /* bad input, or a check that failed */
    GOPT_COMPILE_USAGE = 2,    /* wrong arguments or options */
    GOPT_COMPILE_MEMORY = 3,   /* the compiler ran out of memory for its own structures */
    GOPT_COMPILE_INTERNAL = 4, /* a fault in gopt itself */
} GoptCompileStatus;

typedef enum GoptSeverity {
    GOPT_SEVERITY_ERROR = 0,
    GOPT_SEVERITY_WARNING = 1,
    GOPT_SEVERITY_REMARK = 2,
} GoptSeverity;

/* Owned by the result. Later versions may add fields at the end. */
typedef struct GoptDiagnostic {
    GoptSeverity severity;
    const char *place; /* such as `model.gir:3:7` or `node "conv1"` */
    const char *message;
    const char *text; /* as gopt prints it: both, and any excerpt of the source, in whole lines */
} GoptDiagnostic;

/* Zeros are the defaults. */
typedef struct GoptCompileOptions {
    size_t size; /* sizeof(GoptCompileOptions) */
    /* NULL, or the contents of the input, which is then not opened. Its name still tells ONNX from
     * text IR, is the place of diagnostics, and gives the folder of external data. */
    const void *input;
    size_t input_size;
    /* NULL, or streams that get the output and the log as they arise, in place of the result. The
     * log's stream then gets the diagnostics too, and progress if it is a terminal. */
    FILE *output, *log;
} GoptCompileOptions;

typedef struct GoptResult GoptResult;

/* `arguments` are gopt's, without the program's name, and end with NULL. Engines, models and
 * objects go to the file that -o names. Whatever the status, `*result` is to be freed. It is NULL
 * only if there was no memory for it, which the functions below take as an empty result. */
GoptCompileStatus gopt_compile(const char *const *arguments,
                               const GoptCompileOptions *options_or_null,
                               GoptResult **result_or_null);

/* What gopt would have written to standard output, such as printed IR or a report. */
const char *gopt_result_output(const GoptResult *result);
/* What it would have written to standard error but for diagnostics, such as -time-passes. */
const char *gopt_result_log(const GoptResult *result);

int gopt_result_diagnostic_count(const GoptResult *result);
/* NULL for an index that is out of range. */
const GoptDiagnostic *gopt_result_diagnostic(const GoptResult *result, int index);

void gopt_result_free(GoptResult *result);

const char *gopt_version(void);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
