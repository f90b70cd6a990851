/* The compiler's own memory, and the way out when there is no more.
 *
 * Checking each small allocation would double the error paths, and a library must not end the
 * process. So a job knows all that was allocated while it ran, and can be abandoned from anywhere
 * inside: control returns to job_run, and job_end frees the lot. Bad input never comes this way;
 * it gets a diagnostic and an ordinary return. */
#ifndef GOPT_IR_SUPPORT_JOB_H
#define GOPT_IR_SUPPORT_JOB_H

#include <stdbool.h>
#include <stddef.h>

typedef struct Job Job;

typedef enum JobEnding { JOB_FINISHED, JOB_OUT_OF_MEMORY, JOB_FAULTED } JobEnding;

typedef struct JobOutcome {
    JobEnding ending;
    char fault[512];
} JobOutcome;

/* NULL if there is no memory. */
Job *job_begin(void);
/* Calls `work` as a part of the job, and returns false if that was abandoned. Several threads may
 * do so at once. One that waits for others must run its own share like this too, wait, and only
 * then call job_check. With a NULL job it is a plain call. */
bool job_run(Job *job, void (*work)(void *argument), void *argument);
JobOutcome job_end(Job *job);

/* That of this thread, or NULL. */
Job *job_current(void);
/* These leave the innermost job_run. Outside any, they abort. */
_Noreturn void job_out_of_memory(void);
_Noreturn void job_fault(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Leaves it if another part of the job has been abandoned. */
void job_check(void);

/* Never NULL. */
void *job_realloc(void *memory, size_t size);
/* May be NULL: for a size that a model dictates, so that the diagnostic can name it. */
void *job_try_alloc(size_t size);
/* Zeroed, for the owner of something else than such memory, such as a file or a thread. If the job
 * is abandoned, `release` gets it, newest first, before anything is freed. It must not allocate. */
void *job_alloc_owner(size_t size, void (*release)(void *owner));
/* The same as job_try_alloc, but zeroed. */
void *job_try_zeros(size_t size);
/* For all of these. Takes NULL too. */
void job_free(void *memory);

#endif
