/* A Conv, MatMul or Gemm of two dequantized operands becomes one of their integers:
 *
 *     (x - zx) sx . (w - zw) sw  =  ((x - zx) . (w - zw)) (sx sw)
 *
 * That needs scales that do not vary along the sum. What follows the product is plain pointwise
 * work, so a bias, a residual, an activation and the next QuantizeLinear all fuse as usual. */
#include "dialects/graph/quantized.h"

#include "dialects/graph/definitions/build.h"
#include "dialects/graph/widening.h"
#include "ir/cleanup.h"
#include "ir/remark.h"
#include "ir/steps.h"

/* More products of two centred bytes could overflow an i32. */
enum { DEEPEST_SUM = INT32_MAX / (255 * 255) };

typedef struct Factor {
    const Op *dequantize;
    bool swapped; /* its last two axes, on the way to the product */
} Factor;

typedef struct Group {
    Op *product;
    Factor input, weights;
} Group;

static bool swaps_matrix(const Op *op)
{
    return op_is(op, GRAPH_TRANSPOSE) && value_rank(op_result(op)) == 2 &&
           (!op_ints(op, "perm").count || op_ints(op, "perm").at[0] == 1);
}

static bool find_factor(const Op *product, int number, Factor *factor)
{
    const Op *op = op_operand(product, number)->op;
    factor->swapped = op_is(product, GRAPH_GEMM) && op_int(product, number ? "transB" : "transA");
    if (swaps_matrix(op) && !op_is(product, GRAPH_CONV)) {
        factor->swapped ^= true;
        op = op_operand(op, 0)->op;
    }
    factor->dequantize = op;
    return op_is(op, GRAPH_DEQUANTIZELINEAR);
}

static bool find_group(Op *op, Group *group)
{
    group->product = op;
    return (op_is(op, GRAPH_CONV) || op_is(op, GRAPH_CONVTRANSPOSE) || op_is(op, GRAPH_MATMUL) ||
            op_is(op, GRAPH_GEMM)) &&
           op_result(op)->type->kind == TYPE_TENSOR && find_factor(op, 0, &group->input) &&
           find_factor(op, 1, &group->weights);
}

static Value *part(Factor factor, int number)
{
    return op_operand(factor.dequantize, number);
}

/* Why it must stay in floats, or NULL. */
static const char *obstacle(const Group *g)
{
    const Value *x = part(g->input, QUANTIZED_DATA), *w = part(g->weights, QUANTIZED_DATA);
    Shape shape = value_shape(w);
    bool is_conv = op_is(g->product, GRAPH_CONV);
    if (op_is(g->product, GRAPH_CONVTRANSPOSE))
        return "ConvTranspose has no integer kernel";
    if (!elem_in(value_elem(x), ELEMS_BYTE))
        return "its input is not of u8 or i8";
    if (!elem_in(value_elem(w), ELEMS_BYTE | ELEMS_NARROW_INTEGER))
        return "its weights are not integers of up to 8 bits";
    if (!is_one_number(part(g->input, QUANTIZED_SCALE)))
        return "its input has more than one scale";
    if (!will_be_constant(w))
        return "its second factor is not constant";
    if (value_rank(x) < 2 || shape.rank < 2 || (g->input.swapped && value_rank(x) > 2))
        return "a factor is not a matrix";
    int columns = is_conv ? 0 : shape.rank - 1 - g->weights.swapped;
    if (!is_one_number(part(g->weights, QUANTIZED_SCALE)) &&
        (op_int(g->weights.dequantize, "block_size") ||
         (op_int(g->weights.dequantize, "axis") + shape.rank) % shape.rank != columns))
        return "the scales of its weights vary along the sum";
    Dim depth = is_conv ? shape_count(g->product->ctx, shape_slice(shape, 1, shape.rank))
                        : shape.at[shape.rank - 2 + g->weights.swapped];
    return depth->high > DEEPEST_SUM ? "its sums could overflow 32 bits" : NULL;
}

static Value *integers(Builder *b, Factor factor, int number)
{
    Value *x = part(factor, number);
    if (x && !elem_in(value_elem(x), ELEMS_BYTE))
        x = apply_cast(b, x, ELEM_I8);
    return number == QUANTIZED_DATA && factor.swapped
               ? apply(b, GRAPH_TRANSPOSE, VALUES(x), NO_ATTRS)
               : x;
}

/* One number, or one for each column or filter, as f32 that broadcasts to the result. */
static Value *by_column(Builder *b, const Group *g, Value *x)
{
    static const int64_t pixels[MAX_RANK] = {1, 2, 3, 4, 5, 6, 7, 8};
    x = apply_cast(b, x, ELEM_F32);
    if (!x || is_one_number(x))
        return apply(b, GRAPH_SQUEEZE, VALUES(x), NO_ATTRS);
    if (!op_is(g->product, GRAPH_CONV))
        return x;
    Ints axes = {value_rank(op_result(g->product)) - 2, pixels};
    return apply(b, GRAPH_UNSQUEEZE, VALUES(x), ATTRS({"axes", attr_ints(b->ctx, axes)}));
}

