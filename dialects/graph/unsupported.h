/* What a graph may hold, and an engine may not. */
#ifndef GOPT_DIALECTS_GRAPH_UNSUPPORTED_H
#define GOPT_DIALECTS_GRAPH_UNSUPPORTED_H

#include "dialects/graph/graph.h"

/* These return false after a diagnostic. The first names all unknown operators, and all inputs and
 * outputs that are not tensors of numbers. The second follows inference, and explains an unknown
 * type. */
bool refuse_unsupported(PassContext *pass, const Op *func);
bool refuse_unranked(PassContext *pass, Op *func);

#endif
