/* PNG, by libpng, which leaves a stream that it cannot read only by a longjmp. */
#include "runtime/image/codec.h"

#include <setjmp.h>

typedef void Complaint(void *png, const char *message);
typedef void Source(void *png, uint8_t *to, size_t bytes);

#define FUNCTIONS(F)                                                                               \
    F(void *, png_create_read_struct, (const char *, void *, Complaint *, Complaint *))            \
    F(void *, png_create_info_struct, (void *))                                                    \
    F(void, png_destroy_read_struct, (void **, void **, void **))                                  \
    F(void, png_set_read_fn, (void *, void *, Source *))                                           \
    F(void, png_read_info, (void *, void *))                                                       \
    F(void, png_set_expand, (void *))                                                              \
    F(void, png_set_strip_16, (void *))                                                            \
    F(void, png_set_strip_alpha, (void *))                                                         \
    F(void, png_set_gray_to_rgb, (void *))                                                         \
    F(int, png_set_interlace_handling, (void *))                                                   \
    F(void, png_read_update_info, (void *, void *))                                                \
    F(uint32_t, png_get_image_height, (void *, void *))                                            \
    F(uint32_t, png_get_image_width, (void *, void *))                                             \
    F(size_t, png_get_rowbytes, (void *, void *))                                                  \
    F(void, png_read_row, (void *, uint8_t *, uint8_t *))
DECLARE_API(FUNCTIONS);

typedef struct Reading {
    Api api;
    Picture *picture;
    void *png, *info;
    jmp_buf escape;
} Reading;

/* A callback could get its argument only by calling libpng, whose functions are in here. */
static _Thread_local Reading *current;

static void give_up(void *png, const char *message)
{
    (void)png, (void)message;
    longjmp(current->escape, 1);
}

static void ignore(void *png, const char *message)
{
    (void)png, (void)message;
}

static void read_bytes(void *png, uint8_t *to, size_t bytes)
{
    if (picture_read(current->picture, to, bytes) < bytes)
        give_up(png, NULL);
}

static bool read_rows(Reading *r)
{
    const Api *api = &r->api;
    Picture *picture = r->picture;
    r->png = api->png_create_read_struct("1.6.0", NULL, give_up, ignore);
    r->info = r->png ? api->png_create_info_struct(r->png) : NULL;
    if (!r->info)
        return false;
    api->png_set_read_fn(r->png, NULL, read_bytes);
    api->png_read_info(r->png, r->info);
    api->png_set_expand(r->png);
    api->png_set_strip_16(r->png);
    api->png_set_strip_alpha(r->png);
    api->png_set_gray_to_rgb(r->png);
    int passes = api->png_set_interlace_handling(r->png);
    api->png_read_update_info(r->png, r->info);
    int64_t height = api->png_get_image_height(r->png, r->info);
    int64_t width = api->png_get_image_width(r->png, r->info);
    if (api->png_get_rowbytes(r->png, r->info) != (size_t)(RGB * width) ||
        !picture_reserve(picture, height, width, RGB))
        return false;
    for (int pass = 0; pass < passes; pass++)
        for (int64_t y = 0; y < height; y++)
            api->png_read_row(r->png, picture->pixels + y * width * RGB, NULL);
    return true;
}

static bool try_to_read(Reading *r)
{
    if (setjmp(r->escape))
        return false;
    return read_rows(r);
}

bool decode_png(Picture *picture)
{
    Reading reading = {.picture = picture};
    if (!picture_load(picture, LIBRARIES("libpng16.so.16"), functions, &reading.api))
        return false;
    current = &reading;
    bool decoded = try_to_read(&reading);
    reading.api.png_destroy_read_struct(&reading.png, &reading.info, NULL);
    current = NULL;
    return decoded;
}
