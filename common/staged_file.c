/* Writes under a temporary name, and renames. */
#include "common/staged_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NAME_ATTEMPTS = 100000 };

static bool fail(StagedFile *file, ErrorText *error)
{
    error_text_set(error, "cannot write the file: %s", strerror(errno));
    staged_file_abandon(file);
    return false;
}

static int folder_length(const StagedFile *file)
{
    const char *slash = strrchr(file->destination, '/');
    return slash ? (int)(slash - file->destination) + 1 : 0;
}

/* Not mkstemp, whose files ignore the umask. The name is short, since the destination's may
 * already be as long as a name can be. It goes to the open file, or else to a new one. */
static bool take_name(StagedFile *file)
{
    char open_file[32];
    if (file->stream)
        snprintf(open_file, sizeof open_file, "/proc/self/fd/%d", fileno(file->stream));
    for (int attempt = 0; attempt < NAME_ATTEMPTS; attempt++) {
        char *name = NULL;
        if (asprintf(&name, "%.*s.gopt-%d-%d.tmp", folder_length(file), file->destination, getpid(),
                     attempt) < 0)
            return false;
        if (file->stream ? linkat(AT_FDCWD, open_file, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0
                         : (file->stream = fopen(name, "wbxe")) != NULL) {
            free(file->temporary);
            file->temporary = name;
            file->is_unnamed = false;
            return true;
        }
        free(name);
        if (errno != EEXIST)
            break;
    }
    return false;
}

/* Where the system can, the file has no name until it is whole, so a kill leaves nothing behind. */
static void create_temporary(StagedFile *file)
{
    if (asprintf(&file->temporary, "%.*s.", folder_length(file), file->destination) < 0) {
        file->temporary = NULL;
        return;
    }
    file->is_unnamed = true;
    int descriptor = access("/proc/self/fd", X_OK) == 0
                         ? open(file->temporary, O_TMPFILE | O_WRONLY | O_CLOEXEC, DEFFILEMODE)
                         : -1;
    if (descriptor < 0)
        take_name(file);
    else if (!(file->stream = fdopen(descriptor, "wb")))
        close(descriptor);
}

bool staged_file_open(StagedFile *file, const char *destination, ErrorText *error)
{
    *file = (StagedFile){0};
    struct stat status;
    bool exists = stat(destination, &status) == 0;
    if (exists && S_ISDIR(status.st_mode))
        return error_text_set(error, "cannot write the file: %s", strerror(EISDIR));
    bool is_special = exists && !S_ISREG(status.st_mode);

    /* Writing to a symbolic link replaces what it points to. */
    file->destination = exists && !is_special ? realpath(destination, NULL) : strdup(destination);
    if (file->destination && is_special)
        file->stream = tmpfile();
    else if (file->destination)
        create_temporary(file);
    /* A private file stays private, on a file system that has modes. */
    if (file->stream && exists && !is_special)
        fchmod(fileno(file->stream), status.st_mode & ACCESSPERMS);
    return file->stream || fail(file, error);
}

static bool copy_into_place(StagedFile *file)
{
    if (fseek(file->stream, 0, SEEK_SET) != 0)
        return false;
    FILE *sink = fopen(file->destination, "wbe");
    if (!sink)
        return false;
    bool ok = true;
    while (ok && !feof(file->stream)) {
        char buffer[BUFSIZ];
        size_t bytes = fread(buffer, 1, sizeof buffer, file->stream);
        ok = !ferror(file->stream) && fwrite(buffer, 1, bytes, sink) == bytes;
    }
    return fclose(sink) == 0 && ok;
}

static bool rename_into_place(StagedFile *file)
{
    if (rename(file->temporary, file->destination) != 0)
        return false;
    free(file->temporary);
    file->temporary = NULL;
    return true;
}

bool staged_file_finish(StagedFile *file, ErrorText *error)
{
    if (!file->stream)
        return true;
    bool ok = fflush(file->stream) == 0 && !ferror(file->stream) &&
              (!file->is_unnamed || take_name(file));
    if (ok && file->temporary) {
        ok = fclose(file->stream) == 0;
        file->stream = NULL;
    }
    return ok || fail(file, error);
}

bool staged_file_commit(StagedFile *file, ErrorText *error)
{
    if (!staged_file_finish(file, error))
        return false;
    if (!(file->temporary ? rename_into_place(file) : copy_into_place(file)))
        return fail(file, error);
    staged_file_abandon(file);
    return true;
}

void staged_file_abandon(StagedFile *file)
{
    if (file->stream)
        fclose(file->stream);
    if (file->temporary && !file->is_unnamed)
        unlink(file->temporary);
    free(file->temporary);
    free(file->destination);
    *file = (StagedFile){0};
}

bool paths_are_one_file(const char *first, const char *second)
{
    struct stat a, b;
    return !stat(first, &a) && !stat(second, &b) && S_ISREG(a.st_mode) && a.st_dev == b.st_dev &&
           a.st_ino == b.st_ino;
}

bool paths_are_one_name(const char *first, const char *second)
{
    char *a = realpath(first, NULL), *b = realpath(second, NULL);
    bool same = a && b && !strcmp(a, b);
    free(a);
    free(b);
    return same;
}
