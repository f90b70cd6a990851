/* The numbers of two algorithms that have one form: a square d of inputs and a square g of weights
 * give A^T [(G g G^T) * (B^T d B)] A, where * is entry by entry.
 *
 * In Winograd's F(m x m, 3 x 3), for m of 2 or 4, d is a patch of (m + 2) x (m + 2) pixels and g a
 * filter: 16 multiplications in place of 36, or 36 in place of 144. In two levels of Strassen's, a
 * square's rows are the quadrants of a matrix and its columns their quadrants: 49 in place of 64.
 */
#ifndef GOPT_LOWERING_CPU_TRANSFORMS_H
#define GOPT_LOWERING_CPU_TRANSFORMS_H

#include "dialects/loop/arith.h"

enum { FILTER_SIDE = 3, LARGEST_PATCH = 7 };

typedef struct Matrix {
    int rows, columns;
    double at[LARGEST_PATCH][LARGEST_PATCH];
} Matrix;

typedef struct Transform {
    Matrix input, filter, output; /* B^T, G and A^T */
    int factor;                   /* by which whole numbers leave the outputs too large */
} Transform;

Transform winograd_transform(int outputs);
/* Whole numbers, under which bytes stay within an i16. */
Transform winograd_integer_transform(int outputs);
Transform strassen_transform(void);

/* Builds `m x m^T` for a square of vectors, row by row in `x`, and leaves the result there. */
void transform_square(Builder *b, const Matrix *m, Value **x);

/* From f32 filters [panel, tap, c, column] to G g G^T as [panel, point, c, column] of f32 or i16.
 * It is lazy. */
const Attr *transform_filters(Context *ctx, const Matrix *g, const Attr *filters, Elem elem);

#endif
