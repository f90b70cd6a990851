/* The part of a session that faces the GPU: its memory there, and the copies around a run. */
#ifndef GOPT_RUNTIME_CUDA_REQUEST_H
#define GOPT_RUNTIME_CUDA_REQUEST_H

#include "runtime/cuda/graphs.h"
#include "runtime/session.h"

/* Sets `session->gpu`, which is to be destroyed even after a failure, and the queue in the call. */
GoptStatus gpu_session_create(GoptSession *session, int ordinal, void *stream);
/* Takes NULL too. */
void gpu_session_destroy(GoptSession *session);

/* The pinned memory that holds those outputs of the GPU that the caller gave no place for. */
SessionBuffer gpu_session_staging(const GpuSession *gpu);

/* After a plan, finds the device's memory, the places of those outputs, and, if the engine copies,
 * the host's arena. */
GoptStatus gpu_session_find_memory(GoptSession *session);

/* Runs the entry between the copies of the inputs and outputs, and waits for it all. A fault on the
 * device ends up in GoptCall.fault. */
GoptStatus gpu_session_run(GoptSession *session);

/* For states, during a run or between runs. Nothing that is queued may use the memory. */
GoptStatus gpu_session_allocate(GpuSession *gpu, SessionBuffer *buffer, size_t bytes);
void gpu_session_free(GpuSession *gpu, SessionBuffer *buffer);
/* Copies, and waits for it. */
GoptStatus gpu_session_transfer(GpuSession *gpu, CommandKind kind, void *to, const void *from,
                                size_t bytes);
/* Says, before the first run, that sizes will hardly ever repeat. */
void gpu_session_expect_growth(GpuSession *gpu);

/* Calls a function while the GPU's context is current. */
void gpu_session_call_inside(GpuSession *gpu, void (*function)(void *), void *argument);

/* The rest is for use during a run. */

/* Starts what is queued, and gives the stream, for work that is to follow it. */
GoptStatus gpu_session_lend_stream(GpuSession *gpu, void **stream);
GoptStatus gpu_session_wait(GpuSession *gpu);
/* Replaces device memory that nothing queued uses by `bytes` that start with its first `kept`. */
GoptStatus gpu_session_grow(GpuSession *gpu, SessionBuffer *buffer, size_t bytes, size_t kept);
/* Queues a copy within the device. */
void gpu_session_move(GpuSession *gpu, void *to, const void *from, size_t bytes);
/* If the code writes the output on the device and the caller wants it on the host, changes `*data`
 * to device memory, which is copied back when the run ends. */
GoptStatus gpu_session_place_late_output(GoptSession *session, int index, void **data);

#endif
