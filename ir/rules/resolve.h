/* Turns parsed expressions into ones that can run: variables get slots, calls get their operations
 * and functions, and named patterns are put in place. On a fault these report it and return false.
 */
#ifndef GOPT_IR_RULES_RESOLVE_H
#define GOPT_IR_RULES_RESOLVE_H

#include "ir/rules/syntax.h"

/* Of a pattern or a definition, with the named patterns or the operators of its own table that it
 * uses written out. Those can double it at each level, and it is walked recursively. */
enum { MOST_TERMS = 2048 };

typedef struct Binding {
    const char *name;
    Expr meaning; /* a variable, or for a pattern's parameter `variable @ argument` */
} Binding;

typedef VEC(Binding) Scope;

typedef struct Resolver {
    const SourceFile *file;
    const OpTable *ops; /* that capitalized calls name, with those that the file extends */
    bool scalar;        /* in a pointwise body */
    Scope scope;
    int slot_count;
    int usable_patterns; /* a pattern can use only those above it, which rules out recursion */
    int pattern_terms;   /* that have been resolved */
} Resolver;

bool resolve_expression(Resolver *r, const Expr *in, Expr *out);
/* A rule's pattern. The variables that it mentions stay in scope. */
bool resolve_rule_pattern(Resolver *r, const Expr *in, Expr *out);

/* What those two share. */

typedef bool Resolve(Resolver *r, const Expr *in, Expr *out);

/* Puts a new variable in scope. */
Expr resolver_declare(Resolver *r, const char *name, Place place);
const Binding *resolver_find(const Resolver *r, const char *name);
/* NULL after a diagnostic. */
const OpDef *resolver_op(const Resolver *r, const char *name, Place place);
const OpDef *resolver_op_by_code(const Resolver *r, int code);
/* Offers the operation whose name is the typed one but for its case. */
void resolver_offer_ops(const Resolver *r, NearestName *nearest);
/* `inf`, `true`, `false` or an element type, as a literal; false if `in` is none of them. */
bool resolve_constant(const Expr *in, Expr *out);
/* Copies `in` to `out`, with room for children of its own. */
Expr *resolver_copy(const Resolver *r, const Expr *in, Expr *out);
bool resolve_children(Resolver *r, const Expr *in, Expr *out, Resolve *resolve);
/* Checks a call's arguments against the operation `name`, and resolves them. */
bool resolve_op_call(Resolver *r, const char *name, const Expr *in, Expr *out, Resolve *argument);
/* `Name(...).result` */
bool resolve_result(Resolver *r, const Expr *in, Expr *out, Resolve *call);

#endif
