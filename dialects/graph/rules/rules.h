/* The built-in rules, which lie in the .rules files here, and the passes that apply them. */
#ifndef GOPT_DIALECTS_GRAPH_RULES_RULES_H
#define GOPT_DIALECTS_GRAPH_RULES_RULES_H

#include "ir/pass.h"
#include "ir/rules/rewrite.h"

typedef bool Admission(void *pass, const Proposal *proposal);

/* The built-in rules, and those in the files. NULL after a diagnostic. */
const RuleBook *load_rules(Arena *arena, Diag *diag, NameList paths);
/* One for the rules of `sets` that the options allow. It admits all, and builds in `arena`. */
Rewriter graph_rewriter(const PassOptions *options, unsigned sets, Arena *arena);
/* Applies `set` and the canonical rules. `admit`, unless it is NULL, may decline a rewrite. */
bool apply_rules(PassContext *pass, Op *func, RuleSet set, Admission *admit);

/* The set `canonical`; that and `raise`; that and `engine`. */
extern const Pass pass_canonicalize, pass_raise, pass_prepare_engine;

#endif
