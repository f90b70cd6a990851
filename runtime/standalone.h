/* Runs a model that `gopt -c` compiled: on the caller's thread and in the caller's arena, with no
 * library but for memcpy. gopt copies this file and abi.h into the model's header. */
#ifndef GOPT_RUNTIME_STANDALONE_H
#define GOPT_RUNTIME_STANDALONE_H

#include "runtime/abi.h"

#include <stddef.h>
#include <string.h>

typedef struct GoptModelOutput {
    int rank, element_bytes;
} GoptModelOutput;

typedef struct GoptModel {
    GoptEntry *entry;
    const void *weights;
    const char *const *faults;
    const GoptModelOutput *outputs;
    int size_count, site_count;
} GoptModel;

/* The model's header lists its sizes, inputs and outputs. Tensors are dense, and overlap nothing.
 */
typedef struct GoptRequest {
    const int64_t *sizes; /* may be NULL if there are none */
    const void *const *inputs;
    /* An output whose size depends on data is put in the arena, and the run sets its pointer. */
    void **outputs;
    int64_t *output_shapes; /* receives the dimensions of all outputs, end to end */
    void *arena;            /* aligned to GOPT_ALIGNMENT */
    size_t arena_bytes;
    uint32_t run; /* which random numbers are drawn: equal runs give equal ones */
} GoptRequest;

/* What follows, up to gopt_model_plan, is private. */

typedef struct GoptSite {
    char *data;
    size_t bytes;
} GoptSite;

/* After the planned part of the arena come the sites, and then their memory. */
typedef struct GoptRun {
    const GoptModel *model;
    const GoptRequest *request;
    GoptSite *sites;
    size_t used;
    int exhausted;
} GoptRun;

static inline size_t gopt_aligned(size_t bytes)
{
    return (bytes + GOPT_ALIGNMENT - 1) / GOPT_ALIGNMENT * GOPT_ALIGNMENT;
}

static inline char *gopt_take(GoptRun *run, size_t bytes)
{
    size_t start = gopt_aligned(run->used), end = run->request->arena_bytes;
    run->exhausted = start > end || bytes > end - start;
    run->used = start + bytes;
    return run->exhausted ? NULL : (char *)run->request->arena + start;
}

static inline char *gopt_grow(GoptRun *run, int64_t number, size_t bytes, size_t kept)
{
    GoptSite *site = &run->sites[number];
    if (site->data && bytes <= site->bytes)
        return site->data;
    site->bytes = bytes > 2 * site->bytes ? bytes : 2 * site->bytes;
    char *data = gopt_take(run, site->bytes);
    if (data && site->data)
        memcpy(data, site->data, kept);
    return site->data = data;
}

static inline void *gopt_reserve(void *run, int64_t site, int64_t bytes, int64_t on_device)
{
    (void)on_device;
    return gopt_grow((GoptRun *)run, site, (size_t)bytes, 0);
}

static inline void *gopt_append(void *run, int64_t site, int64_t count, const void *piece,
                                int64_t bytes, int64_t on_device)
{
    (void)on_device;
    size_t offset = (size_t)count * (size_t)bytes;
    char *stack = gopt_grow((GoptRun *)run, site, offset + (size_t)bytes, offset);
    if (stack)
        memcpy(stack + offset, piece, (size_t)bytes);
    return stack;
}

static inline void *gopt_place_output(void *context, int64_t number)
{
    GoptRun *run = (GoptRun *)context;
    const GoptModelOutput *outputs = run->model->outputs;
    const int64_t *shape = run->request->output_shapes;
    for (int64_t i = 0; i < number; i++)
        shape += outputs[i].rank;
    size_t bytes = (size_t)outputs[number].element_bytes;
    for (int d = 0; d < outputs[number].rank; d++)
        if (__builtin_mul_overflow(bytes, shape[d], &bytes))
            bytes = SIZE_MAX;
    return run->request->outputs[number] = gopt_take(run, bytes);
}

static inline void gopt_launch(void *pool, GoptKernel *kernel, const void *arguments, int64_t tasks,
                               int64_t claim)
{
    (void)pool;
    (void)claim;
    kernel(arguments, 0, tasks);
}

static inline const char *gopt_enter(const GoptModel *model, GoptCall *call, GoptPhase phase)
{
    model->entry(call, phase);
    return call->fault ? model->faults[call->fault - 1] : NULL;
}

/* Both functions return NULL, or a message that says what is wrong.
 *
 * This one gives the shapes of the outputs and the bytes that the arena needs. A model that has
 * branches, loops or sizes that depend on data needs more, by an amount that only a run shows. */
static inline const char *gopt_model_plan(const GoptModel *model, const int64_t *sizes,
                                          int64_t *output_shapes, size_t *arena_bytes)
{
    for (int i = 0; i < model->size_count; i++)
        if (!sizes || sizes[i] < 0 || sizes[i] > GOPT_MAX_SIZE)
            return "a size is missing, negative, or 2^31 or more";
    GoptCall call;
    memset(&call, 0, sizeof call);
    call.sizes = sizes;
    call.output_shapes = output_shapes;
    const char *fault = gopt_enter(model, &call, GOPT_PHASE_PLAN);
    *arena_bytes = gopt_aligned((size_t)call.arena_bytes) + model->site_count * sizeof(GoptSite);
    return fault;
}

static inline const char *gopt_model_run(const GoptModel *model, const GoptRequest *request)
{
    static const char too_small[] = "the arena is too small";
    GoptRun run = {model, request, NULL, 0, 0};
    const char *fault = gopt_model_plan(model, request->sizes, request->output_shapes, &run.used);
    if (fault || run.used > request->arena_bytes)
        return fault ? fault : too_small;
    if ((uintptr_t)request->arena % GOPT_ALIGNMENT != 0)
        return "the arena is not aligned to 64 bytes";
    if (model->site_count) {
        run.sites = (GoptSite *)((char *)request->arena + run.used) - model->site_count;
        memset(run.sites, 0, model->site_count * sizeof(GoptSite));
    }
    GoptCall call;
    memset(&call, 0, sizeof call);
    call.weights = model->weights;
    call.sizes = request->sizes;
    call.inputs = request->inputs;
    call.outputs = request->outputs;
    call.output_shapes = request->output_shapes;
    call.arena = request->arena;
    call.launch = gopt_launch;
    call.reserve = gopt_reserve;
    call.append = gopt_append;
    call.place_output = gopt_place_output;
    call.session = &run;
    for (int i = 0; i < GOPT_DRAW_COUNTERS; i++)
        call.draws[i] = (uint64_t)request->run << 32;
    fault = gopt_enter(model, &call, GOPT_PHASE_RUN);
    return run.exhausted ? too_small : fault;
}

#endif
