/* Floor division and remainder. Fusing through reshapes and vectorizing both rest on these two
 * identities, which hold for any positive b and g:
 *
 *     (q * b + r) / b       = q + r / b       (q * b + r) % b       = r % b
 *     (u * g + v) / (c * g) = u / c           (u * g + v) % (c * g)  = u % c * g + v
 *
 * The second needs 0 <= v < g. */
#include "ir/dim_internal.h"

#include <stdlib.h>

enum { DIVISION_STEPS = 16 };

/* `quotient * divisor + remainder`, where the remainder may be of any size. */
typedef struct Split {
    Dim quotient, remainder;
} Split;

static bool is_single_term(Dim d)
{
    return dim_is_const(d) || (dim_term_count(d) == 1 && !dim_constant_term(d));
}

static DimTerm leading_term(Dim d)
{
    if (!dim_term_count(d))
        return (DimTerm){dim_constant_term(d), dim_const(d->ctx, 1)};
    return dim_term(d, dim_term_count(d) - 1);
}

/* The quotient of the first term of `a` that `by` divides exactly, or NULL. */
static Dim divisible_term(Dim a, DimTerm by)
{
    for (int i = dim_term_count(a) - 1; i >= 0 && a->kind != DIM_OVERFLOW; i--) {
        DimTerm term = dim_term(a, i);
        Dim monomial = term.factor % by.factor ? NULL : dim_monomial_quotient(term.part, by.part);
        if (monomial)
            return dim_mulc(monomial, term.factor / by.factor);
    }
    return NULL;
}

/* Long division of polynomials. */
static Split split(Dim a, Dim b)
{
    Split result = {dim_const(a->ctx, 0), a};
    DimTerm leading = leading_term(b);
    if (!leading.factor || b->kind == DIM_OVERFLOW)
        return result;
    for (int step = 0; step < DIVISION_STEPS; step++) {
        Dim part = divisible_term(result.remainder, leading);
        if (!part)
            break;
        result.quotient = dim_add(result.quotient, part);
        result.remainder = dim_sub(result.remainder, dim_mul(part, b));
    }
    if (dim_is_const(b)) {
        int64_t whole = floor_div(dim_constant_term(result.remainder), b->number);
        result.quotient = dim_addc(result.quotient, whole);
        result.remainder = dim_sub(result.remainder, dim_mulc(b, whole));
    }
    return result;
}

static bool lies_below(Dim r, Dim b)
{
    return dim_is(r, 0) || (dim_provably_nonnegative(r) && dim_provably_less(r, b));
}

/* Takes the multiples of `b` out of `a`, and one more if that brings the rest into [0, b). */
static Split reduce(Dim a, Dim b, bool *exact)
{
    Split parts = split(a, b);
    Dim r = parts.remainder;
    int64_t shift = 0;
    if (dim_is_const(b) && r->low != INT64_MIN)
        shift = floor_div(r->low, b->number);
    Dim shifted = dim_sub(r, dim_mulc(b, shift));
    *exact = lies_below(shifted, b);
    if (*exact)
        return (Split){dim_addc(parts.quotient, shift), shifted};
    *exact = lies_below(a, b);
    /* Taking out multiples of a sum would scatter its other terms over the remainder. */
    return is_single_term(b) && !*exact ? parts : (Split){dim_const(a->ctx, 0), a};
}

static int64_t gcd(int64_t a, int64_t b)
{
    while (b) {
        int64_t r = a % b;
        a = b;
        b = r;
    }
    return llabs(a);
}

static Dim common_factor(DimTerm a, DimTerm b)
{
    Dim common = dim_const(a.part->ctx, gcd(a.factor, b.factor));
    Dim left = a.part;
    for (int i = 0; i < dim_factor_count(b.part); i++) {
        Dim atom = dim_factor(b.part, i);
        Dim rest = atom->low >= 0 ? dim_monomial_quotient(left, atom) : NULL;
        if (rest) {
            common = dim_mul(common, atom);
            left = rest;
        }
    }
    return common;
}

/* The second identity: finds g, and from it u, v and c. */
typedef struct Factored {
    Dim g, u, v, c;
} Factored;

