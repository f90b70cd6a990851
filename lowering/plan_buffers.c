/* Places all of a function's allocations in one arena for each memory, so that a run allocates
 * nothing. Two may share memory if they are never in use at once.
 *
 * Those of fixed size come first, largest first, each in the lowest gap that it fits. Symbolic
 * sizes cannot be compared in general, so those go into slots that follow; a slot is as large as
 * the largest of its tenants, and the generated code works that out. In a huge function the
 * smaller ones of fixed size go into slots too, so that planning takes linear time.
 *
 * Sizes that depend on data are not known at the start, so each stage of the function (see
 * stages.h) has an arena for the allocations whose sizes it completes. */
#include "lowering/passes.h"

#include "dialects/loop/flow.h"
#include "dialects/loop/loop.h"
#include "dialects/loop/stages.h"

#include <stdlib.h>

enum { ALIGNMENT = 64, MOST_SLOT_WEIGHT = 100 };
/* Each allocation is compared with all that are packed, or with all open slots. */
enum { MOST_PACKED = 4096, MOST_OPEN_SLOTS = 256 };

typedef struct Allocation {
    Op *op;
    Dim bytes, offset;
    int first, last; /* the positions of the operations that use it */
    int number;      /* in the order of the function */
    struct Slot *slot;
} Allocation;

typedef VEC(Allocation *) Allocations;

typedef struct Slot {
    Dim bytes, offset;
    int busy_until;
} Slot;

/* Marks the allocation as used at `position`, along with all that points into it. */
static void find_lifetime(Allocation *allocation, const Value *value, const Map *positions)
{
    FOR_USES(use, value) {
        const Op *user = op_ancestor_in(use->user, allocation->op->parent);
        int position = *(const int *)map_get(positions, user);
        allocation->first = position < allocation->first ? position : allocation->first;
        allocation->last = position > allocation->last ? position : allocation->last;
        bool direct = op_is(user, LOOP_VIEW) || op_is(user, LOOP_PICK);
        if (direct)
            find_lifetime(allocation, op_result(user), positions);
        /* A pointer that a loop or a branch passes on is not followed, so it keeps the memory. */
        for (int i = 0; !direct && !op_is(user, FLOW_IF) && i < user->result_count; i++)
            if (user->results[i].type->kind != TYPE_SCALAR)
                allocation->last = INT32_MAX;
    }
}

static int larger_first(const void *a, const void *b)
{
    const Allocation *x = *(Allocation *const *)a, *y = *(Allocation *const *)b;
    if (x->bytes != y->bytes)
        return x->bytes->number > y->bytes->number ? -1 : 1;
    return x->number - y->number;
}

static int earlier_first(const void *a, const void *b)
{
    return (*(Allocation *const *)a)->number - (*(Allocation *const *)b)->number;
}

static void sort(Allocations all, int (*compare)(const void *, const void *))
{
    if (all.count)
        qsort(all.at, (size_t)all.count, sizeof *all.at, compare);
}

/* Returns the bytes that they take together. */
static Dim place_fixed(Context *ctx, Allocations all)
{
    Dim total = dim_const(ctx, 0);
    for (int i = 0; i < all.count && dim_is_const(total); i++) {
        /* Those before it are placed, and sorted by offset. */
        Allocation *next = all.at[i];
        int64_t offset = 0;
        for (int j = 0; j < i && all.at[j]->offset->number - offset < next->bytes->number; j++) {
            const Allocation *placed = all.at[j];
            int64_t end = placed->offset->number + placed->bytes->number;
            if (placed->first <= next->last && next->first <= placed->last && end > offset)
                offset = end;
        }
        next->offset = dim_const(ctx, offset);
        total = dim_max(total, dim_add(next->offset, next->bytes));
        int place = i;
        for (; place > 0 && all.at[place - 1]->offset->number > offset; place--)
            all.at[place] = all.at[place - 1];
        all.at[place] = next;
    }
    return total;
}

/* Lower is better: a slot of the same size, a larger one, a smaller one, and one that may be
 * either. */
static int misfit(const Slot *slot, Dim bytes)
{
    if (slot->bytes == bytes)
        return 0;
    Dim grown = dim_max(slot->bytes, bytes);
    if (grown == slot->bytes || grown == bytes)
        return grown == slot->bytes ? 1 : 2;
    return grown->weight <= MOST_SLOT_WEIGHT && grown->kind != DIM_OVERFLOW ? 3 : INT32_MAX;
}

typedef VEC(Slot *) Slots;

static Slot *best_slot(Slots open, const Allocation *allocation)
{
    Slot *best = NULL;
    int least = INT32_MAX;
    for (int s = 0; s < open.count && least > 0; s++) {
        Slot *slot = open.at[s];
        int cost = slot->busy_until < allocation->first ? misfit(slot, allocation->bytes) : least;
        if (cost < least) {
            least = cost;
            best = slot;
        }
    }
    return best;
}

