/* A general variant's memory is a formula, which is worked out at the corners of its profile. */
#include "frontend/driver/profiles/footprint.h"

#include "frontend/driver/memory.h"
#include "frontend/driver/profiles/ranges.h"

#include <inttypes.h>

/* A range is enormous if its greatest sizes need this much, and this many times what the typical
 * ones do. */
static const double enormous_bytes = 0x1p32, enormous_ratio = 16;

static MemoryUse use_at(const Variants *v, int profile, Corner corner)
{
    const Variant *chosen = NULL;
    for (const Variant *variant = v->list.at; variant < v->list.at + v->list.count; variant++)
        if (variant->profile == profile &&
            (!chosen || corner == CORNER_TYPICAL || ranges_are_points(chosen->ranges)))
            chosen = variant;
    MemoryUse use = memory_use(chosen->module);
    use.arena = dim_at_corner(use.arena, v->profiles.at[profile], corner);
    use.tensors = dim_at_corner(use.tensors, v->profiles.at[profile], corner);
    return use;
}

/* Sizes that the profile leaves open count as 1. */
static double bytes_at(const Variants *v, int profile, Corner corner)
{
    MemoryUse use = use_at(v, profile, corner);
    Dim bytes = dim_at_ones(dim_add(use.arena, use.tensors));
    return dim_is_const(bytes) ? (double)bytes->number : (double)INT64_MAX;
}

static void warn_if_enormous(const Variants *v, int profile)
{
    double most = bytes_at(v, profile, CORNER_GREATEST),
           typical = bytes_at(v, profile, CORNER_TYPICAL);
    const Module *module = v->list.at[0].module;
    if (most >= enormous_bytes && most >= enormous_ratio * typical)
        diag_warning(&module->ctx->diag, module_body(module)->first->loc,
                     "-shape-profile: the range %s is enormous: one request may need %s%.1f GiB, "
                     "where a typical one needs %.1f MiB; lower the greatest sizes",
                     ranges_string(v->profiles.at[profile], v->arena),
                     most >= (double)INT64_MAX ? "over " : "", most * 0x1p-30, typical * 0x1p-20);
}

bool footprint_check(const Variants *v)
{
    for (int i = 0; i < v->profiles.count; i++)
        warn_if_enormous(v, i);
    for (int i = 0; v->options->max_memory && i < v->list.count; i++)
        if (!check_memory(v->list.at[i].module, v->weight_bytes, v->options->max_memory))
            return false;
    return true;
}

static const char *bytes_string(Dim bytes, Arena *arena)
{
    if (bytes->kind == DIM_OVERFLOW)
        return "too many bytes";
    return dim_is_const(bytes) ? arena_printf(arena, "%" PRId64 " bytes", bytes->number)
                               : "a dynamic amount";
}

void footprint_describe(const Variants *v, Text *text)
{
    for (int p = 0; p < v->profiles.count; p++) {
        text_printf(text, "\nprofile %d: %s\n", p + 1, ranges_string(v->profiles.at[p], v->arena));
        for (Corner corner = 0; corner < CORNER_COUNT; corner++) {
            MemoryUse use = use_at(v, p, corner);
            text_printf(text, "  %-8s  %s of arena, %s of inputs and outputs\n",
                        corner_names[corner], bytes_string(use.arena, v->arena),
                        bytes_string(use.tensors, v->arena));
        }
    }
    if (v->list.count > 1)
        text_printf(text, "weights of all %d variants: %" PRId64 " bytes\n", v->list.count,
                    v->weight_bytes);
}
