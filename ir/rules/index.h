/* Finds the few rules that may match at an operation, in a time that does not grow with the number
 * of those that cannot. */
#ifndef GOPT_IR_RULES_INDEX_H
#define GOPT_IR_RULES_INDEX_H

#include "ir/ir.h"
#include "ir/rules/expr.h"

typedef struct RuleIndex RuleIndex;
typedef VEC(int) RuleNumbers;

RuleIndex *rule_index_create(Arena *arena);
/* Rules are numbered in the order in which they are added. */
void rule_index_add(RuleIndex *index, const Expr *pattern);
/* In ascending order. */
RuleNumbers rule_index_find(const RuleIndex *index, const Op *op, Arena *scratch);

#endif
