/* Descriptors speak only of element types. These checks add the kinds of types, the numbers of
 * lanes, the shapes of regions, and where an operation may lie. */
#include "dialects/loop/verify.h"
#include "dialects/loop/flow.h"

#include "dialects/loop/expect.h"
#include "dialects/loop/gpu.h"

#include <inttypes.h>

/* arith */

static bool verify_constant(const Op *op)
{
    const Attr *value = op_attr(op, "value");
    Elem elem = value_elem(op_result(op));
    if (elem_is_float(elem))
        return value->kind == ATTR_FLOAT ||
               op_error(op, "the value of an %s must be a float, such as 1.0", elem_name(elem));
    if (value->kind != ATTR_INT)
        return op_error(op, "the value must be an integer, since the type is %s", elem_name(elem));
    return scalar_cast(ELEM_I64, value->number, elem).i == value->number.i ||
           op_error(op, "%" PRId64 " does not fit in %s", value->number.i, elem_name(elem));
}

static bool verify_bitcast(const Op *op)
{
    const Type *from = op_operand(op, 0)->type, *to = op_result(op)->type;
    if (!expect_number(op, "the operand", op_operand(op, 0)))
        return false;
    return from->lanes * elem_size(from->elem) == to->lanes * elem_size(to->elem) ||
           op_error(op, "%s and %s differ in size", type_string(op->ctx, from),
                    type_string(op->ctx, to));
}

static bool allows_vectors(const Op *op)
{
    const Op *module = enclosing(op, BUILTIN_MODULE);
    return !module || !strcmp(op_string(module, "level"), level_name(LEVEL_LOOP));
}

bool verify_arith_op(const Op *op)
{
    const Value *result = op_result(op);
    if (!expect_number(op, "the result", result))
        return false;
    int lanes = result->type->lanes;
    if (lanes > 1 && !allows_vectors(op))
        return op_error(op, "gives a vector, which only the loop level has");
    if (op_is(op, ARITH_BITCAST))
        return verify_bitcast(op);
    for (int i = 0; i < op->operand_count; i++)
        if (!expect_lanes(op, "each operand", op_operand(op, i), lanes))
            return false;

    switch (op->def->code) {
    case ARITH_CONSTANT: return verify_constant(op);
    case ARITH_DRAW:
    case ARITH_INDEX: return expect_lanes(op, "the result", result, 1);
    default: return true;
    }
}

/* Control flow */

/* The region must yield the operation's first `yields` results. */
static bool verify_region(const Op *op, const Region *region, int indices, int args, int yields)
{
    if (region->indices.rank != indices)
        return op_error(op, "its region must bind %s index, not %d", indices ? "one" : "no",
                        region->indices.rank);
    if (region->arg_count != args)
        return op_error(op, "its region must take %d arguments, not %d", args, region->arg_count);
    if (!op_is(region->last, BUILTIN_YIELD))
        return op_error(op, "its region must end in `yield`");
    if (region->last->operand_count != yields)
        return op_error(op, "its region must yield %d values, not %d", yields,
                        region->last->operand_count);
    for (int i = 0; i < yields; i++)
        if (!expect_flow(op, "a yielded value", op_operand(region->last, i), &op->results[i]))
            return false;
    return true;
}

static bool verify_for(const Op *op)
{
    int count = op->operand_count;
    if (op->result_count != count)
        return op_error(op, "carries %d values but has %d results", count, op->result_count);
    const Region *body = &op->regions[0];
    if (!verify_region(op, body, 1, count, count))
        return false;
    for (int i = 0; i < count; i++)
        if (!expect_flow(op, "a first value", op_operand(op, i), &op->results[i]) ||
            !expect_flow(op, "an argument", &body->args[i], &op->results[i]))
            return false;
    return true;
}

static bool verify_pick(const Op *op)
{
    return expect_flow(op, "each operand", op_operand(op, 0), op_result(op)) &&
           expect_flow(op, "each operand", op_operand(op, 1), op_result(op));
}

/* Kernels */

static bool expect_outside_kernels(const Op *op)
{
    return !enclosing(op, LOOP_KERNEL) || op_error(op, "cannot lie in a kernel");
}

/* The region of a loop.parallel or a loop.kernel. */
static bool verify_tasks(const Op *op, int args)
{
    if (gpu_is_kernel(op))
        return verify_region(op, &op->regions[0], 2, args, 0) && verify_gpu_kernel(op);
    return verify_region(op, &op->regions[0], 1, args, 0);
}

static bool verify_kernel(const Op *op)
{
    Memory memory = gpu_is_kernel(op) ? MEMORY_DEVICE : MEMORY_HOST;
    const Region *body = &op->regions[0];
    if (!expect_outside_kernels(op) || !verify_tasks(op, body->arg_count))
        return false;
    if (op_result(op)->type->kind != TYPE_KERNEL)
        return wrong_type(op, "the result", op_result(op), "kernel");
    for (int i = 0; i < body->arg_count; i++)
        if (!expect_memory(op, "each argument", &body->args[i]) ||
            !expect_memory_in(op, "each argument", &body->args[i], memory))
            return false;
    FOR_USES(use, op_result(op))
        if (!op_is(use->user, LOOP_LAUNCH))
            return op_error(op, "can only be used by loop.launch");
    return true;
}

