/* Names of rules can be checked only once the files are loaded, and so not with the other flags. */
#include "frontend/driver/rule_flags.h"

#include "common/nearest.h"
#include "dialects/graph/fold.h"
#include "frontend/driver/disabling.h"
#include "frontend/driver/files.h"
#include "frontend/onnx/opsets.h"
#include "ir/rules/check.h"
#include "ir/text/printer.h"
#include "ir/verifier.h"
#include "lowering/schedule.h"

#include <stdlib.h>

static const Rule *find_rule(const RuleBook *book, const char *flag, NearestName nearest,
                             ErrorText *error)
{
    const char *name = nearest.typed;
    int number = rule_book_find(book, name);
    if (number >= 0)
        return book->rules.at[number];
    for (int i = 0; i < book->rules.count; i++)
        nearest_name_offer(&nearest, book->rules.at[i]->name);
    error_text_set(error, "-%s: unknown rule '%s'", flag, name);
    if (!nearest_name_suggest(&nearest, "", error))
        error_text_append(error, "; -list-rules lists them");
    return NULL;
}

static bool can_disable(const RuleBook *book, const char *name, ErrorText *error)
{
    Arena scratch = {0};
    NearestName nearest = {.typed = name};
    bool can = is_optional_step(&nearest, &scratch) || find_rule(book, "disable", nearest, error);
    NearestName as_kind = {.typed = arena_printf(&scratch, SCHEDULE_PREFIX "%s", name)};
    if (!can && is_optional_step(&as_kind, &scratch)) {
        error_text_set(error, "-disable: unknown rule '%s'; the schedule is '%s'", name,
                       as_kind.typed);
    } else if (!can && strpbrk(name, "-:")) {
        error_text_set(error, "-disable: '%s' is no pass or schedule that gopt can do without",
                       name);
        nearest_name_suggest(&nearest, "", error);
    }
    arena_release(&scratch);
    return can;
}

bool check_rule_names(const PassOptions *options, ErrorText *error)
{
    for (int i = 0; i < options->disabled.count; i++)
        if (!can_disable(options->rules, options->disabled.at[i], error))
            return false;
    for (int i = 0; i < options->enabled.count; i++) {
        const Rule *rule = find_rule(options->rules, "enable",
                                     (NearestName){.typed = options->enabled.at[i]}, error);
        if (!rule)
            return false;
        if (name_list_has(options->disabled, rule->name))
            return error_text_set(error, "-enable and -disable both name '%s'", rule->name);
    }
    return true;
}

void list_rules(const PassOptions *options, Text *text)
{
    const RuleBook *book = options->rules;
    for (int i = 0; i < book->rules.count; i++) {
        const Rule *rule = book->rules.at[i];
        text_printf(text, "%-24s %-9s %-8s %s", rule->name, rule_set_name(rule->set),
                    fidelity_name(rule->fidelity), rule->summary);
        if (i < book->loaded_count)
            text_printf(text, "%s(%s:%d)", *rule->summary ? " " : "", rule->path, rule->place.line);
        text_add(text, name_list_has(options->disabled, rule->name) ? " (disabled)\n" : "\n");
    }
}

static const Evaluator evaluator = {graph_fold, graph_accepts_sizes};

/* A context keeps every tensor that it has seen, so each rule gets one of its own. */
static bool check_one(const Context *outer, const Rule *rule, Text *report, Text *counterexamples)
{
    Context *ctx = context_create();
    ctx->diag = outer->diag;
    for (int i = 0; i < outer->dialects.count; i++)
        registry_add_dialect(ctx, outer->dialects.at[i]);
    CheckRun run = {ctx, evaluator, report, module_create(ctx, NULL)};
    bool fine = check_rule(&run, rule);
    if (module_body(run.counterexamples)->first) {
        text_add(counterexamples, "\n");
        print_module(run.counterexamples, LOCATIONS_NODES, counterexamples);
    }
    module_destroy(run.counterexamples);
    context_destroy(ctx);
    return fine;
}

static bool check_cases(const CheckRun *run, const CommandLine *line, const Source *source)
{
    Loc loc = loc_file(&run->ctx->arena, source->path, 0, 0);
    Module *module = parse_module(run->ctx, source);
    bool fine =
        module && verify_module(module) &&
        (module_body(module)->first || diag_error(&run->ctx->diag, loc, "it holds no case"));
    for (const Op *func = fine ? module_body(module)->first : NULL; func; func = func->next)
        fine &= check_again(run, line->options.pass.rules, func);
    module_destroy(module);
    return fine;
}

/* lit runs a test in a folder of its own, so a path must be whole. */
static void add_run_line(Text *test, NameList files)
{
    text_add(test, "// RUN: gopt %s");
    for (int i = 0; i < files.count; i++) {
        char *whole = realpath(files.at[i], NULL);
        const char *path = whole ? whole : files.at[i];
        const char *quote = strpbrk(path, " \t\"'#&()*;<>?[]\\|") ? "\"" : "";
        text_printf(test, " -check-rules=%s", quote);
        for (const char *c = path; *c; c++) {
            text_add(test, *c == '%' ? "%" : *c == '"' || *c == '\\' ? "\\" : "");
            text_append(test, c, 1);
        }
        text_add(test, quote);
        free(whole);
    }
    text_add(test, files.count ? "\n" : " -check-rules\n");
}

static void deliver_test(Context *ctx, const CommandLine *line, const Text *cases, Text *report)
{
    const char *path = line->options.output;
    Text test = {0};
    ErrorText error;
    add_run_line(&test, line->rule_files);
    text_printf(&test, "// This passes once each rule declines its case, or gets it right.\n%s",
                text_string(cases));
    if (!path || !strcmp(path, "-"))
        text_printf(report, "\n%s", text_string(&test));
    else if (!file_write(path, &test, &error))
        diag_error(&ctx->diag, loc_file(&ctx->arena, path, 0, 0), "%s", error.text);
    text_release(&test);
}

bool check_chosen_rules(Context *ctx, const CommandLine *line, const Source *stored, Text *report)
{
    if (stored)
        return check_cases(&(CheckRun){ctx, evaluator, .report = report}, line, stored);
    const RuleBook *book = line->options.pass.rules;
    Text cases = {0};
    bool fine = true;
    for (int i = 0; i < book->rules.count; i++) {
        const Rule *rule = book->rules.at[i];
        bool is_named = i < book->loaded_count && name_list_has(line->checked_files, rule->path);
        if ((is_named || !line->checked_files.count) &&
            !name_list_has(line->options.pass.disabled, rule->name))
            fine &= check_one(ctx, rule, report, &cases);
    }
    if (cases.length)
        deliver_test(ctx, line, &cases, report);
    text_release(&cases);
    return fine;
}

bool check_avoided_ops(const CompileOptions *options, ErrorText *error)
{
    const OpTable *loaded = options->pass.rules->ops.table;
    for (int i = 0; i < options->avoided_ops.count; i++) {
        NearestName nearest = {.typed = options->avoided_ops.at[i]};
        bool known = is_operator_name(&nearest);
        for (int k = 0; loaded && k < loaded->count; k++) {
            known |= !strcmp(nearest.typed, op_def_file_name(&loaded->ops[k]));
            nearest_name_offer(&nearest, op_def_file_name(&loaded->ops[k]));
        }
        if (known)
            continue;
        error_text_set(error, "unknown operator '%s'", nearest.typed);
        if (!nearest_name_suggest(&nearest, "", error))
            error_text_append(error, "; -avoid-ops takes those of ONNX and of ONNX Runtime");
        return false;
    }
    return true;
}
