/* A unit is an LLVM module with a context of its own, so that any thread can compile it. */
#ifndef GOPT_BACKEND_UNIT_H
#define GOPT_BACKEND_UNIT_H

#include "lowering/target.h"

#include <llvm-c/Core.h>
#include <llvm-c/TargetMachine.h>

typedef enum UnitOutput { OUTPUT_LLVM, OUTPUT_ASSEMBLY, OUTPUT_OBJECT } UnitOutput;

typedef struct Unit {
    /* These four are gone once the unit is compiled. */
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMTargetMachineRef machine;
    LLVMMemoryBufferRef code;

    bool is_for_gpu, has_avx512;
    Text output; /* a GPU's object is its assembly, PTX */
    Text cubin;  /* see gpu/assemble.h */
    Text error;  /* empty unless LLVM complained */
} Unit;

/* An empty unit, or NULL after a diagnostic. Without `optimize`, instructions are selected and
 * registers allocated in the quickest way. */
Unit *unit_create(Diag *diag, const Target *target, bool optimize);
/* Takes NULL too. */
void unit_destroy(Unit *unit);

/* Verifies and optimizes the units and fills in their outputs, on as many cores as there are.
 * Returns false after a diagnostic. */
bool units_compile(Diag *diag, Unit *const *units, int count, UnitOutput output);

int usable_cores(void);

#endif
