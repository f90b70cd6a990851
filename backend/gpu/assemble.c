/* Finds ptxas, and keeps one running on each core. */
#include "backend/gpu/assemble.h"

#include "backend/tool.h"

#include <stdlib.h>
#include <unistd.h>

typedef struct Assembly {
    ToolRun run;
    const char *cubin;
} Assembly;

static const char *ptxas_in(Arena *arena, const char *folder, const char *subfolder)
{
    if (!folder || !*folder)
        return NULL;
    const char *path = arena_printf(arena, "%s%s/ptxas", folder, subfolder);
    return access(path, X_OK) == 0 ? path : NULL;
}

static const char *find_ptxas(Arena *arena)
{
    const char *chosen = getenv("GOPT_PTXAS"), *path = getenv("PATH");
    if (chosen)
        return *chosen ? chosen : NULL;
    for (char *rest = path ? arena_printf(arena, "%s", path) : NULL; rest;) {
        const char *found = ptxas_in(arena, strsep(&rest, ":"), "");
        if (found)
            return found;
    }
    return ptxas_in(arena, getenv("CUDA_HOME"), "/bin");
}

static bool start(ToolFolder *folder, const char *ptxas, const Target *target, const Unit *unit,
                  Assembly *assembly)
{
    const char *source = tool_folder_write(folder, "ptx", &unit->output);
    if (!source)
        return false;
    assembly->cubin = tool_folder_name(folder, "cubin");
    const char *command[] = {ptxas, "-arch", target->cpu, source, "-o", assembly->cubin, NULL};
    int error = tool_start(folder, command, &assembly->run);
    return !error || diag_error(folder->diag, NULL,
                                "cannot run %s: %s; set GOPT_PTXAS to the path of ptxas, or to "
                                "nothing to do without",
                                ptxas, strerror(error));
}

static bool assemble(ToolFolder *folder, const char *ptxas, const Target *target,
                     Unit *const *units, int count)
{
    Assembly *assemblies = ARENA_NEW(&folder->arena, Assembly, count);
    const char *first_failure = NULL;
    int cores = usable_cores(), started = 0;
    bool ok = true;
    for (int done = 0; done < started || (ok && done < count); done++) {
        while (ok && started < count && started < done + cores) {
            ok = start(folder, ptxas, target, units[started], &assemblies[started]);
            started += ok;
        }
        if (done == started)
            break;
        const char *failure = tool_finish(folder, assemblies[done].run);
        if (!failure)
            ok = ok && tool_folder_read(folder, assemblies[done].cubin, &units[done]->cubin);
        else if (!first_failure)
            first_failure = failure;
    }
    if (first_failure)
        diag_warning(folder->diag, NULL,
                     "%s failed, so the driver will have to compile the PTX: %s", ptxas,
                     first_failure);
    return ok;
}

bool assemble_units(Diag *diag, const Target *target, Unit *const *units, int count)
{
    Arena arena = {0};
    const char *ptxas = count ? find_ptxas(&arena) : NULL;
    bool ok = true;
    if (ptxas) {
        ToolFolder *folder = tool_folder_open(diag);
        ok = folder && assemble(folder, ptxas, target, units, count);
        tool_folder_close(folder);
    }
    arena_release(&arena);
    return ok;
}
