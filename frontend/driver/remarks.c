/* A rule that misses in one pass may hit in the next, so its misses are sought after the last pass
 * that applies its set. */
#include "frontend/driver/remarks.h"

#include "dialects/graph/rules/rules.h"
#include "dialects/graph/simplify/passes.h"
#include "ir/rules/explain.h"
#include "ir/rules/syntax.h"

#include <regex.h>

enum { MOST_WARNINGS = 3, FEW_RULES = 32, REGEX_FLAGS = REG_EXTENDED | REG_NOSUB };

static const char *const flag_names[] = {[REMARK_DONE] = "Rpass", [REMARK_MISSED] = "Rpass-missed"};

struct Remarks {
    RemarkListener listener;
    const Module *module;
    const CompileOptions *options;
    const RuleBook *book;
    PassList passes;
    Arena *arena;
    bool selects[REMARK_KINDS];
    regex_t patterns[REMARK_KINDS];
    Map printed;
    int *counts, *totals; /* for each rule: in this pass, and before it */
    Miss *misses;         /* for each loaded rule, the nearest so far */
    Miss *early_misses;   /* likewise, before any rule of its set had run */
    int warnings, untold; /* of rules that never fired */
};

bool remarks_check_pattern(const char *flag, const char *pattern, ErrorText *error)
{
    regex_t regex;
    int status = regcomp(&regex, pattern, REGEX_FLAGS);
    if (!status) {
        regfree(&regex);
        return true;
    }
    char reason[128];
    regerror(status, &regex, reason, sizeof reason);
    return error_text_set(error, "-%s: '%s' is not a regular expression: %s", flag, pattern,
                          reason);
}

static bool is_selected(const Remarks *r, RemarkKind kind, const char *name)
{
    return r->selects[kind] && !regexec(&r->patterns[kind], name, 0, NULL, 0);
}

/* The rule's number if its rewrites are counted, or else -1. */
static int counted_rule(const Remarks *r, RemarkKind kind, const char *name)
{
    int number = kind == REMARK_DONE ? rule_book_find(r->book, name) : -1;
    return r->options->stats || number < r->book->loaded_count ? number : -1;
}

static bool wants(void *user, RemarkKind kind, const char *name)
{
    return counted_rule(user, kind, name) >= 0 || is_selected(user, kind, name);
}

static void PRINTF_LIKE(3) report_remark(Diag *diag, Loc loc, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    diag_vreport(diag, SEVERITY_REMARK, loc, format, arguments);
    va_end(arguments);
}

/* One node may become several kernels, which would all say the same. */
static void hear(void *user, const Remark *remark)
{
    Remarks *r = user;
    Context *ctx = r->module->ctx;
    int rule = counted_rule(r, remark->kind, remark->name);
    if (rule >= 0)
        r->counts[rule]++;
    if (!is_selected(r, remark->kind, remark->name))
        return;
    Text text = {0};
    loc_format(&text, remark->loc);
    text_add(&text, remark->message);
    const char *key = intern(ctx, text_string(&text));
    text_release(&text);
    if (!map_get(&r->printed, key))
        report_remark(&ctx->diag, remark->loc, "%s [-%s=%s]", remark->message,
                      flag_names[remark->kind], remark->name);
    map_put(&r->printed, key, key);
}

/* The sets of rules that the passes from `first` up to `end` apply wherever they can. */
static unsigned sets_of(PassList passes, int first, int end)
{
    static const struct {
        const Pass *pass;
        unsigned sets;
    } users[] = {
        {&pass_canonicalize, 1U << SET_CANONICAL},
        {&pass_raise, 1U << SET_CANONICAL | 1U << SET_RAISE},
        {&pass_prepare_engine, 1U << SET_CANONICAL | 1U << SET_ENGINE},
        {&pass_simplify, 1U << SET_CANONICAL | 1U << SET_EXPORT},
    };
    unsigned sets = 0;
    for (int i = first; i < end; i++)
        for (int k = 0; k < COUNT_OF(users); k++)
            sets |= passes.at[i] == users[k].pass ? users[k].sets : 0;
    return sets;
}

/* At -O0, `simplify` only folds. */
static unsigned running_sets(const Remarks *r, int first, int end)
{
    return r->options->pass.optimization || r->options->has_passes ? sets_of(r->passes, first, end)
                                                                   : 0;
}

static const char *why_idle(const Remarks *r, int number)
{
    const Rule *rule = r->book->rules.at[number];
    if (!(running_sets(r, 0, r->passes.count) >> rule->set & 1))
        return arena_printf(r->arena, "no pass applies its set, `%s`, for this output at -O%d",
                            rule_set_name(rule->set), r->options->pass.optimization);
    if (r->misses[number].rule)
        return arena_printf(r->arena, "it came nearest %s", r->misses[number].text);
    const Miss *early = &r->early_misses[number];
    if (early->rule && !early->applies)
        return arena_printf(r->arena, "before other rules took its place, it came nearest %s",
                            early->text);
    const Expr *root = rule->pattern;
    while (root->kind != EXPR_OP && root->kind != EXPR_PRODUCT)
        root = root->at;
    return arena_printf(r->arena,
                        "the other rules left no %s for it; -emit=graph shows what there is",
                        registry_op(r->module->ctx, root->id)->name);
}

