/* The file of -tactics, whose format docs/tuning.md specifies. Every version of it stays readable.
 */
#ifndef GOPT_FRONTEND_DRIVER_TUNE_TACTICS_FILE_H
#define GOPT_FRONTEND_DRIVER_TUNE_TACTICS_FILE_H

#include "ir/attr.h"

typedef struct Tactic {
    const char *target;
    uint64_t key;
    const Attr *schedules; /* a list */
    const char *comment;
    int line;          /* 0 if it is not from the file */
    bool is_used;      /* by this compilation */
    const char *fault; /* why it could not be, or NULL */
} Tactic;

typedef struct TacticsFile {
    const char *path;
    VEC(Tactic *) entries;
} TacticsFile;

/* These two return false after a diagnostic. */
bool tactics_read(TacticsFile *file, Context *ctx, Arena *arena);
bool tactics_write(const TacticsFile *file, Context *ctx);

/* NULL if there is none. */
Tactic *tactics_find(const TacticsFile *file, const char *target, uint64_t key);

#endif
