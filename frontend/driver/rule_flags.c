/* Names of rules can be checked only once the files are loaded, and so not with the other flags. */
#include "frontend/driver/rule_flags.h"

#include "common/nearest.h"
#include "dialects/graph/graph.h"
#include "frontend/driver/disabling.h"
#include "ir/rules/check.h"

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
    if (!can && strpbrk(name, "-:")) {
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

bool check_chosen_rules(Context *ctx, const CommandLine *line, Text *report)
{
    const RuleBook *book = line->options.pass.rules;
    RuleList chosen = {0};
    for (int i = 0; i < book->rules.count; i++) {
        const Rule *rule = book->rules.at[i];
        bool is_named = i < book->loaded_count && name_list_has(line->checked_files, rule->path);
        if (is_named || !line->checked_files.count)
            VEC_PUSH(&ctx->arena, &chosen, rule);
    }
    return check_rules(ctx, chosen, graph_fold, report);
}
