/* Checks rules by running them. */
#ifndef GOPT_IR_RULES_CHECK_H
#define GOPT_IR_RULES_CHECK_H

#include "ir/rules/book.h"
#include "ir/rules/interpret.h"

/* Builds each combination of a rule's alternatives from its `check` lines, evaluates it by folding,
 * rewrites it and evaluates it again. A difference, or an alternative that never fires, is reported
 * as an error. `report` gains a line for each rule. Returns whether all passed. */
bool check_rules(Context *ctx, RuleList rules, FoldHook *fold, Text *report);

#endif
