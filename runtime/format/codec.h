/* The values inside a section. A number takes eight bytes, a blob is its length and its bytes, a
 * string is a blob that ends in a zero byte, and a list is its length and its items. */
#ifndef GOPT_RUNTIME_FORMAT_CODEC_H
#define GOPT_RUNTIME_FORMAT_CODEC_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* A failure shows in the stream's error flag. */
void codec_put_number(FILE *out, int64_t number);
void codec_put_blob(FILE *out, const void *data, size_t bytes);
void codec_put_string(FILE *out, const char *string);
void codec_put_strings(FILE *out, const char *const *strings, int count);

/* A failure sticks, and later reads give zeros, so it is enough to test once at the end. */
typedef struct Cursor {
    const char *at;
    size_t left;
    bool failed;
} Cursor;

/* Bytes and strings point into the section, and have no alignment. */
const char *codec_get_bytes(Cursor *in, size_t bytes);
int64_t codec_get_number(Cursor *in, int64_t least, int64_t most);
const char *codec_get_blob(Cursor *in, size_t *bytes);
const char *codec_get_string(Cursor *in);
/* One of ONNX's element types that an engine can have. */
int32_t codec_get_type(Cursor *in);
/* Reads the length of a list, and allocates its items as zeros. The caller frees either list. */
void *codec_begin_list(Cursor *in, size_t item_bytes, int32_t *count);
const char **codec_get_strings(Cursor *in, int32_t *count);

#endif
