/* Tensors that the caller holds on the host, and the engine wants on the device, are staged. They
 * lie in pinned memory and in its twin on the device in one order:
 *
 *     inputs | the counters of draws, the fault word | outputs
 *
 * So one copy takes the inputs up and clears the word, and it comes back with the outputs. */
#include "runtime/cuda/request.h"

#include "runtime/cuda/queue.h"
#include "runtime/status.h"

#include <stdlib.h>
#include <string.h>

/* Whole cache lines keep a tensor's accesses from touching more of them than they need. */
enum { STAGING_ALIGNMENT = 128, FAULT_BYTES = sizeof(int64_t) };

struct GpuSession {
    GpuQueue queue; /* first, so that the call's `queue` also points to the whole */
    GoptSession *session;
    SessionBuffer arena, twin; /* on the device */
    size_t inputs_end, fault_offset, staged_bytes;
    size_t *input_offsets, *output_offsets;
    SessionBuffer *late_outputs; /* on the device */
    /* The arrays that the call points to. */
    const void **inputs;
    void **outputs;
};

static void wait_for_engine(void *queue);

/* Memory */

static void release(GpuSession *gpu, SessionBuffer *buffer, bool on_device)
{
    const CudaDriver *cuda = &gpu->queue.device->cuda;
    if (buffer->data && on_device)
        cuda->free((uintptr_t)buffer->data);
    else if (buffer->data)
        cuda->free_pinned(buffer->data);
    *buffer = (SessionBuffer){0};
}

static GoptStatus allocate(const GpuDevice *device, SessionBuffer *buffer, size_t bytes,
                           bool on_device, const char *purpose)
{
    GoptStatus status;
    void *data = NULL;
    if (on_device) {
        CudaAddress address = 0;
        status = gpu_device_allocate(device, bytes, purpose, &address);
        data = cuda_pointer(address);
    } else {
        status = cuda_check(&device->cuda, device->cuda.allocate_pinned(&data, bytes),
                            "pin memory on the host");
    }
    if (status == GOPT_OK)
        *buffer = (SessionBuffer){data, bytes};
    return status;
}

/* Like session_buffer_reserve. Graphs that point into the old memory go with it. */
static GoptStatus reserve(GpuSession *gpu, SessionBuffer *buffer, size_t bytes, bool on_device,
                          const char *purpose)
{
    if (bytes <= buffer->capacity)
        return GOPT_OK;
    const GpuDevice *device = gpu->queue.device;
    size_t ample = session_buffer_grown(buffer, bytes);
    graph_cache_forget_memory(&gpu->queue.graphs, device);
    release(gpu, buffer, on_device);
    if (ample > bytes && allocate(device, buffer, ample, on_device, purpose) == GOPT_OK)
        return GOPT_OK;
    return allocate(device, buffer, bytes, on_device, purpose);
}

/* Creating */

GoptStatus gpu_session_create(GoptSession *session, int ordinal, void *stream)
{
    GoptEngine *engine = session->engine;
    const GpuDevice *device = NULL;
    GoptStatus status = gpu_devices_get(&engine->gpus, &engine->file, ordinal, &device);
    if (status != GOPT_OK)
        return status;
    GpuSession *gpu = session->gpu = calloc(1, sizeof *gpu);
    if (!gpu)
        return status_out_of_memory();
    gpu->queue.device = device;
    size_t inputs = (size_t)session->tables->input_count + 1;
    size_t outputs = (size_t)session->tables->output_count + 1;
    gpu->input_offsets = calloc(inputs, sizeof(size_t));
    gpu->output_offsets = calloc(outputs, sizeof(size_t));
    gpu->inputs = calloc(inputs, sizeof(void *));
    gpu->outputs = calloc(outputs, sizeof(void *));
    gpu->late_outputs = calloc(outputs, sizeof(SessionBuffer));
    if (!gpu->late_outputs || !gpu->input_offsets || !gpu->output_offsets || !gpu->inputs ||
        !gpu->outputs)
        return status_out_of_memory();

    gpu->session = session;
    GoptCall *call = &session->call;
    call->inputs = gpu->inputs;
    call->outputs = gpu->outputs;
    call->device_weights = cuda_pointer(device->weights);
    call->launch_on_device = gpu_queue_launch;
    call->copy = gpu_queue_copy;
    call->wait = wait_for_engine;
    call->queue = &gpu->queue;

    status = gpu_device_enter(device);
    if (status != GOPT_OK)
        return status;
    status = gpu_queue_open(&gpu->queue, device, stream);
    gpu_device_leave(device);
    return status;
}

