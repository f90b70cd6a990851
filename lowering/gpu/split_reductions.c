/* A GPU gives a reduction one block at most, so a few long ones, such as the maximum of a whole
 * tensor, would leave it nearly idle. This cuts them into parts that a kernel of their own reduces.
 * If the result then serves a row of elements, the parts are combined by a further kernel, and the
 * row is free to spread over many blocks too. */
#include "ir/remark.h"
#include "ir/steps.h"
#include "lowering/emit/loop_groups.h"
#include "lowering/fuse.h"
#include "lowering/gpu/gpu.h"
#include "lowering/passes.h"

/* A block takes about as long over the shortest as the added launches do. */
enum { PART_LENGTH = 2048, SHORTEST_SPLIT = 8 * PART_LENGTH };

typedef struct Split {
    PassContext *pass;
    Op *generate;
    Index rows; /* the generate's indices that its reductions vary with */
    Dim count;  /* of rows, but 0 if they are empty: then nothing may be read for them */
} Split;

/* The reduction's indices, as its first load runs through them from the outside in. */
static Index in_memory_order(const Op *reduce)
{
    Index order = reduce->regions[0].indices;
    const Op *load = reduce;
    while (!op_is(load, TILE_LOAD))
        load = op_walk(load, reduce);
    Dim offset = load_offset(load);
    for (int d = 1; d < order.rank; d++) {
        for (int e = d;
             e && stride_estimate(offset, order.at[e - 1]) < stride_estimate(offset, order.at[e]);
             e--) {
            Dim inner = order.at[e - 1];
            order.at[e - 1] = order.at[e];
            order.at[e] = inner;
        }
    }
    return order;
}

static void clone_before(Builder *b, const Op *end, Map *mapping)
{
    for (const Op *op = end->parent->first; op != end; op = op->next)
        op_clone(b, op, mapping);
}

/* A tensor [row, part]. What it copies from the generate but does not need is removed as dead. */
static Value *reduce_parts(const Split *s, const Op *reduce)
{
    Builder b = pass_builder(s->pass, s->generate);
    const Region *own = &s->generate->regions[0], *body = &reduce->regions[0];
    Space parts =
        generate_begin(&b, SHAPE(s->count, dim_ceil_divc(reduce_length(reduce), PART_LENGTH)));
    Map mapping = {.arena = s->pass->scratch};
    map_indices(&mapping, own, index_new(b.ctx, own->indices.rank));
    group_bind(&mapping, s->rows, parts.index.at[0]);
    clone_before(&b, reduce, &mapping);

    ReduceKind kind = reduce_kind(reduce);
    Space part = reduce_begin(&b, kind, SHAPE(dim_const(b.ctx, PART_LENGTH)));
    Dim position = dim_add(dim_mulc(parts.index.at[1], PART_LENGTH), part.index.at[0]);
    group_bind(&mapping, in_memory_order(reduce), position);
    Op *inside = choice_begin(&b, SHAPE(dim_below(position, reduce_length(reduce))));
    clone_before(&b, body->last, &mapping);
    choice_else(&b, inside, value_mapped(&mapping, region_result(body)));
    const Type *type = op_result(reduce)->type;
    Value *x = choice_end(&b, inside, arith_constant(&b, type, reduce_identity(kind, type->elem)));
    Value *result = generate_end(&b, parts, reduce_end(&b, part, x));
    kernel_simplify(b.arena, parts.op);
    return result;
}

static void split(const Split *s, Op *reduce)
{
    REMARK(REMARK_DONE, "split-reductions", s->generate,
           "cut a reduction of %s elements into parts of %d", dim_string(reduce_length(reduce)),
           PART_LENGTH);
    Value *parts = reduce_parts(s, reduce);
    Builder b = pass_builder(s->pass, s->generate);
    Space totals = generate_begin(&b, SHAPE(s->count));
    Space all = reduce_begin(&b, reduce_kind(reduce), SHAPE(value_shape(parts).at[1]));
    Value *part = tile_load(&b, parts, shape_concat(totals.index, all.index));
    Value *tensor = generate_end(&b, totals, reduce_end(&b, all, part));

    b = pass_builder(s->pass, reduce);
    Dim row = index_linearize(b.ctx, s->rows, shape_of_indices(s->rows));
    Value *total = tile_load(&b, tensor, SHAPE(row));
    op_replace(reduce, total);
    if (s->rows.rank == kernel_loops(s->generate).rank) {
        inline_load(b.arena, total->op);
        op_erase(totals.op);
    }
}

static bool has_effects(const Op *generate)
{
    FOR_NESTED_OPS(op, generate)
        if (op_has_trait(op, TRAIT_STATEFUL | TRAIT_EFFECT) || op_is(op, ARITH_CHECK))
            return true;
    return false;
}

static void split_in(PassContext *pass, Op *generate)
{
    Map depths = {.arena = pass->scratch};
    Index loops = kernel_loops(generate);
    int depth = reduction_depth(generate, &depths);
    if (depth < 0 || has_effects(generate))
        return;
    Split s = {pass, generate, .rows = shape_slice(loops, 0, depth)};
    Dim rows = shape_count(pass->ctx, shape_of_indices(s.rows));
    Dim row = shape_count(pass->ctx, shape_of_indices(shape_slice(loops, depth, loops.rank)));
    s.count = dim_mul(rows, dim_minc(row, 1));
    OpList long_ones = {0};
    FOR_OPS(op, &generate->regions[0])
        if (op_is(op, TILE_REDUCE) && dim_estimate(reduce_length(op)) >= SHORTEST_SPLIT &&
            reduce_vector_axis(op) >= 0)
            VEC_PUSH(pass->scratch, &long_ones, op);
    if (!long_ones.count || dim_estimate(rows) >= ENOUGH_BLOCKS / 2 ||
        !change_allowed(pass, generate))
        return;
    for (int i = 0; i < long_ones.count; i++)
        split(&s, long_ones.at[i]);
    kernel_simplify(&pass->module->arena, generate);
}

static bool run(PassContext *pass, Op *func)
{
    const Target *target = module_target(pass->module);
    if (!target || target->arch != ARCH_NVPTX)
        return target;
    FOR_OPS(op, &func->regions[0])
        if (op_is(op, TILE_GENERATE) && is_open_kernel(op))
            split_in(pass, op);
    return true;
}

const Pass pass_split_reductions = {"split-reductions",
                                    "Spread a few long reductions over many blocks of a GPU",
                                    AT_TILE, .run = run};
