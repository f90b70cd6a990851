/* What an engine says about itself. The writer takes these structures and the reader gives them
 * back; neither owns what they point to. */
#ifndef GOPT_RUNTIME_FORMAT_TABLES_H
#define GOPT_RUNTIME_FORMAT_TABLES_H

#include "runtime/abi.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { ENGINE_NO_SYMBOL = -1 };

typedef struct EngineDim {
    int32_t symbol; /* a position in `symbols`, or ENGINE_NO_SYMBOL */
    int64_t size;   /* when there is no symbol */
} EngineDim;

typedef struct EngineInput {
    const char *name;
    int32_t type; /* ONNX's number */
    int32_t rank;
    EngineDim dims[GOPT_MAX_RANK];
    int64_t index_limit; /* 0, or the size of the smallest table that this input indexes */
    bool on_device;
} EngineInput;

typedef struct EngineOutput {
    const char *name;
    int32_t type;
    int32_t rank;
    const char *dims[GOPT_MAX_RANK]; /* for display: the plan phase gives the real shape */
    bool on_device;
} EngineOutput;

/* Kernels that were compiled together. */
typedef struct EngineGpuModule {
    const char *ptx;
    const void *cubin;
    size_t cubin_bytes; /* 0 if there is none */
} EngineGpuModule;

typedef struct EngineGpuKernel {
    const char *name;
    int32_t module;
    int32_t threads, shared_bytes; /* of a block */
} EngineGpuKernel;

typedef struct EngineGpu {
    const char *target;     /* NULL in an engine that needs no GPU */
    int32_t sm;             /* the least compute capability: 86 is 8.6 */
    uint64_t weights_bytes; /* the GPU reads this many, from the start of the weights */
    bool checks;            /* a kernel may store to GoptCall.device_fault */
    bool copies;            /* the code may call GoptCall.copy */
    const EngineGpuModule *modules;
    int32_t module_count;
    const EngineGpuKernel *kernels;
    int32_t kernel_count;
} EngineGpu;

/* A section that the reader and the writer pass on as bytes. */
typedef struct EngineAnnex {
    uint64_t kind; /* an EngineSectionKind */
    const char *data;
    size_t bytes;
} EngineAnnex;

typedef struct EngineTables {
    /* In the order of GoptCall.sizes. A symbol that no input mentions is passed as 0. */
    const char *const *symbols;
    int32_t symbol_count;
    const EngineInput *inputs;
    int32_t input_count;
    const EngineOutput *outputs;
    int32_t output_count;
    const char *const *faults; /* GoptCall.fault is one more than a position here */
    int32_t fault_count;
    const char *const *labels; /* of launches; see GoptCall.label */
    int32_t label_count;
    EngineGpu gpu;
    bool decodes_images; /* for the writer alone */
    const EngineAnnex *annexes;
    int32_t annex_count;
} EngineTables;

/* Of the entries that it can run, the runtime picks the one that needs the most features. */
typedef struct EngineCode {
    const char *target;       /* for display: "x86-64-v3" */
    const char *architecture; /* "x86_64" or "aarch64" */
    /* What the CPU must have, as LLVM's names between commas: "avx2,fma". It may be empty. Each is
     * in host.c's table. LLVM's others are tuning hints, or name instructions that it emits only on
     * request. */
    const char *features;
    const void *image; /* an ELF shared object that exports GOPT_ENTRY_NAME */
    size_t image_bytes;
} EngineCode;

#endif
