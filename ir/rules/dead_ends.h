/* Remembers which rules did not match at an operation, so that they are not tried at its like. A
 * model repeats its layers, so a rule that the index cannot rule out costs a match for each kind of
 * place, and not for each place. */
#ifndef GOPT_IR_RULES_DEAD_ENDS_H
#define GOPT_IR_RULES_DEAD_ENDS_H

#include "ir/rules/book.h"

/* The rules that may match at `op`, in order. `known` starts empty and serves one book; NULL
 * remembers nothing. */
RuleList rules_worth_trying(Map *known, const RuleBook *book, const Op *op, Arena *scratch);

#endif
