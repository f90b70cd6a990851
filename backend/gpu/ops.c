/* The gpu dialect inside a kernel. Nearly every operation is one PTX instruction for each lane. */
#include "backend/gpu/gpu.h"

#include "dialects/loop/gpu.h"

#include <assert.h>
#include <inttypes.h>

#define SHARED_ARRAY "shared_memory"

/* Shared memory */

/* All of a kernel's buffers lie in one array, whose size the launch gives. */
static LLVMValueRef emit_shared(Emitter *e, const Op *op)
{
    LLVMValueRef array = LLVMGetNamedGlobal(e->module, SHARED_ARRAY);
    if (!array) {
        array = LLVMAddGlobalInAddressSpace(e->module, LLVMArrayType2(e->i8, 0), SHARED_ARRAY,
                                            llvm_address_space(e, MEMORY_SHARED));
        LLVMSetAlignment(array, SHARED_ALIGNMENT);
    }
    const int64_t *offset = map_get(&e->program->shared_offsets, op);
    return emit_offset(e, array, ELEM_U8, llvm_int(e->i64, *offset));
}

static LLVMValueRef emit_shared_address(Emitter *e, LLVMValueRef place)
{
    return LLVMBuildPtrToInt(e->builder, place, e->i32, "");
}

/* The terms of `at` that are multiples of `span`. */
static Dim multiples_in(Dim at, int64_t span)
{
    bool has_constant = at->kind == DIM_SUM || at->kind == DIM_CONSTANT;
    Dim multiples = dim_const(at->ctx, has_constant ? at->number & -span : 0);
    for (int i = 0; at->kind == DIM_SUM && i < at->count; i++)
        if (at->terms[i].factor % span == 0)
            multiples = dim_add(multiples, dim_mulc(at->terms[i].part, at->terms[i].factor));
    return multiples;
}

/* What lies above the bits of `by` is added after the XOR, so that places which differ only in
 * their stage or their block of rows share a register. */
static LLVMValueRef emit_swizzle(Emitter *e, const Op *op)
{
    Dim at = op_dim(op, "at"), by = op_dim(op, "by");
    Dim above = dim_const(op->ctx, 0);
    if (by->low >= 0 && by->high <= INT32_MAX) {
        int64_t span = 1;
        while (span <= by->high)
            span *= 2;
        above = multiples_in(at, span);
    }
    /* No offset into shared memory needs more than 32 bits. */
    LLVMValueRef below = emit_dim_as(e, dim_sub(at, above), e->i32);
    LLVMValueRef mixed = LLVMBuildXor(e->builder, below, emit_dim_as(e, by, e->i32), "");
    Elem elem = value_elem(op_result(op));
    return emit_place(e, emit_offset(e, emitted_operand(e, op, 0), elem, mixed), elem, above);
}

static void emit_copy_async(Emitter *e, const Op *op)
{
    enum { COPY_BYTES = 16 };
    Elem elem = value_elem(op_operand(op, 0));
    LLVMValueRef to = emit_place(e, emitted_operand(e, op, 1), elem, op_dim(op, "to_at"));
    LLVMValueRef operands[3] = {emit_shared_address(e, to)};
    operands[1] = emit_place(e, emitted_operand(e, op, 0), elem, op_dim(op, "from_at"));
    Shape conditions = op_index(op, "conditions");
    if (!conditions.rank) {
        emit_ptx(e, PTX_ORDERED, "cp.async.cg.shared.global [$0], [$1], 16;", NULL, operands, 2);
        return;
    }
    operands[2] = LLVMBuildSelect(e->builder, emit_conditions(e, conditions),
                                  llvm_int(e->i32, COPY_BYTES), llvm_int(e->i32, 0), "");
    emit_ptx(e, PTX_ORDERED, "cp.async.cg.shared.global [$0], [$1], 16, $2;", NULL, operands, 3);
}

static LLVMValueRef emit_wait_copies(Emitter *e, const Op *op)
{
    const char *text =
        arena_printf(&e->arena, "cp.async.wait_group %" PRId64 ";", op_int(op, "pending"));
    return emit_ptx(e, PTX_ORDERED, text, NULL, NULL, 0);
}

/* Lane by lane */

