/* How anchors get at their operands. An inner loop wants a pointer and a stride; an operand that is
 * more than that is computed ahead, by a kernel of its own or, if it is constant, by the compiler.
 */
#ifndef GOPT_LOWERING_EMIT_OPERANDS_H
#define GOPT_LOWERING_EMIT_OPERANDS_H

#include "lowering/schedule.h"

/* The load that the region yields, as it is or widened; or NULL. */
const Op *operand_load(const Region *region);
/* The 16-bit float that an f32 region's result is widened from, or the byte that an i32 one's is;
 * or else its own type. */
Elem operand_elem(const Region *region);
/* Whether it multiplies u8 or i8 by i8. */
bool is_byte_product(const Op *anchor);
/* If the region is a plain load, or one of bytes that are cast to i32, whose address moves evenly
 * along `axis`, the stride; else NULL. */
Dim operand_stride(const Region *region, int axis);
/* Whether the region is a plain load of neighbouring elements along `axis`. */
bool operand_is_contiguous(const Region *region, int axis);
/* For a region that has an operand_load: a pointer to its element at `at`. */
Value *operand_pointer(const Emitter *e, const Region *region, Index at);

/* Whether the compiler can work out all of its elements. */
bool operand_is_constant(const Region *region);

/* The region's result at `at`, or `outside` where a condition is negative. */
Value *inline_or(Builder *b, const Region *region, Index at, Shape conditions, Value *outside);
/* The tensor's element at `at`, where axes of extent 1 repeat. */
Value *load_repeated(Builder *b, Value *tensor, Index at);

/* How an operand is to be stored. */
typedef struct Storage {
    Layout layout;
    Elem elem;        /* narrower than the region's, or ELEM_NONE */
    int axis;         /* is padded with zeros to a multiple of */
    int multiple;     /* this, unless it is 0 */
    bool with_border; /* a convolution's padding is stored too, so it needs no bounds checks */
    Value *fill;      /* a tensor of one i32 for that padding, in place of the convolution's own */
} Storage;

/* Moves the region's work into a new generate before its anchor, and leaves a load in its place. */
void operand_store(Arena *arena, Region *region, Storage storage);
/* Does that to an anchor's input, unless it is contiguous along `axis` already. */
void make_input_contiguous(const Scheduled *kernel, int axis);
/* Lengthens an axis of a generate with zeros, to a multiple. Its readers do not notice. */
void generate_pad(Arena *arena, Op *generate, int axis, int multiple);
/* Row-major, but for that axis. */
Storage storage_with_innermost(const Region *region, int axis);

/* A position's bounds along every axis must fit in one list of conditions, with room for two more.
 */
enum { MOST_CONV_RANK = 2 + (MAX_RANK - 2) / 2 };

/* Whether it is a contraction, or a convolution of at most that rank. */
bool is_matrix_product(const Op *kernel);
/* The conditions under which a convolution's input position lies inside the input. */
Shape conv_bounds(const Op *conv, Index at, int first_axis, int end_axis);
/* Whether some tap may fall into the padding. */
bool conv_reads_padding(const Op *conv);
/* Whether each channel of the convolution has one constant filter of its own. */
bool conv_is_depthwise(const Op *conv);

#endif
