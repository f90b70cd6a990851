/* Compares what callers and machines must provide. An exporter makes up the names of symbols, so
 * those count only by the inputs' axes that they tie together. */
#include "runtime/gate/findings.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct Role {
    const char *name;
    int old_count, new_count;
    const char *(*name_of)(const EngineTables *tables, int number);
    void (*print)(FILE *out, const EngineTables *tables, int number);
} Role;

static const char *input_name(const EngineTables *tables, int number)
{
    return tables->inputs[number].name;
}

static const char *output_name(const EngineTables *tables, int number)
{
    return tables->outputs[number].name;
}

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

/* The longest symbol that is a whole word at the start of the text, or -1. */
static int symbol_at(const EngineTables *tables, const char *text)
{
    int best = -1;
    for (int i = 0; i < tables->symbol_count; i++) {
        size_t length = strlen(tables->symbols[i]);
        if (length && !strncmp(text, tables->symbols[i], length) && !is_in_word(text[length]) &&
            (best < 0 || length > strlen(tables->symbols[best])))
            best = i;
    }
    return best;
}

/* The type with each symbol replaced by its position. Any other name, but a function's, is that of
 * a size which depends on data. */
static char *without_names(const Role *role, const EngineTables *tables, int number)
{
    Phrase named, plain;
    role->print(phrase_begin(&named), tables, number);
    char *text = phrase_end(&named);
    const char *at = strchr(text, '['), *end = strrchr(text, ']');
    FILE *out = phrase_begin(&plain);
    fprintf(out, "%.*s%s", (int)(at - text), text, end);
    while (at < end) {
        int symbol = symbol_at(tables, at), length = 1;
        while (is_in_word(*at) && is_in_word(at[length]))
            length++;
        if (symbol >= 0)
            fprintf(out, "#%d", symbol);
        else if (is_in_word(*at) && !isdigit((unsigned char)*at) && at[length] != '(')
            fputc('?', out);
        else if (*at != '"')
            fprintf(out, "%.*s", length, at);
        at += symbol >= 0 ? (int)strlen(tables->symbols[symbol]) : length;
    }
    free(text);
    return phrase_end(&plain);
}

static void print_tensor(FILE *out, const Role *role, const EngineTables *tables, int number,
                         int count)
{
    if (number >= count) {
        fputs("absent", out);
        return;
    }
    fprintf(out, "'%s', ", role->name_of(tables, number));
    role->print(out, tables, number);
}

static bool is_unchanged(const Role *role, const EngineTables *old, const EngineTables *new, int i)
{
    if (i >= role->old_count || i >= role->new_count)
        return false;
    char *before = without_names(role, old, i), *after = without_names(role, new, i);
    bool same = !strcmp(before, after) && !strcmp(role->name_of(old, i), role->name_of(new, i));
    free(before);
    free(after);
    return same;
}

static void compare_role(Findings *findings, Role role, const EngineTables *old,
                         const EngineTables *new)
{
    for (int i = 0; i < role.old_count || i < role.new_count; i++) {
        if (is_unchanged(&role, old, new, i))
            continue;
        FILE *reason = findings_add(findings, IO_CHANGE, NULL, NULL);
        fprintf(reason, "%s %d was ", role.name, i);
        print_tensor(reason, &role, old, i, role.old_count);
        fputs(", and is now ", reason);
        print_tensor(reason, &role, new, i, role.new_count);
    }
}

static bool has_targets_of(const EngineFile *file, const EngineFile *other)
{
    const char *gpu = file->tables.gpu.target, *other_gpu = other->tables.gpu.target;
    bool has_all = !other_gpu || (gpu && !strcmp(gpu, other_gpu));
    for (const EngineCode *code = other->codes; code < other->codes + other->code_count; code++) {
        bool has = false;
        for (int i = 0; i < file->code_count; i++)
            has |= !strcmp(file->codes[i].target, code->target) &&
                   !strcmp(file->codes[i].features, code->features);
        has_all &= has;
    }
    return has_all;
}

static void compare_targets(Findings *findings, const EngineFile *old, const EngineFile *new)
{
    if (!has_targets_of(old, new) || !has_targets_of(new, old)) {
        FILE *reason = findings_add(findings, TARGET_CHANGE, NULL, NULL);
        fputs("it was for ", reason);
        contents_print_targets(reason, old);
        fputs(", and is now for ", reason);
        contents_print_targets(reason, new);
    }
    if (new->version > old->version)
        fprintf(findings_add(findings, TARGET_CHANGE, NULL, NULL),
                "it needs a runtime that reads format version %u, and not just %u", new->version,
                old->version);
}

static void compare_states(Findings *findings, const Contents *old, const Contents *new)
{
    for (int i = 0; i < old->file.tables.input_count && i < new->file.tables.input_count; i++) {
        int before = old->kept_outputs[i], after = new->kept_outputs[i];
        if (before != after)
            fprintf(findings_add(findings, IO_CHANGE, NULL, NULL), "the input '%s' is %s",
                    input_name(&new->file.tables, i),
                    after < 0    ? "no longer state"
                    : before < 0 ? "now state"
                                 : "kept from another output");
    }
}

void compare_interfaces(Findings *findings, const Contents *old, const Contents *new)
{
    const EngineTables *before = &old->file.tables, *after = &new->file.tables;
    compare_role(
        findings,
        (Role){"input", before->input_count, after->input_count, input_name, contents_print_input},
        before, after);
    compare_role(findings,
                 (Role){"output", before->output_count, after->output_count, output_name,
                        contents_print_output},
                 before, after);
    compare_states(findings, old, new);
    compare_ranges(findings, old, new);
    compare_targets(findings, &old->file, &new->file);
}
