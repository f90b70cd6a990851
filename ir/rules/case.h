/* A case is a small function on which a rule is tried, with numbers for its inputs. The rule's root
 * gives its first result. */
#ifndef GOPT_IR_RULES_CASE_H
#define GOPT_IR_RULES_CASE_H

#include "ir/rules/interpret.h"

enum { MOST_INPUTS = 32 };

/* What the dialect lends to a check. */
typedef struct Evaluator {
    FoldHook *fold;
    bool (*accepts_sizes)(Op *op, Map *sizes); /* by symbol; whether a run would */
} Evaluator;

typedef struct Case {
    Module *module; /* that it owns; NULL if there is no case */
    Region *body;
    /* One for each argument. Where that has a symbol, this has the size that it stands for. */
    const Attr *inputs[MOST_INPUTS];
    uint32_t finite; /* bit i is set if input i is promised to hold no NaN and no infinity */
} Case;

/* How one case differs from another. A zeroed one changes nothing. */
typedef struct Mutation {
    const char *description; /* such as "with f16 for f32" */
    Map tensors;             /* for arguments and constants, by value */
    const Op *op;            /* that has `attribute` for its own of that name */
    NamedAttr attribute;
    Elem old_elem, new_elem; /* in attributes */
    int64_t symbolic_size;   /* the inputs' axes of this size get a symbol, unless it is 0 */
    bool returns_all;        /* so that every value has a further user */
} Mutation;

/* A case with no operations, and arguments of unknown type. `*b` builds its body. */
Case case_create(Context *ctx, int input_count, Builder *b);
void case_destroy(Case *c);
Case case_copy(const Case *c);
/* Infers the types anew. If the operations no longer fit, it reports that and gives no case. */
Case case_mutate(const Case *c, const Mutation *mutation);
/* The numbers of an argument or a constant; otherwise NULL. */
const Attr *case_tensor(const Case *c, const Value *value);
/* The first result, by folding; NULL if that cannot be had. It may report why. */
const Attr *case_evaluate(const Case *c, Evaluator evaluator);

/* Appends the case to `module`, as a function whose annotations have the rule and the inputs. */
void case_write(const Case *c, const char *rule, Module *module);
/* The reverse, or no case after a diagnostic. */
Case case_read(const Op *func, const char **rule);

#endif
