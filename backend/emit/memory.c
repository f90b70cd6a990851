/* Buffers, and the accesses to them.
 *
 * No address is `inbounds`. Views, prefetches and masked accesses may point outside their buffer,
 * and so may any address before its constant term is added. */
#include "backend/emit/access.h"

#include "backend/weights.h"
#include "dialects/loop/loop.h"
#include "runtime/abi.h"

#include <assert.h>

LLVMValueRef emit_offset(Emitter *e, LLVMValueRef base, Elem elem, LLVMValueRef offset)
{
    if (offset == llvm_int(e->i64, 0))
        return base;
    return LLVMBuildGEP2(e->builder, llvm_memory_type(e, elem), base, &offset, 1, "");
}

/* The constant term is added last, so that the accesses of an unrolled loop share one register and
 * differ in their displacements. */
LLVMValueRef emit_place(Emitter *e, LLVMValueRef base, Elem elem, Dim at)
{
    int64_t constant;
    LLVMValueRef common = emit_offset(e, base, elem, emit_dim_variable_part(e, at, &constant));
    return emit_offset(e, common, elem, llvm_int(e->i64, constant));
}

/* The place `at` in operand `buffer`. */
static LLVMValueRef emit_address(Emitter *e, const Op *op, int buffer)
{
    return emit_place(e, emitted_operand(e, op, buffer), value_elem(op_operand(op, buffer)),
                      op_dim(op, "at"));
}

static LLVMValueRef emit_weight(Emitter *e, const Op *op)
{
    if (op_is_unused(op))
        return NULL;
    LLVMValueRef offset = llvm_int(e->i64, (int64_t)weights_offset(e->program, op));
    size_t field = op_result(op)->type->memory == MEMORY_DEVICE ? offsetof(GoptCall, device_weights)
                                                                : offsetof(GoptCall, weights);
    return emit_offset(e, call_pointer(e, field), ELEM_U8, offset);
}

static LLVMValueRef emit_arena(Emitter *e, const Op *op)
{
    bool on_device = op_result(op)->type->memory == MEMORY_DEVICE;
    return call_pointer(e,
                        on_device ? offsetof(GoptCall, device_arena) : offsetof(GoptCall, arena));
}

static LLVMValueRef emit_stack(Emitter *e, const Op *op)
{
    uint64_t bytes = (uint64_t)type_bytes(op->ctx, op_result(op)->type)->number;
    LLVMValueRef slot = LLVMBuildAlloca(e->prologue, LLVMArrayType2(e->i8, bytes), "stack");
    LLVMSetAlignment(slot, e->on_device ? GOPT_DEVICE_ALIGNMENT : GOPT_ALIGNMENT);
    return slot;
}

static void emit_prefetch(Emitter *e, const Op *op)
{
    enum { READ = 0, DATA = 1, KEEP_IN_L2 = 2, KEEP_IN_L1 = 3 };
    int locality = op_int(op, "level") == 1 ? KEEP_IN_L1 : KEEP_IN_L2;
    LLVMValueRef arguments[] = {emit_address(e, op, 0), llvm_int(e->i32, READ),
                                llvm_int(e->i32, locality), llvm_int(e->i32, DATA)};
    emit_intrinsic(e, "llvm.prefetch", arguments, COUNT_OF(arguments));
}

/* Loads and stores */

/* On a GPU, long vectors of bytes move as words. LLVM 19 would split their stores and their loads
 * of 8 into accesses of 4, and take every load of 16 to be aligned. Each word is converted on its
 * own, since the optimizer would fold a bitcast of the whole back into the access. */
static LLVMValueRef emit_load_as_words(Emitter *e, Access access)
{
    LLVMBuilderRef b = e->builder;
    int lanes = access.type->lanes;
    LLVMValueRef words = LLVMBuildLoad2(b, LLVMVectorType(e->i32, lanes / 4), access.place, "");
    LLVMSetAlignment(words, access.alignment);
    LLVMValueRef bytes = LLVMGetPoison(llvm_stored_type(e, access.type));
    for (int i = 0; i < lanes; i++) {
        LLVMValueRef four =
            LLVMBuildBitCast(b, emit_lane(e, words, i / 4), LLVMVectorType(e->i8, 4), "");
        bytes = emit_with_lane(e, bytes, i, emit_lane(e, four, i % 4));
    }
    return bytes;
}

static LLVMValueRef emit_word_of(Emitter *e, LLVMValueRef bytes, int first)
{
    LLVMValueRef four = LLVMGetPoison(LLVMVectorType(e->i8, 4));
    for (int i = 0; i < 4; i++)
        four = emit_with_lane(e, four, i, emit_lane(e, bytes, first + i));
    return LLVMBuildZExt(e->builder, LLVMBuildBitCast(e->builder, four, e->i32, ""), e->i64, "");
}

static void emit_store_as_words(Emitter *e, Access access)
{
    LLVMBuilderRef b = e->builder;
    LLVMValueRef pairs = LLVMGetPoison(llvm_lanes_of(e->i64, access.type->lanes / 8));
    for (int i = 0; i < access.type->lanes; i += 8) {
        LLVMValueRef low = emit_word_of(e, access.stored, i);
        LLVMValueRef high =
            LLVMBuildShl(b, emit_word_of(e, access.stored, i + 4), llvm_int(e->i64, 32), "");
        pairs = emit_with_lane(e, pairs, i / 8, LLVMBuildOr(b, low, high, ""));
    }
    LLVMSetAlignment(LLVMBuildStore(b, pairs, access.place), access.alignment);
}

