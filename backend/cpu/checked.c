/* Arithmetic on sizes that nothing has checked yet, which therefore watches for overflow. All other
 * code relies on what it establishes. */
#include "backend/cpu/cpu.h"

static const char impossible_sizes[] =
    "sizes too large or too small: a tensor's size overflows, or is negative";

LLVMValueRef cpu_checked_dim(Emitter *e, Dim d)
{
    e->overflowed = llvm_int(e->i1, false);
    LLVMValueRef value = emit_dim(e, d), overflowed = e->overflowed;
    e->overflowed = NULL;
    emit_fault_if(e, overflowed, impossible_sizes, FAULT_RETURNS);
    return value;
}

void cpu_check_at_most(Emitter *e, LLVMValueRef x, int64_t most, const char *message)
{
    LLVMValueRef outside = LLVMBuildICmp(e->builder, LLVMIntUGT, x, llvm_int(e->i64, most), "");
    emit_fault_if(e, outside, message ? message : impossible_sizes, FAULT_RETURNS);
}

LLVMValueRef cpu_checked_size(Emitter *e, Dim d)
{
    LLVMValueRef size = cpu_checked_dim(e, d);
    cpu_check_at_most(e, size, INT64_MAX, NULL);
    return size;
}

void cpu_check_guard(Emitter *e, const Op *guard)
{
    LLVMValueRef left = cpu_checked_dim(e, op_dim(guard, "left"));
    LLVMValueRef right = cpu_checked_dim(e, op_dim(guard, "right"));
    LLVMIntPredicate opposite = guard_is_equality(guard) ? LLVMIntNE : LLVMIntSGT;
    LLVMValueRef failed = LLVMBuildICmp(e->builder, opposite, left, right, "");
    emit_fault_if(e, failed, op_string(guard, "message"), FAULT_RETURNS);
}

void cpu_check_blocks(Emitter *e, Dim blocks)
{
    if (blocks->high <= INT32_MAX)
        return;
    LLVMValueRef failed = LLVMBuildICmp(e->builder, LLVMIntSGT, cpu_checked_dim(e, blocks),
                                        llvm_int(e->i64, INT32_MAX), "");
    emit_fault_if(e, failed, "sizes too large: a GPU kernel would need more than 2^31 - 1 blocks",
                  FAULT_RETURNS);
}
