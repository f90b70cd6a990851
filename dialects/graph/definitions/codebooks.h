/* The tables of vectors to which the codes of GGUF's IQ formats refer. */
#ifndef GOPT_DIALECTS_GRAPH_DEFINITIONS_CODEBOOKS_H
#define GOPT_DIALECTS_GRAPH_DEFINITIONS_CODEBOOKS_H

#include "ir/builtin.h"

typedef struct Codebook Codebook;

extern const Codebook codebook_iq1, codebook_iq2_xxs, codebook_iq2_xs, codebook_iq2_s,
    codebook_iq3_xxs, codebook_iq3_s;

/* An f32 constant with a row for each entry. */
Value *build_codebook(Builder *b, const Codebook *book);

#endif
