/* The epilogue of an integer product takes its sums to the next layer's steps, and in a shallow
 * product takes as long as the sums do. Its floats stand for real numbers that a quantized model
 * rounds far more coarsely, so it multiplies by reciprocals, and rounds a product and a sum once.
 */
#include "lowering/passes.h"

#include "ir/steps.h"
#include "lowering/kernel.h"

#include <math.h>

/* An i32 that is cut to a byte and widened again stays in its lanes. */
static Value *keep_low_byte(Builder *b, const Op *widening)
{
    enum { HIGH_BITS = 24 };
    const Value *byte = op_operand(widening, 0);
    if (!elem_in(value_elem(byte), ELEMS_BYTE) || !op_is(byte->op, ARITH_CAST) ||
        value_elem(op_operand(byte->op, 0)) != ELEM_I32)
        return NULL;
    Value *x = op_operand(byte->op, 0);
    if (value_elem(byte) == ELEM_U8)
        return arith_binary(b, ARITH_AND, x, arith_int(b, x->type, UINT8_MAX));
    Value *shift = arith_int(b, x->type, HIGH_BITS);
    return arith_binary(b, ARITH_SHR, arith_binary(b, ARITH_SHL, x, shift), shift);
}

/* Whether it is only clamped, and then rounded as QuantizeLinear does. Another quotient may go to a
 * Floor or a comparison, for which 49 / 49 has to be 1. */
static bool is_quantized(const Value *steps)
{
    const Op *user = value_has_one_use(steps) ? steps->uses->user : NULL;
    if (op_is(user, ARITH_MAX) || op_is(user, ARITH_MIN))
        return is_quantized(op_result(user));
    Scalar origin;
    return op_is(user, ARITH_ADD) && arith_is_constant(op_operand(user, 1), &origin) &&
           origin.f == INTEGER_FLOAT_ORIGIN;
}

static Value *cheaper(Builder *b, const Op *op)
{
    if (op_is(op, ARITH_CAST) && value_elem(op_result(op)) == ELEM_I32)
        return keep_low_byte(b, op);
    if (!op->result_count || value_elem(op_result(op)) != ELEM_F32)
        return NULL;
    Scalar divisor;
    if (op_is(op, ARITH_DIV) && arith_is_constant(op_operand(op, 1), &divisor) &&
        isnormal((float)(1 / divisor.f)) && is_quantized(op_result(op)))
        return arith_binary(b, ARITH_MUL, op_operand(op, 0),
                            arith_float(b, op_result(op)->type, 1 / divisor.f));
    for (int side = 0; side < 2 && op_is(op, ARITH_ADD); side++) {
        const Value *term = op_operand(op, side);
        /* A sum that was an integer: any other product may be meant to be rounded. */
        if (op_is(term->op, ARITH_MUL) && value_has_one_use(term) &&
            op_is(op_operand(term->op, 0)->op, ARITH_CAST))
            return arith_fma(b, op_operand(term->op, 0), op_operand(term->op, 1),
                             op_operand(op, !side));
    }
    return NULL;
}

static bool run(PassContext *pass, Op *func)
{
    FOR_OPS(anchor, &func->regions[0]) {
        if (!op_has_trait(anchor, TRAIT_ANCHOR) || !is_open_kernel(anchor) ||
            sums_elem(anchor) != ELEM_I32 || !change_allowed(pass, anchor))
            continue;
        FOR_OPS(op, kernel_result_region(anchor)) {
            Builder b = pass_builder(pass, op);
            Value *replacement = cheaper(&b, op);
            if (replacement)
                value_replace(op_result(op), replacement);
        }
        kernel_simplify(&pass->module->arena, anchor);
    }
    return true;
}

const Pass pass_rescale_cheaply = {"rescale-cheaply",
                                   "Multiply by reciprocals in the epilogues of integer products",
                                   AT_TILE, .run = run};
