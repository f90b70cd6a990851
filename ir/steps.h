/* A compilation is a series of steps, each of which could be left out: a run of a pass, one change
 * that a pass makes, the choice of a schedule. A gate is asked before each, so -verify can let the
 * first N through and find the one that breaks a model. */
#ifndef GOPT_IR_STEPS_H
#define GOPT_IR_STEPS_H

#include "ir/pass.h"

typedef enum PassStepKind {
    STEP_PASS,   /* whatever a run does besides its own steps */
    STEP_CHANGE, /* one fusion, layout or the like, by the pass that began last */
    STEP_RULE,
    STEP_SCHEDULE,
} PassStepKind;

typedef struct PassStep {
    PassStepKind kind;
    const char *name; /* of the pass, rule or kind of schedule; a change needs none */
    int count;
    Op *const *ops; /* that it concerns; none for a pass */
} PassStep;

typedef struct StepGate {
    /* The module is as it was before the step. */
    bool (*allows)(struct StepGate *gate, const Module *module, const PassStep *step);
} StepGate;

/* -disable refuses passes and changes here. Rules and schedules heed it sooner. */
static inline bool step_allowed(const PassContext *pass, PassStep step)
{
    if (step.kind <= STEP_CHANGE && step.name && name_list_has(pass->options->disabled, step.name))
        return false;
    StepGate *gate = pass->options->gate;
    return !gate || gate->allows(gate, pass->module, &step);
}

/* Ask this last, when it is certain that `op` would be changed. */
static inline bool change_allowed(const PassContext *pass, Op *op)
{
    return step_allowed(pass, (PassStep){STEP_CHANGE, NULL, 1, &op});
}

#endif
