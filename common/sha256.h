/* SHA-256 (FIPS 180-4), by which an engine names what it was made from. */
#ifndef GOPT_COMMON_SHA256_H
#define GOPT_COMMON_SHA256_H

#include <stdbool.h>
#include <stddef.h>

/* In hexadecimal, as sha256sum prints it. */
typedef struct Sha256 {
    char text[65];
} Sha256;

Sha256 sha256_of(const void *data, size_t bytes);
/* On failure, errno has the cause. */
bool sha256_of_file(const char *path, Sha256 *hash);

#endif
