/* What every generated function says about itself. */
#include "backend/cpu/cpu.h"

#include <stdio.h>

LLVMValueRef cpu_add_function(const Program *program, Unit *unit, const char *name,
                              LLVMTypeRef *parameters, int count)
{
    LLVMTypeRef nothing = LLVMVoidTypeInContext(unit->context);
    LLVMValueRef function =
        LLVMAddFunction(unit->module, name, LLVMFunctionType(nothing, parameters, count, false));
    llvm_add_attribute(function, LLVMAttributeFunctionIndex, "nounwind");
    llvm_add_setting(function, "no-builtins", "");
    llvm_add_setting(function, "target-cpu", program->host->cpu);
    if (program->host->arch == ARCH_X86_64) {
        /* Left to itself, LLVM splits 512-bit vectors in two. */
        char bits[16];
        snprintf(bits, sizeof bits, "%d", 8 * program->host->vector_bytes);
        llvm_add_setting(function, "prefer-vector-width", bits);
        llvm_add_setting(function, "min-legal-vector-width", bits);
    }
    return function;
}

LLVMValueRef cpu_add_entry(const Program *program, Unit *unit, const char *name)
{
    LLVMTypeRef types[] = {LLVMPointerTypeInContext(unit->context, 0),
                           LLVMInt32TypeInContext(unit->context)};
    return cpu_add_function(program, unit, name, types, COUNT_OF(types));
}
