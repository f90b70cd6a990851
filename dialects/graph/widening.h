/* Weights that an engine keeps narrow: constants that DequantizeLinear or Cast widens, and that
 * only products and Gather read. Folding leaves them alone, and kernels widen them as they run. */
#ifndef GOPT_DIALECTS_GRAPH_WIDENING_H
#define GOPT_DIALECTS_GRAPH_WIDENING_H

#include "dialects/graph/graph.h"

/* Whether it is a constant, or will be one when folding gets that far. */
bool will_be_constant(const Value *value);
/* Whether `op` is that DequantizeLinear or Cast. */
bool widens_weights(const Op *op);

/* The definition of MatMulNBits holds a code of any width in a u8, so that any opset can spell it.
 * This gives the codes in that definition the type of their width. */
void narrow_unpacked_codes(Arena *arena, const Op *op, Region *definition);

/* Whether both are matrices, perhaps the same one, that are widened alike from narrow constants. */
bool widened_alike(const Value *a, const Value *b);
/* Such matrices side by side, widened as one; or NULL after a diagnostic. */
Value *join_widened(Builder *b, Values matrices);

#endif
