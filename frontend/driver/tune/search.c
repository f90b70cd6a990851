/* Kernels are timed where they stand in the model, on real activations and with their weights
 * coming from wherever they then would. Each round compiles the model with one candidate for every
 * group at once, and races it against the plain one. So each group climbs its own hill.
 *
 * Among many measurements some are lucky, and so is the placement of some engines' pages. A
 * candidate must therefore win in two rounds, and only its second result is kept. */
#include "frontend/driver/tune/search.h"

#include "frontend/driver/tune/moves.h"
#include "frontend/driver/verify/compare.h"
#include "frontend/driver/verify/random_inputs.h"
#include "ir/muffle.h"

#include <math.h>

static const double least_gain = 0.01;        /* of a kernel, beyond the noise */
static const double least_whole_gain = 0.005; /* of the model, likewise */
static const double least_share = 0.002;      /* of a run, for a group to be worth tuning */
static const double final_share = 0.12;       /* of the time, for the last race */

enum { MOST_DOUBTS = 2, LONGEST_FINAL = 3 /* times its share, if that is left */ };

/* What a group is at. */
typedef struct Climber {
    Map tried;
    const Attr *candidate; /* or NULL */
    int doubts;            /* rounds in which it seemed faster, but within the noise */
    bool has_won;          /* once */
    bool is_suspect;       /* it was among the candidates of a wrong round */
    bool is_active;        /* in this round */
    bool is_minor;
} Climber;

/* The typical sizes are timed. The least are another chance to catch a wrong schedule. */
enum { CASE_OTHER, CASE_TIMED, CASE_COUNT };

typedef struct Search {
    Draft *draft;
    Context *ctx;
    Arena *arena;
    Budget budget;
    Monitor *monitor;
    int count; /* of groups */
    Climber *climbers;
    const Attr **schedules; /* of this round */
    Trial plain;
    Arrays inputs[CASE_COUNT], wanted[CASE_COUNT]; /* the other case may have no outputs */
    Tolerance tolerance;
    double compile_time, round_time;
    Outcome outcome;
} Search;

static bool compile_lowered(Search *s, Module *lowered, Trial *trial)
{
    double start = seconds_now();
    *trial = (Trial){0};
    bool fine = lowered && trial_compile(trial, lowered, s->draft->pass, NULL, NO_VALUES);
    if (fine)
        gopt_session_hold_state(trial->session, 1);
    module_destroy(lowered);
    s->compile_time = seconds_now() - start;
    return fine;
}

/* Leaves the timed inputs in the session. */
static bool is_right(const Search *s, Trial *trial)
{
    bool right = true;
    for (int c = 0; c < CASE_COUNT; c++) {
        right = right && (!s->wanted[c].count || trial_run(trial, s->inputs[c], NULL));
        for (int i = 0; right && i < s->wanted[c].count; i++) {
            NpyArray got = tensor_of_output(trial->session, i);
            Text why = {0};
            right = arrays_agree(&got, &s->wanted[c].at[i], NULL, s->tolerance, &(double){0}, &why);
            text_release(&why);
        }
    }
    return right;
}

/* Returns the sizes, or NULL if the model takes no such inputs. */
static const char *make_case(Search *s, int c, SizeRanges ranges, Corner corner)
{
    for (int attempt = 0; attempt < RANDOM_ATTEMPTS; attempt++) {
        Text text = {0};
        bool made = random_inputs(module_body(s->draft->module)->first, ranges, corner, attempt,
                                  &s->inputs[c], &text);
        const char *sizes = text_finish(&text, s->arena);
        if (made && trial_run(&s->plain, s->inputs[c], NULL)) {
            s->wanted[c] = arrays_create(gopt_engine_output_count(s->plain.engine));
            return trial_keep_outputs(&s->plain, &s->wanted[c]) ? sizes : NULL;
        }
        arrays_release(&s->inputs[c]);
    }
    return NULL;
}

static bool has_number(Arrays arrays)
{
    for (const NpyArray *array = arrays.at; array < arrays.at + arrays.count; array++)
        for (size_t n = 0; n < tensor_count(array); n++)
            if (isfinite(tensor_element(array, n)))
                return true;
    return false;
}

