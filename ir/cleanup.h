/* Removal of dead and of repeated operations, at any level. */
#ifndef GOPT_IR_CLEANUP_H
#define GOPT_IR_CLEANUP_H

#include "ir/pass.h"

/* Erases what is unused and has no effect, anywhere inside `root`. */
void remove_dead_code(Op *root);
/* Erases `op` if it is dead, and then whatever only it kept alive. */
void erase_if_dead(Op *op);
/* Replaces each pure operation inside `root` by an earlier one that computes the same. */
void remove_common_subexpressions(Op *root);
/* The attributes that bear on meaning, and so on whether two operations are alike. */
const Attr *attrs_without_annotations(Context *ctx, const Attr *attrs);

extern const Pass pass_dce, pass_cse;

#endif
