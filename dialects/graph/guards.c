/* Turns guards into bounds on symbols, and gathers them as early as their sizes are known. */
#include "dialects/graph/guards.h"

#include "dialects/loop/stages.h"
#include "ir/typical_size.h"

static void add_name(void *names, Dim symbol)
{
    map_put(names, symbol->name, symbol);
}

Limits limits_of(Op *func, Arena *arena)
{
    Limits limits = {func, .names.arena = arena, .pending.arena = arena};
    const Region *body = &func->regions[0];
    for (int i = 0; i < body->arg_count; i++)
        for (int d = 0; d < value_rank(&body->args[i]); d++)
            dim_visit_symbols(value_shape(&body->args[i]).at[d], add_name, &limits.names);
    return limits;
}

bool note_limit(Limits *limits, const Op *op, const Op *place)
{
    if (!op_is(limits->func, BUILTIN_FUNC) || op_parent(place) != limits->func ||
        !op_is(op, BUILTIN_GUARD) || guard_is_equality(op))
        return false;
    Dim size = op_dim(op, "left"), limit = op_dim(op, "right");
    Dim noted = map_get(&limits->pending, size);
    if (size->kind != DIM_SIZE || !map_get(&limits->names, size->name) || !dim_is_const(limit) ||
        limit->number <= 0 || limit->number >= (noted ? noted : size)->high)
        return false;
    map_put(&limits->pending, size,
            dim_typical_size(op->ctx, size->name, limit->number, typical_size(size)));
    return true;
}

void apply_limits(Limits *limits)
{
    if (limits->pending.count)
        op_substitute(limits->func, &limits->pending);
    limits->pending = (Map){.arena = limits->pending.arena};
}

Dim guard_excess(const Op *guard)
{
    return dim_sub(op_dim(guard, "left"), op_dim(guard, "right"));
}

bool guard_fails(const Op *guard, Dim excess)
{
    return dim_is_const(excess) &&
           (guard_is_equality(guard) ? excess->number != 0 : excess->number > 0);
}

void hoist_guards(Op *func)
{
    Arena scratch = {0};
    Map seen = {.arena = &scratch};
    Region *body = &func->regions[0];
    Stages stages = stages_of(func, &scratch);
    /* Of the guards that each stage has so far; at first its definer, if any. */
    Op **last =
        arena_copy(&scratch, stages.definers.at, (size_t)stages.definers.count * sizeof *last);
    FOR_OPS(op, body) {
        if (!op_is(op, BUILTIN_GUARD))
            continue;
        const Attr *condition = attr_with(op->ctx, op->attrs, "message", NULL);
        if (map_get(&seen, condition)) {
            op_erase(op);
            continue;
        }
        map_put(&seen, condition, op);
        int stage = stage_of_attr(&stages, condition);
        op_move(op, body, last[stage] ? last[stage]->next : body->first);
        last[stage] = op;
    }
    arena_release(&scratch);
}
