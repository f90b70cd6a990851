/* The built-in rules, which lie in the .rules files here, and the passes that apply them. */
#ifndef GOPT_DIALECTS_GRAPH_RULES_RULES_H
#define GOPT_DIALECTS_GRAPH_RULES_RULES_H

#include "ir/pass.h"
#include "ir/rules/rewrite.h"

typedef bool Admission(void *pass, const Proposal *proposal);

/* Applies `set` and the canonical rules. `admit`, unless it is NULL, may decline a rewrite. */
bool apply_rules(PassContext *pass, Op *func, RuleSet set, Admission *admit);

/* The set `canonical`; that and `raise`; that and `engine`. */
extern const Pass pass_canonicalize, pass_raise, pass_prepare_engine;

/* Appends a line for each rule to `report`, and reports each failure as an error too. */
bool check_builtin_rules(Context *ctx, Text *report);
void list_builtin_rules(Text *text);

#endif
