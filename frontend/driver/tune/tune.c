/* Tuning and replaying reach the real compilation by the same road, a checked list of choices, so
 * they give the same bytes. */
#include "frontend/driver/tune/tune.h"

#include "common/staged_file.h"
#include "frontend/driver/tune/search.h"
#include "runtime/cli/flags.h"

#include <unistd.h>

enum { USUAL_SECONDS = 60, MOST_SECONDS = 1000000, MOST_WARNINGS = 5, UNFORESEEN_SIZE = 128 };

/* One variant, while it is settled. */
typedef struct Job {
    Tuning *tuning;
    const Variant *variant;
    const char *target;
    Draft draft;
    const Attr **plain; /* for each group, the usual schedules, or else some that fit -workspace */
} Job;

static bool is_wanted(const TuneOptions *tune)
{
    return tune->seconds > 0 || tune->tactics || tune->has_workspace;
}

bool tuning_read_budget(const char *text, double *seconds, ErrorText *error)
{
    *seconds = USUAL_SECONDS;
    return !text ||
           (cli_parse_nonnegative("tune", text, seconds, error) && *seconds > 0 &&
            *seconds <= MOST_SECONDS) ||
           error_text_set(error, "-tune: found '%s', but expected seconds, above 0 and up to %d",
                          text, MOST_SECONDS);
}

bool tuning_check_flags(const CompileOptions *options, const char *input, ErrorText *error)
{
    const char *path = options->tune.tactics;
    if (is_wanted(&options->tune) &&
        (options->has_passes || options->product == PRODUCT_GRAPH ||
         options->product == PRODUCT_IR || options->product == PRODUCT_ONNX))
        return error_text_set(
            error, "-tune, -tactics and -workspace choose schedules, so they do not go with "
                   "-passes, or with a graph or an ONNX file as the output; try -emit=tile");
    if (path && (!*path || !strcmp(path, "-")))
        return error_text_set(error, "-tactics: found '%s', but expected the name of a file", path);
    if (path && (paths_are_one_file(path, input) ||
                 (options->output && paths_are_one_name(path, options->output))))
        return error_text_set(error, "-tactics: '%s' is also the input or the output", path);
    return true;
}

bool tuning_begin(Tuning *tuning, Context *ctx, Monitor *monitor)
{
    const TuneOptions *tune = &monitor->options->tune;
    *tuning = (Tuning){ctx, monitor, .file.path = tune->tactics};
    if (!tune->tactics)
        return true;
    if (tune->seconds > 0) { /* a file that cannot be written should not cost the whole search */
        StagedFile probe;
        ErrorText error;
        if (!staged_file_open(&probe, tune->tactics, &error))
            return diag_error(&ctx->diag, loc_file(&ctx->arena, tune->tactics, 0, 0), "%s",
                              error.text);
        staged_file_abandon(&probe);
    }
    return (tune->seconds > 0 && access(tune->tactics, F_OK) != 0) ||
           tactics_read(&tuning->file, ctx, monitor->arena);
}

/* Variants may have equal kernels, but each is tuned and confirmed by itself. */
static uint64_t key_in_file(const Job *job, const Group *group)
{
    const Variant *v = job->variant;
    return v->ranges.count ? hash_mix(group->key, 2 * (uint64_t)v->profile + v->is_specialized)
                           : group->key;
}

static Tactic *tactic_of(const Job *job, const Group *group)
{
    return tactics_find(&job->tuning->file, job->target, key_in_file(job, group));
}

static bool can_lower(const Draft *draft, Refusal *refusal)
{
    const Attr **schedules = ARENA_NEW(draft->arena, const Attr *, draft->groups.count);
    for (int g = 0; g < draft->groups.count; g++)
        schedules[g] = draft->groups.at[g].chosen;
    Module *lowered = draft_lower(draft, schedules, refusal);
    module_destroy(lowered);
    return lowered;
}

