/* Replaces operators whose results the compiler can work out. graph.h has the rest. */
#ifndef GOPT_DIALECTS_GRAPH_FOLD_H
#define GOPT_DIALECTS_GRAPH_FOLD_H

#include "dialects/graph/graph.h"

/* Replaces `op` by constants or graph.Dims if its results are small integer tensors that follow
 * from constants and sizes. Otherwise it is like graph_fold. For a file, which must compute those
 * sizes again, it leaves an operator that says them more briefly. */
bool fold_sizes(Arena *arena, Op *op, bool for_file, bool *folded);
/* Whether a run would pass the guards of `op`, given a number for each of its symbols. */
bool graph_accepts_sizes(Op *op, Map *sizes);

#endif
