/* Both ends of a launch. The launcher fills a block of pointers, the GoptCall and then the buffers,
 * and the kernel unpacks it.
 *
 * A kernel is two functions, because LLVM takes `noalias` only from parameters. The outer one is
 * the GoptKernel, and passes the buffers to the inner one, which has the loop over tasks. */
#include "backend/cpu/cpu.h"

#include "dialects/loop/loop.h"
#include "runtime/abi.h"

/* The parameters of both functions. The first is the block for one, and the call for the other. */
enum { PARAMETER_BEGIN = 1, PARAMETER_END, PARAMETER_BUFFERS };
enum { SLOT_CALL, SLOT_BUFFERS };

static LLVMTypeRef *parameter_types(Program *program, LLVMContextRef context, int count)
{
    LLVMTypeRef *types = ARENA_NEW(&program->arena, LLVMTypeRef, count);
    for (int i = 0; i < count; i++)
        types[i] = LLVMPointerTypeInContext(context, 0);
    types[PARAMETER_BEGIN] = types[PARAMETER_END] = LLVMInt64TypeInContext(context);
    return types;
}

static bool emit_first_task(Emitter *e, const Op *op)
{
    if (!op_is(op, LOOP_FIRST_TASK))
        return false;
    LLVMValueRef body = LLVMGetBasicBlockParent(LLVMGetInsertBlock(e->builder));
    emitter_bind(e, op_result(op), LLVMGetParam(body, PARAMETER_BEGIN));
    return true;
}

static LLVMValueRef emit_body(Program *program, Unit *unit, const Kernel *kernel)
{
    const Region *region = &kernel->op->regions[0];
    int count = PARAMETER_BUFFERS + region->arg_count;
    const char *name = arena_printf(&program->arena, "%s.body", kernel->name);
    LLVMTypeRef *types = parameter_types(program, unit->context, count);
    LLVMValueRef body = cpu_add_function(program, unit, name, types, count);
    LLVMSetLinkage(body, LLVMInternalLinkage);
    llvm_add_attribute(body, LLVMAttributeFunctionIndex, "noinline");

    Emitter e;
    emitter_begin(&e, program, body);
    e.emit_own_op = emit_first_task;
    for (int i = 0; i < region->arg_count; i++) {
        /* Buffers may still overlap if the kernel only reads them, which `noalias` allows. */
        llvm_add_attribute(body, 1 + PARAMETER_BUFFERS + i, "noalias");
        emitter_bind(&e, &region->args[i], LLVMGetParam(body, PARAMETER_BUFFERS + i));
    }
    emit_loop(&e, kernel->op, LLVMGetParam(body, PARAMETER_BEGIN),
              LLVMGetParam(body, PARAMETER_END));
    emitter_end(&e);
    return body;
}

static LLVMValueRef load_slot(Emitter *e, LLVMValueRef block, int slot)
{
    return LLVMBuildLoad2(e->builder, e->pointer, emit_word_address(e, e->builder, block, slot),
                          "");
}

void cpu_emit_kernel(Program *program, Unit *unit, const Kernel *kernel)
{
    LLVMValueRef body = emit_body(program, unit, kernel);
    LLVMTypeRef *types = parameter_types(program, unit->context, PARAMETER_BUFFERS);
    LLVMValueRef outer = cpu_add_function(program, unit, kernel->name, types, PARAMETER_BUFFERS);
    LLVMSetVisibility(outer, LLVMHiddenVisibility);

    Emitter e;
    emitter_begin(&e, program, outer);
    LLVMValueRef block = LLVMGetParam(outer, 0);
    int count = (int)LLVMCountParams(body);
    LLVMValueRef *arguments = ARENA_NEW(&e.arena, LLVMValueRef, count);
    arguments[0] = load_slot(&e, block, SLOT_CALL);
    arguments[PARAMETER_BEGIN] = LLVMGetParam(outer, PARAMETER_BEGIN);
    arguments[PARAMETER_END] = LLVMGetParam(outer, PARAMETER_END);
    for (int i = PARAMETER_BUFFERS; i < count; i++)
        arguments[i] = load_slot(&e, block, SLOT_BUFFERS + i - PARAMETER_BUFFERS);
    emit_call(&e, body, arguments, count);
    emitter_end(&e);
}

/* Launching */

static LLVMValueRef declare_kernel(Emitter *e, const Kernel *kernel)
{
    LLVMValueRef function = LLVMGetNamedFunction(e->module, kernel->name);
    if (function)
        return function;
    LLVMTypeRef *types = parameter_types(e->program, e->context, PARAMETER_BUFFERS);
    LLVMTypeRef type =
        LLVMFunctionType(LLVMVoidTypeInContext(e->context), types, PARAMETER_BUFFERS, false);
    function = LLVMAddFunction(e->module, kernel->name, type);
    LLVMSetVisibility(function, LLVMHiddenVisibility);
    return function;
}

static void store_slot(Emitter *e, int slot, LLVMValueRef pointer)
{
    LLVMBuildStore(e->builder, pointer,
                   emit_word_address(e, e->builder, e->launch_arguments, slot));
}

void cpu_emit_launch(Emitter *e, const Op *launch)
{
    LLVMBuilderRef b = e->builder;
    const Kernel *kernel = program_kernel(e->program, launch);
    LLVMValueRef tasks = emit_dim(e, kernel_task_count(kernel));
    LLVMBasicBlockRef after = emitter_add_block(e, "launched");
    LLVMBasicBlockRef start = emitter_add_block(e, "launch");
    LLVMBuildCondBr(b, LLVMBuildICmp(b, LLVMIntSGT, tasks, llvm_int(e->i64, 0), ""), start, after);

    LLVMPositionBuilderAtEnd(b, start);
    for (int i = 1; i < launch->operand_count; i++)
        store_slot(e, SLOT_BUFFERS + i - 1, emitted_operand(e, launch, i));
    LLVMValueRef claim =
        op_attr(launch, "claim") ? emit_dim(e, op_dim(launch, "claim")) : llvm_int(e->i64, 1);
    LLVMValueRef arguments[] = {call_pointer(e, offsetof(GoptCall, pool)),
                                declare_kernel(e, kernel), e->launch_arguments, tasks, claim};
    call_runtime(e, offsetof(GoptCall, launch), arguments, COUNT_OF(arguments));
    LLVMBuildBr(b, after);
    LLVMPositionBuilderAtEnd(b, after);
}

/* A launch is over when it returns, so one block serves them all. */
void cpu_prepare_launches(Emitter *e)
{
    int most_buffers = 0;
    for (int i = 0; i < e->program->cpu_kernels.count; i++) {
        int buffers = e->program->cpu_kernels.at[i]->op->regions[0].arg_count;
        most_buffers = buffers > most_buffers ? buffers : most_buffers;
    }
    LLVMTypeRef block = LLVMArrayType2(e->pointer, SLOT_BUFFERS + most_buffers);
    e->launch_arguments = LLVMBuildAlloca(e->prologue, block, "arguments");
    store_slot(e, SLOT_CALL, e->call);
}
