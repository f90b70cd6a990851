/* A weight is gone from memory by the time that its twin turns up, so the two are compared by a
 * 128-bit hash. */
#include "backend/weights.h"

#include "runtime/abi.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct Weight {
    XXH128_hash_t hash;
    size_t size;
    uint64_t offset;
} Weight;

typedef struct Placer {
    Program *program;
    WeightSink *sink;
    void *user;
    uint64_t end; /* of the furthest weight and its padding */
} Placer;

static bool same_weight(const void *member, const void *probe)
{
    const Weight *a = member, *b = probe;
    return a->size == b->size && XXH128_isEqual(a->hash, b->hash);
}

static bool place_bytes(Placer *placer, const Attr *tensor, const void *bytes, size_t size)
{
    Catalog *catalog = placer->program->catalog;
    Weight probe = {XXH3_128bits(bytes, size), size, 0};
    const Weight *weight = set_find(&catalog->weights, probe.hash.low64, same_weight, &probe);
    if (!weight) {
        if (!placer->sink(placer->user, bytes, size, &probe.offset))
            return false;
        weight = arena_copy(&catalog->arena, &probe, sizeof probe);
        set_add(&catalog->weights, probe.hash.low64, weight);
    }
    uint64_t end = weight->offset + size + -size % GOPT_ALIGNMENT;
    placer->end = end > placer->end ? end : placer->end;
    map_put(&placer->program->weight_offsets, tensor, &weight->offset);
    return true;
}

static bool place_splat(Placer *placer, const Op *op, const Attr *tensor, const void *element)
{
    Dim total = type_bytes(op->ctx, tensor->type);
    size_t size = dim_is_const(total) ? (size_t)total->number : 0;
    char *bytes = dim_is_const(total) ? job_try_alloc(size) : NULL;
    if (!bytes)
        return op_error(op, "not enough memory for %s", type_string(op->ctx, tensor->type));
    size_t step = (size_t)elem_size(tensor->type->elem);
    for (size_t at = 0; at < size; at += step)
        memcpy(bytes + at, element, step);
    bool ok = place_bytes(placer, tensor, bytes, size);
    job_free(bytes);
    return ok;
}

static bool place_constant(Placer *placer, const Op *op)
{
    const Attr *tensor = op_attr(op, "value");
    if (map_get(&placer->program->weight_offsets, tensor))
        return true;
    const void *bytes = blob_acquire(tensor->blob);
    if (!bytes)
        return false;
    bool ok = tensor->splat ? place_splat(placer, op, tensor, bytes)
                            : place_bytes(placer, tensor, bytes, tensor->blob->size);
    blob_release(tensor->blob);
    return ok;
}

static bool place_all_in(Placer *placer, Memory memory)
{
    FOR_NESTED_OPS(op, placer->program->func)
        if (op_is(op, BUILTIN_CONSTANT) && op_result(op)->type->memory == memory &&
            !op_is_unused(op) && !place_constant(placer, op))
            return false;
    return true;
}

bool weights_place(Program *program, WeightSink *sink, void *user)
{
    Placer placer = {program, sink, user, 0};
    if (!place_all_in(&placer, MEMORY_DEVICE))
        return false;
    program->device_weight_bytes = placer.end;
    return place_all_in(&placer, MEMORY_HOST);
}

uint64_t weights_offset(const Program *program, const Op *constant)
{
    const uint64_t *offset = map_get(&program->weight_offsets, op_attr(constant, "value"));
    return *offset;
}
