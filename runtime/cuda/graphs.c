/* Captures segments as graphs, and keeps the most recently used. A search needs no hash: segments
 * mostly differ in their first words, and the one that matches must be compared in full anyway. */
#include "runtime/cuda/graphs.h"

#include "runtime/status.h"

#include <stdlib.h>
#include <string.h>

static CudaLaunch describe_launch(uint64_t *command, const GpuDevice *device, void **parameters)
{
    const EngineGpuKernel *kernel = &device->tables->kernels[command[1]];
    for (uint64_t i = 0; i < command[3]; i++)
        parameters[i] = &command[COMMAND_WORDS + i];
    return (CudaLaunch){device->kernels[command[1]],
                        {(unsigned)command[2], 1, 1},
                        {(unsigned)kernel->threads, 1, 1},
                        (unsigned)kernel->shared_bytes,
                        parameters,
                        NULL};
}

static CudaResult issue_launch(uint64_t *command, const GpuDevice *device, CudaStream stream)
{
    void *parameters[GOPT_MAX_DEVICE_PARAMETERS];
    CudaLaunch launch = describe_launch(command, device, parameters);
    return device->cuda.launch_kernel(launch.function, launch.grid[0], 1, 1, launch.block[0], 1, 1,
                                      launch.shared_bytes, stream, parameters, NULL);
}

CudaResult segment_issue(Segment segment, const GpuDevice *device, CudaStream stream)
{
    CudaResult result = CUDA_OK;
    for (size_t at = 0; result == CUDA_OK && at < segment.count; at += COMMAND_WORDS) {
        uint64_t *command = &segment.words[at];
        if (command[0] == COMMAND_UPLOAD) {
            result = device->cuda.upload(command[1], cuda_pointer(command[2]), command[3], stream);
        } else if (command[0] == COMMAND_DOWNLOAD) {
            result =
                device->cuda.download(cuda_pointer(command[1]), command[2], command[3], stream);
        } else if (command[0] == COMMAND_MOVE) {
            result = device->cuda.move(command[1], command[2], command[3], stream);
        } else {
            result = issue_launch(command, device, stream);
            at += command[3];
        }
    }
    return result;
}

static CudaResult capture(Segment segment, const GpuDevice *device, CudaStream stream,
                          CudaGraphExec *executable)
{
    const CudaDriver *cuda = &device->cuda;
    CudaResult result = cuda->begin_capture(stream, CUDA_CAPTURE_THREAD_LOCAL);
    if (result != CUDA_OK)
        return result;
    result = segment_issue(segment, device, stream);
    /* A capture that has failed must still be ended, or the stream stays in it. */
    CudaGraph graph = NULL;
    CudaResult ended = cuda->end_capture(stream, &graph);
    if (result == CUDA_OK)
        result = ended;
    if (result == CUDA_OK)
        result = cuda->instantiate(executable, graph, 0);
    if (graph)
        cuda->destroy_graph(graph);
    return result;
}

#define FOR_LAUNCHES(at, segment)                                                                  \
    for (size_t at = 0; at < (segment).count; at += COMMAND_WORDS + (segment).words[at + 3])

/* A chain of nodes, which are kept so that they can be patched. */
static CudaResult build(CachedGraph *entry, const GpuDevice *device)
{
    const CudaDriver *cuda = &device->cuda;
    CudaResult result = cuda->create_graph(&entry->source, 0);
    CudaGraphNode *node = entry->nodes;
    FOR_LAUNCHES(at, entry->key) {
        void *parameters[GOPT_MAX_DEVICE_PARAMETERS];
        CudaLaunch launch = describe_launch(&entry->key.words[at], device, parameters);
        if (result == CUDA_OK)
            result = cuda->add_launch(node, entry->source, at ? node - 1 : NULL, at > 0, &launch);
        node++;
    }
    return result == CUDA_OK ? cuda->instantiate(&entry->graph, entry->source, 0) : result;
}

