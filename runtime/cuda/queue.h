/* The queue of abi.h. It only records commands; a wait launches them as one CUDA graph. */
#ifndef GOPT_RUNTIME_CUDA_QUEUE_H
#define GOPT_RUNTIME_CUDA_QUEUE_H

#include "runtime/buffer.h"
#include "runtime/cuda/graphs.h"

typedef enum PinnedBuffer { PINNED_STAGING, PINNED_ARENA, PINNED_COUNT } PinnedBuffer;

typedef struct GpuQueue {
    const GpuDevice *device;
    CudaStream own_stream; /* graphs are captured here, which the caller's stream may not allow */
    CudaStream stream;     /* where they run */
    SessionBuffer pinned[PINNED_COUNT]; /* the host memory that a graph may copy to and from */

    Segment recorded;
    size_t capacity; /* of `recorded`, in words */
    bool is_busy;    /* the stream has work that has not been waited for */
    GraphCache graphs;
    /* Generated code cannot be told of a failure. The first is kept here, and until this is reset
     * nothing more is started. */
    GoptStatus status;
} GpuQueue;

/* Every function needs the device to have been entered. `stream` may be NULL, for the queue's own.
 * Close the queue even if opening it failed. The pinned buffers are for its owner to manage. */
GoptStatus gpu_queue_open(GpuQueue *queue, const GpuDevice *device, CudaStream stream);
void gpu_queue_close(GpuQueue *queue);

/* For GoptCall. A wait leaves the stream idle, even after a failure. */
void gpu_queue_launch(void *queue, int64_t kernel, int64_t blocks, const uint64_t *parameters,
                      int64_t parameter_count);
void gpu_queue_copy(void *queue, void *to, const void *from, int64_t bytes, int64_t to_device);
void gpu_queue_wait(void *queue);
/* Starts what has been recorded. */
void gpu_queue_submit(GpuQueue *queue);
/* Copies within the device. */
void gpu_queue_move(GpuQueue *queue, void *to, const void *from, size_t bytes);

#endif
