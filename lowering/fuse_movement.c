/* Transposes, reshapes, slices and broadcasts become index arithmetic in their readers. That costs
 * nothing, so it is done wherever it can be. A concat or a pad brings a branch with it, and is
 * fused only where that saves storing it. */
#include "lowering/fuse.h"
#include "lowering/passes.h"

#include "ir/cleanup.h"
#include "ir/remark.h"

enum { MOST_BRANCHES = 16 };

/* An anchor reads its operands many times over, and wants them at plain addresses. */
static bool takes_branches(const Op *load)
{
    const Op *consumer = enclosing_kernel(load);
    return op_ancestor_in(load, kernel_result_region(consumer)) &&
           op_count_nested(consumer, TILE_IF) <= MOST_BRANCHES;
}

/* Whether its branches alternate, as those of a channel shuffle do. One such pattern makes plain
 * vector shuffles, but patterns within patterns scatter the elements ever more. */
static bool interleaves(const Op *generate)
{
    FOR_NESTED_OPS(choice, generate) {
        Shape conditions = op_is(choice, TILE_IF) ? op_index(choice, "conditions") : (Shape){0};
        for (int i = 0; i < conditions.rank; i++)
            if (dim_division_count(conditions.at[i]))
                return true;
    }
    return false;
}

/* Why the reader cannot take the movement, or NULL. */
static const char *obstacle(const Op *generate, const Op *user, int branches, bool alternates)
{
    if (!is_open_kernel(enclosing_kernel(user)))
        return "its result has to be stored";
    if (!inlining_stays_small(generate, user))
        return "the reader's indices would grow too intricate";
    if (branches && !takes_branches(user))
        return "it branches, and the reader is a product or has many branches already";
    return alternates && op_is(op_parent(user), TILE_IF) ? "it interleaves, and the reader branches"
                                                         : NULL;
}

void fuse_movement(PassContext *pass, Op *generate)
{
    const char *name = pass_fuse_movement.name;
    int branches = op_count_nested(generate, TILE_IF);
    bool alternates = interleaves(generate);
    OpList users = users_of(op_result(generate), pass->scratch), loads = {0};
    for (int i = 0; i < users.count; i++) {
        Op *user = users.at[i];
        const char *why = branches > MOST_BRANCHES ? "it has too many branches"
                                                   : obstacle(generate, user, branches, alternates);
        if (!why)
            VEC_PUSH(pass->scratch, &loads, user);
        else if (generate->loc && op_is(user, TILE_LOAD))
            REMARK(REMARK_MISSED, name, generate, "%s not fused into %s: %s", op_place(generate),
                   op_place(enclosing_kernel(user)), why);
    }
    if (!branches || loads.count == users.count)
        fuse_into(pass, name, generate, loads);
}

static bool run(PassContext *pass, Op *func)
{
    FOR_OPS(op, &func->regions[0])
        if (op_is(op, TILE_GENERATE) && is_open_kernel(op) && region_only_moves(&op->regions[0]))
            fuse_movement(pass, op);
    remove_dead_code(func);
    return true;
}

const Pass pass_fuse_movement = {"fuse-movement", "Turn data movement into index arithmetic",
                                 AT_TILE, .run = run};
