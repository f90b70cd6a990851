/* Each block has a header that links it into its job's ring. Arenas take large blocks, so there
 * are few, and one lock is enough. */
#include "ir/support/job.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdalign.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct Block {
    alignas(max_align_t) struct Block *older;
    struct Block *newer;
    Job *job; /* NULL if it is in no ring */
    void (*release)(void *owner);
} Block;

struct Job {
    pthread_mutex_t lock;
    Block ring; /* its `older` is the newest block */
    JobOutcome outcome;
};

typedef struct Run {
    Job *job;
    jmp_buf exit;
} Run;

static _Thread_local Run *innermost;

static void link_block(Block *block, Job *job)
{
    block->job = job;
    if (!job)
        return;
    pthread_mutex_lock(&job->lock);
    block->newer = &job->ring;
    block->older = job->ring.older;
    block->older->newer = job->ring.older = block;
    pthread_mutex_unlock(&job->lock);
}

static void unlink_block(Block *block)
{
    Job *job = block->job;
    if (!job)
        return;
    pthread_mutex_lock(&job->lock);
    block->older->newer = block->newer;
    block->newer->older = block->older;
    pthread_mutex_unlock(&job->lock);
    *block = (Block){.release = block->release};
}

static void *resize(void *memory, size_t size)
{
    Block *old = memory ? (Block *)memory - 1 : NULL;
    Job *job = old ? old->job : job_current();
    if (old)
        unlink_block(old);
    Block *block = size < PTRDIFF_MAX - sizeof(Block) ? realloc(old, sizeof(Block) + size) : NULL;
    if (block && !memory)
        block->release = NULL;
    if (block || old)
        link_block(block ? block : old, job);
    return block ? block + 1 : NULL;
}

void *job_try_alloc(size_t size)
{
    return resize(NULL, size);
}

void *job_try_zeros(size_t size)
{
    void *memory = job_try_alloc(size);
    return memory ? memset(memory, 0, size) : NULL;
}

void *job_realloc(void *memory, size_t size)
{
    void *resized = resize(memory, size);
    if (!resized)
        job_out_of_memory();
    return resized;
}

void *job_alloc_owner(size_t size, void (*release)(void *owner))
{
    void *owner = memset(job_realloc(NULL, size), 0, size);
    ((Block *)owner - 1)->release = release;
    return owner;
}

void job_free(void *memory)
{
    if (!memory)
        return;
    unlink_block((Block *)memory - 1);
    free((Block *)memory - 1);
}

Job *job_begin(void)
{
    Job *job = malloc(sizeof *job);
    if (job)
        *job = (Job){.lock = PTHREAD_MUTEX_INITIALIZER,
                     .ring = {.older = &job->ring, .newer = &job->ring}};
    return job;
}

bool job_run(Job *job, void (*work)(void *argument), void *argument)
{
    Run run = {.job = job}, *outer = innermost;
    if (setjmp(run.exit)) {
        innermost = outer;
        return false;
    }
    innermost = job ? &run : NULL;
    work(argument);
    innermost = outer;
    return true;
}

/* A release may free any block, so the search starts again after each. */
static void release_owners(Job *job)
{
    for (Block *block = job->ring.older; block != &job->ring; block = block->older) {
        void (*release)(void *) = block->release;
        if (!release)
            continue;
        block->release = NULL;
        release(block + 1);
        block = &job->ring;
    }
}

JobOutcome job_end(Job *job)
{
    JobOutcome outcome = job->outcome;
    if (outcome.ending != JOB_FINISHED)
        release_owners(job);
    /* What a finished job leaves is a leak, and stays one for LeakSanitizer to find. */
    for (Block *block = job->ring.older, *older; block != &job->ring; block = older) {
        older = block->older;
        *block = (Block){0};
        if (outcome.ending != JOB_FINISHED)
            free(block);
    }
    pthread_mutex_destroy(&job->lock);
    free(job);
    return outcome;
}

Job *job_current(void)
{
    return innermost ? innermost->job : NULL;
}

static _Noreturn void abandon(const JobOutcome *outcome)
{
    Job *job = job_current();
    if (!job)
        abort();
    pthread_mutex_lock(&job->lock);
    if (job->outcome.ending == JOB_FINISHED)
        job->outcome = *outcome;
    pthread_mutex_unlock(&job->lock);
    longjmp(innermost->exit, 1);
}

void job_out_of_memory(void)
{
    abandon(&(JobOutcome){.ending = JOB_OUT_OF_MEMORY});
}

void job_fault(const char *format, ...)
{
    JobOutcome outcome = {.ending = JOB_FAULTED};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(outcome.fault, sizeof outcome.fault, format, arguments);
    va_end(arguments);
    abandon(&outcome);
}

void job_check(void)
{
    if (job_current() && job_current()->outcome.ending != JOB_FINISHED)
        longjmp(innermost->exit, 1);
}
