/* An activation has one scale, so a few large channels would leave the others no steps. A product
 * is the same if a channel is divided by a number and its weights are multiplied by it, or if it is
 * shifted and the bias makes up for that. This moves some of the trouble into the weights.
 *
 * A channel is divided by `extent^strength / weight^(1 - strength)`, as in SmoothQuant. The
 * strength is the one with the least rounding noise in the products' results. */
#include "frontend/driver/precision/plan.h"

#include "common/order.h"
#include "dialects/graph/graph.h"

#include <math.h>
#include <stdlib.h>

enum { FEWEST_ROWS = 128 }; /* from which a single channel's range can be trusted */

/* At full strength, every channel would saturate just beyond the samples. */
static const double strengths[] = {0.3, 0.5, 0.65, 0.8};
/* What is left of the noise must be under this share to be worth an operator. In a file, one
 * between two Convs costs other runtimes the integer kernel of the first. */
static const double worthwhile = 0.7, worthwhile_between_convs = 0.1;

void equalized_range(const Activation *x, double *low, double *high)
{
    *low = *high = 0;
    for (const Channel *c = x->channels; c < x->channels + x->channel_count; c++) {
        *low = fmin(*low, ((double)c->low - c->shift) * c->factor);
        *high = fmax(*high, ((double)c->high - c->shift) * c->factor);
    }
}

typedef struct Reader {
    const Filter *filter;
    float *weights;
} Reader;

typedef struct Equalizer {
    const Plan *plan;
    Activation *x;
    VEC(Reader) readers;
    double *largest, *squares; /* of each channel's weights */
    double *work, *sorted;     /* likewise one for each channel */
} Equalizer;

static void survey_weights(const Equalizer *e, Reader reader)
{
    const Filter *f = reader.filter;
    const float *w = reader.weights;
    for (int64_t j = 0; j < f->columns; j++) {
        for (int64_t k = filter_first_channel(f, j), end = k + f->depth; k < end; k++) {
            for (int64_t t = 0; t < f->taps; t++, w++) {
                e->largest[k] = fabsf(*w) > e->largest[k] ? fabsf(*w) : e->largest[k];
                e->squares[k] += (double)*w * *w;
            }
        }
    }
}

/* Rounding errors are taken as independent, with a variance in proportion to the step's square. The
 * bias is corrected, so only a channel's variance meets the errors of its weights. */
static double weight_noise(const Equalizer *e, Reader reader)
{
    const Filter *f = reader.filter;
    const float *w = reader.weights;
    double noise = 0;
    for (int64_t j = 0; j < f->columns; j++) {
        double largest = 0, variance = 0;
        for (int64_t k = filter_first_channel(f, j), end = k + f->depth; k < end; k++) {
            float peak = 0;
            for (int64_t t = 0; t < f->taps; t++, w++)
                peak = fabsf(*w) > peak ? fabsf(*w) : peak;
            peak /= e->x->channels[k].factor;
            largest = peak > largest ? peak : largest;
            variance += e->work[k];
        }
        noise += pow(largest / e->plan->scheme.largest_weight, 2) * variance * (double)f->taps;
    }
    return noise;
}

static double noise(const Equalizer *e)
{
    const Activation *x = e->x;
    double low, high, total = 0;
    equalized_range(x, &low, &high);
    double step = (e->plan->scheme.is_symmetric ? 2 * fmax(-low, high) : high - low) / BYTE_STEPS;
    for (int64_t k = 0; k < x->channel_count; k++) {
        const Channel *c = &x->channels[k];
        double mean = c->sum / (double)x->rows, square = (double)c->factor * c->factor;
        e->work[k] = fmax(c->squares / (double)x->rows - mean * mean, 0) * square;
        total += step * step * e->squares[k] / square;
    }
    for (int i = 0; i < e->readers.count; i++)
        total += weight_noise(e, e->readers.at[i]);
    return total;
}

/* The median of those that are not 0, or else 1. */
static double typical(const Equalizer *e, const double *numbers)
{
    size_t count = 0;
    for (int64_t k = 0; k < e->x->channel_count; k++)
        if (numbers[k] > 0)
            e->sorted[count++] = numbers[k];
    qsort(e->sorted, count, sizeof *e->sorted, compare_doubles);
    return count ? e->sorted[count / 2] : 1;
}

/* A strength of 0 scales nothing. A channel that is quiet in the samples may wake, so none is taken
 * as far smaller than the typical one. */
static void set_channels(const Equalizer *e, bool shifts, double strength)
{
    Activation *x = e->x;
    x->is_shifted = shifts;
    x->is_scaled = strength > 0;
    for (int64_t k = 0; k < x->channel_count; k++) {
        Channel *c = &x->channels[k];
        c->shift = shifts ? c->low / 2 + c->high / 2 : 0;
        e->work[k] = fmaxf(c->shift - c->low, c->high - c->shift);
    }
    double usual_extent = typical(e, e->work), usual_weight = typical(e, e->largest);
    for (int64_t k = 0; k < x->channel_count; k++) {
        double extent = fmin(fmax(e->work[k] / usual_extent, 0.25), 1e6);
        double weight = fmin(fmax(e->largest[k] / usual_weight, 1e-3), 1e3);
        x->channels[k].factor =
            x->is_scaled ? (float)(pow(weight, 1 - strength) / pow(extent, strength)) : 1;
    }
}

static void choose(const Equalizer *e, bool is_for_conv)
{
    double share = is_for_conv && e->plan->for_file ? worthwhile_between_convs : worthwhile;
    double least = noise(e), best_strength = 0;
    bool best_shifts = false;
    /* A Conv's padding would not be shifted. */
    for (int shifts = 0; shifts <= !is_for_conv; shifts++) {
        double bar = least * share;
        for (int i = 0; i < COUNT_OF(strengths); i++) {
            set_channels(e, shifts, strengths[i]);
            double found = noise(e);
            if (found < bar) {
                least = bar = found;
                best_strength = strengths[i];
                best_shifts = shifts;
            }
        }
    }
    set_channels(e, best_shifts, best_strength);
}

bool equalize(const Plan *plan, Activation *x)
{
    if (x->rows < FEWEST_ROWS)
        return true;
    Arena scratch = {0};
    double *lists = ARENA_NEW(&scratch, double, 4 * x->channel_count);
    Equalizer e = {plan,
                   x,
                   .largest = lists,
                   .squares = lists + x->channel_count,
                   .work = lists + 2 * x->channel_count,
                   .sorted = lists + 3 * x->channel_count};
    bool fine = true, is_for_conv = false;
    for (const Layer *l = plan->layers.at; fine && l < plan->layers.at + plan->layers.count; l++) {
        if (l->input != x || !l->lowers)
            continue;
        Reader reader = {&l->filter, filter_weights(&l->filter)};
        VEC_PUSH(&scratch, &e.readers, reader);
        fine = reader.weights;
        if (fine)
            survey_weights(&e, reader);
        is_for_conv |= op_is(l->op, GRAPH_CONV);
    }
    if (fine && e.readers.count)
        choose(&e, is_for_conv);
    for (int i = 0; i < e.readers.count; i++)
        free(e.readers.at[i].weights);
    arena_release(&scratch);
    return fine;
}