/* A kernel that needs too much gets the first other kind that does not. */
static bool choose_plain(Job *job)
{
    Draft *draft = &job->draft;
    int *next = ARENA_NEW(draft->arena, int, draft->groups.count);
    Refusal refusal;
    while (!can_lower(draft, &refusal)) {
        Group *group = refusal.group < 0 ? NULL : &draft->groups.at[refusal.group];
        if (!group || !draft->options->tune.has_workspace ||
            next[refusal.group] == group->alternatives.count)
            return diag_error(&job->tuning->ctx->diag,
                              group ? group->chains.at[0].at[0]->loc : NULL, "%s", refusal.why);
        group->chosen =
            attr_list(job->tuning->ctx, 1, &group->alternatives.at[next[refusal.group]++]);
    }
    job->plain = ARENA_NEW(draft->arena, const Attr *, draft->groups.count);
    for (int g = 0; g < draft->groups.count; g++)
        job->plain[g] = draft->groups.at[g].chosen;
    return true;
}

/* The flags may rule a kind out, and the precision is not for a tactic to change. */
static bool is_offered(const Group *group, const Attr *schedules)
{
    bool offered = schedules->count == group->untuned->count;
    for (int i = 0; offered && i < schedules->count; i++) {
        const Attr *wanted = schedules->items[i], *like = group->untuned->items[i];
        for (int a = 0; a < group->alternatives.count; a++)
            if (schedule_kind_of(group->alternatives.at[a]) == schedule_kind_of(wanted))
                like = group->alternatives.at[a];
        offered = schedule_kind_of(like) == schedule_kind_of(wanted) &&
                  attr_get(like, "tensor_cores") == attr_get(wanted, "tensor_cores");
    }
    return offered;
}

static void refuse_tactic(Job *job, int g, const char *why)
{
    Tactic *tactic = tactic_of(job, &job->draft.groups.at[g]);
    tactic->is_used = false;
    tactic->fault = why;
    job->draft.groups.at[g].chosen = job->plain[g];
}

static void adopt_tactics(Job *job)
{
    Draft *draft = &job->draft;
    int changes = 0;
    for (int g = 0; g < draft->groups.count; g++) {
        Group *group = &draft->groups.at[g];
        Tactic *tactic = tactic_of(job, group);
        if (!tactic)
            continue;
        tactic->is_used = true;
        group->chosen = tactic->schedules;
        if (!is_offered(group, tactic->schedules))
            refuse_tactic(job, g, "with these flags, the kernel can have no schedule of this kind");
        changes += group->chosen != job->plain[g];
    }
    for (Refusal refusal; changes > 0 && !can_lower(draft, &refusal); changes--)
        for (int g = 0; g < draft->groups.count; g++)
            if (draft->groups.at[g].chosen != job->plain[g] &&
                (refusal.group < 0 || refusal.group == g))
                refuse_tactic(job, g, refusal.why);
}

/* Without a range, the first size is taken for a batch of 1, and the others for short sequences. */
static SizeRanges sizes_to_time(const Job *job)
{
    Arena *arena = job->draft.arena;
    const Region *body = &module_body(job->draft.module)->first->regions[0];
    SizeRanges ranges = {0};
    for (int i = 0; i < body->arg_count; i++) {
        for (int d = 0; d < value_rank(&body->args[i]); d++) {
            Dim size = value_shape(&body->args[i]).at[d];
            if (size->kind != DIM_SIZE || range_of(ranges, size->name))
                continue;
            const SizeRange *given = range_of(job->variant->ranges, size->name);
            int64_t guess = d ? UNFORESEEN_SIZE : 1;
            VEC_PUSH(arena, &ranges,
                     given ? *given : (SizeRange){size->name, {guess + 2, guess, guess}});
        }
    }
    return ranges;
}

