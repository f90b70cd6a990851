/* The emitter's state, and the little that LLVM's C API lacks for types, constants and calls. */
#include "backend/emit/emitter.h"

#include <assert.h>

typedef struct Builders {
    LLVMBuilderRef body, prologue;
} Builders;

static void dispose_builders(void *owner)
{
    const Builders *builders = owner;
    LLVMDisposeBuilder(builders->body);
    LLVMDisposeBuilder(builders->prologue);
}

void emitter_begin(Emitter *e, Program *program, LLVMValueRef function)
{
    LLVMModuleRef module = LLVMGetGlobalParent(function);
    LLVMContextRef context = LLVMGetModuleContext(module);
    bool on_device = LLVMGetFunctionCallConv(function) == LLVMPTXKernelCallConv;
    Builders *builders = job_alloc_owner(sizeof *builders, dispose_builders);
    *builders =
        (Builders){LLVMCreateBuilderInContext(context), LLVMCreateBuilderInContext(context)};
    *e = (Emitter){
        .program = program,
        .target = on_device ? program->target : program->host,
        .on_device = on_device,
        .context = context,
        .module = module,
        .function = function,
        .builder = builders->body,
        .prologue = builders->prologue,
        .builders = builders,
        .i1 = LLVMInt1TypeInContext(context),
        .i8 = LLVMInt8TypeInContext(context),
        .i32 = LLVMInt32TypeInContext(context),
        .i64 = LLVMInt64TypeInContext(context),
        .pointer = LLVMPointerTypeInContext(context, 0),
        .bound = {.arena = &e->arena},
        .call = on_device ? NULL : LLVMGetParam(function, 0),
    };
    LLVMPositionBuilderAtEnd(e->builder, LLVMAppendBasicBlockInContext(context, function, "entry"));
    LLVMBasicBlockRef start = emitter_add_block(e, "start");
    LLVMPositionBuilderBefore(e->prologue, LLVMBuildBr(e->builder, start));
    LLVMPositionBuilderAtEnd(e->builder, start);
}

void emitter_end(Emitter *e)
{
    LLVMBuildRetVoid(e->builder);
    dispose_builders(e->builders);
    job_free(e->builders);
    arena_release(&e->arena);
}

void emitter_bind(Emitter *e, const void *key, LLVMValueRef value)
{
    map_put(&e->bound, key, value);
}

LLVMValueRef emitted_operand(const Emitter *e, const Op *op, int number)
{
    const Value *operand = op_operand(op, number);
    return operand ? map_get(&e->bound, operand) : NULL;
}

LLVMBasicBlockRef emitter_add_block(Emitter *e, const char *name)
{
    LLVMBasicBlockRef block = LLVMAppendBasicBlockInContext(e->context, e->function, name);
    LLVMMoveBasicBlockAfter(block, LLVMGetInsertBlock(e->builder));
    return block;
}

/* Types */

LLVMTypeRef llvm_memory_type(const Emitter *e, Elem elem)
{
    switch (elem) {
    case ELEM_F32: return LLVMFloatTypeInContext(e->context);
    case ELEM_F64: return LLVMDoubleTypeInContext(e->context);
    default: return LLVMIntTypeInContext(e->context, 8 * elem_size(elem));
    }
}

LLVMTypeRef llvm_lanes_of(LLVMTypeRef element, int lanes)
{
    return lanes == 1 ? element : LLVMVectorType(element, lanes);
}

LLVMTypeRef llvm_element_of(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? LLVMGetElementType(type) : type;
}

int llvm_lane_count(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind ? (int)LLVMGetVectorSize(type) : 1;
}

LLVMTypeRef llvm_stored_type(const Emitter *e, const Type *type)
{
    return llvm_lanes_of(llvm_memory_type(e, type->elem), type->lanes);
}

unsigned llvm_address_space(const Emitter *e, Memory memory)
{
    if (!e->on_device || memory == MEMORY_HOST)
        return 0;
    return memory == MEMORY_SHARED ? SHARED_ADDRESS_SPACE : GLOBAL_ADDRESS_SPACE;
}

LLVMTypeRef llvm_type(const Emitter *e, const Type *type)
{
    if (type->kind != TYPE_SCALAR)
        return LLVMPointerTypeInContext(e->context, llvm_address_space(e, type->memory));
    LLVMTypeRef element = type->elem == ELEM_BOOL ? e->i1 : llvm_memory_type(e, type->elem);
    return llvm_lanes_of(element, type->lanes);
}

/* Constants */

static LLVMValueRef in_every_lane(LLVMTypeRef type, LLVMValueRef element)
{
    if (LLVMGetTypeKind(type) != LLVMVectorTypeKind)
        return element;
    LLVMValueRef lanes[MAX_LANES];
    for (unsigned i = 0; i < LLVMGetVectorSize(type); i++)
        lanes[i] = element;
    return LLVMConstVector(lanes, LLVMGetVectorSize(type));
}

LLVMValueRef llvm_int(LLVMTypeRef type, int64_t value)
{
    LLVMTypeRef element = llvm_element_of(type);
    uint64_t mask = UINT64_MAX >> (64 - LLVMGetIntTypeWidth(element));
    return in_every_lane(type, LLVMConstInt(element, (uint64_t)value & mask, false));
}

LLVMValueRef llvm_float(LLVMTypeRef type, double value)
{
    return in_every_lane(type, LLVMConstReal(llvm_element_of(type), value));
}

/* Calls */

LLVMAttributeRef llvm_attribute(LLVMContextRef context, const char *name, uint64_t value)
{
    unsigned kind = LLVMGetEnumAttributeKindForName(name, strlen(name));
    assert(kind);
    return LLVMCreateEnumAttribute(context, kind, value);
}

static LLVMContextRef context_of(LLVMValueRef function)
{
    return LLVMGetModuleContext(LLVMGetGlobalParent(function));
}

void llvm_add_attribute(LLVMValueRef function, LLVMAttributeIndex index, const char *name)
{
    LLVMAddAttributeAtIndex(function, index, llvm_attribute(context_of(function), name, 0));
}

void llvm_add_setting(LLVMValueRef function, const char *name, const char *value)
{
    LLVMAttributeRef setting =
        LLVMCreateStringAttribute(context_of(function), name, strlen(name), value, strlen(value));
    LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex, setting);
}

void llvm_set_metadata(Emitter *e, LLVMValueRef instruction, const char *kind,
                       LLVMMetadataRef *fields, int count)
{
    LLVMMetadataRef node = LLVMMDNodeInContext2(e->context, fields, count);
    LLVMSetMetadata(instruction, LLVMGetMDKindIDInContext(e->context, kind, strlen(kind)),
                    LLVMMetadataAsValue(e->context, node));
}

LLVMValueRef llvm_intrinsic(Emitter *e, const char *name, LLVMTypeRef *types, int type_count)
{
    unsigned id = LLVMLookupIntrinsicID(name, strlen(name));
    assert(id);
    return LLVMGetIntrinsicDeclaration(e->module, id, types, type_count);
}

LLVMValueRef emit_call(Emitter *e, LLVMValueRef function, LLVMValueRef *arguments, int count)
{
    LLVMTypeRef type = LLVMGlobalGetValueType(function);
    return LLVMBuildCall2(e->builder, type, function, arguments, count, "");
}

LLVMValueRef emit_intrinsic(Emitter *e, const char *name, LLVMValueRef *arguments, int count)
{
    LLVMTypeRef type = LLVMTypeOf(arguments[0]);
    return emit_call(e, llvm_intrinsic(e, name, &type, 1), arguments, count);
}
