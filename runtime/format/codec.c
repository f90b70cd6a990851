/* The getters check every length and number, since a checksum can be right for wrong contents. */
#include "runtime/format/codec.h"

#include "runtime/format/element.h"

#include <stdlib.h>
#include <string.h>

void codec_put_number(FILE *out, int64_t number)
{
    fwrite(&number, sizeof number, 1, out);
}

void codec_put_blob(FILE *out, const void *data, size_t bytes)
{
    codec_put_number(out, (int64_t)bytes);
    if (bytes > 0)
        fwrite(data, 1, bytes, out);
}

void codec_put_string(FILE *out, const char *string)
{
    codec_put_blob(out, string, strlen(string) + 1);
}

void codec_put_strings(FILE *out, const char *const *strings, int count)
{
    codec_put_number(out, count);
    for (int i = 0; i < count; i++)
        codec_put_string(out, strings[i]);
}

const char *codec_get_bytes(Cursor *in, size_t bytes)
{
    in->failed |= bytes > in->left;
    if (in->failed)
        return NULL;
    in->at += bytes;
    in->left -= bytes;
    return in->at - bytes;
}

int64_t codec_get_number(Cursor *in, int64_t least, int64_t most)
{
    int64_t number = 0;
    const char *bytes = codec_get_bytes(in, sizeof number);
    if (bytes)
        memcpy(&number, bytes, sizeof number);
    in->failed |= number < least || number > most;
    return in->failed ? 0 : number;
}

const char *codec_get_blob(Cursor *in, size_t *bytes)
{
    *bytes = (size_t)codec_get_number(in, 0, INT64_MAX);
    return codec_get_bytes(in, *bytes);
}

const char *codec_get_string(Cursor *in)
{
    size_t bytes = 0;
    const char *string = codec_get_blob(in, &bytes);
    in->failed |= !string || bytes == 0 || string[bytes - 1] != '\0';
    return in->failed ? "" : string;
}

int32_t codec_get_type(Cursor *in)
{
    int32_t type = (int32_t)codec_get_number(in, 0, INT32_MAX);
    in->failed |= !engine_element(type);
    return type;
}

void *codec_begin_list(Cursor *in, size_t item_bytes, int32_t *count)
{
    size_t most = in->left / sizeof(int64_t);
    *count = (int32_t)codec_get_number(in, 0, most < INT32_MAX ? (int64_t)most : INT32_MAX);
    void *items = calloc((size_t)*count + 1, item_bytes);
    if (!items) {
        in->failed = true;
        *count = 0;
    }
    return items;
}

const char **codec_get_strings(Cursor *in, int32_t *count)
{
    const char **strings = codec_begin_list(in, sizeof *strings, count);
    for (int i = 0; i < *count; i++)
        strings[i] = codec_get_string(in);
    return strings;
}
