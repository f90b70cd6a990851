/* The first page of a TIFF, by libtiff. Its handlers of messages are the whole process's. */
#include "runtime/image/codec.h"

#include <stdio.h>
#include <string.h>

typedef int64_t Transfer(void *picture, void *data, int64_t bytes);

#define FUNCTIONS(F)                                                                               \
    F(void *, TIFFSetErrorHandler, (void *))                                                       \
    F(void *, TIFFSetWarningHandler, (void *))                                                     \
    F(void *, TIFFClientOpen,                                                                      \
      (const char *, const char *, void *, Transfer *, Transfer *,                                 \
       uint64_t (*)(void *, uint64_t, int), int (*)(void *), uint64_t (*)(void *), void *,         \
       void *))                                                                                    \
    F(int, TIFFGetField, (void *, uint32_t, ...))                                                  \
    F(int, TIFFSetField, (void *, uint32_t, ...))                                                  \
    F(int, TIFFReadRGBAImageOriented, (void *, uint32_t, uint32_t, uint32_t *, int, int))          \
    F(void, TIFFClose, (void *))
DECLARE_API(FUNCTIONS);

enum { TAG_WIDTH = 256, TAG_HEIGHT = 257, TAG_ORIENTATION = 274, TAG_EXTRA_SAMPLES = 338 };
enum { TOP_LEFT = 1, LEFT_TOP = 5, ASSOCIATED_ALPHA = 1, UNASSOCIATED_ALPHA = 2, RGBA = 4 };

static int64_t read_bytes(void *picture, void *to, int64_t bytes)
{
    return (int64_t)picture_read(picture, to, (size_t)bytes);
}

static int64_t write_bytes(void *picture, void *from, int64_t bytes)
{
    (void)picture, (void)from, (void)bytes;
    return -1;
}

static uint64_t size(void *picture)
{
    return ((Picture *)picture)->bytes;
}

static uint64_t seek(void *user, uint64_t offset, int whence)
{
    Picture *picture = user;
    offset += whence == SEEK_CUR ? picture->position : whence == SEEK_END ? picture->bytes : 0;
    return picture_seek(picture, offset) ? offset : UINT64_MAX;
}

static int close_stream(void *picture)
{
    (void)picture;
    return 0;
}

/* The library would turn the image only by half turns, and would multiply colours by alpha. */
static void keep_as_stored(const Api *api, void *tiff)
{
    api->TIFFSetField(tiff, TAG_ORIENTATION, TOP_LEFT);
    uint16_t count = 0, *kinds = NULL;
    if (api->TIFFGetField(tiff, TAG_EXTRA_SAMPLES, &count, &kinds) && count == 1 &&
        *kinds == UNASSOCIATED_ALPHA)
        api->TIFFSetField(tiff, TAG_EXTRA_SAMPLES, 1, &(uint16_t){ASSOCIATED_ALPHA});
}

/* Of the eight orientations, the last four make columns of rows. */
static void turn(Picture *picture, const uint8_t *stored, int orientation)
{
    int64_t height = picture->height, width = picture->width;
    bool transposes = orientation >= LEFT_TOP;
    int corner = (orientation - TOP_LEFT) % 4;
    bool mirrors_x = transposes ? corner >= 2 : corner == 1 || corner == 2;
    bool mirrors_y = transposes ? corner == 1 || corner == 2 : corner >= 2;
    for (int64_t y = 0; y < height; y++) {
        for (int64_t x = 0; x < width; x++, stored += RGBA) {
            int64_t row = mirrors_y ? height - 1 - y : y, column = mirrors_x ? width - 1 - x : x;
            int64_t place = transposes ? column * height + row : row * width + column;
            memcpy(picture->pixels + RGB * place, stored, RGB);
        }
    }
    picture->height = transposes ? width : height;
    picture->width = transposes ? height : width;
}

static bool read_page(const Api *api, void *tiff, Picture *picture)
{
    uint32_t width = 0, height = 0;
    api->TIFFGetField(tiff, TAG_WIDTH, &width);
    api->TIFFGetField(tiff, TAG_HEIGHT, &height);
    uint16_t orientation = TOP_LEFT;
    api->TIFFGetField(tiff, TAG_ORIENTATION, &orientation);
    keep_as_stored(api, tiff);
    if (!picture_reserve(picture, height, width, 2 * RGBA))
        return false;
    uint8_t *stored = picture->pixels + picture->height * picture->width * RGBA;
    if (!api->TIFFReadRGBAImageOriented(tiff, width, height, (void *)stored, TOP_LEFT, true))
        return false;
    turn(picture, stored, orientation);
    return true;
}

bool decode_tiff(Picture *picture)
{
    Api api;
    if (!picture_load(picture, LIBRARIES("libtiff.so.6", "libtiff.so.5"), functions, &api))
        return false;
    api.TIFFSetErrorHandler(NULL);
    api.TIFFSetWarningHandler(NULL);
    void *tiff = api.TIFFClientOpen("", "rm", picture, read_bytes, write_bytes, seek, close_stream,
                                    size, NULL, NULL);
    if (!tiff)
        return false;
    bool decoded = read_page(&api, tiff, picture);
    api.TIFFClose(tiff);
    return decoded;
}
