/* A message's length comes before it, and is inserted once it is known. */
#include "frontend/onnx/encode.h"

#include "common/utf8.h"
#include "frontend/onnx/wire.h"

#include <assert.h>

enum { LONGEST_VARINT = 10 };

static size_t store_varint(char *place, uint64_t value)
{
    size_t size = 0;
    for (; value >= 128; value >>= 7)
        place[size++] = (char)(value | 128);
    place[size++] = (char)value;
    return size;
}

static void put_varint(Text *out, uint64_t value)
{
    char bytes[LONGEST_VARINT];
    text_append(out, bytes, store_varint(bytes, value));
}

static const ProtobufCFieldDescriptor *put_tag(Message m, const char *name, unsigned wire_type)
{
    const ProtobufCFieldDescriptor *field =
        protobuf_c_message_descriptor_get_field_by_name(m.type, name);
    assert(field);
    put_varint(m.out, field->id << 3 | wire_type);
    return field;
}

Message message_begin(Message outer, const char *field)
{
    const void *type = put_tag(outer, field, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED)->descriptor;
    return (Message){type, outer.out, outer.out->length};
}

void message_end_before(Message inner, size_t missing)
{
    char length[LONGEST_VARINT];
    size_t size = inner.out->length - inner.start, width = store_varint(length, size + missing);
    text_append(inner.out, length, width);
    char *start = inner.out->data + inner.start;
    memmove(start + width, start, size);
    memcpy(start, length, width);
}

void message_end(Message inner)
{
    message_end_before(inner, 0);
}

void put_int(Message m, const char *field, int64_t value)
{
    put_tag(m, field, PROTOBUF_C_WIRE_TYPE_VARINT);
    put_varint(m.out, (uint64_t)value);
}

void put_float(Message m, const char *field, float value)
{
    put_tag(m, field, PROTOBUF_C_WIRE_TYPE_32BIT);
    text_append(m.out, (const char *)&value, sizeof value);
}

/* How many bytes at the start are whole characters. */
static size_t valid_length(const char *string)
{
    const unsigned char *start = (const unsigned char *)string, *c = start;
    for (int length; *c && (length = utf8_length(c));)
        c += length;
    return (size_t)(c - start);
}

static void add_as_utf8(Text *out, const char *string, bool restores_nuls)
{
    for (;;) {
        size_t length = valid_length(string);
        text_append(out, string, length);
        string += length;
        if (!*string)
            return;
        if (!strncmp(string, HIDDEN_NUL, strlen(HIDDEN_NUL))) {
            text_append(out, restores_nuls ? "" : HIDDEN_NUL,
                        restores_nuls ? 1 : strlen(HIDDEN_NUL));
            string += strlen(HIDDEN_NUL);
        } else {
            text_printf(out, "\\x%02x", (unsigned char)*string++);
        }
    }
}

const char *name_as_written(Context *ctx, const char *name)
{
    if (!name[valid_length(name)])
        return intern(ctx, name);
    Text text = {0};
    add_as_utf8(&text, name, false);
    name = intern(ctx, text_string(&text));
    text_release(&text);
    return name;
}

void put_string(Message m, const char *field, const char *value)
{
    Message string = message_begin(m, field);
    add_as_utf8(m.out, value, true);
    message_end(string);
}

void put_length(Message m, const char *field, size_t size)
{
    message_end_before(message_begin(m, field), size);
}

void put_kept_int(Message m, const char *field, const Attr *number)
{
    if (if_kind(number, ATTR_INT))
        put_int(m, field, number->number.i);
}

void put_kept_string(Message m, const char *field, const Attr *string)
{
    if (if_kind(string, ATTR_STRING))
        put_string(m, field, string->string);
}

void put_kept_metadata(Message m, const Attr *pairs)
{
    for (int i = 0; if_kind(pairs, ATTR_LIST) && i < pairs->count; i++) {
        const Attr *pair = if_kind(pairs->items[i], ATTR_LIST);
        if (!pair || pair->count != 2)
            continue;
        Message entry = message_begin(m, "metadata_props");
        put_kept_string(entry, "key", pair->items[0]);
        put_kept_string(entry, "value", pair->items[1]);
        message_end(entry);
    }
}

void put_kept_fields(Message m, const Attr *bytes)
{
    if (!if_kind(bytes, ATTR_TENSOR) || bytes->type->elem != ELEM_U8 ||
        bytes->type->shape.rank != 1 || bytes->blob->depth)
        return;
    const char *at = blob_acquire(bytes->blob);
    size_t size = (size_t)bytes->type->shape.at[0]->number;
    for (size_t done = 0; done < size; done += bytes->blob->size) /* a splat takes several turns */
        text_append(m.out, at, bytes->blob->size);
    blob_release(bytes->blob);
}
