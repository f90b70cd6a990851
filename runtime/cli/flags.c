/* Reads a command line against a table of flags. */
#include "runtime/cli/flags.h"

#include "common/nearest.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { HELP_COLUMN = 28, LONGEST_FLAG = 127 };

static bool find_flag(const CliParser *parser, const char *name, int *index, ErrorText *error)
{
    NearestName nearest = {.typed = name};
    for (*index = 0; *index < parser->flag_count; ++*index) {
        if (strcmp(parser->flags[*index].name, name) == 0)
            return true;
        nearest_name_offer(&nearest, parser->flags[*index].name);
    }
    error_text_set(error, "unknown flag '-%s'", name);
    if (!nearest_name_suggest(&nearest, "-", error))
        error_text_append(error, "; --help lists the flags");
    return false;
}

static bool read_flag(CliParser *parser, const char *word, CliArgument *argument, ErrorText *error)
{
    const char *equals = strchr(word, '=');
    char name[LONGEST_FLAG + 1];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    if (!find_flag(parser, name, &argument->flag, error))
        return false;

    const CliFlag *flag = &parser->flags[argument->flag];
    argument->value = equals ? equals + 1 : NULL;
    if (!flag->value_name)
        return !equals || error_text_set(error, "-%s takes no value", name);
    if (!equals && flag->value_is_optional)
        return true;
    if (!equals && *parser->rest)
        argument->value = *parser->rest++;
    if (!argument->value || !*argument->value)
        return error_text_set(error, "-%s needs a value: -%s=%s", name, name, flag->value_name);
    return true;
}

bool cli_next(CliParser *parser, CliArgument *argument, ErrorText *error)
{
    const char *word = *parser->rest++;
    if (!parser->only_operands && strcmp(word, "--") == 0) {
        parser->only_operands = true;
        if (!*parser->rest)
            return error_text_set(error, "nothing follows '--'");
        word = *parser->rest++;
    }
    if (parser->only_operands || word[0] != '-' || word[1] == '\0') {
        *argument = (CliArgument){CLI_OPERAND, word};
        return true;
    }
    return read_flag(parser, word + (word[1] == '-' ? 2 : 1), argument, error);
}

void cli_print_flags(FILE *out, const CliFlag *flags, int flag_count)
{
    for (const CliFlag *flag = flags; flag < flags + flag_count; flag++) {
        if (!flag->help)
            continue;
        int column = fprintf(out, "  -%s", flag->name);
        if (flag->value_name)
            column += fprintf(out, flag->value_is_optional ? "[=%s]" : "=%s", flag->value_name);
        if (column >= HELP_COLUMN) {
            fputc('\n', out);
            column = 0;
        }
        fprintf(out, "%*s%s\n", HELP_COLUMN - column, "", flag->help);
    }
}

bool cli_parse_integer(const char *flag, const char *text, int64_t least, int64_t most,
                       int64_t *value, ErrorText *error)
{
    char *end = NULL;
    errno = 0;
    *value = strtoll(text, &end, 10);
    if (end == text || *end || errno || *value < least || *value > most)
        return error_text_set(error, "-%s: '%s' is not an integer from %" PRId64 " to %" PRId64,
                              flag, text, least, most);
    return true;
}

bool cli_parse_nonnegative(const char *flag, const char *text, double *value, ErrorText *error)
{
    char *end = NULL;
    *value = strtod(text, &end);
    if (end == text || *end || !isfinite(*value) || *value < 0)
        return error_text_set(error, "-%s: '%s' is not a number of 0 or more", flag, text);
    return true;
}

bool cli_parse_percentage(const char *flag, const char *text, double *share, ErrorText *error)
{
    char *end = NULL;
    *share = strtod(text, &end) / 100;
    if (end == text || strcmp(end, "%") != 0 || !isfinite(*share) || *share < 0)
        return error_text_set(error, "-%s: '%s' is not a percentage such as 5%%", flag, text);
    return true;
}