/* `text` takes an f32, and gives the bits of one in a register of type `result`. */
static LLVMValueRef emit_on_floats(Emitter *e, const Op *op, const char *text, Elem result)
{
    LLVMValueRef x = emitted_operand(e, op, 0);
    for (int i = 0; i < op_result(op)->type->lanes; i++) {
        LLVMValueRef lane = emit_lane(e, x, i);
        LLVMValueRef y = emit_ptx(e, PTX_PURE, text, llvm_memory_type(e, result), &lane, 1);
        x = emit_with_lane(e, x, i, LLVMBuildBitCast(e->builder, y, LLVMTypeOf(lane), ""));
    }
    return x;
}

/* A shuffle moves 32 bits, so `x` is widened to that or split in two. */
static LLVMValueRef exchange_scalar(Emitter *e, const char *text, LLVMValueRef x, Elem elem,
                                    LLVMValueRef lane)
{
    LLVMBuilderRef b = e->builder;
    int width = elem == ELEM_BOOL ? 1 : 8 * elem_size(elem), count = (width + 31) / 32;
    LLVMTypeRef bits = LLVMIntTypeInContext(e->context, width);
    LLVMTypeRef padded = LLVMIntTypeInContext(e->context, 32 * count);
    LLVMValueRef words = LLVMBuildZExt(b, LLVMBuildBitCast(b, x, bits, ""), padded, "");
    words = LLVMBuildBitCast(b, words, llvm_lanes_of(e->i32, count), "");
    for (int i = 0; i < count; i++) {
        LLVMValueRef operands[] = {emit_lane(e, words, i), lane};
        words = emit_with_lane(e, words, i, emit_ptx(e, PTX_WARP, text, e->i32, operands, 2));
    }
    LLVMValueRef y = LLVMBuildTrunc(b, LLVMBuildBitCast(b, words, padded, ""), bits, "");
    return LLVMBuildBitCast(b, y, LLVMTypeOf(x), "");
}

static LLVMValueRef emit_exchange(Emitter *e, const Op *op)
{
    const char *text = op_int(op, "butterfly") ? "shfl.sync.bfly.b32 $0, $1, $2, 31, -1;"
                                               : "shfl.sync.idx.b32 $0, $1, $2, 31, -1;";
    const Type *type = op_result(op)->type;
    LLVMValueRef x = emitted_operand(e, op, 0), lane = emit_dim_as(e, op_dim(op, "lane"), e->i32);
    for (int i = 0; i < type->lanes; i++)
        x = emit_with_lane(e, x, i, exchange_scalar(e, text, emit_lane(e, x, i), type->elem, lane));
    return x;
}

static LLVMValueRef emit_dot(Emitter *e, const Op *op)
{
    bool is_signed = value_elem(op_operand(op, 0)) == ELEM_I8;
    const char *text = is_signed ? "dp4a.s32.s32 $0, $1, $2, $3;" : "dp4a.u32.s32 $0, $1, $2, $3;";
    LLVMValueRef sums = emitted_operand(e, op, 2);
    LLVMValueRef x = LLVMBuildBitCast(e->builder, emitted_operand(e, op, 0), LLVMTypeOf(sums), "");
    LLVMValueRef y = LLVMBuildBitCast(e->builder, emitted_operand(e, op, 1), LLVMTypeOf(sums), "");
    for (int i = 0; i < op_result(op)->type->lanes; i++) {
        LLVMValueRef operands[] = {emit_lane(e, x, i), emit_lane(e, y, i), emit_lane(e, sums, i)};
        sums = emit_with_lane(e, sums, i, emit_ptx(e, PTX_PURE, text, e->i32, operands, 3));
    }
    return sums;
}

/* Tensor cores */

static LLVMValueRef emit_load_matrices(Emitter *e, const Op *op)
{
    static const char *const registers[] = {[1] = "$0", [2] = "$0, $1", [4] = "$0, $1, $2, $3"};
    int count = op_result(op)->type->lanes;
    const char *text =
        arena_printf(&e->arena, "ldmatrix.sync.aligned.m8n8.x%d%s.shared.b16 {%s}, [$%d];", count,
                     op_int(op, "transposed") ? ".trans" : "", registers[count], count);
    LLVMValueRef address = emit_shared_address(e, emitted_operand(e, op, 0));
    return emit_ptx(e, PTX_ORDERED, text, llvm_lanes_of(e->i32, count), &address, 1);
}

/* Those of the sums, the operands and the sums again, as PTX spells them. */
static const char *mma_types(Emitter *e, const Op *op)
{
    const char *format = op_string(op, "format");
    if (value_elem(op_result(op)) == ELEM_I32)
        return strcmp(format, "u8") ? "s32.s8.s8.s32" : "s32.u8.s8.s32";
    return arena_printf(&e->arena, "f32.%s.%s.f32", format, format);
}

