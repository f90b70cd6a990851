/* BMP and the portable formats, by SDL_image, which needs no display. It clears the memory for an
 * image before it reads any of it, so the sizes in the header are looked at first. */
#include "runtime/image/codec.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

/* The start of SDL_Surface. */
typedef struct Surface {
    uint32_t flags;
    void *format;
    int width, height, pitch;
    uint8_t *pixels;
} Surface;

#define FUNCTIONS(F)                                                                               \
    F(void *, SDL_RWFromConstMem, (const void *, int))                                             \
    F(int, SDL_RWclose, (void *))                                                                  \
    F(Surface *, IMG_LoadBMP_RW, (void *))                                                         \
    F(Surface *, IMG_LoadPNM_RW, (void *))                                                         \
    F(Surface *, SDL_ConvertSurfaceFormat, (Surface *, uint32_t, uint32_t))                        \
    F(void, SDL_FreeSurface, (Surface *))
DECLARE_API(FUNCTIONS);

enum { SDL_PIXELFORMAT_RGB24 = 0x17101803 };
enum { BMP_FILE_HEADER = 14, BMP_OLDEST_HEADER = 12 };

static int64_t bmp_pixel_count(Picture *picture)
{
    int32_t header[3] = {0}; /* its size, the width and the height; at first those two were short */
    picture_seek(picture, BMP_FILE_HEADER);
    picture_read(picture, header, sizeof header);
    if (header[0] == BMP_OLDEST_HEADER)
        return (int64_t)(uint16_t)header[1] * ((uint32_t)header[1] >> 16);
    return llabs((int64_t)header[1] * header[2]);
}

/* The next number, or more than MOST_PIXELS if it is. A comment runs from # to the end of its line.
 */
static int64_t pnm_number(Picture *picture)
{
    int64_t number = -1;
    bool in_comment = false;
    for (uint8_t c = 0; number <= MOST_PIXELS && picture_read(picture, &c, 1);) {
        if (!in_comment && isdigit(c))
            number = (number < 0 ? 0 : 10 * number) + c - '0';
        else if (number >= 0)
            break;
        in_comment = c == '#' || (in_comment && c != '\n' && c != '\r');
    }
    return number;
}

static int64_t pnm_pixel_count(Picture *picture)
{
    picture_seek(picture, strlen("P1"));
    int64_t width = pnm_number(picture);
    return width * pnm_number(picture);
}

bool decode_bitmap(Picture *picture)
{
    Api api;
    bool is_bmp = picture->stream[0] == 'B';
    int64_t count = is_bmp ? bmp_pixel_count(picture) : pnm_pixel_count(picture);
    if (!picture_load(picture, LIBRARIES("libSDL2_image-2.0.so.0"), functions, &api) || count < 1 ||
        count > MOST_PIXELS || picture->bytes > INT_MAX)
        return false;
    void *stream = api.SDL_RWFromConstMem(picture->stream, (int)picture->bytes);
    if (!stream)
        return false;
    Surface *given = is_bmp ? api.IMG_LoadBMP_RW(stream) : api.IMG_LoadPNM_RW(stream);
    api.SDL_RWclose(stream);
    Surface *rgb = given ? api.SDL_ConvertSurfaceFormat(given, SDL_PIXELFORMAT_RGB24, 0) : NULL;
    api.SDL_FreeSurface(given);
    bool decoded = rgb && picture_reserve(picture, rgb->height, rgb->width, RGB);
    for (int64_t y = 0; decoded && y < picture->height; y++)
        memcpy(picture->pixels + y * picture->width * RGB, rgb->pixels + y * rgb->pitch,
               (size_t)picture->width * RGB);
    api.SDL_FreeSurface(rgb);
    return decoded;
}