static Value *times_attribute(Builder *b, Value *x, const Op *product, const char *name)
{
    if (!op_is(product, GRAPH_GEMM) || op_float(product, name) == 1)
        return x;
    const Attr *factor = attr_splat(b->ctx, type_tensor(b->ctx, ELEM_F32, (Shape){0}),
                                    (Scalar){.f = (float)op_float(product, name)});
    return apply(b, GRAPH_MUL, VALUES(x, build_constant(b, factor)), NO_ATTRS);
}

static Value *build_sums(Builder *b, const Group *g)
{
    Value *operands[4];
    for (int i = 0; i < COUNT_OF(operands); i++)
        operands[i] =
            integers(b, i % 2 ? g->weights : g->input, i < 2 ? QUANTIZED_DATA : QUANTIZED_ZERO);
    bool is_conv = op_is(g->product, GRAPH_CONV);
    Op *op =
        build_inferred(b, registry_op(b->ctx, is_conv ? GRAPH_CONVINTEGER : GRAPH_MATMULINTEGER),
                       (Values){COUNT_OF(operands), operands},
                       is_conv ? attr_entries(g->product->attrs) : NO_ATTRS, 1);
    return op ? op_result(op) : NULL;
}

static Value *build_group(Builder *b, const Group *g)
{
    const Op *product = g->product;
    Value *y = apply_cast(b, build_sums(b, g), ELEM_F32);
    Value *scale = by_column(b, g, part(g->input, QUANTIZED_SCALE));
    scale = apply(b, GRAPH_MUL, VALUES(scale, by_column(b, g, part(g->weights, QUANTIZED_SCALE))),
                  NO_ATTRS);
    y = apply(b, GRAPH_MUL, VALUES(y, times_attribute(b, scale, product, "alpha")), NO_ATTRS);
    Value *bias = op_operand(product, 2);
    if (bias && !(op_is(product, GRAPH_GEMM) && op_float(product, "beta") == 0)) {
        bias = times_attribute(b, by_column(b, g, bias), product, "beta");
        y = apply(b, GRAPH_ADD, VALUES(y, bias), NO_ATTRS);
    }
    return apply_cast(b, y, value_elem(op_result(product)));
}

static bool is_integer_product(const Op *op)
{
    return op_is(op, GRAPH_CONVINTEGER) || op_is(op, GRAPH_MATMULINTEGER) ||
           op_is(op, GRAPH_QLINEARCONV) || op_is(op, GRAPH_QLINEARMATMUL);
}

static void warn_of_low_level(PassContext *pass, Op *func)
{
    Group group;
    FOR_OPS(op, &func->regions[0]) {
        if (!is_integer_product(op) && !find_group(op, &group))
            continue;
        diag_warning(
            &pass->ctx->diag, op->loc,
            "a quantized model is slow at -O%d, as its steps are not fused; use -O2 or -O3",
            pass->options->optimization);
        return;
    }
}

static bool run(PassContext *pass, Op *func)
{
    if (pass->options->optimization < 2) {
        warn_of_low_level(pass, func);
        return true;
    }
    Group group, first_left = {0};
    int left = 0;
    FOR_OPS(op, &func->regions[0]) {
        if (!find_group(op, &group))
            continue;
        const char *why = obstacle(&group);
        if (why) {
            REMARK(REMARK_MISSED, pass_integer_products.name, op, "%s stays in floats: %s",
                   op_place(op), why);
            first_left = left++ ? first_left : group;
        } else if (change_allowed(pass, op)) {
            REMARK(REMARK_DONE, pass_integer_products.name, op, "%s sums integers", op_place(op));
            Builder b = pass_builder(pass, op);
            Value *y = build_group(&b, &group);
            if (!y)
                return false;
            op_replace(op, y);
        }
    }
    if (left == 1)
        diag_warning(&pass->ctx->diag, first_left.product->loc,
                     "this quantized product stays in floats: %s", obstacle(&first_left));
    else if (left)
        diag_warning(&pass->ctx->diag, first_left.product->loc,
                     "this quantized product stays in floats: %s; so do %d more, which "
                     "-Rpass-missed=%s lists",
                     obstacle(&first_left), left - 1, pass_integer_products.name);
    remove_dead_code(func);
    return true;
}

const Pass pass_integer_products = {
    "integer-products", "Multiply the integers of dequantized operands", AT_GRAPH, .run = run};