/* Adds to `sums` the product over `count` lanes of `b` from `first` on, and twice those of `a`. */
static LLVMValueRef emit_mma_part(Emitter *e, const Op *op, int first, int count, LLVMValueRef sums)
{
    Elem elem = elem_from_name(op_string(op, "format")); /* none for tf32 */
    int depth = count * 16 / elem_size(elem ? elem : ELEM_F32);
    const char *registers = count == 2 ? "{$4, $5, $6, $7}, {$8, $9}, {$10, $11, $12, $13}"
                                       : "{$4, $5}, {$6}, {$7, $8, $9, $10}";
    const char *text =
        arena_printf(&e->arena, "mma.sync.aligned.m16n8k%d.row.col.%s {$0, $1, $2, $3}, %s;", depth,
                     mma_types(e, op), registers);

    LLVMValueRef operands[10];
    int used = 0;
    for (int i = 0; i < 2 * count; i++)
        operands[used++] = emit_lane(e, emitted_operand(e, op, 0), 2 * first + i);
    for (int i = 0; i < count; i++)
        operands[used++] = emit_lane(e, emitted_operand(e, op, 1), first + i);
    for (int i = 0; i < 4; i++)
        operands[used++] = emit_lane(e, sums, i);
    return emit_ptx(e, PTX_WARP, text, LLVMTypeOf(sums), operands, used);
}

/* sm_75 multiplies bytes 8 rows and 16 of depth at a time. Each lane of `a` is such a quarter. */
static LLVMValueRef emit_mma_by_quarters(Emitter *e, const Op *op, LLVMValueRef sums)
{
    const char *text = arena_printf(
        &e->arena, "mma.sync.aligned.m8n8k16.row.col.%s {$0, $1}, {$2}, {$3}, {$4, $5};",
        mma_types(e, op));
    for (int quarter = 0; quarter < 4; quarter++) {
        int first = quarter % 2 * 2;
        LLVMValueRef operands[] = {emit_lane(e, emitted_operand(e, op, 0), quarter),
                                   emit_lane(e, emitted_operand(e, op, 1), quarter / 2),
                                   emit_lane(e, sums, first), emit_lane(e, sums, first + 1)};
        LLVMValueRef pair = emit_ptx(e, PTX_WARP, text, llvm_lanes_of(e->i32, 2), operands, 4);
        for (int i = 0; i < 2; i++)
            sums = emit_with_lane(e, sums, first + i, emit_lane(e, pair, i));
    }
    return sums;
}

static LLVMValueRef emit_mma(Emitter *e, const Op *op)
{
    LLVMValueRef sums = emitted_operand(e, op, 2);
    if (e->target->sm >= FIRST_AMPERE)
        return emit_mma_part(e, op, 0, 2, sums);
    if (value_elem(op_result(op)) == ELEM_I32)
        return emit_mma_by_quarters(e, op, sums);
    return emit_mma_part(e, op, 1, 1, emit_mma_part(e, op, 0, 1, sums));
}

LLVMValueRef gpu_emit_op(Emitter *e, const Op *op)
{
    switch (op->def->code) {
    case GPU_SHARED: return emit_shared(e, op);
    case GPU_BARRIER: return emit_ptx(e, PTX_ORDERED, "bar.sync 0;", NULL, NULL, 0);
    case GPU_COPY_ASYNC: emit_copy_async(e, op); return NULL;
    case GPU_COMMIT_COPIES:
        return emit_ptx(e, PTX_ORDERED, "cp.async.commit_group;", NULL, NULL, 0);
    case GPU_WAIT_COPIES: return emit_wait_copies(e, op);
    case GPU_SWIZZLE: return emit_swizzle(e, op);
    case GPU_ROUND_TF32: return emit_on_floats(e, op, "cvt.rna.tf32.f32 $0, $1;", ELEM_U32);
    case GPU_EXP2: return emit_on_floats(e, op, "ex2.approx.ftz.f32 $0, $1;", ELEM_F32);
    case GPU_EXCHANGE: return emit_exchange(e, op);
    case GPU_LOAD_MATRICES: return emit_load_matrices(e, op);
    case GPU_DOT: return emit_dot(e, op);
    case GPU_MMA: return emit_mma(e, op);
    }
    assert(!"not an operation of a GPU kernel");
    return NULL;
}
