/* Turns the entries of operands into symbols, where the compiler cannot know them. */
#include "dialects/graph/definitions/late.h"

#include "dialects/graph/definitions/build.h"
#include "dialects/graph/symbolic.h"

enum { LARGEST_OFFSET = 1 << 30 };

bool read_entries(Builder *b, const Op *op, const Value *operand, Sizes *entries)
{
    if (!require_list(op, operand))
        return false;
    if (!known_sizes(b->arena, operand, entries))
        *entries = partly_known_sizes(b->arena, op, operand);
    return true;
}

bool read_counts(Builder *b, const Op *op, Value *operand, Sizes *counts)
{
    if (!read_entries(b, op, operand, counts))
        return false;
    Dim *at = ARENA_NEW(b->arena, Dim, counts->count);
    for (int i = 0; i < counts->count; i++) {
        at[i] = counts->at[i];
        if (at[i])
            continue;
        const char *what = arena_printf(b->arena, "a size in `%s`", operand_name(op, operand));
        Space space = size_begin(b);
        at[i] = size_end(b, op, space, load_entry(b, operand, i, ELEM_I64), what);
    }
    counts->at = at;
    return true;
}

bool sizes_to_shape(const Op *op, Sizes sizes, Shape *shape)
{
    if (!require_result_rank(op, sizes.count))
        return false;
    *shape = (Shape){0};
    for (int d = 0; d < sizes.count; d++)
        shape_append(shape, sizes.at[d]);
    return true;
}

bool read_shape(Builder *b, const Op *op, Value *operand, Shape *shape)
{
    Sizes sizes;
    return read_counts(b, op, operand, &sizes) && sizes_to_shape(op, sizes, shape);
}

Space size_begin(Builder *b)
{
    return generate_begin(b, (Shape){0});
}

static Dim symbol_end(Builder *b, const Op *op, Space space, Value *size, const char *problem)
{
    Dim limit = dim_const(b->ctx, (int64_t)LARGEST_SIZE + 1);
    size = arith_check(b, size, limit, run_time_message(op, problem));
    return run_time_size(b, op, generate_end(b, space, size));
}

Dim size_end(Builder *b, const Op *op, Space space, Value *size, const char *what)
{
    return symbol_end(b, op, space, size,
                      arena_printf(b->arena, "%s is negative, or 2^31 or more", what));
}

Dim offset_end(Builder *b, const Op *op, Space space, Value *offset, const char *what)
{
    Dim symbol = symbol_end(b, op, space, with_number(b, ARITH_ADD, offset, LARGEST_OFFSET),
                            arena_printf(b->arena, "%s is outside [-2^30, 2^30)", what));
    return dim_addc(symbol, -LARGEST_OFFSET);
}

Value *load_entry(Builder *b, Value *list, int number, Elem elem)
{
    Index at = index_delinearize(dim_const(b->ctx, number), value_shape(list));
    return arith_cast(b, tile_load(b, list, at), elem);
}

Value *fail_unless(Builder *b, const Op *op, Value *holds, Value *x, const char *problem)
{
    Value *fault = arith_cast(b, arith_unary(b, ARITH_NOT, holds), ELEM_I64);
    Value *zero = arith_check(b, fault, dim_const(b->ctx, 1), run_time_message(op, problem));
    return arith_select(b, holds, arith_binary(b, ARITH_ADD, x, zero), zero);
}
