/* A model may magnify rounding without limit: at a threshold, in a near tie, or where terms cancel.
 * So before a difference is believed, the reference runs again on inputs that are a hair off. What
 * that alone does to an element is excused. */
#include "frontend/driver/verify/examine.h"

#include "frontend/driver/pipeline.h"
#include "frontend/driver/profiles/ranges.h"
#include "frontend/driver/simplified.h"
#include "frontend/driver/verify/random_inputs.h"
#include "ir/muffle.h"
#include "ir/pass_manager.h"

#include <math.h>

enum { JIGGLES = 4, SLACK_FACTOR = 2 };

typedef struct Examination {
    const Suspect *suspect;
    Context *ctx;
    Arena *arena;
    Findings *findings;
    Module *plain; /* the reference's module, below the graph level */
    const Op *func;
    Tolerance tolerance;
    Trial reference, candidate;
} Examination;

PassOptions reference_options(PassOptions options)
{
    return (PassOptions){.precision = PRECISION_F32, .rules = options.rules};
}

Edits find_edits(const Module *module, Arena *arena, int *schedule_count)
{
    Edits edits = {0};
    FOR_NESTED_OPS(op, module->op)
        if (module_level(module) == LEVEL_TILE && op_attr(op, "schedule"))
            VEC_PUSH(arena, &edits, op);
    *schedule_count = edits.count;
    FOR_NESTED_OPS(op, module->op)
        if (module_level(module) == LEVEL_TILE && op_attr(op, "ring"))
            VEC_PUSH(arena, &edits, op);
    return edits;
}

Module *copy_with_edits(const Module *module, int kept, Map *mapping)
{
    Module *copy = module_copy(module, mapping);
    int schedule_count;
    Edits edits = find_edits(copy, mapping->arena, &schedule_count);
    for (int i = kept; i < edits.count; i++)
        op_set_attr(edits.at[i], i < schedule_count ? "schedule" : "ring", NULL);
    return copy;
}

/* An ONNX file is encoded, read back, and compiled as the reference is. */
static bool compile_suspect(const Suspect *s, Values probes, Trial *trial)
{
    if (s->options->product != PRODUCT_ONNX || probes.count)
        return trial_compile(trial, s->module, s->pass, NULL, probes);
    CompileOptions options = *s->options;
    options.pass = s->pass;
    Arena scratch = {0};
    Muffle muffle;
    muffle_begin(&muffle, s->module->ctx, &scratch);
    Module *copy = module_copy(s->module, &(Map){.arena = &scratch});
    EncodedModel *model = simplify_and_encode(copy, &options);
    model = model ? settle_model(copy->ctx, model, &options) : NULL;
    Module *again =
        model ? encoded_import(model, (ImportOptions){.mutable_initializers =
                                                          options.import.mutable_initializers})
              : NULL;
    muffle_end(&muffle, copy->ctx);
    bool fine = again ? trial_compile(trial, again, reference_options(s->pass), NULL, NO_VALUES)
                      : diag_error(&copy->ctx->diag, NULL, "%s", muffle.message);
    module_destroy(again);
    encoded_destroy(model);
    module_destroy(copy);
    arena_release(&scratch);
    return fine;
}

/* NULL, or else why not. */
static const char *run_quietly(Trial *trial, Arrays inputs, Arena *arena)
{
    Muffle muffle;
    muffle_begin(&muffle, trial->ctx, arena);
    bool ran = trial_run(trial, inputs, NULL);
    muffle_end(&muffle, trial->ctx);
    return ran ? NULL : muffle.message;
}

static const char *find_difference(const Trial *trial, const Case *c, double *error, Arena *arena)
{
    for (int i = 0; i < c->wanted.count; i++) {
        if (i >= gopt_engine_output_count(trial->engine))
            return "an output is missing";
        NpyArray got = tensor_of_output(trial->session, i);
        Text why = {0};
        text_printf(&why, "output '%s' ", gopt_engine_output(trial->engine, i)->name);
        if (!arrays_agree(&got, &c->wanted.at[i], c->slack ? c->slack[i] : NULL, c->tolerance,
                          error, &why))
            return text_finish(&why, arena);
        text_release(&why);
    }
    return NULL;
}

void case_release(Case *c)
{
    for (int i = 0; c->slack && i < c->wanted.count; i++)
        job_free(c->slack[i]);
    job_free((void *)c->slack);
    arrays_release(&c->inputs);
    arrays_release(&c->wanted);
    *c = (Case){0};
}

static bool open_reference(Examination *e)
{
    if (module_level(e->suspect->module) == LEVEL_LOOP)
        return diag_error(&e->ctx->diag, e->func->loc,
                          "-verify has no -O0 to compare a loop file with; give it stored outputs, "
                          "as in -verify=DIR");
    return e->reference.engine ||
           trial_compile(&e->reference, e->plain, reference_options(e->suspect->pass), NULL,
                         NO_VALUES);
}