/* NULL if the plain engine gives outputs that candidates can be held against; else why not. */
static const char *find_unfitness(Search *s, SizeRanges ranges)
{
    if (!make_case(s, CASE_OTHER, ranges, CORNER_LEAST))
        arrays_release(&s->wanted[CASE_OTHER]);
    if (!(s->outcome.sizes = make_case(s, CASE_TIMED, ranges, CORNER_TYPICAL)))
        return "it does not run on random inputs";
    if (!has_number(s->wanted[CASE_OTHER]) && !has_number(s->wanted[CASE_TIMED]))
        return "its outputs hold no number on random inputs, so wrong ones would go unnoticed";
    return is_right(s, &s->plain)
               ? NULL
               : "its outputs differ from run to run, so wrong ones would go unnoticed";
}

static void pick_candidate(Search *s, int g)
{
    Climber *climber = &s->climbers[g];
    Arena scratch = {0};
    ScheduleList near = neighbours(s->draft, &s->draft->groups.at[g], &scratch);
    *climber =
        (Climber){climber->tried, .is_minor = climber->is_minor, .is_active = climber->is_active};
    for (int i = 0; !climber->is_minor && !climber->candidate && i < near.count; i++)
        if (!map_get(&climber->tried, near.at[i]))
            map_put(&climber->tried, climber->candidate = near.at[i], climber);
    climber->is_active &= climber->candidate != NULL;
    arena_release(&scratch);
}

/* Sets this round's schedules, and returns the number of candidates among them. */
static int line_up(Search *s)
{
    int active = 0;
    for (int g = 0; g < s->count; g++) {
        const Climber *climber = &s->climbers[g];
        s->schedules[g] = climber->is_active ? climber->candidate : s->draft->groups.at[g].chosen;
        active += climber->is_active;
    }
    return active;
}

/* After a wrong round, only half of the suspects take part, until one is left. */
static int activate(Search *s)
{
    int suspects = 0;
    for (int g = 0; g < s->count; g++)
        suspects += s->climbers[g].is_suspect;
    int room = (suspects + 1) / 2;
    for (Climber *climber = s->climbers; climber < s->climbers + s->count; climber++)
        climber->is_active =
            climber->candidate && (!suspects || (climber->is_suspect && room-- > 0));
    return line_up(s);
}

static bool has_time_for(const Search *s, double seconds)
{
    double now = seconds_now();
    const Budget *b = &s->budget;
    monitor_progress(s->monitor, "tune", (int)fmin(now - b->start, b->total), (int)ceil(b->total));
    return now + seconds < b->end;
}

/* An impossible candidate gives way to its group's next. */
static Module *lower_round(Search *s, double reserve)
{
    for (;;) {
        Refusal refusal;
        Module *lowered = draft_lower(s->draft, s->schedules, &refusal);
        if (lowered || refusal.group < 0 || !s->climbers[refusal.group].is_active)
            return lowered;
        pick_candidate(s, refusal.group);
        for (int g = 0; !has_time_for(s, reserve) && g < s->count; g++)
            s->climbers[g].is_active = false;
        if (!line_up(s))
            return NULL;
    }
}

static void blame(Search *s)
{
    int active = line_up(s);
    for (int g = 0; active && g < s->count; g++) {
        Climber *climber = &s->climbers[g];
        climber->is_suspect = climber->is_active;
        if (climber->is_active && active == 1) {
            s->outcome.candidates++;
            s->outcome.wrong++;
            pick_candidate(s, g);
        }
    }
}

static bool beats(Result challenger, Result holder, double margin)
{
    return challenger.ratio + hypot(challenger.noise, holder.noise) < holder.ratio * (1 - margin);
}

static void judge(Search *s, int g, Result result)
{
    Climber *climber = &s->climbers[g];
    bool wins = beats(result, s->outcome.groups[g], least_gain);
    s->outcome.candidates += !climber->has_won && !climber->doubts;
    climber->is_suspect = false;
    bool seems_to = beats((Result){.ratio = result.ratio},
                          (Result){.ratio = s->outcome.groups[g].ratio}, 3 * least_gain);
    if (!wins && seems_to && climber->doubts++ < MOST_DOUBTS)
        return;
    if (wins && climber->has_won) {
        s->draft->groups.at[g].chosen = climber->candidate;
        s->outcome.groups[g] = result;
    }
    climber->has_won = wins && !climber->has_won;
    if (!climber->has_won)
        pick_candidate(s, g);
}

/* The race takes as long as the compilation did, so that neither starves the other. */
static bool time_round(Search *s, Module *lowered, Result *results)
{
    Trial trial;
    bool fine = compile_lowered(s, lowered, &trial) && is_right(s, &trial) &&
                race(&s->plain, &trial, s->draft, s->compile_time, results);
    trial_close(&trial);
    return fine;
}

