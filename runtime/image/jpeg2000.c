/* JPEG 2000, by OpenJPEG. It gives planes, each with its own grid and precision. */
#include "runtime/image/codec.h"

/* opj_image_comp_t, and the start of opj_image_t. */
typedef struct Plane {
    uint32_t dx, dy, width, height, x0, y0, bits, obsolete, is_signed, resolutions, reduction;
    int32_t *samples;
    uint16_t is_alpha;
} Plane;

typedef struct Image {
    uint32_t x0, y0, x1, y1, plane_count;
    int32_t space;
    Plane *planes;
} Image;

#define FUNCTIONS(F)                                                                               \
    F(void *, opj_create_decompress, (int))                                                        \
    F(void, opj_destroy_codec, (void *))                                                           \
    F(void, opj_set_default_decoder_parameters, (void *))                                          \
    F(int, opj_setup_decoder, (void *, void *))                                                    \
    F(void *, opj_stream_create, (size_t, int))                                                    \
    F(void, opj_stream_destroy, (void *))                                                          \
    F(void, opj_stream_set_user_data, (void *, void *, void (*)(void *)))                          \
    F(void, opj_stream_set_user_data_length, (void *, uint64_t))                                   \
    F(void, opj_stream_set_read_function, (void *, size_t (*)(void *, size_t, void *)))            \
    F(void, opj_stream_set_skip_function, (void *, int64_t (*)(int64_t, void *)))                  \
    F(void, opj_stream_set_seek_function, (void *, int (*)(int64_t, void *)))                      \
    F(int, opj_read_header, (void *, void *, Image **))                                            \
    F(int, opj_decode, (void *, void *, Image *))                                                  \
    F(void, opj_image_destroy, (Image *))
DECLARE_API(FUNCTIONS);

enum {
    OPJ_CODEC_J2K = 0,
    OPJ_CODEC_JP2 = 2,
    OPJ_CLRSPC_SYCC = 3,
    OPJ_CLRSPC_EYCC = 4,
    OPJ_CLRSPC_CMYK = 5
};
enum { BUFFER_BYTES = 1 << 16 };
enum { PARAMETER_WORDS = 1100 }; /* opj_dparameters_t has 8,252 bytes */

static size_t read_bytes(void *to, size_t bytes, void *picture)
{
    bytes = picture_read(picture, to, bytes);
    return bytes ? bytes : SIZE_MAX;
}

static int seek(int64_t position, void *picture)
{
    return picture_seek(picture, (uint64_t)position);
}

static int64_t skip(int64_t bytes, void *picture)
{
    return picture_seek(picture, ((Picture *)picture)->position + (uint64_t)bytes) ? bytes : -1;
}

static int64_t clamp(int64_t x, int64_t most)
{
    return x < 0 ? 0 : x > most ? most : x;
}

/* As a byte, the sample that covers a point of the image's grid. */
static int sample_at(const Plane *plane, int64_t y, int64_t x)
{
    y = clamp(y / plane->dy - plane->y0, plane->height - 1);
    x = clamp(x / plane->dx - plane->x0, plane->width - 1);
    int64_t most = (INT64_C(1) << plane->bits) - 1;
    int64_t sample = plane->samples[y * plane->width + x] + (plane->is_signed ? most / 2 + 1 : 0);
    sample = clamp(sample, most);
    return (int)(plane->bits < 8 ? sample * UINT8_MAX / most : sample >> (plane->bits - 8));
}

/* With the weights of ITU-R BT.601. */
static void luma_to_rgb(int *v)
{
    double luma = v[0] + 0.5, blue = v[1] - 128, red = v[2] - 128;
    v[0] = (int)(luma + 1.402 * red);
    v[1] = (int)(luma - 0.344136 * blue - 0.714136 * red);
    v[2] = (int)(luma + 1.772 * blue);
}

static bool interleave(const Image *image, Picture *picture)
{
    bool inks = image->space == OPJ_CLRSPC_CMYK;
    uint32_t count = inks ? CMYK : image->plane_count < RGB ? 1 : RGB;
    if (image->plane_count < count || image->space == OPJ_CLRSPC_EYCC)
        return false;
    const Plane *planes = image->planes;
    for (const Plane *p = planes; p < planes + count; p++)
        if (!p->samples || !p->width || !p->height || !p->dx || !p->dy || !p->bits || p->bits > 32)
            return false;
    /* A bare stream names no colour space, but only chroma is stored at a lower resolution. */
    bool luma = count == RGB && (image->space == OPJ_CLRSPC_SYCC ||
                                 (image->space <= 0 && planes[1].dx > planes[0].dx));
    uint8_t *next = picture->pixels;
    for (int64_t y = image->y0; y < image->y0 + picture->height; y++) {
        for (int64_t x = image->x0; x < image->x0 + picture->width; x++) {
            int v[CMYK] = {0};
            for (uint32_t c = 0; c < count; c++)
                v[c] = sample_at(&planes[c], y, x);
            if (luma)
                luma_to_rgb(v);
            for (int c = 0; inks && c < RGB; c++)
                v[c] = light_through(UINT8_MAX - v[c], UINT8_MAX - v[RGB]);
            for (int c = 0; c < RGB; c++)
                *next++ = (uint8_t)clamp(v[count == 1 ? 0 : c], UINT8_MAX);
        }
    }
    return true;
}

static bool read_image(const Api *api, void *codec, void *stream, Picture *picture)
{
    uint64_t parameters[PARAMETER_WORDS];
    api->opj_set_default_decoder_parameters(parameters);
    Image *image = NULL;
    bool decoded = api->opj_setup_decoder(codec, parameters) &&
                   api->opj_read_header(stream, codec, &image) &&
                   picture_reserve(picture, (int64_t)image->y1 - image->y0,
                                   (int64_t)image->x1 - image->x0, RGB) &&
                   api->opj_decode(codec, stream, image) && interleave(image, picture);
    api->opj_image_destroy(image);
    return decoded;
}

bool decode_jpeg2000(Picture *picture)
{
    Api api;
    if (!picture_load(picture, LIBRARIES("libopenjp2.so.7"), functions, &api))
        return false;
    void *codec = api.opj_create_decompress(picture->stream[0] ? OPJ_CODEC_J2K : OPJ_CODEC_JP2);
    void *stream = api.opj_stream_create(BUFFER_BYTES, true);
    if (stream) {
        api.opj_stream_set_user_data(stream, picture, NULL);
        api.opj_stream_set_user_data_length(stream, picture->bytes);
        api.opj_stream_set_read_function(stream, read_bytes);
        api.opj_stream_set_skip_function(stream, skip);
        api.opj_stream_set_seek_function(stream, seek);
    }
    bool decoded = codec && stream && read_image(&api, codec, stream, picture);
    api.opj_stream_destroy(stream);
    api.opj_destroy_codec(codec);
    return decoded;
}
