/* Says why a rule does not apply where it nearly does. It is for a function to which the rules have
 * just been applied, and changes nothing. */
#ifndef GOPT_IR_RULES_EXPLAIN_H
#define GOPT_IR_RULES_EXPLAIN_H

#include "ir/rules/rewrite.h"

/* Makes a remark at each operation where a rule of the rewriter's sets fails by one condition. */
void remark_near_misses(const Rewriter *rewriter, const Module *module);

/* "at NODE: reason" for the place where most of the rule matches; NULL if its root is nowhere. */
const char *describe_nearest_miss(const Rewriter *rewriter, const Rule *rule, const Module *module,
                                  Arena *arena);

#endif
