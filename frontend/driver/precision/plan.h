/* What the parts of this folder share. A plan is made once for a graph, which it leaves as it is.
 * Candidates are copies of that graph in which some layers are narrow, and the last is the graph
 * itself. A function that returns false has reported why. */
#ifndef GOPT_FRONTEND_DRIVER_PRECISION_PLAN_H
#define GOPT_FRONTEND_DRIVER_PRECISION_PLAN_H

#include "frontend/driver/precision/precision.h"
#include "frontend/driver/trial.h"

enum {
    FIRST_NARROW_OPSET = 13, /* with a scale for each channel, and with bfloat16 */
    NO_AXIS = -1,
    HISTOGRAM_BINS = 2048,
    BYTE_STEPS = 255,
};

typedef struct Channel {
    float low, high;
    double sum, squares;
    float shift, factor; /* `(x - shift) * factor` is what gets quantized */
} Channel;

/* A float32 tensor, as the samples show it. */
typedef struct Activation {
    Value *value;
    int axis; /* of the channels; with NO_AXIS there is one */
    int64_t channel_count;
    Channel *channels;
    int64_t rows; /* the elements of one channel, in all samples */
    double peak;  /* the greatest finite magnitude */
    bool has_non_finite;

    /* For int8. */
    bool is_quantized, is_shifted, is_scaled;
    double reach;                        /* the magnitude at which the histogram ends */
    double (*histogram)[HISTOGRAM_BINS]; /* of magnitudes: of negative values, and of the rest */
    float scale;
    int zero_point;
} Activation;

/* A product's weights, seen as [columns, depth, taps]. Each group of columns reads its own `depth`
 * channels of the input. */
typedef struct Filter {
    const Attr *tensor; /* NULL unless it is a product with such constant weights */
    int64_t columns, depth, taps, groups;
    bool is_transposed; /* it is stored as [depth, columns] */
} Filter;

typedef struct Layer {
    Op *op;
    const char *name;
    /* It is no product or table, and is narrow only if its operands are. */
    bool is_follower;
    bool lowers, stores; /* it can take -precision; and -weights */
    bool is_narrow;      /* in the candidate in hand */
    Elem stored;         /* what -weights made of it there, or ELEM_NONE */
    const char *note;    /* why it is wide, or NULL */
    double error;        /* see LayerRow */

    Filter filter;
    Activation *input, *result; /* either may be NULL */
    /* For int8. */
    const Attr *integers, *scales, *correction; /* the last, which joins the bias, may be NULL */
} Layer;

/* What a kind of machine multiplies best. */
typedef struct IntegerScheme {
    Elem activations;
    bool is_symmetric;
    int largest_weight;
    double speedup; /* of its products over float ones */
    int depth_step; /* the channels are padded to a multiple of this */
} IntegerScheme;

typedef struct Part {
    Value *value;
    OutputRow row;
} Part;

typedef struct Plan {
    Context *ctx;
    Arena *arena;
    const CompileOptions *options;
    Monitor *monitor;
    Module *module;
    Op *func;
    Precision precision;
    bool for_file;
    const Target *target; /* NULL for a file that is to run anywhere */
    IntegerScheme scheme;

    VEC(Layer) layers; /* in the order of the graph */
    VEC(Activation *) activations;
    Map activation_of; /* the first for each value */

    Samples samples;
    VEC(Part) parts;  /* the outputs, and then what they are concatenated from */
    Arrays *expected; /* for each sample, the parts of the float model */
} Plan;

static inline bool is_candidate(const Layer *layer)
{
    return !layer->is_follower && (layer->lowers || layer->stores);
}

static inline bool is_half(const Plan *plan)
{
    return plan->precision == PRECISION_F16 || plan->precision == PRECISION_BF16;
}

static inline bool is_for_gpu(const Plan *plan)
{
    return plan->target && plan->target->arch == ARCH_NVPTX;
}

/* What it builds before `op` stems from no node, and so has no location. */
static inline Builder builder_for_glue(Arena *arena, Op *op)
{
    Builder b = builder_before(arena, op);
    b.loc = NULL;
    return b;
}

/* precision.c */

/* Without what a final candidate has had done to it. */
PassOptions options_after(const Plan *plan, PassOptions options);

/* layers.c */

/* Fails if a pattern of -keep-precision matches no node. Passes merge and drop nodes, so call it
 * first. */
bool check_kept_names(const Plan *plan);
/* Lists the layers, and the activations that have to be observed. */
void find_layers(Plan *plan);
/* It cannot take -precision. The first reason counts. */
void leave_wide(const Plan *plan, Layer *layer, const char *format, ...) PRINTF_LIKE(3);

/* constants.c */

