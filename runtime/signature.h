/* Signatures as minisign makes them, checked by libsodium. */
#ifndef GOPT_RUNTIME_SIGNATURE_H
#define GOPT_RUNTIME_SIGNATURE_H

#include "runtime/format/reader.h"
#include "runtime/gopt-runtime.h"

/* Opens a file with the checks that the options ask for. It runs none of the file's code. After a
 * failure there is nothing to close. */
GoptStatus checked_file_open(EngineFile *file, const char *path, const GoptOpenOptions *options);

#endif
