/* Paths, and whole files of text. */
#include "frontend/driver/files.h"

#include "common/utf8.h"
#include "ir/support/job_file.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

const char *path_extension(const char *path)
{
    const char *dot = strrchr(path, '.');
    return dot && !strchr(dot, '/') ? dot : path + strlen(path);
}

bool path_is_device(const char *path)
{
    struct stat status;
    return !stat(path, &status) && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

static bool starts_like_text_ir(const char *path, Bytes contents)
{
    char start[16] = "";
    FILE *file =
        contents.at ? fmemopen((void *)contents.at, contents.size, "r") : fopen(path, "rbe");
    if (!file)
        return false;
    bool has_word = fscanf(file, "%15s", start) == 1;
    if (has_word && !start[utf8_mark_length(start)])
        has_word = fscanf(file, "%15s", start) == 1;
    fclose(file);
    const char *word = start + utf8_mark_length(start);
    return has_word &&
           (!strncmp(word, "//", 2) || !strcmp(word, "func") || !strcmp(word, "module"));
}

/* A pipe cannot be read twice, so it is not looked into. */
bool input_is_text_ir(const char *path, Bytes contents)
{
    const char *extension = path_extension(path);
    if (!strcmp(extension, ".onnx"))
        return false;
    return !strcmp(path, "-") || !strcmp(extension, ".gir") ||
           ((contents.at || !path_is_device(path)) && starts_like_text_ir(path, contents));
}

bool file_read(const char *path, Text *contents, ErrorText *error)
{
    int failure = job_file_read(strcmp(path, "-") != 0 ? path : NULL, FILE_OF_TEXT, contents);
    return !failure || error_text_set(error, "cannot read it: %s", job_file_reason(failure));
}

bool file_write(const char *path, const Text *contents, ErrorText *error)
{
    StagedFile file;
    if (!staged_file_open(&file, path, error))
        return false;
    fwrite(text_string(contents), 1, contents->length, file.stream);
    return staged_file_commit(&file, error);
}
