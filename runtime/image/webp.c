/* WebP, by libwebp, which takes no animations. */
#include "runtime/image/codec.h"

#define FUNCTIONS(F)                                                                               \
    F(int, WebPGetInfo, (const uint8_t *, size_t, int *, int *))                                   \
    F(uint8_t *, WebPDecodeRGBInto, (const uint8_t *, size_t, uint8_t *, size_t, int))
DECLARE_API(FUNCTIONS);

bool decode_webp(Picture *picture)
{
    Api api;
    int width = 0, height = 0;
    return picture_load(picture, LIBRARIES("libwebp.so.7"), functions, &api) &&
           api.WebPGetInfo(picture->stream, picture->bytes, &width, &height) &&
           picture_reserve(picture, height, width, RGB) &&
           api.WebPDecodeRGBInto(picture->stream, picture->bytes, picture->pixels,
                                 (size_t)height * (size_t)width * RGB, width * RGB);
}
