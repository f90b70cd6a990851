/* A message is a run of fields. Each starts with a varint that holds its number and wire type, and
 * the wire type says how long its value is. */
#include "frontend/onnx/wire.h"

#include <inttypes.h>

enum { DEEPEST_NESTING = 100, LONGEST_VARINT = 10, LENGTH_WIDTH = 5, LAST_FIELD = (1 << 29) - 1 };

typedef struct Walk {
    Diag *diag;
    Loc loc;
    Bytes file;
    Text *slim;
} Walk;

typedef struct Field {
    const uint8_t *start; /* of its tag */
    uint64_t number;
    int wire_type;
    Bytes value; /* without its length */
} Field;

static bool malformed(const Walk *w, const uint8_t *at, const char *why)
{
    return diag_error(w->diag, w->loc, "not an ONNX model, or a damaged one: at byte %td, %s",
                      at - w->file.at, why);
}

/* Splits `size` bytes off the front of `rest`. */
static bool take(const Walk *w, Bytes *rest, uint64_t size, Bytes *taken)
{
    if (size <= rest->size) {
        *taken = (Bytes){rest->at, size};
        *rest = (Bytes){rest->at + size, rest->size - size};
        return true;
    }
    if (rest->at + rest->size != w->file.at + w->file.size)
        return malformed(w, rest->at, "a field runs past the end of the one that holds it");
    return diag_error(w->diag, w->loc,
                      "the file is truncated: the field at byte %td needs %" PRIu64
                      " bytes, and %zu are left",
                      rest->at - w->file.at, size, rest->size);
}

static bool take_varint(const Walk *w, Bytes *rest, uint64_t *value)
{
    *value = 0;
    for (int i = 0; i < LONGEST_VARINT; i++) {
        Bytes byte = {0};
        if (!take(w, rest, 1, &byte))
            return false;
        *value |= (uint64_t)(*byte.at & 127) << 7 * i;
        if (*byte.at < 128)
            return true;
    }
    return malformed(w, rest->at - LONGEST_VARINT, "a number is longer than 64 bits");
}

static bool take_value(const Walk *w, Bytes *rest, int wire_type, Bytes *value)
{
    const uint8_t *start = rest->at;
    uint64_t number = 0;
    switch (wire_type) {
    case PROTOBUF_C_WIRE_TYPE_32BIT: return take(w, rest, 4, value);
    case PROTOBUF_C_WIRE_TYPE_64BIT: return take(w, rest, 8, value);
    case PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED:
        return take_varint(w, rest, &number) && take(w, rest, number, value);
    case PROTOBUF_C_WIRE_TYPE_VARINT:
        if (!take_varint(w, rest, &number))
            return false;
        *value = (Bytes){start, (size_t)(rest->at - start)};
        return true;
    default: return malformed(w, start - 1, "a field has an unknown encoding");
    }
}

static bool take_field(const Walk *w, Bytes *rest, Field *field)
{
    uint64_t tag = 0;
    field->start = rest->at;
    if (!take_varint(w, rest, &tag))
        return false;
    field->number = tag >> 3;
    field->wire_type = tag & 7;
    if (!field->number || field->number > LAST_FIELD)
        return malformed(w, field->start, "a field has an impossible number");
    return take_value(w, rest, field->wire_type, &field->value);
}

/* For the types that ONNX uses. */
static int wire_type_of(ProtobufCType type)
{
    switch (type) {
    case PROTOBUF_C_TYPE_FLOAT: return PROTOBUF_C_WIRE_TYPE_32BIT;
    case PROTOBUF_C_TYPE_DOUBLE: return PROTOBUF_C_WIRE_TYPE_64BIT;
    case PROTOBUF_C_TYPE_STRING:
    case PROTOBUF_C_TYPE_BYTES:
    case PROTOBUF_C_TYPE_MESSAGE: return PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
    default: return PROTOBUF_C_WIRE_TYPE_VARINT;
    }
}

static bool check_encoding(const Walk *w, const ProtobufCFieldDescriptor *known, Field field)
{
    int wanted = wire_type_of(known->type);
    if (field.wire_type == wanted)
        return true;
    bool packed = known->label == PROTOBUF_C_LABEL_REPEATED &&
                  field.wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
    if (!packed)
        return malformed(w, field.start, "a field has the wrong encoding for its number");
    for (Bytes item; field.value.size;)
        if (!take_value(w, &field.value, wanted, &item))
            return false;
    return true;
}

/* A varint may be padded, so a length can be reserved before it is known. */
static void store_padded(char *place, uint64_t value)
{
    for (int i = 0; i < LENGTH_WIDTH; i++)
        place[i] = (char)((value >> 7 * i & 127) | (i < LENGTH_WIDTH - 1 ? 128 : 0));
}

