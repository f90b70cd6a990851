/* Finds functions by name. */
#include "runtime/library.h"

#include <dlfcn.h>
#include <string.h>

void *library_open(const char *name)
{
    return dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
}

const char *library_find(void *library, const LibraryFunction *functions, void *pointers)
{
    const char *missing = NULL;
    for (const LibraryFunction *row = functions; row->name; row++) {
        void *function = dlsym(library, row->name);
        memcpy((char *)pointers + row->offset, &function, sizeof function);
        if (!function && !missing)
            missing = row->name;
    }
    return missing;
}
