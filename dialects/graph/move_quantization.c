/* Keeps values in 8 bits through operators that only pick elements. DequantizeLinear moves after
 * them and QuantizeLinear before them, so that the two meet and cancel, or reach a product. */
#include "dialects/graph/quantized.h"

#include "dialects/graph/definitions/build.h"
#include "dialects/graph/expansion.h"
#include "ir/defined_sizes.h"
#include "ir/steps.h"

#include <math.h>

enum { MOST_HOISTS = 8 };

static bool is_typed(const Op *op)
{
    for (int i = 0; i < op->operand_count; i++)
        if (op_operand(op, i) && op_operand(op, i)->type->kind != TYPE_TENSOR)
            return false;
    for (int i = 0; i < op->result_count; i++)
        if (op->results[i].type->kind != TYPE_TENSOR)
            return false;
    return true;
}

static bool read_number(const Value *value, Scalar *number)
{
    const Attr *tensor = value_constant(value);
    if (!tensor || !is_one_number(value) || tensor->blob->depth)
        return false;
    *number = attr_tensor_element(tensor, 0);
    return true;
}

/* Whether it converts 8 bits with one constant scale, which keeps the order of numbers. */
static bool converts_bytes(const Op *op, int code)
{
    if (!op_is(op, code) || !is_typed(op) || op_int(op, "block_size"))
        return false;
    const Value *bytes = code == GRAPH_QUANTIZELINEAR ? op_result(op) : op_operand(op, 0);
    const Value *scale = op_operand(op, QUANTIZED_SCALE), *zero = op_operand(op, QUANTIZED_ZERO);
    Scalar step, middle;
    return elem_in(value_elem(bytes), ELEMS_BYTE) && elem_in(value_elem(scale), ELEMS_FLOAT) &&
           read_number(scale, &step) && step.f > 0 && isfinite(step.f) &&
           (!zero || read_number(zero, &middle));
}

static Scalar part_of(const Op *conversion, int part)
{
    Scalar number = {0};
    if (op_operand(conversion, part))
        read_number(op_operand(conversion, part), &number);
    return number;
}

/* A window that lay wholly in the padding would give the least number of its type. */
static bool sees_input_everywhere(const Op *pool)
{
    Ints window = op_ints(pool, "kernel_shape"), pads = op_ints(pool, "pads");
    Ints dilations = op_ints(pool, "dilations");
    for (int d = 0; d < dilations.count; d++)
        if (dilations.at[d] != 1)
            return false;
    for (int d = 0; d < pads.count; d++)
        if (pads.at[d] >= window.at[d % window.count])
            return false;
    return true;
}

/* Whether each element of its results is one of its first operand's, or of any for a Concat. */
static bool picks_elements(const Op *op)
{
    if (!is_graph_op(op) || !op->operand_count || !is_typed(op) || op_defined_count(op))
        return false;
    if (op_is(op, GRAPH_MAXPOOL))
        return op->result_count == 1 && sees_input_everywhere(op);
    if (op_is(op, GRAPH_RESIZE))
        return !strcmp(op_string(op, "mode"), "nearest") &&
               strcmp(op_string(op, "coordinate_transformation_mode"), "tf_crop_and_resize") != 0;
    return op_is(op, GRAPH_GATHER) || (op_has_trait(op, TRAIT_MOVEMENT) && op->def->since);
}

static int data_count(const Op *op)
{
    return op_is(op, GRAPH_CONCAT) ? op->operand_count : 1;
}

static Value *convert_like(Builder *b, const Op *conversion, Value *x)
{
    Value *parts[] = {x, op_operand(conversion, QUANTIZED_SCALE),
                      op_operand(conversion, QUANTIZED_ZERO)};
    Builder there = *b;
    there.loc = conversion->loc;
    for (int part = QUANTIZED_SCALE; part < conversion->operand_count; part++)
        parts[part] = build_constant(&there, value_constant(parts[part]));
    return apply(&there, conversion->def->code, (Values){conversion->operand_count, parts},
                 attr_entries(conversion->attrs));
}

static bool dequantize_alike(const Op *a, const Op *b)
{
    return converts_bytes(b, GRAPH_DEQUANTIZELINEAR) &&
           value_elem(op_operand(a, 0)) == value_elem(op_operand(b, 0)) &&
           part_of(a, QUANTIZED_SCALE).f == part_of(b, QUANTIZED_SCALE).f &&
           part_of(a, QUANTIZED_ZERO).i == part_of(b, QUANTIZED_ZERO).i;
}

