/* A bounded cache of CUDA graphs. Launching a graph costs about as much as launching one kernel,
 * but a graph has every scalar and pointer built in, so all of them are its key.
 *
 * With a state that grows, no key would recur. So a cache can instead patch: its segments hold only
 * launches, their kernels alone are the key, and the rest is written into the graph's nodes. */
#ifndef GOPT_RUNTIME_CUDA_GRAPHS_H
#define GOPT_RUNTIME_CUDA_GRAPHS_H

#include "runtime/cuda/device.h"

enum { MOST_GRAPHS = 64 };

typedef enum CommandKind {
    COMMAND_LAUNCH,
    COMMAND_UPLOAD,
    COMMAND_DOWNLOAD,
    COMMAND_MOVE
} CommandKind;

/* A segment is commands end to end, as words. After its kind, a launch has the kernel's number, the
 * blocks, the number of parameters, and those. A copy has its destination, source and bytes. */
enum { COMMAND_WORDS = 4 };

typedef struct Segment {
    uint64_t *words;
    size_t count;
} Segment;

typedef struct CachedGraph {
    Segment key;
    CudaGraphExec graph;
    CudaGraph source;     /* these two if it is patched */
    CudaGraphNode *nodes; /* of `source`, one for each launch */
} CachedGraph;

/* A zeroed cache is an empty one. */
typedef struct GraphCache {
    CachedGraph entries[MOST_GRAPHS]; /* from the most recently used to the least */
    int count;
    bool patches;
} GraphCache;

/* Puts the commands on the stream, one by one. */
CudaResult segment_issue(Segment segment, const GpuDevice *device, CudaStream stream);

/* The segment's graph, which is captured on `stream` if it is new. It lasts until the next call. */
GoptStatus graph_cache_get(GraphCache *cache, const GpuDevice *device, CudaStream stream,
                           Segment segment, CudaGraphExec *graph);
void graph_cache_clear(GraphCache *cache, const GpuDevice *device);
/* Drops the graphs that could go on pointing into memory that is about to be freed. */
void graph_cache_forget_memory(GraphCache *cache, const GpuDevice *device);

#endif
