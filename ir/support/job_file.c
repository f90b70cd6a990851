/* Each file is held by an owner in the job's memory. */
#include "ir/support/job_file.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/stat.h>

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
    size_t most = kind == FILE_OF_TEXT ? LARGEST_TEXT : SIZE_MAX;
    struct stat status;
    bool fits = *stream && (fstat(fileno(*stream), &status) || (size_t)status.st_size <= most);
    for (size_t size; fits && (size = fread(chunk, 1, sizeof chunk, *stream));) {
        if ((fits = contents->length + size <= most))
            text_append(contents, chunk, size);
        if (kind == FILE_OF_TEXT && memchr(chunk, 0, size))
            break;
    }
    int error = !*stream || ferror(*stream) ? errno : fits ? 0 : EFBIG;
    close_stream((void *)stream);
    job_free((void *)stream);
    return error;
}

const char *job_file_reason(int error)
{
    return error == EFBIG ? TEXT_TOO_LARGE : strerror(error);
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