static const char *describe(const Job *job, int g, Result result)
{
    const Group *group = &job->draft.groups.at[g];
    Chain chain = group->chains.at[0];
    const Op *last = chain.at[chain.count - 1];
    Text text = {0};
    text_printf(&text, "%d of %s", group->chains.count,
                type_string(last->ctx, op_result(last)->type));
    if (last->loc && loc_part(last->loc, 0)->kind == LOC_NODE)
        text_printf(&text, " as in %s", loc_part(last->loc, 0)->name);
    text_printf(&text, ": %.3g ms", 1e3 * result.seconds);
    if (group->chosen != job->plain[g])
        text_printf(&text, ", tuned to %.3g", 1e3 * result.seconds * result.ratio);
    return text_finish(&text, job->tuning->monitor->arena);
}

static int record(const Job *job, const Outcome *outcome)
{
    Arena *arena = job->tuning->monitor->arena;
    int winners = 0;
    for (int g = 0; g < job->draft.groups.count; g++) {
        const Group *group = &job->draft.groups.at[g];
        Tactic *tactic = tactic_of(job, group);
        if (!tactic)
            VEC_PUSH(arena, &job->tuning->file.entries, tactic = ARENA_NEW(arena, Tactic, 1));
        *tactic = (Tactic){job->target, key_in_file(job, group), group->chosen,
                           describe(job, g, outcome->groups[g]), .is_used = true};
        winners += group->chosen != job->plain[g];
    }
    return winners;
}

static void summarize(const Job *job, const Outcome *outcome, int winners, double seconds)
{
    Text line = {0};
    text_printf(&line, "tuned %d of %d distinct kernels for %s%s", winners, job->draft.groups.count,
                job->target, job->variant->label);
    if (*outcome->sizes) {
        text_add(&line, " at ");
        text_add_printable(&line, outcome->sizes);
    }
    text_printf(&line, ", with %d candidates in %.1f s (%s", outcome->candidates, seconds,
                outcome->ending == ENDING_EXHAUSTED ? "no more to try" : "out of time");
    if (outcome->wrong)
        text_printf(&line, "; %d gave other results", outcome->wrong);
    text_add(&line, ")");
    Result whole = outcome->whole;
    if (winners)
        text_printf(&line, ": %.4g ms becomes %.4g, %.1f%% less, give or take %.1f",
                    1e3 * whole.seconds, 1e3 * whole.seconds * whole.ratio, 100 * (1 - whole.ratio),
                    100 * whole.noise);
    if (outcome->dropped)
        text_printf(&line, ": %d won by themselves, but the whole was not clearly faster",
                    outcome->dropped);
    if (outcome->dropped && whole.seconds > 0)
        text_printf(&line, " (%+.1f%%, give or take %.1f)", 100 * (whole.ratio - 1),
                    100 * whole.noise);
    monitor_print(job->tuning->monitor, text_string(&line));
    text_release(&line);
}

/* `later` searches are still to come, and get equal shares of the time that is left. */
static bool tune(Job *job, int later)
{
    Tuning *t = job->tuning;
    const CompileOptions *options = t->monitor->options;
    double start = seconds_now(), total = options->tune.seconds;
    Budget budget = {start - t->spent, total, start + (total - t->spent) / (later + 1)};
    Outcome outcome = search(&job->draft, job->plain, sizes_to_time(job), budget, t->monitor);
    t->spent += seconds_now() - start;
    t->has_run |= outcome.ending != ENDING_CANNOT_RUN;
    Loc loc = module_body(job->variant->module)->first->loc;
    if (outcome.ending == ENDING_CANNOT_RUN && !t->has_run &&
        t->targets.count >= options->targets.count)
        return diag_error(&t->ctx->diag, loc,
                          "-tune: %s; tune where it runs, and bring the -tactics here",
                          outcome.why);
    if (outcome.why)
        diag_warning(&t->ctx->diag, loc, "-tune leaves the model as it is for %s%s: %s",
                     job->target, job->variant->label, outcome.why);
    else
        summarize(job, &outcome, record(job, &outcome), seconds_now() - start);
    return true;
}

