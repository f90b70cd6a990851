/* A launch takes microseconds however little it computes. So a GPU finds the least and the greatest
 * element of a tensor in one kernel, and each reader of a number that follows from other numbers
 * works it out for itself. DynamicQuantizeLinear is made of such steps. */
#include "ir/steps.h"
#include "lowering/emit/operands.h"
#include "lowering/fuse.h"
#include "lowering/passes.h"

enum { MOST_WORK = 64 };

static bool makes_number(const Op *op)
{
    return op_is(op, TILE_GENERATE) && is_open_kernel(op) && !value_rank(op_result(op));
}

/* The tensor of floats whose least or greatest element `op` finds, or NULL. */
static Value *searched_tensor(const Op *op)
{
    if (!op_is(op, TILE_REDUCE) || !elem_in(value_elem(op_result(op)), ELEMS_FLOAT) ||
        (reduce_kind(op) != REDUCE_MIN && reduce_kind(op) != REDUCE_MAX))
        return NULL;
    const Region *body = &op->regions[0];
    const Op *load = region_plain_load(body);
    return load && shape_provably_equal(op_index(load, "at"), region_index(body)) &&
                   shape_provably_equal(value_shape(op_operand(load, 0)), region_extents(body))
               ? op_operand(load, 0)
               : NULL;
}

/* The greatest element of -x, and that of x. */
static Value *build_reaches(Builder *b, Value *x)
{
    Space sides = generate_begin(b, SHAPE(dim_const(b->ctx, 2)));
    Space all = reduce_begin(b, REDUCE_MAX, value_shape(x));
    Value *sign = arith_index(b, dim_addc(dim_mulc(sides.index.at[0], 2), -1));
    Value *element = tile_load(b, x, all.index);
    element = arith_binary(b, ARITH_MUL, element, arith_cast(b, sign, value_elem(x)));
    return generate_end(b, sides, reduce_end(b, all, element));
}

static void read_reach(PassContext *pass, Op *reduce, Value *reaches)
{
    Builder b = pass_builder(pass, reduce);
    bool is_greatest = reduce_kind(reduce) == REDUCE_MAX;
    Value *reach = tile_load(&b, reaches, SHAPE(dim_const(b.ctx, is_greatest)));
    op_replace(reduce, is_greatest ? reach : arith_unary(&b, ARITH_NEG, reach));
}

/* `waiting` has, for each tensor, an earlier search that has no partner yet. */
static void pair_search(PassContext *pass, Op *reduce, Map *waiting)
{
    Value *x = searched_tensor(reduce);
    Op *earlier = x ? map_get(waiting, x) : NULL;
    if (x && !earlier)
        map_put(waiting, x, reduce);
    if (!earlier || reduce_kind(earlier) == reduce_kind(reduce) ||
        !change_allowed(pass, op_parent(reduce)))
        return;
    Builder b = pass_builder(pass, op_parent(earlier));
    Value *reaches = build_reaches(&b, x);
    kernel_simplify(b.arena, reaches->op);
    read_reach(pass, earlier, reaches);
    read_reach(pass, reduce, reaches);
    map_put(waiting, x, NULL);
}

static bool is_cheap(const Op *generate)
{
    FOR_OPS(op, &generate->regions[0])
        if (op->region_count || op_has_trait(op, TRAIT_STATEFUL | TRAIT_EFFECT) ||
            op_is(op, ARITH_CHECK))
            return false;
    return region_work(&generate->regions[0]) <= MOST_WORK;
}

/* An anchor's operands stay plain loads. */
static void share_out(PassContext *pass, Op *generate)
{
    if (!is_cheap(generate) || !has_only_open_readers(op_result(generate)))
        return;
    OpList loads = users_of(op_result(generate), pass->scratch);
    for (int i = 0; i < loads.count; i++)
        if (!op_ancestor_in(loads.at[i], kernel_result_region(enclosing_kernel(loads.at[i]))) ||
            !inlining_stays_small(generate, loads.at[i]))
            return;
    fuse_into(pass, pass_save_launches.name, generate, loads);
}

static bool run(PassContext *pass, Op *func)
{
    const Target *target = module_target(pass->module);
    if (!target || target->arch != ARCH_NVPTX)
        return target;
    Map waiting = {.arena = pass->scratch};
    FOR_OPS(generate, &func->regions[0])
        if (makes_number(generate))
            FOR_OPS(op, &generate->regions[0])
                pair_search(pass, op, &waiting);
    FOR_OPS(generate, &func->regions[0])
        if (makes_number(generate))
            share_out(pass, generate);
    return true;
}

const Pass pass_save_launches = {"save-launches",
                                 "Compute single numbers in the GPU kernels that read them",
                                 AT_TILE, .run = run};
