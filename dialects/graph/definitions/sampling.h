/* What the operators that read between elements share: arithmetic on coordinates, and filters. */
#ifndef GOPT_DIALECTS_GRAPH_DEFINITIONS_SAMPLING_H
#define GOPT_DIALECTS_GRAPH_DEFINITIONS_SAMPLING_H

#include "dialects/graph/definitions/build.h"

/* A filter's number is also its radius: how far from the sample its weights reach. */
typedef enum Filter { FILTER_NEAREST, FILTER_LINEAR, FILTER_CUBIC } Filter;

/* Reads the attribute `mode`, and requires that the first operand can be interpolated by it. */
bool read_filter(const Op *op, Filter *filter);
/* Requires that the first operand has elements if the result has. */
bool require_pixels(Builder *b, const Op *op, Shape result);
/* The weight of an element at a signed distance from the sample. `a` shapes the cubic filter. */
Value *filter_weight(Builder *b, Filter filter, double a, Value *distance);
/* The float type in which elements of `elem` are interpolated. */
Elem interpolation_elem(Elem elem);
/* An interpolated number as an element again. Integers are rounded, and saturate. */
Value *round_to_elem(Builder *b, Value *x, Elem elem);

/* Whether `low <= x <= high`. */
Value *is_between(Builder *b, Value *x, double low, Dim high);
/* Binds the index in [0, extent) that is closest to the whole number `position`. */
Space clamped_begin(Builder *b, const Op *op, Value *position, Dim extent);

#endif
