/* What the flags about rules do, apart from compiling with them. */
#ifndef GOPT_FRONTEND_DRIVER_RULE_FLAGS_H
#define GOPT_FRONTEND_DRIVER_RULE_FLAGS_H

#include "frontend/driver/command_line.h"
#include "ir/rules/book.h"
#include "ir/text/parser.h"

/* Whether -disable and -enable name rules of the book, and such as they apply to. */
bool check_rule_names(const PassOptions *options, ErrorText *error);
/* Whether -avoid-ops names operators that there are, loaded ones included. */
bool check_avoided_ops(const CompileOptions *options, ErrorText *error);
void list_rules(const PassOptions *options, Text *text);
/* Appends a line for each rule to `report`, and reports each failure as an error too. The
 * counterexamples follow as a test, or go to the output. `stored` is NULL, or such a test, whose
 * cases are then tried again. */
bool check_chosen_rules(Context *ctx, const CommandLine *line, const Source *stored, Text *report);

#endif