static bool factor_out(Dim a, Dim b, Factored *found)
{
    for (int i = 0; is_single_term(b) && i < dim_term_count(a); i++) {
        Dim g = common_factor(dim_term(a, i), leading_term(b));
        if (dim_is(g, 1) || g == b)
            continue;
        bool exact;
        Split parts = reduce(a, g, &exact);
        if (exact) {
            *found = (Factored){g, parts.quotient, parts.remainder, split(b, g).quotient};
            return true;
        }
    }
    return false;
}

static bool is_undefined(Dim a, Dim b)
{
    return a->kind == DIM_OVERFLOW || b->kind == DIM_OVERFLOW || dim_is(b, 0);
}

Dim dim_div(Dim a, Dim b)
{
    if (is_undefined(a, b))
        return dim_overflow(a->ctx);
    if (b->high < 0)
        return dim_div(dim_mulc(a, -1), dim_mulc(b, -1));
    if (dim_is_const(a) && dim_is_const(b))
        return dim_const(a->ctx, floor_div(a->number, b->number));
    bool exact;
    Split parts = reduce(a, b, &exact);
    if (exact)
        return parts.quotient;

    Dim r = parts.remainder;
    Factored f;
    if (r->kind != DIM_OVERFLOW && factor_out(r, b, &f))
        return dim_add(parts.quotient, dim_div(f.u, f.c));
    /* (x / c + k) / b = (x + k * c) / (c * b) */
    DimTerm only = leading_term(r);
    if (dim_term_count(r) == 1 && only.factor == 1 && only.part->kind == DIM_FLOORDIV) {
        Dim x = only.part->terms[0].part, c = only.part->terms[1].part;
        Dim raised = dim_add(x, dim_mulc(c, dim_constant_term(r)));
        if (c->low > 0 || x->has_index)
            return dim_add(parts.quotient, dim_div(raised, dim_mul(c, b)));
    }
    return dim_add(parts.quotient, dim_atom(DIM_FLOORDIV, r, b));
}

/* Modulo b, a term k * (x % c) is k * x when b divides k * c. */
static Dim drop_inner_remainders(Dim a, Dim b)
{
    Dim result = a;
    for (int i = 0; i < dim_term_count(a); i++) {
        DimTerm term = dim_term(a, i);
        if (term.part->kind != DIM_MOD)
            continue;
        Dim x = term.part->terms[0].part, c = term.part->terms[1].part;
        if ((c->low > 0 || x->has_index) && dim_is(split(dim_mulc(c, term.factor), b).remainder, 0))
            result = dim_add(result, dim_mulc(dim_sub(x, term.part), term.factor));
    }
    return result;
}

Dim dim_mod(Dim a, Dim b)
{
    if (is_undefined(a, b))
        return dim_overflow(a->ctx);
    if (b->high < 0)
        return dim_mulc(dim_mod(dim_mulc(a, -1), dim_mulc(b, -1)), -1);
    if (dim_is_const(a) && dim_is_const(b))
        return dim_const(a->ctx, floor_mod(a->number, b->number));
    bool exact;
    Dim r = reduce(a, b, &exact).remainder;
    if (exact || r->kind == DIM_OVERFLOW)
        return r;
    Factored f;
    if (factor_out(r, b, &f))
        return dim_add(dim_mul(dim_mod(f.u, f.c), f.g), f.v);
    Dim plainer = drop_inner_remainders(r, b);
    return plainer == r ? dim_atom(DIM_MOD, r, b) : dim_mod(plainer, b);
}

Dim dim_ceil_div(Dim a, Dim b)
{
    if (b->high < 0)
        return dim_mulc(dim_div(a, dim_mulc(b, -1)), -1);
    return dim_addc(dim_div(dim_addc(a, -1), b), 1);
}

Dim dim_divc(Dim a, int64_t b)
{
    return dim_div(a, dim_const(a->ctx, b));
}

Dim dim_modc(Dim a, int64_t b)
{
    return dim_mod(a, dim_const(a->ctx, b));
}

Dim dim_ceil_divc(Dim a, int64_t b)
{
    return dim_ceil_div(a, dim_const(a->ctx, b));
}

Dim dim_round_up(Dim a, int64_t multiple)
{
    return dim_mulc(dim_ceil_divc(a, multiple), multiple);
}
