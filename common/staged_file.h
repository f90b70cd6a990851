/* A file that appears whole or not at all: it is written under a temporary name beside its
 * destination, and then renamed. A destination that is not a regular file, such as /dev/null or a
 * pipe, is never replaced: the finished contents are copied into it. */
#ifndef GOPT_COMMON_STAGED_FILE_H
#define GOPT_COMMON_STAGED_FILE_H

#include "common/error.h"

#include <stdio.h>

typedef struct StagedFile {
    FILE *stream; /* seekable; a failed write is reported by the commit at the latest */
    char *destination;
    char *temporary; /* NULL if the destination is not a regular file */
    bool is_unnamed; /* until it is finished; `temporary` is its folder meanwhile */
} StagedFile;

/* After a success, commit or abandon the file. */
bool staged_file_open(StagedFile *file, const char *destination, ErrorText *error);

/* Ends the writing, for a caller that commits several files only if all were written. A failure
 * abandons the file. */
bool staged_file_finish(StagedFile *file, ErrorText *error);

/* On failure it leaves nothing behind, and the destination is as it was. */
bool staged_file_commit(StagedFile *file, ErrorText *error);

/* Does nothing to a zeroed or finished file. */
void staged_file_abandon(StagedFile *file);

/* Whether both lead to the same regular file. */
bool paths_are_one_file(const char *first, const char *second);

/* Whether both lead to the same name in the same folder. Two hard links do not, so writing to one
 * leaves the other as it is. */
bool paths_are_one_name(const char *first, const char *second);

#endif
