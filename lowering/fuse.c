/* Inlining of one kernel into others, and the limits on it. */
#include "lowering/fuse.h"

#include "ir/cleanup.h"
#include "ir/remark.h"
#include "ir/steps.h"

enum { MOST_WORK = 400, MOST_INDEX_GROWTH = 800 };

static int heaviest_index(const Op *op)
{
    int weight = 1;
    for (const Op *inner = op; inner; inner = op_walk(inner, op)) {
        Index index = op_index(inner, op_is(inner, TILE_IF) ? "conditions" : "at");
        if (op_is(inner, ARITH_INDEX))
            index = SHAPE(op_dim(inner, "value"));
        for (int d = 0; d < index.rank; d++)
            weight = index.at[d]->weight > weight ? index.at[d]->weight : weight;
    }
    return weight;
}

bool inlining_stays_small(const Op *producer, const Op *load)
{
    const Op *consumer = enclosing_kernel(load);
    const Region *region = &consumer->regions[kernel_region_number(consumer, load)];
    int added = region_work(&producer->regions[0]) - 1;
    return (added <= 0 || region_work(region) + added <= MOST_WORK) &&
           heaviest_index(producer) * heaviest_index(load) <= MOST_INDEX_GROWTH;
}

void fuse_into(PassContext *pass, const char *name, Op *producer, OpList loads)
{
    if (loads.count && !change_allowed(pass, producer))
        return;
    OpList consumers = {0};
    for (int i = 0; i < loads.count; i++) {
        Op *consumer = enclosing_kernel(loads.at[i]);
        if (!consumers.count || consumers.at[consumers.count - 1] != consumer)
            VEC_PUSH(pass->scratch, &consumers, consumer);
        if (producer->loc && producer->loc != consumer->loc)
            REMARK(REMARK_DONE, name, producer, "%s fused into %s", op_place(producer),
                   op_place(consumer));
        inline_load(&pass->module->arena, loads.at[i]);
    }
    for (int i = 0; i < consumers.count; i++)
        kernel_simplify(&pass->module->arena, consumers.at[i]);
    if (op_is_unused(producer))
        op_erase(producer);
}