static bool verify_launch(const Op *op)
{
    const Op *kernel = op_operand(op, 0)->op;
    if (!expect_outside_kernels(op))
        return false;
    if (!op_is(kernel, LOOP_KERNEL))
        return op_error(op, "the first operand must be the result of a loop.kernel");
    const Region *body = &kernel->regions[0];
    if (op->operand_count - 1 != body->arg_count)
        return op_error(op, "passes %d buffers to a kernel that takes %d", op->operand_count - 1,
                        body->arg_count);
    for (int i = 0; i < body->arg_count; i++)
        if (!expect_flow(op, "a buffer", op_operand(op, i + 1), &body->args[i]))
            return false;
    return true;
}

/* Buffers */

static bool expect_sized_result(const Op *op)
{
    if (op_result(op)->type->memory == MEMORY_SHARED)
        return op_error(op, "cannot give shared memory; gpu.shared does");
    return op_result(op)->type->kind == TYPE_BUFFER ||
           wrong_type(op, "the result", op_result(op), "a buffer with a shape");
}

static bool verify_arena(const Op *op)
{
    const Value *arena = op_result(op);
    if (arena->type->kind != TYPE_BUFFER || value_elem(arena) != ELEM_U8 || value_rank(arena) != 1)
        return wrong_type(op, "the result", arena, "buffer<u8[SIZE]>");
    if (!expect_sized_result(op))
        return false;
    if (!is_function(op_parent(op)))
        return op_error(op, "must lie directly in a function");
    for (const Op *earlier = op->prev; earlier && !op_defined_count(earlier);
         earlier = earlier->prev)
        if (op_is(earlier, LOOP_ARENA) && op_result(earlier)->type->memory == arena->type->memory)
            return op_error(op, "a function can have only one arena in each memory and stage");
    return true;
}

/* The operation whose code will have the stack frame that `op` uses. */
static const Op *frame_owner(const Op *op)
{
    do
        op = op_parent(op);
    while (op && !op_is(op, LOOP_KERNEL) && !op_is(op, LOOP_PARALLEL) && !op_is(op, BUILTIN_FUNC));
    return op;
}

/* -1 unless the size is fixed and within the limit. */
static int64_t stack_bytes(const Op *stack)
{
    if (stack->result_count != 1 || op_result(stack)->type->kind != TYPE_BUFFER)
        return -1;
    Dim bytes = type_bytes(stack->ctx, op_result(stack)->type);
    return dim_is_const(bytes) && bytes->number <= MOST_STACK_BYTES ? bytes->number : -1;
}

static bool verify_stack(const Op *op)
{
    if (!expect_sized_result(op))
        return false;
    if (op_result(op)->type->memory != MEMORY_HOST)
        return op_error(op, "its buffer is private, and takes no memory in its type");
    int64_t total = stack_bytes(op);
    if (total < 0)
        return op_error(op, "%s must have a fixed size of at most %d bytes",
                        type_string(op->ctx, op_result(op)->type), MOST_STACK_BYTES);
    const Op *owner = frame_owner(op);
    for (const Op *other = owner; other && other != op; other = op_walk(other, owner))
        if (op_is(other, LOOP_STACK) && frame_owner(other) == owner && stack_bytes(other) > 0)
            total += stack_bytes(other);
    return total <= MOST_STACK_BYTES ||
           op_error(op, "brings the stack to %" PRId64 " bytes, but the limit is %d", total,
                    MOST_STACK_BYTES);
}

static bool verify_first_task(const Op *op)
{
    const Op *owner = frame_owner(op);
    if (!owner || op_is(owner, BUILTIN_FUNC) || gpu_is_kernel(owner))
        return op_error(op, "must lie in a CPU's parallel loop or kernel");
    return expect_lanes(op, "the result", op_result(op), 1);
}

static bool verify_view(const Op *op)
{
    const Value *buffer = op_operand(op, 0);
    return expect_memory(op, "the operand", buffer) &&
           expect_memory(op, "the result", op_result(op)) &&
           expect_memory_in(op, "the result", op_result(op), buffer->type->memory);
}

static bool expect_within_reach(const Op *op, const Value *buffer)
{
    return buffer->type->memory == MEMORY_HOST || gpu_kernel_around(op) ||
           op_error(op, "runs on the host, which cannot reach %s",
                    type_string(op->ctx, buffer->type));
}