static void widen_slack(const Trial *reference, Arrays base, Case *c)
{
    for (int i = 0; i < base.count; i++) {
        NpyArray moved = tensor_of_output(reference->session, i);
        if (!tensors_have_one_shape(&moved, &base.at[i]) ||
            !tensors_have_one_shape(&moved, &c->wanted.at[i]))
            continue;
        size_t count = tensor_count(&moved);
        c->slack[i] = c->slack[i] ? c->slack[i] : job_try_zeros(count * sizeof(double));
        for (size_t n = 0; c->slack[i] && n < count; n++)
            c->slack[i][n] =
                fmax(c->slack[i][n], SLACK_FACTOR * element_distance(&moved, &base.at[i], n));
    }
}

/* The steps come in opposite pairs, so one of each crosses a threshold that is near. */
static void find_slack(Examination *e, Case *c)
{
    if (c->tolerance.measure == MEASURE_GIVEN || module_level(e->plain) == LEVEL_LOOP ||
        !open_reference(e) || run_quietly(&e->reference, c->inputs, e->arena))
        return;
    Arrays base = arrays_create(c->wanted.count);
    bool fine = trial_keep_outputs(&e->reference, &base) &&
                (c->slack = (double **)job_try_zeros((size_t)base.count * sizeof *c->slack));
    double step = c->tolerance.measure == MEASURE_NORM ? 1e-3 : 1e-5;
    for (int turn = 0; fine && turn < JIGGLES; turn++) {
        Arrays inputs = arrays_create(c->inputs.count);
        for (int i = 0; fine && i < inputs.count; i++)
            fine = array_copy(&c->inputs.at[i], &inputs.at[i]);
        if (fine)
            jiggle_inputs(inputs, turn % 2 ? -step : step, (uint64_t)turn / 2);
        if (fine && !run_quietly(&e->reference, inputs, e->arena))
            widen_slack(&e->reference, base, c);
        arrays_release(&inputs);
    }
    arrays_release(&base);
}

/* Takes over the case. */
static Verdict judge(Examination *e, Case *c)
{
    Findings *f = e->findings;
    c->tolerance = e->tolerance;
    f->why = run_quietly(&e->candidate, c->inputs, e->arena);
    if (!f->why && find_difference(&e->candidate, c, &f->error, e->arena)) {
        find_slack(e, c);
        f->why = find_difference(&e->candidate, c, &f->error, e->arena);
    }
    for (const NpyArray *output = c->wanted.at; output < c->wanted.at + c->wanted.count; output++)
        for (size_t n = 0; !f->has_number && n < tensor_count(output); n++)
            f->has_number = !isnan(tensor_element(output, n));
    if (f->why) {
        f->wrong = *c;
        return VERDICT_WRONG;
    }
    f->count++;
    case_release(c);
    return VERDICT_RIGHT;
}

static bool read_case(Examination *e, Sample sample, Case *c)
{
    c->wanted = arrays_create(gopt_engine_output_count(e->candidate.engine));
    if (!sample_read_inputs(e->func, sample, &c->inputs))
        return false;
    int stored = 0;
    for (int i = 0; !e->suspect->ignores_stored && i < c->wanted.count; i++) {
        int32_t type = gopt_engine_output(e->candidate.engine, i)->type;
        if (!sample_read_output(e->func, sample, i, type, &c->wanted.at[i]))
            return false;
        stored += c->wanted.at[i].data != NULL;
    }
    e->findings->is_stored |= stored > 0;
    return stored == c->wanted.count ||
           (open_reference(e) && trial_run(&e->reference, c->inputs, sample.path) &&
            trial_keep_outputs(&e->reference, &c->wanted));
}

/* Inputs that the reference refuses too are the sample's fault. */
static Verdict examine_stored(Examination *e)
{
    Samples samples = e->suspect->samples;
    if (!samples.count && !samples_find(e->func, e->suspect->folder, e->arena, &samples))
        return VERDICT_NONE;
    Verdict verdict = VERDICT_RIGHT;
    for (int i = 0; verdict == VERDICT_RIGHT && i < samples.count; i++) {
        Case c = {.name = samples.at[i].path};
        if (!read_case(e, samples.at[i], &c)) {
            case_release(&c);
            return VERDICT_NONE;
        }
        verdict = judge(e, &c);
    }
    const Case *wrong = &e->findings->wrong;
    bool is_refused = verdict == VERDICT_WRONG && module_level(e->plain) != LEVEL_LOOP &&
                      !(open_reference(e) && trial_run(&e->reference, wrong->inputs, wrong->name));
    return is_refused ? VERDICT_NONE : verdict;
}

