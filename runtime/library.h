/* Libraries that only some engines need. They are opened when one does, so that the runtime links
 * nothing but the C library. */
#ifndef GOPT_RUNTIME_LIBRARY_H
#define GOPT_RUNTIME_LIBRARY_H

#include <stddef.h>

/* A function, and the place of its pointer in a structure. A list ends with a NULL name. */
typedef struct LibraryFunction {
    const char *name;
    size_t offset;
} LibraryFunction;

/* As dlopen. The code stays after dlclose, since it may have started threads or set handlers. */
void *library_open(const char *name);
/* Fills in `pointers`, and returns the name of a function that is missing, or NULL. */
const char *library_find(void *library, const LibraryFunction *functions, void *pointers);

#endif
