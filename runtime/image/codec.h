/* What the glue to each image library sees. No library's header is needed to build it, so each
 * file declares the little that it uses of a stable interface. */
#ifndef GOPT_RUNTIME_IMAGE_CODEC_H
#define GOPT_RUNTIME_IMAGE_CODEC_H

#include "runtime/gopt-runtime.h"
#include "runtime/library.h"

#include <stdbool.h>
#include <stdint.h>

enum { RGB = 3, CMYK = 4, MOST_PIXELS = 1 << 28 };

typedef struct Picture {
    const uint8_t *stream;
    size_t bytes, position;
    GoptSession *session;
    int64_t site;
    int64_t height, width;
    uint8_t *pixels;
} Picture;

/* Each fills the picture with rows of red, green and blue bytes, or returns false. */
bool decode_jpeg(Picture *picture);
bool decode_jpeg2000(Picture *picture);
bool decode_png(Picture *picture);
bool decode_tiff(Picture *picture);
bool decode_webp(Picture *picture);
bool decode_bitmap(Picture *picture);

/* Both stop at the end of the stream. The first gives the bytes that it has read. */
size_t picture_read(Picture *picture, void *to, size_t bytes);
bool picture_seek(Picture *picture, uint64_t position);

/* These two may set the session's `failure`, and then return false. */

#define LIBRARIES(...) ((const char *[]){__VA_ARGS__, NULL})
/* Fills in `pointers` from the first of the LIBRARIES that opens. */
bool picture_load(Picture *picture, const char *const *names, const LibraryFunction *functions,
                  void *pointers);
/* Sets the sizes, and finds memory with `channels` bytes for each pixel, unless there are too many.
 */
bool picture_reserve(Picture *picture, int64_t height, int64_t width, int channels);

/* The light that a coloured ink and the black one let through together, given each one's. */
static inline uint8_t light_through(int colour, int black)
{
    return (uint8_t)((colour * black + UINT8_MAX / 2) / UINT8_MAX);
}

/* A list of functions is a macro that calls its argument with each one's result, name and
 * parameters. This makes of it the structure `Api`, and the table `functions`. */
// NOLINTBEGIN(bugprone-macro-parentheses)
#define API_FIELD(result, name, parameters) result(*name) parameters;
// NOLINTEND(bugprone-macro-parentheses)
#define API_ROW(result, name, parameters) {#name, offsetof(Api, name)},
#define DECLARE_API(list)                                                                          \
    typedef struct Api {                                                                           \
        list(API_FIELD)                                                                            \
    } Api;                                                                                         \
    static const LibraryFunction functions[] = {list(API_ROW){NULL, 0}}

#endif
