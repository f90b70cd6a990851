/* A fork and join for launches as short as a few microseconds.
 *
 * Each thread gets a contiguous share of the tasks, so that from kernel to kernel it mostly reads
 * what it wrote itself. It works through the share from the front; when that is empty it steals
 * from the back of the others'. The join waits for tasks and not for workers, so one that is asleep
 * or has lost its core costs nothing but its help.
 *
 * A share's unclaimed tasks are one atomic word, which is also the signal that its worker spins
 * on. Launches need no numbers: a late worker whose compare-and-swap succeeds has claimed tasks of
 * the current launch, whichever that is, and only then reads what the launch is. */
#include "runtime/pool.h"

#include "common/clock.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    CACHE_LINES = 128,       /* x86-64 prefetches lines in pairs */
    CLAIM_DIVISOR = 4,       /* a claim takes this part of what is left, so they shrink to 1 */
    SHARES_IN_A_CLAIM = 4,   /* a smaller share is not worth a thread */
    PAUSES = 2048,           /* before a waiting thread offers its core to others: 20 to 100 us */
    LINGER_NS = 1000 * 1000, /* how long workers wait for another run before they sleep */
    STACK_BYTES = 8 << 20,   /* kernels keep their private scratch on the stack */
};

typedef struct Range {
    uint32_t begin, end;
} Range;

typedef struct Job {
    GoptKernel *kernel;
    const void *arguments;
    int64_t first_task; /* what a Range counts from */
} Job;

/* The job is repeated in each share, so that starting a worker moves one cache line. */
typedef struct Share {
    alignas(CACHE_LINES) _Atomic uint64_t unclaimed; /* a packed Range */
    _Atomic uint32_t least_claim; /* is read before a claim, so it may be another launch's */
    Job job;
    ThreadPool *pool;
    pthread_t thread;
} Share;

typedef enum State { RESTING, RUNNING, STOPPING } State;

struct ThreadPool {
    alignas(CACHE_LINES) _Atomic uint32_t unfinished; /* tasks of the current launch */
    alignas(CACHE_LINES) atomic_int state;            /* the futex that workers sleep on */
    atomic_int sleepers;
    int threads;
    int started;    /* threads that exist, with the caller */
    unsigned forks; /* as when they were started */
    Share shares[]; /* the first is the caller's */
};

/* Between the first process and this one. A child has none of its parent's workers. */
static unsigned forks;

static int start_workers(ThreadPool *pool);

/* Working */

static uint64_t pack(Range range)
{
    return (uint64_t)range.end << 32 | range.begin;
}

static Range unpack(uint64_t word)
{
    return (Range){(uint32_t)word, (uint32_t)(word >> 32)};
}

static bool claim(Share *share, bool from_front, Range *claimed)
{
    uint64_t seen = atomic_load_explicit(&share->unclaimed, memory_order_relaxed);
    for (;;) {
        Range left = unpack(seen);
        if (left.begin == left.end)
            return false;
        uint32_t all = left.end - left.begin, count = (all - 1) / CLAIM_DIVISOR + 1;
        uint32_t least = atomic_load_explicit(&share->least_claim, memory_order_relaxed);
        if (count < least)
            count = all / 2 < least ? all : least;
        *claimed = left;
        if (from_front)
            claimed->end = left.begin = left.begin + count;
        else
            claimed->begin = left.end = left.end - count;
        if (atomic_compare_exchange_weak_explicit(&share->unclaimed, &seen, pack(left),
                                                  memory_order_acquire, memory_order_relaxed))
            return true;
    }
}

static void drain(ThreadPool *pool, Share *share, bool from_front)
{
    uint32_t done = 0;
    Range range;
    while (claim(share, from_front, &range)) {
        const Job *job = &share->job;
        job->kernel(job->arguments, job->first_task + range.begin, job->first_task + range.end);
        done += range.end - range.begin;
    }
    if (done > 0)
        atomic_fetch_sub_explicit(&pool->unfinished, done, memory_order_release);
}

static bool has_tasks(Share *share)
{
    Range left = unpack(atomic_load_explicit(&share->unclaimed, memory_order_relaxed));
    return left.begin != left.end;
}

static void work(ThreadPool *pool, int self)
{
    Share *own = &pool->shares[self];
    drain(pool, own, true);
    /* If its own share fills again, the next launch has begun, and that share comes first. */
    for (int step = 1; step < pool->threads && !has_tasks(own); step++)
        drain(pool, &pool->shares[(self + step) % pool->threads], false);
}

/* Waiting */

/* Returns whether the wait has grown long. */
static bool wait_a_moment(int *pauses)
{
    if (*pauses == PAUSES) {
        sched_yield();
        return true;
    }
    ++*pauses;
#ifdef __x86_64__
    __builtin_ia32_pause();
#else
    __asm__ volatile("isb"); /* `yield` takes no time on most cores */
#endif
    return false;
}

/* No wake-up is lost: either set_state sees this sleeper, or the futex sees the new state. */
static void sleep_while_resting(ThreadPool *pool)
{
    atomic_fetch_add(&pool->sleepers, 1);
    syscall(SYS_futex, &pool->state, FUTEX_WAIT_PRIVATE, RESTING, NULL, NULL, 0);
    atomic_fetch_sub(&pool->sleepers, 1);
}

