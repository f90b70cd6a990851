/* Decodes the section ENGINE_SECTION_PROFILES. */
#include "runtime/profiles.h"

#include "runtime/engine.h"
#include "runtime/status.h"

#include <stdlib.h>

static void get_profile(Cursor *in, GoptProfile *profile)
{
    GoptSizeRange *ranges = codec_begin_list(in, sizeof *ranges, &profile->range_count);
    profile->ranges = ranges;
    for (int i = 0; i < profile->range_count; i++) {
        ranges[i].name = codec_get_string(in);
        ranges[i].least = codec_get_number(in, 0, GOPT_MAX_SIZE);
        ranges[i].typical = codec_get_number(in, ranges[i].least, GOPT_MAX_SIZE);
        ranges[i].greatest = codec_get_number(in, ranges[i].typical, GOPT_MAX_SIZE);
    }
}

GoptStatus profiles_read(const EngineFile *file, Profiles *profiles)
{
    *profiles = (Profiles){0};
    Cursor in;
    if (!engine_file_annex(file, ENGINE_SECTION_PROFILES, 0, &in))
        return GOPT_OK;
    profiles->at = codec_begin_list(&in, sizeof *profiles->at, &profiles->count);
    for (int i = 0; i < profiles->count; i++)
        get_profile(&in, &profiles->at[i]);
    return in.failed ? STATUS_FAIL(GOPT_ERROR_ENGINE,
                                   "the engine's profiles are malformed; compile the model again")
                     : GOPT_OK;
}

void profiles_release(Profiles *profiles)
{
    for (int i = 0; i < profiles->count; i++)
        free((void *)profiles->at[i].ranges);
    free(profiles->at);
    *profiles = (Profiles){0};
}

int gopt_engine_profile_count(const GoptEngine *engine)
{
    return engine ? engine->profiles.count : 0;
}

const GoptProfile *gopt_engine_profile(const GoptEngine *engine, int index)
{
    bool exists = index >= 0 && index < gopt_engine_profile_count(engine);
    return exists ? &engine->profiles.at[index] : NULL;
}
