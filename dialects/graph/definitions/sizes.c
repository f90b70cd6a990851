/* Reads and builds the tensors that hold sizes. */
#include "dialects/graph/definitions/sizes.h"

#include "dialects/graph/definitions/build.h"
#include "dialects/loop/flow.h"
#include "ir/defined_sizes.h"

#include <inttypes.h>

/* The longest lists of sizes are those of a Split, with one for each result. */
enum { MOST_SIZES = 1 << 16 };

static bool constant_sizes(Context *ctx, Arena *arena, const Attr *tensor, Sizes *sizes)
{
    Elem elem = tensor->type->elem;
    int64_t count = shape_count(ctx, tensor->type->shape)->number;
    if (elem_is_float(elem) || elem == ELEM_U64 || count > MOST_SIZES || tensor->blob->depth)
        return false;
    Dim *at = ARENA_NEW(arena, Dim, count);
    for (int64_t i = 0; i < count; i++)
        at[i] = dim_const(ctx, attr_tensor_element(tensor, i).i);
    *sizes = (Sizes){(int)count, at};
    return true;
}

static bool flatten(Arena *arena, const Attr *values, Shape shape, int axis, DimList *list)
{
    if (axis == shape.rank) {
        VEC_PUSH(arena, list, values->dim);
        return values->kind == ATTR_INT || values->kind == ATTR_DIM;
    }
    bool fine = values->kind == ATTR_LIST && values->count == shape.at[axis]->number;
    for (int i = 0; fine && i < values->count; i++)
        fine = flatten(arena, values->items[i], shape, axis + 1, list);
    return fine;
}

bool parse_sizes(Context *ctx, Arena *arena, const Attr *values, Shape *shape, Sizes *sizes)
{
    *shape = (Shape){0};
    for (const Attr *item = values; item && item->kind == ATTR_LIST && shape->rank < 2;
         item = item->count ? item->items[0] : NULL)
        shape_append(shape, dim_const(ctx, item->count));
    DimList list = {0};
    bool fine = flatten(arena, values, *shape, 0, &list);
    *sizes = (Sizes){list.count, list.at};
    return fine;
}

bool known_sizes(Arena *arena, const Value *value, Sizes *sizes)
{
    if (value_constant(value))
        return constant_sizes(value->op->ctx, arena, value_constant(value), sizes);
    Shape shape;
    return op_is(value->op, GRAPH_DIMS) &&
           parse_sizes(value->op->ctx, arena, op_attr(value->op, "values"), &shape, sizes);
}

const char *operand_name(const Op *op, const Value *operand)
{
    int number = op->operand_count - 1;
    while (op_operand(op, number) != operand)
        number--;
    return op_def_operand(op->def, number)->name;
}

const char *how_to_fix(const Op *op, Dim size)
{
    while (op->parent && op->parent->owner)
        op = op->parent->owner;
    Arena scratch = {0};
    Map late = {.arena = &scratch};
    for (int r = 0; r < op->region_count; r++)
        collect_defined_sizes(&op->regions[r], &late);
    bool is_late = dim_uses_any(size, &late);
    arena_release(&scratch);
    return is_late ? "that size depends on tensor data; make the input that it comes from a "
                     "constant with -bind"
                   : "fix that size with -dim";
}

bool require_list(const Op *op, const Value *operand)
{
    const char *name = operand_name(op, operand), *type = type_string(op->ctx, operand->type);
    Dim count = shape_count(op->ctx, value_shape(operand));
    if (value_rank(operand) > 1)
        return op_error(op, "`%s` must be a list, not %s", name, type);
    if (!dim_is_const(count))
        return op_unsupported(op, "`%s` must have a fixed length, but is %s; %s", name, type,
                              how_to_fix(op, count));
    return count->number <= MOST_SIZES ||
           op_unsupported(op, "`%s` is too long: %s has over %d sizes", name, type, MOST_SIZES);
}

bool read_ints(Builder *b, const Op *op, const Value *operand, Ints *ints)
{
    Sizes sizes = {0};
    if (!require_list(op, operand))
        return false;
    bool is_empty = value_rank(operand) && dim_is(value_shape(operand).at[0], 0);
    if (!is_empty && !known_sizes(b->arena, operand, &sizes))
        return op_unsupported(
            op,
            "`%s` depends on tensor data, but must follow from constants; make the "
            "input that it comes from a constant with -bind",
            operand_name(op, operand));
    int64_t *at = ARENA_NEW(b->arena, int64_t, sizes.count);
    for (int i = 0; i < sizes.count; i++) {
        if (!dim_is_const(sizes.at[i]))
            return op_unsupported(op, "`%s` must be constant, but holds %s; %s",
                                  operand_name(op, operand), dim_string(sizes.at[i]),
                                  how_to_fix(op, sizes.at[i]));
        at[i] = sizes.at[i]->number;
    }
    *ints = (Ints){sizes.count, at};
    return true;
}

