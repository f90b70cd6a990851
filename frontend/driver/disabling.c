/* The tables of passes and of schedules already say what is optional. */
#include "frontend/driver/disabling.h"

#include "dialects/graph/simplify/passes.h"
#include "frontend/driver/pipeline.h"
#include "lowering/schedule.h"

static bool runs_at(const char *name, Level level, int optimization, Arena *arena)
{
    PassList lists[] = {pipeline_between(arena, level, level, optimization),
                        level == LEVEL_GRAPH ? pipeline_for_export(arena, optimization)
                                             : (PassList){0}};
    for (int l = 0; l < COUNT_OF(lists); l++)
        for (int i = 0; i < lists[l].count; i++)
            if (!strcmp(lists[l].at[i]->name, name))
                return true;
    return false;
}

bool pass_is_optional(const char *name, Level level)
{
    Arena scratch = {0};
    bool optional = runs_at(name, level, 3, &scratch) && !runs_at(name, level, 0, &scratch);
    arena_release(&scratch);
    return optional;
}

bool is_optional_step(NearestName *nearest, Arena *arena)
{
    NameList names = {0};
    VEC_PUSH(arena, &names, SINK_TRANSPOSES);
    PassList passes = pipeline_all_passes(arena);
    for (int i = 0; i < passes.count; i++)
        for (Level level = LEVEL_GRAPH; level <= LEVEL_LOOP; level++)
            if (pass_is_optional(passes.at[i]->name, level))
                VEC_PUSH(arena, &names, passes.at[i]->name);
    add_optional_schedules(arena, &names);
    for (int i = 0; i < names.count; i++)
        nearest_name_offer(nearest, names.at[i]);
    return name_list_has(names, nearest->typed);
}

void disable_also(PassOptions *options, const char *name, Arena *arena)
{
    options->disabled.capacity = options->disabled.count;
    VEC_PUSH(arena, &options->disabled, name);
}
