/* From what an activation's values were, to the range that its 256 integers cover. */
#include "frontend/driver/precision/plan.h"

#include <math.h>

enum { FEWEST_BINS = 128, BIN_STRIDE = 8 };

/* The magnitude beyond which one side has at most `spare` values. */
static double tail_start(const Activation *x, const double *side, double spare)
{
    int end = HISTOGRAM_BINS;
    while (end > 1 && side[end - 1] <= spare)
        spare -= side[--end];
    return x->reach * end / HISTOGRAM_BINS;
}

static void clip_to_percentile(const Activation *x, double percentile, double *low, double *high)
{
    double spare = (double)(x->rows * x->channel_count) * (100 - percentile) / 100;
    *low = fmax(*low, -tail_start(x, x->histogram[0], spare));
    *high = fmin(*high, tail_start(x, x->histogram[1], spare));
}

/* The Kullback-Leibler divergence between the first `end` bins, with all beyond added to the last,
 * and the same bins as `levels` integers render them: each spreads its share evenly over those of
 * its bins that are not empty. */
static double divergence(const double *bins, int end, int levels)
{
    double inside = 0, beyond = 0, total = 0;
    for (int i = 0; i < HISTOGRAM_BINS; i++)
        *(i < end ? &inside : &beyond) += bins[i];
    for (int level = 0; level < levels; level++) {
        int first = level * end / levels, last = (level + 1) * end / levels, used = 0;
        double share = 0;
        for (int i = first; i < last; i++) {
            share += bins[i];
            used += bins[i] > 0 || (i == end - 1 && beyond > 0);
        }
        for (int i = first; i < last; i++) {
            double p = (bins[i] + (i == end - 1 ? beyond : 0)) / (inside + beyond);
            if (p > 0)
                total += p * log(p * used * (inside + 1) / fmax(share, 0.5));
        }
    }
    return total;
}

/* The zeros of a Relu are exact at any scale, and would outweigh all else. */
static void clip_to_entropy(const Activation *x, int levels, double *low, double *high)
{
    double bins[HISTOGRAM_BINS];
    for (int i = 0; i < HISTOGRAM_BINS; i++)
        bins[i] = x->histogram[0][i] + x->histogram[1][i];
    bins[0] = fmin(bins[0], bins[1]);
    int best = HISTOGRAM_BINS, occupied = 0;
    for (int i = 0; i < FEWEST_BINS; i++)
        occupied += bins[i] > 0;
    double least = divergence(bins, best, levels);
    /* A few bins alone always look like their own rendering. */
    for (int end = FEWEST_BINS; end < HISTOGRAM_BINS; end += BIN_STRIDE) {
        double found =
            end >= levels && occupied >= levels / 2 ? divergence(bins, end, levels) : INFINITY;
        if (found < least) {
            least = found;
            best = end;
        }
        for (int i = end; i < end + BIN_STRIDE; i++)
            occupied += bins[i] > 0;
    }
    *low = fmax(*low, -x->reach * best / HISTOGRAM_BINS);
    *high = fmin(*high, x->reach * best / HISTOGRAM_BINS);
}

void choose_range(const Plan *plan, Activation *x)
{
    const PrecisionOptions *options = &plan->options->precision;
    bool is_symmetric = plan->scheme.is_symmetric;
    double low, high;
    equalized_range(x, &low, &high);
    if (x->histogram && options->ranges == RANGES_PERCENTILE)
        clip_to_percentile(x, options->percentile, &low, &high);
    else if (x->histogram)
        clip_to_entropy(x, is_symmetric || (low < 0 && high > 0) ? BYTE_STEPS / 2 : BYTE_STEPS,
                        &low, &high);

    double step = is_symmetric ? fmax(-low, high) / INT8_MAX : (high - low) / BYTE_STEPS;
    x->scale = (float)fmax(step, 1e-20);
    int least = plan->scheme.activations == ELEM_I8 ? INT8_MIN : 0;
    x->zero_point = is_symmetric ? 0 : least + (int)fmin(rint(-low / x->scale), BYTE_STEPS);
}
