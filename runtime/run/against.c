/* Successive runs are far from independent: they share the machine's load, and the addresses that
 * an engine happened to get. An interval over runs would be narrow and wrong. So the unit is a
 * round, which loads both engines afresh and times them in short turns, and the interval is
 * Student's over the rounds' logarithmic ratios. */
#include "runtime/run/against.h"

#include "runtime/cli/report.h"
#include "runtime/run/bench.h"
#include "runtime/run/history.h"
#include "runtime/run/open.h"

#include <math.h>
#include <stdlib.h>

enum { NEW, OLD, SIDES };
enum { MOST_ROUNDS = 32, MOST_TURNS = 256, MOST_RUNS = 1024 };

/* In milliseconds. After a change of engines, caches fill and the other's workers stop spinning,
 * which a long run does not notice. */
static const double turn_time = 4, settling_time = 2, long_run = 200;

/* It goes on while the limit lies inside the interval. Each look may err in a third of 5% of the
 * cases, so the interval holds at 95% wherever it stops. */
static const struct {
    int rounds;
    double t;
} looks[] = {{8, 3.128}, {16, 2.694}, {MOST_ROUNDS, 2.531}};

typedef struct Side {
    const char *path;
    GoptEngine *engine;
    GoptSession *session;
    double latest; /* the time of a run */
} Side;

typedef struct Contest {
    const RunOptions *options;
    const GoptEngine *engine; /* that the inputs are for */
    const NpyArray *inputs;
    int rounds;
    double times[SIDES][MOST_ROUNDS], log_ratios[MOST_ROUNDS];
} Contest;

/* By how much the new engine takes longer: 0.05 is 5%. */
typedef struct Change {
    double least, estimate, most;
} Change;

static double median(double *values, int count)
{
    bench_sort(values, count);
    return (values[count / 2] + values[(count - 1) / 2]) / 2;
}

static bool run_once(Side *side)
{
    double before = bench_now();
    if (gopt_session_run(side->session) != GOPT_OK)
        return report_error(side->path, "%s", gopt_last_error());
    side->latest = fmax(bench_now() - before, 1e-6);
    return true;
}

/* An input goes by its name, or by its position if it has been renamed. A state may have none. */
static bool prepare(const Contest *c, Side *side)
{
    if (!open_session(c->options, side->path, &side->engine, &side->session) ||
        !history_replay(c->options, side->engine, side->session))
        return false;
    int count = gopt_engine_input_count(c->engine);
    if (gopt_engine_input_count(side->engine) != count)
        return report_error(side->path,
                            "it has %d inputs and %s has %d, so they cannot be compared",
                            gopt_engine_input_count(side->engine), c->options->engine, count);
    for (int i = 0; i < count; i++) {
        int given;
        if (gopt_engine_find_input(c->engine, gopt_engine_input(side->engine, i)->name, &given))
            given = i;
        const NpyArray *input = &c->inputs[given];
        if (input->data &&
            gopt_session_set_input(side->session, i, (GoptType)input->type, input->rank,
                                   input->shape, input->data) != GOPT_OK)
            return report_error(side->path, "%s", gopt_last_error());
    }
    return run_once(side);
}

static bool take_turn(Side *side, double *time)
{
    double times[MOST_RUNS];
    for (double end = bench_now() + settling_time; side->latest < long_run && bench_now() < end;)
        if (!run_once(side))
            return false;
    int runs = 0;
    for (double end = bench_now() + turn_time; !runs || (runs < MOST_RUNS && bench_now() < end);) {
        if (!run_once(side))
            return false;
        times[runs++] = side->latest;
    }
    *time = median(times, runs);
    return true;
}

/* The order is ABBA, so that a drift favours neither. */
static bool time_round(Contest *c, Side *sides)
{
    double times[SIDES][MOST_TURNS], log_ratios[MOST_TURNS];
    double end = bench_now() + SIDES * c->options->bench_seconds * 1e3 / looks[0].rounds;
    int turns = 0;
    for (; !turns || turns % 2 || (turns < MOST_TURNS && bench_now() < end); turns++) {
        for (int i = 0; i < SIDES; i++) {
            int side = (c->rounds + turns + i) % SIDES;
            if (!take_turn(&sides[side], &times[side][turns]))
                return false;
        }
        log_ratios[turns] = log(times[NEW][turns] / times[OLD][turns]);
    }
    for (int side = 0; side < SIDES; side++)
        c->times[side][c->rounds] = median(times[side], turns);
    c->log_ratios[c->rounds++] = median(log_ratios, turns);
    return true;
}

static bool play_round(Contest *c)
{
    Side sides[SIDES] = {{.path = c->options->engine}, {.path = c->options->against}};
    int first = c->rounds % SIDES;
    bool fine = prepare(c, &sides[first]) && prepare(c, &sides[!first]) && time_round(c, sides);
    for (int side = 0; side < SIDES; side++) {
        gopt_session_destroy(sides[side].session);
        gopt_engine_close(sides[side].engine);
    }
    return fine;
}

static Change estimate(const Contest *c, double t)
{
    double mean = 0, squares = 0;
    for (int i = 0; i < c->rounds; i++)
        mean += c->log_ratios[i] / c->rounds;
    for (int i = 0; i < c->rounds; i++)
        squares += (c->log_ratios[i] - mean) * (c->log_ratios[i] - mean);
    double margin = t * sqrt(squares / (c->rounds - 1) / c->rounds);
    return (Change){expm1(mean - margin), expm1(mean), expm1(mean + margin)};
}

static void print_change(Contest *c, Change change, bool passes)
{
    double new_time = median(c->times[NEW], c->rounds), old_time = median(c->times[OLD], c->rounds);
    const char *verdict = change.least > 0 ? "slower" : change.most < 0 ? "faster" : NULL;
    if (c->options->json) {
        printf("{\"schema_version\": %d, \"rounds\": %d, \"old_ms\": %g, \"new_ms\": %g, "
               "\"change\": %g, \"interval\": [%g, %g], \"verdict\": \"%s\", \"passed\": %s}\n",
               JSON_SCHEMA_VERSION, c->rounds, old_time, new_time, change.estimate, change.least,
               change.most, verdict ? verdict : "indistinct", passes ? "true" : "false");
        return;
    }
    printf("old       %10.4f ms\nnew       %10.4f ms\n", old_time, new_time);
    printf("change    %+10.1f %%   (%+.1f%% to %+.1f%% at 95%% confidence, from %d rounds)\n",
           100 * change.estimate, 100 * change.least, 100 * change.most, c->rounds);
    if (verdict)
        printf("the new engine is %s\n", verdict);
    else
        puts("the engines cannot be told apart");
}

bool against_run(const RunOptions *options, const GoptEngine *engine, const NpyArray *inputs)
{
    Contest c = {options, engine, .inputs = inputs};
    Change change = {0};
    double limit = options->most_slowdown;
    bool is_open = true;
    for (size_t look = 0; is_open && look < sizeof looks / sizeof *looks; look++) {
        while (c.rounds < looks[look].rounds)
            if (!play_round(&c))
                return false;
        change = estimate(&c, looks[look].t);
        is_open = change.least <= limit && limit < change.most;
    }
    bool passes = change.least <= 0 || change.estimate <= limit;
    print_change(&c, change, passes);
    if (is_open)
        report_note("the limit lies inside the interval; a quieter machine or a longer "
                    "-bench=SECONDS would narrow that");
    return passes ||
           report_error(options->engine, "it takes %.1f%% longer than %s, but -fail-on allows %g%%",
                        100 * change.estimate, options->against, 100 * limit);
}
