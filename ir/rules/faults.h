/* Puts a failed condition into words. */
#ifndef GOPT_IR_RULES_FAULTS_H
#define GOPT_IR_RULES_FAULTS_H

#include "ir/rules/match.h"
#include "ir/rules/rule.h"

/* Appends "at NODE: reason". The matcher must still hold the match that has the fault. */
void describe_fault(Text *text, Matcher *m, const Rule *rule, const Fault *fault);

#endif
