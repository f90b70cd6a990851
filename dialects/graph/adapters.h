/* Low-rank adapters that an exporter left beside their weights, as W + s * (B A). The product is
 * far larger than its factors, but folding it costs no room, since the sum takes the place of W. */
#ifndef GOPT_DIALECTS_GRAPH_ADAPTERS_H
#define GOPT_DIALECTS_GRAPH_ADAPTERS_H

#include "dialects/graph/graph.h"

/* The stored constant, at least as large, to which the result of `op` is only ever added, perhaps
 * after being scaled or rearranged. NULL if there is none. */
const Value *adapted_weight(const Op *op);

#endif