bool require_distinct_axes(Arena *arena, const Op *op, int rank, Ints *axes)
{
    int64_t *at = ARENA_NEW(arena, int64_t, axes->count);
    bool seen[MAX_RANK] = {false};
    for (int i = 0; i < axes->count; i++) {
        at[i] = axes->at[i];
        if (!require_axis(op, rank, &at[i]))
            return false;
        if (seen[at[i]])
            return op_error(op, "axis %" PRId64 " is given twice", at[i]);
        seen[at[i]] = true;
    }
    axes->at = at;
    return true;
}

bool read_axes(Builder *b, const Op *op, const Value *operand, int rank, int count, Ints *axes)
{
    if (operand)
        return read_ints(b, op, operand, axes) && require_distinct_axes(b->arena, op, rank, axes);
    int64_t *at = ARENA_NEW(b->arena, int64_t, count);
    for (int d = 0; d < count; d++)
        at[d] = d;
    *axes = (Ints){count, at};
    return require_distinct_axes(b->arena, op, rank, axes);
}

Dim run_time_size(Builder *b, const Op *op, Value *count)
{
    if (count && !dim_is(shape_count(b->ctx, value_shape(count)), 1)) {
        Value *scalar = build_shape(b, (Shape){0});
        count = apply(b, GRAPH_RESHAPE, VALUES(count, scalar), NO_ATTRS);
    }
    return count ? flow_read_size(b, count, run_time_message(op, BAD_RUN_TIME_SIZE)) : NULL;
}

bool elem_holds(Elem elem, Dim d)
{
    if (d->kind == DIM_OVERFLOW || elem_is_float(elem) || elem == ELEM_U64)
        return false;
    if (!dim_is_const(d) && (elem == ELEM_I32 || elem == ELEM_I64))
        return true;
    return d->low >= scalar_lowest(elem).i && d->high <= scalar_highest(elem).i;
}

static const Attr *list_of(Builder *b, const Dim *at, int count)
{
    return attr_dim_list(b->ctx, (DimList){(Dim *)at, count, count});
}

static const Attr *values_attr(Builder *b, Shape shape, Sizes sizes)
{
    if (shape.rank < 2)
        return shape.rank ? list_of(b, sizes.at, sizes.count) : attr_dim(sizes.at[0]);
    int rows = (int)shape.at[0]->number, columns = (int)shape.at[1]->number;
    const Attr **items = ARENA_NEW(b->arena, const Attr *, rows);
    for (int row = 0; row < rows; row++)
        items[row] = list_of(b, sizes.at + row * columns, columns);
    return attr_list(b->ctx, rows, items);
}

Value *build_sizes(Builder *b, const Type *type, Sizes sizes)
{
    int step = elem_size(type->elem), constants = 0;
    char *bytes = ARENA_NEW(b->arena, char, sizes.count *step);
    for (int i = 0; i < sizes.count; i++) {
        constants += dim_is_const(sizes.at[i]);
        scalar_store(type->elem, bytes + i * step, (Scalar){.i = sizes.at[i]->number});
    }
    if (constants == sizes.count)
        return build_constant(b, attr_tensor_copy(b->ctx, type, bytes));
    if (type->shape.rank > 2)
        return NULL;
    return build_value(b, GRAPH_DIMS, type, NO_VALUES,
                       ATTRS({"values", values_attr(b, type->shape, sizes)},
                             {"elem", attr_int(b->ctx, type->elem)}));
}

Dim wrap_negative(Dim position, Dim extent)
{
    if (dim_provably_nonnegative(position))
        return position;
    if (position->high < 0)
        return dim_add(position, extent);
    Dim is_negative = dim_minc(dim_maxc(dim_mulc(position, -1), 0), 1);
    return dim_add(position, dim_mul(is_negative, extent));
}

Value *build_size(Builder *b, Dim size)
{
    return build_sizes(b, type_tensor(b->ctx, ELEM_I64, (Shape){0}), (Sizes){1, &size});
}

static const Type *list_type(Context *ctx, int count)
{
    return type_tensor(ctx, ELEM_I64, SHAPE(dim_const(ctx, count)));
}

Value *build_size_list(Builder *b, Sizes sizes)
{
    return build_sizes(b, list_type(b->ctx, sizes.count), sizes);
}

Value *build_shape(Builder *b, Shape shape)
{
    return build_size_list(b, (Sizes){shape.rank, shape.at});
}

Value *build_int_list(Builder *b, Ints ints)
{
    return build_constant(b, attr_tensor_copy(b->ctx, list_type(b->ctx, ints.count), ints.at));
}
