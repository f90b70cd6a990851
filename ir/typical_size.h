/* A size symbol may say which value it mostly has. That steers choices, and is never relied on. */
#ifndef GOPT_IR_TYPICAL_SIZE_H
#define GOPT_IR_TYPICAL_SIZE_H

#include "ir/dim.h"

/* As dim_size. A `typical` of 0 says nothing. */
Dim dim_typical_size(Context *ctx, const char *name, int64_t largest, int64_t typical);

/* From 1 to the symbol's bound, or 0 if it is not known. */
static inline int64_t typical_size(Dim symbol)
{
    return symbol->kind == DIM_SIZE && symbol->extent ? symbol->extent->number : 0;
}

/* Whether every symbol in it has a typical value, as holds for a constant. */
bool dim_is_foreseen(Dim d);

#endif
