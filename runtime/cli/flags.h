/* Command lines, as all of gopt's programs read them. A program lists its flags in one table, from
 * which come parsing, suggestions and --help. A flag takes one dash or two. `-` is an operand, and
 * so is everything after `--`. */
#ifndef GOPT_RUNTIME_CLI_FLAGS_H
#define GOPT_RUNTIME_CLI_FLAGS_H

#include "common/error.h"

#include <stdint.h>
#include <stdio.h>

enum { CLI_EXIT_OK = 0, CLI_EXIT_FAILED = 1, CLI_EXIT_USAGE = 2 };

typedef struct CliFlag {
    const char *name;       /* without dashes */
    const char *value_name; /* NULL for a switch; otherwise `-name=VALUE` or `-name VALUE` */
    const char *help;       /* NULL hides the flag from --help */
    bool value_is_optional; /* then only `-name` or `-name=VALUE` */
} CliFlag;

/* Start with `CliParser parser = {.flags = ..., .flag_count = ..., .rest = argv + 1}`, and call
 * cli_next while `*parser.rest` is not NULL. */
typedef struct CliParser {
    const CliFlag *flags;
    int flag_count;
    char **rest;
    bool only_operands;
} CliParser;

enum { CLI_OPERAND = -1 };

typedef struct CliArgument {
    int flag;          /* a position in the table, or CLI_OPERAND */
    const char *value; /* NULL if there is none */
} CliArgument;

/* Fails on an unknown flag, and on a value that is missing or unwanted. */
bool cli_next(CliParser *parser, CliArgument *argument, ErrorText *error);

void cli_print_flags(FILE *out, const CliFlag *flags, int flag_count);

/* Each reads the whole of `text`, the value of `-flag`. */
bool cli_parse_integer(const char *flag, const char *text, int64_t least, int64_t most,
                       int64_t *value, ErrorText *error);
bool cli_parse_nonnegative(const char *flag, const char *text, double *value, ErrorText *error);
/* `5%` gives 0.05. */
bool cli_parse_percentage(const char *flag, const char *text, double *share, ErrorText *error);

#endif
