/* A convolution's input is copied by chunks, so each group's channels must start on one. Integer
 * groups that are narrower can be taken several at a time, with zeros as the weights between them.
 * Floats cannot: an infinity in one group would make NaNs in the others. */
#ifndef GOPT_LOWERING_GPU_MERGE_GROUPS_H
#define GOPT_LOWERING_GPU_MERGE_GROUPS_H

#include "lowering/kernel.h"

/* How many groups must become one, or 0 if no number will do. */
int64_t groups_to_merge(const Op *conv);
/* Rewrites a convolution for which that is not 0, so that it is 1. */
void merge_groups(Arena *arena, Op *conv);

#endif
