/* Choice of the order of a tensor's axes in memory. Indices stay logical, so a layout is changed by
 * changing a type, and no choice can make a result wrong. */
#ifndef GOPT_LOWERING_LAYOUT_H
#define GOPT_LOWERING_LAYOUT_H

#include "lowering/kernel.h"

/* `layout` with `axis` moved to the innermost place. */
Layout layout_with_innermost(Layout layout, int rank, int axis);
/* Gives `value` the layout, or the row-major one if they differ only in axes of extent 1. */
void value_set_layout(Value *value, Layout layout);
/* Says that the pass `name` has given `op` another type than `before`, if it has. */
void remark_layout(const char *name, const Op *op, const Type *before, const char *why);

#endif