static void annotate(const Job *job)
{
    Context *ctx = job->tuning->ctx;
    const Attr *tactics = NULL;
    for (const Group *group = job->draft.groups.at;
         group < job->draft.groups.at + job->draft.groups.count; group++)
        if (group->chosen != group->untuned)
            tactics =
                attr_with(ctx, tactics, key_string(group->key, job->draft.arena), group->chosen);
    op_set_attr(job->variant->module->op, TACTICS, tactics);
}

static bool settle(Tuning *tuning, const Variants *variants, const Variant *variant, int later)
{
    const CompileOptions *options = tuning->monitor->options;
    const Module *module = variant->module;
    const Op *func = module_body(module)->first;
    if (module_level(module) == LEVEL_LOOP || !func || func->next)
        return diag_error(
            &tuning->ctx->diag, module->op->loc,
            "-tune, -tactics and -workspace need one function, at the graph or the tile level");
    Job job = {tuning, variant, .target = module_target(module)->name};
    bool fine = draft_open(&job.draft, module, variants) && choose_plain(&job);
    if (fine)
        adopt_tactics(&job);
    fine = fine && (options->tune.seconds <= 0 || tune(&job, later));
    if (fine)
        annotate(&job);
    draft_close(&job.draft);
    return fine;
}

/* Entries for other targets are no concern, unless they are all that there is to replay. */
static void drop_stale(Tuning *t, bool is_replay)
{
    TacticsFile *file = &t->file;
    int kept = 0, stale = 0, own = 0;
    for (int i = 0; i < file->entries.count; i++) {
        Tactic *tactic = file->entries.at[i];
        bool is_own = name_list_has(t->targets, tactic->target);
        own += is_own;
        if (tactic->is_used || !is_own)
            file->entries.at[kept++] = tactic;
        else if (stale++ < MOST_WARNINGS)
            diag_warning(&t->ctx->diag, loc_file(&t->ctx->arena, file->path, tactic->line, 1),
                         "this tactic is stale, and is ignored: %s",
                         tactic->fault ? tactic->fault
                                       : "no kernel has its key, so the model, the flags or gopt "
                                         "have changed; -tune renews it");
    }
    file->entries.count = kept;
    Loc whole = loc_file(&t->ctx->arena, file->path, 0, 0);
    if (stale > MOST_WARNINGS)
        diag_warning(&t->ctx->diag, whole, "so are %d more, of %d tactics", stale - MOST_WARNINGS,
                     own);
    if (is_replay && !own && kept)
        diag_warning(&t->ctx->diag, whole,
                     "no tactic is for %s, so all are ignored; the first is for %s",
                     t->targets.at[0], file->entries.at[0]->target);
}

bool tuning_settle(Tuning *tuning, const Variants *variants, bool is_last)
{
    const CompileOptions *options = variants->options;
    if (!is_wanted(&options->tune))
        return true;
    VEC_PUSH(variants->arena, &tuning->targets, module_target(variants->list.at[0].module)->name);
    int count = variants->list.count,
        later_targets = is_last ? 0 : options->targets.count - tuning->targets.count;
    bool fine = true, tunes = options->tune.seconds > 0;
    monitor_begin_phase(tuning->monitor, tunes ? "tune" : "check schedules");
    for (int i = 0; fine && i < count; i++)
        fine =
            settle(tuning, variants, &variants->list.at[i], later_targets * count + count - 1 - i);
    monitor_end_phase(tuning->monitor);
    if (!fine || !is_last || !tuning->file.path)
        return fine;
    drop_stale(tuning, !tunes);
    return !tunes || tactics_write(&tuning->file, tuning->ctx);
}

void tuning_forget(Module *module)
{
    op_set_attr(module->op, TACTICS, NULL);
}
