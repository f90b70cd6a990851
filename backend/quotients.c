/* LLVM 22's strength reduction sees through a division by a symbolic size, and computes it again
 * at each use of the address, in the innermost loop. It does not see through `freeze`, which costs
 * nothing. The optimizer would move a `freeze` onto the operands, so these are added after it. */
#include "backend/quotients.h"

#include <llvm/Config/llvm-config.h>

static void pin(LLVMBuilderRef builder, LLVMValueRef instruction)
{
    LLVMOpcode opcode = LLVMGetInstructionOpcode(instruction);
    if ((opcode != LLVMUDiv && opcode != LLVMURem) ||
        LLVMIsConstant(LLVMGetOperand(instruction, 1)))
        return;
    LLVMPositionBuilderBefore(builder, LLVMGetNextInstruction(instruction));
    LLVMValueRef frozen = LLVMBuildFreeze(builder, instruction, "");
    LLVMReplaceAllUsesWith(instruction, frozen);
    LLVMSetOperand(frozen, 0, instruction);
}

void pin_quotients(LLVMModuleRef module)
{
    if (LLVM_VERSION_MAJOR == 19)
        return;
    LLVMBuilderRef builder = LLVMCreateBuilderInContext(LLVMGetModuleContext(module));
    for (LLVMValueRef f = LLVMGetFirstFunction(module); f; f = LLVMGetNextFunction(f))
        for (LLVMBasicBlockRef b = LLVMGetFirstBasicBlock(f); b; b = LLVMGetNextBasicBlock(b))
            for (LLVMValueRef i = LLVMGetFirstInstruction(b); i; i = LLVMGetNextInstruction(i))
                pin(builder, i);
    LLVMDisposeBuilder(builder);
}
