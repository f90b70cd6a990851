/* Which kernels of a GPU engine run on its CPU. Those that have no GPU schedule must, and they form
 * islands, whose operands and results are copied across. */
#ifndef GOPT_LOWERING_PLACEMENT_H
#define GOPT_LOWERING_PLACEMENT_H

#include "ir/pass.h"
#include "lowering/target.h"

typedef struct Placement {
    bool has_gpu;
    Map origins; /* private */
} Placement;

Placement placement_start(const Op *func, const Target *target, Arena *arena);
/* For a kernel whose readers have their schedules. */
bool belongs_on_gpu(Placement *placement, const Op *kernel);

/* The memory in which a stored tensor or an input is made, once every kernel has its schedule. */
Memory home_of(Value *tensor, const Target *target);

/* Says for the pass `name` where each kernel runs, and why if that is not on the target. */
void remark_placement(const char *name, const Op *func, const Target *target);
/* Warns of each island, or with -fno-fallback reports an error and returns false. */
bool check_islands(PassContext *pass, const Op *func);
/* Appends each island with its cause and its copies. */
void describe_islands(const Op *func, const Target *target, Text *text);

#endif
