/* Interning of attributes. Their parts are interned first, so comparing two is shallow. */
#include "ir/attr.h"

#include <assert.h>

/* The variable part of an attribute, as the bytes that are hashed and compared. */
typedef struct Payload {
    const void *bytes;
    size_t size;
} Payload;

static bool is_small(const Blob *blob)
{
    return blob && !blob->depth && blob->size <= SMALL_TENSOR_BYTES;
}

static Payload payload_of(const Attr *attr)
{
    if (attr->kind == ATTR_LIST)
        return (Payload){attr->items, (size_t)attr->count * sizeof(Attr *)};
    if (attr->kind == ATTR_DICT)
        return (Payload){attr->entries, (size_t)attr->count * sizeof(NamedAttr)};
    if (is_small(attr->blob))
        return (Payload){attr->blob->bytes, attr->blob->size};
    return (Payload){&attr->blob, sizeof(Blob *)};
}

static bool same_attr(const void *member, const void *probe)
{
    const Attr *a = member, *b = probe;
    if (a->kind != b->kind || a->number.i != b->number.i || a->dim != b->dim ||
        a->string != b->string || a->type != b->type || is_small(a->blob) != is_small(b->blob))
        return false;
    Payload first = payload_of(a), second = payload_of(b);
    return first.size == second.size &&
           (!first.size || !memcmp(first.bytes, second.bytes, first.size));
}

static const int64_t *integers_of(Context *ctx, const Attr *list)
{
    for (int i = 0; i < list->count; i++)
        if (list->items[i]->kind != ATTR_INT)
            return NULL;
    int64_t *ints = ARENA_NEW(&ctx->arena, int64_t, list->count);
    for (int i = 0; i < list->count; i++)
        ints[i] = list->items[i]->number.i;
    return ints;
}

static const Attr *intern_attr(Context *ctx, Attr attr)
{
    Payload payload = payload_of(&attr);
    uint64_t hash = hash_mix(hash_mix(0, attr.kind), (uint64_t)attr.number.i);
    hash = hash_pointer(hash_pointer(hash_pointer(hash, attr.dim), attr.string), attr.type);
    hash = hash_bytes(hash, payload.bytes, payload.size);
    const Attr *found = set_find(&ctx->attrs, hash, same_attr, &attr);
    if (found)
        return found;

    if (attr.kind == ATTR_LIST) {
        attr.items = arena_copy(&ctx->arena, payload.bytes, payload.size);
        attr.ints = integers_of(ctx, &attr);
    } else if (attr.kind == ATTR_DICT) {
        attr.entries = arena_copy(&ctx->arena, payload.bytes, payload.size);
    } else if (is_small(attr.blob)) {
        const void *bytes = arena_copy(&ctx->arena, payload.bytes, payload.size);
        attr.blob = blob_borrow(ctx, bytes, payload.size);
    }
    for (int i = 0; i < attr.count; i++)
        attr.symbolic |= (attr.kind == ATTR_LIST ? attr.items[i] : attr.entries[i].value)->symbolic;
    found = arena_copy(&ctx->arena, &attr, sizeof attr);
    set_add(&ctx->attrs, hash, found);
    return found;
}

const Attr *attr_int(Context *ctx, int64_t value)
{
    return attr_dim(dim_const(ctx, value));
}

const Attr *attr_dim(Dim value)
{
    if (dim_is_const(value))
        return intern_attr(value->ctx, (Attr){ATTR_INT, .number.i = value->number, .dim = value});
    return intern_attr(value->ctx, (Attr){ATTR_DIM, .symbolic = true, .dim = value});
}

const Attr *attr_float(Context *ctx, double value)
{
    return intern_attr(ctx, (Attr){ATTR_FLOAT, .number.f = value});
}

const Attr *attr_scalar(Context *ctx, Elem elem, Scalar value)
{
    return elem_is_float(elem) ? attr_float(ctx, value.f) : attr_int(ctx, value.i);
}

const Attr *attr_string(Context *ctx, const char *value)
{
    return intern_attr(ctx, (Attr){ATTR_STRING, .string = intern(ctx, value)});
}

const Attr *attr_type(Context *ctx, const Type *value)
{
    return intern_attr(
        ctx, (Attr){ATTR_TYPE, .symbolic = !shape_is_static(value->shape), .type = value});
}

const Attr *attr_list(Context *ctx, int count, const Attr *const *items)
{
    return intern_attr(ctx, (Attr){ATTR_LIST, .count = count, .items = items});
}

const Attr *attr_ints(Context *ctx, Ints values)
{
    const Attr **items = job_realloc(NULL, (size_t)values.count * sizeof(Attr *));
    for (int i = 0; i < values.count; i++)
        items[i] = attr_int(ctx, values.at[i]);
    const Attr *list = attr_list(ctx, values.count, items);
    job_free(items);
    return list;
}

const Attr *attr_dims(Context *ctx, Shape values)
{
    const Attr *items[MAX_RANK];
    for (int d = 0; d < values.rank; d++)
        items[d] = attr_dim(values.at[d]);
    return attr_list(ctx, values.rank, items);
}

/* Sets or removes one entry of a sorted array that has room for another. Returns the new count. */
static int put_entry(NamedAttr *entries, int count, NamedAttr entry)
{
    int at = count;
    while (at > 0 && strcmp(entries[at - 1].name, entry.name) >= 0)
        at--;
    int replaced = at < count && entries[at].name == entry.name, added = entry.value != NULL;
    memmove(entries + at + added, entries + at + replaced,
            (size_t)(count - at - replaced) * sizeof *entries);
    if (added)
        entries[at] = entry;
    return count + added - replaced;
}

