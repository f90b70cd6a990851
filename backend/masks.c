/* LLVM 22 merges a truncation into the masked store after it. If the mask is a constant with one
 * lane, it then stores that lane at its old width, over its neighbours. Code generation makes
 * truncations and splits masks of its own, so every constant mask of a store of narrow integers is
 * passed through an empty piece of assembly. It ends in a mask register either way. */
#include "backend/masks.h"

#include <llvm/Config/llvm-config.h>

#include <stdbool.h>
#include <string.h>

static bool stores_narrow_integers(LLVMValueRef instruction)
{
    static const char name[] = "llvm.masked.store";
    if (!LLVMIsAIntrinsicInst(instruction) || LLVMGetIntrinsicID(LLVMGetCalledValue(instruction)) !=
                                                  LLVMLookupIntrinsicID(name, strlen(name)))
        return false;
    LLVMTypeRef lane = LLVMGetElementType(LLVMTypeOf(LLVMGetOperand(instruction, 0)));
    return LLVMGetTypeKind(lane) == LLVMIntegerTypeKind && LLVMGetIntTypeWidth(lane) < 64;
}

static LLVMValueRef opaque_mask(LLVMBuilderRef builder, LLVMValueRef mask)
{
    LLVMContextRef context = LLVMGetTypeContext(LLVMTypeOf(mask));
    unsigned lanes = LLVMGetVectorSize(LLVMTypeOf(mask));
    uint64_t bits = 0;
    for (unsigned i = 0; i < lanes; i++) {
        LLVMValueRef lane = LLVMGetAggregateElement(mask, i);
        if (LLVMIsAConstantInt(lane))
            bits |= (uint64_t)LLVMConstIntGetZExtValue(lane) << i;
    }
    static const char constraints[] = "=r,0";
    LLVMTypeRef word = LLVMInt64TypeInContext(context), type = LLVMFunctionType(word, &word, 1, 0);
    LLVMValueRef nothing = LLVMGetInlineAsm(type, "", 0, constraints, strlen(constraints), false,
                                            false, LLVMInlineAsmDialectATT, false);
    LLVMValueRef known = LLVMConstInt(word, bits, false);
    LLVMValueRef hidden = LLVMBuildCall2(builder, type, nothing, &known, 1, "");
    hidden = LLVMBuildTruncOrBitCast(builder, hidden, LLVMIntTypeInContext(context, lanes), "");
    return LLVMBuildBitCast(builder, hidden, LLVMTypeOf(mask), "");
}

static void hide(LLVMBuilderRef builder, LLVMValueRef function, LLVMValueRef store)
{
    unsigned last = LLVMGetNumArgOperands(store) - 1;
    LLVMValueRef mask = LLVMGetOperand(store, last);
    if (!LLVMIsConstant(mask))
        return;
    LLVMPositionBuilderBefore(builder, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)));
    LLVMSetOperand(store, last, opaque_mask(builder, mask));
}

void hide_store_masks(LLVMModuleRef module)
{
    if (LLVM_VERSION_MAJOR == 19)
        return;
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
        for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(f); b; b = LLVMGetNextBasicBlock(b))
            for (LLVMValueRef i = LLVMGetFirstInstruction(b); i; i = LLVMGetNextInstruction(i))
                if (stores_narrow_integers(i))
                    hide(builder, f, i);
    LLVMDisposeBuilder(builder);
}
