/* Each file is held by an owner in the job's memory. */
#include "ir/support/job_file.h"

#include <errno.h>
#include <string.h>

static void close_stream(void *owner)
{
    FILE **stream = (FILE **)owner;
    if (*stream && *stream != stdin)
        fclose(*stream);
}

int job_file_read(const char *path, FileKind kind, Text *contents)
{
    FILE **stream = (FILE **)job_alloc_owner(sizeof(FILE *), close_stream);
    *stream = path ? fopen(path, "rbe") : stdin;
    char chunk[1 << 14];
    for (size_t size; *stream && (size = fread(chunk, 1, sizeof chunk, *stream));) {
        text_append(contents, chunk, size);
        if (kind == FILE_OF_TEXT && memchr(chunk, 0, size))
            break;
    }
    int error = *stream && !ferror(*stream) ? 0 : errno;
    close_stream((void *)stream);
    job_free((void *)stream);
    return error;
}

static void abandon(void *file)
{
    staged_file_abandon(file);
}

StagedFile *job_file_create(void)
{
    return job_alloc_owner(sizeof(StagedFile), abandon);
}

void job_file_destroy(StagedFile *file)
{
    staged_file_abandon(file);
    job_free(file);
}
