/* Finds, from its text alone, that a rule can never fire. */
#ifndef GOPT_IR_RULES_VET_H
#define GOPT_IR_RULES_VET_H

#include "ir/rules/resolve.h"
#include "ir/rules/rule.h"

/* Reports the first such cause, and returns false. `r` has just resolved the rule. */
bool vet_rule(const Resolver *r, const Rule *rule);

#endif
