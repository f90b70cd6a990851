/* Interning of dimensions, and the ring operations on them. A polynomial's terms and a monomial's
 * atoms are kept sorted, which makes the form canonical. */
#include "ir/dim_internal.h"
#include "ir/dim_limits.h"
#include "ir/typical_size.h"

#include <stdlib.h>

static bool same_node(const void *member, const void *probe)
{
    Dim a = member, b = probe;
    if (a->kind != b->kind || a->count != b->count || a->number != b->number ||
        a->name != b->name || a->extent != b->extent || a->high != b->high)
        return false;
    return !a->count || !memcmp(a->terms, b->terms, (size_t)a->count * sizeof(DimTerm));
}

static Dim intern_node(struct DimNode node)
{
    Context *ctx = node.ctx;
    node.weight = 1;
    node.has_index = node.kind == DIM_INDEX;
    uint64_t hash = hash_mix(hash_mix(0, node.kind), (uint64_t)node.number);
    hash = hash_pointer(hash_pointer(hash, node.name), node.extent);
    for (int i = 0; i < node.count; i++) {
        Dim part = node.terms[i].part;
        if (part->kind == DIM_OVERFLOW)
            return part;
        node.weight += part->weight;
        node.has_index |= part->has_index;
        hash = hash_pointer(hash_mix(hash, (uint64_t)node.terms[i].factor), part);
    }
    if (node.weight > DIM_MOST_WEIGHT)
        return dim_overflow(ctx);
    dim_find_bounds(&node);
    if (node.count && node.low == node.high && node.low != INT64_MIN && node.low != INT64_MAX)
        return dim_const(ctx, node.low);

    Dim found = set_find(&ctx->dims, hash, same_node, &node);
    if (!found) {
        if (node.count)
            node.terms = arena_copy(&ctx->arena, node.terms, (size_t)node.count * sizeof(DimTerm));
        found = arena_copy(&ctx->arena, &node, sizeof node);
        set_add(&ctx->dims, hash, found);
    }
    return found;
}

Dim dim_overflow(Context *ctx)
{
    return intern_node((struct DimNode){.kind = DIM_OVERFLOW, .ctx = ctx});
}

Dim dim_const(Context *ctx, int64_t value)
{
    return intern_node((struct DimNode){.kind = DIM_CONSTANT, .number = value, .ctx = ctx});
}

Dim dim_typical_size(Context *ctx, const char *name, int64_t largest, int64_t typical)
{
    typical = typical < largest ? typical : largest;
    return intern_node((struct DimNode){.kind = DIM_SIZE,
                                        .name = intern(ctx, name),
                                        .extent = typical > 0 ? dim_const(ctx, typical) : NULL,
                                        .high = largest,
                                        .ctx = ctx});
}

Dim dim_size(Context *ctx, const char *name, int64_t largest)
{
    return dim_typical_size(ctx, name, largest, 0);
}

Dim dim_index(int64_t number, Dim extent)
{
    return intern_node((struct DimNode){
        .kind = DIM_INDEX, .number = number, .extent = extent, .ctx = extent->ctx});
}

Dim dim_fresh_index(Dim extent)
{
    return dim_index(extent->ctx->next_index++, extent);
}

void reuse_indices_from(Context *ctx, int64_t number)
{
    ctx->next_index = number;
}

Dim dim_atom(DimKind kind, Dim a, Dim b)
{
    DimTerm operands[] = {{1, a}, {1, b}};
    return intern_node(
        (struct DimNode){.kind = kind, .count = 2, .terms = operands, .ctx = a->ctx});
}

