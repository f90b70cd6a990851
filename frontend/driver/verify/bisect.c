/* With the first N steps allowed and the rest refused, the model is right at N = 0 and wrong at the
 * end, so halving finds a step that turns the one into the other. Rewrites are counted apart from
 * schedules: a good rewrite may only lead to a kernel whose schedule is faulty, and it is blamed
 * only if the plainest schedules leave the model wrong too. */
#include "frontend/driver/verify/bisect.h"

#include "dialects/graph/graph.h"
#include "frontend/driver/disabling.h"
#include "ir/muffle.h"
#include "ir/pass_manager.h"
#include "ir/rules/book.h"
#include "lowering/schedule.h"

typedef enum Series { REWRITES, SCHEDULES, EDITS, SERIES_COUNT } Series;

enum { ALL = INT32_MAX };

typedef struct Search {
    StepGate gate; /* first, so that it leads back here */
    const Suspect *suspect;
    const Case *c;
    Arena *arena;
    int limits[SERIES_COUNT], counts[SERIES_COUNT];
    const char *pass; /* that began last */
    const char *kind; /* the only kind of schedule that counts, or NULL for all */
    NameList kinds;   /* that have been asked for */
    Series watched;
    Culprit *culprit; /* NULL, or it is told of the first step of that series to be refused */
} Search;

static Op *top_level_op(Op *op)
{
    while (!op_is(op_parent(op), BUILTIN_FUNC))
        op = op_parent(op);
    return op;
}

/* `mapping` has only values, and every operation that a step concerns gives one. */
static void note_ops(Culprit *culprit, int count, Op *const *ops, const Map *mapping)
{
    for (int i = count - 1; i >= 0; i--) {
        if (!op_is(ops[i], BUILTIN_CONSTANT))
            culprit->loc = loc_merge(&ops[i]->ctx->arena, culprit->loc, ops[i]->loc);
        const Value *copy = map_get(mapping, op_result(ops[i]));
        if (copy)
            VEC_PUSH(mapping->arena, &culprit->ops, top_level_op(copy->op));
    }
}

static bool allows(StepGate *gate, const Module *module, const PassStep *step)
{
    Search *s = (Search *)gate;
    if (step->kind == STEP_PASS) {
        s->pass = step->name;
        if (!pass_is_optional(step->name, module_level(module)))
            return true;
    }
    if (step->kind == STEP_SCHEDULE && !name_list_has(s->kinds, step->name))
        VEC_PUSH(s->arena, &s->kinds, step->name);
    if (step->kind == STEP_SCHEDULE && s->kind && strcmp(s->kind, step->name) != 0)
        return true;
    Series series = step->kind == STEP_SCHEDULE ? SCHEDULES : REWRITES;
    if (s->culprit && series == s->watched && s->counts[series] == s->limits[series]) {
        Map mapping = {.arena = s->arena};
        *s->culprit = (Culprit){step->kind, step->name ? step->name : s->pass,
                                .before = module_copy(module, &mapping)};
        note_ops(s->culprit, step->count, step->ops, &mapping);
    }
    return s->counts[series]++ < s->limits[series];
}

static bool is_right(Search *s, Series series, int limit)
{
    s->limits[series] = limit;
    s->counts[REWRITES] = s->counts[SCHEDULES] = 0;
    Suspect suspect = *s->suspect;
    Module *copy = copy_with_edits(suspect.module, s->limits[EDITS], &(Map){.arena = s->arena});
    suspect.module = copy;
    suspect.pass.gate = &s->gate;
    bool right = is_right_on(&suspect, s->c);
    module_destroy(copy);
    return right;
}

/* Leaves the limit at the fewest steps that are wrong, given that none are right. */
static void halve(Search *s, Series series, int wrong)
{
    for (int right = 0; right + 1 < wrong;) {
        int middle = right + (wrong - right) / 2;
        *(is_right(s, series, middle) ? &right : &wrong) = middle;
    }
    s->limits[series] = wrong;
}

static int count_steps(Search *s, Series series)
{
    is_right(s, series, ALL);
    return s->counts[series];
}

