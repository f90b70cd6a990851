/* Builders of loops, branches and memory accesses. */
#include "dialects/loop/loop.h"

#include "dialects/loop/verify.h"

const Dialect loop_dialect = {
    .table = &loop_ops, .levels = 1 << LEVEL_LOOP, .verify = verify_loop_op};

static Loop begin(Builder *b, int code, Values operands, Dim extent, int result_count)
{
    Op *op = build_untyped(b, registry_op(b->ctx, code), operands, NO_ATTRS, result_count);
    Index index = region_begin(b, &op->regions[0], SHAPE(extent));
    return (Loop){.op = op, .index = index.at[0]};
}

/* Ends the last region of `op`, whose results take the types of what it yields. */
static Value *end(Builder *b, Op *op, Values results)
{
    region_end(b, results);
    for (int i = 0; i < results.count; i++)
        op->results[i].type = results.at[i]->type;
    return op->results;
}

Loop for_begin(Builder *b, Dim count, Values first)
{
    Loop loop = begin(b, LOOP_FOR, first, count, first.count);
    region_add_args(b, b->region, first.count);
    loop.carried = b->region->args;
    for (int i = 0; i < first.count; i++)
        loop.carried[i].type = first.at[i]->type;
    return loop;
}

Value *for_end(Builder *b, Loop loop, Values next)
{
    return end(b, loop.op, next);
}

Loop parallel_begin(Builder *b, Dim count)
{
    return begin(b, LOOP_PARALLEL, NO_VALUES, count, 0);
}

Loop let_begin(Builder *b, Value *x, Dim extent, int result_count)
{
    return begin(b, LOOP_LET, VALUES(x), extent, result_count);
}

Op *if_begin(Builder *b, Shape conditions, int result_count)
{
    Op *op = build_untyped(b, registry_op(b->ctx, LOOP_IF), NO_VALUES,
                           ATTRS({"conditions", attr_dims(b->ctx, conditions)}), result_count);
    region_begin(b, &op->regions[0], (Shape){0});
    return op;
}

void if_else(Builder *b, Op *branch, Values results)
{
    region_end(b, results);
    region_begin(b, &branch->regions[1], (Shape){0});
}

Value *if_end(Builder *b, Op *branch, Values results)
{
    return end(b, branch, results);
}

bool conditions_simplify(Shape *conditions)
{
    Shape open = {0};
    for (int i = 0; i < conditions->rank; i++) {
        Dim condition = conditions->at[i];
        if (dim_provably_less(condition, dim_const(condition->ctx, 0)))
            return false;
        if (!dim_provably_nonnegative(condition))
            shape_append(&open, condition);
    }
    *conditions = open;
    return true;
}

Value *loop_alloc(Builder *b, Elem elem, Dim count, Memory memory)
{
    const Type *type = type_in_memory(b->ctx, type_buffer(b->ctx, elem, SHAPE(count)), memory);
    return build_value(b, LOOP_ALLOC, type, NO_VALUES, NO_ATTRS);
}

Value *loop_stack(Builder *b, Elem elem, int64_t count)
{
    const Type *type = type_buffer(b->ctx, elem, SHAPE(dim_const(b->ctx, count)));
    return build_value(b, LOOP_STACK, type, NO_VALUES, NO_ATTRS);
}

Value *loop_view_as(Builder *b, Value *buffer, Dim at, Elem elem)
{
    return build_value(b, LOOP_VIEW, type_pointer_into(b->ctx, buffer->type, elem), VALUES(buffer),
                       ATTRS({"at", attr_dim(at)}));
}

Value *loop_view(Builder *b, Value *buffer, Dim at)
{
    return loop_view_as(b, buffer, at, value_elem(buffer));
}

Value *loop_pick(Builder *b, Shape conditions, Value *x, Value *y)
{
    if (!conditions_simplify(&conditions))
        return y;
    if (!conditions.rank)
        return x;
    return build_value(b, LOOP_PICK, x->type, VALUES(x, y),
                       ATTRS({"conditions", attr_dims(b->ctx, conditions)}));
}

Value *loop_load(Builder *b, Value *buffer, Dim at, int lanes, Value *mask)
{
    return build_value(b, LOOP_LOAD, type_vector(b->ctx, value_elem(buffer), lanes),
                       VALUES(buffer, mask), ATTRS({"at", attr_dim(at)}));
}

void loop_store(Builder *b, Value *x, Value *buffer, Dim at, Value *mask)
{
    build_op(b, LOOP_STORE, NULL, VALUES(x, buffer, mask), ATTRS({"at", attr_dim(at)}));
}

void loop_prefetch(Builder *b, Value *buffer, Dim at, int level)
{
    build_op(b, LOOP_PREFETCH, NULL, VALUES(buffer),
             ATTRS({"at", attr_dim(at)}, {"level", attr_int(b->ctx, level)}));
}

Value *loop_splat(Builder *b, Value *x, int lanes)
{
    if (x->type->lanes == lanes)
        return x;
    const Type *type = type_vector(b->ctx, value_elem(x), lanes);
    Scalar number;
    if (arith_is_constant(x, &number))
        return arith_constant(b, type, number);
    return build_value(b, LOOP_SPLAT, type, VALUES(x), NO_ATTRS);
}

Value *loop_shuffle(Builder *b, Value *x, Value *y, Ints lanes)
{
    return build_value(b, LOOP_SHUFFLE, type_vector(b->ctx, value_elem(x), lanes.count),
                       VALUES(x, y), ATTRS({"lanes", attr_ints(b->ctx, lanes)}));
}

Value *loop_translate(Builder *b, Value *x, const Attr *table)
{
    return build_value(b, LOOP_TRANSLATE, type_vector(b->ctx, table->type->elem, x->type->lanes),
                       VALUES(x), ATTRS({"table", table}));
}

Value *loop_dot(Builder *b, Value *x, Value *w, Value *sums)
{
    return build_value(b, LOOP_DOT, sums->type, VALUES(x, w, sums), NO_ATTRS);
}

Value *loop_pair_products(Builder *b, Value *x, Value *w)
{
    Elem sums = value_elem(x) == ELEM_I16 ? ELEM_I32 : ELEM_I16;
    return build_value(b, LOOP_PAIR_PRODUCTS, type_vector(b->ctx, sums, x->type->lanes / 2),
                       VALUES(x, w), NO_ATTRS);
}

Value *loop_pair_sums(Builder *b, Value *x)
{
    return build_value(b, LOOP_PAIR_SUMS, type_vector(b->ctx, ELEM_I32, x->type->lanes / 2),
                       VALUES(x), NO_ATTRS);
}
