/* The shared readers, with gopt-run's messages. */
#include "runtime/run/sample.h"

#include "runtime/cli/report.h"

char *sample_find_file(const char *folder, const char *role, int index, const char *name)
{
    char *path = tensor_find_file(folder, role, index, name, ".npy");
    if (!path)
        report_error(folder, "there is no %s_%d.npy for %s '%s'", role, index, role, name);
    return path;
}

bool sample_read_file(const char *path, const char *role, const char *name, int32_t type,
                      NpyArray *array)
{
    ErrorText error;
    if (npy_read(path, array, &error) && npy_require_type(array, type, &error))
        return true;
    return report_error(path, "%s '%s': %s", role, name, error.text);
}