/* The one that stays busy for longest takes no more tenants. */
static void close_a_slot(Slots *open)
{
    int busiest = 0;
    for (int s = 1; s < open->count; s++)
        busiest = open->at[s]->busy_until > open->at[busiest]->busy_until ? s : busiest;
    open->at[busiest] = open->at[--open->count];
}

static Dim place_in_slots(Allocations all, Dim start, Arena *scratch)
{
    Slots slots = {0}, open = {0};
    for (int i = 0; i < all.count; i++) {
        Allocation *next = all.at[i];
        Slot *slot = best_slot(open, next);
        if (!slot) {
            if (open.count == MOST_OPEN_SLOTS)
                close_a_slot(&open);
            slot = arena_copy(scratch, &(Slot){.bytes = next->bytes}, sizeof *slot);
            VEC_PUSH(scratch, &slots, slot);
            VEC_PUSH(scratch, &open, slot);
        }
        next->slot = slot;
        slot->bytes = dim_max(slot->bytes, next->bytes);
        if (next->last > slot->busy_until) /* one that is never used fits even into a busy slot */
            slot->busy_until = next->last;
    }
    for (int s = 0; s < slots.count; s++) {
        slots.at[s]->offset = start;
        start = dim_add(start, dim_round_up(slots.at[s]->bytes, ALIGNMENT));
    }
    for (int i = 0; i < all.count; i++)
        all.at[i]->offset = all.at[i]->slot->offset;
    return start;
}

static void replace_by_views(PassContext *pass, Allocations all, Value *arena)
{
    for (int i = 0; i < all.count; i++) {
        Op *op = all.at[i]->op;
        Builder b = pass_builder(pass, op);
        op_replace(op, loop_view_as(&b, arena, all.at[i]->offset, value_elem(op_result(op))));
    }
}

typedef struct Stage {
    Allocations fixed, slotted;
} Stage;

static bool plan_stage(PassContext *pass, Op *func, const Op *definer, Stage *stage, Memory memory)
{
    if (!stage->fixed.count && !stage->slotted.count)
        return true;
    sort(stage->fixed, larger_first);
    while (stage->fixed.count > MOST_PACKED)
        VEC_PUSH(pass->scratch, &stage->slotted, stage->fixed.at[--stage->fixed.count]);
    sort(stage->slotted, earlier_first);
    Dim total = place_in_slots(stage->slotted, place_fixed(pass->ctx, stage->fixed), pass->scratch);
    if (total->kind == DIM_OVERFLOW)
        return op_error(func, "the size of its working memory overflows");
    Builder b = pass_builder(pass, stage_start(func, definer));
    b.loc = func->loc;
    const Type *type = type_in_memory(b.ctx, type_buffer(b.ctx, ELEM_U8, SHAPE(total)), memory);
    Value *arena = build_value(&b, LOOP_ARENA, type, NO_VALUES, NO_ATTRS);
    replace_by_views(pass, stage->fixed, arena);
    replace_by_views(pass, stage->slotted, arena);
    return true;
}

static bool plan(PassContext *pass, Op *func, Memory memory)
{
    Region *body = &func->regions[0];
    Map positions = {.arena = pass->scratch};
    Stages stages = stages_of(func, pass->scratch);
    Stage *contents = ARENA_NEW(pass->scratch, Stage, stages.definers.count);
    int position = 0;
    const Op *earlier_arena = NULL;
    FOR_OPS(op, body) {
        position++;
        map_put(&positions, op, arena_copy(pass->scratch, &position, sizeof position));
        earlier_arena =
            op_is(op, LOOP_ARENA) && op_result(op)->type->memory == memory ? op : earlier_arena;
    }

    FOR_OPS(op, body) {
        if (!op_is(op, LOOP_ALLOC) || op_result(op)->type->memory != memory)
            continue;
        if (earlier_arena)
            return op_error(op, "cannot be placed, since the function has an arena already");
        Allocation *allocation = ARENA_NEW(pass->scratch, Allocation, 1);
        *allocation =
            (Allocation){op, type_bytes(op->ctx, op_result(op)->type), .first = INT32_MAX};
        allocation->number = *(const int *)map_get(&positions, op);
        find_lifetime(allocation, op_result(op), &positions);
        if (dim_is_const(allocation->bytes))
            allocation->bytes = dim_round_up(allocation->bytes, ALIGNMENT);
        Stage *stage = &contents[stage_of_dim(&stages, allocation->bytes)];
        Allocations *list = dim_is_const(allocation->bytes) ? &stage->fixed : &stage->slotted;
        VEC_PUSH(pass->scratch, list, allocation);
    }
    for (int i = 0; i < stages.definers.count; i++)
        if (!plan_stage(pass, func, stages.definers.at[i], &contents[i], memory))
            return false;
    return true;
}

static bool run(PassContext *pass, Op *func)
{
    return plan(pass, func, MEMORY_HOST) && plan(pass, func, MEMORY_DEVICE);
}

const Pass pass_plan_buffers = {"plan-buffers", "Place all allocations in one arena, by lifetime",
                                AT_LOOP, .run = run};
