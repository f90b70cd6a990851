/* An island takes in the generates around it that it can have without a further copy: those that
 * are computed from the host's data alone, and that the GPU does not read. */
#include "lowering/placement.h"

#include "dialects/loop/flow.h"
#include "ir/remark.h"
#include "ir/state.h"
#include "lowering/schedule.h"

/* What a tensor is computed from. Later ones prevail. */
typedef enum Origin { FROM_INPUTS, FROM_ISLAND, FROM_GPU } Origin;

static const Origin origin_values[] = {FROM_INPUTS, FROM_ISLAND, FROM_GPU};

/* The type of its sums, if that keeps a kernel off the GPU; otherwise ELEM_NONE. */
static Elem obstacle(const Op *kernel)
{
    Elem sums = op_has_trait(kernel, TRAIT_ANCHOR) ? sums_elem(kernel) : ELEM_F32;
    return sums == ELEM_F32 || sums == ELEM_I32 ? ELEM_NONE : sums;
}

static Origin origin_of(Placement *placement, const Op *op)
{
    const Origin *known = op ? map_get(&placement->origins, op) : NULL;
    if (op_is(op, FLOW_CUSTOM))
        return flow_needs_host(op) ? FROM_ISLAND : FROM_GPU;
    if (known || !is_kernel(op))
        return known ? *known : FROM_INPUTS;
    const ScheduleKind *kind = schedule_kind(op);
    Origin origin = FROM_INPUTS;
    if (kind && kind != &schedule_view) {
        origin = kind->on_gpu ? FROM_GPU : FROM_ISLAND;
    } else if (op_has_trait(op, TRAIT_ANCHOR)) {
        origin = obstacle(op) ? FROM_ISLAND : FROM_GPU;
    } else {
        FOR_NESTED_OPS(load, op) {
            Origin source =
                origin_of(placement, op_is(load, TILE_LOAD) ? op_operand(load, 0)->op : NULL);
            origin = source > origin ? source : origin;
        }
    }
    map_put(&placement->origins, op, &origin_values[origin]);
    return origin;
}

Placement placement_start(const Op *func, const Target *target, Arena *arena)
{
    Placement placement = {target->arch == ARCH_NVPTX, {.arena = arena}};
    FOR_OPS(op, &func->regions[0]) /* in order, so that it never recurses far */
        if (placement.has_gpu)
            origin_of(&placement, op);
    return placement;
}

static bool is_read_on(const Value *tensor, bool gpu)
{
    FOR_USES(use, tensor) {
        if (gpu ? op_is(use->user, FLOW_CUSTOM) && !flow_needs_host(use->user)
                : flow_needs_host(use->user))
            return true;
        const Op *reader = enclosing_kernel(use->user);
        const ScheduleKind *kind = schedule_kind(reader);
        if (kind == &schedule_view ? is_read_on(op_result(reader), gpu)
                                   : kind && kind->on_gpu == gpu)
            return true;
    }
    return false;
}

bool belongs_on_gpu(Placement *placement, const Op *kernel)
{
    if (!placement->has_gpu || op_has_trait(kernel, TRAIT_ANCHOR))
        return placement->has_gpu && !obstacle(kernel);
    Origin origin = origin_of(placement, kernel);
    if (origin == FROM_GPU || is_read_on(op_result(kernel), true))
        return true;
    return origin == FROM_INPUTS && !is_read_on(op_result(kernel), false);
}

Memory home_of(Value *tensor, const Target *target)
{
    Value *storage = storage_of(tensor);
    const ScheduleKind *kind = schedule_kind(storage->op);
    bool is_input = !storage->op && op_is(storage->region->owner, BUILTIN_FUNC) &&
                    !state_of_input(storage, NULL);
    bool on_host = flow_needs_host(storage->op) || (is_input && is_read_on(storage, false));
    bool on_gpu = kind ? kind->on_gpu : target->arch == ARCH_NVPTX && !on_host;
    return on_gpu ? MEMORY_DEVICE : MEMORY_HOST;
}

/* CPU kernels with no GPU kernel between them. */
typedef struct Island {
    const Op *first, *last;
    const Op *cause; /* NULL if only its schedules keep it there */
    int kernels;
} Island;

/* Moves on to the next one, starting from a zeroed Island. */
static bool next_island(const Op *func, Island *island)
{
    const Op *op = island->last ? island->last->next : func->regions[0].first;
    for (*island = (Island){0}; op; op = op->next) {
        const ScheduleKind *kind = schedule_kind(op);
        if (kind && kind->on_gpu && island->first)
            break;
        bool is_bound = flow_needs_host(op);
        if (!is_bound && (!kind || kind->on_gpu || kind == &schedule_view))
            continue;
        island->first = island->first ? island->first : op;
        island->last = op;
        island->cause = island->cause || !(is_bound || obstacle(op)) ? island->cause : op;
        island->kernels++;
    }
    return island->first;
}

