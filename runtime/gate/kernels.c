/* Compares two reports. For copies and fallbacks the counts decide, so that one which has only
 * moved is no finding, and the alignment says where the new ones are. */
#include "runtime/gate/align.h"
#include "runtime/gate/findings.h"

#include <inttypes.h>
#include <string.h>

typedef struct Lists {
    Findings *findings;
    OutlineSteps old, new;
    Alignment alignment;
} Lists;

static const OutlineStep *partner_of(const Lists *lists, int new_step)
{
    int partner = lists->alignment.of_new[new_step];
    return partner == UNPAIRED ? NULL : &lists->old.at[partner];
}

static FILE *add_at_kernel(const Lists *lists, Kind kind, int number)
{
    const OutlineStep *step = &lists->new.at[number];
    FILE *reason = findings_add(lists->findings, kind, partner_of(lists, number), step);
    fprintf(reason, "%s %s ", *step->operators ? step->operators : step->kind, step->type);
    return reason;
}

static bool is_copy(const OutlineStep *step)
{
    return !strcmp(step->kind, OUTLINE_COPY);
}

static bool is_fallback(const OutlineStep *step)
{
    return step->is_fallback;
}

static void check_count(const Lists *lists, Kind kind, bool (*test)(const OutlineStep *step),
                        const char *fault)
{
    int before = 0, after = 0;
    for (int s = 0; s < lists->old.count; s++)
        before += test(&lists->old.at[s]);
    for (int s = 0; s < lists->new.count; s++)
        after += test(&lists->new.at[s]);
    for (int s = 0; s < lists->new.count; s++) {
        const OutlineStep *step = &lists->new.at[s], *old = partner_of(lists, s);
        if (test(step) &&
            (old ? !test(old) && (after > before || step->is_anchor) : after > before))
            fprintf(add_at_kernel(lists, kind, s), "%s; there were %d such kernels, and are now %d",
                    fault, before, after);
    }
}

static bool has_anchor_in(OutlineSteps steps, const char *precision)
{
    for (int s = 0; s < steps.count; s++)
        if (steps.at[s].is_anchor && (!precision || !strcmp(steps.at[s].precision, precision)))
            return true;
    return false;
}

/* Kernels that are no anchors are too much alike to be trusted as partners, unless they have the
 * same operators. */
static void check_precision(const Lists *lists)
{
    for (int s = 0; s < lists->new.count; s++) {
        const OutlineStep *step = &lists->new.at[s], *old = partner_of(lists, s);
        if (old && *old->precision && *step->precision &&
            strcmp(old->precision, step->precision) != 0 &&
            (step->is_anchor || !strcmp(old->operators, step->operators)))
            fprintf(add_at_kernel(lists, PRECISION_CHANGE, s), "works in %s, and before in %s",
                    step->precision, old->precision);
        else if (!old && step->is_anchor && has_anchor_in(lists->old, NULL) &&
                 !has_anchor_in(lists->old, step->precision))
            fprintf(add_at_kernel(lists, PRECISION_CHANGE, s),
                    "works in %s, which no kernel did before", step->precision);
    }
}

static void compare_kernels(Findings *findings, OutlineSteps old, OutlineSteps new)
{
    Lists lists = {findings, old, new, align_steps(old, new)};
    check_count(&lists, NEW_COPY, is_copy, "is a kernel that only copies");
    check_count(&lists, NEW_FALLBACK, is_fallback, "runs on the CPU");
    check_precision(&lists);
    alignment_free(lists.alignment);
}

static void compare_transfers(Findings *findings, OutlineSteps old, OutlineSteps new)
{
    Alignment alignment = align_steps(old, new);
    for (int s = 0; new.count > old.count &&s < new.count; s++)
        if (alignment.of_new[s] == UNPAIRED)
            fprintf(findings_add(findings, NEW_COPY, NULL, &new.at[s]),
                    "%s is copied %s; there were %d such transfers, and are now %d", new.at[s].type,
                    new.at[s].kind, old.count, new.count);
    alignment_free(alignment);
}

static bool has_grown(const Findings *findings, Kind kind, int64_t before, int64_t after)
{
    return after > before &&
           (double)(after - before) > (double)before * findings->gates->allowed[kind];
}

static void compare_memory(Findings *findings, const Outline *old, const Outline *new)
{
    for (int i = 0; i < OUTLINE_SIZES; i++) {
        OutlineMemory before = old->memory[i], after = new->memory[i];
        if (!has_grown(findings, MORE_MEMORY, memory_total(before), memory_total(after)))
            continue;
        FILE *reason = findings_add(findings, MORE_MEMORY, NULL, NULL);
        fprintf(reason, "a run needs %" PRId64 " bytes instead of %" PRId64, memory_total(after),
                memory_total(before));
        if (outline_is_dynamic(old) || outline_is_dynamic(new))
            fprintf(reason, " with dynamic sizes of %" PRId64, after.size);
        fprintf(reason, ": weights %+" PRId64 ", arena %+" PRId64 ", inputs and outputs %+" PRId64,
                after.weights - before.weights, after.arena - before.arena,
                after.tensors - before.tensors);
        return;
    }
}

/* A gate that cannot be checked stays shut. */
static bool both_have(Findings *findings, const Outline *old, const Outline *new, OutlinePart part,
                      Kind kind)
{
    bool old_has = old && old->first_part <= part, new_has = new && new->first_part <= part;
    if (!(old_has && new_has) && findings->gates->is_set[kind])
        fprintf(findings_add(findings, kind, NULL, NULL),
                "this cannot be checked: the %s engine %s", old_has ? "new" : "old",
                (old_has ? new : old) ? "was not compiled from a graph" : "stores no report");
    return old_has && new_has;
}

void compare_outlines(Findings *findings, const Outline *old, const Outline *new)
{
    if (both_have(findings, old, new, OUTLINE_OPERATORS, LOST_FUSION))
        compare_fusion(findings, old->parts[OUTLINE_OPERATORS], new->parts[OUTLINE_OPERATORS]);
    both_have(findings, old, new, OUTLINE_KERNELS, NEW_FALLBACK);
    both_have(findings, old, new, OUTLINE_KERNELS, PRECISION_CHANGE);
    if (both_have(findings, old, new, OUTLINE_KERNELS, NEW_COPY)) {
        compare_kernels(findings, old->parts[OUTLINE_KERNELS], new->parts[OUTLINE_KERNELS]);
        compare_transfers(findings, old->parts[OUTLINE_TRANSFERS], new->parts[OUTLINE_TRANSFERS]);
    }
    if (both_have(findings, old, new, OUTLINE_TRANSFERS, MORE_LAUNCHES) &&
        has_grown(findings, MORE_LAUNCHES, old->launches, new->launches))
        fprintf(findings_add(findings, MORE_LAUNCHES, NULL, NULL),
                "a run has %" PRId64 " launches instead of %" PRId64, new->launches, old->launches);
    if (both_have(findings, old, new, OUTLINE_TRANSFERS, MORE_MEMORY))
        compare_memory(findings, old, new);
}
