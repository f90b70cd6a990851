/* Decides between nothing, an error and a guard for each condition on sizes. */
#include "dialects/graph/definitions/require.h"

#include <inttypes.h>

const char *run_time_message(const Op *op, const char *problem)
{
    Text text = {0};
    /* An engine holds no paths, so only a node's name will do as a place. */
    if (op->loc && loc_part(op->loc, 0)->kind == LOC_NODE) {
        loc_format(&text, op->loc);
        text_add(&text, ": ");
    }
    text_printf(&text, "%s: %s", op->def->name, problem);
    const char *message = intern(op->ctx, text_string(&text));
    text_release(&text);
    return message;
}

static bool build_guard(Builder *b, const Op *op, Dim left, bool equal, Dim right,
                        const char *problem)
{
    if (left->kind == DIM_OVERFLOW || right->kind == DIM_OVERFLOW)
        return op_error(op, "a size overflows");
    if (dim_provably_less(right, left) || (equal && dim_provably_less(left, right)))
        return op_error(op, "%s", problem);
    build_op(b, BUILTIN_GUARD, NULL, NO_VALUES,
             ATTRS({"left", attr_dim(left)}, {"relation", attr_string(b->ctx, equal ? "==" : "<=")},
                   {"right", attr_dim(right)},
                   {"message", attr_string(b->ctx, run_time_message(op, problem))}));
    return true;
}

/* If `d` is the minimum of `size` and a limit, that limit. */
static Dim limit_on(Dim size, Dim d)
{
    for (int i = 0; d->kind == DIM_MIN && i < 2; i++)
        if (d->terms[i].part == size)
            return d->terms[1 - i].part;
    return NULL;
}

bool require_equal(Builder *b, const Op *op, Dim left, Dim right, const char *format, ...)
{
    if (dim_provably_equal(left, right))
        return true;
    va_list arguments;
    va_start(arguments, format);
    const char *problem = arena_vprintf(b->arena, format, arguments);
    va_end(arguments);

    /* min(n, 512) == n is better said as n <= 512, which can become a bound on n. */
    Dim size = simpler_size(left, right);
    Dim limit = limit_on(size, size == left ? right : left);
    if (!limit)
        return build_guard(b, op, left, true, right, problem);
    problem = arena_printf(b->arena, "%s unless %s is at most %s", problem, dim_string(size),
                           dim_string(limit));
    return build_guard(b, op, size, false, limit, problem);
}

bool require_at_most(Builder *b, const Op *op, Dim left, Dim right, const char *format, ...)
{
    if (left->kind != DIM_OVERFLOW && right->kind != DIM_OVERFLOW &&
        dim_provably_at_most(left, right))
        return true;
    va_list arguments;
    va_start(arguments, format);
    const char *problem = arena_vprintf(b->arena, format, arguments);
    va_end(arguments);
    return build_guard(b, op, left, false, right, problem);
}

bool require_single(Builder *b, const Op *op, int number)
{
    const Value *x = op_operand(op, number);
    return !x || require_equal(b, op, shape_count(b->ctx, value_shape(x)), dim_const(b->ctx, 1),
                               "`%s` must be one number, not %s", op->def->operands[number].name,
                               shape_string(b->ctx, value_shape(x)));
}

bool require_same_shape(Builder *b, const Op *op, Shape found, Shape wanted, const char *problem)
{
    if (found.rank != wanted.rank)
        return op_error(op, "%s", problem);
    for (int d = 0; d < found.rank; d++)
        if (!require_equal(b, op, found.at[d], wanted.at[d], "%s", problem))
            return false;
    return true;
}

bool require_named_shape(Builder *b, const Op *op, const char *name, Shape found, Shape wanted)
{
    const char *problem = arena_printf(b->arena, "`%s` is %s, but must be %s", name,
                                       shape_string(b->ctx, found), shape_string(b->ctx, wanted));
    return require_same_shape(b, op, found, wanted, problem);
}

bool require_shape(Builder *b, const Op *op, int number, Shape wanted)
{
    const Value *x = op_operand(op, number);
    return !x || require_named_shape(b, op, op->def->operands[number].name, value_shape(x), wanted);
}

bool require_result_rank(const Op *op, int64_t rank)
{
    return rank <= MAX_RANK ||
           op_unsupported(op,
                          "the result would have %" PRId64 " axes, but at most %d are supported",
                          rank, MAX_RANK);
}

bool require_axis(const Op *op, int rank, int64_t *axis)
{
    if (*axis < -rank || *axis >= rank)
        return op_error(op, "axis %" PRId64 " is outside [%d, %d)", *axis, -rank, rank);
    if (*axis < 0)
        *axis += rank;
    return true;
}

bool require_flag(const Op *op, const char *name)
{
    int64_t value = op_int(op, name);
    return value == 0 || value == 1 ||
           op_error(op, "`%s` must be 0 or 1, not %lld", name, (long long)value);
}

bool require_list_of(const Op *op, const char *name, AttrKind kind, const char *items)
{
    const Attr *list = op_attr(op, name);
    bool fits = !list || list->kind == ATTR_LIST;
    for (int i = 0; fits && list && i < list->count; i++)
        fits = list->items[i]->kind == kind;
    return fits || op_error(op, "`%s` must be a list of %s", name, items);
}

int require_one_of(const Op *op, const char *name, Words words)
{
    const char *given = op_string(op, name);
    for (int i = 0; i < words.count; i++)
        if (!strcmp(given, words.at[i]))
            return i;
    Text list = {0};
    for (int i = 0; i < words.count; i++)
        text_printf(&list, "%s%s", !i ? "" : i + 1 < words.count ? ", " : " or ", words.at[i]);
    op_error(op, "`%s` must be %s, not \"%s\"", name, text_string(&list), given);
    text_release(&list);
    return -1;
}

Dim simpler_size(Dim a, Dim b)
{
    if (dim_is_const(a) != dim_is_const(b))
        return dim_is_const(a) ? a : b;
    return b->weight < a->weight ? b : a;
}