/* Finds inputs that the reference takes. */
static bool make_case(Examination *e, int round, Case *c, const char **refusal)
{
    for (int attempt = 0; attempt < RANDOM_ATTEMPTS; attempt++) {
        Text sizes = {0};
        bool made = random_inputs(e->func, e->suspect->ranges, round, attempt, &c->inputs, &sizes);
        c->name = arena_printf(e->arena, "random inputs%s%s", sizes.length ? " with " : "",
                               text_string(&sizes));
        text_release(&sizes);
        if (made && !(*refusal = run_quietly(&e->reference, c->inputs, e->arena))) {
            c->wanted = arrays_create(gopt_engine_output_count(e->reference.engine));
            if (trial_keep_outputs(&e->reference, &c->wanted))
                return true;
        }
        case_release(c);
    }
    return false;
}

static Verdict examine_random(Examination *e)
{
    if (!open_reference(e))
        return VERDICT_NONE;
    const char *refusal = NULL;
    for (int round = 0; round < RANDOM_ROUNDS; round++) {
        Case c = {0};
        refusal = "they do not fit in memory";
        if (!make_case(e, round, &c, &refusal))
            e->findings->skipped =
                arena_printf(e->arena, "the %s sizes: %s", corner_names[round], refusal);
        else if (judge(e, &c) == VERDICT_WRONG)
            return VERDICT_WRONG;
    }
    /* Corners that come on top of the user's samples are tried as far as they can be. */
    if (e->findings->count || (e->suspect->ranges.count && e->suspect->options->verify.folder))
        return VERDICT_RIGHT;
    diag_error(&e->ctx->diag, e->func->loc,
               "-verify could not make up inputs (%s); give it samples, as in -verify=DIR",
               refusal);
    return VERDICT_NONE;
}

static void keep_errors(void *user, Severity severity, Loc loc, const char *message)
{
    if (severity == SEVERITY_ERROR)
        diag_error(user, loc, "-verify cannot run the model: %s", message);
}

/* The tile level says which guards the inputs must pass, and in which types the model computes. */
static bool prepare(Examination *e)
{
    const Suspect *s = e->suspect;
    e->plain = copy_with_edits(s->original ? s->original : s->module, 0, &(Map){.arena = e->arena});
    if (module_level(e->plain) != LEVEL_LOOP) {
        op_set_attr(e->plain->op, "target", attr_string(e->ctx, target_find("native")->name));
        op_set_attr(e->plain->op, "host", NULL);
    }
    Diag outer = e->ctx->diag;
    e->ctx->diag = (Diag){.handler = keep_errors, .user = &outer};
    PassManager manager = {.options = reference_options(s->pass)};
    PassList passes = pipeline_between(e->arena, LEVEL_GRAPH, LEVEL_TILE, 0);
    bool fine = true;
    for (int i = 0; fine && module_level(e->plain) == LEVEL_GRAPH; i++)
        fine = pass_manager_run(&manager, passes.at[i], e->plain);
    e->ctx->diag = outer;

    e->func = module_body(e->plain)->first;
    e->tolerance = tolerance_of_function(e->func, &s->options->verify);
    if (s->is_lossy)
        e->tolerance = tolerance_with_precision(e->tolerance, s->pass.precision);
    return fine;
}

Verdict examine(const Suspect *suspect, Arena *arena, Findings *findings)
{
    *findings = (Findings){0};
    Examination e = {suspect, suspect->module->ctx, arena, .findings = findings};
    Verdict verdict = VERDICT_NONE;
    if (prepare(&e) && compile_suspect(suspect, NO_VALUES, &e.candidate))
        verdict = suspect->folder ? examine_stored(&e) : examine_random(&e);
    trial_close(&e.candidate);
    trial_close(&e.reference);
    module_destroy(e.plain);
    return verdict;
}

static bool compile_and_run(const Suspect *suspect, Values probes, Arrays inputs, Trial *trial)
{
    Arena scratch = {0};
    Muffle muffle;
    muffle_begin(&muffle, suspect->module->ctx, &scratch);
    bool fine = compile_suspect(suspect, probes, trial) && trial_run(trial, inputs, NULL);
    muffle_end(&muffle, suspect->module->ctx);
    arena_release(&scratch);
    return fine;
}

bool is_right_on(const Suspect *suspect, const Case *c)
{
    Trial trial = {0};
    Arena scratch = {0};
    bool right = compile_and_run(suspect, NO_VALUES, c->inputs, &trial) &&
                 !find_difference(&trial, c, &(double){0}, &scratch);
    arena_release(&scratch);
    trial_close(&trial);
    return right;
}

bool run_once(const Suspect *suspect, Values probes, Arrays inputs, Arrays *outputs)
{
    Trial trial = {0};
    bool ran = compile_and_run(suspect, probes, inputs, &trial);
    *outputs = arrays_create(ran ? gopt_engine_output_count(trial.engine) : 0);
    ran = ran && trial_keep_outputs(&trial, outputs);
    trial_close(&trial);
    return ran;
}
