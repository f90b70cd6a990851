/* Quantization, in which an integer q stands for (q - zero point) * scale. The products take the
 * zero points off first, and are then MatMul and Conv on i32, whose sums are exact. */
#include "dialects/graph/definitions/build.h"

#include <inttypes.h>

enum { NO_AXIS = -1 };

/* A scale or a zero point, and how it is spread over the tensor that it belongs to. */
typedef struct Parameter {
    Value *value; /* NULL if it is omitted */
    enum { SINGLE, BY_AXIS, BY_BLOCK, BROADCAST } kind;
    int axis;
    int64_t block_size;
    Shape over;
} Parameter;

/* Reads operand `number`, which unless it is single has an element for each place along `axis` of
 * `over`, or for each block there. */
static bool read_parameter(Builder *b, const Op *op, int number, Shape over, int axis,
                           int64_t block_size, Parameter *p)
{
    *p = (Parameter){op_operand(op, number), SINGLE, axis, block_size, over};
    if (axis == NO_AXIS || is_one_number(p->value))
        return require_single(b, op, number);
    p->kind = block_size ? BY_BLOCK : BY_AXIS;
    Shape given = value_shape(p->value), wanted = block_size ? over : SHAPE(over.at[axis]);
    if (block_size)
        wanted.at[axis] = dim_ceil_divc(over.at[axis], block_size);
    const char *problem = arena_printf(b->arena, "`%s` is %s, but must be one number or %s",
                                       op->def->operands[number].name, shape_string(b->ctx, given),
                                       shape_string(b->ctx, wanted));
    return require_same_shape(b, op, given, wanted, problem);
}

/* The parameter for the element `at`, as `elem`. */
static Value *load_parameter(Builder *b, const Parameter *p, Index at, Elem elem)
{
    switch (p->kind) {
    case SINGLE: return load_single(b, p->value, elem);
    case BY_AXIS: at = SHAPE(at.at[p->axis]); break;
    case BY_BLOCK: at.at[p->axis] = dim_divc(at.at[p->axis], p->block_size); break;
    case BROADCAST: at = broadcast_index(value_shape(p->value), p->over, at); break;
    }
    return arith_cast(b, tile_load(b, p->value, at), elem);
}

/* The element of `x` less its zero point, in a type that holds the difference. */
static Value *load_centred(Builder *b, Value *x, const Parameter *zero, Index at)
{
    Elem wide = elem_is_float(value_elem(x))   ? ELEM_F32
                : elem_size(value_elem(x)) < 4 ? ELEM_I32
                                               : ELEM_I64;
    Value *element = arith_cast(b, tile_load(b, x, at), wide);
    if (!zero->value)
        return element;
    return arith_binary(b, ARITH_SUB, element, load_parameter(b, zero, at, wide));
}

/* Clamps first, so that adding 1.5 * 2^23 can round, and leave the integer in the low bits. A NaN
 * gives the least integer. */
static Value *quantize_to_byte(Builder *b, Value *steps, const Parameter *zero, Index at, Elem to)
{
    Value *low = arith_int(b, steps->type, scalar_lowest(to).i);
    Value *high = arith_int(b, steps->type, scalar_highest(to).i);
    if (zero->value) {
        Value *middle = load_parameter(b, zero, at, ELEM_F32);
        low = arith_binary(b, ARITH_SUB, low, middle);
        high = arith_binary(b, ARITH_SUB, high, middle);
    }
    steps = arith_binary(b, ARITH_MIN, high, arith_binary(b, ARITH_MAX, low, steps));
    steps = arith_binary(b, ARITH_ADD, steps, arith_float(b, steps->type, INTEGER_FLOAT_ORIGIN));
    Value *bits = arith_bitcast(b, steps, ELEM_I32);
    if (zero->value)
        bits = arith_binary(b, ARITH_ADD, bits, load_parameter(b, zero, at, ELEM_I32));
    return arith_cast(b, bits, to);
}

/* Rounds a float and adds the zero point. A cast to an integer always saturates. */
static Value *quantize(Builder *b, Value *steps, const Parameter *zero, Index at, Elem to,
                       bool saturate)
{
    Elem wide = elem_size(to) < 4 ? widened(value_elem(steps)) : ELEM_F64;
    Value *element = arith_cast(b, steps, wide);
    if (wide == ELEM_F32 && elem_in(to, ELEMS_BYTE))
        return quantize_to_byte(b, element, zero, at, to);
    if (!elem_is_float(to))
        element = arith_unary(b, ARITH_ROUND, element);
    if (zero->value)
        element = arith_binary(b, ARITH_ADD, element, load_parameter(b, zero, at, wide));
    return arith_cast(b, saturate ? saturate_for(b, element, to) : element, to);
}

