/* Turns regions into basic blocks, and the values that they yield into phis. */
#include "backend/emit/emitter.h"

#include "dialects/loop/loop.h"

static void add_incoming(LLVMValueRef phi, LLVMValueRef value, LLVMBasicBlockRef from)
{
    LLVMAddIncoming(phi, &value, &from, 1);
}

/* One way into a block. It brings the operands of `source`, and leaves from `block`. */
typedef struct Edge {
    const Op *source;
    LLVMBasicBlockRef block;
} Edge;

/* Gives `op` the results that arrive in the current block by either edge. */
static void merge_results(Emitter *e, const Op *op, Edge first, Edge second)
{
    for (int i = 0; i < op->result_count; i++) {
        LLVMValueRef phi = LLVMBuildPhi(e->builder, llvm_type(e, op->results[i].type), "");
        add_incoming(phi, emitted_operand(e, first.source, i), first.block);
        add_incoming(phi, emitted_operand(e, second.source, i), second.block);
        emitter_bind(e, &op->results[i], phi);
    }
}

/* The test is at the bottom, with another in front for the empty case: the form that LLVM's loop
 * passes want, and that its pipeline here would not make. */
void emit_loop(Emitter *e, const Op *op, LLVMValueRef begin, LLVMValueRef end)
{
    LLVMBuilderRef b = e->builder;
    const Region *region = &op->regions[0];
    int carried_count = op->operand_count;
    LLVMBasicBlockRef before = LLVMGetInsertBlock(b);
    LLVMBasicBlockRef after = emitter_add_block(e, "done");
    LLVMBasicBlockRef body = emitter_add_block(e, "loop");
    LLVMBuildCondBr(b, LLVMBuildICmp(b, LLVMIntSLT, begin, end, ""), body, after);

    LLVMPositionBuilderAtEnd(b, body);
    LLVMValueRef index = LLVMBuildPhi(b, LLVMTypeOf(end), "i");
    add_incoming(index, begin, before);
    emitter_bind(e, region->indices.at[0], index);
    for (int i = 0; i < carried_count; i++) {
        LLVMValueRef phi = LLVMBuildPhi(b, llvm_type(e, region->args[i].type), "");
        add_incoming(phi, emitted_operand(e, op, i), before);
        emitter_bind(e, &region->args[i], phi);
    }

    emit_region(e, region);
    LLVMBasicBlockRef latch = LLVMGetInsertBlock(b);
    LLVMValueRef next = LLVMBuildNSWAdd(b, index, llvm_int(LLVMTypeOf(end), 1), "");
    add_incoming(index, next, latch);
    for (int i = 0; i < carried_count; i++)
        add_incoming(map_get(&e->bound, &region->args[i]), emitted_operand(e, region->last, i),
                     latch);
    LLVMBuildCondBr(b, LLVMBuildICmp(b, LLVMIntNE, next, end, ""), body, after);

    LLVMPositionBuilderAtEnd(b, after);
    if (carried_count)
        merge_results(e, op, (Edge){op, before}, (Edge){region->last, latch});
}

static void emit_for(Emitter *e, const Op *op)
{
    Dim count = op->regions[0].indices.at[0]->extent;
    LLVMTypeRef type = llvm_dim_type(e, count);
    emit_loop(e, op, llvm_int(type, 0), emit_dim_as(e, count, type));
}

static Edge emit_branch(Emitter *e, const Region *region, LLVMBasicBlockRef start,
                        LLVMBasicBlockRef after)
{
    LLVMPositionBuilderAtEnd(e->builder, start);
    emit_region(e, region);
    LLVMBuildBr(e->builder, after);
    return (Edge){region->last, LLVMGetInsertBlock(e->builder)};
}

static void emit_if(Emitter *e, const Op *op)
{
    LLVMValueRef holds = emit_conditions(e, op_index(op, "conditions"));
    LLVMBasicBlockRef after = emitter_add_block(e, "join");
    LLVMBasicBlockRef otherwise = emitter_add_block(e, "else");
    LLVMBasicBlockRef then = emitter_add_block(e, "then");
    LLVMBuildCondBr(e->builder, holds, then, otherwise);

    Edge first = emit_branch(e, &op->regions[0], then, after);
    Edge second = emit_branch(e, &op->regions[1], otherwise, after);
    LLVMPositionBuilderAtEnd(e->builder, after);
    merge_results(e, op, first, second);
}

static void emit_let(Emitter *e, const Op *op)
{
    const Region *region = &op->regions[0];
    emitter_bind(e, region->indices.at[0], emitted_operand(e, op, 0));
    emit_region(e, region);
    for (int i = 0; i < op->result_count; i++)
        emitter_bind(e, &op->results[i], emitted_operand(e, region->last, i));
}

static LLVMValueRef emit_pick(Emitter *e, const Op *op)
{
    LLVMValueRef holds = emit_conditions(e, op_index(op, "conditions"));
    return LLVMBuildSelect(e->builder, holds, emitted_operand(e, op, 0), emitted_operand(e, op, 1),
                           "");
}

/* An operation that has no regions, and at most one result. */
static LLVMValueRef emit_plain_op(Emitter *e, const Op *op)
{
    switch (op->def->code) {
    case LOOP_PICK: return emit_pick(e, op);
    case LOOP_SPLAT: return emit_splat(e, emitted_operand(e, op, 0), op_result(op)->type->lanes);
    case LOOP_WIDEN_F16: return emit_widen_f16(e, emitted_operand(e, op, 0), op_result(op)->type);
    case LOOP_IOTA: return emit_iota(e, op_result(op)->type);
    case LOOP_TRANSLATE: return emit_translate(e, op);
    case LOOP_DOT:
    case LOOP_PAIR_PRODUCTS:
    case LOOP_PAIR_SUMS: return emit_neighbour_sums(e, op);
    case LOOP_SHUFFLE: return emit_shuffle(e, op);
    default: return strcmp(op->def->dialect, "arith") ? emit_memory_op(e, op) : emit_arith(e, op);
    }
}

void emit_op(Emitter *e, const Op *op)
{
    if (e->emit_own_op && e->emit_own_op(e, op))
        return;
    switch (op->def->code) {
    case LOOP_KERNEL: /* a function of its own */ break;
    case LOOP_FOR: emit_for(e, op); break;
    case LOOP_IF: emit_if(e, op); break;
    case LOOP_LET: emit_let(e, op); break;
    default: {
        LLVMValueRef result = emit_plain_op(e, op);
        if (result)
            emitter_bind(e, op_result(op), result);
    }
    }
}

void emit_region(Emitter *e, const Region *region)
{
    for (const Op *op = region->first; op != region->last; op = op->next)
        emit_op(e, op);
}
