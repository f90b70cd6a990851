/* The search for the layers to keep wide. They are ranked by the error that each makes alone, and
 * bisection finds how many to take from the top. Errors need not fall with every layer, so there
 * may be a smaller choice; but the one that is made has been measured. */
#include "frontend/driver/precision/plan.h"

#include <math.h>
#include <stdlib.h>

typedef struct Search {
    Plan *plan;
    PrecisionTable *table;
    VEC(Layer *) ranked;
} Search;

static int by_falling_error(const void *first, const void *second)
{
    const Layer *a = *(Layer *const *)first, *b = *(Layer *const *)second;
    return a->error != b->error ? (a->error < b->error) - (a->error > b->error) : (a > b) - (a < b);
}

static void keep_wide(const Search *s, int count)
{
    for (int i = 0; i < s->ranked.count; i++)
        s->ranked.at[i]->is_narrow = i >= count;
}

static bool try_keeping(const Search *s, int count, bool *holds)
{
    const PrecisionOptions *options = &s->plan->options->precision;
    PrecisionTable *table = s->table;
    keep_wide(s, count);
    bool fine =
        options->metric ? score_candidate(s->plan, &table->score) : measure_candidate(s->plan);
    *holds = options->metric ? table->score >= table->float_score -
                                                   options->max_error * fabs(table->float_score)
                             : worst_part(s->plan)->row.error <= options->max_error;
    return fine;
}

static bool score_float_model(const Search *s)
{
    keep_wide(s, s->ranked.count);
    s->table->has_score = true;
    return score_candidate(s->plan, &s->table->float_score) &&
           (isfinite(s->table->float_score) ||
            diag_error(&s->plan->ctx->diag, NULL,
                       "-metric: the float model's score is %g, but expected a finite one",
                       s->table->float_score));
}

/* The last candidate had only the least sensitive layer narrow. */
static bool report_failure(const Search *s)
{
    const Plan *plan = s->plan;
    OutputRow worst = worst_part(plan)->row;
    const char *found =
        s->table->has_score ? arena_printf(plan->arena, "the score falls from %g to %g",
                                           s->table->float_score, s->table->score)
        : worst.part ? arena_printf(plan->arena, "part '%s' of output '%s' has an error of %.3g",
                                    worst.part, worst.name, worst.error)
                     : arena_printf(plan->arena, "output '%s' has an error of %.3g", worst.name,
                                    worst.error);
    return diag_error(&plan->ctx->diag, plan->func->loc,
                      "-max-error=%g cannot hold: with only the least sensitive layer narrow (%s), "
                      "%s; allow more, or choose a wider type",
                      plan->options->precision.max_error, s->ranked.at[s->ranked.count - 1]->name,
                      found);
}

static bool bisect(const Search *s)
{
    int too_few = -1, enough = s->ranked.count;
    double score = NAN;
    bool holds = false;
    while (enough - too_few > 1) {
        int count = too_few < 0 ? 0 : (too_few + enough) / 2;
        if (!try_keeping(s, count, &holds))
            return false;
        *(holds ? &enough : &too_few) = count;
        score = holds ? s->table->score : score;
    }
    if (enough == s->ranked.count)
        return report_failure(s);
    keep_wide(s, enough);
    s->table->score = score;
    for (int i = 0; i < enough; i++)
        s->ranked.at[i]->note = "kept for -max-error";
    return (holds && !s->table->has_score) || measure_candidate(s->plan);
}

bool meet_budget(Plan *plan, PrecisionTable *table)
{
    Search s = {.plan = plan, .table = table};
    for (int i = 0; i < plan->layers.count; i++)
        if (is_candidate(&plan->layers.at[i]))
            VEC_PUSH(plan->arena, &s.ranked, &plan->layers.at[i]);
    if ((plan->options->precision.metric && !score_float_model(&s)) || !measure_layers(plan))
        return false;
    qsort((void *)s.ranked.at, (size_t)s.ranked.count, sizeof *s.ranked.at, by_falling_error);
    return bisect(&s);
}
