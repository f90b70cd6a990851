/* The pass expand-math: four sweeps, each of which removes what the one before may have added. */
#include "dialects/loop/math/math.h"

#include "dialects/loop/gpu.h"
#include "dialects/loop/math/expand.h"

/* Builds what replaces `op`, or returns NULL to keep it. */
typedef Value *Expansion(Builder *b, const Op *op);

static Value *expand_function(Builder *b, const Op *op)
{
    Value *x = op_operand(op, 0);
    if (op_is(op, ARITH_EXP) && value_elem(x) == ELEM_F32 && gpu_kernel_around(op))
        return math_exp_on_gpu(b, x);
    switch (op->def->code) {
    case ARITH_EXP: return math_exp(b, x);
    case ARITH_LOG: return math_log(b, x);
    case ARITH_POW: return math_pow(b, x, op_operand(op, 1));
    case ARITH_TANH: return math_tanh(b, x);
    case ARITH_ERF: return math_erf(b, x);
    case ARITH_SIN: return math_sin(b, x);
    case ARITH_COS: return math_cos(b, x);
    case ARITH_ATAN: return math_atan(b, x);
    case ARITH_FREM: return math_remainder(b, x, op_operand(op, 1));
    default: return NULL;
    }
}

static void sweep(PassContext *pass, Region *region, Expansion *expand)
{
    FOR_OPS(op, region) {
        for (int r = 0; r < op->region_count; r++)
            sweep(pass, &op->regions[r], expand);
        Builder b = pass_builder(pass, op);
        Value *replacement = expand(&b, op);
        if (replacement)
            op_replace(op, replacement);
    }
}

static bool expand_math(PassContext *pass, Op *func)
{
    sweep(pass, &func->regions[0], narrow_expand);
    sweep(pass, &func->regions[0], half_promote);
    sweep(pass, &func->regions[0], expand_function);
    sweep(pass, &func->regions[0], half_expand_cast);
    return true;
}

const Pass pass_expand_math = {
    .name = "expand-math",
    .summary = "Write out elementary functions, and work on f16, bf16 and narrow types",
    .levels = AT_LOOP,
    .run = expand_math,
};
