/* As with an engine's code, the system's loader gets a file in memory. */
#include "runtime/plugin_file.h"

#include "runtime/status.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct LoaderPath {
    char text[32];
} LoaderPath;

static LoaderPath loader_path(const PluginFile *file)
{
    LoaderPath path;
    snprintf(path.text, sizeof path.text, "/proc/self/fd/%d", file->descriptor);
    return path;
}

/* Returns why it cannot, or NULL. */
static const char *copy_and_hash(PluginFile *file, int source)
{
    struct stat status;
    if (fstat(source, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size == 0)
        return "it is empty, or not a regular file";
    file->descriptor = memfd_create("gopt-plugin", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (file->descriptor < 0)
        return strerror(errno);
    for (ssize_t sent = 1; sent != 0;)
        if ((sent = sendfile(file->descriptor, source, NULL, 1 << 30)) < 0 && errno != EINTR)
            return strerror(errno);
    if (fcntl(file->descriptor, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK) != 0 ||
        fstat(file->descriptor, &status) != 0)
        return strerror(errno);
    size_t bytes = (size_t)status.st_size;
    void *copy = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE, file->descriptor, 0);
    if (copy == MAP_FAILED)
        return strerror(errno);
    file->hash = sha256_of(copy, bytes);
    munmap(copy, bytes);
    return NULL;
}

GoptStatus plugin_file_open(PluginFile *file, const char *path)
{
    *file = (PluginFile){path, .descriptor = -1};
    int source = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const char *problem = source < 0 ? strerror(errno) : copy_and_hash(file, source);
    if (source >= 0)
        close(source);
    return problem
               ? STATUS_FAIL(GOPT_ERROR_SYSTEM, "cannot read the plugin '%s': %s", path, problem)
               : GOPT_OK;
}

static GoptStatus check_table(const PluginFile *file, const GoptPlugin *plugin)
{
    if (!plugin)
        return STATUS_FAIL(GOPT_ERROR_PLUGIN, "'%s' is not a plugin: it exports no gopt_plugin",
                           file->path);
    if (plugin->version != GOPT_PLUGIN_VERSION)
        return STATUS_FAIL(
            GOPT_ERROR_PLUGIN,
            "the plugin '%s' has version %d, but version %d is wanted; build it with "
            "this gopt-plugin.h",
            file->path, plugin->version, GOPT_PLUGIN_VERSION);
    for (int i = 0; i < plugin->operator_count; i++) {
        const GoptOperator *entry = plugin->operators ? &plugin->operators[i] : NULL;
        if (!entry || !entry->domain || !entry->name || !entry->shape || !entry->run)
            return STATUS_FAIL(GOPT_ERROR_PLUGIN,
                               "operator %d of the plugin '%s' needs a domain, a name, `shape` and "
                               "`run`",
                               i, file->path);
    }
    return GOPT_OK;
}

GoptStatus plugin_file_load(PluginFile *file)
{
    if (!file->library)
        file->library = dlopen(loader_path(file).text, RTLD_NOW | RTLD_LOCAL);
    if (!file->library)
        return STATUS_FAIL(GOPT_ERROR_PLUGIN, "cannot load the plugin '%s': %s", file->path,
                           dlerror());
    const GoptPlugin *plugin = dlsym(file->library, "gopt_plugin");
    GoptStatus status = check_table(file, plugin);
    file->plugin = status == GOPT_OK ? plugin : NULL;
    return status;
}

/* Some libraries cannot be unloaded. Their descriptor stays open, since the loader would give the
 * same library for the next file that got its number. */
void plugin_file_close(PluginFile *file)
{
    void *remaining = NULL;
    if (file->library) {
        dlclose(file->library);
        remaining = dlopen(loader_path(file).text, RTLD_NOW | RTLD_NOLOAD);
    }
    if (!remaining && file->descriptor >= 0)
        close(file->descriptor);
    *file = (PluginFile){.descriptor = -1};
}

const GoptOperator *plugin_file_find(const PluginFile *file, const char *spelling)
{
    for (int i = 0; i < file->plugin->operator_count; i++) {
        const GoptOperator *entry = &file->plugin->operators[i];
        size_t length = strlen(entry->domain);
        if (strncmp(spelling, entry->domain, length) == 0 &&
            strncmp(spelling + length, "::", 2) == 0 &&
            strcmp(spelling + length + 2, entry->name) == 0)
            return entry;
    }
    return NULL;
}
