/* DequantizePacked, for GGUF's block formats. Nearly all of them give an element as
 *
 *     scale * factor of its group * code  +  offset * (1, or -minimum of its group)
 *
 * from integers whose low and high bits lie in separate planes, so a table describes them. In the
 * others, a code picks a vector of elements from a codebook. */
#include "dialects/graph/definitions/codebooks.h"
#include "dialects/graph/definitions/steps.h"

/* Numbers of `bits` bits from byte `start` on. They fill the lowest bits of `span` bytes, then the
 * next bits of those, and only then go on to the next bytes. Whole bytes are signed. */
typedef struct Plane {
    int start, bits, span;
} Plane;

typedef struct Numbers {
    Plane low, high;
    int zero;
} Numbers;

/* Unsigned numbers of `bits` bits, each of which serves `per` elements. The first is at bit `bit`
 * of byte `byte`, and they are `step` bits apart. If `word` is not 0, each four begin a new word of
 * that many bits. */
typedef struct Field {
    int per, byte, bit, bits, step, word;
} Field;

/* An element is `scale * (2 * factor + 1) / divisor` times that of an entry in the codebook, which
 * has either a sign of its own or an eighth added or subtracted. */
typedef struct Vectors {
    const Codebook *book;
    int divisor;
    Field low, high; /* of the entry's number */
    Field factors;
    Field signs;   /* a bit for each of eight elements; if there are seven, their parity follows */
    Field eighths; /* 1 if it is subtracted */
    Field scale;   /* its nibbles, if they lie apart */
} Vectors;

typedef enum Scale { SCALE_F16, SCALE_F32, SCALE_E8M0, SCALE_E4M3 } Scale;
typedef enum Quirk { PLAIN, ADDS_OFFSET, NIBBLE_MINIMA, SIX_BIT_GROUPS, TERNARY } Quirk;

typedef struct Format {
    const char *name;
    int elements, bytes;
    int scale_at; /* any offset follows it */
    Numbers codes;
    int group; /* the elements that share a factor, or 0 */
    Numbers factors;
    Quirk quirk;
    Scale scale;
    const float *values; /* of the codes, unless they stand for themselves */
    const Vectors *vectors;
} Format;

