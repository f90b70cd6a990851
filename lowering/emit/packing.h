/* The constants that the compiler makes for schedules: weights in the order in which a loop reads
 * them, and buffers that stand in for padding. */
#ifndef GOPT_LOWERING_EMIT_PACKING_H
#define GOPT_LOWERING_EMIT_PACKING_H

#include "lowering/emit/operands.h"

/* A constant that is being rearranged for a schedule. Between begin and end, work out from `index`
 * which element of the operand belongs there. */
typedef struct Packing {
    Builder *outside;
    Region scratch;
    Builder b;
    Space space;
} Packing;

Index packing_begin(Packing *packing, Builder *outside, Shape shape);
/* The region's element at `at`, or 0 where a condition is negative. */
Value *packing_element(Packing *packing, const Region *region, Index at, Shape conditions);
/* The constant, which is computed only when it is read; NULL after a diagnostic. */
const Attr *packing_data(Packing *packing, Value *element);
/* The same as a buffer. */
Value *packing_buffer(Packing *packing, Value *element, Memory memory);

/* Constant filters as [tap, input of the group, channel]; NULL after a diagnostic. */
Value *pack_depthwise_weights(const Emitter *e, const Op *conv, Dim padded_channels, Elem elem);

/* Gives NULL for NULL. */
Value *constant_buffer(Builder *b, const Attr *tensor, Memory memory);
/* A pointer to zeros. */
Value *zeros_buffer(const Emitter *e, Elem elem, Dim count);
/* One to what a convolution reads outside its input, which has an operand_load. */
Value *padding_buffer(const Emitter *e, const Op *conv, Dim count);

#endif
