/* The passes that turn a model with QuantizeLinear and DequantizeLinear into one that computes on
 * integers. They come before folding, which would widen small weights. */
#ifndef GOPT_DIALECTS_GRAPH_QUANTIZED_H
#define GOPT_DIALECTS_GRAPH_QUANTIZED_H

#include "dialects/graph/graph.h"

/* The operands of QuantizeLinear and DequantizeLinear. */
enum { QUANTIZED_DATA, QUANTIZED_SCALE, QUANTIZED_ZERO, QUANTIZED_PARTS };

extern const Pass pass_move_quantization, pass_integer_products;

#endif
