/* The command line of lld. */
#include "backend/link.h"

#include "backend/tool.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <unistd.h>

/* `-z defs` makes a call to any library an error here, and not when the engine is loaded. */
static const char *const linker_flags[] = {
    "-shared", "-z", "defs", "-z", "noexecstack", "-Bsymbolic", "--build-id=none", "--threads=1",
};

static const char *beside_this_library(Arena *arena, const char *name)
{
    Dl_info library;
    const char *slash = dladdr(linker_flags, &library) ? strrchr(library.dli_fname, '/') : NULL;
    if (!slash)
        return name;
    return arena_printf(arena, "%.*s/%s", (int)(slash - library.dli_fname), library.dli_fname,
                        name);
}

static const char *linker_program(Arena *arena)
{
    const char *chosen = getenv("GOPT_LINKER");
    if (chosen && *chosen)
        return chosen;
    const char *built = *GOPT_LINKER == '/' ? GOPT_LINKER : beside_this_library(arena, GOPT_LINKER);
    return access(built, X_OK) == 0 ? built : "ld.lld";
}

static bool run_linker(ToolFolder *folder, const char *const *command)
{
    ToolRun run;
    int error = tool_start(folder, command, &run);
    if (error)
        return diag_error(folder->diag, NULL,
                          "cannot run the linker %s: %s; install lld, or set GOPT_LINKER to the "
                          "path of ld.lld",
                          command[0], strerror(error));
    const char *failure = tool_finish(folder, run);
    return !failure ||
           diag_error(folder->diag, NULL, "the linker %s failed: %s", command[0], failure);
}

static bool link_in_folder(ToolFolder *folder, Unit *const *units, int count, Text *image)
{
    VEC(const char *) command = {0};
    VEC_PUSH(&folder->arena, &command, linker_program(&folder->arena));
    for (int i = 0; i < COUNT_OF(linker_flags); i++)
        VEC_PUSH(&folder->arena, &command, linker_flags[i]);
    for (int i = 0; i < count; i++) {
        const char *object = tool_folder_write(folder, "o", &units[i]->output);
        if (!object)
            return false;
        VEC_PUSH(&folder->arena, &command, object);
    }
    const char *output = tool_folder_name(folder, "so");
    VEC_PUSH(&folder->arena, &command, "-o");
    VEC_PUSH(&folder->arena, &command, output);
    VEC_PUSH(&folder->arena, &command, NULL);
    return run_linker(folder, command.at) && tool_folder_read(folder, output, image);
}

bool link_units(Diag *diag, Unit *const *units, int count, Text *image)
{
    ToolFolder *folder = tool_folder_open(diag);
    bool ok = folder && link_in_folder(folder, units, count, image);
    tool_folder_close(folder);
    return ok;
}