/* A launch of the graph that has yet to end is not affected. */
static GoptStatus patch(CachedGraph *entry, const GpuDevice *device, Segment segment)
{
    CudaGraphNode *node = entry->nodes;
    FOR_LAUNCHES(at, segment) {
        size_t bytes = (COMMAND_WORDS + segment.words[at + 3]) * sizeof *segment.words;
        if (memcmp(&entry->key.words[at], &segment.words[at], bytes) != 0) {
            void *parameters[GOPT_MAX_DEVICE_PARAMETERS];
            CudaLaunch launch = describe_launch(&segment.words[at], device, parameters);
            CudaResult result = device->cuda.patch_launch(entry->graph, *node, &launch);
            if (result != CUDA_OK)
                return cuda_check(&device->cuda, result, "update a CUDA graph");
            memcpy(&entry->key.words[at], &segment.words[at], bytes);
        }
        node++;
    }
    return GOPT_OK;
}

/* If the graph is still running, the driver frees it when it ends. */
static void drop(CachedGraph *entry, const GpuDevice *device)
{
    if (entry->graph)
        device->cuda.destroy_graph_exec(entry->graph);
    if (entry->source)
        device->cuda.destroy_graph(entry->source);
    free(entry->key.words);
    free((void *)entry->nodes);
}

static GoptStatus add_last(GraphCache *cache, const GpuDevice *device, CudaStream stream,
                           Segment segment)
{
    if (cache->count == MOST_GRAPHS)
        drop(&cache->entries[--cache->count], device);
    size_t bytes = segment.count * sizeof *segment.words;
    CachedGraph entry = {.key = {malloc(bytes), segment.count}};
    if (cache->patches)
        entry.nodes = (CudaGraphNode *)calloc(segment.count / COMMAND_WORDS, sizeof(CudaGraphNode));
    if (!entry.key.words || (cache->patches && !entry.nodes)) {
        drop(&entry, device);
        return status_out_of_memory();
    }
    memcpy(entry.key.words, segment.words, bytes);
    CudaResult result =
        cache->patches ? build(&entry, device) : capture(segment, device, stream, &entry.graph);
    if (result == CUDA_OK)
        cache->entries[cache->count++] = entry;
    else
        drop(&entry, device);
    return cuda_check(&device->cuda, result, "build a CUDA graph");
}

static bool keys_equal(const GraphCache *cache, Segment a, Segment b)
{
    if (a.count != b.count || !cache->patches)
        return a.count == b.count && memcmp(a.words, b.words, a.count * sizeof *a.words) == 0;
    FOR_LAUNCHES(at, a)
        if (a.words[at + 1] != b.words[at + 1])
            return false;
    return true;
}

GoptStatus graph_cache_get(GraphCache *cache, const GpuDevice *device, CudaStream stream,
                           Segment segment, CudaGraphExec *graph)
{
    int at = 0;
    while (at < cache->count && !keys_equal(cache, cache->entries[at].key, segment))
        at++;
    if (at == cache->count) {
        GoptStatus status = add_last(cache, device, stream, segment);
        if (status != GOPT_OK)
            return status;
        at = cache->count - 1;
    }
    CachedGraph found = cache->entries[at];
    memmove(&cache->entries[1], &cache->entries[0], (size_t)at * sizeof found);
    cache->entries[0] = found;
    *graph = found.graph;
    return cache->patches ? patch(&cache->entries[0], device, segment) : GOPT_OK;
}

void graph_cache_clear(GraphCache *cache, const GpuDevice *device)
{
    while (cache->count > 0)
        drop(&cache->entries[--cache->count], device);
}

/* New memory may get the old address, so every node is to be patched: no launch has 0 blocks. */
void graph_cache_forget_memory(GraphCache *cache, const GpuDevice *device)
{
    if (!cache->patches)
        graph_cache_clear(cache, device);
    for (int i = 0; i < cache->count; i++)
        FOR_LAUNCHES(at, cache->entries[i].key)
            cache->entries[i].key.words[at + 2] = 0;
}
