/* -weights: stores the constant weights of layers in fewer bits. A layer is a MatMul, a Gemm, a
 * Conv or the Gather from an embedding table. docs/weights.md has the forms that they are given. */
#ifndef GOPT_FRONTEND_DRIVER_WEIGHTS_H
#define GOPT_FRONTEND_DRIVER_WEIGHTS_H

#include "common/error.h"
#include "ir/pass.h"

/* Reads the flag's value. */
bool weight_format_parse(const char *text, WeightFormat *format, ErrorText *error);

typedef struct WeightNarrower {
    Arena *arena; /* the module's */
    WeightFormat format;
    int64_t opset; /* of an ONNX file, or 0 for an engine */
    Map done;      /* starts with just an arena. Layers that share weights go on sharing them */
    Elem latest;   /* what the latest layer got, which may be wider than `format`, or ELEM_NONE */
} WeightNarrower;

/* Whether it is a layer with weights that the format would make smaller. */
bool can_narrow_weights(const Op *layer, WeightFormat format);
/* For such a layer, which may be replaced. Weights that the format cannot hold are left, with a
 * warning. Returns false after a diagnostic. */
bool narrow_weights_of(WeightNarrower *n, Op *layer);

/* These do so for each layer that lacks the annotation `gopt.keep`. */
extern const Pass pass_narrow_weights, pass_narrow_file_weights;

#endif
