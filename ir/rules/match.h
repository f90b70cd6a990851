/* Matches a pattern against the operations that give a value. */
#ifndef GOPT_IR_RULES_MATCH_H
#define GOPT_IR_RULES_MATCH_H

#include "ir/rules/interpret.h"

typedef struct Alternative {
    const Expr *among; /* an EXPR_ALTERNATIVES */
    int number;
} Alternative;

typedef VEC(Alternative) Alternatives;

/* What a part of a pattern is held against. */
typedef struct Subject {
    Datum datum;
    const Op *user;        /* whose operand or attribute it is, or NULL */
    const char *attribute; /* NULL for an operand */
} Subject;

typedef enum FaultKind {
    FAULT_OPERATOR,  /* another one gives the value */
    FAULT_BETWEEN,   /* the right one gives an operand of that other one */
    FAULT_OPERANDS,  /* there are too many */
    FAULT_DEFAULT,   /* an attribute that is not mentioned lacks it */
    FAULT_VALUE,     /* of a number or an attribute */
    FAULT_DIFFERENT, /* from what the variable is elsewhere */
    FAULT_CONSTANT,
    FAULT_USERS,
    FAULT_GUARD,
} FaultKind;

typedef struct Fault {
    FaultKind kind;
    const Expr *pattern; /* the part that is not met */
    Subject subject;
    int more; /* operators in a row that stand between, beside the first */
} Fault;

enum { MOST_FAULTS = 2 };

/* The conditions that have failed, for a matcher that goes on regardless. */
typedef struct Faults {
    int count, most;
    Fault at[MOST_FAULTS];
    bool abandons; /* it may pass over all that lies below a wrong operator */
    int steps;     /* that it may still take past a fault */
} Faults;

typedef struct Matcher Matcher;

struct Matcher {
    Interpreter guards;  /* its slots hold what the pattern has bound */
    VEC(const Op *) ops; /* that have been matched, users first */
    Alternatives taken;
    /* Called for each way that the pattern matches, until it returns true. */
    bool (*accept)(Matcher *matcher, void *user);
    void *user;
    Faults *faults; /* NULL forgives nothing */
};

/* Whether a match was accepted. If not, the matcher is as it was. */
bool match_pattern(Matcher *matcher, const Expr *pattern, Value *value);
/* Whether the pattern has an operation at its root, and may have this one unless that is NULL. */
bool pattern_has_root(const Expr *pattern, const OpDef *def);
/* Whether a call has an argument of that kind, and of that name unless it is NULL. */
bool call_mentions(const Expr *call, ExprKind kind, const char *name);

/* For `accept`: whether `ops.at[number]` is not in the list before, and the places of them all. */
bool matcher_first_met(const Matcher *matcher, int number);
Loc matcher_location(const Matcher *matcher);
/* Of a pointwise operation, the only one that is no constant; otherwise NULL. */
Value *lone_variable_operand(const Op *op);
/* An attribute as it is, or the one number that fills a constant; otherwise absent. */
Datum subject_as_attribute(Matcher *m, Subject subject);

#endif
