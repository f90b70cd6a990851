/* What a pass is. The driver's table lists them all, and the pass manager runs them. */
#ifndef GOPT_IR_PASS_H
#define GOPT_IR_PASS_H

#include "ir/builtin.h"

/* Of the operands of float32 products. The default is tf32 on a GPU that has it, and otherwise f32.
 */
typedef enum Precision {
    PRECISION_DEFAULT,
    PRECISION_F32,
    PRECISION_TF32,
    PRECISION_F16,
    PRECISION_BF16,
    PRECISION_INT8, /* which the driver carries out, before any pass */
} Precision;

/* The annotation of an operator, and then of its anchors, that no flag may narrow. */
#define KEEP_PRECISION "gopt.keep"

/* How -weights stores them: as f16, bf16, i8, or i4 with a scale for each block. */
typedef struct WeightFormat {
    Elem elem; /* ELEM_NONE leaves them as they are */
    int block;
} WeightFormat;

struct Proposal;

typedef struct PassOptions {
    int optimization;      /* 0 to 3 */
    bool fast, small;      /* -Ofast and -Os, which are both level 3 */
    int64_t rewrite_limit; /* for one run of a rule set on one function; 0 picks one by its size */
    int64_t fold_limit;    /* the bytes by which one fold or rewrite may enlarge an ONNX file */
    Precision precision;
    WeightFormat weights;
    bool no_fallback;             /* nothing of a GPU engine may run on the CPU */
    const struct RuleBook *rules; /* built-in and loaded */
    NameList disabled, enabled;   /* by -disable; the `approx` rules that -enable admits */
    /* Has the last word on what a rule proposes, if it is not NULL. It is given the PassContext. */
    bool (*admit)(void *pass, const struct Proposal *proposal);
    struct StepGate *gate; /* may be NULL; see ir/steps.h */
} PassOptions;

typedef struct PassContext {
    Context *ctx;
    Module *module;
    Arena *scratch; /* released when the pass ends */
    const PassOptions *options;
} PassContext;

typedef struct Pass {
    const char *name, *summary;
    unsigned levels; /* bit l is set if it takes a module at level l */
    bool lowers;     /* to the next level, which the pass manager then records */
    /* Called for each function and body. On failure it has reported why. */
    bool (*run)(PassContext *pass, Op *func);
} Pass;

enum {
    AT_GRAPH = 1 << LEVEL_GRAPH,
    AT_TILE = 1 << LEVEL_TILE,
    AT_LOOP = 1 << LEVEL_LOOP,
    AT_ANY_LEVEL = AT_GRAPH | AT_TILE | AT_LOOP,
};

/* A builder of the module's operations, before `op` and with its location. */
static inline Builder pass_builder(const PassContext *pass, Op *op)
{
    return builder_before(&pass->module->arena, op);
}

#endif
