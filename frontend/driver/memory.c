/* Adds up buffers. A weight that several kernels read counts once. */
#include "frontend/driver/memory.h"

#include "dialects/loop/flow.h"
#include "dialects/loop/loop.h"
#include "ir/typical_size.h"

#include <inttypes.h>

static Dim bytes_of(Context *ctx, const Value *buffers, int count)
{
    Dim bytes = dim_const(ctx, 0);
    for (int i = 0; i < count; i++)
        bytes = dim_add(bytes, type_bytes(ctx, buffers[i].type));
    return bytes;
}

MemoryUse memory_use(const Module *module)
{
    Context *ctx = module->ctx;
    Dim none = dim_const(ctx, 0);
    MemoryUse use = {none, none, none};
    Arena scratch = {0};
    Map counted = {.arena = &scratch};
    FOR_NESTED_OPS(op, module->op) {
        if (op_is(op, LOOP_ARENA))
            use.arena = dim_add(use.arena, type_bytes(ctx, op_result(op)->type));
        if (op_is(op, BUILTIN_FUNC))
            use.tensors =
                dim_add(use.tensors, bytes_of(ctx, op->regions[0].args, op->regions[0].arg_count));
        /* A loop keeps two rounds, and a stack that grows has a copy. */
        if (is_flow_op(op))
            use.tensors =
                dim_add(use.tensors, dim_mulc(bytes_of(ctx, op->results, op->result_count),
                                              op_is(op, FLOW_REPEAT) ? 3 : 1));
        const Attr *tensor = op_is(op, BUILTIN_CONSTANT) ? op_attr(op, "value") : NULL;
        if (tensor && !map_get(&counted, tensor->blob)) {
            use.weights = dim_add(use.weights, type_bytes(ctx, tensor->type));
            map_put(&counted, tensor->blob, op);
        }
    }
    arena_release(&scratch);
    return use;
}

static bool depends_on_data(const Module *module, Dim bytes)
{
    Arena scratch = {0};
    Map late = {.arena = &scratch};
    collect_defined_sizes(module_body(module), &late);
    bool depends = dim_uses_any(bytes, &late);
    arena_release(&scratch);
    return depends;
}

static Dim one(const void *user, Dim symbol)
{
    (void)user;
    return dim_const(symbol->ctx, 1);
}

Dim dim_at_ones(Dim bytes)
{
    return dim_evaluate(bytes, one, NULL);
}

bool check_memory(const Module *module, int64_t weights, int64_t most)
{
    MemoryUse use = memory_use(module);
    use.weights = weights ? dim_const(module->ctx, weights) : use.weights;
    Dim total = dim_add(dim_add(use.weights, use.arena), use.tensors);
    if (total->high <= most)
        return true;
    Diag *diag = &module->ctx->diag;
    if (depends_on_data(module, total))
        return diag_error(diag, module->op->loc,
                          "the memory that it needs depends on data, so -max-memory cannot be "
                          "checked; with -c, a run stays within the arena that it is given");
    if (!dim_is_const(total) && dim_is_foreseen(total))
        return diag_error(diag, module->op->loc,
                          "it may need %" PRId64
                          " bytes at the greatest sizes, but -max-memory is %" PRId64
                          "; narrow the -shape-profile",
                          total->high, most);
    if (!dim_is_const(total))
        return diag_error(diag, module->op->loc,
                          "the memory that it needs depends on dynamic sizes, and may exceed the "
                          "%" PRId64 " bytes of -max-memory; fix the inputs' sizes with -dim, or "
                          "bound them with -shape-profile",
                          most);
    return diag_error(
        diag, module->op->loc,
        "it needs %" PRId64 " bytes (%" PRId64 " of weights, %" PRId64 " of arena and %" PRId64
        " of inputs and outputs), but -max-memory is %" PRId64 "; -Os keeps weights small",
        total->number, use.weights->number, use.arena->number, use.tensors->number, most);
}
