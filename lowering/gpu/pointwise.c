/* The GPU's schedules of a generate. In "gpu-elements" a thread computes one vector of the result,
 * so a warp's accesses are contiguous. In "gpu-rows" a warp or a block shares each long reduction,
 * and then the row that uses it. */
#include "lowering/emit/loop_groups.h"
#include "lowering/gpu/gpu.h"

enum { LANES, TEAM };
enum { VECTOR_LANES = 4, SHORTEST_SHARED_REDUCTION = 32, MOST_TURNS_OF_A_WARP = 1024 };

static bool takes(const Op *kernel)
{
    return op_is(kernel, TILE_GENERATE);
}

static bool check_lanes(const Scheduled *kernel)
{
    return !(kernel->values[LANES] & (kernel->values[LANES] - 1)) ||
           op_error(kernel->op, "the schedule's `lanes` must be a power of two");
}

/* A ragged line would be read lane by lane anyway, and then neighbouring threads had better read
 * neighbouring elements. */
static int lanes_for(Dim line)
{
    return dim_is(dim_modc(line, VECTOR_LANES), 0) ? VECTOR_LANES : 1;
}

static void choose_elements(Scheduled *kernel)
{
    Arena scratch = {0};
    LoopGroups loops = group_loops(kernel->op, &scratch);
    kernel->values[LANES] = lanes_for(group_size(&loops, loops.line));
    arena_release(&scratch);
}

/* A team for each vector of the result. */
static Team begin_vectors(Builder *b, const LoopGroups *loops, int lanes, int size, Map *mapping)
{
    Dim vectors = dim_ceil_divc(group_size(loops, loops->line), lanes);
    Team team = teams_begin(
        b, SHAPE(group_size(loops, loops->rows), group_size(loops, loops->middle), vectors), size);
    group_bind(mapping, loops->rows, team.item.at[0]);
    group_bind(mapping, loops->middle, team.item.at[1]);
    return team;
}

static bool lower_elements(const Scheduled *kernel, const Emitter *e)
{
    if (!check_lanes(kernel))
        return false;
    int lanes = (int)kernel->values[LANES];
    LoopGroups loops = group_loops(kernel->op, e->scratch);
    Map mapping = {.arena = e->scratch};
    Team team = begin_vectors(e->b, &loops, lanes, 1, &mapping);
    Dim start = dim_mulc(team.item.at[2], lanes);
    vectorize_row_part(e, &loops, &mapping);
    vectorize_elements(e, &loops, &mapping, start,
                       lanes_within(e->b, lanes, start, group_size(&loops, loops.line)));
    teams_end(e->b, &team);
    return true;
}

const ScheduleKind gpu_elements = {
    "gpu-elements", {[LANES] = {"lanes", 1, 8}}, .on_gpu = true,
    .takes = takes, .choose = choose_elements,   .lower = lower_elements,
};

/* Of those that lie directly in the body, which all threads reach. NULL if there is none. */
static const Op *longest_reduce(const Op *generate)
{
    const Op *longest = NULL;
    FOR_OPS(op, &generate->regions[0])
        if (op_is(op, TILE_REDUCE) &&
            (!longest || dim_estimate(reduce_length(op)) > dim_estimate(reduce_length(longest))))
            longest = op;
    return longest;
}

static bool rows_pay(const Scheduled *kernel)
{
    const Op *reduce = longest_reduce(kernel->op);
    return reduce && dim_estimate(reduce_length(reduce)) >= SHORTEST_SHARED_REDUCTION;
}

static void choose_rows(Scheduled *kernel)
{
    Arena scratch = {0};
    LoopGroups loops = group_loops(kernel->op, &scratch);
    arena_release(&scratch);
    const Op *reduce = longest_reduce(kernel->op);
    bool along_line = loops.reduces_by_row || reduce_vector_axis(reduce) < 0;
    kernel->values[LANES] = along_line ? lanes_for(group_size(&loops, loops.line)) : 1;
    Dim length = reduce_length(reduce);
    int64_t rows = dim_estimate(group_size(&loops, loops.rows));
    bool is_long =
        dim_estimate(length) > (rows < ENOUGH_BLOCKS ? WARP_THREADS * VECTOR_LANES * 2
                                                     : MOST_TURNS_OF_A_WARP * VECTOR_LANES);
    kernel->values[TEAM] = is_long ? PLAIN_BLOCK_THREADS : WARP_THREADS;
}

