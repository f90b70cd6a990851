/* Writes protocol buffers field by field. protobuf-c's own packer needs a whole message in memory,
 * weights included, so only its descriptors are used: they give each field's number by its name. */
#ifndef GOPT_FRONTEND_ONNX_ENCODE_H
#define GOPT_FRONTEND_ONNX_ENCODE_H

#include "ir/attr.h"

#include <protobuf-c/protobuf-c.h>

/* The message that is being appended to `out`. */
typedef struct Message {
    const ProtobufCMessageDescriptor *type;
    Text *out;
    size_t start;
} Message;

/* Until the matching end, nothing may be put into `outer`. */
Message message_begin(Message outer, const char *field);
void message_end(Message inner);
/* The same, for a message of which `missing` further bytes will follow `out` in the file. */
void message_end_before(Message inner, size_t missing);

void put_int(Message m, const char *field, int64_t value);
void put_float(Message m, const char *field, float value);
/* Restores the NULs that wire.h hid. A string must be UTF-8, so any other byte is spelled `\xff`.
 */
void put_string(Message m, const char *field, const char *value);
/* An interned name that put_string writes in the same way. Different ones are written differently.
 */
const char *name_as_written(Context *ctx, const char *name);
/* The start of a field whose `size` bytes the caller supplies. */
void put_length(Message m, const char *field, size_t size);

/* These put what annotate.c kept. They skip an annotation that is absent or, since text IR may hold
 * anything, of the wrong kind. */
void put_kept_int(Message m, const char *field, const Attr *number);
void put_kept_string(Message m, const char *field, const Attr *string);
void put_kept_metadata(Message m, const Attr *pairs);
/* Serialized fields of the message's own type. */
void put_kept_fields(Message m, const Attr *bytes);

/* `attr` if it is of that kind, and otherwise NULL. */
static inline const Attr *if_kind(const Attr *attr, AttrKind kind)
{
    return attr && attr->kind == kind ? attr : NULL;
}

/* An entry of what may not be a dictionary, if it is of that kind. */
static inline const Attr *kept(const Attr *dict, const char *name, AttrKind kind)
{
    return if_kind(attr_get(if_kind(dict, ATTR_DICT), name), kind);
}

#endif
