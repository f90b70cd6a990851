/* Files that stay open while the compiler allocates, and so are closed if its job is abandoned. */
#ifndef GOPT_IR_SUPPORT_JOB_FILE_H
#define GOPT_IR_SUPPORT_JOB_FILE_H

#include "common/staged_file.h"
#include "ir/support/text.h"

enum { LARGEST_TEXT = 1 << 30 };
#define TEXT_TOO_LARGE "the text is larger than 1 GB"

typedef enum FileKind { FILE_OF_BYTES, FILE_OF_TEXT } FileKind;

/* Appends the whole file, or standard input for NULL. Returns 0 or an error number. Text has no
 * zero byte, and so is read only far enough for its reader to find one. */
int job_file_read(const char *path, FileKind kind, Text *contents);
/* What such a number means. */
const char *job_file_reason(int error);

/* A staged file that is not open yet. */
StagedFile *job_file_create(void);
/* Abandons it, unless it has been committed. */
void job_file_destroy(StagedFile *file);

#endif
