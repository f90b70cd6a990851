/* Turns each parallel loop into a kernel and a launch. A kernel sees memory only through its
 * arguments and numbers its indices from 0, so the layers of a network that differ only in their
 * weights become equal kernels, and cse leaves one. */
#include "lowering/passes.h"

#include "dialects/loop/loop.h"

static bool is_memory(const Value *value)
{
    return value->type->kind == TYPE_BUFFER || value->type->kind == TYPE_POINTER;
}

/* Appends the values that the loop takes from outside, in the order of their first use. */
static bool find_captures(const Op *parallel, Arena *scratch, ValueList *captures)
{
    Map seen = {.arena = scratch};
    FOR_NESTED_OPS(op, parallel) {
        if (op_is(op, LOOP_PARALLEL))
            return op_error(op, "cannot lie in another parallel loop");
        for (int i = 0; i < op->operand_count; i++) {
            Value *value = op_operand(op, i);
            if (!value || value_region(value) != parallel->parent || map_get(&seen, value))
                continue;
            if (!is_memory(value))
                return op_error(op, "a parallel loop can take only buffers from outside, not %s",
                                type_string(op->ctx, value->type));
            map_put(&seen, value, value);
            VEC_PUSH(scratch, captures, value);
        }
    }
    return true;
}

static bool outline(PassContext *pass, Op *parallel)
{
    Builder b = pass_builder(pass, parallel);
    Op *kernel = build_op(&b, LOOP_KERNEL, type_kernel(b.ctx), NO_VALUES, NO_ATTRS);
    ValueList operands = {0};
    VEC_PUSH(pass->scratch, &operands, op_result(kernel));
    if (!find_captures(parallel, pass->scratch, &operands))
        return false;

    const Region *body = &parallel->regions[0];
    Map mapping = {.arena = pass->scratch};
    int64_t next_index = 0;
    b.next_index = &next_index;
    map_indices(&mapping, body,
                region_begin(&b, &kernel->regions[0], shape_of_indices(body->indices)));
    region_add_args(&b, b.region, operands.count - 1);
    for (int i = 1; i < operands.count; i++) {
        b.region->args[i - 1].type =
            type_pointer_into(b.ctx, operands.at[i]->type, value_elem(operands.at[i]));
        map_put(&mapping, operands.at[i], &b.region->args[i - 1]);
    }
    region_inline_mapped(&b, body, &mapping);
    region_end(&b, NO_VALUES);
    build_op(&b, LOOP_LAUNCH, NULL, (Values){operands.count, operands.at},
             attr_entries(parallel->attrs));
    op_erase(parallel);
    return true;
}

static bool run(PassContext *pass, Op *func)
{
    FOR_OPS(op, &func->regions[0])
        if (op_is(op, LOOP_PARALLEL) && !outline(pass, op))
            return false;
    return true;
}

const Pass pass_outline_kernels = {"outline-kernels", "Turn parallel loops into launched kernels",
                                   AT_LOOP, .run = run};
