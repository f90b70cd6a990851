/* The modules that one target's code is made from. A profile gives two: a general one, whose sizes
 * are bounded and have typical values, and one that is specialized to those values. Without
 * profiles the model is the only variant. Every function that returns false has reported why. */
#ifndef GOPT_FRONTEND_DRIVER_PROFILES_VARIANTS_H
#define GOPT_FRONTEND_DRIVER_PROFILES_VARIANTS_H

#include "backend/backend.h"
#include "frontend/driver/options.h"
#include "frontend/driver/samples.h"

typedef struct Variant {
    Module *module;
    SizeRanges ranges; /* that it serves */
    int profile;
    bool is_specialized;
    const char *label; /* " for batch=1:8:32", say; empty without profiles */
} Variant;

typedef struct Variants {
    const CompileOptions *options;
    PassOptions pass; /* as a lower precision has left them */
    Arena *arena;
    VEC(SizeRanges) profiles;
    VEC(Variant) list;    /* the first is general, and has the module that they were made from */
    int64_t weight_bytes; /* of all together, once those of profiles are in an engine; else 0 */
} Variants;

/* Checks the profiles against the model. Release the variants in either case. */
bool variants_plan(Variants *variants, Module *module, const CompileOptions *options, Arena *arena);
/* Makes the modules, from the first one as it is now. */
bool variants_split(Variants *variants, PassOptions pass);
/* Does to another copy of the model what that did to make `variant`. */
bool variant_apply(const Variant *variant, Module *module);
/* Takes the others as far as the first has got, and checks that each serves its ranges. */
bool variants_lower(Variants *variants);
/* Adds them to an engine, but leaves backend_engine_link to the caller. */
bool variants_stage(Variants *variants, EngineBuild *engine);
/* Appends the section that tells the engine's users of the profiles, if there are any. */
void variants_store_profiles(const Variants *variants, EngineBuild *engine);
void variants_release(Variants *variants);

/* The variant that the engine picks for a sample's inputs to `func`. NULL after a diagnostic. */
const Variant *variants_pick(const Variants *variants, const Op *func, Sample sample,
                             Arrays inputs);
/* The message for when there is none. */
const char *variants_refusal(const Variants *variants);

#endif
