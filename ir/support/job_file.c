/* A staged file as an owner. */
#include "ir/support/job_file.h"

#include "ir/support/job.h"

static void abandon(void *file)
{
    staged_file_abandon(file);
}

StagedFile *job_file_create(void)
{
    return job_alloc_owner(sizeof(StagedFile), abandon);
}

void job_file_destroy(StagedFile *file)
{
    staged_file_abandon(file);
    job_free(file);
}
