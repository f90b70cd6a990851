/* Translates regions of the loop level into the body of one LLVM function. This folder holds what
 * all kinds of machine share. How kernels are entered and launched is left to the caller. */
#ifndef GOPT_BACKEND_EMIT_EMITTER_H
#define GOPT_BACKEND_EMIT_EMITTER_H

#include "backend/program.h"
#include "backend/unit.h"
#include "runtime/abi.h"

enum { WORD_BYTES = 8 }; /* of a pointer or an int64_t */

enum { GLOBAL_ADDRESS_SPACE = 1, SHARED_ADDRESS_SPACE = 3 }; /* NVPTX's */

typedef struct Emitter Emitter;

struct Emitter {
    Program *program;
    const Target *target; /* that runs this function */
    bool on_device;       /* that is a GPU */
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMValueRef function;
    LLVMBuilderRef builder;
    LLVMBuilderRef prologue;   /* for what is done once, before all else */
    struct Builders *builders; /* owns both */
    LLVMTypeRef i1, i8, i32, i64, pointer;

    Arena arena;
    Map bound;         /* from values, index symbols and the names of sizes, to LLVM values */
    LLVMValueRef call; /* the GoptCall; NULL on the device */
    LLVMValueRef call_fields[sizeof(GoptCall) / WORD_BYTES]; /* those that have been read */
    /* If this is not NULL, arithmetic on dimensions is checked: it gathers whether any overflowed.
     */
    LLVMValueRef overflowed;

    /* If this is not NULL, it sees each operation first. It translates those that are special to
     * this kind of function, and says whether it did. */
    bool (*emit_own_op)(Emitter *e, const Op *op);
    LLVMValueRef launch_arguments, device_parameters; /* in the entry */
    bool defines_sizes;         /* it is the run phase, so late sizes change as it goes */
    LLVMValueRef fault_address; /* on the device, */
    Dim block_index;            /* likewise */
};

/* emitter.c: types, constants and calls. */

/* Starts the body of a GPU kernel, or of a function whose first parameter is the GoptCall. */
void emitter_begin(Emitter *e, Program *program, LLVMValueRef function);
/* Ends the current block with a return, and frees the emitter. */
void emitter_end(Emitter *e);

/* `key` is a value, an index symbol, or the name of a size. */
void emitter_bind(Emitter *e, const void *key, LLVMValueRef value);
LLVMValueRef emitted_operand(const Emitter *e, const Op *op, int number);
/* An empty block that follows the current one. */
LLVMBasicBlockRef emitter_add_block(Emitter *e, const char *name);

/* In registers a bool is an i1, a 16-bit float an i16, and any buffer a pointer. */
LLVMTypeRef llvm_type(const Emitter *e, const Type *type);
/* In memory a bool is an i8. */
LLVMTypeRef llvm_memory_type(const Emitter *e, Elem elem);
LLVMTypeRef llvm_stored_type(const Emitter *e, const Type *type);
/* To the host, all addresses are alike. */
unsigned llvm_address_space(const Emitter *e, Memory memory);
/* `element` itself for one lane. */
LLVMTypeRef llvm_lanes_of(LLVMTypeRef element, int lanes);
LLVMTypeRef llvm_element_of(LLVMTypeRef type);
int llvm_lane_count(LLVMTypeRef type);

/* Constants of a scalar or vector type, with the number in every lane. Integers wrap. */
LLVMValueRef llvm_int(LLVMTypeRef type, int64_t value);
LLVMValueRef llvm_float(LLVMTypeRef type, double value);

LLVMAttributeRef llvm_attribute(LLVMContextRef context, const char *name, uint64_t value);
/* `index` is LLVMAttributeFunctionIndex, or one more than a parameter's number. */
void llvm_add_attribute(LLVMValueRef function, LLVMAttributeIndex index, const char *name);
void llvm_add_setting(LLVMValueRef function, const char *name, const char *value);
void llvm_set_metadata(Emitter *e, LLVMValueRef instruction, const char *kind,
                       LLVMMetadataRef *fields, int count);
/* Declares an intrinsic for the types on which it is overloaded. */
LLVMValueRef llvm_intrinsic(Emitter *e, const char *name, LLVMTypeRef *types, int type_count);
LLVMValueRef emit_call(Emitter *e, LLVMValueRef function, LLVMValueRef *arguments, int count);
/* Calls an intrinsic that is overloaded on the type of its first argument alone. */
LLVMValueRef emit_intrinsic(Emitter *e, const char *name, LLVMValueRef *arguments, int count);

