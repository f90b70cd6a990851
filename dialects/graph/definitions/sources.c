/* Operators that take no tensor to work on: their elements come from sizes and single numbers. */
#include "dialects/graph/definitions/build.h"

#include <math.h>

/* Beyond this, a double no longer holds every whole number. */
static const double largest_whole = 0x1p53;

static Value *size_element(Builder *b, const void *user, int number)
{
    const Sizes *sizes = user;
    return arith_index(b, sizes->count ? sizes->at[number] : dim_const(b->ctx, 0));
}

static bool check_dims(Builder *b, const DimsOp *op, Shape *shape, Sizes *sizes)
{
    if (!parse_sizes(b->ctx, b->arena, op->values, shape, sizes))
        return op_error(op->op, "`values` must be a size, a list of sizes, or a list of such lists "
                                "of one length");
    if (elem_is_float(op->elem))
        return op_error(op->op, "cannot give %s", elem_name(op->elem));
    for (int i = 0; i < sizes->count; i++)
        if (!elem_holds(op->elem, sizes->at[i]))
            return op_error(op->op, "%s cannot hold %s", elem_name(op->elem),
                            dim_string(sizes->at[i]));
    return true;
}

Value *expand_dims(Builder *b, const DimsOp *op)
{
    Shape shape;
    Sizes sizes;
    if (!check_dims(b, op, &shape, &sizes))
        return NULL;
    int count = sizes.count ? sizes.count : 1;
    Dim *starts = ARENA_NEW(b->arena, Dim, count);
    for (int i = 0; i < count; i++)
        starts[i] = dim_const(b->ctx, i);
    Space y = generate_begin(b, shape);
    Dim position = index_linearize(b->ctx, y.index, shape);
    Value *size = choose_piece(b, position, starts, count, size_element, &sizes);
    return generate_end(b, y, arith_cast(b, size, op->elem));
}

static int clamp_axis(int64_t axis, int rank)
{
    axis += axis < 0 ? rank : 0;
    return axis < 0 ? 0 : axis > rank ? rank : (int)axis;
}

Value *expand_shape(Builder *b, const ShapeOp *op)
{
    int rank = value_rank(op->x), end = op->has_end ? clamp_axis(op->end, rank) : rank;
    return build_shape(b, shape_slice(value_shape(op->x), clamp_axis(op->start, rank), end));
}

Value *expand_size(Builder *b, const SizeOp *op)
{
    return build_size(b, shape_count(b->ctx, value_shape(op->x)));
}

/* Whether `tensor`, which may be NULL, has just one element, and if so which. */
static bool sole_element(Context *ctx, const Attr *tensor, Scalar *element)
{
    if (!tensor || !dim_is(shape_count(ctx, tensor->type->shape), 1) || tensor->blob->depth)
        return false;
    *element = attr_tensor_element(tensor, 0);
    return true;
}

Value *expand_constant_of_shape(Builder *b, const ConstantOfShapeOp *op)
{
    Scalar fill = {.f = 0};
    if (op->value && !sole_element(b->ctx, op->value, &fill)) {
        op_error(op->op, "`value` must have one element, but is %s",
                 type_string(b->ctx, op->value->type));
        return NULL;
    }
    Shape shape;
    if (!read_shape(b, op->op, op->shape, &shape))
        return NULL;
    const Type *type = type_scalar(b->ctx, op->value ? op->value->type->elem : ELEM_F32);
    Space y = generate_begin(b, shape);
    return generate_end(b, y, arith_constant(b, type, fill));
}

/* The value of a scalar as a dimension, or NULL. A float counts too if it is a whole constant or a
 * converted size, as in `arange(length, dtype=float)`. */
static Dim whole_number(Builder *b, const Value *x)
{
    Scalar number;
    bool is_float = elem_is_float(value_elem(x));
    if (is_float && sole_element(b->ctx, value_constant(x), &number)) {
        bool whole = fabs(number.f) < largest_whole && number.f == (double)(int64_t)number.f;
        return whole ? dim_const(b->ctx, (int64_t)number.f) : NULL;
    }
    if (is_float && elem_size(value_elem(x)) >= 4 && op_is(x->op, GRAPH_CAST))
        x = op_operand(x->op, 0);
    Sizes sizes;
    return known_sizes(b->arena, x, &sizes) && sizes.count == 1 ? sizes.at[0] : NULL;
}

static Value *whole_range(Builder *b, const RangeOp *op, Dim start, Dim limit, Dim delta)
{
    Dim span = dim_sub(limit, start), step = delta;
    if (delta->high < 0) {
        span = dim_mulc(span, -1);
        step = dim_mulc(step, -1);
    }
    if (!require_at_most(b, op->op, dim_const(b->ctx, 1), step, "cannot count in steps of %s",
                         dim_string(delta)))
        return NULL;
    Space y = generate_begin(b, SHAPE(dim_maxc(dim_ceil_div(span, step), 0)));
    Value *element = arith_index(b, dim_add(start, dim_mul(y.index.at[0], delta)));
    return generate_end(b, y, arith_cast(b, element, value_elem(op->start)));
}

