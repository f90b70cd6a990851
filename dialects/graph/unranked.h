/* The operators whose results inference leaves without types. */
#ifndef GOPT_DIALECTS_GRAPH_UNRANKED_H
#define GOPT_DIALECTS_GRAPH_UNRANKED_H

#include "ir/ir.h"

/* Whether only a run could tell the rank or the axes of the operator's results. Its operands must
 * have types. Inference leaves those of its results unknown. */
bool is_unranked(const Op *op);

/* For a file, when inference has failed with `message`. If that is only a limit of gopt's, or lies
 * in a branch that no run may take, the operator counts as unranked from now on. Otherwise this
 * reports the message and returns false. */
bool leave_untyped(Op *op, const char *message, bool is_limit);

/* For a file, an operator counts as unranked too if runtimes differ on the sizes of its result. */
void leave_if_disputed(Op *op);

#endif
