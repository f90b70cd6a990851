/* Sums of neighbouring lanes. From plain IR, LLVM would widen every factor to 32 bits first, so
 * these name the instructions. Other forms than a target has are written out. */
#include "backend/emit/emitter.h"

#include "dialects/loop/loop.h"

#include <stdio.h>

/* Adds up each `group` of neighbours. */
static LLVMValueRef add_neighbours(Emitter *e, LLVMValueRef x, int group)
{
    int lanes = llvm_lane_count(LLVMTypeOf(x)) / group;
    LLVMValueRef sum = NULL, picks[MAX_LANES];
    for (int member = 0; member < group; member++) {
        for (int i = 0; i < lanes; i++)
            picks[i] = llvm_int(e->i32, i * group + member);
        LLVMValueRef part =
            LLVMBuildShuffleVector(e->builder, x, x, LLVMConstVector(picks, lanes), "");
        sum = sum ? LLVMBuildAdd(e->builder, sum, part, "") : part;
    }
    return emit_from_vector(e, sum);
}

static LLVMValueRef widen_operand(Emitter *e, const Op *op, int number)
{
    const Type *from = op_operand(op, number)->type;
    return emit_cast(e, emitted_operand(e, op, number), from,
                     type_vector(op->ctx, value_elem(op_result(op)), from->lanes));
}

static LLVMValueRef write_out(Emitter *e, const Op *op)
{
    LLVMValueRef terms = widen_operand(e, op, 0);
    if (op_operand(op, 1))
        terms = LLVMBuildMul(e->builder, terms, widen_operand(e, op, 1), "");
    LLVMValueRef sums =
        add_neighbours(e, terms, op_operand(op, 0)->type->lanes / op_result(op)->type->lanes);
    return op_operand(op, 2) ? LLVMBuildAdd(e->builder, emitted_operand(e, op, 2), sums, "") : sums;
}

/* Versions of LLVM differ in the lanes that they give these intrinsics' operands. */
static LLVMValueRef call_on_bits(Emitter *e, LLVMValueRef function, LLVMValueRef *arguments,
                                 int count)
{
    for (int i = 0; i < count; i++)
        arguments[i] = LLVMBuildBitCast(e->builder, arguments[i],
                                        LLVMTypeOf(LLVMGetParam(function, (unsigned)i)), "");
    return emit_call(e, function, arguments, count);
}

static LLVMValueRef emit_for_x86(Emitter *e, const Op *op)
{
    static const char *const names[][3] = {
        {"avx512.vpdpbusd.128", "avx512.vpdpbusd.256", "avx512.vpdpbusd.512"},
        {"ssse3.pmadd.ub.sw.128", "avx2.pmadd.ub.sw", "avx512.pmaddubs.w.512"},
        {"sse2.pmadd.wd", "avx2.pmadd.wd", "avx512.pmaddw.d.512"},
    };
    LLVMValueRef x = emitted_operand(e, op, 0), w = emitted_operand(e, op, 1);
    int row = op_is(op, LOOP_DOT) ? 0 : value_elem(op_result(op)) == ELEM_I16 ? 1 : 2;
    char name[64];
    snprintf(name, sizeof name, "llvm.x86.%s", names[row][e->target->vector_bytes / 32]);
    LLVMValueRef function = llvm_intrinsic(e, name, NULL, 0);
    if (op_is(op, LOOP_DOT))
        return call_on_bits(e, function, (LLVMValueRef[]){emitted_operand(e, op, 2), x, w}, 3);
    return call_on_bits(e, function, (LLVMValueRef[]){x, w ? w : llvm_int(LLVMTypeOf(x), 1)}, 2);
}

static LLVMValueRef emit_for_arm(Emitter *e, const Op *op)
{
    LLVMValueRef x = emitted_operand(e, op, 0);
    LLVMTypeRef types[] = {llvm_type(e, op_result(op)->type), LLVMTypeOf(x)};
    if (op_is(op, LOOP_PAIR_SUMS))
        return emit_call(e, llvm_intrinsic(e, "llvm.aarch64.neon.saddlp", types, 2), &x, 1);
    return emit_call(e, llvm_intrinsic(e, "llvm.aarch64.neon.sdot", types, 2),
                     (LLVMValueRef[]){emitted_operand(e, op, 2), x, emitted_operand(e, op, 1)}, 3);
}

LLVMValueRef emit_neighbour_sums(Emitter *e, const Op *op)
{
    const Target *target = e->target;
    const Type *x = op_operand(op, 0)->type;
    bool native = !e->on_device && x->lanes * elem_size(x->elem) == target->vector_bytes;
    if (op_is(op, LOOP_DOT))
        native &= target->has_dot && x->elem == target_byte(target);
    if (op_is(op, LOOP_PAIR_PRODUCTS))
        native &= target->arch == ARCH_X86_64;
    return !native                       ? write_out(e, op)
           : target->arch == ARCH_X86_64 ? emit_for_x86(e, op)
                                         : emit_for_arm(e, op);
}
