/* Applies rules to a function. */
#ifndef GOPT_IR_RULES_REWRITE_H
#define GOPT_IR_RULES_REWRITE_H

#include "ir/rules/book.h"
#include "ir/rules/match.h"

/* A replacement that has the right type, but is not yet in the function. */
typedef struct Proposal {
    Op *root;
    const Region *aside; /* its new operations, among which are dead ones and yields */
    Value *replacement;
    const Rule *rule;
    int matched_count;
    const Op *const *matched; /* users first; one that the pattern names twice may be there twice */
} Proposal;

typedef struct Rewriter {
    const RuleBook *book;
    unsigned sets;              /* bit s is set if the rules of the set s are wanted */
    Fidelity loosest;           /* that is allowed */
    NameList disabled, enabled; /* rules that are not wanted; that are, however loose */
    int64_t limit;              /* on rewrites; 0 picks one by the function's size */
    Arena *arena;               /* for new operations */
    FoldHook *fold;
    bool (*admit)(void *user, const Proposal *proposal); /* NULL admits all */
    void *user;
    Map *dead_ends; /* for rules_worth_trying; may be NULL */
} Rewriter;

bool rule_is_wanted(const Rewriter *rewriter, const Rule *rule);

/* Rewrites until no rule applies. Reaching the limit is an error, and then it returns false. */
bool rewrite_func(const Rewriter *rewriter, Op *func);

/* What came of trying a rule. The lists lie in the scratch arena. */
typedef struct Attempt {
    bool rewrote;
    VEC(Op *) new_ops;
    Alternatives taken;
    const char *failure; /* why the last match, if there was one, could not be replaced */
} Attempt;

/* Tries one rule at one operation. If it does not apply, nothing changes and nothing is reported.
 */
Attempt rewrite_op(const Rewriter *rewriter, const Rule *rule, Op *op, Arena *scratch);

/* Tries the rules that are wanted, until one applies. `*rule` is then that one. */
Attempt rewrite_op_by_any(const Rewriter *rewriter, Op *op, Arena *scratch, const Rule **rule);

#endif