/* call.c: the fields of the GoptCall, which are named by their offsetof. */

/* The address of word `number` in an array of pointers or int64_t. */
LLVMValueRef emit_word_address(const Emitter *e, LLVMBuilderRef builder, LLVMValueRef array,
                               int64_t number);
/* These three read in the prologue. The second reads from the array that a field points to. */
LLVMValueRef call_pointer(Emitter *e, size_t field);
LLVMValueRef call_array_item(Emitter *e, size_t field, LLVMTypeRef type, int number);
LLVMValueRef call_size(Emitter *e, Dim size);
/* In the run phase, which keeps those sizes on its stack. */
LLVMValueRef call_late_size_address(Emitter *e, Dim size);
/* Writes at the current position, and returns the store. */
LLVMValueRef call_store(Emitter *e, size_t field, LLVMValueRef value);
/* Calls the function that a field points to, which returns nothing, or a `result`. */
void call_runtime(Emitter *e, size_t field, LLVMValueRef *arguments, int count);
LLVMValueRef call_runtime_for(Emitter *e, LLVMTypeRef result, size_t field, LLVMValueRef *arguments,
                              int count);

/* Counts on one of GoptCall.draws, or its copy on the device, and gives what it was. */
LLVMValueRef call_draw(Emitter *e, bool repeatable);

typedef enum AfterFault { FAULT_CONTINUES, FAULT_RETURNS } AfterFault;

/* Records the fault `message` if the i1 `failed` is true. */
void emit_fault_if(Emitter *e, LLVMValueRef failed, const char *message, AfterFault after);

/* dim.c: dimensions. */

/* i64, or on a GPU i32 if that holds every value of `d`. */
LLVMTypeRef llvm_dim_type(const Emitter *e, Dim d);
/* As an i64, or as the low bits in an i32. */
LLVMValueRef emit_dim_as(Emitter *e, Dim d, LLVMTypeRef type);
/* As an i64. */
LLVMValueRef emit_dim(Emitter *e, Dim d);
/* All of `d` but its constant term, which goes to `constant`. */
LLVMValueRef emit_dim_variable_part(Emitter *e, Dim d, int64_t *constant);
/* Whether all are at least 0. */
LLVMValueRef emit_conditions(Emitter *e, Shape conditions);

/* Operations. Those that return an LLVM value leave it to the caller to bind it. */

/* control.c: all of a region but its terminator. Bind its indices and arguments first. */
void emit_region(Emitter *e, const Region *region);
void emit_op(Emitter *e, const Op *op);
/* Runs the region of a loop.for or a loop.kernel for each index in [begin, end). */
void emit_loop(Emitter *e, const Op *op, LLVMValueRef begin, LLVMValueRef end);

/* arith.c and cast.c */
LLVMValueRef emit_arith(Emitter *e, const Op *op);
LLVMValueRef emit_cast(Emitter *e, LLVMValueRef x, const Type *from, const Type *to);
LLVMValueRef emit_widen_f16(Emitter *e, LLVMValueRef x, const Type *to);

/* dot.c: loop.dot, loop.pair_products and loop.pair_sums. */
LLVMValueRef emit_neighbour_sums(Emitter *e, const Op *op);

/* translate.c */
LLVMValueRef emit_translate(Emitter *e, const Op *op);

/* vector.c */
LLVMValueRef emit_splat(Emitter *e, LLVMValueRef x, int lanes);
LLVMValueRef emit_iota(Emitter *e, const Type *type);
LLVMValueRef emit_shuffle(Emitter *e, const Op *op);
/* One lane of a scalar or a vector, and the same with that lane replaced. */
LLVMValueRef emit_lane(Emitter *e, LLVMValueRef x, int lane);
LLVMValueRef emit_with_lane(Emitter *e, LLVMValueRef x, int lane, LLVMValueRef value);
/* For the instructions that take only vectors: a scalar becomes a vector of one lane, and back. */
LLVMValueRef emit_as_vector(Emitter *e, LLVMValueRef x);
LLVMValueRef emit_from_vector(Emitter *e, LLVMValueRef x);

/* memory.c: operations that make, address, read or write buffers. NULL if there is no result. */
LLVMValueRef emit_memory_op(Emitter *e, const Op *op);
/* The place that many elements on from `base`. */
LLVMValueRef emit_offset(Emitter *e, LLVMValueRef base, Elem elem, LLVMValueRef offset);
LLVMValueRef emit_place(Emitter *e, LLVMValueRef base, Elem elem, Dim at);

#endif
