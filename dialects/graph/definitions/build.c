/* The few building blocks that definitions of several kinds share. */
#include "dialects/graph/definitions/build.h"

Value *apply(Builder *b, int code, Values operands, NamedAttrs attrs)
{
    for (int i = 0; i < operands.count; i++)
        if (!operands.at[i])
            return NULL;
    Op *op = build_inferred(b, registry_op(b->ctx, code), operands, attrs, 1);
    return op ? op_result(op) : NULL;
}

Value *apply_cast(Builder *b, Value *x, Elem to)
{
    if (x && value_elem(x) == to)
        return x;
    return apply(b, GRAPH_CAST, VALUES(x), ATTRS({"to", attr_int(b->ctx, to)}));
}

Value *reduce_axes(Builder *b, int code, Value *x, int64_t first, int64_t end)
{
    int64_t axes[MAX_RANK];
    for (int64_t d = first; d < end; d++)
        axes[d - first] = d;
    const Attr *list = attr_ints(b->ctx, (Ints){(int)(end - first), axes});
    return apply(b, code, VALUES(x), ATTRS({"axes", list}));
}

Elem widened(Elem elem)
{
    return elem_is_float(elem) && elem != ELEM_F64 ? ELEM_F32 : elem;
}

Value *load_widened(Builder *b, Value *x, Index at)
{
    return arith_cast(b, tile_load(b, x, at), widened(value_elem(x)));
}

Value *load_single(Builder *b, Value *x, Elem elem)
{
    return arith_cast(b, tile_load(b, x, index_new(b->ctx, value_rank(x))), elem);
}

/* The axes before `axis` are known to be inside. One tile.if takes as many others as it can hold.
 */
static Value *load_inside(Builder *b, Value *x, Index at, int axis, Value *outside)
{
    Shape conditions = {0};
    for (; axis < at.rank && conditions.rank + 2 <= MAX_RANK; axis++) {
        Dim room = dim_below(at.at[axis], value_shape(x).at[axis]);
        if (!dim_provably_nonnegative(at.at[axis]))
            shape_append(&conditions, at.at[axis]);
        if (!dim_provably_nonnegative(room))
            shape_append(&conditions, room);
    }
    if (!conditions.rank)
        return tile_load(b, x, at);
    Op *choice = choice_begin(b, conditions);
    choice_else(b, choice, load_inside(b, x, at, axis, outside));
    return choice_end(b, choice, outside);
}

Value *load_padded(Builder *b, Value *x, Index at, Value *outside)
{
    if (dim_is(shape_count(b->ctx, value_shape(x)), 0))
        return outside;
    return load_inside(b, x, at, 0, outside);
}

Value *scale_by(Builder *b, Value *x, double factor)
{
    return factor == 1 ? x : arith_binary(b, ARITH_MUL, x, arith_float(b, x->type, factor));
}

typedef struct Pieces {
    Dim position;
    const Dim *starts;
    PieceBuilder *build;
    const void *user;
} Pieces;

static Value *bisect(Builder *b, const Pieces *pieces, int begin, int end)
{
    if (end - begin == 1)
        return pieces->build(b, pieces->user, begin);
    int middle = begin + (end - begin) / 2;
    Dim before_middle = dim_below(pieces->position, pieces->starts[middle]);
    Op *choice = choice_begin(b, SHAPE(before_middle));
    choice_else(b, choice, bisect(b, pieces, begin, middle));
    return choice_end(b, choice, bisect(b, pieces, middle, end));
}

Value *choose_piece(Builder *b, Dim position, const Dim *starts, int count, PieceBuilder *build,
                    const void *user)
{
    return bisect(b, &(Pieces){position, starts, build, user}, 0, count);
}

bool is_one_number(const Value *x)
{
    for (int d = 0; x && d < value_rank(x); d++)
        if (!dim_is(value_shape(x).at[d], 1))
            return false;
    return true;
}

Value *size_as(Builder *b, Dim size, Elem elem)
{
    return arith_cast(b, arith_index(b, size), elem);
}

Value *with_size(Builder *b, int code, Value *x, Dim size)
{
    return arith_binary(b, code, x, size_as(b, size, value_elem(x)));
}

Value *reshaped(Builder *b, Value *x, Shape shape)
{
    if (!x)
        return NULL;
    Space y = generate_begin(b, shape);
    Index from = index_delinearize(index_linearize(b->ctx, y.index, shape), value_shape(x));
    return generate_end(b, y, tile_load(b, x, from));
}

Value *flattened(Builder *b, Value *x)
{
    return reshaped(b, x, SHAPE(shape_count(b->ctx, value_shape(x))));
}
