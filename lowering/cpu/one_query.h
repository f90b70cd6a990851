/* Attention for a single query, as when a decoder makes a token. */
#ifndef GOPT_LOWERING_CPU_ONE_QUERY_H
#define GOPT_LOWERING_CPU_ONE_QUERY_H

#include "lowering/emit/vectorize.h"

/* Whether one query is to be expected, and its keys and values are whole vectors of `type`. */
bool one_query_suits(const Op *attention, const Type *type);
/* Computes and stores the result of query 0. */
void emit_one_query(const Emitter *e, const Op *attention, const Type *type, Index batch);

#endif