void gpu_session_destroy(GoptSession *session)
{
    GpuSession *gpu = session->gpu;
    if (!gpu)
        return;
    const GpuDevice *device = gpu->queue.device;
    bool has_entered = device->cuda.push_context(device->context) == CUDA_OK;
    gpu_queue_close(&gpu->queue);
    release(gpu, &gpu->arena, true);
    release(gpu, &gpu->twin, true);
    for (size_t i = 0; i < session->sites.count; i++)
        if (session->sites.at[i].on_device)
            release(gpu, &session->sites.at[i].buffer, true);
    for (int i = 0; gpu->late_outputs && i < session->tables->output_count; i++)
        release(gpu, &gpu->late_outputs[i], true);
    for (int i = 0; i < PINNED_COUNT; i++)
        release(gpu, &gpu->queue.pinned[i], false);
    if (has_entered)
        gpu_device_leave(device);
    free(gpu->input_offsets);
    free(gpu->output_offsets);
    free(gpu->late_outputs);
    free(gpu->inputs);
    free(gpu->outputs);
    free(gpu);
}

SessionBuffer gpu_session_staging(const GpuSession *gpu)
{
    return gpu->queue.pinned[PINNED_STAGING];
}

/* Placing */

static bool input_is_staged(const GoptSession *session, int index)
{
    return session->tables->inputs[index].on_device && !session->input_is_on_device[index];
}

static bool output_comes_back(const GoptSession *session, int index)
{
    return session->tables->outputs[index].on_device && !session->outputs[index].is_on_device;
}

static bool output_is_staged(const GoptSession *session, int index)
{
    return output_comes_back(session, index) && !session->outputs[index].is_late;
}

/* Returns the offset of `bytes` more. The end sticks at a size that no allocation can have. */
static size_t append(size_t *end, size_t bytes)
{
    const size_t most = INT64_MAX / 2;
    size_t offset = *end + -*end % STAGING_ALIGNMENT;
    *end = offset > most || bytes > most - offset ? most : offset + bytes;
    return offset;
}

static void lay_out(const GoptSession *session)
{
    GpuSession *gpu = session->gpu;
    size_t end = 0;
    for (int i = 0; i < session->tables->input_count; i++)
        if (input_is_staged(session, i))
            gpu->input_offsets[i] = append(&end, session->input_shapes[i].bytes);
    gpu->inputs_end = end;
    gpu->fault_offset = append(&end, STAGING_ALIGNMENT) + STAGING_ALIGNMENT - FAULT_BYTES;
    for (int i = 0; i < session->tables->output_count; i++)
        if (output_is_staged(session, i))
            gpu->output_offsets[i] = append(&end, session->outputs[i].bytes);
    gpu->staged_bytes = end;
}

static GoptStatus reserve_all(GoptSession *session)
{
    GpuSession *gpu = session->gpu;
    SessionBuffer *pinned = gpu->queue.pinned;
    const GoptCall *call = &session->call;
    GoptStatus status = reserve(gpu, &gpu->twin, gpu->staged_bytes, true, "inputs and outputs");
    if (status == GOPT_OK)
        status = reserve(gpu, &gpu->arena, (size_t)call->device_arena_bytes, true, "activations");
    if (status == GOPT_OK)
        status = reserve(gpu, &pinned[PINNED_STAGING], gpu->staged_bytes, false, NULL);
    if (status == GOPT_OK && session->tables->gpu.copies)
        status = reserve(gpu, &pinned[PINNED_ARENA], (size_t)call->arena_bytes, false, NULL);
    return status;
}

GoptStatus gpu_session_find_memory(GoptSession *session)
{
    GpuSession *gpu = session->gpu;
    lay_out(session);
    GoptStatus status = gpu_device_enter(gpu->queue.device);
    if (status != GOPT_OK)
        return status;
    status = reserve_all(session);
    gpu_device_leave(gpu->queue.device);
    if (status != GOPT_OK)
        return status;

    session->call.arena = gpu->queue.pinned[PINNED_ARENA].data;
    session->call.device_arena = gpu->arena.data;
    session->call.device_fault = (char *)gpu->twin.data + gpu->fault_offset;
    for (int i = 0; i < session->tables->output_count; i++)
        if (output_is_staged(session, i))
            session->output_data[i] =
                (char *)gpu_session_staging(gpu).data + gpu->output_offsets[i];
    return GOPT_OK;
}

