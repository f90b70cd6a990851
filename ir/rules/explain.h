/* Says why a rule does not apply where it nearly does. It is for a function to which the rules have
 * just been applied, and changes nothing. */
#ifndef GOPT_IR_RULES_EXPLAIN_H
#define GOPT_IR_RULES_EXPLAIN_H

#include "ir/rules/rewrite.h"

/* Makes a remark at each operation where a rule of the rewriter's sets fails by one condition. */
void remark_near_misses(const Rewriter *rewriter, const Module *module);

typedef struct Miss {
    const Rule *rule; /* NULL until there is one */
    int score;
    Loc loc;
    const char *text; /* "at NODE: reason" */
    bool applies;     /* so that only what runs the rule can stand in its way */
} Miss;

/* Replaces `*best` if there is a place where more of the rule matches, however little that is. */
void seek_nearest_miss(const Rewriter *rewriter, const Rule *rule, const Module *module,
                       Arena *arena, Miss *best);

#endif
