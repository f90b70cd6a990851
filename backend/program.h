/* The function that is being compiled, and the numbering that its code and its engine's tables must
 * agree on: of size symbols, kernels, fault messages and weights. */
#ifndef GOPT_BACKEND_PROGRAM_H
#define GOPT_BACKEND_PROGRAM_H

#include "backend/catalog.h"
#include "backend/ranges.h"
#include "lowering/target.h"

typedef struct Symbol {
    const char *name;
    int number;         /* its position in GoptCall.sizes, or in `late_sizes` */
    bool is_late;       /* the run defines it */
    int64_t largest;    /* the bound that the code may rely on */
    VEC(Dim) spellings; /* one for each bound that it is written with */
} Symbol;

typedef struct Kernel {
    const Op *op;
    const char *name; /* of its machine code: unique, and made of letters, digits and `_` */
    int number;       /* among the kernels of its side, in all variants */

    /* Of a GPU kernel. */
    int threads, shared_bytes;
    VEC(Dim) sizes; /* that it uses */
    bool checks;
    int unit; /* the number of the GPU unit that holds it */
} Kernel;

typedef VEC(Kernel *) KernelList;

typedef struct Program {
    Context *ctx;
    Arena arena;
    const Op *func;
    const Target *target, *host;            /* the same, unless the target is a GPU */
    const Value *arenas[MEMORY_DEVICE + 1]; /* those that the plan measures, by memory, or NULL */
    bool copies;                            /* between the host and the device */
    const Op *image_decoder;                /* any flow.decode_image, or NULL */
    VEC(Symbol *) symbols; /* the inputs' in order of appearance, then the late ones */
    int late_count;
    KernelList cpu_kernels, gpu_kernels; /* those that are launched */
    Catalog *catalog;
    int site_count; /* see GoptCall.reserve */
    Map late_sizes; /* a set of dimensions */
    Map symbols_by_name, kernels_by_op;
    Map shared_offsets; /* from a gpu.shared to an int64_t */
    uint64_t device_weight_bytes;
    Map weight_offsets; /* from a constant's tensor to a uint64_t; see weights.h */

    const char *entry_name;
    SizeRanges ranges;               /* none, unless it is one of several variants */
    const struct Program *first;     /* of those, which numbers the inputs' symbols */
    int variant, earlier_kernels[2]; /* how many come before it; on the CPU, and on the GPU */
} Program;

/* Takes a verified module. If the back end cannot translate all of it, reports why and returns
 * false, so that translation itself never fails. Either way, close the program afterwards. */
bool program_open(Program *program, const Module *module, Catalog *catalog);
/* The same for a variant, whose numbers go on from those of `previous`, which has been translated.
 * That is NULL for the first, whose inputs must have every symbol of the others'. */
bool program_open_variant(Program *program, const Module *module, Catalog *catalog,
                          SizeRanges ranges, const Program *previous);
void program_close(Program *program);

const Symbol *program_symbol(const Program *program, Dim size);
/* Whether any of the dimensions has a size that the run defines. */
bool program_is_late(const Program *program, Shape shape);
/* Whether the plan can see to a guard, an arena or a kernel: whether it lies in no body, and has no
 * late size. */
bool program_plans(const Program *program, const Op *op);
/* The kernel that a loop.launch runs. */
const Kernel *program_kernel(const Program *program, const Op *launch);
/* Its tasks on a CPU, or its blocks on a GPU. */
Dim kernel_task_count(const Kernel *kernel);
/* Of a GPU kernel. */
int kernel_parameter_count(const Kernel *kernel);
/* What to store in GoptCall.fault for the message, which joins the list if it is new. */
int64_t program_fault(Program *program, const char *message);

#endif
