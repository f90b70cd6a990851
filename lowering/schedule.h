/* How kernels run. Each kind of schedule is a row in a table: which kernels it takes, its
 * parameters with their limits, and the code that it builds. The choice is written on the kernel as
 * its `schedule` attribute, where it can be read and edited. The kind also says on which side a
 * kernel runs, so there is no other record of placement. */
#ifndef GOPT_LOWERING_SCHEDULE_H
#define GOPT_LOWERING_SCHEDULE_H

#include "lowering/emit/vectorize.h"
#include "lowering/target.h"

enum { MOST_PARAMETERS = 8 };

typedef struct Parameter {
    const char *name;
    int64_t least, most;
} Parameter;

/* One kernel while it is being scheduled or lowered. */
typedef struct Scheduled {
    Op *op;
    const Target *target; /* of the side that it runs on */
    const PassOptions *options;
    Arena *arena;                    /* the module's */
    int64_t values[MOST_PARAMETERS]; /* in the order of the kind's parameters */
    Dim item, line; /* in a chain, the one line of the result to build serial code for; else NULL */
} Scheduled;

typedef struct ScheduleKind {
    const char *name;
    Parameter parameters[MOST_PARAMETERS];
    bool on_gpu;
    bool by_lines; /* it can be part of a chain; see lowering/cpu/lines.h */
    /* Whether it can run the kernel, if need be after `prepare`. */
    bool (*takes)(const Op *kernel);
    /* Whether it should be chosen over the kinds that follow it. NULL means always. */
    bool (*pays)(const Scheduled *kernel);
    /* Sets the parameters. May be NULL if there are none. */
    void (*choose)(Scheduled *kernel);
    /* Gives operands that it cannot read in place kernels of their own. May be NULL. */
    void (*prepare)(Scheduled *kernel);
    /* Builds the parallel loops; or reports why the parameters are impossible, and returns false.
     */
    bool (*lower)(const Scheduled *kernel, const Emitter *e);
} ScheduleKind;

/* A generate that only renames memory, on either side. */
extern const ScheduleKind schedule_view;

/* Gives every kernel of the function a schedule, keeping those that it has, and makes each output
 * the one result of a kernel. Returns false after a diagnostic. */
bool schedule_function(PassContext *pass, Op *func);
/* Describes `op` as its attribute has it; or reports what is wrong with that, and gives NULL. */
const ScheduleKind *schedule_read(const PassContext *pass, Op *op, Scheduled *kernel);
/* The kind that a kernel would get on a CPU, or NULL. */
const ScheduleKind *schedule_foreseen(const PassContext *pass, Op *op);
/* The kind that a schedule, or a kernel's, names; or NULL. */
const ScheduleKind *schedule_kind_of(const Attr *schedule);
const ScheduleKind *schedule_kind(const Op *op);

typedef VEC(const Attr *) ScheduleList;

/* The first choice of each other kind that may run a scheduled kernel, on its side. */
ScheduleList schedule_alternatives(const PassContext *pass, Op *op);

/* -disable calls a kind by this and its name. It takes those that others can stand in for. */
#define SCHEDULE_PREFIX "schedule:"
void add_optional_schedules(Arena *arena, NameList *names);

/* The tensor whose memory holds `value`: itself, unless it is a view. */
Value *storage_of(Value *value);

#endif
