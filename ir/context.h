/* The context owns all that is interned (strings, dimensions, types, attributes), so that equal
 * things are equal pointers; and with them the locations, constant data and op registry. One thread
 * uses a context at a time. */
#ifndef GOPT_IR_CONTEXT_H
#define GOPT_IR_CONTEXT_H

#include "ir/support/diag.h"
#include "ir/support/map.h"
#include "ir/support/vec.h"

typedef struct Cleanup {
    void (*run)(void *object);
    void *object;
} Cleanup;

typedef struct Context {
    Arena arena;
    Diag diag;
    Map strings, dims, types, attrs;
    Map ops_by_name;
    VEC(const struct Dialect *) dialects;
    VEC(Cleanup) cleanups;
    const char **plugins; /* the paths that its engines are opened with; NULL, or ends with that */
    int64_t next_index;   /* the number of the next fresh index symbol */
    int64_t next_size;    /* likewise, in the name of a size symbol */
    size_t given_bytes;   /* of all blobs but those that evaluation has made */
} Context;

/* Knows only the built-in operations, and drops diagnostics until it is given a handler. */
Context *context_create(void);
void context_destroy(Context *ctx);
/* Calls `run(object)` when the context is destroyed: to unmap a file, say. */
void context_defer(Context *ctx, void (*run)(void *object), void *object);

const char *intern(Context *ctx, const char *string);

#endif
