/* -tune, -tactics and -workspace, which all come down to one annotation on each variant's module;
 * see lowering/tactics.h. Every function that returns false has reported why. */
#ifndef GOPT_FRONTEND_DRIVER_TUNE_TUNE_H
#define GOPT_FRONTEND_DRIVER_TUNE_TUNE_H

#include "frontend/driver/monitor.h"
#include "frontend/driver/profiles/variants.h"
#include "frontend/driver/tune/tactics_file.h"

typedef struct Tuning {
    Context *ctx;
    Monitor *monitor;
    TacticsFile file;
    NameList targets; /* that have been settled */
    double spent;     /* seconds */
    bool has_run;     /* on some target */
} Tuning;

/* `text` may be NULL. */
bool tuning_read_budget(const char *text, double *seconds, ErrorText *error);
/* Refuses the flags that do not go with these. */
bool tuning_check_flags(const CompileOptions *options, const char *input, ErrorText *error);

/* Reads the file. */
bool tuning_begin(Tuning *tuning, Context *ctx, Monitor *monitor);
/* Annotates one target's variants. After the last target's, it warns of stale entries, and writes
 * the file. */
bool tuning_settle(Tuning *tuning, const Variants *variants, bool is_last);
/* Takes the annotation off a module that has been scheduled. */
void tuning_forget(Module *module);

#endif
