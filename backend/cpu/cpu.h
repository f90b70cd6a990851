/* The functions of an engine that run on the CPU, as runtime/abi.h specifies them. Place the
 * weights first. */
#ifndef GOPT_BACKEND_CPU_CPU_H
#define GOPT_BACKEND_CPU_CPU_H

#include "backend/emit/emitter.h"

/* Defines a GoptKernel, which the entry may launch from this unit or from another. */
void cpu_emit_kernel(Program *program, Unit *unit, const Kernel *kernel);
/* Defines the GoptEntry. */
void cpu_emit_entry(Program *program, Unit *unit);
/* Defines a GoptEntry that passes each call on to the first variant whose ranges hold its sizes,
 * trying the specialized ones first. If there is none, it faults with `refusal`. */
void cpu_emit_dispatch(Program *const *variants, int count, Unit *unit, const char *refusal);
/* Whether the entry does more than launch kernels. If not, optimizing it gains nothing, and takes
 * time that grows faster than the number of launches. */
bool cpu_entry_computes(const Program *program);

/* The rest is for this folder. */

/* Call the first once, before the second translates any loop.launch of a CPU kernel. */
void cpu_prepare_launches(Emitter *e);
void cpu_emit_launch(Emitter *e, const Op *launch);
/* The body of the phase GOPT_PHASE_PLAN. */
void cpu_emit_plan(Emitter *e);
void cpu_write_output_shape(Emitter *e, int number, bool is_running);

/* Emits a function whose inputs are bound. `sites` is NULL for the model's own, and for a body the
 * first of as many sites as it has outputs. */
void cpu_emit_function(Emitter *e, const Op *func, LLVMValueRef sites);
/* Translates `op` if it is a flow operation, a guard or a late arena, and says whether it did. */
bool cpu_emit_flow(Emitter *e, const Op *op);

/* These end the phase with a fault: if a dimension overflows, if a size is negative too, and so on.
 * `x` must not be negative, and a NULL message stands for a general one. */
LLVMValueRef cpu_checked_dim(Emitter *e, Dim d);
LLVMValueRef cpu_checked_size(Emitter *e, Dim d);
void cpu_check_at_most(Emitter *e, LLVMValueRef x, int64_t most, const char *message);
void cpu_check_guard(Emitter *e, const Op *guard);
void cpu_check_blocks(Emitter *e, Dim blocks);

/* Adds a function that returns nothing, to be compiled for the unit's machine. */
LLVMValueRef cpu_add_function(const Program *program, Unit *unit, const char *name,
                              LLVMTypeRef *parameters, int count);
/* Likewise a GoptEntry. */
LLVMValueRef cpu_add_entry(const Program *program, Unit *unit, const char *name);

#endif
