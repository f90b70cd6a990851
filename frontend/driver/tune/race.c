/* Each turn gives a ratio. Their median is little moved by the turns that something interrupted,
 * and their quartiles say how far it can be trusted. */
#include "frontend/driver/tune/race.h"

#include "common/clock.h"
#include "common/order.h"

#include <math.h>
#include <stdlib.h>

enum { FEWEST_TURNS = 7, MOST_TURNS = 301 };

/* A shorter run may find its weights in the cache, unless the other engine has just been there. */
static const double short_run = 0.005;

typedef struct Lap {
    const Draft *draft;
    double *seconds; /* for each result */
} Lap;

double seconds_now(void)
{
    return (double)now_ns() * 1e-9;
}

static void note_kernel(void *user, const GoptKernelEvent *event)
{
    const Lap *lap = user;
    int group = draft_group_of_label(lap->draft, event->name);
    if (group >= 0)
        lap->seconds[group] += (double)(event->end_ns - event->start_ns) * 1e-9;
}

/* `*took` is the time of the whole run, and on entry that of an earlier one. */
static bool run_lap(const Trial *trial, Lap lap, double *took)
{
    if (*took < short_run && gopt_session_run(trial->session) != GOPT_OK)
        return false;
    gopt_session_observe(trial->session, lap.draft ? note_kernel : NULL, &lap);
    double start = seconds_now();
    bool ran = gopt_session_run(trial->session) == GOPT_OK;
    *took = seconds_now() - start;
    gopt_session_observe(trial->session, NULL, NULL);
    if (!lap.draft)
        *lap.seconds = *took;
    return ran;
}

/* The interval is that of the notches of a box plot, with quartiles that are rounded outward. */
static Result summarize(const double *first, const double *second, int stride, int turns)
{
    double times[MOST_TURNS], ratios[MOST_TURNS];
    for (int t = 0; t < turns; t++) {
        times[t] = first[(ptrdiff_t)t * stride];
        ratios[t] = times[t] > 0 ? second[(ptrdiff_t)t * stride] / times[t] : 1;
    }
    qsort(times, (size_t)turns, sizeof *times, compare_doubles);
    qsort(ratios, (size_t)turns, sizeof *ratios, compare_doubles);
    int quarter = (turns - 1) / 4;
    double spread = ratios[turns - 1 - quarter] - ratios[quarter];
    return (Result){times[turns / 2], ratios[turns / 2], 1.58 * spread / sqrt(turns)};
}

bool race(const Trial *first, const Trial *second, const Draft *draft, double seconds,
          Result *results)
{
    Arena scratch = {0};
    int count = draft ? draft->groups.count : 1, turns = 0;
    const Trial *sides[] = {first, second};
    double *times[] = {ARENA_NEW(&scratch, double, count *MOST_TURNS),
                       ARENA_NEW(&scratch, double, count *MOST_TURNS)};
    double end = seconds_now() + seconds, took[2] = {0};
    bool fine = true;
    for (; fine && (turns < FEWEST_TURNS || (turns < MOST_TURNS && seconds_now() < end)); turns++) {
        double shorter = fmin(took[0], took[1]);
        for (int side = 0; fine && side < 2; side++) {
            took[side] = shorter;
            fine = run_lap(sides[side], (Lap){draft, times[side] + (ptrdiff_t)turns * count},
                           &took[side]);
        }
    }
    for (int i = 0; fine && i < count; i++)
        results[i] = summarize(times[0] + i, times[1] + i, count, turns);
    arena_release(&scratch);
    return fine;
}