/* An expansion is idle whenever the file can hold its operator, which is no news. */
static bool is_idle(const Remarks *r, int number, unsigned sets)
{
    const Rule *rule = r->book->rules.at[number];
    return !r->totals[number] && sets >> rule->set & 1 && rule->set != SET_EXPAND &&
           !name_list_has(r->options->pass.disabled, rule->name);
}

/* Later rules may take away what came nearest, so this looks after each pass of the rule's set.
 * It warns for the sets that are `over`. */
static void follow_idle_rules(Remarks *r, unsigned running, unsigned over)
{
    Context *ctx = r->module->ctx;
    Rewriter rewriter = graph_rewriter(&r->options->pass, running, r->arena);
    for (int i = 0, room = MOST_WARNINGS - r->warnings; i < r->book->loaded_count; i++) {
        if (!is_idle(r, i, running | over))
            continue;
        const Rule *rule = r->book->rules.at[i];
        bool is_told = room-- > 0 || is_selected(r, REMARK_MISSED, rule->name);
        if ((is_told || r->book->loaded_count <= FEW_RULES) && running >> rule->set & 1)
            seek_nearest_miss(&rewriter, rule, r->module, r->arena, &r->misses[i]);
        if (!(over >> rule->set & 1))
            continue;
        *(is_told ? &r->warnings : &r->untold) += 1;
        if (is_told)
            diag_warning(&ctx->diag, place_loc(&ctx->arena, rule->place, rule->path),
                         "the rule %s never fired; %s", rule->name, why_idle(r, i));
    }
}

/* Another rule may rewrite the very operation at which one has just failed. */
static void seek_early_misses(Remarks *r, int next_pass)
{
    int end = next_pass < r->passes.count ? next_pass + 1 : next_pass;
    unsigned starting = running_sets(r, next_pass, end) & ~running_sets(r, 0, next_pass);
    Rewriter rewriter = graph_rewriter(&r->options->pass, starting, r->arena);
    for (int i = 0; r->book->loaded_count <= FEW_RULES && i < r->book->loaded_count; i++)
        if (is_idle(r, i, starting))
            seek_nearest_miss(&rewriter, r->book->rules.at[i], r->module, r->arena,
                              &r->early_misses[i]);
}

Remarks *remarks_begin(const Module *module, const CompileOptions *options, PassList passes,
                       Arena *arena)
{
    const RuleBook *book = options->pass.rules;
    Remarks *r = ARENA_NEW(arena, Remarks, 1);
    *r = (Remarks){{wants, hear, .user = r},
                   module,
                   options,
                   book,
                   passes,
                   arena,
                   .printed.arena = arena,
                   .misses = ARENA_NEW(arena, Miss, book->loaded_count),
                   .early_misses = ARENA_NEW(arena, Miss, book->loaded_count),
                   .counts = ARENA_NEW(arena, int, book->rules.count),
                   .totals = ARENA_NEW(arena, int, book->rules.count)};
    const char *patterns[] = {
        [REMARK_DONE] = options->done_remarks, [REMARK_MISSED] = options->missed_remarks};
    for (int kind = 0; kind < REMARK_KINDS; kind++)
        r->selects[kind] =
            patterns[kind] && !regcomp(&r->patterns[kind], patterns[kind], REGEX_FLAGS);
    remarks_listen(module->ctx, &r->listener);
    if (!options->has_passes && module_level(module) == LEVEL_GRAPH)
        follow_idle_rules(r, 0, ~running_sets(r, 0, passes.count));
    return r;
}

void remarks_after_pass(Remarks *r, int number)
{
    for (int i = 0; i < r->book->rules.count; i++) {
        if (r->counts[i] && r->options->stats)
            fprintf(r->options->log, "  rule %s: %d\n", r->book->rules.at[i]->name, r->counts[i]);
        r->totals[i] += r->counts[i];
        r->counts[i] = 0;
    }
    unsigned running = running_sets(r, number, number + 1);
    unsigned over = running & ~running_sets(r, number + 1, r->passes.count);
    Rewriter rewriter = graph_rewriter(&r->options->pass, over, r->arena);
    if (over)
        remark_near_misses(&rewriter, r->module);
    if (running)
        follow_idle_rules(r, running, over);
    seek_early_misses(r, number + 1);
}

void remarks_end(Remarks *r)
{
    Context *ctx = r->module->ctx;
    if (r->untold)
        diag_warning(&ctx->diag, NULL,
                     "%d more of the loaded rules never fired; -Rpass-missed=NAME says why",
                     r->untold);
    remarks_unlisten(ctx, &r->listener);
    for (int kind = 0; kind < REMARK_KINDS; kind++)
        if (r->selects[kind])
            regfree(&r->patterns[kind]);
}
