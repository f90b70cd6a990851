/* Runs a model inside gopt, as a real engine on the real runtime: to verify, calibrate or measure.
 * Every function that returns false has reported why. */
#ifndef GOPT_FRONTEND_DRIVER_TRIAL_H
#define GOPT_FRONTEND_DRIVER_TRIAL_H

#include "frontend/driver/samples.h"
#include "ir/pass.h"
#include "lowering/target.h"

typedef struct Trial {
    Context *ctx;
    GoptEngine *engine;
    GoptSession *session;
    struct Trial *spare; /* a copy, to be closed if the job is abandoned */
} Trial;

/* `mapping` gains the copy of each value. */
Module *module_copy(const Module *module, Map *mapping);
/* Makes the copies of `probes` outputs of the copy, after its own. */
void module_add_outputs(Module *copy, Values probes, const Map *mapping);

/* Drops warnings and remarks, until `*outer` is put back in the context. */
void report_only_errors(Context *ctx, Diag *outer);

/* Takes the module itself to the end of a level, reporting only errors. */
bool trial_lower(Module *module, PassOptions options, Level last);

/* Takes a copy of the module through the pipeline, from its own level, and loads the engine. Its
 * file is gone by then. Warnings and remarks are dropped, since the real compilation gives them.
 *
 * A `target` replaces that of a graph; NULL keeps the module's own. `probes` are tensors that lie
 * directly in the graph's function, and become outputs after its own. Close the trial in either
 * case. */
bool trial_compile(Trial *trial, const Module *module, PassOptions options, const Target *target,
                   Values probes);
/* The first half of that, which uses the module up. */
bool trial_write(Module *module, PassOptions options, const char *path);
/* The second half, which loads any engine. */
bool trial_open(Trial *trial, Context *ctx, const char *path);
/* Takes a zeroed one too. */
void trial_close(Trial *trial);

/* A failure is reported at the path `place`, such as a sample's, or NULL. tensor_of_output then
 * gives the results. */
bool trial_run(Trial *trial, Arrays inputs, const char *place);
/* Copies the results into those of the arrays that have no data yet. */
bool trial_keep_outputs(const Trial *trial, Arrays *outputs);

#endif
