/* The file has a folder to itself, since a model or a module may name files beside it. */
#include "fuzz.h"

#include <err.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char *path;
static int descriptor;

static void remove_folder(void)
{
    unlink(path);
    rmdir(dirname(path));
}

static void create(void)
{
    const char *parent = getenv("TMPDIR");
    char *folder = NULL;
    if (asprintf(&folder, "%s/gopt-fuzz-XXXXXX", parent ? parent : P_tmpdir) < 0 ||
        !mkdtemp(folder) || asprintf(&path, "%s/input", folder) < 0 ||
        (descriptor = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600)) < 0)
        err(EXIT_FAILURE, "cannot create a temporary file");
    free(folder);
    atexit(remove_folder);
}

const char *input_file(const void *data, size_t size)
{
    if (!path)
        create();
    if (pwrite(descriptor, data, size, 0) != (ssize_t)size || ftruncate(descriptor, (off_t)size))
        err(EXIT_FAILURE, "%s", path);
    return path;
}
