/* What the definitions of lists share with the passes that build and simplify them. */
#ifndef GOPT_DIALECTS_GRAPH_DEFINITIONS_LISTS_H
#define GOPT_DIALECTS_GRAPH_DEFINITIONS_LISTS_H

#include "ir/builtin.h"

enum { LIST_ROWS, LIST_SIZES, LIST_FLOOR, LIST_COUNT, LIST_PARTS };

/* Whether they have the same sizes after their first axis. For a list's `rows` and its `floor`,
 * that means that nothing is padded. */
bool have_equal_rows(const Value *x, const Value *y);
/* Joins the rows of `x` along one of their axes, with graph operators. */
Value *concat_rows(Builder *b, Value *x, int axis);

#endif
