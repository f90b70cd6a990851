/* What the targets that make a module do with it. */
#ifndef GOPT_UTILS_FUZZ_MODULES_H
#define GOPT_UTILS_FUZZ_MODULES_H

#include "ir/builtin.h"

/* With every dialect. It prints its diagnostics. */
Context *open_context(void);

/* Takes over what a reader gave, which may be NULL. The module is verified, printed and parsed
 * back; and then the same again with its shapes inferred. */
void examine_module(Context *ctx, Module *module);

#endif
