/* Rounds a matrix of float weights to integers, with a scale for each block of a line. A line is
 * what one output is summed over, or a row of a table. */
#ifndef GOPT_FRONTEND_DRIVER_ROUND_WEIGHTS_H
#define GOPT_FRONTEND_DRIVER_ROUND_WEIGHTS_H

#include "ir/attr.h"

typedef struct Rounding {
    const Attr *weights; /* no splat */
    int64_t lines, depth, block;
    bool lines_first; /* the weights are [lines, depth], and not [depth, lines] */
    Elem code;        /* i4 or i8 */
    Elem scale;       /* a float type that is to hold each scale exactly */
    float *scales;    /* [lines, blocks], once they have been chosen */
} Rounding;

typedef enum CodeOrder {
    LINES_FIRST,
    DEPTH_FIRST,
    IN_BLOCKS, /* as MatMulNBits has them: u8, line by line, without signs, in whole blocks */
} CodeOrder;

/* The greatest magnitude, which is NaN if a weight is. Returns false after a diagnostic. */
bool weights_magnitude(const Attr *weights, double *greatest);
/* Chooses the scales of finite weights for the least squared error. The result lasts as long as the
 * context; NULL after a diagnostic. */
const Rounding *rounding_choose(Context *ctx, Rounding wanted);

/* Matrices. The codes are worked out only when they are read. */
const Attr *rounded_scales(Context *ctx, const Rounding *r, CodeOrder order, Elem elem);
const Attr *rounded_codes(Context *ctx, const Rounding *r, CodeOrder order);

#endif
