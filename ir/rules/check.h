/* Checks rules by running them. */
#ifndef GOPT_IR_RULES_CHECK_H
#define GOPT_IR_RULES_CHECK_H

#include "ir/rules/book.h"
#include "ir/rules/case.h"

typedef struct CheckRun {
    Context *ctx;
    Evaluator evaluator;
    Text *report;            /* gains a line for each rule or case */
    Module *counterexamples; /* gains a function for each rule that is wrong */
} CheckRun;

/* Builds each combination of a rule's alternatives from its `check` lines, evaluates it, rewrites
 * it and evaluates it again; and then does so with mutants of those cases. A difference, or an
 * alternative that never fires, is reported as an error. Returns whether it passed. */
bool check_rule(const CheckRun *run, const Rule *rule);

/* Tries a rule on one of the counterexamples. It passes if it now declines, or is right. */
bool check_again(const CheckRun *run, const RuleBook *book, const Op *func);

#endif
