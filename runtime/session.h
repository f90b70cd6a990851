/* A session's state, which session.c shares with the part that faces the GPU. */
#ifndef GOPT_RUNTIME_SESSION_H
#define GOPT_RUNTIME_SESSION_H

#include "runtime/buffer.h"
#include "runtime/engine.h"
#include "runtime/observe.h"
#include "runtime/pool.h"
#include "runtime/sites.h"
#include "runtime/sizes.h"

typedef struct SessionOutput {
    const int64_t *shape; /* within the session's `output_shapes` */
    size_t bytes;
    SessionBuffer own;
    SessionBuffer borrowed; /* the caller's memory, if `data` is not NULL */
    bool is_on_device;      /* `borrowed` is */
    bool is_late;           /* its shape depends on data, so the run places it */
} SessionOutput;

typedef struct GpuSession GpuSession;

struct GoptSession {
    GoptEngine *engine;
    const EngineTables *tables;
    ThreadPool *pool;
    int threads;
    GpuSession *gpu; /* NULL unless the engine needs one */

    InputShape *input_shapes;
    bool *input_is_on_device; /* whether the caller gave a device pointer */
    SessionOutput *outputs;
    SessionBuffer arena;
    Sites sites;
    SessionState *states; /* ends with one that is zeroed */
    bool holds_state;
    void **plugin_contexts; /* one for each of the engine's operators */
    GoptStatus failure;     /* of what the running code has asked for */

    Observation observation;

    GoptCall call;
    /* The arrays that `call` points to. With a GPU, the tensors are as the caller sees them. */
    int64_t *sizes;
    const void **input_data;
    void **output_data;
    int64_t *output_shapes;

    bool shapes_changed; /* since the last plan */
    bool has_plan;
    bool has_memory;
    bool has_results;
};

#endif
