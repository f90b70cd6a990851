/* loop.translate: a table of 256 bytes, looked up by the instructions that pick from 16 or 64. */
#include "backend/emit/emitter.h"

#include "dialects/loop/loop.h"

enum { SHUFFLED = 16 }; /* the bytes that one pshufb picks from, and that a NEON register holds */

/* Those entries from `first` on, repeated, and each XORed with the one `back` before if that is not
 * 0. */
static LLVMValueRef table_part(Emitter *e, const Attr *table, int first, int back, int lanes)
{
    LLVMValueRef bytes[MAX_LANES];
    for (int lane = 0; lane < lanes; lane++) {
        int entry = first + lane % SHUFFLED;
        bytes[lane] = llvm_int(e->i8, attr_tensor_element(table, entry).i ^
                                          (back ? attr_tensor_element(table, entry - back).i : 0));
    }
    return LLVMConstVector(bytes, (unsigned)lanes);
}

/* pshufb gives 0 for a negative index. So as an index counts down by 16, it picks from every part
 * up to its own, and their differences add up to its entry. */
static LLVMValueRef translate_on_x86(Emitter *e, const Attr *table, LLVMValueRef x)
{
    LLVMTypeRef type = LLVMTypeOf(x);
    int lanes = llvm_lane_count(type), half = BYTE_VALUES / 2;
    const char *name = lanes == 16   ? "llvm.x86.ssse3.pshuf.b.128"
                       : lanes == 32 ? "llvm.x86.avx2.pshuf.b"
                                     : "llvm.x86.avx512.pshuf.b.512";
    LLVMValueRef y = LLVMConstNull(type), index = x;
    for (int first = 0; first < BYTE_VALUES; first += SHUFFLED) {
        if (first == half)
            index = LLVMBuildXor(e->builder, x, llvm_int(type, half), "");
        LLVMValueRef part = table_part(e, table, first, first % half ? SHUFFLED : 0, lanes);
        LLVMValueRef picked =
            emit_call(e, llvm_intrinsic(e, name, NULL, 0), (LLVMValueRef[]){part, index}, 2);
        y = LLVMBuildXor(e->builder, y, picked, "");
        index = emit_intrinsic(e, "llvm.ssub.sat",
                               (LLVMValueRef[]){index, llvm_int(type, SHUFFLED)}, 2);
    }
    return y;
}

/* tbx keeps a lane whose index is beyond its four registers. */
static LLVMValueRef translate_on_arm(Emitter *e, const Attr *table, LLVMValueRef x)
{
    enum { REGISTERS = 4 };
    LLVMTypeRef type = LLVMTypeOf(x);
    LLVMValueRef arguments[REGISTERS + 2] = {LLVMConstNull(type)};
    for (int first = 0; first < BYTE_VALUES; first += REGISTERS * SHUFFLED) {
        for (int r = 0; r < REGISTERS; r++)
            arguments[r + 1] = table_part(e, table, first + r * SHUFFLED, 0, SHUFFLED);
        arguments[REGISTERS + 1] = LLVMBuildSub(e->builder, x, llvm_int(type, first), "");
        arguments[0] = emit_intrinsic(e, "llvm.aarch64.neon.tbx4", arguments, COUNT_OF(arguments));
    }
    return arguments[0];
}

/* `count` lanes of `x` and `y` from `first` on, where any beyond them repeat the first. */
static LLVMValueRef take_lanes(Emitter *e, LLVMValueRef x, LLVMValueRef y, int first, int count)
{
    LLVMValueRef picks[MAX_LANES];
    for (int i = 0; i < count; i++)
        picks[i] = llvm_int(e->i32, first + i < 2 * llvm_lane_count(LLVMTypeOf(x)) ? first + i : 0);
    return LLVMBuildShuffleVector(e->builder, x, y, LLVMConstVector(picks, (unsigned)count), "");
}

static LLVMValueRef translate(Emitter *e, const Attr *table, LLVMValueRef x)
{
    int lanes = llvm_lane_count(LLVMTypeOf(x)), whole = SHUFFLED;
    while (whole < lanes)
        whole *= 2;
    if (whole != lanes) {
        LLVMValueRef y = translate(e, table, take_lanes(e, x, x, 0, whole));
        return take_lanes(e, y, y, 0, lanes);
    }
    if (lanes <= e->target->vector_bytes)
        return (e->target->arch == ARCH_X86_64 ? translate_on_x86 : translate_on_arm)(e, table, x);
    LLVMValueRef low = translate(e, table, take_lanes(e, x, x, 0, lanes / 2));
    return take_lanes(e, low, translate(e, table, take_lanes(e, x, x, lanes / 2, lanes / 2)), 0,
                      lanes);
}

LLVMValueRef emit_translate(Emitter *e, const Op *op)
{
    LLVMValueRef x = emit_as_vector(e, emitted_operand(e, op, 0));
    return emit_from_vector(e, translate(e, op_attr(op, "table"), x));
}
