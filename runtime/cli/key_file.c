/* Only reads the text, which the runtime is the one to judge. */
#include "runtime/cli/key_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

bool key_file_read(const char *path, KeyFile *key, ErrorText *error)
{
    FILE *file = fopen(path, "re");
    size_t bytes = file ? fread(key->text, 1, sizeof key->text, file) : 0;
    bool fine = (file && !ferror(file)) ||
                error_text_set(error, "cannot read the key: %s", strerror(errno));
    if (file)
        fclose(file);
    if (bytes == sizeof key->text)
        return error_text_set(error, "it is too long to hold public keys of minisign's");
    key->text[bytes] = '\0';
    return fine;
}
