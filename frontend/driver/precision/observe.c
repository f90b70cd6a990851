/* Calibration: the float model runs as an engine whose outputs include every tensor of interest. */
#include "frontend/driver/precision/plan.h"

#include <math.h>
#include <stdlib.h>

bool run_sample(const Plan *plan, Trial *trial, int number, const NpyArray *extra_input)
{
    Sample sample = plan->samples.at[number];
    Arrays inputs;
    bool fine = sample_read_inputs(plan->func, sample, &inputs) &&
                sample_require_finite(plan->func, sample, inputs);
    if (fine && extra_input)
        gopt_session_set_input(trial->session, inputs.count, (GoptType)extra_input->type,
                               extra_input->rank, extra_input->shape, extra_input->data);
    fine = fine && trial_run(trial, inputs, sample.path);
    arrays_release(&inputs);
    return fine;
}

static void note_statistics(Activation *x, Channel *channel, const float *values, int64_t count)
{
    Channel seen = *channel;
    for (int64_t i = 0; i < count; i++) {
        float value = values[i];
        if (!isfinite(value)) {
            x->has_non_finite = true;
            continue;
        }
        seen.low = value < seen.low ? value : seen.low;
        seen.high = value > seen.high ? value : seen.high;
        seen.sum += value;
        seen.squares += (double)value * value;
    }
    *channel = seen;
}

static void note_histogram(Activation *x, Channel *channel, const float *values, int64_t count)
{
    double bins_per_unit = HISTOGRAM_BINS / x->reach;
    for (int64_t i = 0; i < count; i++) {
        double value = ((double)values[i] - channel->shift) * channel->factor;
        double bin = fabs(value) * bins_per_unit;
        x->histogram[value >= 0][bin < HISTOGRAM_BINS ? (int)bin : HISTOGRAM_BINS - 1]++;
    }
}

typedef void Note(Activation *x, Channel *channel, const float *values, int64_t count);

/* Returns the number of elements in a channel. */
static int64_t visit_channels(Activation *x, const NpyArray *array, Note *note)
{
    int64_t count = (int64_t)tensor_count(array), run = 1;
    for (int d = x->axis + 1; d < array->rank; d++)
        run *= array->shape[d];
    for (int64_t at = 0, channel = 0; at < count; at += run) {
        note(x, &x->channels[channel], (const float *)array->data + at, run);
        channel = channel + 1 < x->channel_count ? channel + 1 : 0;
    }
    return count / x->channel_count;
}

static NpyArray probed(const Plan *plan, const Trial *trial, int activation)
{
    return tensor_of_output(trial->session, plan->parts.count + activation);
}

static bool keep_parts(const Plan *plan, const Trial *trial, Arrays *kept)
{
    *kept = arrays_create(plan->parts.count);
    for (int i = 0; i < kept->count; i++) {
        NpyArray part = tensor_of_output(trial->session, i);
        if (!array_copy(&part, &kept->at[i]))
            return diag_error(&plan->ctx->diag, NULL,
                              "not enough memory for the outputs of all samples; give fewer");
    }
    return true;
}

/* A bad sample is found before any time is spent. */
static bool check_samples(const Plan *plan)
{
    bool fine = true;
    for (int i = 0; fine && i < plan->samples.count; i++) {
        Arrays inputs;
        fine = sample_read_inputs(plan->func, plan->samples.at[i], &inputs) &&
               sample_require_finite(plan->func, plan->samples.at[i], inputs);
        arrays_release(&inputs);
    }
    return fine;
}

static void settle(Activation *x)
{
    for (Channel *c = x->channels; c < x->channels + x->channel_count; c++) {
        if (c->low > c->high)
            c->low = c->high = 0;
        x->peak = fmax(x->peak, fmaxf(-c->low, c->high));
    }
}

bool observe_first(Plan *plan, Trial *trial)
{
    Values parts = inner_parts(plan);
    int count = parts.count + plan->activations.count;
    Value **probes = ARENA_NEW(plan->arena, Value *, count);
    for (int i = 0; i < count; i++)
        probes[i] = i < parts.count ? parts.at[i] : plan->activations.at[i - parts.count]->value;
    if (!check_samples(plan) || !compile_here(plan, plan->module, (Values){count, probes}, trial))
        return false;

    plan->expected = ARENA_NEW(plan->arena, Arrays, plan->samples.count);
    for (int s = 0; s < plan->samples.count; s++) {
        monitor_progress(plan->monitor, "calibrate", s, plan->samples.count);
        if (!run_sample(plan, trial, s, NULL) || !keep_parts(plan, trial, &plan->expected[s]))
            return false;
        for (int i = 0; i < plan->activations.count; i++) {
            NpyArray array = probed(plan, trial, i);
            Activation *x = plan->activations.at[i];
            x->rows += visit_channels(x, &array, note_statistics);
        }
    }
    for (int i = 0; i < plan->activations.count; i++)
        settle(plan->activations.at[i]);
    return true;
}

bool observe_histograms(Plan *plan, Trial *trial)
{
    for (int i = 0; i < plan->activations.count; i++) {
        Activation *x = plan->activations.at[i];
        double low, high;
        equalized_range(x, &low, &high);
        x->reach = fmax(-low, high);
        if (x->is_quantized && x->reach > 0)
            x->histogram = arena_alloc(plan->arena, 2 * sizeof *x->histogram);
    }
    for (int s = 0; s < plan->samples.count; s++) {
        monitor_progress(plan->monitor, "take histograms", s, plan->samples.count);
        if (!run_sample(plan, trial, s, NULL))
            return false;
        for (int i = 0; i < plan->activations.count; i++) {
            NpyArray array = probed(plan, trial, i);
            if (plan->activations.at[i]->histogram)
                visit_channels(plan->activations.at[i], &array, note_histogram);
        }
    }
    return true;
}
