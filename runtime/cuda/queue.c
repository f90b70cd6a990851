/* Records commands, and submits them a segment at a time. */
#include "runtime/cuda/queue.h"

#include "runtime/status.h"

#include <stdlib.h>
#include <string.h>

GoptStatus gpu_queue_open(GpuQueue *queue, const GpuDevice *device, CudaStream stream)
{
    CudaStream own = NULL;
    CudaResult result = device->cuda.create_stream(&own, CUDA_STREAM_NON_BLOCKING);
    *queue = (GpuQueue){device, result == CUDA_OK ? own : NULL, .stream = stream ? stream : own};
    return cuda_check(&device->cuda, result, "create a CUDA stream");
}

void gpu_queue_close(GpuQueue *queue)
{
    graph_cache_clear(&queue->graphs, queue->device);
    if (queue->own_stream)
        queue->device->cuda.destroy_stream(queue->own_stream);
    free(queue->recorded.words);
}

static void record(GpuQueue *queue, const uint64_t *words, size_t count)
{
    Segment *recorded = &queue->recorded;
    if (queue->status != GOPT_OK || count == 0)
        return;
    if (recorded->count + count > queue->capacity) {
        size_t capacity = 2 * (recorded->count + count);
        uint64_t *grown = reallocarray(recorded->words, capacity, sizeof *grown);
        if (!grown) {
            queue->status = status_out_of_memory();
            return;
        }
        recorded->words = grown;
        queue->capacity = capacity;
    }
    memcpy(recorded->words + recorded->count, words, count * sizeof *words);
    recorded->count += count;
}

static void check(GpuQueue *queue, CudaResult result, const char *action)
{
    if (queue->status == GOPT_OK)
        queue->status = cuda_check(&queue->device->cuda, result, action);
}

void gpu_queue_submit(GpuQueue *queue)
{
    Segment segment = queue->recorded;
    queue->recorded.count = 0;
    if (queue->status != GOPT_OK || segment.count == 0)
        return;
    CudaGraphExec graph = NULL;
    queue->status =
        graph_cache_get(&queue->graphs, queue->device, queue->own_stream, segment, &graph);
    if (queue->status != GOPT_OK)
        return;
    queue->is_busy = true;
    check(queue, queue->device->cuda.launch_graph(graph, queue->stream), "run on the GPU");
}

void gpu_queue_launch(void *queue, int64_t kernel, int64_t blocks, const uint64_t *parameters,
                      int64_t parameter_count)
{
    if (blocks <= 0)
        return;
    uint64_t command[COMMAND_WORDS] = {COMMAND_LAUNCH, (uint64_t)kernel, (uint64_t)blocks,
                                       (uint64_t)parameter_count};
    record(queue, command, COMMAND_WORDS);
    record(queue, parameters, (size_t)parameter_count);
}

static bool is_pinned(const GpuQueue *queue, const void *place)
{
    for (int i = 0; i < PINNED_COUNT; i++)
        if ((uintptr_t)place - (uintptr_t)queue->pinned[i].data < queue->pinned[i].capacity)
            return true;
    return false;
}

/* A copy of pageable memory, such as the caller's, goes between graphs. So does any copy if those
 * are patched. */
static void copy_directly(GpuQueue *queue, Segment copy)
{
    gpu_queue_submit(queue);
    if (queue->status != GOPT_OK)
        return;
    queue->is_busy = true;
    check(queue, segment_issue(copy, queue->device, queue->stream), "copy to or from the GPU");
}

void gpu_queue_copy(void *queue, void *to, const void *from, int64_t bytes, int64_t to_device)
{
    if (bytes <= 0)
        return;
    uint64_t command[COMMAND_WORDS] = {to_device ? COMMAND_UPLOAD : COMMAND_DOWNLOAD, (uintptr_t)to,
                                       (uintptr_t)from, (uint64_t)bytes};
    if (is_pinned(queue, to_device ? from : to) && !((GpuQueue *)queue)->graphs.patches)
        record(queue, command, COMMAND_WORDS);
    else
        copy_directly(queue, (Segment){command, COMMAND_WORDS});
}

void gpu_queue_move(GpuQueue *queue, void *to, const void *from, size_t bytes)
{
    uint64_t command[COMMAND_WORDS] = {COMMAND_MOVE, (uintptr_t)to, (uintptr_t)from, bytes};
    if (bytes && queue->graphs.patches)
        copy_directly(queue, (Segment){command, COMMAND_WORDS});
    else if (bytes)
        record(queue, command, COMMAND_WORDS);
}

void gpu_queue_wait(void *queue)
{
    GpuQueue *self = queue;
    gpu_queue_submit(self);
    if (self->is_busy)
        check(self, self->device->cuda.synchronize(self->stream), "run on the GPU");
    self->is_busy = false;
}