/* If the lanes are free, they go along the reduction's contiguous axis. */
static Value *reduce_in_team(const Emitter *e, const Team *team, const Op *reduce, Map *mapping,
                             Lanes outer)
{
    Builder *b = e->b;
    const Region *body = &reduce->regions[0];
    ReduceKind kind = reduce_kind(reduce);
    int last = body->indices.rank - 1;
    bool own_lanes = outer.count == 1 && last >= 0 && reduce_vector_axis(reduce) == last;
    int lanes = own_lanes ? lanes_for(body->indices.at[last]->extent) : 1;
    const Type *type =
        type_vector(b->ctx, value_elem(op_result(reduce)), own_lanes ? lanes : outer.count);

    Value *so_far = arith_constant(b, type, reduce_identity(kind, type->elem));
    Turns turns = turns_begin(b, team, reduce_length(reduce), lanes, &so_far);
    group_bind(mapping, body->indices, lanes_index(turns.lanes, turns.start));
    so_far = reduce_step(b, kind, so_far,
                         vectorize_body(e, body, mapping, own_lanes ? turns.lanes : outer));
    turns_end(b, &turns, &so_far);
    return team_reduce(b, team, kind, own_lanes ? combine_lanes(b, kind, so_far) : so_far);
}

static void emit_in_team(const Emitter *e, const Team *team, const Op *op, Map *mapping,
                         Lanes lanes)
{
    if (op_is(op, TILE_REDUCE))
        map_put(mapping, op_result(op), reduce_in_team(e, team, op, mapping, lanes));
    else
        vectorize_op(e, op, mapping, lanes);
}

/* A team computes what belongs to a row, and then shares its elements. */
static void emit_rows(const Emitter *e, LoopGroups *loops, int lanes, int size)
{
    Builder *b = e->b;
    const Region *body = &loops->generate->regions[0];
    Map mapping = {.arena = e->scratch};
    /* An empty row gets no team, since its part may read what is there only for its elements. */
    Dim elements = dim_mul(group_size(loops, loops->middle), group_size(loops, loops->line));
    Team team = teams_begin(b, SHAPE(group_size(loops, loops->rows), dim_minc(elements, 1)), size);
    group_bind(&mapping, loops->rows, team.item.at[0]);
    for (const Op *op = body->first; op != body->last; op = op->next)
        if (belongs_to_row(loops, op))
            emit_in_team(e, &team, op, &mapping, SCALAR_LANES);

    Nest nest = nest_begin(b, SHAPE(group_size(loops, loops->middle)), NULL, 0);
    group_bind(&mapping, loops->middle, nest.index.at[0]);
    Turns turns = turns_begin(b, &team, group_size(loops, loops->line), lanes, NULL);
    vectorize_elements(e, loops, &mapping, turns.start, turns.lanes);
    turns_end(b, &turns, NULL);
    nest_end(b, &nest, NULL, 0);
    teams_end(b, &team);
}

/* A team computes one vector, and its first member stores it. */
static void emit_reduced_vectors(const Emitter *e, LoopGroups *loops, int count, int size)
{
    Builder *b = e->b;
    const Region *body = &loops->generate->regions[0];
    Map mapping = {.arena = e->scratch};
    Team team = begin_vectors(b, loops, count, size, &mapping);
    Dim start = dim_mulc(team.item.at[2], count);
    Lanes lanes = lanes_within(b, count, start, group_size(loops, loops->line));
    group_bind(&mapping, loops->line, lanes_index(lanes, start));
    for (const Op *op = body->first; op != body->last; op = op->next)
        emit_in_team(e, &team, op, &mapping, lanes);
    Op *leader = when_begin(b, SHAPE(dim_mulc(team.member, -1)));
    store_generated(e, loops->generate, &mapping, lanes);
    when_end(b, leader);
    teams_end(b, &team);
}

static bool lower_rows(const Scheduled *kernel, const Emitter *e)
{
    int lanes = (int)kernel->values[LANES], size = (int)kernel->values[TEAM];
    if (!check_lanes(kernel))
        return false;
    if (size != WARP_THREADS && size != PLAIN_BLOCK_THREADS)
        return op_error(kernel->op, "the schedule's `team` must be %d or %d", WARP_THREADS,
                        PLAIN_BLOCK_THREADS);
    LoopGroups loops = group_loops(kernel->op, e->scratch);
    if (loops.reduces_by_row)
        emit_rows(e, &loops, lanes, size);
    else
        emit_reduced_vectors(e, &loops, lanes, size);
    return true;
}

const ScheduleKind gpu_rows = {
    "gpu-rows",
    {[LANES] = {"lanes", 1, 8}, [TEAM] = {"team", WARP_THREADS, PLAIN_BLOCK_THREADS}},
    .on_gpu = true,
    .takes = takes,
    .pays = rows_pay,
    .choose = choose_rows,
    .lower = lower_rows,
};
