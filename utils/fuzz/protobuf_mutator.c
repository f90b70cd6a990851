/* Inserting a byte into a protocol buffer spoils the length of every message around it, so that few
 * of libFuzzer's own mutations are ever decoded. This one walks down to some field, changes that,
 * and writes the lengths anew. It needs no schema: whatever reads as fields is taken for a message.
 */
#include "ir/support/text.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { VARINT = 0, FIXED_64 = 1, PREFIXED = 2, FIXED_32 = 5, MOST_FIELDS = 512, GROWTH = 32 };

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t capacity, unsigned seed);

typedef struct Span {
    const uint8_t *start, *end;
} Span;

typedef struct Field {
    uint64_t tag;
    Span whole, value;
} Field;

static bool take_varint(Span *rest, uint64_t *value)
{
    *value = 0;
    for (int shift = 0; shift < 64 && rest->start < rest->end; shift += 7) {
        *value |= (uint64_t)(*rest->start & 127) << shift;
        if (*rest->start++ < 128)
            return true;
    }
    return false;
}

/* Returns how many there are, or 0 if it is not a message. */
static int split(Span rest, Field fields[MOST_FIELDS])
{
    int count = 0;
    for (; rest.start < rest.end; count++) {
        Field field = {.whole = rest};
        if (count == MOST_FIELDS || !take_varint(&rest, &field.tag) || field.tag < 8)
            return 0;
        int type = field.tag & 7;
        uint64_t size = type == FIXED_64 ? 8 : 4, number;
        bool is_sound = type == FIXED_64 || type == FIXED_32;
        if (type == PREFIXED)
            is_sound = take_varint(&rest, &size);
        field.value = rest;
        if (type == VARINT) {
            is_sound = take_varint(&rest, &number);
            size = 0;
        }
        if (!is_sound || size > (size_t)(rest.end - rest.start))
            return 0;
        field.whole.end = field.value.end = rest.start += size;
        fields[count] = field;
    }
    return count;
}

static void add_span(Text *out, Span span)
{
    text_append(out, (const char *)span.start, (size_t)(span.end - span.start));
}

static void add_varint(Text *out, uint64_t value)
{
    for (; value >= 128; value >>= 7)
        text_append(out, &(char){(char)(value | 128)}, 1);
    text_append(out, &(char){(char)value}, 1);
}

static void add_mutated_bytes(Text *out, Span span, size_t growth)
{
    size_t size = (size_t)(span.end - span.start);
    Arena arena = {0};
    uint8_t *bytes = memcpy(arena_alloc(&arena, size + growth), span.start, size);
    size_t kept = LLVMFuzzerMutate(bytes, size, size + growth);
    text_append(out, (const char *)bytes, growth ? kept : size);
    arena_release(&arena);
}

static uint64_t odd_number(unsigned *seed)
{
    uint64_t number = (uint64_t)(rand_r(seed) % 12);
    if (rand_r(seed) % 2)
        number = (1ULL << (rand_r(seed) % 2 ? 31 + 32 * (rand_r(seed) % 2) : rand_r(seed) % 64)) -
                 number % 2;
    return rand_r(seed) % 4 ? number : -number;
}

static void add_mutated_message(Text *out, Span message, Span donor, unsigned *seed);

/* `donor` is the field of the same place in another input, and is empty if there is none. */
static void add_mutated_field(Text *out, Field field, Field donor, unsigned *seed)
{
    int type = field.tag & 7;
    if (donor.tag && (type != PREFIXED || rand_r(seed) % 4 == 0)) {
        if (rand_r(seed) % 2)
            add_span(out, field.whole);
        add_span(out, donor.whole);
        return;
    }
    if (!donor.tag && rand_r(seed) % 12 == 0) { /* it is dropped or doubled */
        for (int copies = rand_r(seed) % 2 * 2; copies; copies--)
            add_span(out, field.whole);
        return;
    }
    add_varint(out, field.tag);
    if (type == VARINT) {
        add_varint(out, odd_number(seed));
    } else if (type == PREFIXED) {
        Text inner = {0};
        add_mutated_message(&inner, field.value, donor.value, seed);
        add_varint(out, inner.length);
        text_append(out, inner.data, inner.length);
        text_release(&inner);
    } else {
        add_mutated_bytes(out, field.value, 0);
    }
}

/* Longer ones are likelier, so that the graph is not passed over for the model's other fields. */
static Field pick(const Field *fields, int count, unsigned *seed)
{
    size_t size = (size_t)(fields[count - 1].whole.end - fields->whole.start);
    const uint8_t *place = fields->whole.start + (size_t)rand_r(seed) % size;
    while (fields->whole.end <= place)
        fields++;
    return *fields;
}

static void add_mutated_message(Text *out, Span message, Span donor, unsigned *seed)
{
    Field fields[MOST_FIELDS], namesake = {0};
    int count = split(message, fields);
    if (!count && donor.start) {
        add_span(out, donor);
        return;
    }
    if (!count || (!donor.start && rand_r(seed) % 32 == 0)) {
        add_mutated_bytes(out, message, GROWTH);
        return;
    }
    Field chosen = pick(fields, count, seed);
    count = split(donor, fields);
    for (int i = 0, met = 0; i < count; i++)
        if (fields[i].tag == chosen.tag && rand_r(seed) % ++met == 0)
            namesake = fields[i];
    add_span(out, (Span){message.start, chosen.whole.start});
    if (count && !namesake.tag) {
        add_span(out, chosen.whole);
        add_span(out, pick(fields, count, seed).whole);
    } else {
        add_mutated_field(out, chosen, namesake, seed);
    }
    add_span(out, (Span){chosen.whole.end, message.end});
}

static size_t mutate(Span input, Span donor, uint8_t *out, size_t capacity, unsigned seed)
{
    Text text = {0};
    add_mutated_message(&text, input, donor, &seed);
    size_t size = text.length < capacity ? text.length : capacity;
    memcpy(out, text_string(&text), size);
    text_release(&text);
    return size;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed)
{
    return mutate((Span){data, data + size}, (Span){0}, data, capacity, seed);
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t *data, size_t size, const uint8_t *other,
                                 size_t other_size, uint8_t *out, size_t capacity, unsigned seed)
{
    return mutate((Span){data, data + size}, (Span){other, other + other_size}, out, capacity,
                  seed);
}
