/* What may run on which side, and in which memories its operands lie. Whether the target has an
 * operation is for the back end to say. */
#include "dialects/loop/verify.h"

#include "dialects/loop/expect.h"
#include "dialects/loop/gpu.h"

#include <inttypes.h>

static bool expect_on_one_host_thread(const Op *op)
{
    return (!enclosing(op, LOOP_KERNEL) && !enclosing(op, LOOP_PARALLEL)) ||
           op_error(op, "cannot lie in a kernel or a parallel loop");
}

static bool comes_from_outside(const Value *value, const Op *kernel)
{
    return !value->op ? value->region == &kernel->regions[0] ||
                            !op_ancestor_in(value->region->owner, &kernel->regions[0])
                      : !op_ancestor_in(value->op, &kernel->regions[0]);
}

static bool verify_op_in_kernel(const Op *op, const Op *kernel)
{
    if (op_is(op, LOOP_PARALLEL) || op_is(op, LOOP_ALLOC) || op_is(op, LOOP_LAUNCH))
        return op_error(op, "cannot lie in a GPU kernel");
    for (int i = 0; i < op->operand_count; i++) {
        const Value *operand = op_operand(op, i);
        if (operand && is_memory(operand->type) && comes_from_outside(operand, kernel) &&
            !expect_memory_in(op, "a buffer from outside a GPU kernel", operand, MEMORY_DEVICE))
            return false;
    }
    return true;
}

bool verify_gpu_kernel(const Op *kernel)
{
    Dim threads = kernel->regions[0].indices.at[1]->extent;
    if (!dim_is_const(threads) || threads->number < 1 || threads->number > MOST_BLOCK_THREADS ||
        threads->number % WARP_THREADS != 0)
        return op_error(kernel, "a block has %s threads, but must have a multiple of %d up to %d",
                        dim_string(threads), WARP_THREADS, MOST_BLOCK_THREADS);
    FOR_NESTED_OPS(op, kernel)
        if (!verify_op_in_kernel(op, kernel))
            return false;
    return expect_on_one_host_thread(kernel);
}

static bool expect_same_elements(const Op *op, const Value *a, const Value *b)
{
    return value_elem(a) == value_elem(b) ||
           op_error(op, "%s and %s must have the same element type", type_string(op->ctx, a->type),
                    type_string(op->ctx, b->type));
}

static bool verify_transfer(const Op *op, Memory source, Memory destination)
{
    const Value *from = op_operand(op, 0), *to = op_operand(op, 1);
    return expect_memory_in(op, "`from`", from, source) &&
           expect_memory_in(op, "`to`", to, destination) && expect_same_elements(op, from, to);
}

static bool verify_copy(const Op *op)
{
    return op_operand(op, 0)->type->memory == MEMORY_HOST
               ? verify_transfer(op, MEMORY_HOST, MEMORY_DEVICE)
               : verify_transfer(op, MEMORY_DEVICE, MEMORY_HOST);
}

static bool verify_shared(const Op *op)
{
    const Value *buffer = op_result(op);
    if (buffer->type->kind != TYPE_BUFFER || !dim_is_const(type_bytes(op->ctx, buffer->type)))
        return wrong_type(op, "the result", buffer, "a buffer of a fixed size");
    return expect_memory_in(op, "the result", buffer, MEMORY_SHARED);
}

static bool verify_wait_copies(const Op *op)
{
    enum { MOST_PENDING = 63 };
    int64_t pending = op_int(op, "pending");
    return (pending >= 0 && pending <= MOST_PENDING) ||
           op_error(op, "`pending` is %" PRId64 ", outside [0, %d]", pending, MOST_PENDING);
}

static bool verify_swizzle(const Op *op)
{
    const Value *buffer = op_operand(op, 0);
    return expect_memory_in(op, "the operand", buffer, MEMORY_SHARED) &&
           expect_memory_in(op, "the result", op_result(op), MEMORY_SHARED) &&
           expect_same_elements(op, buffer, op_result(op));
}

static bool verify_lanewise(const Op *op)
{
    return expect_number(op, "the result", op_result(op)) &&
           expect_lanes(op, "the operand", op_operand(op, 0), op_result(op)->type->lanes);
}

static bool verify_load_matrices(const Op *op)
{
    const Type *type = op_result(op)->type;
    if (type->kind != TYPE_SCALAR || (type->lanes != 1 && type->lanes != 2 && type->lanes != 4))
        return wrong_type(op, "the result", op_result(op), "u32, u32x2 or u32x4");
    return expect_memory_in(op, "the operand", op_operand(op, 0), MEMORY_SHARED) &&
           expect_flag(op, "transposed");
}

static bool verify_dot(const Op *op)
{
    int lanes = op_result(op)->type->lanes;
    return expect_number(op, "the result", op_result(op)) &&
           expect_lanes(op, "`a`", op_operand(op, 0), 4 * lanes) &&
           expect_lanes(op, "`b`", op_operand(op, 1), 4 * lanes) &&
           expect_lanes(op, "`c`", op_operand(op, 2), lanes);
}

static bool verify_mma(const Op *op)
{
    const char *format = op_string(op, "format");
    Elem elem = strcmp(format, "tf32") ? elem_from_name(format) : ELEM_F16;
    bool of_bytes = elem == ELEM_U8 || elem == ELEM_I8;
    if (!of_bytes && elem != ELEM_F16 && elem != ELEM_BF16)
        return op_error(op, "the format must be \"f16\", \"bf16\", \"tf32\", \"u8\" or \"i8\"");
    if (of_bytes != (value_elem(op_result(op)) == ELEM_I32))
        return wrong_type(op, "the result", op_result(op), of_bytes ? "i32x4" : "f32x4");
    return expect_lanes(op, "`a`", op_operand(op, 0), 4) &&
           expect_lanes(op, "`b`", op_operand(op, 1), 2) &&
           expect_lanes(op, "`c`", op_operand(op, 2), 4) &&
           expect_lanes(op, "the result", op_result(op), 4);
}

bool verify_gpu_op(const Op *op)
{
    if (op_is(op, GPU_COPY) || op_is(op, GPU_WAIT))
        return expect_on_one_host_thread(op) && (op_is(op, GPU_WAIT) || verify_copy(op));
    if (!gpu_kernel_around(op))
        return op_error(op, "must lie in a GPU kernel, which binds a block and a thread");
    switch (op->def->code) {
    case GPU_SHARED: return verify_shared(op);
    case GPU_COPY_ASYNC: return verify_transfer(op, MEMORY_DEVICE, MEMORY_SHARED);
    case GPU_WAIT_COPIES: return verify_wait_copies(op);
    case GPU_SWIZZLE: return verify_swizzle(op);
    case GPU_ROUND_TF32:
    case GPU_EXP2: return verify_lanewise(op);
    case GPU_EXCHANGE: return verify_lanewise(op) && expect_flag(op, "butterfly");
    case GPU_LOAD_MATRICES: return verify_load_matrices(op);
    case GPU_DOT: return verify_dot(op);
    case GPU_MMA: return verify_mma(op);
    default: return true;
    }
}