static const char *cause_of(const Island *island)
{
    if (!island->cause)
        return "its schedule is one of the CPU's";
    if (op_is(island->cause, FLOW_DECODE_IMAGE))
        return "there is no GPU schedule for ImageDecoder";
    if (op_is(island->cause, FLOW_CUSTOM))
        return arena_printf(&island->cause->ctx->arena, "the plugin has no CUDA launch for %s",
                            op_string(island->cause, "name"));
    return arena_printf(&island->cause->ctx->arena, "there is no GPU schedule for a %s in %s",
                        op_is(island->cause, TILE_CONTRACT) ? "matrix product"
                                                            : island->cause->def->name,
                        elem_name(obstacle(island->cause)));
}

void remark_placement(const char *name, const Op *func, const Target *target)
{
    bool has_gpu = target->arch == ARCH_NVPTX;
    FOR_OPS(op, &func->regions[0]) {
        const ScheduleKind *kind = schedule_kind(op);
        if (kind && kind != &schedule_view && (kind->on_gpu || !has_gpu))
            REMARK(REMARK_DONE, name, op, "%s runs on the %s with the schedule `%s`", op_place(op),
                   has_gpu ? "GPU" : "CPU", kind->name);
    }
    for (Island island = {0}; has_gpu && next_island(func, &island);) {
        for (const Op *op = island.first; op != island.last->next; op = op->next) {
            bool is_bound = flow_needs_host(op) || (is_kernel(op) && obstacle(op));
            if (is_bound || (!island.cause && op == island.first))
                REMARK(REMARK_MISSED, name, op, "%s runs on the CPU: %s", op_place(op),
                       cause_of(&(Island){.cause = is_bound ? op : NULL}));
            else if (is_kernel(op) && schedule_kind(op) != &schedule_view)
                REMARK(REMARK_MISSED, name, op, "%s runs on the CPU, beside %s, to save a copy",
                       op_place(op), op_place(island.cause ? island.cause : island.first));
        }
    }
}

bool check_islands(PassContext *pass, const Op *func)
{
    bool fine = true;
    Island island = {0};
    while (module_target(pass->module)->arch == ARCH_NVPTX && next_island(func, &island)) {
        Loc loc = island.cause ? island.cause->loc : island.first->loc;
        if (pass->options->no_fallback)
            fine = diag_error(&pass->ctx->diag, loc,
                              "%s, and -fno-fallback forbids running it on the CPU",
                              cause_of(&island));
        else
            diag_warning(&pass->ctx->diag, loc,
                         "%s, so it runs on the CPU; -report lists the copies", cause_of(&island));
    }
    return fine;
}

/* Lists a tensor the first time that it crosses. */
static void describe_copy(Value *tensor, const char *direction, Map *seen, Text *text)
{
    Value *storage = storage_of(tensor);
    if (value_constant(storage) || map_get(seen, storage))
        return;
    map_put(seen, storage, storage);
    Context *ctx = tensor->uses->user->ctx;
    text_printf(text, "      copies %s %s\n", type_string(ctx, storage->type), direction);
}

static void describe_copies(const Op *kernel, const Target *target, Map *seen, Text *text)
{
    for (const Op *load = kernel; load; load = op_walk(load, kernel)) {
        bool reads = op_is(load, TILE_LOAD) || flow_needs_host(load);
        for (int i = 0; reads && i < load->operand_count; i++) {
            Value *tensor = op_operand(load, i);
            if (home_of(tensor, target) == MEMORY_DEVICE)
                describe_copy(tensor, "from the GPU", seen, text);
            else if (!storage_of(tensor)->op && is_read_on(storage_of(tensor), true))
                describe_copy(tensor, "to the GPU", seen, text);
        }
    }
    for (int i = 0; i < kernel->result_count; i++)
        if (is_read_on(&kernel->results[i], true))
            describe_copy(&kernel->results[i], "to the GPU", seen, text);
}

void describe_islands(const Op *func, const Target *target, Text *text)
{
    Arena scratch = {0};
    Map seen = {.arena = &scratch};
    Island island = {0};
    for (int number = 1; target->arch == ARCH_NVPTX && next_island(func, &island); number++) {
        text_printf(text, "CPU island %d, of %d kernel%s, at ", number, island.kernels,
                    island.kernels == 1 ? "" : "s");
        loc_format(text, island.cause ? island.cause->loc : island.first->loc);
        text_printf(text, ": %s\n", cause_of(&island));
        for (const Op *op = island.first; op != island.last->next; op = op->next)
            if (flow_needs_host(op) || (is_kernel(op) && schedule_kind(op) != &schedule_view))
                describe_copies(op, target, &seen, text);
    }
    arena_release(&scratch);
}
