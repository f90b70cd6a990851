/* Runs tile operations on constants, inside the compiler. Constant folding, the packing of weights
 * and the checking of rules all come here, so none of them restates an operator. */
#ifndef GOPT_DIALECTS_EVAL_EVAL_H
#define GOPT_DIALECTS_EVAL_EVAL_H

#include "dialects/tile/tile.h"

/* Whether `kernel` loads only from constants, uses no size symbol and draws nothing. */
bool can_evaluate(const Op *kernel);

/* The result of a kernel that can be evaluated, in row-major order whatever its layout; or NULL
 * after a diagnostic (a failed arith.check, or too little memory). A result that is the same at
 * every index by construction is a splat. A large one is lazy, unless it could fail or would make a
 * long chain of lazy blobs; the kernel may be erased afterwards all the same. */
const Attr *evaluate(const Op *kernel);

typedef struct Excess {
    double limit;
    const char *unit; /* NULL if no limit was passed */
} Excess;

/* The same, unless that takes more memory or time than docs/limits.md allows a fold. Then the
 * result is NULL with no diagnostic, and `*excess` says which limit it passes. */
const Attr *evaluate_within_limits(const Op *kernel, Excess *excess);

#endif