/* States */

GoptStatus gpu_session_allocate(GpuSession *gpu, SessionBuffer *buffer, size_t bytes)
{
    GoptStatus status = gpu_device_enter(gpu->queue.device);
    if (status != GOPT_OK)
        return status;
    status = allocate(gpu->queue.device, buffer, bytes, true, "state");
    gpu_device_leave(gpu->queue.device);
    return status;
}

void gpu_session_free(GpuSession *gpu, SessionBuffer *buffer)
{
    const GpuDevice *device = gpu->queue.device;
    if (!buffer->data || device->cuda.push_context(device->context) != CUDA_OK)
        return;
    graph_cache_forget_memory(&gpu->queue.graphs, device);
    release(gpu, buffer, true);
    gpu_device_leave(device);
}

GoptStatus gpu_session_transfer(GpuSession *gpu, CommandKind kind, void *to, const void *from,
                                size_t bytes)
{
    const GpuDevice *device = gpu->queue.device;
    GoptStatus status = gpu_device_enter(device);
    if (status != GOPT_OK)
        return status;
    uint64_t command[COMMAND_WORDS] = {kind, (uintptr_t)to, (uintptr_t)from, bytes};
    CudaResult result = segment_issue((Segment){command, COMMAND_WORDS}, device, gpu->queue.stream);
    if (result == CUDA_OK)
        result = device->cuda.synchronize(gpu->queue.stream);
    gpu_device_leave(device);
    return cuda_check(&device->cuda, result, "copy a state");
}

void gpu_session_expect_growth(GpuSession *gpu)
{
    gpu->queue.graphs.patches = true;
}

/* Plugins */

void gpu_session_call_inside(GpuSession *gpu, void (*function)(void *), void *argument)
{
    const GpuDevice *device = gpu->queue.device;
    bool has_entered = device->cuda.push_context(device->context) == CUDA_OK;
    function(argument);
    if (has_entered)
        gpu_device_leave(device);
}

GoptStatus gpu_session_lend_stream(GpuSession *gpu, void **stream)
{
    gpu_queue_submit(&gpu->queue);
    gpu->queue.is_busy = true;
    *stream = gpu->queue.stream;
    return gpu->queue.status;
}

/* Sizes that depend on data */

GoptStatus gpu_session_wait(GpuSession *gpu)
{
    gpu_queue_wait(&gpu->queue);
    return gpu->queue.status;
}

void gpu_session_move(GpuSession *gpu, void *to, const void *from, size_t bytes)
{
    gpu_queue_move(&gpu->queue, to, from, bytes);
}

GoptStatus gpu_session_grow(GpuSession *gpu, SessionBuffer *buffer, size_t bytes, size_t kept)
{
    SessionBuffer grown = {0};
    GoptStatus status = allocate(gpu->queue.device, &grown, bytes, true, "activations");
    if (status != GOPT_OK)
        return status;
    gpu_session_move(gpu, grown.data, buffer->data, kept);
    status = gpu_session_wait(gpu);
    if (buffer->data)
        graph_cache_forget_memory(&gpu->queue.graphs, gpu->queue.device);
    release(gpu, buffer, true);
    *buffer = grown;
    return status;
}

GoptStatus gpu_session_place_late_output(GoptSession *session, int index, void **data)
{
    if (!output_comes_back(session, index))
        return GOPT_OK;
    SessionBuffer *buffer = &session->gpu->late_outputs[index];
    size_t bytes = session->outputs[index].bytes;
    GoptStatus status = GOPT_OK;
    if (!buffer->data || bytes > buffer->capacity)
        status = gpu_session_grow(session->gpu, buffer, session_buffer_grown(buffer, bytes), 0);
    *data = buffer->data;
    return status;
}

/* Running */

/* The GPU's counters do not come back. The host's skip further than any run can count. */
static void send_draws(GoptCall *call, char *fault_word)
{
    memcpy(fault_word - sizeof call->draws, call->draws, sizeof call->draws);
    for (int i = 0; i < GOPT_DRAW_COUNTERS; i++)
        call->draws[i] += UINT64_C(1) << 32;
}