/* Reads those of QuantizeLinear or DequantizeLinear, where `axis` counts only if it is needed. */
static bool read_scale_and_zero(Builder *b, const Op *op, Parameter *scale, Parameter *zero)
{
    Shape shape = value_shape(op_operand(op, 0));
    int64_t axis = op_int(op, "axis"), block_size = op_int(op, "block_size");
    if (is_one_number(op_operand(op, 1)))
        axis = NO_AXIS;
    else if (!require_axis(op, shape.rank, &axis))
        return false;
    return read_parameter(b, op, 1, shape, (int)axis, block_size, scale) &&
           read_parameter(b, op, 2, shape, (int)axis, block_size, zero);
}

/* Reads an attribute that names one of the `allowed` types, and leaves `elem` alone if it is 0. */
static bool read_elem(const Op *op, const char *name, ElemSet allowed, Elem *elem)
{
    int64_t given = op_int(op, name);
    if (given && !elem_in(given, ELEMS_ANY))
        return op_unsupported(op, "`%s` is the element type %" PRId64 ", which is not supported",
                              name, given);
    if (given && !elem_in(given, allowed))
        return op_error(op, "`%s` cannot be %s", name, elem_name((Elem)given));
    *elem = given ? (Elem)given : *elem;
    return true;
}

static Elem arithmetic_elem(const Value *scale)
{
    return value_elem(scale) == ELEM_F8E8M0 ? ELEM_F32 : value_elem(scale);
}

Value *expand_quantize(Builder *b, const QuantizeLinearOp *op)
{
    Elem to = op->zero_point ? value_elem(op->zero_point) : ELEM_U8;
    ElemSet allowed = op->zero_point ? 1U << to : op->op->def->results[0].elems;
    Elem precision = value_elem(op->scale) == ELEM_I32 ? ELEM_F64 : arithmetic_elem(op->scale);
    Parameter scale, zero;
    if (!read_elem(op->op, "output_dtype", allowed, &to) ||
        !read_elem(op->op, "precision", ELEMS_FLOAT, &precision) ||
        !read_scale_and_zero(b, op->op, &scale, &zero))
        return NULL;
    Space y = generate_begin(b, value_shape(op->x));
    Value *x = arith_cast(b, tile_load(b, op->x, y.index), precision);
    Value *steps = arith_binary(b, ARITH_DIV, x, load_parameter(b, &scale, y.index, precision));
    return generate_end(b, y, quantize(b, steps, &zero, y.index, to, op->saturate));
}

Value *expand_dequantize(Builder *b, const DequantizeLinearOp *op)
{
    Elem to = arithmetic_elem(op->scale);
    Parameter scale, zero;
    if (!read_elem(op->op, "output_dtype", ELEMS_FLOAT, &to) ||
        !read_scale_and_zero(b, op->op, &scale, &zero))
        return NULL;
    Space y = generate_begin(b, value_shape(op->x));
    Value *steps = arith_cast(b, load_centred(b, op->x, &zero, y.index), widened(to));
    Value *step = load_parameter(b, &scale, y.index, widened(to));
    return generate_end(b, y, arith_cast(b, arith_binary(b, ARITH_MUL, steps, step), to));
}

static Value *centre(Builder *b, Value *x, const Parameter *zero)
{
    Space y = generate_begin(b, value_shape(x));
    return generate_end(b, y, load_centred(b, x, zero, y.index));
}

/* The parameters that take the sums of a product to its quantized result. */
typedef struct Rescaling {
    Parameter left, right, scale, zero;
} Rescaling;

static Value *requantize(Builder *b, Value *sums, const Rescaling *r)
{
    Space y = generate_begin(b, value_shape(sums));
    Elem wide = widened(value_elem(r->scale.value));
    Value *factor = load_parameter(b, &r->left, y.index, wide);
    factor = arith_binary(b, ARITH_MUL, factor, load_parameter(b, &r->right, y.index, wide));
    factor = arith_binary(b, ARITH_DIV, factor, load_parameter(b, &r->scale, y.index, wide));
    Value *sum = arith_cast(b, tile_load(b, sums, y.index), wide);
    Value *steps = arith_binary(b, ARITH_MUL, sum, factor);
    return generate_end(b, y,
                        quantize(b, steps, &r->zero, y.index, value_elem(r->zero.value), true));
}

/* The places of the operands of a product, which its two forms order differently. */
typedef struct Factors {
    int left, left_zero, right, right_zero;
} Factors;

static const Factors integer_factors = {0, 2, 1, 3}, qlinear_factors = {0, 2, 3, 5};
enum { LEFT_SCALE = 1, RIGHT_SCALE = 4, RESULT_SCALE = 6, RESULT_ZERO = 7 };

typedef enum Lines { WHOLE, ROWS, COLUMNS } Lines;

