/* A session's counter depends on chance, on earlier runs, and on which other draws were kept. In
 * its place comes 0, or in loops a number for the round, so that one which waits for a lucky draw
 * still ends. */
#include "frontend/driver/fixed_draws.h"

#include "dialects/loop/arith.h"
#include "dialects/loop/flow.h"
#include "ir/defined_sizes.h"

static Dim rounds_so_far(const Op *draw)
{
    Dim rounds = dim_const(draw->ctx, 0);
    for (const Op *outer = draw; outer; outer = op_parent(outer))
        if (op_is(outer, FLOW_REPEAT) && op_defined_count(outer))
            rounds = dim_add(rounds, op_defined_size(outer, 0));
    return rounds;
}

void fix_draws(Module *module)
{
    for (Op *op = module->op, *next; op; op = next) {
        next = op_walk(op, module->op);
        if (!op_is(op, ARITH_DRAW))
            continue;
        Builder b = builder_before(&module->arena, op);
        value_replace(op_result(op), arith_index(&b, rounds_so_far(op)));
        op_erase(op);
    }
}