enum { MOST_VALUES = 16 };
static const float signs[MOST_VALUES] = {-1, 1};
static const float doubled_e2m1[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
static const float nonlinear[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                  1,    13,   25,  38,  53,  69,  89,  113};

// clang-format off
static const Vectors
    iq1_s = {&codebook_iq1, 1, {8, 2, 0, 8, 8, 0}, {8, 34, 0, 3, 3, 16}, {32, 35, 4, 3, 16, 0},
             .eighths = {32, 35, 7, 1, 16, 0}},
    iq1_m = {&codebook_iq1, 1, {8, 0, 0, 8, 8, 0}, {8, 32, 0, 3, 4, 0}, {16, 48, 0, 3, 3, 16},
             .eighths = {8, 32, 3, 1, 4, 0}, .scale = {1, 49, 4, 4, 16, 0}},
    iq2_xxs = {&codebook_iq2_xxs, 8, {8, 2, 0, 8, 8, 64}, .factors = {32, 9, 4, 4, 64, 0},
               .signs = {8, 6, 0, 7, 7, 64}},
    iq2_xs = {&codebook_iq2_xs, 8, {8, 2, 0, 9, 16, 0}, .factors = {16, 66, 0, 4, 4, 0},
              .signs = {8, 3, 1, 7, 16, 0}},
    iq2_s = {&codebook_iq2_s, 8, {8, 2, 0, 8, 8, 0}, {8, 66, 0, 2, 2, 0}, {16, 74, 0, 4, 4, 0},
             .signs = {8, 34, 0, 8, 8, 0}},
    iq3_xxs = {&codebook_iq3_xxs, 4, {4, 2, 0, 8, 8, 0}, .factors = {32, 69, 4, 4, 32, 0},
               .signs = {8, 66, 0, 7, 7, 32}},
    iq3_s = {&codebook_iq3_s, 1, {4, 2, 0, 8, 8, 0}, {4, 66, 0, 1, 1, 0}, {32, 106, 0, 4, 4, 0},
             .signs = {8, 74, 0, 8, 8, 0}};

static const Format formats[] = {
    {"gguf:q1_0", 128, 18, 0, .codes = {.low = {2, 1, 1}}, .values = signs},
    {"gguf:q2_0", 64, 18, 0, .codes = {{2, 2, 1}, .zero = 1}},
    {"gguf:q4_0", 32, 18, 0, .codes = {{2, 4, 16}, .zero = 8}},
    {"gguf:q4_1", 32, 20, 0, {.low = {4, 4, 16}}, .quirk = ADDS_OFFSET},
    {"gguf:q5_0", 32, 22, 0, .codes = {{6, 4, 16}, {2, 1, 1}, 16}},
    {"gguf:q5_1", 32, 24, 0, {{8, 4, 16}, {4, 1, 1}, 0}, .quirk = ADDS_OFFSET},
    {"gguf:q8_0", 32, 34, 0, .codes = {.low = {2, 8, 1}}},
    {"gguf:q8_1", 32, 36, 0, .codes = {.low = {4, 8, 1}}},
    {"gguf:q2_k", 256, 84, 80, {.low = {16, 2, 32}}, 16, {.low = {0, 4, 16}},
     .quirk = NIBBLE_MINIMA},
    {"gguf:q3_k", 256, 110, 108, {{32, 2, 32}, {0, 1, 32}, 4}, 16,
     .factors = {{96, 4, 8}, {104, 2, 4}, 32}},
    {"gguf:q4_k", 256, 144, 0, {.low = {16, 4, 32}}, 32, .quirk = SIX_BIT_GROUPS},
    {"gguf:q5_k", 256, 176, 0, {{48, 4, 32}, {16, 1, 32}, 0}, 32, .quirk = SIX_BIT_GROUPS},
    {"gguf:q6_k", 256, 210, 208, {{0, 4, 64}, {128, 2, 32}, 32}, 16,
     .factors = {.low = {192, 8, 1}}},
    {"gguf:q8_k", 256, 292, 0, {.low = {4, 8, 1}}, .scale = SCALE_F32},
    {"gguf:iq1_s", 256, 50, .vectors = &iq1_s},
    {"gguf:iq1_m", 256, 56, .vectors = &iq1_m},
    {"gguf:iq2_xxs", 256, 66, .vectors = &iq2_xxs},
    {"gguf:iq2_xs", 256, 74, .vectors = &iq2_xs},
    {"gguf:iq2_s", 256, 82, .vectors = &iq2_s},
    {"gguf:iq3_xxs", 256, 98, .vectors = &iq3_xxs},
    {"gguf:iq3_s", 256, 110, .vectors = &iq3_s},
    {"gguf:iq4_nl", 32, 18, 0, {.low = {2, 4, 16}}, .values = nonlinear},
    {"gguf:iq4_xs", 256, 136, 0, {.low = {8, 4, 16}}, 32, {{4, 4, 1}, {2, 2, 1}, 32},
     .values = nonlinear},
    {"gguf:tq1_0", 256, 54, 52, .quirk = TERNARY},
    {"gguf:tq2_0", 256, 66, 64, .codes = {{0, 2, 32}, .zero = 1}},
    {"gguf:mxfp4", 32, 17, 0, {.low = {1, 4, 16}}, .scale = SCALE_E8M0, .values = doubled_e2m1},
    {"gguf:nvfp4", 64, 36, 0, {.low = {4, 4, 8}}, .scale = SCALE_E4M3, .values = doubled_e2m1},
};
// clang-format on

typedef struct Block {
    Builder *b;
    Value *bytes;
    Dim start;
} Block;

static Value *byte_at(Block block, Dim at)
{
    Value *byte = tile_load(block.b, block.bytes, SHAPE(dim_add(block.start, at)));
    return arith_cast(block.b, byte, ELEM_I32);
}

static Value *bits_at(Block block, Dim at, Dim shift, int count)
{
    Value *shifted = with_size(block.b, ARITH_SHR, byte_at(block, at), shift);
    return with_number(block.b, ARITH_AND, shifted, (1 << count) - 1);
}

static Value *joined(Builder *b, Value *low, int low_bits, Value *high)
{
    return arith_binary(b, ARITH_OR, low, with_number(b, ARITH_SHL, high, low_bits));
}

static Value *from_plane(Block block, Plane plane, Dim i)
{
    int each = 8 / plane.bits;
    Dim run = dim_divc(i, plane.span);
    Dim at = dim_add(dim_mulc(dim_divc(run, each), plane.span), dim_modc(i, plane.span));
    Value *x = bits_at(block, dim_addc(at, plane.start), dim_mulc(dim_modc(run, each), plane.bits),
                       plane.bits);
    return each == 1 ? arith_cast(block.b, arith_cast(block.b, x, ELEM_I8), ELEM_I32) : x;
}

static Value *number_at(Block block, Numbers numbers, Dim i)
{
    Value *x = from_plane(block, numbers.low, i);
    if (numbers.high.bits)
        x = joined(block.b, x, numbers.low.bits, from_plane(block, numbers.high, i));
    return with_number(block.b, ARITH_SUB, x, numbers.zero);
}

/* Factor (0) or minimum (1) `j` of eight. The first four have a byte each, whose spare bits top up
 * the nibbles of the others. */
static Value *six_bits(Block block, int which, Dim j)
{
    Builder *b = block.b;
    Dim own = dim_addc(dim_modc(j, 4), 4 + 4 * which);
    Value *early = bits_at(block, own, dim_const(b->ctx, 0), 6);
    Value *low =
        bits_at(block, dim_addc(dim_modc(j, 4), 12), dim_const(b->ctx, 4 * (int64_t)which), 4);
    Value *late = joined(b, low, 4, bits_at(block, own, dim_const(b->ctx, 6), 2));
    return arith_select(b, with_number(b, ARITH_LT, arith_index(b, j), 4), early, late);
}

/* A byte is a fraction of 256, and the codes are its digits in base 3. There are three runs of
 * bytes, each of which gives all its first digits, then all its second ones, and so on. */
static Value *ternary_code(Block block, Dim i)
{
    static const int firsts[] = {0, 160, 240}, starts[] = {0, 32, 48}, widths[] = {32, 16, 4};
    Builder *b = block.b;
    Value *fraction = NULL;
    for (int run = 0; run < COUNT_OF(firsts); run++) {
        Dim own = dim_maxc(dim_addc(i, -firsts[run]), 0);
        Value *byte = byte_at(block, dim_addc(dim_modc(own, widths[run]), starts[run]));
        Value *power = arith_int(b, byte->type, 3);
        power = with_size(b, ARITH_POW, power, dim_divc(own, widths[run]));
        Value *shifted = arith_binary(b, ARITH_MUL, byte, power);
        Value *is_earlier = with_number(b, ARITH_LT, arith_index(b, i), firsts[run]);
        fraction = fraction ? arith_select(b, is_earlier, fraction, shifted) : shifted;
    }
    Value *tripled = with_number(b, ARITH_MUL, with_number(b, ARITH_AND, fraction, UINT8_MAX), 3);
    return with_number(b, ARITH_SUB, with_number(b, ARITH_SHR, tripled, 8), 1);
}

static Value *float_from_bits(Builder *b, Value *bits, Elem elem)
{
    bits = elem == ELEM_F16 ? arith_cast(b, bits, ELEM_U16) : bits;
    return arith_cast(b, arith_bitcast(b, bits, elem), ELEM_F32);
}

static Value *float_at(Block block, int start, Elem elem)
{
    Builder *b = block.b;
    Value *bits = byte_at(block, dim_const(b->ctx, start));
    for (int i = 1; i < elem_size(elem); i++)
        bits = joined(b, bits, 8 * i, byte_at(block, dim_const(b->ctx, start + i)));
    return float_from_bits(b, bits, elem);
}

/* The scales of the doubled codes are halved. Neither has a NaN: that of E4M3 counts as 0. */
static Value *scale_of(Block block, const Format *format, Dim i)
{
    Builder *b = block.b;
    if (format->scale == SCALE_F16 || format->scale == SCALE_F32)
        return float_at(block, format->scale_at, format->scale == SCALE_F16 ? ELEM_F16 : ELEM_F32);
    bool by_sixteen = format->scale == SCALE_E4M3;
    Value *byte = byte_at(block, by_sixteen ? dim_divc(i, 16) : dim_const(b->ctx, 0));
    if (by_sixteen) { /* moved into an f16, it is 2^8 times too small */
        Value *is_nan = with_number(b, ARITH_EQ, byte, INT8_MAX);
        Value *bits = with_number(b, ARITH_SHL, with_number(b, ARITH_AND, byte, INT8_MAX), 7);
        bits = arith_select(b, is_nan, arith_int(b, bits->type, 0), bits);
        return scale_by(b, float_from_bits(b, bits, ELEM_F16), 128);
    }
    Value *exponent = with_number(b, ARITH_ADD, arith_cast(b, byte, ELEM_I64), 1023 - 128);
    return arith_cast(b, arith_bitcast(b, with_number(b, ARITH_SHL, exponent, 52), ELEM_F64),
                      ELEM_F32);
}

static Value *times(Builder *b, Value *x, Value *number)
{
    return arith_binary(b, ARITH_MUL, x, arith_cast(b, number, ELEM_F32));
}

static Value *decode(Block block, const Format *format, Value *values, Dim i)
{
    Builder *b = block.b;
    Quirk quirk = format->quirk;
    Value *code = quirk == TERNARY ? ternary_code(block, i) : number_at(block, format->codes, i);
    if (values)
        code = load_along(b, values, SHAPE(i), 0, arith_cast(b, code, ELEM_I64));
    Value *scale = scale_of(block, format, i);
    Dim j = format->group ? dim_divc(i, format->group) : NULL;
    if (j)
        scale = times(b, scale,
                      quirk == SIX_BIT_GROUPS ? six_bits(block, 0, j)
                                              : number_at(block, format->factors, j));
    Value *element = times(b, scale, code);
    if (quirk == PLAIN || quirk == TERNARY)
        return element;
    Value *offset = float_at(block, format->scale_at + 2, ELEM_F16);
    if (!j)
        return arith_binary(b, ARITH_ADD, element, offset);
    Value *minimum = quirk == SIX_BIT_GROUPS ? six_bits(block, 1, j)
                                             : number_at(block, format->factors, dim_addc(j, 16));
    return arith_binary(b, ARITH_SUB, element, times(b, offset, minimum));
}

/* The number that serves element `i`. It may begin in one byte and end in the next. */
static Value *field_at(Block block, Field field, Dim i)
{
    Builder *b = block.b;
    Dim j = dim_divc(i, field.per), place = dim_mulc(field.word ? dim_modc(j, 4) : j, field.step);
    place = dim_add(place, dim_mulc(dim_divc(j, 4), field.word));
    place = dim_addc(place, 8 * field.byte + field.bit);
    Dim shift = dim_modc(place, 8);
    Value *bits = byte_at(block, dim_divc(place, 8));
    if (shift->high + field.bits > 8)
        bits = joined(b, bits, 8, byte_at(block, dim_divc(dim_addc(place, field.bits - 1), 8)));
    return with_number(b, ARITH_AND, with_size(b, ARITH_SHR, bits, shift), (1 << field.bits) - 1);
}

/* 1 if element `i` is negated, and otherwise 0. */
static Value *sign_bit(Block block, Field field, Dim i)
{
    Builder *b = block.b;
    Value *bits = field_at(block, field, i);
    if (field.bits < 8) {
        Value *parity = bits;
        for (int half = 4; half; half /= 2)
            parity = arith_binary(b, ARITH_XOR, parity, with_number(b, ARITH_SHR, parity, half));
        bits = joined(b, bits, 7, parity);
    }
    return with_number(b, ARITH_AND, with_size(b, ARITH_SHR, bits, dim_modc(i, 8)), 1);
}

/* `size`, or its negative if `bit` is 1. */
static Value *signed_by(Builder *b, Value *bit, double size)
{
    Value *drop = scale_by(b, arith_cast(b, bit, ELEM_F32), -2 * size);
    return with_number(b, ARITH_ADD, drop, size);
}

static Value *vector_scale(Block block, Field nibbles)
{
    Builder *b = block.b;
    if (!nibbles.bits)
        return float_at(block, 0, ELEM_F16);
    Value *bits = field_at(block, nibbles, dim_const(b->ctx, 0));
    for (int k = 1; k < 4; k++)
        bits = joined(b, bits, 4 * k, field_at(block, nibbles, dim_const(b->ctx, k)));
    return float_from_bits(b, bits, ELEM_F16);
}

/* No product has more bits than an f32, so their order is free. */
static Value *decode_vector(Block block, const Vectors *v, Value *book, Dim i)
{
    Builder *b = block.b;
    Value *entry = field_at(block, v->low, i);
    if (v->high.bits)
        entry = joined(b, entry, v->low.bits, field_at(block, v->high, i));
    Value *x =
        load_along(b, book, SHAPE(i, dim_modc(i, v->low.per)), 0, arith_cast(b, entry, ELEM_I64));
    x = v->signs.bits
            ? arith_binary(b, ARITH_MUL, x, signed_by(b, sign_bit(block, v->signs, i), 1))
            : arith_binary(b, ARITH_ADD, x, signed_by(b, field_at(block, v->eighths, i), 0.125));
    x = times(
        b, x,
        with_number(b, ARITH_OR, with_number(b, ARITH_SHL, field_at(block, v->factors, i), 1), 1));
    return arith_binary(b, ARITH_MUL, x,
                        scale_by(b, vector_scale(block, v->scale), 1.0 / v->divisor));
}

static const Format *find_format(const DequantizePackedOp *op)
{
    for (int i = 0; i < COUNT_OF(formats); i++)
        if (!strcmp(formats[i].name, op->format))
            return &formats[i];
    op_unsupported(op->op, "the format \"%s\" is not supported", op->format);
    return NULL;
}

static bool count_blocks(Builder *b, const DequantizePackedOp *op, const Format *format, Dim *count)
{
    if (!elem_in(op->output_dtype, ELEMS_FLOAT))
        return op_error(op->op, "`output_dtype` must be a float of 16 to 64 bits");
    if (!require_result_rank(op->op, op->shape.count))
        return false;
    bool fine = op->shape.count && op->shape.at[op->shape.count - 1] % format->elements == 0;
    for (int d = 0; d < op->shape.count; d++)
        fine &= op->shape.at[d] >= 0;
    *count = dim_divc(shape_count(b->ctx, op_index(op->op, "shape")), format->elements);
    if (!fine || !dim_is_const(dim_mulc(*count, format->bytes)))
        return op_error(op->op, "`shape` must be sizes, of which the last is a multiple of %d",
                        format->elements);
    return require_shape(b, op->op, 0, SHAPE(dim_mulc(*count, format->bytes)));
}

Value *expand_dequantize_packed(Builder *b, const DequantizePackedOp *op)
{
    const Format *format = find_format(op);
    Dim count = NULL;
    if (!format || !count_blocks(b, op, format, &count))
        return NULL;
    const Type *table = type_tensor(b->ctx, ELEM_F32, SHAPE(dim_const(b->ctx, MOST_VALUES)));
    Value *values =
        format->values ? build_constant(b, attr_tensor_copy(b->ctx, table, format->values)) : NULL;
    Value *book = format->vectors ? build_codebook(b, format->vectors->book) : NULL;
    Space y = generate_begin(b, SHAPE(count, dim_const(b->ctx, format->elements)));
    Block block = {b, op->x, dim_mulc(y.index.at[0], format->bytes)};
    Value *element = book ? decode_vector(block, format->vectors, book, y.index.at[1])
                          : decode(block, format, values, y.index.at[1]);
    element = arith_cast(b, element, (Elem)op->output_dtype);
    return reshaped(b, generate_end(b, y, element), op_index(op->op, "shape"));
}