/* Measures the schedules that the search starts from, and drops those that are no gain. */
static void take_stock(Search *s, const Attr *const *plain)
{
    Result *results = s->outcome.groups;
    bool differs = false;
    for (int g = 0; g < s->count; g++)
        differs |= s->draft->groups.at[g].chosen != plain[g];
    line_up(s);
    bool timed =
        differs && time_round(s, draft_lower(s->draft, s->schedules, &(Refusal){0}), results);
    if (!timed)
        race(&s->plain, &s->plain, s->draft, 0, results);
    double total = 0;
    for (int g = 0; g < s->count; g++)
        total += results[g].seconds;
    for (int g = 0; g < s->count; g++) {
        Group *group = &s->draft->groups.at[g];
        Climber *climber = &s->climbers[g];
        if (!timed || group->chosen == plain[g] || results[g].ratio >= 1) {
            group->chosen = plain[g];
            results[g] = (Result){results[g].seconds, .ratio = 1};
        }
        *climber = (Climber){.tried.arena = s->arena,
                             .is_minor = results[g].seconds <= least_share * total};
        map_put(&climber->tried, plain[g], climber);
        map_put(&climber->tried, group->chosen, climber);
        pick_candidate(s, g);
    }
}

static void climb(Search *s, double final_time)
{
    Result *results = ARENA_NEW(s->arena, Result, s->count);
    while (activate(s)) {
        double start = seconds_now(),
               reserve = s->round_time + fmax(s->round_time, s->compile_time + final_time);
        if (!has_time_for(s, reserve)) {
            s->outcome.ending = ENDING_OUT_OF_TIME;
            return;
        }
        if (!time_round(s, lower_round(s, reserve), results)) {
            blame(s);
            continue;
        }
        for (int g = 0; g < s->count; g++)
            if (s->climbers[g].is_active)
                judge(s, g, results[g]);
        s->round_time = seconds_now() - start;
    }
}

/* Kernels affect one another through the caches, and on a GPU timing them keeps them apart. So the
 * winners stay only if whole runs, unobserved, are faster for them. */
static void confirm(Search *s, const Attr *const *plain, double final_time)
{
    int winners = 0;
    for (int g = 0; g < s->count; g++) {
        s->schedules[g] = s->draft->groups.at[g].chosen;
        winners += s->schedules[g] != plain[g];
    }
    Trial trial = {0};
    bool is_faster =
        winners && compile_lowered(s, draft_lower(s->draft, s->schedules, &(Refusal){0}), &trial) &&
        is_right(s, &trial) &&
        race(&s->plain, &trial, NULL, fmin(final_time, s->budget.end - seconds_now()),
             &s->outcome.whole) &&
        beats(s->outcome.whole, (Result){.ratio = 1}, least_whole_gain);
    trial_close(&trial);
    s->outcome.dropped = is_faster ? 0 : winners;
    for (int g = 0; !is_faster && g < s->count; g++)
        s->draft->groups.at[g].chosen = plain[g];
}

Outcome search(Draft *draft, const Attr *const *plain, SizeRanges ranges, Budget budget,
               Monitor *monitor)
{
    Arena *arena = draft->arena;
    int count = draft->groups.count;
    Search s = {draft,
                draft->module->ctx,
                arena,
                budget,
                monitor,
                count,
                ARENA_NEW(arena, Climber, count),
                ARENA_NEW(arena, const Attr *, count),
                .tolerance = tolerance_of_function(module_body(draft->module)->first,
                                                   &draft->options->verify),
                .outcome.groups = ARENA_NEW(arena, Result, count)};
    double start = seconds_now(), final_time = final_share * (budget.end - start);
    Muffle muffle;
    muffle_begin(&muffle, s.ctx, arena);
    if (!compile_lowered(&s, draft_lower(draft, plain, &(Refusal){0}), &s.plain)) {
        s.outcome.ending = ENDING_CANNOT_RUN;
        s.outcome.why = muffle.message;
    } else if ((s.outcome.why = find_unfitness(&s, ranges))) {
        s.outcome.ending = ENDING_UNFIT;
    } else {
        take_stock(&s, plain);
        s.round_time = fmax(seconds_now() - start, 2 * s.compile_time);
        climb(&s, final_time);
        confirm(&s, plain, LONGEST_FINAL * final_time);
    }
    muffle_end(&muffle, s.ctx);
    trial_close(&s.plain);
    for (int c = 0; c < CASE_COUNT; c++) {
        arrays_release(&s.inputs[c]);
        arrays_release(&s.wanted[c]);
    }
    return s.outcome;
}
