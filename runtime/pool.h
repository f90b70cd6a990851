/* The threads that run a session's kernels. One thread at a time uses a pool, and works too. After
 * a fork, a pool that was idle starts new workers in the child when it needs them. */
#ifndef GOPT_RUNTIME_POOL_H
#define GOPT_RUNTIME_POOL_H

#include "runtime/abi.h"

typedef struct ThreadPool ThreadPool;

/* `threads` counts the caller, and is at least 1. Returns NULL and sets errno on failure. */
ThreadPool *thread_pool_create(int threads);
void thread_pool_destroy(ThreadPool *pool);

/* GoptCall.launch, for a ThreadPool. Workers then spin, ready for the next launch. */
void thread_pool_launch(void *opaque_pool, GoptKernel *kernel, const void *arguments, int64_t tasks,
                        int64_t claim);

/* Says that no launch will follow soon, so workers may go to sleep. */
void thread_pool_rest(ThreadPool *pool);

#endif
