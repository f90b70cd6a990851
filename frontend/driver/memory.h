/* The memory that a module at the loop level needs when it runs. */
#ifndef GOPT_FRONTEND_DRIVER_MEMORY_H
#define GOPT_FRONTEND_DRIVER_MEMORY_H

#include "ir/builtin.h"

/* In bytes. `tensors` are the inputs, the outputs, and the results of branches and loops. */
typedef struct MemoryUse {
    Dim weights, arena, tensors;
} MemoryUse;

MemoryUse memory_use(const Module *module);
/* With every symbol at 1. */
Dim dim_at_ones(Dim bytes);
/* Reports it if all of that together may exceed `most`. Unless `weights` is 0, it stands for the
 * module's own. */
bool check_memory(const Module *module, int64_t weights, int64_t most);

#endif
