/* The exported function of an engine with variants. Each call goes by its sizes alone, so both
 * phases reach the same variant, and there is no state. */
#include "backend/cpu/cpu.h"

#include "runtime/abi.h"

static const Symbol *symbol_of(const Program *program, const SizeRange *range)
{
    return map_get(&program->symbols_by_name, intern(program->ctx, range->symbol));
}

/* Then it has constants in place of symbols. */
static bool is_specialized(const Program *variant)
{
    for (int i = 0; i < variant->ranges.count; i++)
        if (!symbol_of(variant, &variant->ranges.at[i]))
            return true;
    return false;
}

static LLVMValueRef lies_within(Emitter *e, SizeRanges ranges)
{
    LLVMValueRef holds = llvm_int(e->i1, true);
    for (const SizeRange *range = ranges.at; range < ranges.at + ranges.count; range++) {
        const Symbol *symbol = symbol_of(e->program, range);
        LLVMValueRef size = call_array_item(e, offsetof(GoptCall, sizes), e->i64, symbol->number);
        int64_t least = range->at[CORNER_LEAST], span = range->at[CORNER_GREATEST] - least;
        LLVMValueRef offset = LLVMBuildSub(e->builder, size, llvm_int(e->i64, least), "");
        LLVMValueRef inside =
            LLVMBuildICmp(e->builder, LLVMIntULE, offset, llvm_int(e->i64, span), "");
        holds = LLVMBuildAnd(e->builder, holds, inside, "");
    }
    return holds;
}

static void offer_call(Emitter *e, const Program *variant)
{
    LLVMValueRef entry =
        LLVMAddFunction(e->module, variant->entry_name, LLVMGlobalGetValueType(e->function));
    LLVMSetVisibility(entry, LLVMHiddenVisibility);
    LLVMBasicBlockRef next = emitter_add_block(e, "next"), take = emitter_add_block(e, "take");
    LLVMBuildCondBr(e->builder, lies_within(e, variant->ranges), take, next);
    LLVMPositionBuilderAtEnd(e->builder, take);
    emit_call(e, entry, (LLVMValueRef[]){e->call, LLVMGetParam(e->function, 1)}, 2);
    LLVMBuildRetVoid(e->builder);
    LLVMPositionBuilderAtEnd(e->builder, next);
}

void cpu_emit_dispatch(Program *const *variants, int count, Unit *unit, const char *refusal)
{
    Emitter e;
    emitter_begin(&e, variants[0], cpu_add_entry(variants[0], unit, GOPT_ENTRY_NAME));
    for (int specialized = 1; specialized >= 0; specialized--)
        for (int i = 0; i < count; i++)
            if (is_specialized(variants[i]) == specialized)
                offer_call(&e, variants[i]);
    emit_fault_if(&e, llvm_int(e.i1, true), refusal, FAULT_RETURNS);
    emitter_end(&e);
}
