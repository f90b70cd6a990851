/* Keeps AVX-512's narrowing stores within their lanes. */
#ifndef GOPT_BACKEND_MASKS_H
#define GOPT_BACKEND_MASKS_H

#include <llvm-c/Core.h>

/* For an optimized module of a target with AVX-512, just before code generation. */
void hide_store_masks(LLVMModuleRef module);

#endif
