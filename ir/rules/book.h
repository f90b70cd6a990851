/* All the rules that a run of gopt has: those of files that it was given, and the built-in ones. A
 * book belongs to no context, and does not change once it is made. */
#ifndef GOPT_IR_RULES_BOOK_H
#define GOPT_IR_RULES_BOOK_H

#include "ir/ir.h"
#include "ir/rules/rule.h"

typedef VEC(const Rule *) RuleList;

typedef struct RuleBook {
    RuleList rules;   /* in the order in which they are tried */
    int loaded_count; /* the first so many come from files */
    Dialect ops;      /* the operators that those files define; `table` is NULL if there are none */
    Map by_name;      /* private, like the rest */
    Map mentioned;
    struct RuleIndex *index;
} RuleBook;

/* What every book starts from. */
typedef struct BuiltIn {
    const RuleTable *rules;
    const Dialect *dialect; /* that the rules rewrite, and that files add operators to */
    const OpTable *scalar_ops;
} BuiltIn;

/* A loaded rule takes the place of a built-in one of its name. NULL after a diagnostic. */
const RuleBook *rule_book_load(Arena *arena, Diag *diag, BuiltIn built_in, NameList paths);
/* Tells a context, which has the built-in dialect, of the loaded operators. */
void rule_book_register(const RuleBook *book, Context *ctx);

/* The rule's place in the list, or -1. */
int rule_book_find(const RuleBook *book, const char *name);
bool rule_book_defines(const RuleBook *book, const OpDef *def);
/* Whether the pattern of a loaded rule has this operator in it. */
bool rule_book_mentions(const RuleBook *book, const OpDef *def);

#endif
