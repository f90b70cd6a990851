/* Grids and teams. */
#include "lowering/gpu/gpu.h"

Grid grid_begin(Builder *b, Shape blocks, int threads)
{
    Op *parallel = build_op(b, LOOP_PARALLEL, NULL, NO_VALUES, NO_ATTRS);
    Index at = region_begin(b, &parallel->regions[0],
                            SHAPE(shape_count(b->ctx, blocks), dim_const(b->ctx, threads)));
    Shape warps = SHAPE(dim_const(b->ctx, threads / WARP_THREADS), dim_const(b->ctx, WARP_THREADS));
    Grid grid = {name_coordinates(b, at.at[0], blocks), at.at[1], .threads = threads};
    Index thread = name_coordinates(b, at.at[1], warps);
    grid.warp = thread.at[0];
    grid.lane = thread.at[1];
    return grid;
}

Team teams_begin(Builder *b, Shape items, int size)
{
    Dim count = shape_count(b->ctx, items);
    /* Little work is spread over more multiprocessors by smaller blocks. */
    int threads = PLAIN_BLOCK_THREADS;
    while (threads > 2 * WARP_THREADS && threads > size &&
           count->high < (int64_t)ENOUGH_BLOCKS * (threads / size))
        threads /= 2;
    int each = threads / size;
    Grid grid = grid_begin(b, SHAPE(dim_ceil_divc(count, each)), threads);
    Dim number = dim_add(dim_mulc(grid.block.at[0], each), dim_divc(grid.thread, size));
    Team team = {.member = dim_modc(grid.thread, size), .size = size};
    team.inside = when_begin(b, SHAPE(dim_below(number, count)));
    team.item = name_coordinates(b, number, items);
    return team;
}

void teams_end(Builder *b, const Team *team)
{
    while (team->inside && b->region->owner != team->inside)
        region_end(b, NO_VALUES);
    when_end(b, team->inside);
    tasks_end(b);
}

static Value *butterfly(Builder *b, ReduceKind kind, Value *x, int members)
{
    for (int distance = members / 2; distance > 0; distance /= 2)
        x = reduce_step(b, kind, x, gpu_exchange(b, x, dim_const(b->ctx, distance), true));
    return x;
}

Value *team_reduce(Builder *b, const Team *team, ReduceKind kind, Value *x)
{
    x = butterfly(b, kind, x, team->size < WARP_THREADS ? team->size : WARP_THREADS);
    int warps = team->size / WARP_THREADS, lanes = x->type->lanes;
    if (warps <= 1)
        return x;
    Value *partial = gpu_shared(b, value_elem(x), (int64_t)warps * lanes);
    Op *leader = when_begin(b, SHAPE(dim_mulc(dim_modc(team->member, WARP_THREADS), -1)));
    loop_store(b, x, partial, dim_mulc(dim_divc(team->member, WARP_THREADS), lanes), NULL);
    when_end(b, leader);
    gpu_barrier(b);
    return butterfly(
        b, kind, loop_load(b, partial, dim_mulc(dim_modc(team->member, warps), lanes), lanes, NULL),
        warps);
}

Dim reduce_length(const Op *reduce)
{
    return shape_count(reduce->ctx, region_extents(&reduce->regions[0]));
}

Lanes lanes_within(Builder *b, int count, Dim start, Dim extent)
{
    bool whole = dim_is(dim_modc(extent, count), 0);
    return lanes_new(b, count, whole ? dim_const(b->ctx, count) : dim_sub(extent, start));
}

Turns turns_begin(Builder *b, const Team *team, Dim count, int lanes, Value **carried)
{
    Dim own = dim_ceil_divc(dim_sub(dim_ceil_divc(count, lanes), team->member), team->size);
    Turns turns = {.nest = nest_begin(b, SHAPE(own), carried, carried != NULL)};
    turns.start =
        dim_mulc(dim_add(dim_mulc(turns.nest.index.at[0], team->size), team->member), lanes);
    turns.lanes = lanes_within(b, lanes, turns.start, count);
    return turns;
}

void turns_end(Builder *b, const Turns *turns, Value **carried)
{
    nest_end(b, &turns->nest, carried, carried != NULL);
}
