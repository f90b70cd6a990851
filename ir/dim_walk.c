/* Walks over a dimension's structure: substitution, queries and printing. */
#include "ir/dim_internal.h"
#include "ir/typical_size.h"

#include <inttypes.h>

typedef struct Rewrite {
    SymbolValue *value_of; /* may be NULL */
    const void *user;
    bool expand_remainders;
} Rewrite;

static bool is_symbol(Dim d)
{
    return d->kind == DIM_SIZE || d->kind == DIM_INDEX;
}

static Dim rewrite(Dim d, const Rewrite *how)
{
    if (!d->count) {
        Dim value = how->value_of && is_symbol(d) ? how->value_of(how->user, d) : NULL;
        if (!value && d->kind == DIM_INDEX && dim_is(d->extent, 1)) /* it gets no loop */
            return dim_const(d->ctx, 0);
        return value ? value : d;
    }
    if (d->kind == DIM_SUM || d->kind == DIM_PRODUCT) {
        bool sum = d->kind == DIM_SUM;
        Dim result = dim_const(d->ctx, sum ? d->number : 1);
        for (int i = 0; i < d->count; i++) {
            Dim part = rewrite(d->terms[i].part, how);
            result =
                sum ? dim_add(result, dim_mulc(part, d->terms[i].factor)) : dim_mul(result, part);
        }
        return result;
    }
    Dim a = rewrite(d->terms[0].part, how);
    Dim b = rewrite(d->terms[1].part, how);
    if (d->kind == DIM_MOD && how->expand_remainders)
        return dim_sub(a, dim_mul(dim_div(a, b), b));
    if (a == d->terms[0].part && b == d->terms[1].part)
        return d;
    if (d->kind == DIM_MIN || d->kind == DIM_MAX)
        return d->kind == DIM_MIN ? dim_min(a, b) : dim_max(a, b);
    if (dim_is(b, 0)) /* a symbolic divisor turned out to be 0 */
        return b;
    return d->kind == DIM_MOD ? dim_mod(a, b) : dim_div(a, b);
}

Dim dim_evaluate(Dim d, SymbolValue *value_of, const void *user)
{
    return rewrite(d, &(Rewrite){value_of, .user = user});
}

static Dim look_up(const void *bindings, Dim symbol)
{
    return map_get(bindings, symbol);
}

Dim dim_substitute(Dim d, const Map *bindings)
{
    return dim_evaluate(d, look_up, bindings);
}

static Dim second_for_first(const void *user, Dim symbol)
{
    const Dim *pair = user;
    return symbol == pair[0] ? pair[1] : NULL;
}

Dim dim_replace(Dim d, Dim symbol, Dim value)
{
    return dim_evaluate(d, second_for_first, (Dim[]){symbol, value});
}

int dim_division_count(Dim d)
{
    int count = d->kind == DIM_FLOORDIV || d->kind == DIM_MOD;
    for (int i = 0; i < d->count; i++)
        count += dim_division_count(d->terms[i].part);
    return count;
}

Dim dim_recombine(Dim d)
{
    int divisions = dim_division_count(d);
    if (divisions < 2)
        return d;
    Dim joined = rewrite(d, &(Rewrite){.expand_remainders = true});
    return joined->kind != DIM_OVERFLOW && dim_division_count(joined) < divisions ? joined : d;
}

bool dim_uses(Dim d, Dim symbol)
{
    for (int i = 0; i < d->count; i++)
        if (dim_uses(d->terms[i].part, symbol))
            return true;
    return d == symbol;
}

Dim dim_stride(Dim d, Dim symbol)
{
    if (d->kind == DIM_OVERFLOW)
        return NULL;
    Dim stride, rest;
    dim_collect(d, symbol, &stride, &rest);
    return dim_uses(stride, symbol) || dim_uses(rest, symbol) ? NULL : stride;
}

void dim_visit_symbols(Dim d, void (*visit)(void *user, Dim symbol), void *user)
{
    if (is_symbol(d))
        visit(user, d);
    for (int i = 0; i < d->count; i++)
        dim_visit_symbols(d->terms[i].part, visit, user);
}

typedef struct Formatter {
    Text *text;
    DimNamer *name_symbol;
    void *user;
} Formatter;

static void format(const Formatter *f, Dim d);

static void format_grouped(const Formatter *f, Dim d, bool parenthesized)
{
    text_add(f->text, parenthesized ? "(" : "");
    format(f, d);
    text_add(f->text, parenthesized ? ")" : "");
}

static bool is_division(Dim d)
{
    return d->kind == DIM_FLOORDIV || d->kind == DIM_MOD;
}

static void format_sum(const Formatter *f, Dim d)
{
    for (int i = 0; i < d->count; i++) {
        DimTerm term = d->terms[i];
        int64_t size = term.factor < 0 ? -term.factor : term.factor;
        if (term.factor < 0)
            text_add(f->text, i ? " - " : "-");
        else if (i)
            text_add(f->text, " + ");
        format_grouped(f, term.part, is_division(term.part) && (size > 1 || term.factor < 0));
        if (size > 1)
            text_printf(f->text, " * %" PRId64, size);
    }
    if (d->number < 0 && d->number != INT64_MIN)
        text_printf(f->text, " - %" PRId64, -d->number);
    else if (d->number)
        text_printf(f->text, " + %" PRId64, d->number);
}

static void format_symbol(const Formatter *f, Dim d)
{
    if (f->name_symbol)
        f->name_symbol(f->user, f->text, d);
    else if (d->kind == DIM_INDEX)
        text_printf(f->text, "i%" PRId64, d->number % FIRST_FRESH_INDEX);
    else if (is_identifier(d->name))
        text_add(f->text, d->name);
    else
        text_quote(f->text, d->name);
}

static void format(const Formatter *f, Dim d)
{
    switch (d->kind) {
    case DIM_CONSTANT: text_printf(f->text, "%" PRId64, d->number); break;
    case DIM_SIZE:
    case DIM_INDEX: format_symbol(f, d); break;
    case DIM_MIN:
    case DIM_MAX:
        text_add(f->text, d->kind == DIM_MIN ? "min(" : "max(");
        format(f, d->terms[0].part);
        text_add(f->text, ", ");
        format(f, d->terms[1].part);
        text_add(f->text, ")");
        break;
    case DIM_FLOORDIV:
    case DIM_MOD:
    case DIM_PRODUCT:
        for (int i = 0; i < d->count; i++) {
            Dim part = d->terms[i].part;
            if (i)
                text_add(f->text, d->kind == DIM_PRODUCT ? " * "
                                  : d->kind == DIM_MOD   ? " % "
                                                         : " / ");
            format_grouped(f, part, part->kind >= DIM_FLOORDIV);
        }
        break;
    case DIM_SUM: format_sum(f, d); break;
    case DIM_OVERFLOW: text_add(f->text, "overflow"); break;
    }
}

void dim_format(Text *text, Dim d, DimNamer *name_symbol, void *user)
{
    format(&(Formatter){text, name_symbol, user}, d);
}

const char *dim_string(Dim d)
{
    Text text = {0};
    dim_format(&text, d, NULL, NULL);
    return text_finish(&text, &d->ctx->arena);
}

static void note_unforeseen(void *is_foreseen, Dim symbol)
{
    *(bool *)is_foreseen &= typical_size(symbol) > 0;
}

bool dim_is_foreseen(Dim d)
{
    bool is_foreseen = true;
    dim_visit_symbols(d, note_unforeseen, &is_foreseen);
    return is_foreseen;
}
