/* Decoding images, for ImageDecoder. */
#ifndef GOPT_RUNTIME_IMAGE_DECODE_H
#define GOPT_RUNTIME_IMAGE_DECODE_H

#include <stdint.h>

/* For GoptCall. It leaves the reason for a failure in the session's `failure`. */
void *image_decode(void *session, int64_t site, const void *stream, int64_t bytes, int64_t *sizes);

#endif
