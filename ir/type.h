/* Types. They are interned, so equal types are equal pointers. */
#ifndef GOPT_IR_TYPE_H
#define GOPT_IR_TYPE_H

#include "ir/element.h"
#include "ir/shape.h"

typedef enum TypeKind {
    TYPE_UNKNOWN, /* not inferred yet, or the result of an operator that gopt does not know */
    TYPE_TENSOR,  /* f32[2, N]: an immutable array */
    TYPE_SCALAR,  /* f32, or the vector f32x8 */
    TYPE_BUFFER,  /* buffer<f32[2, N]>: dense memory of a known size */
    TYPE_POINTER, /* buffer<f32>: a place in some buffer */
    TYPE_KERNEL,  /* kernel: code that can be launched */
} TypeKind;

enum { MAX_LANES = 64 };

/* The axes of a tensor from the outermost in memory to the innermost. Indices stay logical. */
typedef struct Layout {
    int64_t order[MAX_RANK];
} Layout;

/* Where a buffer lies: buffer<f32[8], device>. Shared memory belongs to one GPU block. */
typedef enum Memory { MEMORY_HOST, MEMORY_DEVICE, MEMORY_SHARED } Memory;

typedef struct Type {
    TypeKind kind;
    Elem elem;
    int lanes; /* of a scalar type: 1, or the length of the vector */
    Shape shape;
    Layout layout;
    Memory memory;            /* of a buffer or a pointer */
    const struct Type *whole; /* see type_within */
    bool wraps;               /* see type_in_ring */
} Type;

const Type *type_unknown(Context *ctx);
/* In row-major order. */
const Type *type_tensor(Context *ctx, Elem elem, Shape shape);
const Type *type_with_layout(Context *ctx, const Type *tensor, Layout layout);
/* A tensor that is a box within a larger one of its layout, and so has that one's strides. The text
 * has no form for it, so it must not outlast the pass that makes it. */
const Type *type_within(Context *ctx, const Type *tensor, const Type *whole);
/* Likewise, a tensor that passes through a smaller one of `shape`: indices wrap around in that. */
const Type *type_in_ring(Context *ctx, const Type *tensor, Shape shape);
const Type *type_scalar(Context *ctx, Elem elem);
const Type *type_vector(Context *ctx, Elem elem, int lanes);
const Type *type_buffer(Context *ctx, Elem elem, Shape shape);
const Type *type_pointer(Context *ctx, Elem elem);
/* The buffer or pointer type in another memory. */
const Type *type_in_memory(Context *ctx, const Type *type, Memory memory);
/* A pointer to `elem` in the memory that `buffer` lies in. */
const Type *type_pointer_into(Context *ctx, const Type *buffer, Elem elem);
const char *memory_name(Memory memory);
const Type *type_kernel(Context *ctx);
const Type *type_substitute(Context *ctx, const Type *type, const Map *bindings);

Layout layout_row_major(int rank);
bool type_is_row_major(const Type *type);
/* A shape of `type`'s rank, or an index into it, with its axes in the order of memory. */
Shape type_to_memory_order(const Type *type, Shape logical);
Shape type_from_memory_order(const Type *type, Shape physical);
/* Where the element at `index` lies, in elements from the start. */
Dim type_offset(Context *ctx, const Type *type, Index index);
/* Of a tensor or a buffer. */
Dim type_bytes(Context *ctx, const Type *type);

void type_format(Text *text, const Type *type, DimNamer *name_symbol, void *user);
/* The textual form for messages. It lives as long as the context. */
const char *type_string(Context *ctx, const Type *type);

#endif
