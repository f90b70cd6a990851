/* The errors of a candidate against the float model, for each output and each part of one. A
 * detector's output joins boxes of hundreds with scores under 1, so the whole would hide those. */
#include "frontend/driver/precision/plan.h"

#include "dialects/graph/graph.h"

#include <math.h>

/* The multiplications that ranking the layers may take: about half a minute on one core. */
static const double ranking_work = 5e11;

static bool keeps_elements(const Op *op)
{
    return op_is(op, GRAPH_RESHAPE) || op_is(op, GRAPH_FLATTEN) || op_is(op, GRAPH_SQUEEZE) ||
           op_is(op, GRAPH_UNSQUEEZE) || op_is(op, GRAPH_TRANSPOSE) || op_is(op, GRAPH_IDENTITY) ||
           op_is(op, GRAPH_CAST);
}

static void add_parts(Plan *plan, const char *output, const Value *whole, Map *seen)
{
    while (keeps_elements(whole->op))
        whole = op_operand(whole->op, 0);
    if (!op_is(whole->op, GRAPH_CONCAT) || map_get(seen, whole->op))
        return;
    map_put(seen, whole->op, whole);
    for (int i = 0; i < whole->op->operand_count; i++) {
        Value *part = op_operand(whole->op, i);
        if (!part->op || value_constant(part) || op_is(part->op, GRAPH_DIMS))
            continue;
        const char *name = part->name ? part->name : arena_printf(plan->arena, "%d", i);
        VEC_PUSH(plan->arena, &plan->parts, (Part){part, {output, name, NAN}});
    }
}

void find_parts(Plan *plan)
{
    const Op *end = plan->func->regions[0].last;
    for (int i = 0; i < end->operand_count; i++)
        VEC_PUSH(plan->arena, &plan->parts,
                 (Part){op_operand(end, i), {func_output_name(plan->func, i), NULL, NAN}});
    Map seen = {.arena = plan->arena};
    for (int i = 0; i < plan->parts.count; i++)
        add_parts(plan, plan->parts.at[i].row.name, plan->parts.at[i].value, &seen);
}

Values inner_parts(const Plan *plan)
{
    int outputs = plan->func->regions[0].last->operand_count, count = plan->parts.count - outputs;
    Value **values = ARENA_NEW(plan->arena, Value *, count);
    for (int i = 0; i < count; i++)
        values[i] = plan->parts.at[outputs + i].value;
    return (Values){count, values};
}

bool compile_here(const Plan *plan, const Module *module, Values probes, Trial *trial)
{
    PassOptions options = options_after(plan, plan->options->pass);
    options.precision = PRECISION_DEFAULT;
    options.no_fallback = false;
    options.gate = NULL;
    return trial_compile(trial, module, options, target_find("native"), probes);
}

typedef struct Sums {
    double difference, expected; /* of squares */
} Sums;

static double element(const NpyArray *array, size_t index)
{
    return array->type == GOPT_FLOAT32 ? ((const float *)array->data)[index]
                                       : (double)tensor_element(array, index);
}

/* What is not finite must stay as it is, and nothing else may become so. */
static void add_squares(Sums *sums, const NpyArray *found, const NpyArray *expected)
{
    if (!tensors_have_one_shape(found, expected)) {
        sums->difference = INFINITY;
        return;
    }
    for (size_t i = 0, count = tensor_count(expected); i < count; i++) {
        double is = element(found, i), was = element(expected, i);
        if (isfinite(is) && isfinite(was)) {
            sums->difference += (is - was) * (is - was);
            sums->expected += was * was;
        } else if (is != was && !(isnan(is) && isnan(was))) {
            sums->difference = INFINITY;
        }
    }
}

/* Takes `count` samples, from all over the list. */
static bool measure(Plan *plan, Trial *trial, int count, const NpyArray *switches)
{
    Arena scratch = {0};
    Sums *sums = ARENA_NEW(&scratch, Sums, plan->parts.count);
    bool fine = true;
    for (int64_t s = 0; fine && s < count; s++) {
        if (!switches)
            monitor_progress(plan->monitor, "measure errors", (int)s, count);
        int sample = (int)(s * plan->samples.count / count);
        fine = run_sample(plan, trial, sample, switches);
        for (int i = 0; fine && i < plan->parts.count; i++) {
            NpyArray found = tensor_of_output(trial->session, i);
            add_squares(&sums[i], &found, &plan->expected[sample].at[i]);
        }
    }
    for (int i = 0; i < plan->parts.count; i++) {
        double error = sums[i].difference > 0 ? sqrt(sums[i].difference / sums[i].expected) : 0;
        plan->parts.at[i].row.error = isnan(error) ? INFINITY : error;
    }
    arena_release(&scratch);
    return fine;
}

static bool compile_candidate(const Plan *plan, CandidateKind kind, Trial *trial)
{
    Module *module = candidate_create(plan, kind);
    bool fine = module && compile_here(plan, module, NO_VALUES, trial);
    module_destroy(module);
    return fine;
}

bool measure_candidate(Plan *plan)
{
    Trial trial = {0};
    bool fine = compile_candidate(plan, CANDIDATE_MEASURED, &trial) &&
                measure(plan, &trial, plan->samples.count, NULL);
    trial_close(&trial);
    return fine;
}

const Part *worst_part(const Plan *plan)
{
    const Part *worst = plan->parts.at;
    for (int i = 1; i < plan->parts.count; i++)
        if (plan->parts.at[i].row.error > worst->row.error)
            worst = &plan->parts.at[i];
    return worst;
}

/* It goes by work and not by time, so that the result is the same in every run. */
static int ranking_samples(const Plan *plan)
{
    double runs = 0, work = 1;
    for (int i = 0; i < plan->layers.count; i++) {
        runs += is_candidate(&plan->layers.at[i]);
        work += layer_multiplications(plan, &plan->layers.at[i]);
    }
    return (int)fmax(1, fmin(ranking_work / (runs * work), plan->samples.count));
}

/* One engine serves all layers. */
bool measure_layers(Plan *plan)
{
    int count = plan->layers.count, samples = ranking_samples(plan);
    bool *is_narrow = ARENA_NEW(plan->arena, bool, count);
    NpyArray switches = {GOPT_BOOL, 1, {count}, is_narrow, (size_t)count};
    Trial trial = {0};
    bool fine = compile_candidate(plan, CANDIDATE_SWITCHED, &trial);
    for (int i = 0; fine && i < count; i++) {
        if (!is_candidate(&plan->layers.at[i]))
            continue;
        monitor_progress(plan->monitor, "rank layers", i, count);
        is_narrow[i] = true;
        fine = measure(plan, &trial, samples, &switches);
        is_narrow[i] = false;
        plan->layers.at[i].error = worst_part(plan)->row.error;
    }
    trial_close(&trial);
    return fine;
}
