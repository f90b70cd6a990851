/* Compiled rules. The tables are plain data: gopt-gen writes the built-in ones as C, and
 * compile_rules builds the same in memory. */
#ifndef GOPT_IR_RULES_RULE_H
#define GOPT_IR_RULES_RULE_H

#include "ir/rules/expr.h"

/* Rules that would undo each other lie in sets that never run together. */
typedef enum RuleSet {
    SET_CANONICAL,
    SET_RAISE,
    SET_ENGINE,
    SET_EXPORT,
    SET_EXPAND,
    SET_COUNT,
} RuleSet;

typedef enum Fidelity {
    FIDELITY_EXACT,    /* the same bits */
    FIDELITY_ROUNDING, /* the same function of real numbers */
    FIDELITY_APPROX,   /* another function */
    FIDELITY_COUNT,
} Fidelity;

const char *rule_set_name(RuleSet set);
const char *fidelity_name(Fidelity fidelity);

typedef struct Rule {
    const char *name, *summary, *path;
    Place place;
    RuleSet set;
    Fidelity fidelity;
    int slot_count;
    const Expr *pattern, *replacement;
    const Expr *checks; /* a list with, for each `check` line, a list of EXPR_ATTRIBUTE */
} Rule;

typedef struct RuleTable {
    int count;
    const Rule *rules;
} RuleTable;

#endif