static void set_result_elems(Op *op, Elem elem)
{
    for (int i = 0; i < op->result_count; i++)
        op->results[i].type = type_tensor(op->ctx, elem, value_shape(&op->results[i]));
}

static Value *build_zero_point(Builder *b, const Op *dequantize)
{
    const Type *type = type_tensor(b->ctx, value_elem(op_operand(dequantize, 0)), (Shape){0});
    return build_constant(b, attr_splat(b->ctx, type, part_of(dequantize, QUANTIZED_ZERO)));
}

static bool pads_with_zero(const Op *op)
{
    Scalar value = {0};
    return op_is(op, GRAPH_PAD) && is_typed(op) && !op_defined_count(op) &&
           (!op_operand(op, 2) || (read_number(op_operand(op, 2), &value) && value.f == 0));
}

/* `op` on the integers that its operands stand for, or NULL after a diagnostic. */
static Op *build_on_integers(Builder *b, const Op *op, const Op *dequantize, Arena *scratch)
{
    Value *x = op_operand(dequantize, 0);
    if (op_is(op, GRAPH_RELU)) {
        Value *y = apply(b, GRAPH_MAX, VALUES(x, build_zero_point(b, dequantize)), NO_ATTRS);
        return y ? y->op : NULL;
    }
    if (op_is(op, GRAPH_PAD))
        return build_inferred(
            b, op->def,
            VALUES(x, op_operand(op, 1), build_zero_point(b, dequantize), op_operand(op, 3)),
            attr_entries(op->attrs), 1);
    Map mapping = {.arena = scratch};
    Op *copy = op_clone(b, op, &mapping);
    for (int i = 0; i < data_count(op); i++)
        op_set_operand(copy, i, op_operand(op_operand(op, i)->op, 0));
    set_result_elems(copy, value_elem(x));
    return copy;
}

static bool sink_dequantize(PassContext *pass, Op *op)
{
    if (!picks_elements(op) && !op_is(op, GRAPH_RELU) && !pads_with_zero(op))
        return true;
    const Op *dequantize = op_operand(op, 0)->op;
    if (!converts_bytes(dequantize, GRAPH_DEQUANTIZELINEAR))
        return true;
    for (int i = 1; i < data_count(op); i++)
        if (!dequantize_alike(dequantize, op_operand(op, i)->op))
            return true;
    if (!change_allowed(pass, op))
        return true;
    Builder b = pass_builder(pass, op);
    Op *narrow = build_on_integers(&b, op, dequantize, pass->scratch);
    for (int i = 0; narrow && i < op->result_count; i++) {
        narrow->results[i].name = NULL;
        Value *y = convert_like(&b, dequantize, &narrow->results[i]);
        if (!y)
            return false;
        value_replace(&op->results[i], y);
    }
    if (narrow)
        op_erase(op);
    return narrow;
}

/* Gather would leave more to quantize. */
static bool hoist_quantize(PassContext *pass, Op *quantize, int hoists)
{
    Value *x = op_operand(quantize, 0);
    Op *op = x->op;
    if (!hoists || !op || !picks_elements(op) || op_is(op, GRAPH_GATHER) ||
        op_is(op, GRAPH_SLICE) || op->result_count != 1 || !value_has_one_use(x) ||
        !change_allowed(pass, quantize))
        return true;
    Builder b = pass_builder(pass, op);
    for (int i = 0; i < data_count(op); i++) {
        Value *narrow = convert_like(&b, quantize, op_operand(op, i));
        if (!narrow)
            return false;
        op_set_operand(op, i, narrow);
        if (!hoist_quantize(pass, narrow->op, hoists - 1))
            return false;
    }
    set_result_elems(op, value_elem(op_result(quantize)));
    x->name = NULL;
    op_replace(quantize, x);
    return true;
}

static bool run(PassContext *pass, Op *func)
{
    FOR_OPS(op, &func->regions[0])
        if (!(converts_bytes(op, GRAPH_QUANTIZELINEAR) ? hoist_quantize(pass, op, MOST_HOISTS)
                                                       : sink_dequantize(pass, op)))
            return false;
    return true;
}

const Pass pass_move_quantization = {"move-quantization",
                                     "Keep values in 8 bits through pooling, Concat and movement",
                                     AT_GRAPH, .run = run};
