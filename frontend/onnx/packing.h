/* ONNX packs elements of less than a byte end to end, from the low bits up. gopt gives each a byte.
 */
#ifndef GOPT_FRONTEND_ONNX_PACKING_H
#define GOPT_FRONTEND_ONNX_PACKING_H

#include "ir/attr.h"

static inline bool is_packed(Elem elem)
{
    return elem_bits(elem) < 8;
}

/* The bytes that a static tensor of any type takes in a file. */
size_t packed_size(Context *ctx, const Type *type);
/* The tensor whose elements are packed in `bytes`, which must outlive the context. A large one is
 * lazy. */
const Attr *unpack_tensor(Context *ctx, const Type *type, const uint8_t *bytes);

/* Packs `count` elements into `bytes`, and returns how many of those that took. */
size_t pack_elements(Elem elem, const uint8_t *elements, size_t count, uint8_t *bytes);

#endif
