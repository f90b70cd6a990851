/* The cases that lie near one from a `check` line. Many of them cannot be built. */
#ifndef GOPT_IR_RULES_MUTATE_H
#define GOPT_IR_RULES_MUTATE_H

#include "ir/rules/case.h"

typedef VEC(Mutation) Mutations;

/* What a rule's author may not have thought of. Unless `any_numbers`, inputs stay in their range.
 */
Mutations mutations_of(const Case *c, bool any_numbers, Arena *arena);
/* Just those that make all sizes equal. */
Mutations equalizations_of(const Case *c, Arena *arena);
/* Those that make it smaller or its numbers shorter, the boldest first. */
Mutations simplifications_of(const Case *c, Arena *arena);

#endif
