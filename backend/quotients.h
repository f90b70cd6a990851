/* Keeps divisions of indices out of inner loops. */
#ifndef GOPT_BACKEND_QUOTIENTS_H
#define GOPT_BACKEND_QUOTIENTS_H

#include <llvm-c/Core.h>

/* For an optimized module, just before code generation. */
void pin_quotients(LLVMModuleRef module);

#endif
