/* gopt-engine: inspects, verifies and compares engines. This file reads the command line. */
#include "common/nearest.h"
#include "runtime/cli/flags.h"
#include "runtime/cli/report.h"
#include "runtime/gate/commands.h"
#include "runtime/gopt-runtime.h"

#include <stdlib.h>
#include <string.h>

typedef enum Flag { JSON, TRUST, PLUGIN, NO_RUN, FAIL_ON, HELP, H, VERSION, FLAG_COUNT } Flag;

static const CliFlag flags[FLAG_COUNT] = {
    [JSON] = {"json", NULL, "Print JSON", false},
    [TRUST] = {"trust", "KEY.pub", "verify: require ENGINE.minisig, made with this key", false},
    [PLUGIN] = {"plugin", "LIB", "verify: a plugin that the engine needs; may be repeated", false},
    [NO_RUN] = {"no-run", NULL, "verify: load no code, as for another machine's engine", false},
    [FAIL_ON] = {"fail-on", "KIND,...", "diff: fail on these kinds of finding, or on all", false},
    [HELP] = {"help", NULL, "Print this text", false},
    [H] = {"h", NULL, NULL, false},
    [VERSION] = {"version", NULL, "Print the version", false},
};

typedef struct Command {
    const char *name, *operands, *summary;
    int operand_count;
    unsigned flags; /* a bit for each that it takes */
    bool (*run)(const GateOptions *options);
} Command;

static const Command commands[] = {
    {"inspect", "ENGINE", "Print its provenance, inputs, outputs and report", 1, 1 << JSON,
     command_inspect},
    {"verify", "ENGINE", "Check it, load it, and replay its test vectors", 1,
     1 << JSON | 1 << TRUST | 1 << PLUGIN | 1 << NO_RUN, command_verify},
    {"diff", "OLD NEW", "Find where NEW is worse than OLD", 2, 1 << JSON | 1 << FAIL_ON,
     command_diff},
    {0},
};

typedef struct CommandLine {
    const Command *command;
    int operand_count;
    unsigned given; /* a bit for each flag */
    GateOptions options;
    int plugin_count;
} CommandLine;

static void print_help(void)
{
    puts("usage: " PROGRAM " COMMAND [flags]\n");
    for (const Command *command = commands; command->name; command++)
        printf("  %-7s %-15s %s\n", command->name, command->operands, command->summary);
    putchar('\n');
    cli_print_flags(stdout, flags, FLAG_COUNT);
    fputs("\nKinds:", stdout);
    for (Kind kind = 0; kind < KIND_COUNT; kind++)
        printf("%s %s", kind ? "," : "", kind_names[kind]);
    puts("\nmore-launches and more-memory take an allowance, as in more-memory:5%.");
}

static bool read_kind(Gates *gates, char *text, ErrorText *error)
{
    const char *name = strsep(&text, ":");
    NearestName nearest = {.typed = name};
    bool is_known = false;
    for (Kind kind = 0; kind < KIND_COUNT; kind++) {
        nearest_name_offer(&nearest, kind_names[kind]);
        if (strcmp(name, kind_names[kind]) != 0 && strcmp(name, "all") != 0)
            continue;
        is_known = gates->is_set[kind] = true;
        if (text && kind != MORE_LAUNCHES && kind != MORE_MEMORY)
            return error_text_set(error, "-fail-on: '%s' takes no allowance", name);
        if (text && !cli_parse_percentage("fail-on", text, &gates->allowed[kind], error))
            return false;
    }
    if (is_known)
        return true;
    error_text_set(error, "-fail-on: unknown kind '%s'", name);
    if (!nearest_name_suggest(&nearest, "", error))
        error_text_append(error, "; --help lists the kinds");
    return false;
}

static bool read_kinds(Gates *gates, const char *list, ErrorText *error)
{
    char *copy = strdup(list);
    bool fine = copy || error_text_set(error, "out of memory");
    for (char *rest = copy; fine && rest;)
        fine = read_kind(gates, strsep(&rest, ","), error);
    free(copy);
    return fine;
}

static bool read_operand(CommandLine *line, const char *word, ErrorText *error)
{
    if (line->command) {
        if (line->operand_count < line->command->operand_count)
            line->options.engines[line->operand_count] = word;
        line->operand_count++;
        return true;
    }
    NearestName nearest = {.typed = word};
    for (line->command = commands; line->command->name; line->command++) {
        if (!strcmp(line->command->name, word))
            return true;
        nearest_name_offer(&nearest, line->command->name);
    }
    error_text_set(error, "unknown command '%s'", word);
    if (!nearest_name_suggest(&nearest, "", error))
        error_text_append(error, "; expected inspect, verify or diff");
    return false;
}

static bool read_argument(CommandLine *line, CliArgument argument, ErrorText *error)
{
    if (argument.flag == CLI_OPERAND)
        return read_operand(line, argument.value, error);
    line->given |= 1U << argument.flag;
    line->options.json |= argument.flag == JSON;
    line->options.no_run |= argument.flag == NO_RUN;
    if (argument.flag == TRUST)
        line->options.trust = argument.value;
    if (argument.flag == PLUGIN && line->plugin_count == MOST_PLUGINS)
        return error_text_set(error, "-plugin: at most %d can be given", MOST_PLUGINS);
    if (argument.flag == PLUGIN)
        line->options.plugins[line->plugin_count++] = argument.value;
    return argument.flag != FAIL_ON || read_kinds(&line->options.gates, argument.value, error);
}

static bool check_command(const CommandLine *line, ErrorText *error)
{
    const Command *command = line->command;
    if (!command)
        return error_text_set(error, "no command is given; expected inspect, verify or diff");
    if (line->operand_count != command->operand_count)
        return error_text_set(error, "usage: " PROGRAM " %s %s [flags]", command->name,
                              command->operands);
    unsigned stray = line->given & ~command->flags;
    return !stray || error_text_set(error, "%s takes no -%s", command->name,
                                    flags[__builtin_ctz(stray)].name);
}

static int run(char **words)
{
    CommandLine line = {0};
    CliParser parser = {.flags = flags, .flag_count = FLAG_COUNT, .rest = words};
    ErrorText error;
    bool fine = true;
    for (CliArgument argument; fine && *parser.rest;)
        fine = cli_next(&parser, &argument, &error) && read_argument(&line, argument, &error);
    if (fine && line.given & (1 << HELP | 1 << H)) {
        print_help();
    } else if (fine && line.given & 1 << VERSION) {
        printf(PROGRAM " %s\n", gopt_runtime_version());
    } else if (!fine || !check_command(&line, &error)) {
        report_error(PROGRAM, "%s", error.text);
        return CLI_EXIT_USAGE;
    } else if (!line.command->run(&line.options)) {
        return CLI_EXIT_FAILED;
    }
    return CLI_EXIT_OK;
}

int main(int argc, char **argv)
{
    int status = run(argv + (argc > 0));
    if (fflush(stdout) == 0 && !ferror(stdout))
        return status;
    report_error(PROGRAM, "cannot write to standard output");
    return CLI_EXIT_FAILED;
}