static Value *fractional_range(Builder *b, const RangeOp *op, double start, double limit,
                               double delta)
{
    const Type *type = type_scalar(b->ctx, widened(value_elem(op->start)));
    double span = scalar_cast(ELEM_F64, (Scalar){.f = limit - start}, type->elem).f;
    double count = delta == 0 ? NAN : ceil(span / delta);
    if (!(count < largest_whole)) {
        op_error(op->op, "cannot count from %g to %g in steps of %g", start, limit, delta);
        return NULL;
    }
    Space y = generate_begin(b, SHAPE(dim_const(b->ctx, count > 0 ? (int64_t)count : 0)));
    Value *steps = size_as(b, y.index.at[0], type->elem);
    Value *offset = scale_by(b, steps, delta);
    Value *element = arith_binary(b, ARITH_ADD, offset, arith_float(b, type, start));
    return generate_end(b, y, arith_cast(b, element, value_elem(op->start)));
}

/* The distance between two i64 needs all 64 bits. */
static Value *late_integer_count(Builder *b, Value *start, Value *limit, Value *delta)
{
    Value *backward = with_number(b, ARITH_LT, delta, 0);
    Value *low = arith_select(b, backward, limit, start);
    Value *high = arith_select(b, backward, start, limit);
    Value *span = arith_cast(b, arith_binary(b, ARITH_SUB, high, low), ELEM_U64);
    Value *step = arith_cast(b, arith_unary(b, ARITH_ABS, delta), ELEM_U64);
    Value *further = arith_binary(b, ARITH_DIV, with_number(b, ARITH_SUB, span, 1), step);
    Value *count = arith_cast(b, with_number(b, ARITH_ADD, further, 1), ELEM_I64);
    Value *any = arith_binary(b, ARITH_LT, low, high);
    return arith_select(b, any, count, arith_int(b, count->type, 0));
}

/* NaN counts as too many. */
static Value *late_float_count(Builder *b, Value *start, Value *limit, Value *delta)
{
    Value *span = arith_cast(b, arith_binary(b, ARITH_SUB, limit, start), ELEM_F64);
    Value *steps = arith_binary(b, ARITH_DIV, span, arith_cast(b, delta, ELEM_F64));
    Value *count = with_number(b, ARITH_MAX, arith_unary(b, ARITH_CEIL, steps), 0);
    count = arith_binary(b, ARITH_MIN, arith_float(b, count->type, largest_whole), count);
    return arith_cast(b, count, ELEM_I64);
}

static Value *late_range(Builder *b, const RangeOp *op)
{
    bool is_float = elem_is_float(value_elem(op->start));
    Elem elem = is_float ? widened(value_elem(op->start)) : ELEM_I64;
    Space space = size_begin(b);
    Value *start = load_single(b, op->start, elem), *limit = load_single(b, op->limit, elem);
    Value *delta = load_single(b, op->delta, elem);
    Value *count = (is_float ? late_float_count : late_integer_count)(b, start, limit, delta);
    count = fail_unless(b, op->op, with_number(b, ARITH_NE, delta, 0), count,
                        "cannot count in steps of 0");
    Dim length = size_end(b, op->op, space, count, "the number of elements");
    Space y = generate_begin(b, SHAPE(length));
    Value *offset = with_size(b, ARITH_MUL, load_single(b, op->delta, elem), y.index.at[0]);
    Value *element = arith_binary(b, ARITH_ADD, offset, load_single(b, op->start, elem));
    return generate_end(b, y, arith_cast(b, element, value_elem(op->start)));
}

Value *expand_range(Builder *b, const RangeOp *op)
{
    Dim whole[3];
    Scalar number[3];
    bool are_floats = elem_is_float(value_elem(op->start));
    for (int i = 0; i < 3; i++) {
        const Value *x = op_operand(op->op, i);
        if (!dim_is(shape_count(b->ctx, value_shape(x)), 1) || value_elem(x) == ELEM_U64) {
            op_error(op->op, "takes signed or float scalars, not %s", type_string(b->ctx, x->type));
            return NULL;
        }
        whole[i] = whole_number(b, x);
        are_floats = are_floats && sole_element(b->ctx, value_constant(x), &number[i]);
    }
    if (whole[0] && whole[1] && whole[2])
        return whole_range(b, op, whole[0], whole[1], whole[2]);
    if (are_floats)
        return fractional_range(b, op, number[0].f, number[1].f, number[2].f);
    return late_range(b, op);
}