/* A copy that the caller frees, or NULL after a diagnostic. */
float *constant_floats(const Attr *tensor);
/* The greatest finite magnitude, and whether there are only such. */
bool constant_peak(const Attr *tensor, double *peak, bool *is_finite);
/* As [columns, depth, taps]. The caller frees them; NULL after a diagnostic. */
float *filter_weights(const Filter *filter);
/* The channel of the input that the first weight of a column multiplies. */
int64_t filter_first_channel(const Filter *filter, int64_t column);

/* observe.c */

/* Compiles the float model, and runs it for the activations' statistics and the expected parts. */
bool observe_first(Plan *plan, Trial *trial);
/* Runs it again for the histograms. */
bool observe_histograms(Plan *plan, Trial *trial);
bool run_sample(const Plan *plan, Trial *trial, int number, const NpyArray *extra_input);

/* cost.c */

IntegerScheme integer_scheme(const Target *target);
/* In an average sample; 0 if that is not known. */
double layer_multiplications(const Plan *plan, const Layer *layer);
bool integers_pay(const Plan *plan, const Layer *layer);

/* equalize.c */

/* Chooses the channels' shifts and factors. */
bool equalize(const Plan *plan, Activation *x);
/* The range of the shifted and scaled values, widened to hold 0. */
void equalized_range(const Activation *x, double *low, double *high);

/* ranges.c */

void choose_range(const Plan *plan, Activation *x);

/* quantize.c */

/* Decides which layers can be int8, and works out their numbers. */
bool plan_integers(Plan *plan, Trial *trial);

/* half.c */

Elem half_elem(const Plan *plan);
/* Leaves wide the layers whose numbers are outside the range of f16, or that a file's opset has
 * only in float32. */
bool check_half_layers(Plan *plan);
typedef enum Rounding {
    ROUND_WEIGHTS,
    ROUND_FACTORS,
    ROUND_IN_MEMORY, /* as a GPU stores them, so that their other readers get them rounded too */
} Rounding;

/* Rounds operands that a product multiplies. */
bool round_operands(Arena *arena, Op *op, Elem narrow, Rounding rounding);
/* Replaces the operation by one of the narrow type, between Casts. `widened` gains the results. */
bool compute_narrow(Arena *arena, Op **op, Elem narrow, Map *widened);
/* What the model itself widens does not count, since it has its reasons. */
bool reads_only_narrow(const Op *op, const Map *widened);

/* candidate.c */

typedef enum CandidateKind {
    CANDIDATE_FINAL,    /* as it is written */
    CANDIDATE_MEASURED, /* computes the same on this machine's CPU, and outputs all parts */
    /* Like that, but each layer that can be narrow is computed both ways. One more input has a
     * boolean for each of the plan's layers, which picks the narrow result. */
    CANDIDATE_SWITCHED,
} CandidateKind;

/* NULL after a diagnostic. */
Module *candidate_create(const Plan *plan, CandidateKind kind);
/* Makes the plan's own module the final candidate, after which only the table can be made. */
bool candidate_commit(const Plan *plan);

/* qdq.c */

typedef struct QuantizedConv {
    const Op *op;
    const Activation *result;
} QuantizedConv;

/* The pairs of one candidate. */
typedef struct Quantizer {
    const Plan *plan;
    Arena *arena; /* the candidate's */
    Map restored; /* the DequantizeLinear's result for each activation */
    Map sources;  /* the activation of each QuantizeLinear */
    VEC(QuantizedConv) convs;
} Quantizer;

/* `op` is the candidate's copy of the layer's. */
bool quantize_layer(Quantizer *q, const Layer *layer, Op *op);
/* Other runtimes need a pair after a Conv too, unless one follows anyway. */
bool quantize_results(Quantizer *q);
/* The tensor that such a pair goes on: the result, or else its Relu or Clip. */
Value *activated_result(const Op *op);
/* Lets residual sums, pools and movement read the bytes that are there anyway. */
bool spread_bytes(Quantizer *q, Op *func);

/* measure.c */

void find_parts(Plan *plan);
/* The values of the parts that are not outputs. */
Values inner_parts(const Plan *plan);
/* For this machine's CPU, with no further loss of precision. */
bool compile_here(const Plan *plan, const Module *module, Values probes, Trial *trial);
/* Sets the parts' errors, for the layers that are narrow now. */
bool measure_candidate(Plan *plan);
const Part *worst_part(const Plan *plan);
/* Sets the layers' errors. */
bool measure_layers(Plan *plan);

/* metric.c */

/* What the user's command makes of the layers that are narrow now. */
bool score_candidate(const Plan *plan, double *score);

/* budget.c */

/* Widens layers until the budget holds. The parts are then measured. */
bool meet_budget(Plan *plan, PrecisionTable *table);

/* table.c */

void fill_table(const Plan *plan, PrecisionTable *table);

#endif
