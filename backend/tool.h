/* Runs the programs that have no C API, lld and ptxas, on files in a private temporary folder. No
 * shell is involved. */
#ifndef GOPT_BACKEND_TOOL_H
#define GOPT_BACKEND_TOOL_H

#include "ir/context.h"
#include "ir/support/vec.h"

#include <sys/types.h>

typedef struct ToolFolder {
    Diag *diag;
    Arena arena;
    const char *path;
    VEC(const char *) files; /* to remove */
} ToolFolder;

/* Those that return false, or NULL, have reported why. */
ToolFolder *tool_folder_open(Diag *diag);
/* Takes NULL too. */
void tool_folder_close(ToolFolder *folder);
/* The path of a new file, which goes when the folder does. */
const char *tool_folder_name(ToolFolder *folder, const char *extension);
const char *tool_folder_write(ToolFolder *folder, const char *extension, const Text *contents);
bool tool_folder_read(ToolFolder *folder, const char *path, Text *contents);

typedef struct ToolRun {
    pid_t child;
    const char *log;
} ToolRun;

/* `command` ends in NULL, and its program is sought in PATH. Returns 0 or an error number. */
int tool_start(ToolFolder *folder, const char *const *command, ToolRun *run);
/* Waits for a run that started. Gives NULL for success, or else the first line that it wrote. */
const char *tool_finish(ToolFolder *folder, ToolRun run);

#endif
