/* What the flags about rules do, apart from compiling with them. */
#ifndef GOPT_FRONTEND_DRIVER_RULE_FLAGS_H
#define GOPT_FRONTEND_DRIVER_RULE_FLAGS_H

#include "frontend/driver/command_line.h"
#include "ir/rules/book.h"

/* Whether -disable and -enable name rules of the book, and such as they apply to. */
bool check_rule_names(const PassOptions *options, ErrorText *error);
void list_rules(const PassOptions *options, Text *text);
/* Appends a line for each rule to `report`, and reports each failure as an error too. */
bool check_chosen_rules(Context *ctx, const CommandLine *line, Text *report);

#endif
