/* Numbers the stages, and finds the latest among those of some symbols. */
#include "dialects/loop/stages.h"

#include "ir/builtin.h"
#include "ir/defined_sizes.h"

Stages stages_of(const Op *func, Arena *arena)
{
    Stages stages = {.by_symbol.arena = arena};
    VEC_PUSH(arena, &stages.definers, NULL);
    FOR_OPS(op, &func->regions[0]) {
        if (!op_defined_count(op))
            continue;
        int *number = arena_copy(arena, &stages.definers.count, sizeof *number);
        VEC_PUSH(arena, &stages.definers, op);
        for (int i = 0; i < op_defined_count(op); i++)
            map_put(&stages.by_symbol, op_defined_size(op, i), number);
    }
    return stages;
}

typedef struct Search {
    const Stages *stages;
    int latest;
} Search;

static void look_at(void *user, Dim symbol)
{
    Search *search = user;
    const int *number = map_get(&search->stages->by_symbol, symbol);
    if (number && *number > search->latest)
        search->latest = *number;
}

int stage_of_dim(const Stages *stages, Dim d)
{
    return stage_of_attr(stages, attr_dim(d));
}

int stage_of_attr(const Stages *stages, const Attr *attr)
{
    Search search = {stages, 0};
    attr_visit_symbols(attr, look_at, &search);
    return search.latest;
}

Op *stage_start(const Op *func, const Op *definer)
{
    Op *op = definer ? definer->next : func->regions[0].first;
    while (op_is(op, BUILTIN_GUARD))
        op = op->next;
    return op;
}
