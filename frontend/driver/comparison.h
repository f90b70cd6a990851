/* The table that ends a simplification: the input's operators and size beside the output's. */
#ifndef GOPT_FRONTEND_DRIVER_COMPARISON_H
#define GOPT_FRONTEND_DRIVER_COMPARISON_H

#include "frontend/onnx/summary.h"

#include <stdio.h>

void print_comparison(FILE *out, const ModelSummary *before, const ModelSummary *after);

#endif
