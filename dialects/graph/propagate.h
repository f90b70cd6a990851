/* The sweep that infers types and folds constants, for regions other than a function's. */
#ifndef GOPT_DIALECTS_GRAPH_PROPAGATE_H
#define GOPT_DIALECTS_GRAPH_PROPAGATE_H

#include "dialects/graph/guards.h"
#include "ir/pass.h"

typedef bool FoldTest(const PassOptions *options, const Op *op);

typedef struct Sweep {
    Arena *arena; /* for what it adds to the region */
    FoldTest *should_fold;
    const PassOptions *options; /* for that */
    bool for_file;              /* it leaves nothing that only an engine could compute */
    Limits limits;
    int narrowings; /* the limits that this sweep has found */
} Sweep;

/* One that folds only what sizes are computed from. */
Sweep sweep_for_types(Arena *arena);
/* Returns false after a diagnostic. */
bool sweep_region(Sweep *sweep, Region *region);

/* Sweeps a function that will be an ONNX file. It also inlines loops of one round or none. */
bool propagate_for_file(PassContext *pass, Op *func, FoldTest *should_fold);
/* Whether each symbol in `sizes` is the size of an input, or of a result of what defines it, that
 * `place` can see. A file has no other way to learn of one. */
bool file_can_read(const Op *place, const Attr *sizes);

#endif
