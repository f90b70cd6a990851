/* The contract between generated code and the runtime. The code is freestanding and has no writable
 * globals, so everything that it touches arrives through a GoptCall. */
#ifndef GOPT_RUNTIME_ABI_H
#define GOPT_RUNTIME_ABI_H

#include <stdint.h>

#define GOPT_ENTRY_NAME "gopt_entry"

enum {
    GOPT_MAX_RANK = 10,
    GOPT_MAX_SIZE = INT32_MAX, /* of a symbolic dimension */
    GOPT_LATE_SIZE = -1,       /* in a plan, a dimension that depends on data */
    GOPT_DRAW_COUNTERS = 2,
    GOPT_ALIGNMENT = 64,              /* of the arena, the weights and each buffer in them */
    GOPT_DEVICE_ALIGNMENT = 16,       /* the least; what the runtime allocates is aligned to 256 */
    GOPT_MAX_DEVICE_PARAMETERS = 512, /* of a GPU kernel */
};

typedef enum GoptPhase {
    /* Reads `sizes`, checks the guards, and writes `arena_bytes` and `output_shapes`. */
    GOPT_PHASE_PLAN,
    /* Computes the outputs. A plan with the same sizes must have succeeded. */
    GOPT_PHASE_RUN,
} GoptPhase;

/* Does the tasks [begin, end) of a kernel. Tasks are independent, and neighbours share data. */
typedef void GoptKernel(const void *arguments, int64_t begin, int64_t end);

/* Every field takes eight bytes, so that the back end addresses them by offsetof. */
typedef struct GoptCall {
    const void *weights;
    const int64_t *sizes;      /* the value of each of the engine's symbols */
    const void *const *inputs; /* dense, with their element type's alignment */
    void *const *outputs;      /* likewise; they overlap nothing */
    int64_t *output_shapes;    /* the dimensions of all outputs, end to end */
    void *arena;
    int64_t arena_bytes;
    /* Zero on entry. A failed guard or index check stores one more than the number of its message,
     * from any thread. The run then goes on within bounds, and its outputs mean nothing. */
    int64_t fault;
    /* Calls `kernel` on ranges that cover [0, tasks) once, and returns when all are done. A range
     * costs less for each task if it has `claim` or more. */
    void (*launch)(void *pool, GoptKernel *kernel, const void *arguments, int64_t tasks,
                   int64_t claim);
    void *pool;

    /* These are for engines with GPU code. Device addresses are passed as pointers, aligned to
     * GOPT_DEVICE_ALIGNMENT, and each input and output is on the side that the engine's table says.
     */
    const void *device_weights; /* the weights that the GPU reads, at the same offsets */
    void *device_arena;
    int64_t device_arena_bytes; /* written by the plan */
    void *device_fault;         /* as `fault`, for the GPU to store to */
    /* These two add to a queue, which need not start until it is waited for. The runtime waits once
     * more when the entry returns. `kernel` is a number in the engine's table of GPU kernels, which
     * has its threads and shared memory; each of its parameters takes eight bytes. They do
     * nothing unless `blocks` or `bytes` is positive. */
    void (*launch_on_device)(void *queue, int64_t kernel, int64_t blocks,
                             const uint64_t *parameters, int64_t parameter_count);
    void (*copy)(void *queue, void *to, const void *from, int64_t bytes, int64_t to_device);
    void (*wait)(void *queue);
    void *queue;

    /* The rest is for sizes that depend on data. The functions give NULL on failure, and the entry
     * must then return. A site is a number that the code chooses; its memory lasts until the site
     * is asked for again. */
    const int64_t *late_sizes; /* set by the entry, for its kernels */
    void *(*reserve)(void *session, int64_t site, int64_t bytes, int64_t on_device);
    /* Copies a piece to the site, after the first `count` of the same size, which it keeps. */
    void *(*append)(void *session, int64_t site, int64_t count, const void *piece, int64_t bytes,
                    int64_t on_device);
    /* For an output with a late size, once all of its shape is in `output_shapes`. */
    void *(*place_output)(void *session, int64_t output);
    void *session;

    /* Written before each launch: its place among the engine's labels, and the arithmetic of its
     * product, or 0. */
    int64_t label, flops;

    /* Random operators count on these, from run to run. The first starts anywhere, and the second
     * at 0. The GPU's copies lie just before `device_fault`. */
    uint64_t draws[GOPT_DRAW_COUNTERS];

    /* Decodes an image into a site on the host, as rows of red, green and blue bytes, and writes
     * its height and width to `sizes`. Both are 0 if the stream is no image. It fails as `reserve`
     * does. Only engines whose tables say `decodes_images` may call it. */
    void *(*decode_image)(void *session, int64_t site, const void *stream, int64_t bytes,
                          int64_t *sizes);

    /* Runs an operator from the engine's list of plugins, and fails as `reserve` does. `tensors`
     * are the inputs, the outputs and a workspace. Each has its data, type, rank and GOPT_MAX_RANK
     * sizes.
     */
    void *(*call_plugin)(void *session, int64_t number, const void *parameters, const void *tensors,
                         int64_t input_count, int64_t output_count, int64_t on_device);
} GoptCall;

typedef void GoptEntry(GoptCall *call, int32_t phase);

#endif