/* `data` moves to or from operand `buffer`, after which come any offsets and mask. */
static bool verify_access(const Op *op, const Value *data, int buffer)
{
    const Value *memory = op_operand(op, buffer);
    if (!expect_memory(op, "the buffer", memory) || !expect_number(op, "the value", data))
        return false;
    if (!expect_within_reach(op, memory) || (op_attr(op, "aligned") && !expect_flag(op, "aligned")))
        return false;
    if (value_elem(data) != value_elem(memory))
        return op_error(op, "the value is %s, but the buffer holds %s",
                        type_string(op->ctx, data->type), elem_name(value_elem(memory)));
    for (int i = buffer + 1; i < op->operand_count; i++) {
        const char *role = op_def_operand(op->def, i)->name;
        if (!expect_lanes(op, role, op_operand(op, i), data->type->lanes))
            return false;
    }
    return true;
}

static bool verify_prefetch(const Op *op)
{
    int64_t level = op_int(op, "level");
    if (level != 1 && level != 2)
        return op_error(op, "the level must be 1 or 2, not %" PRId64, level);
    return expect_memory(op, "the operand", op_operand(op, 0)) &&
           expect_within_reach(op, op_operand(op, 0));
}

/* Vectors */

static bool verify_shuffle(const Op *op)
{
    const Value *first = op_operand(op, 0);
    Ints lanes = op_ints(op, "lanes");
    if (!expect_number(op, "each operand", first) ||
        !expect_lanes(op, "each operand", op_operand(op, 1), first->type->lanes) ||
        !expect_number(op, "the result", op_result(op)) ||
        !expect_lanes(op, "the result", op_result(op), lanes.count))
        return false;
    int available = 2 * first->type->lanes;
    for (int i = 0; i < lanes.count; i++)
        if (lanes.at[i] < 0 || lanes.at[i] >= available)
            return op_error(op, "lane %" PRId64 " is outside [0, %d)", lanes.at[i], available);
    return true;
}

static bool verify_neighbour_sums(const Op *op)
{
    const Value *y = op_result(op);
    if (!expect_number(op, "the result", y))
        return false;
    for (int i = 0; i < op->operand_count; i++) {
        const Value *x = op_operand(op, i);
        if (op_is(op, LOOP_PAIR_PRODUCTS) &&
            2 * elem_size(value_elem(x)) != elem_size(value_elem(y)))
            return op_error(op, "the result's elements must be twice as wide as the operands'");
        if (!expect_lanes(op, op_def_operand(op->def, i)->name, x,
                          y->type->lanes * elem_size(value_elem(y)) / elem_size(value_elem(x))))
            return false;
    }
    return true;
}

static bool verify_translate(const Op *op)
{
    const Value *y = op_result(op);
    if (!expect_number(op, "the result", y) ||
        !expect_lanes(op, "the operand", op_operand(op, 0), y->type->lanes))
        return false;
    if (gpu_kernel_around(op))
        return op_error(op, "cannot lie in a GPU's kernel");
    return op_attr(op, "table")->type ==
               type_tensor(op->ctx, value_elem(y), SHAPE(dim_const(op->ctx, BYTE_VALUES))) ||
           op_error(op, "the table must be %s[%d]", elem_name(value_elem(y)), BYTE_VALUES);
}

bool verify_loop_op(const Op *op)
{
    switch (op->def->code) {
    case LOOP_FOR: return verify_for(op);
    case LOOP_IF:
        return verify_region(op, &op->regions[0], 0, 0, op->result_count) &&
               verify_region(op, &op->regions[1], 0, 0, op->result_count);
    case LOOP_LET:
        return expect_lanes(op, "the operand", op_operand(op, 0), 1) &&
               verify_region(op, &op->regions[0], 1, 0, op->result_count);
    case LOOP_PARALLEL: return verify_tasks(op, 0);
    case LOOP_KERNEL: return verify_kernel(op);
    case LOOP_LAUNCH: return verify_launch(op);
    case LOOP_ALLOC: return expect_sized_result(op);
    case LOOP_ARENA: return verify_arena(op);
    case LOOP_STACK: return verify_stack(op);
    case LOOP_FIRST_TASK: return verify_first_task(op);
    case LOOP_VIEW: return verify_view(op);
    case LOOP_PICK: return verify_pick(op);
    case LOOP_LOAD:
    case LOOP_GATHER: return verify_access(op, op_result(op), 0);
    case LOOP_STORE:
    case LOOP_SCATTER: return verify_access(op, op_operand(op, 0), 1);
    case LOOP_PREFETCH: return verify_prefetch(op);
    case LOOP_SPLAT:
        return expect_lanes(op, "the operand", op_operand(op, 0), 1) &&
               expect_number(op, "the result", op_result(op));
    case LOOP_WIDEN_F16:
        return expect_number(op, "the result", op_result(op)) &&
               expect_lanes(op, "the operand", op_operand(op, 0), op_result(op)->type->lanes);
    case LOOP_IOTA: return expect_number(op, "the result", op_result(op));
    case LOOP_TRANSLATE: return verify_translate(op);
    case LOOP_DOT:
    case LOOP_PAIR_PRODUCTS:
    case LOOP_PAIR_SUMS: return verify_neighbour_sums(op);
    case LOOP_SHUFFLE: return verify_shuffle(op);
    default: return true;
    }
}
