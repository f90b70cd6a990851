/* Masks, and the opening and closing of loops and branches. */
#include "lowering/emit/loops.h"

Value *lanes_below(Builder *b, int count, Dim limit)
{
    Value *bound = arith_index(b, dim_maxc(dim_minc(limit, count), 0));
    Value *bounds = loop_splat(b, arith_cast(b, bound, ELEM_I32), count);
    Value *numbers = count == 1 ? arith_int(b, bounds->type, 0)
                                : build_value(b, LOOP_IOTA, bounds->type, NO_VALUES, NO_ATTRS);
    return arith_binary(b, ARITH_LT, numbers, bounds);
}

Lanes lanes_new(Builder *b, int count, Dim active)
{
    if (count == 1)
        return SCALAR_LANES;
    Dim all = dim_const(b->ctx, count);
    bool whole = dim_provably_at_most(all, active);
    /* Only active lanes matter, and a tighter bound on the lane lets more simplify. */
    Dim extent = dim_is_const(active) && !whole ? dim_maxc(active, 2) : all;
    return (Lanes){count, dim_fresh_index(extent), whole ? NULL : lanes_below(b, count, active)};
}

Dim lanes_index(Lanes lanes, Dim start)
{
    return lanes.symbol ? dim_add(start, lanes.symbol) : start;
}

Strip strip_over(Builder *b, Dim count, int lanes)
{
    return (Strip){.b = b, .count = count, .width = lanes};
}

bool strip_next(Strip *strip)
{
    Builder *b = strip->b;
    Values carried = {strip->carried != NULL, &strip->carried};
    if (strip->loop.op) {
        Value *results = for_end(b, strip->loop, carried);
        strip->carried = carried.count ? results : NULL;
    }
    Dim whole = dim_divc(strip->count, strip->width), left = dim_modc(strip->count, strip->width);
    while (strip->part < 2) {
        bool tail = strip->part++;
        Dim rounds = tail ? dim_minc(left, 1) : whole;
        if (dim_is(rounds, 0))
            continue;
        strip->loop = for_begin(b, rounds, carried);
        strip->carried = carried.count ? strip->loop.carried : NULL;
        strip->start = dim_mulc(tail ? whole : strip->loop.index, strip->width);
        strip->lanes = lanes_new(b, strip->width, tail ? left : dim_const(b->ctx, strip->width));
        return true;
    }
    return false;
}

/* As symbols the coordinates keep their bounds, and all that is built on them stays small. */
Index name_coordinates(Builder *b, Dim position, Shape extents)
{
    Index at = index_delinearize(position, extents);
    for (int d = 0; d < at.rank; d++)
        if (at.at[d]->count)
            at.at[d] = let_begin(b, arith_index(b, at.at[d]), extents.at[d], 0).index;
    return at;
}

/* With minima or maxima in place of the picks, LLVM would redo the steps in inner loops. */
Index name_next_coordinates(Builder *b, Index at, Dim step, Shape extents)
{
    Value *zero = arith_index(b, dim_const(b->ctx, 0)), *one = arith_index(b, dim_const(b->ctx, 1));
    for (int d = at.rank - 1; d >= 0; d--) {
        if (dim_is(extents.at[d], 1))
            continue;
        Dim moved = dim_add(at.at[d], step);
        Shape wraps = SHAPE(dim_sub(moved, extents.at[d]));
        step = let_begin(b, loop_pick(b, wraps, one, zero), dim_const(b->ctx, 2), 0).index;
        at.at[d] =
            let_begin(b, loop_pick(b, wraps, zero, arith_index(b, moved)), extents.at[d], 0).index;
    }
    return at;
}

Index tasks_begin(Builder *b, Shape tasks)
{
    return name_coordinates(b, parallel_begin(b, shape_count(b->ctx, tasks)).index, tasks);
}

void tasks_end(Builder *b)
{
    while (!op_is(b->region->owner, LOOP_PARALLEL))
        region_end(b, NO_VALUES);
    region_end(b, NO_VALUES);
}

Op *when_begin(Builder *b, Shape conditions)
{
    return conditions_simplify(&conditions) && !conditions.rank ? NULL : if_begin(b, conditions, 0);
}

void when_end(Builder *b, Op *branch)
{
    if (!branch)
        return;
    if_else(b, branch, NO_VALUES);
    if_end(b, branch, NO_VALUES);
}

Op *if_nonzero_begin(Builder *b, Value *flag, int value_count)
{
    Loop let = let_begin(b, flag, dim_const(b->ctx, 2), value_count);
    return if_begin(b, SHAPE(dim_addc(let.index, -1)), value_count);
}

void if_nonzero_end(Builder *b, Op *branch, Value **values, Value *const *otherwise)
{
    int count = branch->result_count;
    if_else(b, branch, (Values){count, values});
    if_end(b, branch, (Values){count, otherwise});
    Value *results = for_end(b, (Loop){.op = op_parent(branch)}, op_results(branch, b->arena));
    for (int i = 0; i < count; i++)
        values[i] = &results[i];
}

Nest nest_begin(Builder *b, Shape extents, Value **carried, int count)
{
    Nest nest = {.index = index_new(b->ctx, extents.rank)};
    for (int d = 0; d < extents.rank; d++) {
        if (dim_is(extents.at[d], 1))
            continue;
        nest.loops[d] = for_begin(b, extents.at[d], (Values){count, carried});
        nest.index.at[d] = nest.loops[d].index;
        for (int i = 0; i < count; i++)
            carried[i] = &nest.loops[d].carried[i];
    }
    return nest;
}

void nest_end(Builder *b, const Nest *nest, Value **carried, int count)
{
    for (int d = nest->index.rank - 1; d >= 0; d--) {
        if (!nest->loops[d].op)
            continue;
        Value *results = for_end(b, nest->loops[d], (Values){count, carried});
        for (int i = 0; i < count; i++)
            carried[i] = &results[i];
    }
}

Dim block_length(Dim total, Dim size, Dim number)
{
    if (dim_provably_at_most(total, size))
        return total;
    return dim_min(size, dim_sub(total, dim_mul(number, size)));
}
