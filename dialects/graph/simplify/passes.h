/* The passes that make a model smaller as a file, where the others make it faster as an engine. */
#ifndef GOPT_DIALECTS_GRAPH_SIMPLIFY_PASSES_H
#define GOPT_DIALECTS_GRAPH_SIMPLIFY_PASSES_H

#include "ir/pass.h"

/* Infers types, and from -O1 on folds, merges and rewrites until nothing is gained. It leaves no
 * guard. What it does leave for spell-sizes is graph.Dims, and large splats. */
extern const Pass pass_simplify;
/* Replaces those two by operators of ONNX. */
extern const Pass pass_spell_sizes;

/* Whether the constants that a rule adds outweigh those that it frees by no more than
 * -fold-limit. */
bool stays_within_limit(const PassOptions *options, const struct Proposal *proposal);

/* What -disable calls that part of `simplify`. */
#define SINK_TRANSPOSES "sink-transposes"

#endif