static int compare_numbers(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

/* The number of the innermost index in `d`, or -1. */
static int64_t innermost(Dim d)
{
    int64_t number = d->kind == DIM_INDEX ? d->number : -1;
    for (int i = 0; d->has_index && i < d->count; i++) {
        int64_t inner = innermost(d->terms[i].part);
        number = inner > number ? inner : number;
    }
    return number;
}

/* Sorting by innermost index first lets generated code hoist every partial sum out of its loops. */
int dim_compare(Dim a, Dim b)
{
    if (a == b)
        return 0;
    int order = compare_numbers(innermost(a), innermost(b));
    order = order ? order : compare_numbers(a->kind, b->kind);
    order = order ? order : compare_numbers(a->count, b->count);
    for (int i = 0; !order && i < a->count; i++) {
        order = dim_compare(a->terms[i].part, b->terms[i].part);
        order = order ? order : compare_numbers(a->terms[i].factor, b->terms[i].factor);
    }
    order = order ? order : compare_numbers(a->number, b->number);
    if (!order && a->kind == DIM_SIZE)
        order = strcmp(a->name, b->name);
    if (!order && a->kind == DIM_INDEX)
        order = dim_compare(a->extent, b->extent);
    return order ? order : compare_numbers(a->high, b->high);
}

/* A symbol with one possible value, such as an index of extent 1, counts as that constant. */
static bool is_fixed(Dim d)
{
    return !d->count && d->low == d->high;
}

int64_t dim_constant_term(Dim d)
{
    return d->kind == DIM_CONSTANT || d->kind == DIM_SUM ? d->number : 0;
}

int dim_term_count(Dim d)
{
    return d->kind == DIM_SUM ? d->count : !is_fixed(d);
}

DimTerm dim_term(Dim d, int number)
{
    return d->kind == DIM_SUM ? d->terms[number] : (DimTerm){1, d};
}

int dim_factor_count(Dim monomial)
{
    return monomial->kind == DIM_PRODUCT ? monomial->count : !dim_is(monomial, 1);
}

Dim dim_factor(Dim monomial, int number)
{
    return monomial->kind == DIM_PRODUCT ? monomial->terms[number].part : monomial;
}

/* A sum or a product while it is being gathered. */
typedef struct Gathered {
    DimTerm terms[DIM_MOST_TERMS];
    int count;
    int64_t constant;
    bool overflow;
} Gathered;

static void gather_begin(Gathered *gathered)
{
    gathered->count = 0;
    gathered->constant = 0;
    gathered->overflow = false;
}

static void insert_sorted(Gathered *gathered, DimTerm term, int limit)
{
    if (gathered->count == limit) {
        gathered->overflow = true;
        return;
    }
    int at = gathered->count++;
    for (; at > 0 && dim_compare(gathered->terms[at - 1].part, term.part) > 0; at--)
        gathered->terms[at] = gathered->terms[at - 1];
    gathered->terms[at] = term;
}

static void add_term(Gathered *sum, int64_t factor, Dim monomial)
{
    for (int i = 0; i < sum->count; i++) {
        if (sum->terms[i].part == monomial) {
            int64_t *total = &sum->terms[i].factor;
            sum->overflow |= __builtin_add_overflow(*total, factor, total);
            return;
        }
    }
    insert_sorted(sum, (DimTerm){factor, monomial}, DIM_MOST_TERMS);
}

static void add_scaled(Gathered *sum, Dim d, int64_t scale)
{
    int64_t scaled;
    sum->overflow |= d->kind == DIM_OVERFLOW;
    sum->overflow |= __builtin_mul_overflow(dim_constant_term(d), scale, &scaled);
    sum->overflow |= __builtin_add_overflow(sum->constant, scaled, &sum->constant);
    for (int i = 0; i < dim_term_count(d); i++) {
        DimTerm term = dim_term(d, i);
        sum->overflow |= __builtin_mul_overflow(term.factor, scale, &scaled);
        add_term(sum, scaled, term.part);
    }
}

static Dim finish_sum(Context *ctx, Gathered *sum)
{
    int kept = 0;
    for (int i = 0; i < sum->count; i++) {
        sum->overflow |= sum->terms[i].factor == INT64_MIN; /* it could not be negated */
        if (sum->terms[i].factor)
            sum->terms[kept++] = sum->terms[i];
    }
    if (sum->overflow)
        return dim_overflow(ctx);
    if (!kept)
        return dim_const(ctx, sum->constant);
    if (kept == 1 && !sum->constant && sum->terms[0].factor == 1)
        return sum->terms[0].part;
    return intern_node((struct DimNode){
        .kind = DIM_SUM, .count = kept, .number = sum->constant, .terms = sum->terms, .ctx = ctx});
}

static Dim finish_product(Context *ctx, const Gathered *product)
{
    if (product->overflow)
        return dim_overflow(ctx);
    if (product->count < 2)
        return product->count ? product->terms[0].part : dim_const(ctx, 1);
    return intern_node((struct DimNode){
        .kind = DIM_PRODUCT, .count = product->count, .terms = product->terms, .ctx = ctx});
}

static void multiply_by(Gathered *product, Dim monomial)
{
    for (int i = 0; i < dim_factor_count(monomial); i++)
        insert_sorted(product, (DimTerm){1, dim_factor(monomial, i)}, DIM_MOST_FACTORS);
}

static Dim monomial_product(Dim a, Dim b)
{
    Gathered product;
    gather_begin(&product);
    multiply_by(&product, a);
    multiply_by(&product, b);
    return finish_product(a->ctx, &product);
}

Dim dim_monomial_quotient(Dim monomial, Dim divisor)
{
    Gathered quotient;
    gather_begin(&quotient);
    int matched = 0, wanted = dim_factor_count(divisor);
    for (int i = 0; i < dim_factor_count(monomial); i++) {
        if (matched < wanted && dim_factor(monomial, i) == dim_factor(divisor, matched))
            matched++;
        else
            multiply_by(&quotient, dim_factor(monomial, i));
    }
    return matched == wanted ? finish_product(monomial->ctx, &quotient) : NULL;
}

void dim_collect(Dim d, Dim atom, Dim *coefficient, Dim *rest)
{
    Gathered with, without;
    gather_begin(&with);
    gather_begin(&without);
    without.constant = dim_constant_term(d);
    for (int i = 0; i < dim_term_count(d); i++) {
        DimTerm term = dim_term(d, i);
        Dim cofactor = dim_monomial_quotient(term.part, atom);
        add_scaled(cofactor ? &with : &without, cofactor ? cofactor : term.part, term.factor);
    }
    *coefficient = finish_sum(d->ctx, &with);
    *rest = finish_sum(d->ctx, &without);
}

static Dim combine(Dim a, Dim b, int64_t scale_of_b)
{
    Gathered sum;
    gather_begin(&sum);
    add_scaled(&sum, a, 1);
    add_scaled(&sum, b, scale_of_b);
    return finish_sum(a->ctx, &sum);
}

Dim dim_add(Dim a, Dim b)
{
    return combine(a, b, 1);
}

Dim dim_sub(Dim a, Dim b)
{
    return combine(a, b, -1);
}

Dim dim_mul(Dim a, Dim b)
{
    Gathered sum;
    gather_begin(&sum);
    sum.overflow = a->kind == DIM_OVERFLOW;
    add_scaled(&sum, b, dim_constant_term(a));
    for (int i = 0; i < dim_term_count(a) && !sum.overflow; i++) {
        DimTerm left = dim_term(a, i);
        int64_t factor;
        sum.overflow |= __builtin_mul_overflow(left.factor, dim_constant_term(b), &factor);
        add_term(&sum, factor, left.part);
        for (int j = 0; j < dim_term_count(b); j++) {
            DimTerm right = dim_term(b, j);
            sum.overflow |= __builtin_mul_overflow(left.factor, right.factor, &factor);
            add_scaled(&sum, monomial_product(left.part, right.part), factor);
        }
    }
    return finish_sum(a->ctx, &sum);
}

Dim dim_addc(Dim a, int64_t b)
{
    return dim_add(a, dim_const(a->ctx, b));
}

Dim dim_mulc(Dim a, int64_t b)
{
    return dim_mul(a, dim_const(a->ctx, b));
}

Dim dim_below(Dim index, Dim extent)
{
    return dim_sub(dim_addc(extent, -1), index);
}