/* Reads a parameter of the rows or columns of matrices, which is a list or a batch of them. */
static bool read_lines(Builder *b, const Op *op, int number, Shape over, Lines lines, Parameter *p)
{
    Value *value = op_operand(op, number);
    int axis = lines == WHOLE ? NO_AXIS : over.rank - (lines == ROWS ? 2 : 1);
    if (lines == WHOLE || is_one_number(value) || value_rank(value) == 1)
        return read_parameter(b, op, number, over, axis, 0, p);
    over.at[over.rank - (lines == ROWS ? 1 : 2)] = dim_const(b->ctx, 1);
    *p = (Parameter){.value = value, .kind = BROADCAST, .over = over};
    return require_broadcast(b, op, value_shape(value), over);
}

static Lines lines_of(const Op *op, Factors places, Lines wanted)
{
    bool matrices =
        value_rank(op_operand(op, places.left)) > 1 && value_rank(op_operand(op, places.right)) > 1;
    return matrices ? wanted : WHOLE;
}

static Value *multiply_integers(Builder *b, const Op *op, Factors places)
{
    Value *left = op_operand(op, places.left), *right = op_operand(op, places.right);
    Lines rows = lines_of(op, places, ROWS), columns = lines_of(op, places, COLUMNS);
    Parameter left_zero, right_zero;
    if (!read_lines(b, op, places.left_zero, value_shape(left), rows, &left_zero) ||
        !read_lines(b, op, places.right_zero, value_shape(right), columns, &right_zero))
        return NULL;
    left = centre(b, left, &left_zero);
    right = centre(b, right, &right_zero);
    Elem sums = value_elem(left) == value_elem(right) ? value_elem(left) : ELEM_F32;
    left = apply_cast(b, left, sums);
    return expand_matmul(b, &(MatMulOp){.op = op, .a = left, .b = apply_cast(b, right, sums)});
}

Value *expand_matmul_integer(Builder *b, const MatMulIntegerOp *op)
{
    return multiply_integers(b, op->op, integer_factors);
}

Value *expand_qlinear_matmul(Builder *b, const QLinearMatMulOp *op)
{
    Value *sums = multiply_integers(b, op->op, qlinear_factors);
    if (!sums)
        return NULL;
    Lines rows = lines_of(op->op, qlinear_factors, ROWS);
    Lines columns = lines_of(op->op, qlinear_factors, COLUMNS);
    Shape shape = value_shape(sums);
    Rescaling r;
    if (!read_lines(b, op->op, LEFT_SCALE, shape, rows, &r.left) ||
        !read_lines(b, op->op, RIGHT_SCALE, shape, columns, &r.right) ||
        !read_lines(b, op->op, RESULT_SCALE, shape, rows, &r.scale) ||
        !read_lines(b, op->op, RESULT_ZERO, shape, rows, &r.zero))
        return NULL;
    return requantize(b, sums, &r);
}

/* Padding comes after the zero point is taken off, so it stands for a real 0. */
static Value *convolve_integers(Builder *b, const Op *op, Factors places, Value *bias)
{
    Value *x = op_operand(op, places.left), *w = op_operand(op, places.right);
    int filters = value_rank(w) ? 0 : NO_AXIS;
    Parameter x_zero, w_zero;
    if (!read_parameter(b, op, places.left_zero, value_shape(x), NO_AXIS, 0, &x_zero) ||
        !read_parameter(b, op, places.right_zero, value_shape(w), filters, 0, &w_zero))
        return NULL;
    ConvOp conv = {.op = op, .b = bias, .group = op_int(op, "group")};
    conv.kernel_shape = op_ints(op, "kernel_shape");
    conv.x = centre(b, x, &x_zero);
    conv.w = centre(b, w, &w_zero);
    return expand_conv(b, &conv);
}

Value *expand_conv_integer(Builder *b, const ConvIntegerOp *op)
{
    return convolve_integers(b, op->op, integer_factors, NULL);
}

Value *expand_qlinear_conv(Builder *b, const QLinearConvOp *op)
{
    Value *sums = convolve_integers(b, op->op, qlinear_factors, op->b);
    if (!sums)
        return NULL;
    Shape shape = value_shape(sums);
    Rescaling r;
    if (!read_parameter(b, op->op, LEFT_SCALE, shape, NO_AXIS, 0, &r.left) ||
        !read_parameter(b, op->op, RIGHT_SCALE, shape, 1, 0, &r.right) ||
        !read_parameter(b, op->op, RESULT_SCALE, shape, NO_AXIS, 0, &r.scale) ||
        !read_parameter(b, op->op, RESULT_ZERO, shape, NO_AXIS, 0, &r.zero))
        return NULL;
    return requantize(b, sums, &r);
}
