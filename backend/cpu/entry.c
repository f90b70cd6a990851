/* The engine's one exported function, which calls a function for each phase. */
#include "backend/cpu/cpu.h"

#include "backend/gpu/gpu.h"
#include "dialects/loop/flow.h"
#include "dialects/loop/gpu.h"
#include "runtime/abi.h"

static bool computes(const Op *func)
{
    FOR_OPS(op, &func->regions[0]) {
        switch (op->def->code) {
        case FLOW_IF:
        case FLOW_REPEAT:
            for (int r = 0; r < op->region_count; r++)
                if (computes(flow_body(op, r)))
                    return true;
            break;
        case FLOW_SIZE:
        case FLOW_DECODE_IMAGE:
        case FLOW_CALL:
        case BUILTIN_CONSTANT:
        case BUILTIN_GUARD:
        case BUILTIN_RETURN:
        case GPU_COPY:
        case GPU_WAIT:
        case LOOP_ARENA:
        case LOOP_KERNEL:
        case LOOP_LAUNCH:
        case LOOP_VIEW: break;
        default: return true;
        }
    }
    return false;
}

bool cpu_entry_computes(const Program *program)
{
    return computes(program->func);
}

static void note_launch(Emitter *e, const Op *launch)
{
    Catalog *catalog = e->program->catalog;
    int64_t label = op_attr(launch, "label")
                        ? catalog_number(catalog, &catalog->labels, op_string(launch, "label"))
                        : -1;
    call_store(e, offsetof(GoptCall, label), llvm_int(e->i64, label));
    call_store(e, offsetof(GoptCall, flops),
               op_attr(launch, "flops") ? emit_dim(e, op_dim(launch, "flops"))
                                        : llvm_int(e->i64, 0));
}

static bool emit_command(Emitter *e, const Op *op)
{
    if (!op_is(op, LOOP_LAUNCH) && !op_is(op, GPU_COPY) && !op_is(op, GPU_WAIT))
        return cpu_emit_flow(e, op);
    const Kernel *kernel = op_is(op, LOOP_LAUNCH) ? program_kernel(e->program, op) : NULL;
    if (kernel)
        note_launch(e, op);
    if (kernel && gpu_is_kernel(kernel->op) && !program_plans(e->program, kernel->op))
        cpu_check_blocks(e, kernel_task_count(kernel));
    if (kernel && !gpu_is_kernel(kernel->op))
        cpu_emit_launch(e, op);
    else
        gpu_emit_command(e, op);
    return true;
}

static void emit_run(Emitter *e)
{
    const Op *func = e->program->func;
    for (int i = 0; i < func_input_count(func); i++)
        emitter_bind(e, &func->regions[0].args[i],
                     call_array_item(e, offsetof(GoptCall, inputs), e->pointer, i));
    cpu_prepare_launches(e);
    e->emit_own_op = emit_command;
    e->defines_sizes = true;
    cpu_emit_function(e, func, NULL);
}

static LLVMValueRef define_phase(Program *program, Unit *unit, const char *name,
                                 void (*emit)(Emitter *e))
{
    LLVMTypeRef call = LLVMPointerTypeInContext(unit->context, 0);
    LLVMValueRef function = cpu_add_function(program, unit, name, &call, 1);
    LLVMSetLinkage(function, LLVMInternalLinkage);
    llvm_add_attribute(function, LLVMAttributeFunctionIndex, "noinline");
    if (!cpu_entry_computes(program))
        llvm_add_attribute(function, LLVMAttributeFunctionIndex, "optnone");

    Emitter e;
    emitter_begin(&e, program, function);
    emit(&e);
    emitter_end(&e);
    return function;
}

void cpu_emit_entry(Program *program, Unit *unit)
{
    LLVMValueRef plan = define_phase(program, unit, "plan", cpu_emit_plan);
    LLVMValueRef run = define_phase(program, unit, "run", emit_run);
    LLVMValueRef entry = cpu_add_entry(program, unit, program->entry_name);
    if (program->ranges.count)
        LLVMSetVisibility(entry, LLVMHiddenVisibility);

    Emitter e;
    emitter_begin(&e, program, entry);
    LLVMValueRef plans = LLVMBuildICmp(e.builder, LLVMIntEQ, LLVMGetParam(entry, 1),
                                       llvm_int(e.i32, GOPT_PHASE_PLAN), "");
    LLVMValueRef phase = LLVMBuildSelect(e.builder, plans, plan, run, "");
    LLVMBuildCall2(e.builder, LLVMGlobalGetValueType(plan), phase, &e.call, 1, "");
    emitter_end(&e);
}
