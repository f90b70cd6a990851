/* The reading of Einsum's equation, for those who spell the operator in other ways. */
#ifndef GOPT_DIALECTS_GRAPH_DEFINITIONS_EINSUM_H
#define GOPT_DIALECTS_GRAPH_DEFINITIONS_EINSUM_H

#include "ir/builder.h"

/* A number below 64 for each axis: its letter, or its place in the ellipsis. */
typedef struct AxisLabels {
    int rank;
    int at[MAX_RANK];
} AxisLabels;

/* Those of each operand, and then of the result; or NULL after a diagnostic. It may add guards. */
AxisLabels *einsum_labels(Builder *b, const Op *op);

#endif
