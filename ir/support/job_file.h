/* Staged files that stay open while the compiler allocates, and so go if its job is abandoned. */
#ifndef GOPT_IR_SUPPORT_JOB_FILE_H
#define GOPT_IR_SUPPORT_JOB_FILE_H

#include "common/staged_file.h"

/* One that is not open yet. */
StagedFile *job_file_create(void);
/* Abandons it, unless it has been committed. */
void job_file_destroy(StagedFile *file);

#endif
