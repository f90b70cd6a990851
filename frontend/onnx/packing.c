/* The bits pass through a small queue, since 6-bit elements straddle bytes. */
#include "frontend/onnx/packing.h"

typedef struct Packed {
    const uint8_t *bytes;
    size_t count;
    int bits;
} Packed;

size_t packed_size(Context *ctx, const Type *type)
{
    size_t count = (size_t)shape_count(ctx, type->shape)->number;
    size_t bits = (size_t)elem_bits(type->elem);
    return count / 8 * bits + (count % 8 * bits + 7) / 8;
}

static bool unpack(void *closure, void *elements)
{
    Packed from = *(const Packed *)closure;
    unsigned queue = 0;
    int held = 0;
    for (size_t i = 0; i < from.count; i++) {
        if (held < from.bits) {
            queue |= (unsigned)*from.bytes++ << held;
            held += 8;
        }
        ((uint8_t *)elements)[i] = queue & ((1U << from.bits) - 1);
        queue >>= from.bits;
        held -= from.bits;
    }
    return true;
}

const Attr *unpack_tensor(Context *ctx, const Type *type, const uint8_t *bytes)
{
    Packed from = {bytes, (size_t)shape_count(ctx, type->shape)->number, elem_bits(type->elem)};
    if (from.count > SMALL_TENSOR_BYTES) {
        Packed *kept = arena_copy(&ctx->arena, &from, sizeof from);
        return attr_tensor(ctx, type, blob_lazy(ctx, from.count, 1, unpack, kept));
    }
    uint8_t elements[SMALL_TENSOR_BYTES];
    unpack(&from, elements);
    return attr_tensor_copy(ctx, type, elements);
}

size_t pack_elements(Elem elem, const uint8_t *elements, size_t count, uint8_t *bytes)
{
    size_t size = 0;
    unsigned queue = 0;
    int held = 0, bits = elem_bits(elem);
    for (size_t i = 0; i < count; i++) {
        queue |= (elements[i] & ((1U << bits) - 1)) << held;
        if ((held += bits) >= 8) {
            bytes[size++] = (uint8_t)queue;
            queue >>= 8;
            held -= 8;
        }
    }
    if (held)
        bytes[size++] = (uint8_t)queue;
    return size;
}
