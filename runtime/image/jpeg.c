/* JPEG, by libjpeg-turbo's TurboJPEG interface. Its usual upsampling is the one that ONNX asks for.
 */
#include "runtime/image/codec.h"

#define FUNCTIONS(F)                                                                               \
    F(void *, tjInitDecompress, (void))                                                            \
    F(int, tjDecompressHeader3,                                                                    \
      (void *, const uint8_t *, unsigned long, int *, int *, int *, int *))                        \
    F(int, tjDecompress2,                                                                          \
      (void *, const uint8_t *, unsigned long, uint8_t *, int, int, int, int, int))                \
    F(int, tjDestroy, (void *))
DECLARE_API(FUNCTIONS);

enum { TJCS_CMYK = 3, TJCS_YCCK = 4, TJPF_RGB = 0, TJPF_CMYK = 11 };
enum { TJFLAG_ACCURATEDCT = 4096, TJFLAG_STOPONWARNING = 8192, TJFLAG_LIMITSCANS = 32768 };

/* Files hold the inks inverted, as Adobe's programs write them. */
static void inks_to_rgb(uint8_t *pixels, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        int black = pixels[CMYK * i + RGB];
        for (int c = 0; c < RGB; c++)
            pixels[RGB * i + c] = light_through(pixels[CMYK * i + c], black);
    }
}

static bool decompress(const Api *api, void *handle, Picture *picture)
{
    int width = 0, height = 0, sampling = 0, space = 0;
    if (api->tjDecompressHeader3(handle, picture->stream, picture->bytes, &width, &height,
                                 &sampling, &space))
        return false;
    bool inks = space == TJCS_CMYK || space == TJCS_YCCK;
    if (!picture_reserve(picture, height, width, inks ? CMYK : RGB) ||
        api->tjDecompress2(handle, picture->stream, picture->bytes, picture->pixels, width, 0,
                           height, inks ? TJPF_CMYK : TJPF_RGB,
                           TJFLAG_ACCURATEDCT | TJFLAG_STOPONWARNING | TJFLAG_LIMITSCANS))
        return false;
    if (inks)
        inks_to_rgb(picture->pixels, picture->height * picture->width);
    return true;
}

bool decode_jpeg(Picture *picture)
{
    Api api;
    if (!picture_load(picture, LIBRARIES("libturbojpeg.so.0"), functions, &api))
        return false;
    void *handle = api.tjInitDecompress();
    if (!handle)
        return false;
    bool decoded = decompress(&api, handle, picture);
    api.tjDestroy(handle);
    return decoded;
}
