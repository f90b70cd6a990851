/* What the passes that fuse kernels share. */
#ifndef GOPT_LOWERING_FUSE_H
#define GOPT_LOWERING_FUSE_H

#include "lowering/kernel.h"

/* Whether putting the body of `producer` in place of `load` keeps the kernel and its indices small
 * enough to compile quickly. */
bool inlining_stays_small(const Op *producer, const Op *load);

/* Inlines `producer` at each of the loads, cleans up after that, and erases it if it is now dead.
 * `name` is the pass's, for remarks. */
void fuse_into(PassContext *pass, const char *name, Op *producer, OpList loads);

/* Fuses a generate that computes nothing into those of its readers where that pays. */
void fuse_movement(PassContext *pass, Op *generate);

#endif
