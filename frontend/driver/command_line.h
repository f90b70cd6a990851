/* Reads gopt's arguments. docs/gopt.md describes them. */
#ifndef GOPT_FRONTEND_DRIVER_COMMAND_LINE_H
#define GOPT_FRONTEND_DRIVER_COMMAND_LINE_H

#include "common/error.h"
#include "frontend/driver/options.h"

typedef enum Action {
    ACTION_COMPILE,
    ACTION_HELP,
    ACTION_VERSION,
    ACTION_LIST_PASSES,
    ACTION_LIST_RULES,
    ACTION_CHECK_RULES,
} Action;

typedef struct CommandLine {
    Action action;
    const char *input;
    bool has_stage; /* a flag has named the product */
    bool split_input, verify_diagnostics;
    NameList rule_files, checked_files; /* to load; of those, the only ones to check */
    CompileOptions options;             /* but for its streams and its rules */
} CommandLine;

/* `words` follow the program's name, and end in NULL. The result points into them and `arena`. */
bool command_line_read(char **words, Arena *arena, CommandLine *line, ErrorText *error);
void command_line_print_help(FILE *out);

#endif
