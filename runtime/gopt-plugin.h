/* Custom operators. A plugin is a shared library that exports one GoptPlugin, named gopt_plugin,
 * and links nothing of gopt's. `gopt -plugin` calls its shape functions, and the runtime its
 * kernels.
 *
 * Each function returns NULL for success, or else a message, which is copied at once. Sessions call
 * kernels from many threads at a time. */
#ifndef GOPT_PLUGIN_H
#define GOPT_PLUGIN_H

#include "gopt-runtime.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { GOPT_PLUGIN_VERSION = 1, GOPT_PLUGIN_MAX_RANK = 10, GOPT_PLUGIN_PARAMETER_BYTES = 1024 };

/* Compiling */

/* A number, or an expression over the model's dynamic sizes. */
typedef const struct GoptSizeNode *GoptSize;

typedef struct GoptShape {
    GoptType type;
    int rank;
    GoptSize sizes[GOPT_PLUGIN_MAX_RANK];
} GoptShape;

/* A single value is a list of one. Integers are given as floats too. What does not apply is NULL.
 */
typedef struct GoptAttribute {
    int count; /* 0 if the node has no such attribute, or it is a tensor or a graph */
    const int64_t *ints;
    const double *floats;
    const char *const *strings;
} GoptAttribute;

typedef enum GoptArithmetic {
    GOPT_SIZE_ADD,
    GOPT_SIZE_SUBTRACT,
    GOPT_SIZE_MULTIPLY,
    GOPT_SIZE_DIVIDE, /* rounds down; the divisor is required to be positive */
    GOPT_SIZE_MIN,
    GOPT_SIZE_MAX,
} GoptArithmetic;

typedef enum GoptRelation { GOPT_SIZE_EQUAL, GOPT_SIZE_AT_MOST } GoptRelation;

/* A node of the model. An input that it omits is an empty GOPT_UINT8 of rank 1. */
typedef struct GoptNode GoptNode;
struct GoptNode {
    int input_count, output_count;
    const GoptShape *inputs;

    /* For the shape function to fill in. All start as zeros. */
    GoptShape *outputs;
    void *parameters; /* GOPT_PLUGIN_PARAMETER_BYTES for the kernel; they hold no pointers */
    GoptSize workspace_bytes;

    GoptAttribute (*attribute)(GoptNode *node, const char *name);
    GoptSize (*number)(GoptNode *node, int64_t value);
    GoptSize (*combine)(GoptNode *node, GoptSize a, GoptArithmetic operation, GoptSize b);
    /* The size's value, or GOPT_DYNAMIC. */
    int64_t (*value)(GoptSize size);
    /* An error now if it cannot hold. If that is not yet known, the engine checks it as it runs. */
    void (*require)(GoptNode *node, GoptSize a, GoptRelation relation, GoptSize b,
                    const char *message);
};

/* Running */

/* Dense, and aligned for its type. Any size may be 0. */
typedef struct GoptTensor {
    void *data;
    int64_t type, rank; /* the type is a GoptType */
    int64_t shape[GOPT_PLUGIN_MAX_RANK];
} GoptTensor;

typedef void GoptTasks(const void *arguments, int64_t begin, int64_t end);

typedef struct GoptKernelCall {
    int input_count, output_count;
    const GoptTensor *inputs; /* read only */
    const GoptTensor *outputs;
    const void *parameters;
    void *workspace; /* on the side of the tensors */
    /* A pointer that the session keeps for this operator, for a handle, say. It starts as NULL. */
    void **context;

    /* For `run`: calls `tasks` on the session's threads, on ranges that cover [0, count) once, and
     * mostly have at least `grain`. Pass it `pool`. A call from within a task stays on that thread.
     */
    void (*parallel)(void *pool, GoptTasks *tasks, const void *arguments, int64_t count,
                     int64_t grain);
    void *pool;
    void *stream; /* for `launch`: a CUstream or cudaStream_t, whose context is current */
} GoptKernelCall;

typedef struct GoptOperator {
    const char *domain, *name;
    /* It may be called many times for a node, and must give the same answer. */
    const char *(*shape)(GoptNode *node);
    const char *(*run)(const GoptKernelCall *call);
    /* Optional. Puts the work on the stream, with tensors on the GPU, and need not wait for it. */
    const char *(*launch)(const GoptKernelCall *call);
    /* Optional. Is given a `context` that is not NULL, when its session ends. */
    void (*release)(void *context);
} GoptOperator;

typedef struct GoptPlugin {
    int version; /* GOPT_PLUGIN_VERSION */
    int operator_count;
    const GoptOperator *operators;
} GoptPlugin;

__attribute__((visibility("default"))) extern const GoptPlugin gopt_plugin;

#ifdef __cplusplus
}
#endif

#endif