static void send_inputs(GoptSession *session)
{
    GpuSession *gpu = session->gpu;
    char *staging = gpu_session_staging(gpu).data, *twin = gpu->twin.data;
    for (int i = 0; i < session->tables->input_count; i++) {
        gpu->inputs[i] = session->input_data[i];
        if (!input_is_staged(session, i))
            continue;
        size_t offset = gpu->input_offsets[i];
        memcpy(staging + offset, session->input_data[i], session->input_shapes[i].bytes);
        gpu->inputs[i] = twin + offset;
    }
    for (int i = 0; i < session->tables->output_count; i++)
        gpu->outputs[i] =
            output_is_staged(session, i) ? twin + gpu->output_offsets[i] : session->output_data[i];

    send_draws(&session->call, staging + gpu->fault_offset);
    memset(staging + gpu->fault_offset, 0, FAULT_BYTES);
    size_t bytes = session->tables->gpu.checks ? gpu->fault_offset + FAULT_BYTES : gpu->inputs_end;
    gpu_queue_copy(&gpu->queue, twin, staging, (int64_t)bytes, true);
}

static void download(GpuSession *gpu, size_t start, size_t end)
{
    gpu_queue_copy(&gpu->queue, (char *)gpu_session_staging(gpu).data + start,
                   (char *)gpu->twin.data + start, (int64_t)(end - start), false);
}

/* What comes back may decide a size or end a loop, which it must not do after a fault. Any code
 * but 0 stops the engine, and a failed queue's status hides it. */
static void wait_for_engine(void *queue)
{
    GpuSession *gpu = queue;
    GoptCall *call = &gpu->session->call;
    bool may_steer = call->late_sizes && !call->fault;
    bool asks = may_steer && gpu->session->tables->gpu.checks;
    if (asks)
        download(gpu, gpu->fault_offset, gpu->fault_offset + FAULT_BYTES);
    if (gpu_session_wait(gpu) != GOPT_OK && may_steer)
        call->fault = 1;
    else if (asks)
        memcpy(&call->fault, (char *)gpu_session_staging(gpu).data + gpu->fault_offset,
               FAULT_BYTES);
}

/* Neighbours share a copy unless there is padding between them, which nothing has written. */
static void download_outputs(const GoptSession *session)
{
    GpuSession *gpu = session->gpu;
    size_t end = gpu->fault_offset + FAULT_BYTES;
    size_t start = session->tables->gpu.checks ? gpu->fault_offset : end;
    for (int i = 0; i < session->tables->output_count; i++) {
        if (!output_is_staged(session, i))
            continue;
        if (gpu->output_offsets[i] != end) {
            download(gpu, start, end);
            start = gpu->output_offsets[i];
        }
        end = gpu->output_offsets[i] + session->outputs[i].bytes;
    }
    download(gpu, start, end);
}

static void receive_outputs(GoptSession *session)
{
    GpuSession *gpu = session->gpu;
    const char *staging = gpu_session_staging(gpu).data;
    bool stopped = session->call.fault || session->failure != GOPT_OK;
    if (!stopped)
        download_outputs(session);
    for (int i = 0; !stopped && i < session->tables->output_count; i++)
        if (session->outputs[i].is_late && output_comes_back(session, i))
            gpu_queue_copy(&gpu->queue, session->output_data[i], gpu->late_outputs[i].data,
                           (int64_t)session->outputs[i].bytes, false);
    if (gpu_session_wait(gpu) != GOPT_OK || stopped)
        return;

    memcpy(&session->call.fault, staging + gpu->fault_offset, FAULT_BYTES);
    for (int i = 0; i < session->tables->output_count; i++) {
        const SessionOutput *output = &session->outputs[i];
        if (output_is_staged(session, i) && output->borrowed.data)
            memcpy(output->borrowed.data, staging + gpu->output_offsets[i], output->bytes);
    }
}

GoptStatus gpu_session_run(GoptSession *session)
{
    GpuQueue *queue = &session->gpu->queue;
    queue->status = gpu_device_enter(queue->device);
    if (queue->status != GOPT_OK)
        return queue->status;
    send_inputs(session);
    session->engine->code.entry(&session->call, GOPT_PHASE_RUN);
    receive_outputs(session);
    gpu_device_leave(queue->device);
    return queue->status;
}
