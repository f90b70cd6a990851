/* Interning of types, and the arithmetic of layouts. */
#include "ir/type.h"

#include <inttypes.h>

static bool same_type(const void *member, const void *probe)
{
    const Type *a = member, *b = probe;
    if (a->kind != b->kind || a->elem != b->elem || a->lanes != b->lanes ||
        a->memory != b->memory || a->whole != b->whole || a->wraps != b->wraps ||
        a->shape.rank != b->shape.rank)
        return false;
    for (int d = 0; d < a->shape.rank; d++)
        if (a->shape.at[d] != b->shape.at[d] || a->layout.order[d] != b->layout.order[d])
            return false;
    return true;
}

static const Type *intern_type(Context *ctx, const Type *type)
{
    uint64_t hash = hash_mix(hash_mix(hash_mix(0, type->kind), type->elem), (uint64_t)type->lanes);
    for (int d = 0; d < type->shape.rank; d++)
        hash = hash_pointer(hash_mix(hash, (uint64_t)type->layout.order[d]), type->shape.at[d]);
    const Type *found = set_find(&ctx->types, hash, same_type, type);
    if (!found) {
        found = arena_copy(&ctx->arena, type, sizeof *type);
        set_add(&ctx->types, hash, found);
    }
    return found;
}

Layout layout_row_major(int rank)
{
    Layout layout = {0};
    for (int d = 0; d < rank; d++)
        layout.order[d] = d;
    return layout;
}

const Type *type_unknown(Context *ctx)
{
    return intern_type(ctx, &(Type){.kind = TYPE_UNKNOWN});
}

const Type *type_tensor(Context *ctx, Elem elem, Shape shape)
{
    return intern_type(ctx, &(Type){TYPE_TENSOR, elem, 0, shape, layout_row_major(shape.rank),
                                    .memory = MEMORY_HOST});
}

const Type *type_with_layout(Context *ctx, const Type *tensor, Layout layout)
{
    return intern_type(
        ctx, &(Type){TYPE_TENSOR, tensor->elem, 0, tensor->shape, layout, .memory = MEMORY_HOST});
}

const Type *type_within(Context *ctx, const Type *tensor, const Type *whole)
{
    Type within = *tensor;
    within.whole = whole->whole ? whole->whole : whole;
    return intern_type(ctx, &within);
}

const Type *type_in_ring(Context *ctx, const Type *tensor, Shape shape)
{
    Type passing = *tensor;
    passing.whole = type_with_layout(ctx, type_tensor(ctx, tensor->elem, shape), tensor->layout);
    passing.wraps = true;
    return intern_type(ctx, &passing);
}

const Type *type_scalar(Context *ctx, Elem elem)
{
    return type_vector(ctx, elem, 1);
}

const Type *type_vector(Context *ctx, Elem elem, int lanes)
{
    return intern_type(ctx, &(Type){.kind = TYPE_SCALAR, .elem = elem, .lanes = lanes});
}

const Type *type_buffer(Context *ctx, Elem elem, Shape shape)
{
    return intern_type(ctx, &(Type){TYPE_BUFFER, elem, 0, shape, layout_row_major(shape.rank),
                                    .memory = MEMORY_HOST});
}

const Type *type_pointer(Context *ctx, Elem elem)
{
    return intern_type(ctx, &(Type){.kind = TYPE_POINTER, .elem = elem});
}

const Type *type_in_memory(Context *ctx, const Type *type, Memory memory)
{
    Type moved = *type;
    moved.memory = memory;
    return intern_type(ctx, &moved);
}

const Type *type_pointer_into(Context *ctx, const Type *buffer, Elem elem)
{
    return type_in_memory(ctx, type_pointer(ctx, elem), buffer->memory);
}

const char *memory_name(Memory memory)
{
    static const char *const names[] = {"host", "device", "shared"};
    return names[memory];
}

const Type *type_kernel(Context *ctx)
{
    return intern_type(ctx, &(Type){.kind = TYPE_KERNEL});
}

const Type *type_substitute(Context *ctx, const Type *type, const Map *bindings)
{
    if (shape_is_static(type->shape))
        return type;
    Type changed = *type;
    changed.shape = shape_substitute(type->shape, bindings);
    return intern_type(ctx, &changed);
}

bool type_is_row_major(const Type *type)
{
    for (int d = 0; d < type->shape.rank; d++)
        if (type->layout.order[d] != d)
            return false;
    return true;
}

Shape type_to_memory_order(const Type *type, Shape logical)
{
    return shape_permute(logical, (Ints){logical.rank, type->layout.order});
}

Shape type_from_memory_order(const Type *type, Shape physical)
{
    Shape logical = physical;
    for (int d = 0; d < physical.rank; d++)
        logical.at[type->layout.order[d]] = physical.at[d];
    return logical;
}

Dim type_offset(Context *ctx, const Type *type, Index index)
{
    for (int d = 0; type->wraps && d < index.rank; d++)
        if (type->whole->shape.at[d] != type->shape.at[d])
            index.at[d] = dim_mod(index.at[d], type->whole->shape.at[d]);
    return index_linearize(ctx, type_to_memory_order(type, index),
                           type_to_memory_order(type, (type->whole ? type->whole : type)->shape));
}

Dim type_bytes(Context *ctx, const Type *type)
{
    return dim_mulc(shape_count(ctx, type->shape), elem_size(type->elem));
}

static void format_array(Text *text, const Type *type, DimNamer *name_symbol, void *user)
{
    text_printf(text, "%s[", elem_name(type->elem));
    for (int d = 0; d < type->shape.rank; d++) {
        text_add(text, d ? ", " : "");
        dim_format(text, type->shape.at[d], name_symbol, user);
    }
    for (int d = 0; !type_is_row_major(type) && d < type->shape.rank; d++)
        text_printf(text, "%s%" PRId64, d ? ", " : "; order ", type->layout.order[d]);
    text_add(text, "]");
}

void type_format(Text *text, const Type *type, DimNamer *name_symbol, void *user)
{
    switch (type->kind) {
    case TYPE_UNKNOWN: text_add(text, "?"); break;
    case TYPE_TENSOR: format_array(text, type, name_symbol, user); break;
    case TYPE_SCALAR:
        text_add(text, elem_name(type->elem));
        if (type->lanes > 1)
            text_printf(text, "x%d", type->lanes);
        break;
    case TYPE_BUFFER:
    case TYPE_POINTER:
        text_add(text, "buffer<");
        if (type->kind == TYPE_BUFFER)
            format_array(text, type, name_symbol, user);
        else
            text_add(text, elem_name(type->elem));
        if (type->memory != MEMORY_HOST)
            text_printf(text, ", %s", memory_name(type->memory));
        text_add(text, ">");
        break;
    case TYPE_KERNEL: text_add(text, "kernel"); break;
    }
}

const char *type_string(Context *ctx, const Type *type)
{
    Text text = {0};
    type_format(&text, type, NULL, NULL);
    return text_finish(&text, &ctx->arena);
}
