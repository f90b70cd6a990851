/* What to compile, how, and into what: the command line, once it has been read and checked. */
#ifndef GOPT_FRONTEND_DRIVER_OPTIONS_H
#define GOPT_FRONTEND_DRIVER_OPTIONS_H

#include "backend/ranges.h"
#include "frontend/driver/precision/options.h"
#include "frontend/onnx/export.h"
#include "frontend/onnx/import.h"
#include "ir/pass.h"
#include "lowering/target.h"

#include <stdio.h>

/* The first three are the IR at those levels. */
typedef enum Product {
    PRODUCT_GRAPH = LEVEL_GRAPH,
    PRODUCT_TILE = LEVEL_TILE,
    PRODUCT_LOOP = LEVEL_LOOP,
    PRODUCT_IR, /* at whichever level the module is */
    PRODUCT_ONNX,
    PRODUCT_LLVM,
    PRODUCT_ASSEMBLY,
    PRODUCT_OBJECT,
    PRODUCT_ENGINE,
} Product;

typedef VEC(const Pass *) PassList;

typedef struct FixedSize {
    const char *symbol;
    int64_t size;
} FixedSize;

/* An input whose shape is given, or else whose contents are in the file at `path`. */
typedef struct FixedInput {
    const char *name, *path;
    int rank;
    int64_t sizes[MAX_RANK];
} FixedInput;

typedef struct VerifyOptions {
    bool is_wanted, has_tolerance;
    const char *folder; /* of samples, or NULL */
    double rtol, atol;
    const char *stem; /* of the files that show a fault */
    NameList flags;   /* those of the command line that such a file needs too */
} VerifyOptions;

typedef struct TuneOptions {
    double seconds;      /* 0 for no tuning */
    const char *tactics; /* a path, or NULL */
    bool has_workspace;
    int64_t workspace;
} TuneOptions;

typedef struct GivenFlag {
    const char *name, *value; /* the value may be NULL */
} GivenFlag;

typedef struct CompileOptions {
    Product product;
    const char *output; /* NULL sends text to `out` */
    /* None keeps the module's own, or takes the native one. Only an engine can have several. */
    VEC(const Target *) targets;
    const Target *host; /* of a GPU; NULL keeps the module's own, or takes the baseline */
    int64_t max_memory; /* 0 for no limit */
    ImportOptions import;
    ExportOptions export;
    PassOptions pass;
    VerifyOptions verify;
    PrecisionOptions precision;
    TuneOptions tune;

    VEC(GivenFlag) given;    /* the whole command line but the input */
    bool strip;              /* the engine gets no provenance and no report */
    const char *test_vector; /* a folder of samples, or NULL */

    VEC(FixedSize) sizes;
    VEC(FixedInput) inputs;
    VEC(SizeRanges) profiles; /* with the names as they were given */
    NameList cut_inputs, cut_outputs;
    NameList plugins;
    NameList states; /* each is OUTPUT=INPUT, with stars */

    int64_t opset; /* of an ONNX file; 0 keeps the model's own */
    NameList avoided_ops;

    bool has_passes; /* then `passes` run in place of the pipeline */
    PassList passes, print_before, print_after;
    bool print_after_all, print_locations, verify_each, time_passes, stats, report;
    const char *report_file;                   /* NULL prints the report */
    const char *done_remarks, *missed_remarks; /* patterns for the names to print, or NULL */

    FILE *out;          /* for the product and the report */
    FILE *log;          /* for what shows the passes at work */
    bool show_progress; /* `log` is a terminal */
} CompileOptions;

#endif
