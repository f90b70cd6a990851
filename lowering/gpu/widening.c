/* A GPU converts integers to floats at a fraction of the rate at which it adds. So a code is put
 * into the low bits of the float 2^23, and that is taken off again together with the zero. A
 * smaller power of 2 shrinks the code at no cost. */
#include "lowering/gpu/widening.h"

#include <math.h>
#include <string.h>

enum { WORD_BITS = 32, BIAS = 1 << 23 };

bool has_narrow_part(const NarrowWeights *weights, NarrowPart part)
{
    return part == NARROW_CODE || (part == NARROW_ZERO ? weights->has_zeros : weights->bits <= 8);
}

/* Codes of 2 bits take 4, so that a piece is a whole word. */
int packed_together(const NarrowWeights *weights, NarrowPart part)
{
    if (part != NARROW_CODE || weights->bits > 8)
        return 1;
    return weights->bits < 4 ? PIECE_DEPTH : WORD_BITS / weights->bits;
}

static Elem packed_elem(const NarrowWeights *weights, NarrowPart part)
{
    return packed_together(weights, part) > 1 ? ELEM_U32 : weights->elems[part];
}

Value *pack_narrow_part(const Emitter *e, const NarrowWeights *weights, NarrowPart part,
                        Shape shape, WeightLocator *locate, const void *user)
{
    int together = packed_together(weights, part), last = shape.rank - 1;
    shape.at[last] = dim_divc(shape.at[last], together);
    Packing packing;
    Index at = packing_begin(&packing, e->b, shape);
    Builder *b = &packing.b;
    Dim first = dim_mulc(at.at[last], together);
    Value *element = NULL;
    for (int i = together - 1; i >= 0; i--) {
        Shape inside = {0};
        at.at[last] = dim_addc(first, i);
        Index from = locate(user, at, &inside);
        Value *x = arith_cast(b, narrow_weights_part(&packing, weights, part, from, inside),
                              packed_elem(weights, part));
        if (element) {
            element =
                arith_binary(b, ARITH_SHL, element, arith_int(b, x->type, WORD_BITS / together));
            x = arith_binary(b, ARITH_OR, element, x);
        }
        element = x;
    }
    return packing_buffer(&packing, element, MEMORY_DEVICE);
}

Value *load_narrow_part(Builder *b, const NarrowWeights *weights, NarrowPart part, Value *buffer,
                        Dim at, int count)
{
    int together = packed_together(weights, part);
    return loop_load(b, buffer, dim_divc(at, together), count / together, NULL);
}

Value *spread_lanes(Builder *b, Value *x, int count, int first, int each)
{
    if (x->type->lanes == 1)
        return loop_splat(b, x, count);
    int64_t picks[MAX_LANES];
    for (int i = 0; i < count; i++)
        picks[i] = (first + i / each) % x->type->lanes;
    return loop_shuffle(b, x, x, (Ints){count, picks});
}

/* `(BIAS + x) * unit`, for an unsigned x below BIAS. */
static Value *biased(Builder *b, Value *x, double unit)
{
    float bias = (float)(BIAS * unit);
    uint32_t bits;
    memcpy(&bits, &bias, sizeof bits);
    x = arith_cast(b, x, ELEM_U32);
    return arith_bitcast(b, arith_binary(b, ARITH_OR, x, arith_int(b, x->type, bits)), ELEM_F32);
}
/* Shifts go round at the end of each word. */
static Value *separate_codes(Builder *b, Value *words, int together)
{
    int bits = WORD_BITS / together;
    words = spread_lanes(b, words, words->type->lanes * together, 0, together);
    Value *lanes = build_value(b, LOOP_IOTA, words->type, NO_VALUES, NO_ATTRS);
    Value *shifts = arith_binary(b, ARITH_MUL, lanes, arith_int(b, words->type, bits));
    words = arith_binary(b, ARITH_SHR, words, shifts);
    return arith_binary(b, ARITH_AND, words, arith_int(b, words->type, (1 << bits) - 1));
}

Value *centre_codes(Builder *b, const NarrowWeights *weights, Value *codes, Value *zeros,
                    double unit)
{
    if (elem_is_float(value_elem(codes)))
        return arith_cast(b, codes, ELEM_F32);
    Value *x = biased(b, separate_codes(b, codes, packed_together(weights, NARROW_CODE)), unit);
    int count = x->type->lanes;
    if (zeros && value_elem(zeros) == ELEM_U8)
        return arith_binary(b, ARITH_SUB, x, spread_lanes(b, biased(b, zeros, unit), count, 0, 1));
    if (!zeros && weights->zero == floor(weights->zero) && fabs(weights->zero) < BIAS)
        return arith_binary(b, ARITH_SUB, x,
                            arith_float(b, x->type, (BIAS + weights->zero) * unit));
    x = arith_binary(b, ARITH_SUB, x, arith_float(b, x->type, BIAS * unit));
    zeros = zeros ? spread_lanes(b, zeros, count, 0, 1) : arith_float(b, x->type, weights->zero);
    return unit == 1 ? arith_binary(b, ARITH_SUB, x, zeros)
                     : arith_fma(b, zeros, arith_float(b, x->type, -unit), x);
}
