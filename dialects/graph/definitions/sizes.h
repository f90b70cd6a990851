/* Integer tensors whose elements the compiler knows: constants, and graph.Dims. */
#ifndef GOPT_DIALECTS_GRAPH_DEFINITIONS_SIZES_H
#define GOPT_DIALECTS_GRAPH_DEFINITIONS_SIZES_H

#include "ir/builtin.h"

/* The elements of such a tensor, in row-major order. */
typedef struct Sizes {
    int count;
    const Dim *at;
} Sizes;

/* Whether the elements of `value` are known. It reports nothing. */
bool known_sizes(Arena *arena, const Value *value, Sizes *sizes);
/* Whether the attribute is the `values` of a graph.Dims, and if so its shape and elements. */
bool parse_sizes(Context *ctx, Arena *arena, const Attr *values, Shape *shape, Sizes *sizes);

const char *operand_name(const Op *op, const Value *operand);
/* For a message: what the user can do to make a size constant. */
const char *how_to_fix(const Op *op, Dim size);
/* That an operand is a scalar, or a list of a fixed and moderate length. */
bool require_list(const Op *op, const Value *operand);
/* Reads an operand that must be a constant list. For one that need not be, see late.h. */
bool read_ints(Builder *b, const Op *op, const Value *operand, Ints *ints);
/* Distinct axes of a tensor of `rank`, made nonnegative. Without the operand, the first `count`. */
bool read_axes(Builder *b, const Op *op, const Value *operand, int rank, int count, Ints *axes);
/* Makes `axes` nonnegative, in a copy, and requires that they are distinct. */
bool require_distinct_axes(Arena *arena, const Op *op, int rank, Ints *axes);

#define BAD_RUN_TIME_SIZE "a size that it computes is negative, or 2^31 or more"

/* A size with the value that the i64 tensor `count`, of one element, has when the engine runs. The
 * builder must not be inside a tile region. NULL after a diagnostic, or if `count` is NULL. */
Dim run_time_size(Builder *b, const Op *op, Value *count);

/* Whether `d` can be an element of that type. Sizes are taken not to wrap around in 32 bits. */
bool elem_holds(Elem elem, Dim d);
/* A constant if it can be, or else a graph.Dims; NULL if the rank is too high for that. */
Value *build_sizes(Builder *b, const Type *type, Sizes sizes);
/* The same for a scalar, and for lists, of i64. */
Value *build_size(Builder *b, Dim size);
Value *build_size_list(Builder *b, Sizes sizes);
Value *build_shape(Builder *b, Shape shape);
Value *build_int_list(Builder *b, Ints ints);
/* A position that counts from the end of `extent` if it is negative. */
Dim wrap_negative(Dim position, Dim extent);

#endif