static bool blame_last_step(Search *s, Series series, Culprit *culprit)
{
    s->watched = series;
    s->culprit = culprit;
    is_right(s, series, s->limits[series] - 1);
    return culprit->before;
}

static bool blame_edit(Search *s, Culprit *culprit)
{
    int schedule_count;
    Edits edits = find_edits(s->suspect->module, s->arena, &schedule_count);
    if (!edits.count || !is_right(s, EDITS, 0))
        return false;
    halve(s, EDITS, edits.count);
    Op *op = edits.at[s->limits[EDITS] - 1];
    Map mapping = {.arena = s->arena};
    *culprit = (Culprit){STEP_SCHEDULE, schedule_kind(op) ? schedule_kind(op)->name : op->def->name,
                         s->limits[EDITS] <= schedule_count ? "schedule" : "ring",
                         .before = copy_with_edits(s->suspect->module, s->limits[EDITS], &mapping)};
    note_ops(culprit, 1, &op, &mapping);
    return true;
}

/* The plainest schedules may round worse than the usual ones, so where no rewrite is in question,
 * each kind is first left out by itself. */
static bool is_right_without_schedules(Search *s, bool one_by_one)
{
    for (int i = 0, count = s->kinds.count; one_by_one && i < count; i++) {
        s->kind = s->kinds.at[i];
        if (is_right(s, SCHEDULES, 0))
            return true;
    }
    s->kind = NULL;
    return is_right(s, SCHEDULES, 0);
}

static Module *typed_copy(const Search *s)
{
    Module *copy = module_copy(s->suspect->module, &(Map){.arena = s->arena});
    Muffle muffle;
    muffle_begin(&muffle, copy->ctx, s->arena);
    bool fine =
        pass_manager_run(&(PassManager){.options = s->suspect->pass}, &pass_infer_shapes, copy);
    muffle_end(&muffle, copy->ctx);
    if (fine)
        return copy;
    module_destroy(copy);
    return module_copy(s->suspect->module, &(Map){.arena = s->arena});
}

/* An expansion for an opset is no step, since the file cannot be written without it. Another may be
 * able to stand in for a loaded one, though. */
static bool blame_expansion(const Search *s, Culprit *culprit)
{
    const RuleBook *book = s->suspect->pass.rules;
    for (int i = 0; i < book->loaded_count; i++) {
        const Rule *rule = book->rules.at[i];
        Suspect without = *s->suspect;
        disable_also(&without.pass, rule->name, s->arena);
        if (rule->set == SET_EXPAND && is_right_on(&without, s->c)) {
            *culprit = (Culprit){STEP_RULE, rule->name, .before = typed_copy(s)};
            return true;
        }
    }
    return false;
}

bool find_culprit(const Suspect *suspect, const Case *c, Arena *arena, Culprit *culprit)
{
    *culprit = (Culprit){0};
    Search s = {{allows}, suspect, c, arena, .limits = {ALL, ALL, ALL}};
    bool by_rewrite = is_right(&s, REWRITES, 0);
    if (by_rewrite)
        halve(&s, REWRITES, count_steps(&s, REWRITES));
    else if (blame_edit(&s, culprit))
        return true;
    /* An ONNX file is compiled without the gate, so its schedules are the reference's. */
    if (suspect->options->product == PRODUCT_ONNX)
        return by_rewrite ? blame_last_step(&s, REWRITES, culprit) : blame_expansion(&s, culprit);
    if (is_right_without_schedules(&s, !by_rewrite)) {
        halve(&s, SCHEDULES, count_steps(&s, SCHEDULES));
        return blame_last_step(&s, SCHEDULES, culprit);
    }
    s.limits[SCHEDULES] = ALL;
    return by_rewrite && blame_last_step(&s, REWRITES, culprit);
}

const char *culprit_flag_name(const Culprit *culprit, Arena *arena)
{
    if (culprit->edit)
        return NULL;
    return culprit->kind == STEP_SCHEDULE ? arena_printf(arena, SCHEDULE_PREFIX "%s", culprit->name)
                                          : culprit->name;
}
