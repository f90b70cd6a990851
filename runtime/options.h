/* Reads the API's structures of options, which start with their size and grow at the end. */
#ifndef GOPT_RUNTIME_OPTIONS_H
#define GOPT_RUNTIME_OPTIONS_H

#include "runtime/status.h"

#include <string.h>

/* An older caller's structure is shorter, down to `least` bytes, and leaves the rest of `*options`
 * alone. A newer one's may ask for what this runtime does not know, which must not go unnoticed. */
#define READ_OPTIONS(Type, given, least, options)                                                  \
    read_options(#Type, given, (given)->size, least, options, sizeof(Type))

static inline GoptStatus read_options(const char *type, const void *given, size_t size,
                                      size_t least, void *options, size_t known)
{
    if (size < least || size % sizeof(void *) != 0)
        return STATUS_FAIL(GOPT_ERROR_ARGUMENT, "%s.size is %zu; set it to sizeof(%s)", type, size,
                           type);
    for (size_t i = known; i < size; i++)
        if (((const char *)given)[i] != 0)
            return STATUS_FAIL(GOPT_ERROR_UNSUPPORTED,
                               "%s has a field that this runtime does not know", type);
    memcpy(options, given, size < known ? size : known);
    return GOPT_OK;
}

#endif