static void set_state(ThreadPool *pool, State state)
{
    if (atomic_load_explicit(&pool->state, memory_order_relaxed) == (int)state)
        return;
    atomic_store(&pool->state, state);
    if (state != RESTING && atomic_load(&pool->sleepers) > 0)
        syscall(SYS_futex, &pool->state, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}

/* Returns false when the pool stops. */
static bool wait_for_tasks(ThreadPool *pool, Share *share)
{
    int pauses = 0;
    int64_t bedtime = 0;
    while (!has_tasks(share)) {
        if (!wait_a_moment(&pauses))
            continue;
        State state = (State)atomic_load(&pool->state);
        if (state == STOPPING)
            return false;
        if (state == RUNNING) {
            bedtime = 0;
        } else if (bedtime == 0) {
            bedtime = now_ns() + LINGER_NS;
        } else if (now_ns() > bedtime) {
            sleep_while_resting(pool);
            bedtime = 0;
        }
    }
    return true;
}

static void *worker_main(void *argument)
{
    Share *share = argument;
    ThreadPool *pool = share->pool;
    while (wait_for_tasks(pool, share))
        work(pool, (int)(share - pool->shares));
    return NULL;
}

/* Launching */

static void fork_and_join(ThreadPool *pool, Job job, uint32_t tasks, uint64_t threads,
                          uint32_t least_claim)
{
    atomic_store_explicit(&pool->unfinished, tasks, memory_order_relaxed);
    uint32_t begin = 0;
    for (uint64_t t = 0; t < threads; t++) {
        /* Rounding up gives the odd tasks to the caller, who starts first. */
        uint32_t end = (uint32_t)((tasks * (t + 1) + threads - 1) / threads);
        Share *share = &pool->shares[t];
        share->job = job;
        atomic_store_explicit(&share->least_claim, least_claim, memory_order_relaxed);
        atomic_store_explicit(&share->unclaimed, pack((Range){begin, end}), memory_order_release);
        begin = end;
    }
    set_state(pool, RUNNING);
    work(pool, 0);
    int pauses = 0;
    while (atomic_load_explicit(&pool->unfinished, memory_order_acquire) > 0)
        wait_a_moment(&pauses);
}

void thread_pool_launch(void *opaque_pool, GoptKernel *kernel, const void *arguments, int64_t tasks,
                        int64_t least_claim)
{
    ThreadPool *pool = opaque_pool;
    if (tasks <= 0)
        return;
    least_claim = least_claim < 1 ? 1 : least_claim < INT32_MAX ? least_claim : INT32_MAX;
    int64_t worthwhile = tasks / ((least_claim - 1) / SHARES_IN_A_CLAIM + 1);
    int64_t threads = worthwhile < pool->threads ? worthwhile : pool->threads;
    if (threads <= 1) {
        kernel(arguments, 0, tasks);
        return;
    }
    if (pool->forks != forks)
        start_workers(pool); /* the shares of any that fail to start are stolen */
    for (int64_t first = 0; first < tasks;) {
        uint32_t count = tasks - first < UINT32_MAX ? (uint32_t)(tasks - first) : UINT32_MAX;
        fork_and_join(pool, (Job){kernel, arguments, first}, count, (uint64_t)threads,
                      (uint32_t)least_claim);
        first += count;
    }
}

void thread_pool_rest(ThreadPool *pool)
{
    set_state(pool, RESTING);
}

/* Starting and stopping */

/* Workers inherit a mask that leaves the application's signals to the application's threads. A
 * crash in a kernel must still reach its handler. */
static void block_signals(sigset_t *previous)
{
    sigset_t blocked;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGILL);
    sigdelset(&blocked, SIGFPE);
    pthread_sigmask(SIG_SETMASK, &blocked, previous);
}

static void count_fork(void)
{
    forks++;
}

static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, count_fork);
}

/* Returns an error number. */
static int start_workers(ThreadPool *pool)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, watch_forks);
    pool->forks = forks;
    atomic_store(&pool->sleepers, 0);

    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    sigset_t previous;
    block_signals(&previous);
    int failure = 0;
    for (pool->started = 1; pool->started < pool->threads; pool->started++) {
        Share *share = &pool->shares[pool->started];
        share->pool = pool;
        failure = pthread_create(&share->thread, &attributes, worker_main, share);
        if (failure)
            break;
    }
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
    return failure;
}

ThreadPool *thread_pool_create(int threads)
{
    size_t bytes = sizeof(ThreadPool) + (size_t)threads * sizeof(Share);
    ThreadPool *pool = aligned_alloc(CACHE_LINES, bytes);
    if (!pool)
        return NULL;
    memset(pool, 0, bytes);
    pool->threads = threads;
    int failure = start_workers(pool);
    if (!failure)
        return pool;
    thread_pool_destroy(pool);
    errno = failure;
    return NULL;
}

void thread_pool_destroy(ThreadPool *pool)
{
    if (!pool)
        return;
    set_state(pool, STOPPING);
    for (int t = 1; pool->forks == forks && t < pool->started; t++)
        pthread_join(pool->shares[t].thread, NULL);
    free(pool);
}
