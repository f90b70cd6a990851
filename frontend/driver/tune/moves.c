/* A move changes one parameter, or the shape of a register tile. Parameters are known by their
 * names, so a kind that uses the usual ones is tuned without a word here. One that is not listed,
 * such as `tensor_cores`, is never changed. */
#include "frontend/driver/tune/moves.h"

#include "lowering/cpu/cpu.h"

typedef enum Way {
    WAY_STEP,  /* one more, and one less */
    WAY_SCALE, /* times `factor`, and divided by it */
    WAY_ENDS,  /* the least and the most */
    WAY_BLOCK, /* as WAY_SCALE, in whole tiles of `rows` on a CPU */
    WAY_DEPTH, /* as WAY_SCALE, where 0 stands for no blocks */
} Way;

// clang-format off
static const struct {
    const char *parameter;
    Way way;
    int factor;
} moves[] = {
    {"outputs", WAY_ENDS, 0},
    {"rows_outside", WAY_ENDS, 0},
    {"block_depth", WAY_DEPTH, 2},
    {"stages", WAY_STEP, 0},
    {"block_rows", WAY_BLOCK, 2},
    {"block_patches", WAY_BLOCK, 2},
    {"block_keys", WAY_BLOCK, 2},
    {"rows", WAY_SCALE, 2},
    {"columns", WAY_SCALE, 2},
    {"warps_down", WAY_SCALE, 2},
    {"warps_across", WAY_SCALE, 2},
    {"warps", WAY_SCALE, 2},
    {"team", WAY_ENDS, 0},
    {"groups", WAY_SCALE, 2},
    {"pixels", WAY_STEP, 0},
    {"lanes", WAY_SCALE, 2},
    {"task_lanes", WAY_SCALE, 2},
    {"block_lines", WAY_SCALE, 2},
    {"grain", WAY_SCALE, 4},
};
// clang-format on

enum { FIRST_BLOCK_DEPTH = 256, DEPTH_STEP = 32 };

/* One kernel of a chain, while its neighbours are listed. */
typedef struct Mover {
    Context *ctx;
    Arena *arena;
    const Attr *schedules;
    int link;
    const ScheduleKind *kind;
    const Target *target;
    ScheduleList *found;
} Mover;

static const Attr *current(const Mover *m)
{
    return m->schedules->items[m->link];
}

static int64_t value_of(const Attr *schedule, const char *name)
{
    return attr_get_int(schedule, name, 0);
}

static const Parameter *parameter_of(const Mover *m, const char *name)
{
    for (int i = 0; i < MOST_PARAMETERS && m->kind->parameters[i].name; i++)
        if (!strcmp(m->kind->parameters[i].name, name))
            return &m->kind->parameters[i];
    return NULL;
}

static const Attr *with(const Mover *m, const Attr *schedule, const char *name, int64_t value)
{
    const Parameter *limits = parameter_of(m, name);
    value = value < limits->least ? limits->least : value > limits->most ? limits->most : value;
    return attr_with(m->ctx, schedule, name, attr_int(m->ctx, value));
}

static bool has_register_tile(const Mover *m)
{
    return parameter_of(m, "vectors");
}

/* The schedule's block, if it has one, times `more` over `less`, in whole tiles. */
static const Attr *with_block(const Mover *m, const Attr *schedule, int64_t more, int64_t less)
{
    int64_t rows = has_register_tile(m) ? value_of(schedule, "rows") : 1;
    for (int i = 0; i < COUNT_OF(moves); i++) {
        if (moves[i].way != WAY_BLOCK || !parameter_of(m, moves[i].parameter))
            continue;
        int64_t tiles =
            (value_of(schedule, moves[i].parameter) * more + less * rows - 1) / (less * rows);
        schedule = with(m, schedule, moves[i].parameter, tiles * rows);
    }
    return schedule;
}

static void offer(const Mover *m, const Attr *schedule)
{
    const Attr *schedules[MOST_CHAINED];
    for (int i = 0; i < m->schedules->count; i++)
        schedules[i] = i == m->link ? schedule : m->schedules->items[i];
    VEC_PUSH(m->arena, m->found, attr_list(m->ctx, m->schedules->count, schedules));
}

static void offer_value(const Mover *m, const char *name, int64_t value)
{
    offer(m, with(m, current(m), name, value));
}

/* Larger tiles and patches take more stack, which a smaller block gives back. */
static void offer_tile(const Mover *m, int64_t rows, int64_t vectors)
{
    const Attr *schedule = with(m, with(m, current(m), "rows", rows), "vectors", vectors);
    int64_t before = value_of(current(m), "vectors");
    bool is_tight = parameter_of(m, "block_patches") && vectors > before;
    offer(m, with_block(m, schedule, is_tight ? before : 1, is_tight ? vectors + 1 : 1));
}

static void move_tile(const Mover *m)
{
    int64_t rows = value_of(current(m), "rows"), vectors = value_of(current(m), "vectors");
    int64_t widths[] = {vectors + 1, m->target->tile_vectors, vectors - 1, vectors};
    for (int i = 0; i < COUNT_OF(widths); i++)
        if (widths[i] >= 1 && widths[i] <= MOST_TILE_VECTORS)
            offer_tile(m, choose_tile_rows(m->target, (int)widths[i]), widths[i]);
    offer_tile(m, rows - 1, vectors);
}

static void move_parameter(const Mover *m, const char *name, Way way, int factor)
{
    const Parameter *limits = parameter_of(m, name);
    int64_t value = value_of(current(m), name);
    switch (way) {
    case WAY_STEP:
        offer_value(m, name, value + 1);
        offer_value(m, name, value - 1);
        break;
    case WAY_SCALE:
        offer_value(m, name, value * factor);
        offer_value(m, name, value / factor);
        break;
    case WAY_ENDS:
        offer_value(m, name, limits->least);
        offer_value(m, name, limits->most);
        if (parameter_of(m, "block_patches") && value < limits->most)
            offer(m, with_block(m, with(m, current(m), name, limits->most), 1, 3));
        break;
    case WAY_BLOCK:
        offer(m, with_block(m, current(m), factor, 1));
        offer(m, with_block(m, current(m), 1, factor));
        break;
    case WAY_DEPTH:
        offer_value(m, name, value ? 0 : FIRST_BLOCK_DEPTH);
        offer_value(m, name, (value / factor + DEPTH_STEP - 1) / DEPTH_STEP * DEPTH_STEP);
        offer_value(m, name, value * factor);
        break;
    }
}

static void move_link(const Mover *m)
{
    if (has_register_tile(m))
        move_tile(m);
    for (int i = 0; i < COUNT_OF(moves); i++)
        if (parameter_of(m, moves[i].parameter) &&
            !(has_register_tile(m) && !strcmp(moves[i].parameter, "rows")))
            move_parameter(m, moves[i].parameter, moves[i].way, moves[i].factor);
}

ScheduleList neighbours(const Draft *draft, const Group *group, Arena *arena)
{
    Context *ctx = draft->module->ctx;
    ScheduleList found = {0};
    for (int i = 0; i < group->alternatives.count; i++)
        VEC_PUSH(arena, &found, attr_list(ctx, 1, &group->alternatives.at[i]));
    for (int link = 0; link < group->chosen->count; link++)
        move_link(&(Mover){ctx, arena, group->chosen, link,
                           schedule_kind_of(group->chosen->items[link]),
                           module_host_target(draft->module), &found});
    return found;
}
