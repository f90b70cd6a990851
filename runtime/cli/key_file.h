/* The file that -trust names. */
#ifndef GOPT_RUNTIME_CLI_KEY_FILE_H
#define GOPT_RUNTIME_CLI_KEY_FILE_H

#include "common/error.h"

typedef struct KeyFile {
    char text[16384]; /* for GoptOpenOptions.trusted_key */
} KeyFile;

bool key_file_read(const char *path, KeyFile *key, ErrorText *error);

#endif
