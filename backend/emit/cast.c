/* arith.cast, between bools, integers, f32 and f64. */
#include "backend/emit/emitter.h"

/* What llvm.fptosi.sat and llvm.fptoui.sat do. For x86, LLVM takes those apart lane by lane. */
static LLVMValueRef emit_saturation_by_selects(Emitter *e, LLVMValueRef x, const Type *to)
{
    LLVMBuilderRef b = e->builder;
    LLVMTypeRef floats = LLVMTypeOf(x), integers = llvm_type(e, to);
    bool is_signed = elem_in(to->elem, ELEMS_SIGNED);
    /* The integers are those in [low, high). Both ends are powers of two or 0, and so are exact. */
    double half = (double)(UINT64_C(1) << (8 * elem_size(to->elem) - 1));
    LLVMValueRef low = llvm_float(floats, is_signed ? -half : 0);
    LLVMValueRef high = llvm_float(floats, is_signed ? half : 2 * half);

    /* Wherever the plain conversion gives poison, a select passes it over. */
    LLVMValueRef y = LLVMBuildCast(b, is_signed ? LLVMFPToSI : LLVMFPToUI, x, integers, "");
    LLVMValueRef below = LLVMBuildFCmp(b, LLVMRealOLT, x, low, "");
    y = LLVMBuildSelect(b, below, llvm_int(integers, scalar_lowest(to->elem).i), y, "");
    LLVMValueRef above = LLVMBuildFCmp(b, LLVMRealOGE, x, high, "");
    y = LLVMBuildSelect(b, above, llvm_int(integers, scalar_highest(to->elem).i), y, "");
    LLVMValueRef is_nan = LLVMBuildFCmp(b, LLVMRealUNO, x, x, "");
    return LLVMBuildSelect(b, is_nan, llvm_int(integers, 0), y, "");
}

static LLVMValueRef emit_float_to_integer(Emitter *e, LLVMValueRef x, const Type *to)
{
    if (to->lanes > 1 && e->target->arch == ARCH_X86_64)
        return emit_saturation_by_selects(e, x, to);
    const char *name = elem_in(to->elem, ELEMS_SIGNED) ? "llvm.fptosi.sat" : "llvm.fptoui.sat";
    LLVMTypeRef types[] = {llvm_type(e, to), LLVMTypeOf(x)};
    return emit_call(e, llvm_intrinsic(e, name, types, COUNT_OF(types)), &x, 1);
}

LLVMValueRef emit_cast(Emitter *e, LLVMValueRef x, const Type *from, const Type *to)
{
    LLVMBuilderRef b = e->builder;
    LLVMTypeRef type = llvm_type(e, to);
    LLVMValueRef zero = LLVMConstNull(LLVMTypeOf(x));
    if (elem_is_float(from->elem)) {
        if (to->elem == ELEM_BOOL)
            return LLVMBuildFCmp(b, LLVMRealUNE, x, zero, "");
        return elem_is_float(to->elem) ? LLVMBuildFPCast(b, x, type, "")
                                       : emit_float_to_integer(e, x, to);
    }
    bool is_signed = elem_in(from->elem, ELEMS_SIGNED);
    if (to->elem == ELEM_BOOL)
        return LLVMBuildICmp(b, LLVMIntNE, x, zero, "");
    if (elem_is_float(to->elem))
        return LLVMBuildCast(b, is_signed ? LLVMSIToFP : LLVMUIToFP, x, type, "");
    return LLVMBuildIntCast2(b, x, type, is_signed, "");
}

LLVMValueRef emit_widen_f16(Emitter *e, LLVMValueRef x, const Type *to)
{
    LLVMTypeRef halves = llvm_lanes_of(LLVMHalfTypeInContext(e->context), to->lanes);
    return LLVMBuildFPExt(e->builder, LLVMBuildBitCast(e->builder, x, halves, ""), llvm_type(e, to),
                          "");
}
