/* Compiles a module twice, and holds one engine's outputs against the other's or against stored
 * ones. The reference is the module at -O0, on this machine's CPU, without edited schedules. */
#ifndef GOPT_FRONTEND_DRIVER_VERIFY_EXAMINE_H
#define GOPT_FRONTEND_DRIVER_VERIFY_EXAMINE_H

#include "frontend/driver/options.h"
#include "frontend/driver/trial.h"
#include "frontend/driver/verify/compare.h"

/* One way of compiling a module. */
typedef struct Suspect {
    const Module *module;
    const CompileOptions *options; /* the product and the tolerances, but not `pass` */
    PassOptions pass;
    bool is_lossy;          /* `pass` lets it compute less exactly than the module says */
    const Module *original; /* of the reference, if it is not `module` */
    const char *folder;     /* of samples; NULL for random inputs */
    Samples samples;        /* those in the folder that it is to take; none stands for all */
    SizeRanges ranges;      /* of the random inputs */
    bool ignores_stored;    /* outputs in the folder */
} Suspect;

typedef struct Case {
    const char *name; /* such as "random inputs with -dim=batch=3" */
    Arrays inputs, wanted;
    double **slack; /* NULL, or for each output as arrays_agree takes it */
    Tolerance tolerance;
} Case;

typedef enum Verdict {
    VERDICT_RIGHT,
    VERDICT_WRONG,
    VERDICT_NONE, /* a diagnostic says why */
} Verdict;

typedef struct Findings {
    int count;           /* of the cases that were right */
    bool is_stored;      /* some output was held against a stored one */
    bool has_number;     /* some element of some output is no NaN */
    double error;        /* the largest relative L2 error */
    const char *skipped; /* NULL, or a corner of the ranges that could not be tried, and why */
    Case wrong;
    const char *why;
} Findings;

/* Stops at the first wrong case. Release that in any case. */
Verdict examine(const Suspect *suspect, Arena *arena, Findings *findings);
void case_release(Case *c);

/* These report nothing. A suspect that does not compile or run is wrong. */
bool is_right_on(const Suspect *suspect, const Case *c);
/* The outputs, followed by the probes as trial_compile takes them. Release them in either case. */
bool run_once(const Suspect *suspect, Values probes, Arrays inputs, Arrays *outputs);

/* The edits of a tile file: its schedules, and then its rings. */
typedef VEC(Op *) Edits;
Edits find_edits(const Module *module, Arena *arena, int *schedule_count);
/* A copy with only the first `kept` of them. */
Module *copy_with_edits(const Module *module, int kept, Map *mapping);

PassOptions reference_options(PassOptions options);

#endif
