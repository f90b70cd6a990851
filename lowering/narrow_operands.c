/* Carries out -precision=f16 and bf16. The operands of float32 anchors are rounded to the narrow
 * type, and a tensor that an anchor reads is stored in it. Everything else stays in float32: sums,
 * softmax, normalization, masks, epilogues, and the model's inputs and outputs. So do the anchors
 * that are marked to keep their precision, and those that read a float32 state in place.
 *
 * The rounding is written into the regions as casts, so the tile level says what is computed. */
#include "lowering/append.h"
#include "lowering/passes.h"
#include "lowering/stored_type.h"
#include "lowering/target.h"

/* Not if an anchor that keeps its precision reads it. */
static bool can_store_narrow(const Value *tensor)
{
    if (!can_store_as(tensor))
        return false;
    FOR_USES(use, tensor)
        if (op_attr(enclosing_kernel(use->user), KEEP_PRECISION))
            return false;
    return true;
}

static void narrow_operand(PassContext *pass, Region *region, Elem narrow)
{
    const Op *load = region_plain_load(region);
    if (load && can_store_narrow(op_operand(load, 0)))
        store_as(pass, op_operand(load, 0), narrow, arith_cast);
    Builder b = pass_builder(pass, region->last);
    op_set_operand(region->last, 0,
                   arith_cast(&b, arith_cast(&b, region_result(region), narrow), ELEM_F32));
}

/* Narrowing it would copy all of it in every run. */
static bool reads_wide_state(const Op *anchor)
{
    for (int r = 0; !anchor_region_takes_sum(anchor, r); r++) {
        const Op *load = region_plain_load(&anchor->regions[r]);
        if (load && is_appended(op_operand(load, 0)))
            return true;
    }
    return false;
}

static bool check_target(PassContext *pass, const Op *func)
{
    const Target *target = module_target(pass->module);
    Precision precision = pass->options->precision;
    if (!target || precision <= PRECISION_F32)
        return target;
    if (target->arch != ARCH_NVPTX)
        return diag_error(
            &pass->ctx->diag, func->loc,
            "%s computes in f32; it has no tf32, and narrows weights only from the graph level",
            target->name);
    return precision == PRECISION_F16 || target->sm >= FIRST_AMPERE ||
           diag_error(&pass->ctx->diag, func->loc,
                      "%s has neither tf32 nor bf16; use -precision=f16 or f32, or sm_80 or later",
                      target->name);
}

static bool run(PassContext *pass, Op *func)
{
    if (!check_target(pass, func))
        return false;
    if (pass->options->precision < PRECISION_F16)
        return true;
    Elem narrow = pass->options->precision == PRECISION_F16 ? ELEM_F16 : ELEM_BF16;
    FOR_OPS(op, &func->regions[0]) {
        if (!op_has_trait(op, TRAIT_ANCHOR) || !is_open_kernel(op) || op_attr(op, KEEP_PRECISION) ||
            sums_elem(op) != ELEM_F32 || reads_wide_state(op))
            continue;
        for (int r = 0; !anchor_region_takes_sum(op, r); r++)
            narrow_operand(pass, &op->regions[r], narrow);
        kernel_simplify(&pass->module->arena, op);
    }
    return true;
}

const Pass pass_narrow_operands = {
    "narrow-operands", "Round the operands of anchors as -precision says", AT_TILE, .run = run};