static const Attr *make_dict(Context *ctx, NamedAttrs given, NamedAttr last)
{
    NamedAttr *entries = job_realloc(NULL, (size_t)(given.count + 1) * sizeof *entries);
    int count = 0;
    for (int i = 0; i <= given.count; i++) {
        NamedAttr entry = i < given.count ? given.at[i] : last;
        if (i < given.count ? entry.value != NULL : entry.name != NULL)
            count = put_entry(entries, count, (NamedAttr){intern(ctx, entry.name), entry.value});
    }
    const Attr *dict = intern_attr(ctx, (Attr){ATTR_DICT, .count = count, .entries = entries});
    job_free(entries);
    return dict;
}

const Attr *attr_dict(Context *ctx, NamedAttrs entries)
{
    return make_dict(ctx, entries, (NamedAttr){0});
}

const Attr *attr_with(Context *ctx, const Attr *dict, const char *name, const Attr *value)
{
    return make_dict(ctx, attr_entries(dict), (NamedAttr){name, value});
}

static const Attr *small_tensor(Context *ctx, const Type *type, const char *bytes, size_t size)
{
    size_t step = (size_t)elem_size(type->elem);
    if (dim_is(shape_count(ctx, type->shape), 0))
        size = 0;
    bool splat = size && !memcmp(bytes, bytes + step, size - step);
    Blob probe = {.size = splat ? step : size, .bytes = bytes};
    return intern_attr(ctx, (Attr){ATTR_TENSOR, .splat = splat, .type = type, .blob = &probe});
}

const Attr *attr_tensor(Context *ctx, const Type *type, Blob *blob)
{
    if (is_small(blob))
        return small_tensor(ctx, type, blob->bytes, blob->size);
    return intern_attr(ctx, (Attr){ATTR_TENSOR, .type = type, .blob = blob});
}

const Attr *attr_tensor_copy(Context *ctx, const Type *type, const void *bytes)
{
    size_t size = (size_t)type_bytes(ctx, type)->number;
    if (size <= SMALL_TENSOR_BYTES)
        return small_tensor(ctx, type, bytes, size);
    return attr_tensor(ctx, type, blob_borrow(ctx, arena_copy(&ctx->arena, bytes, size), size));
}

const Attr *attr_splat(Context *ctx, const Type *type, Scalar value)
{
    char bytes[sizeof value];
    scalar_store(type->elem, bytes, value);
    return small_tensor(ctx, type, bytes, (size_t)elem_size(type->elem));
}

const Attr *attr_tensor_reshape(Context *ctx, const Attr *tensor, Shape shape)
{
    Attr reshaped = *tensor;
    reshaped.type = type_tensor(ctx, tensor->type->elem, shape);
    return intern_attr(ctx, reshaped);
}

Scalar attr_tensor_element(const Attr *tensor, int64_t position)
{
    assert(!tensor->blob->depth);
    Elem elem = tensor->type->elem;
    const char *bytes = tensor->blob->bytes;
    return scalar_load(elem, bytes + (tensor->splat ? 0 : position * elem_size(elem)));
}

Ints attr_as_ints(const Attr *list)
{
    return list && list->ints ? (Ints){list->count, list->ints} : (Ints){0};
}

Shape attr_as_shape(const Attr *list)
{
    Shape shape = {0};
    for (int i = 0; list && i < list->count; i++)
        shape_append(&shape, list->items[i]->dim);
    return shape;
}

NamedAttrs attr_entries(const Attr *dict)
{
    return dict && dict->kind == ATTR_DICT ? (NamedAttrs){dict->count, dict->entries} : NO_ATTRS;
}

const Attr *attr_get(const Attr *dict, const char *name)
{
    NamedAttrs entries = attr_entries(dict);
    for (int i = 0; i < entries.count; i++)
        if (!strcmp(entries.at[i].name, name))
            return entries.at[i].value;
    return NULL;
}

int64_t attr_get_int(const Attr *dict, const char *name, int64_t otherwise)
{
    const Attr *value = attr_get(dict, name);
    return value && value->kind == ATTR_INT ? value->number.i : otherwise;
}

const Attr *attr_substitute(Context *ctx, const Attr *attr, const Map *bindings)
{
    if (!attr->symbolic)
        return attr;
    if (attr->kind == ATTR_DIM)
        return attr_dim(dim_substitute(attr->dim, bindings));
    if (attr->kind == ATTR_TYPE)
        return attr_type(ctx, type_substitute(ctx, attr->type, bindings));
    if (attr->kind == ATTR_DICT) {
        const Attr *dict = attr;
        for (int i = 0; i < attr->count; i++) {
            NamedAttr entry = attr->entries[i];
            if (entry.value->symbolic)
                dict =
                    attr_with(ctx, dict, entry.name, attr_substitute(ctx, entry.value, bindings));
        }
        return dict;
    }
    const Attr **items = job_realloc(NULL, (size_t)attr->count * sizeof(Attr *));
    for (int i = 0; i < attr->count; i++)
        items[i] = attr_substitute(ctx, attr->items[i], bindings);
    const Attr *list = attr_list(ctx, attr->count, items);
    job_free(items);
    return list;
}

void attr_visit_symbols(const Attr *attr, void (*visit)(void *user, Dim symbol), void *user)
{
    if (!attr->symbolic)
        return;
    if (attr->kind == ATTR_DIM)
        dim_visit_symbols(attr->dim, visit, user);
    for (int d = 0; attr->kind == ATTR_TYPE && d < attr->type->shape.rank; d++)
        dim_visit_symbols(attr->type->shape.at[d], visit, user);
    for (int i = 0; i < attr->count; i++)
        attr_visit_symbols(attr->kind == ATTR_LIST ? attr->items[i] : attr->entries[i].value, visit,
                           user);
}