LLVMValueRef emit_whole_access(Emitter *e, Access access)
{
    if (e->on_device && access.type->lanes % 8 == 0 && elem_size(access.type->elem) == 1) {
        if (!access.stored)
            return emit_load_as_words(e, access);
        if (access.alignment >= 8) {
            emit_store_as_words(e, access);
            return NULL;
        }
    }
    LLVMTypeRef type = llvm_stored_type(e, access.type);
    LLVMValueRef moved = access.stored ? LLVMBuildStore(e->builder, access.stored, access.place)
                                       : LLVMBuildLoad2(e->builder, type, access.place, "");
    LLVMSetAlignment(moved, access.alignment);
    return access.stored ? NULL : moved;
}

static LLVMValueRef emit_masked(Emitter *e, Access access)
{
    const char *name = access.stored ? "llvm.masked.store" : "llvm.masked.load";
    if (access.offsets) {
        name = access.stored ? "llvm.masked.scatter" : "llvm.masked.gather";
        access.place =
            emit_offset(e, access.place, access.type->elem, emit_as_vector(e, access.offsets));
    }
    int lanes = access.type->lanes, alignment = elem_size(access.type->elem);
    LLVMTypeRef data = LLVMVectorType(llvm_memory_type(e, access.type->elem), lanes);
    LLVMValueRef function =
        llvm_intrinsic(e, name, (LLVMTypeRef[]){data, LLVMTypeOf(access.place)}, 2);

    LLVMValueRef arguments[4];
    int count = 0;
    if (access.stored)
        arguments[count++] = emit_as_vector(e, access.stored);
    arguments[count++] = access.place;
    /* Before LLVM 22 the alignment is an argument, and from then on an attribute of the place. */
    LLVMAttributeIndex place_index = count;
    bool takes_alignment = LLVMCountParams(function) == COUNT_OF(arguments);
    if (takes_alignment)
        arguments[count++] = llvm_int(e->i32, alignment);
    arguments[count++] =
        access.mask ? emit_as_vector(e, access.mask) : llvm_int(LLVMVectorType(e->i1, lanes), true);
    if (!access.stored)
        arguments[count++] = LLVMConstNull(data);

    LLVMValueRef call = emit_call(e, function, arguments, count);
    if (!takes_alignment)
        LLVMAddCallSiteAttribute(call, place_index, llvm_attribute(e->context, "align", alignment));
    return access.stored ? NULL : emit_from_vector(e, call);
}

static int alignment_of(const Op *op, const Type *type)
{
    int bytes = elem_size(type->elem);
    if (op_attr(op, "aligned") && op_int(op, "aligned"))
        bytes *= type->lanes;
    return bytes < GOPT_DEVICE_ALIGNMENT ? bytes & -bytes : GOPT_DEVICE_ALIGNMENT;
}

/* Operand `buffer` is followed by any offsets, and then by the mask. */
static LLVMValueRef emit_access(Emitter *e, const Op *op, const Type *type, int buffer,
                                LLVMValueRef stored)
{
    bool has_offsets = op_is(op, LOOP_GATHER) || op_is(op, LOOP_SCATTER);
    int mask = buffer + 1 + has_offsets;
    Access access = {.type = type,
                     .place = emit_address(e, op, buffer),
                     .alignment = alignment_of(op, type),
                     .offsets = has_offsets ? emitted_operand(e, op, buffer + 1) : NULL,
                     .mask = emitted_operand(e, op, mask),
                     .stored = stored};
    if (!access.offsets && !access.mask)
        return emit_whole_access(e, access);
    access.mask_is_uniform = access.mask && op_is(op_operand(op, mask)->op, LOOP_SPLAT);
    return e->on_device ? emit_branching_access(e, access) : emit_masked(e, access);
}

static LLVMValueRef emit_read(Emitter *e, const Op *op)
{
    LLVMValueRef x = emit_access(e, op, op_result(op)->type, 0, NULL);
    if (value_elem(op_result(op)) == ELEM_BOOL)
        return LLVMBuildICmp(e->builder, LLVMIntNE, x, LLVMConstNull(LLVMTypeOf(x)), "");
    return x;
}

static void emit_write(Emitter *e, const Op *op)
{
    const Type *type = op_operand(op, 0)->type;
    LLVMValueRef x = emitted_operand(e, op, 0);
    if (type->elem == ELEM_BOOL)
        x = LLVMBuildZExt(e->builder, x, llvm_stored_type(e, type), "");
    emit_access(e, op, type, 1, x);
}

LLVMValueRef emit_memory_op(Emitter *e, const Op *op)
{
    switch (op->def->code) {
    case BUILTIN_CONSTANT: return emit_weight(e, op);
    case LOOP_ARENA: return emit_arena(e, op);
    case LOOP_STACK: return emit_stack(e, op);
    case LOOP_VIEW: return emit_address(e, op, 0);
    case LOOP_LOAD:
    case LOOP_GATHER: return emit_read(e, op);
    case LOOP_STORE:
    case LOOP_SCATTER: emit_write(e, op); return NULL;
    case LOOP_PREFETCH: emit_prefetch(e, op); return NULL;
    }
    assert(!"not an operation on memory");
    return NULL;
}
