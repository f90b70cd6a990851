/* A stream's first bytes choose the library, so a machine needs only those of the formats that it
 * meets, and none sees a format that ONNX does not name. Libraries that read all of the formats
 * either print, or start programs, or get some kinds of file wrong. */
#include "runtime/image/decode.h"

#include "runtime/image/codec.h"
#include "runtime/session.h"
#include "runtime/status.h"

#include <dlfcn.h>
#include <string.h>

typedef struct Signature {
    const char *text;
    size_t bytes;
    bool (*decode)(Picture *picture);
} Signature;

#define TEXT(text) text, sizeof(text) - 1
static const Signature signatures[] = {
    {TEXT("\xff\xd8\xff"), decode_jpeg},
    {TEXT("\x89PNG\r\n\x1a\n"), decode_png},
    {TEXT("\0\0\0\fjP  \r\n\x87\n"), decode_jpeg2000},
    {TEXT("\xff\x4f\xff\x51"), decode_jpeg2000},
    {TEXT("RIFF"), decode_webp},
    {TEXT("II*\0"), decode_tiff},
    {TEXT("MM\0*"), decode_tiff},
    {TEXT("II+\0"), decode_tiff},
    {TEXT("MM\0+"), decode_tiff},
    {TEXT("BM"), decode_bitmap},
};

bool picture_load(Picture *picture, const char *const *names, const LibraryFunction *functions,
                  void *pointers)
{
    GoptStatus *failure = &picture->session->failure;
    void *library = NULL;
    for (int i = 0; !library && names[i]; i++)
        library = library_open(names[i]);
    if (!library) {
        *failure =
            STATUS_FAIL(GOPT_ERROR_UNSUPPORTED,
                        "ImageDecoder needs a library for this image (%s); install it", dlerror());
        return false;
    }
    const char *missing = library_find(library, functions, pointers);
    dlclose(library);
    if (missing)
        *failure = STATUS_FAIL(
            GOPT_ERROR_UNSUPPORTED,
            "ImageDecoder needs %s for this image, which its library lacks; update it", missing);
    return !missing;
}

bool picture_reserve(Picture *picture, int64_t height, int64_t width, int channels)
{
    if (height < 1 || width < 1 || height > MOST_PIXELS / width)
        return false;
    picture->height = height;
    picture->width = width;
    picture->pixels =
        sites_reserve(picture->session, picture->site, height * width * channels, false);
    return picture->pixels;
}

size_t picture_read(Picture *picture, void *to, size_t bytes)
{
    size_t left = picture->bytes - picture->position;
    bytes = bytes < left ? bytes : left;
    memcpy(to, picture->stream + picture->position, bytes);
    picture->position += bytes;
    return bytes;
}

bool picture_seek(Picture *picture, uint64_t position)
{
    picture->position = position < picture->bytes ? position : picture->bytes;
    return picture->position == position;
}

static bool decode(Picture *picture)
{
    for (size_t i = 0; i < sizeof signatures / sizeof *signatures; i++) {
        const Signature *s = &signatures[i];
        if (picture->bytes >= s->bytes && !memcmp(picture->stream, s->text, s->bytes))
            return s->decode(picture);
    }
    const uint8_t *start = picture->stream;
    return picture->bytes > 2 && start[0] == 'P' && start[1] >= '1' && start[1] <= '6' &&
           decode_bitmap(picture);
}

void *image_decode(void *session, int64_t site, const void *stream, int64_t bytes, int64_t *sizes)
{
    Picture picture = {stream, (size_t)bytes, .session = session, .site = site};
    bool decoded = decode(&picture);
    if (picture.session->failure != GOPT_OK)
        return NULL;
    sizes[0] = decoded ? picture.height : 0;
    sizes[1] = decoded ? picture.width : 0;
    return decoded ? picture.pixels : sites_reserve(session, site, 0, false);
}
