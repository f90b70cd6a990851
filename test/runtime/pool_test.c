// RUN: pool_test
#include "runtime/pool.h"

#include <assert.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MOST_TASKS = 257, LAUNCHES = 2000 };

/* Plain memory, so that ThreadSanitizer checks the ordering between launches. */
static void count_visits(const void *arguments, int64_t begin, int64_t end)
{
    assert(begin < end);
    for (int64_t i = begin; i < end; i++)
        ((int *)arguments)[i]++;
}

static void test_each_task_runs_once(ThreadPool *pool)
{
    for (int launch = 0; launch < LAUNCHES; launch++) {
        int visits[MOST_TASKS] = {0};
        int tasks = launch % MOST_TASKS;
        thread_pool_launch(pool, count_visits, visits, tasks, launch % 7);
        for (int i = 0; i < MOST_TASKS; i++)
            assert(visits[i] == (i < tasks));
        if (launch % 100 == 0)
            thread_pool_rest(pool);
    }
}

static void count_tasks(const void *arguments, int64_t begin, int64_t end)
{
    atomic_fetch_add((atomic_llong *)arguments, end - begin);
}

static void test_more_tasks_than_32_bits(ThreadPool *pool)
{
    const int64_t tasks = (INT64_C(1) << 33) + 5;
    atomic_llong done = 0;
    thread_pool_launch(pool, count_tasks, &done, tasks, 1);
    assert(done == tasks);
}

static void expect_all(const void *arguments, int64_t begin, int64_t end)
{
    assert(begin == 0 && end == *(const int64_t *)arguments);
}

static void test_a_small_launch_is_not_shared(ThreadPool *pool)
{
    const int64_t tasks = 8;
    thread_pool_launch(pool, expect_all, &tasks, tasks, 20);
}

/* Returns only if two threads are in it at once. */
static void meet(const void *arguments, int64_t begin, int64_t end)
{
    count_tasks(arguments, begin, end);
    while (atomic_load((atomic_llong *)arguments) < 2)
        sched_yield();
}

/* Waits until resting workers use no processor time, and then needs one of them. */
static void test_workers_sleep_and_wake(ThreadPool *pool)
{
    thread_pool_rest(pool);
    clock_t before;
    do {
        before = clock();
        usleep(20 * 1000);
    } while (clock() - before > CLOCKS_PER_SEC / 1000);
    atomic_llong arrived = 0;
    thread_pool_launch(pool, meet, &arrived, 2, 1);
}

/* A child may destroy the pool at once, or launch and get workers of its own. */
static void test_fork(ThreadPool *pool, int launches)
{
    pid_t child = fork();
    if (child == 0) {
        alarm(120);
        atomic_llong arrived = 0;
        if (launches)
            thread_pool_launch(pool, meet, &arrived, 2, 1);
        thread_pool_destroy(pool);
        _exit(0);
    }
    int status = -1;
    assert(waitpid(child, &status, 0) == child && status == 0);
}

int main(void)
{
    alarm(120); /* a lost wake-up, or a worker that never sleeps, would hang */
    for (int threads = 1; threads <= 7; threads = 2 * threads + (threads > 1)) {
        ThreadPool *pool = thread_pool_create(threads);
        assert(pool);
        test_each_task_runs_once(pool);
        test_more_tasks_than_32_bits(pool);
        test_a_small_launch_is_not_shared(pool);
        if (threads > 1)
            test_workers_sleep_and_wake(pool);
        test_fork(pool, 0);
        test_fork(pool, threads > 1);
        thread_pool_destroy(pool);
    }
    return 0;
}
