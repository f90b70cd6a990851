/* Element types, and single numbers of them. */
#ifndef GOPT_IR_ELEMENT_H
#define GOPT_IR_ELEMENT_H

#include <stdbool.h>
#include <stdint.h>

/* The numbers are ONNX's, and so the runtime's. */
typedef enum Elem {
    ELEM_NONE = 0,
    ELEM_F32 = 1,
    ELEM_U8 = 2,
    ELEM_I8 = 3,
    ELEM_U16 = 4,
    ELEM_I16 = 5,
    ELEM_I32 = 6,
    ELEM_I64 = 7,
    ELEM_BOOL = 9, /* a byte that holds 0 or 1 */
    ELEM_F16 = 10,
    ELEM_F64 = 11,
    ELEM_U32 = 12,
    ELEM_U64 = 13,
    ELEM_BF16 = 16,
    ELEM_F8E4M3FN = 17,
    ELEM_F8E4M3FNUZ = 18,
    ELEM_F8E5M2 = 19,
    ELEM_F8E5M2FNUZ = 20,
    ELEM_U4 = 21, /* these and the others of under 8 bits lie in the low bits of a byte */
    ELEM_I4 = 22,
    ELEM_F4E2M1 = 23,
    ELEM_F8E8M0 = 24,
    ELEM_U2 = 25,
    ELEM_I2 = 26,
    ELEM_F6E2M3 = 27,
    ELEM_F6E3M2 = 28,
    ELEM_LIMIT,
} Elem;

/* Bit e stands for the element type e. */
typedef uint32_t ElemSet;

enum {
    ELEMS_FLOAT = 1 << ELEM_F16 | 1 << ELEM_BF16 | 1 << ELEM_F32 | 1 << ELEM_F64,
    ELEMS_SIGNED = 1 << ELEM_I8 | 1 << ELEM_I16 | 1 << ELEM_I32 | 1 << ELEM_I64,
    ELEMS_UNSIGNED = 1 << ELEM_U8 | 1 << ELEM_U16 | 1 << ELEM_U32 | 1 << ELEM_U64,
    ELEMS_INTEGER = ELEMS_SIGNED | ELEMS_UNSIGNED,
    ELEMS_BYTE = 1 << ELEM_I8 | 1 << ELEM_U8,
    ELEMS_NUMERIC = ELEMS_FLOAT | ELEMS_INTEGER,
    /* The narrow types are only stored, moved, tested for equality and converted. */
    ELEMS_FLOAT8 =
        1 << ELEM_F8E4M3FN | 1 << ELEM_F8E4M3FNUZ | 1 << ELEM_F8E5M2 | 1 << ELEM_F8E5M2FNUZ,
    ELEMS_NARROW_FLOAT =
        ELEMS_FLOAT8 | 1 << ELEM_F8E8M0 | 1 << ELEM_F6E2M3 | 1 << ELEM_F6E3M2 | 1 << ELEM_F4E2M1,
    ELEMS_NARROW_INTEGER = 1 << ELEM_I4 | 1 << ELEM_U4 | 1 << ELEM_I2 | 1 << ELEM_U2,
    ELEMS_NARROW = ELEMS_NARROW_FLOAT | ELEMS_NARROW_INTEGER,
    ELEMS_ANY = ELEMS_NUMERIC | ELEMS_NARROW | 1 << ELEM_BOOL,
};

enum { BYTE_VALUES = 256 };

/* `elem` may be any number, such as one from a file. */
static inline bool elem_in(int64_t elem, ElemSet set)
{
    return elem >= 0 && elem < ELEM_LIMIT && (set >> elem & 1);
}

static inline bool elem_is_float(Elem elem)
{
    return elem_in(elem, ELEMS_FLOAT | ELEMS_NARROW_FLOAT);
}

const char *elem_name(Elem elem);
/* ELEM_NONE if there is no such type. */
Elem elem_from_name(const char *name);
/* The bytes that an element takes in memory, and how many of their bits count. */
int elem_size(Elem elem);
int elem_bits(Elem elem);

/* A number of any element type: `f` for the floats, and `i` for the others (a u64 as its bits). */
typedef union Scalar {
    int64_t i;
    double f;
} Scalar;

/* Memory need not be aligned. A store wraps an integer, and rounds a float to nearest even. One
 * that is too large becomes an infinity or, where the type has none, a NaN or else its greatest. */
Scalar scalar_load(Elem elem, const void *memory);
void scalar_store(Elem elem, void *memory, Scalar value);
/* As arith.cast does it: a float becomes an integer by truncation and saturation, NaN giving 0. */
Scalar scalar_cast(Elem from, Scalar value, Elem to);
/* The least and greatest values, which for floats are the infinities. */
Scalar scalar_lowest(Elem elem);
Scalar scalar_highest(Elem elem);
/* The greatest finite value of a float of up to 16 bits. */
double small_float_largest(Elem elem);

#endif
