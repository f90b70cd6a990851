/* Temporary files, and child processes whose output goes to one of them. */
#include "backend/tool.h"

#include "ir/support/job_file.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void close_folder(void *folder)
{
    tool_folder_close(folder);
}

ToolFolder *tool_folder_open(Diag *diag)
{
    const char *parent = getenv("TMPDIR");
    if (!parent || !*parent)
        parent = "/tmp";
    ToolFolder *folder = job_alloc_owner(sizeof *folder, close_folder);
    folder->diag = diag;
    folder->path = mkdtemp(arena_printf(&folder->arena, "%s/gopt-XXXXXX", parent));
    if (folder->path)
        return folder;
    diag_error(diag, NULL, "cannot make a temporary folder in %s: %s; set TMPDIR", parent,
               strerror(errno));
    tool_folder_close(folder);
    return NULL;
}

void tool_folder_close(ToolFolder *folder)
{
    if (!folder)
        return;
    for (int i = 0; i < folder->files.count; i++)
        unlink(folder->files.at[i]);
    if (folder->path)
        rmdir(folder->path);
    arena_release(&folder->arena);
    job_free(folder);
}

const char *tool_folder_name(ToolFolder *folder, const char *extension)
{
    const char *path =
        arena_printf(&folder->arena, "%s/%d.%s", folder->path, folder->files.count, extension);
    VEC_PUSH(&folder->arena, &folder->files, path);
    return path;
}

const char *tool_folder_write(ToolFolder *folder, const char *extension, const Text *contents)
{
    const char *path = tool_folder_name(folder, extension);
    FILE *file = fopen(path, "wbe");
    bool ok = file && fwrite(contents->data, 1, contents->length, file) == contents->length;
    if (file && fclose(file) != 0)
        ok = false;
    if (!ok)
        diag_error(folder->diag, NULL, "cannot write %s: %s", path, strerror(errno));
    return ok ? path : NULL;
}

bool tool_folder_read(ToolFolder *folder, const char *path, Text *contents)
{
    int error = job_file_read(path, FILE_OF_BYTES, contents);
    return !error || diag_error(folder->diag, NULL, "cannot read %s: %s", path, strerror(error));
}

int tool_start(ToolFolder *folder, const char *const *command, ToolRun *run)
{
    run->log = tool_folder_name(folder, "log");
    posix_spawn_file_actions_t actions;
    int error = posix_spawn_file_actions_init(&actions);
    if (error)
        return error;
    error = posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, run->log, O_WRONLY | O_CREAT,
                                             0600);
    if (!error)
        error = posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    if (!error)
        error =
            posix_spawnp(&run->child, command[0], &actions, NULL, (char *const *)command, environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
}

const char *tool_finish(ToolFolder *folder, ToolRun run)
{
    int status;
    pid_t ended;
    while ((ended = waitpid(run.child, &status, 0)) < 0 && errno == EINTR)
        continue;
    if (ended >= 0 && WIFEXITED(status) && WEXITSTATUS(status) == 0)
        return NULL;
    Text log = {0};
    job_file_read(run.log, FILE_OF_TEXT, &log);
    char *said = text_finish(&log, &folder->arena);
    said[strcspn(said, "\n")] = '\0';
    /* In a process that ignores SIGCHLD, or reaps all children, only the log is left to go by. */
    if (ended < 0 && !*said)
        return NULL;
    return *said ? said : "it gave no reason";
}
