/* A fusion is lost only where the work is still there, in more pieces. A layer that the model no
 * longer has is no loss. */
#include "runtime/gate/align.h"
#include "runtime/gate/findings.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_NAMED = 12 };

typedef struct Graphs {
    Findings *findings;
    OutlineSteps old, new;
    Alignment alignment;
} Graphs;

static bool has(OutlineNumbers list, int number)
{
    for (int i = 0; i < list.count; i++)
        if (list.at[i] == number)
            return true;
    return false;
}

static bool has_kind(const OutlineStep *step, const char *kind)
{
    return !strcmp(step->kind, kind);
}

/* Operators that are no longer recognized */

/* Marks the first paired steps that depend on an old one, in both graphs. Returns whether it also
 * leads to a result without passing any. */
static bool mark_readers(const Graphs *g, int lost, bool *old_marks, bool *new_marks)
{
    bool *is_reached = allocate(g->old.count, 1), *is_open = allocate(g->old.count, 1);
    is_reached[lost] = is_open[lost] = true;
    for (int s = lost + 1; s < g->old.count; s++) {
        int partner = g->alignment.of_old[s];
        for (int i = 0; i < g->old.at[s].reads.count; i++) {
            int read = g->old.at[s].reads.at[i];
            is_open[read] = false;
            if (is_reached[read] && partner == UNPAIRED)
                is_reached[s] = is_open[s] = true;
            else if (is_reached[read])
                old_marks[s] = new_marks[partner] = true;
        }
    }
    bool is_result = memchr(is_open, true, (size_t)g->old.count);
    free(is_reached);
    free(is_open);
    return is_result;
}

/* Replaces the marks by the unpaired steps that lead up to them, and perhaps to the results. */
static void mark_region(OutlineSteps steps, const int *partners, bool with_results, bool *marks)
{
    bool *is_read = allocate(steps.count, 1);
    for (int s = steps.count - 1; s >= 0; s--) {
        marks[s] |= with_results && !is_read[s] && partners[s] == UNPAIRED;
        for (int i = 0; i < steps.at[s].reads.count; i++) {
            int read = steps.at[s].reads.at[i];
            is_read[read] = true;
            marks[read] |= marks[s] && partners[read] == UNPAIRED;
        }
        marks[s] &= partners[s] == UNPAIRED;
    }
    free(is_read);
}

/* NULL counts those of any kind. */
static int count_marked(OutlineSteps steps, const bool *marks, const char *kind)
{
    int count = 0;
    for (int s = 0; s < steps.count; s++)
        count += marks[s] && (!kind || has_kind(&steps.at[s], kind));
    return count;
}

static void report_pieces(const Graphs *g, const OutlineStep *lost, const bool *marks)
{
    FILE *reason = findings_add(g->findings, LOST_FUSION, lost, NULL);
    fprintf(reason, "%s %s is no longer recognized; in its place are", lost->kind, lost->type);
    int named = 0;
    for (int s = 0; s < g->new.count; s++) {
        if (!marks[s] || ++named > MOST_NAMED)
            continue;
        fprintf(reason, "%s %s", named > 1 ? "," : "", g->new.at[s].kind);
        place_add(&g->findings->last->new_place, &g->new.at[s]);
    }
    if (named > MOST_NAMED)
        fprintf(reason, " and %d more", named - MOST_NAMED);
}

static void check_composite(const Graphs *g, int number)
{
    const OutlineStep *lost = &g->old.at[number];
    bool *old_marks = allocate(g->old.count, 1), *new_marks = allocate(g->new.count, 1);
    bool is_result = mark_readers(g, number, old_marks, new_marks);
    mark_region(g->old, g->alignment.of_old, is_result, old_marks);
    mark_region(g->new, g->alignment.of_new, is_result, new_marks);
    if (count_marked(g->new, new_marks, NULL) > 1 &&
        count_marked(g->new, new_marks, lost->kind) < count_marked(g->old, old_marks, lost->kind))
        report_pieces(g, lost, new_marks);
    free(old_marks);
    free(new_marks);
}

/* Products that are no longer merged */

static int count_kind(OutlineSteps steps, const char *kind)
{
    int count = 0;
    for (int s = 0; s < steps.count; s++)
        count += has_kind(&steps.at[s], kind);
    return count;
}

static void check_merged(const Graphs *g, const OutlineStep *old, const OutlineStep *new)
{
    if (!old->is_composite && old->products > 1 &&
        new->products < old->products &&count_kind(g->new, old->kind) >
            count_kind(g->old, old->kind))
        fprintf(findings_add(g->findings, LOST_FUSION, old, new),
                "%s %s did the work of %d products, which are now apart", old->kind, old->type,
                old->products);
}

/* Operators that no longer share a kernel */

static int count_shared(const OutlineStep *a, const OutlineStep *b)
{
    int shared = 0;
    for (int i = 0; i < a->kernels.count; i++)
        shared += has(b->kernels, a->kernels.at[i]);
    return shared;
}

static int count_kernels(const OutlineStep *a, const OutlineStep *b)
{
    return a->kernels.count + b->kernels.count - count_shared(a, b);
}

/* A kernel that reads a view of an operator's result is listed with that operator too, so it takes
 * one more kernel to prove a split. And an Add that has only moved from one of its two producers to
 * the other is as fused as it was. */
static void check_edge(const Graphs *g, int from, int to)
{
    int new_from = g->alignment.of_old[from], new_to = g->alignment.of_old[to];
    if (new_from == UNPAIRED || !has(g->new.at[new_to].reads, new_from))
        return;
    const OutlineStep *a = &g->old.at[from], *b = &g->old.at[to];
    const OutlineStep *new_a = &g->new.at[new_from], *new_b = &g->new.at[new_to];
    if (!count_shared(a, b) || count_shared(new_a, new_b) ||
        count_kernels(new_a, new_b) <= count_kernels(a, b))
        return;
    bool has_moved = false;
    for (int i = 0; i < new_b->reads.count; i++) {
        int other = new_b->reads.at[i], old_other = g->alignment.of_new[other];
        has_moved |= count_shared(&g->new.at[other], new_b) &&
                     (old_other == UNPAIRED || !count_shared(&g->old.at[old_other], b));
    }
    if (!has_moved)
        fprintf(findings_add(g->findings, LOST_FUSION, b, new_b),
                "%s %s ran in one kernel with the %s before it, and no longer does", b->kind,
                b->type, a->kind);
}

void compare_fusion(Findings *findings, OutlineSteps old, OutlineSteps new)
{
    Graphs g = {findings, old, new, align_steps(old, new)};
    for (int s = 0; s < old.count; s++) {
        int partner = g.alignment.of_old[s];
        if (partner == UNPAIRED && old.at[s].is_composite)
            check_composite(&g, s);
        if (partner == UNPAIRED)
            continue;
        check_merged(&g, &old.at[s], &new.at[partner]);
        for (int i = 0; i < old.at[s].reads.count; i++)
            check_edge(&g, old.at[s].reads.at[i], s);
    }
    alignment_free(g.alignment);
}