static void write_padded(Text *slim, uint64_t value)
{
    char bytes[LENGTH_WIDTH];
    store_padded(bytes, value);
    text_append(slim, bytes, sizeof bytes);
}

static void write_string(Text *slim, Bytes string)
{
    const char *at = (const char *)string.at, *end = at + string.size;
    for (const char *nul; (nul = memchr(at, 0, (size_t)(end - at))); at = nul + 1) {
        text_append(slim, at, (size_t)(nul - at));
        text_add(slim, HIDDEN_NUL);
    }
    text_append(slim, at, (size_t)(end - at));
}

static bool has_room(const Walk *w, size_t size)
{
    return w->slim->length + size <= INT32_MAX ||
           diag_error(w->diag, w->loc,
                      "the model has over 2 GB besides raw data; save it with external data");
}

static bool write_message(const Walk *w, const ProtobufCMessageDescriptor *type, Bytes rest,
                          int depth);

static bool write_field(const Walk *w, const ProtobufCFieldDescriptor *known, Field field,
                        int depth)
{
    bool prefixed = field.wire_type == PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED;
    write_padded(w->slim, field.number << 3 | (uint64_t)field.wire_type);
    if (prefixed)
        write_padded(w->slim, 0);
    size_t start = w->slim->length;

    if (known->type == PROTOBUF_C_TYPE_MESSAGE) {
        if (!write_message(w, known->descriptor, field.value, depth + 1))
            return false;
    } else if (known->type == PROTOBUF_C_TYPE_STRING) {
        write_string(w->slim, field.value);
    } else if (known->type == PROTOBUF_C_TYPE_BYTES) {
        text_append(w->slim, (const char *)&field.value, sizeof field.value);
    } else {
        text_append(w->slim, (const char *)field.value.at, field.value.size);
    }

    if (!has_room(w, 0))
        return false;
    if (prefixed)
        store_padded(w->slim->data + start - LENGTH_WIDTH, w->slim->length - start);
    return true;
}

static bool write_message(const Walk *w, const ProtobufCMessageDescriptor *type, Bytes rest,
                          int depth)
{
    if (depth > DEEPEST_NESTING)
        return diag_error(w->diag, w->loc, "at byte %td, messages are nested more than %d deep",
                          rest.at - w->file.at, DEEPEST_NESTING);
    uint64_t seen = 0; /* no message of ONNX has more than 64 fields */
    while (rest.size) {
        Field field = {0};
        if (!take_field(w, &rest, &field))
            return false;
        const ProtobufCFieldDescriptor *known =
            protobuf_c_message_descriptor_get_field(type, (unsigned)field.number);
        bool is_copied = !known || (known->type != PROTOBUF_C_TYPE_MESSAGE &&
                                    known->type != PROTOBUF_C_TYPE_BYTES);
        if (is_copied && !has_room(w, field.value.size))
            return false;
        if (!known) {
            text_append(w->slim, (const char *)field.start, (size_t)(rest.at - field.start));
            continue;
        }
        if (!check_encoding(w, known, field))
            return false;
        if (known->type == PROTOBUF_C_TYPE_MESSAGE && known->label != PROTOBUF_C_LABEL_REPEATED) {
            uint64_t bit = (uint64_t)1 << (known - type->fields);
            if (seen & bit)
                return diag_error(w->diag, w->loc, "at byte %td, a %s has a second `%s`",
                                  field.start - w->file.at, type->short_name, known->name);
            seen |= bit;
        }
        if (!write_field(w, known, field, depth))
            return false;
    }
    return true;
}

bool wire_slim(Diag *diag, Loc loc, const ProtobufCMessageDescriptor *type, Bytes file, Text *slim)
{
    return write_message(&(Walk){diag, loc, file, slim}, type, file, 0);
}

static void resolve_bytes(ProtobufCBinaryData *field)
{
    if (!field->len)
        return;
    Bytes reference;
    memcpy(&reference, field->data, sizeof reference);
    *field = (ProtobufCBinaryData){reference.size, (uint8_t *)reference.at};
}

void wire_resolve(ProtobufCMessage *message)
{
    if (!message)
        return;
    for (unsigned f = 0; f < message->descriptor->n_fields; f++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[f];
        void *items = (char *)message + field->offset;
        const void *quantifier = (char *)message + field->quantifier_offset;
        size_t count = 1;
        if (field->label == PROTOBUF_C_LABEL_REPEATED) {
            count = *(const size_t *)quantifier;
            items = *(void **)items;
        } else if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) {
            count = *(const uint32_t *)quantifier == field->id;
        }
        for (size_t i = 0; i < count && field->type == PROTOBUF_C_TYPE_BYTES; i++)
            resolve_bytes((ProtobufCBinaryData *)items + i);
        for (size_t i = 0; i < count && field->type == PROTOBUF_C_TYPE_MESSAGE; i++)
            wire_resolve(((ProtobufCMessage **)items)[i]);
    }
}
