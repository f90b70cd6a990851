/* Symbolic integers. One representation serves both for the sizes of tensors and for the indices
 * into them, so a reshape is undone by the same simplifier that proves two sizes equal.
 *
 * A Dim is an interned polynomial over atoms: symbols, floor divisions, remainders, minima and
 * maxima. Every constructor simplifies, so equal pointers mean equal values; different pointers
 * mean "not known to be equal".
 *
 * A size symbol is fixed for a whole run, and named by the model. An index symbol is bound by a
 * region, and carries its extent: wherever it is in scope, 0 <= index < extent. */
#ifndef GOPT_IR_DIM_H
#define GOPT_IR_DIM_H

#include "ir/context.h"

enum {
    LARGEST_SIZE = INT32_MAX,    /* the bound of a size symbol, unless a guard gives a lower one */
    FIRST_FRESH_INDEX = 1 << 30, /* lower numbers are for text, and for canonical numbering */
};

typedef enum DimKind {
    DIM_CONSTANT,
    DIM_SIZE,
    DIM_INDEX,
    DIM_MIN,
    DIM_MAX,
    DIM_FLOORDIV,
    DIM_MOD,
    DIM_PRODUCT,
    DIM_SUM,
    DIM_OVERFLOW, /* beyond 64 bits, too intricate, or divided by zero; it spreads like a NaN */
} DimKind;

typedef const struct DimNode *Dim;

typedef struct DimTerm {
    int64_t factor;
    Dim part;
} DimTerm;

struct DimNode {
    DimKind kind;
    int count;            /* of `terms` */
    int64_t number;       /* a constant's value; a sum's constant term; an index's number */
    const char *name;     /* of a size symbol */
    Dim extent;           /* of an index symbol; for a size, see typical_size.h */
    const DimTerm *terms; /* the operands, whose factors are 1 except in a sum */
    int64_t low, high;    /* inclusive bounds; the limits of int64_t stand for "unbounded" */
    int weight;           /* the number of nodes in the expression */
    bool has_index;
    Context *ctx;
};

Dim dim_const(Context *ctx, int64_t value);
Dim dim_size(Context *ctx, const char *name, int64_t largest);
/* Terms are ordered by their symbols' numbers, so outer loops should take lower ones. */
Dim dim_index(int64_t number, Dim extent);
Dim dim_fresh_index(Dim extent);
/* Takes back the fresh indices from `number` on, which no code may still bind. Trial code that does
 * this shares its dimensions with earlier trials, and so does not swell the context's tables. */
void reuse_indices_from(Context *ctx, int64_t number);

Dim dim_add(Dim a, Dim b);
Dim dim_sub(Dim a, Dim b);
Dim dim_mul(Dim a, Dim b);
/* Division rounds down. A symbolic divisor must not be negative, and if it is 0 at run time the
 * result is some number. */
Dim dim_div(Dim a, Dim b);
Dim dim_mod(Dim a, Dim b);
Dim dim_ceil_div(Dim a, Dim b);
Dim dim_min(Dim a, Dim b);
Dim dim_max(Dim a, Dim b);

/* The same, with a constant on the right. */
Dim dim_addc(Dim a, int64_t b);
Dim dim_mulc(Dim a, int64_t b);
Dim dim_divc(Dim a, int64_t b);
Dim dim_modc(Dim a, int64_t b);
Dim dim_ceil_divc(Dim a, int64_t b);
Dim dim_minc(Dim a, int64_t b);
Dim dim_maxc(Dim a, int64_t b);
Dim dim_round_up(Dim a, int64_t multiple);
/* A condition is a dimension, which holds if it is at least 0. This one says `index < extent`. */
Dim dim_below(Dim index, Dim extent);

static inline bool dim_is_const(Dim d)
{
    return d->kind == DIM_CONSTANT;
}

static inline bool dim_is(Dim d, int64_t value)
{
    return d->kind == DIM_CONSTANT && d->number == value;
}

/* For these, read "false" as "not known". */
bool dim_provably_nonnegative(Dim d);
bool dim_provably_equal(Dim a, Dim b);
bool dim_provably_at_most(Dim a, Dim b);
bool dim_provably_less(Dim a, Dim b);

/* Replaces, all at once, each symbol that is a key of `bindings`. Any other index of extent 1
 * becomes 0. */
Dim dim_substitute(Dim d, const Map *bindings);
Dim dim_replace(Dim d, Dim symbol, Dim value);
/* The same with the values that a function gives, which leaves a symbol alone by giving NULL. */
typedef Dim SymbolValue(const void *user, Dim symbol);
Dim dim_evaluate(Dim d, SymbolValue *value_of, const void *user);
/* Joins quotients and remainders, as in `x / 8 * 8 + x % 8`, where that leaves fewer divisions. */
Dim dim_recombine(Dim d);

bool dim_uses(Dim d, Dim symbol);
int dim_division_count(Dim d);
/* If `d` is `stride * symbol + rest`, and neither of those uses `symbol`, the stride; else NULL. */
Dim dim_stride(Dim d, Dim symbol);

/* Calls `visit` on each occurrence of a symbol, though not within the extents of indices. */
void dim_visit_symbols(Dim d, void (*visit)(void *user, Dim symbol), void *user);

/* Writes the textual form, in which `/` rounds down. `name_symbol`, which may be NULL, takes over
 * the spelling of symbols. */
typedef void DimNamer(void *user, Text *text, Dim symbol);
void dim_format(Text *text, Dim d, DimNamer *name_symbol, void *user);
/* The textual form for messages. It lives as long as the context. */
const char *dim_string(Dim d);

#endif
