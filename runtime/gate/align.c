/* A new export may list the same nodes in another order, so each graph is first put in an order of
 * its own: depth first from the results, with the longest path first where operands could be
 * swapped. The two lists are then aligned as texts are, by Hirschberg's algorithm, which needs only
 * two rows of scores. */
#include "runtime/gate/align.h"

#include "runtime/format/checksum.h"
#include "runtime/gate/memory.h"

#include <stdlib.h>
#include <string.h>

/* A step, with hashes for its strings. */
typedef struct Item {
    int step;
    uint64_t kind, type, operators;
} Item;

typedef struct Span {
    const Item *at;
    int count;
} Span;

static uint64_t hash(const char *text)
{
    return engine_checksum(text, strlen(text));
}

/* Of the steps read, the first or the deepest that is not yet listed, or -1. */
static int next_to_visit(const OutlineStep *step, const int *depths, const bool *is_listed)
{
    OutlineNumbers reads = step->reads;
    int best = -1;
    for (int i = 0; i < reads.count && (best < 0 || !(step->is_ordered || step->is_anchor)); i++)
        if (!is_listed[reads.at[i]] && (best < 0 || depths[reads.at[i]] > depths[best]))
            best = reads.at[i];
    return best;
}

static Item *put_in_order(OutlineSteps steps)
{
    int *depths = allocate(steps.count, sizeof *depths),
        *stack = allocate(steps.count, sizeof *stack);
    bool *is_read = allocate(steps.count, sizeof *is_read);
    bool *is_listed = allocate(steps.count, sizeof *is_listed);
    for (int s = 0; s < steps.count; s++) {
        for (int i = 0; i < steps.at[s].reads.count; i++) {
            int read = steps.at[s].reads.at[i];
            is_read[read] = true;
            depths[s] = depths[s] > depths[read] ? depths[s] : depths[read] + 1;
        }
    }
    OutlineNumbers results = {allocate(steps.count, sizeof *results.at), 0};
    for (int s = 0; s < steps.count; s++)
        if (!is_read[s])
            results.at[results.count++] = s;

    Item *items = allocate(steps.count, sizeof *items);
    for (int listed = 0, height = 0; listed < steps.count;) {
        int next =
            next_to_visit(height ? &steps.at[stack[height - 1]] : &(OutlineStep){.reads = results},
                          depths, is_listed);
        if (next >= 0) {
            stack[height++] = next;
            continue;
        }
        int s = stack[--height];
        const OutlineStep *step = &steps.at[s];
        is_listed[s] = true;
        items[listed++] = (Item){s, hash(step->kind), hash(step->type), hash(step->operators)};
    }
    free(depths);
    free(stack);
    free(is_read);
    free(is_listed);
    free(results.at);
    return items;
}

enum { SAME_KIND = 2, SAME_TYPE = 2, SAME_OPERATORS = 1 };

static int likeness(const Item *a, const Item *b)
{
    if (a->kind != b->kind)
        return 0;
    return SAME_KIND + SAME_TYPE * (a->type == b->type) +
           SAME_OPERATORS * (a->operators == b->operators);
}

static bool is_same(const Item *a, const Item *b)
{
    return likeness(a, b) == SAME_KIND + SAME_TYPE + SAME_OPERATORS;
}

/* The best score of all of `a` against each number of items from the start, or the end, of `b`. */
static int *score_row(Span a, Span b, bool from_end)
{
    int *row = allocate(b.count + 1, sizeof *row);
    for (int i = 0; i < a.count; i++) {
        const Item *item = &a.at[from_end ? a.count - 1 - i : i];
        for (int j = 0, diagonal = 0; j < b.count; j++) {
            int paired = diagonal + likeness(item, &b.at[from_end ? b.count - 1 - j : j]);
            diagonal = row[j + 1];
            int skipped = diagonal > row[j] ? diagonal : row[j];
            row[j + 1] = paired > skipped ? paired : skipped;
        }
    }
    return row;
}

static void pair(Alignment alignment, const Item *old, const Item *new)
{
    alignment.of_old[old->step] = new->step;
    alignment.of_new[new->step] = old->step;
}

static void align_spans(Alignment alignment, Span old, Span new)
{
    for (; old.count && new.count &&is_same(old.at, new.at); old.count--, new.count--)
        pair(alignment, old.at++, new.at++);
    while (old.count && new.count && is_same(&old.at[old.count - 1], &new.at[new.count - 1]))
        pair(alignment, &old.at[--old.count], &new.at[--new.count]);
    if (!old.count || !new.count)
        return;
    int best = 0;
    if (old.count == 1) {
        for (int j = 1; j < new.count; j++)
            best = likeness(old.at, &new.at[j]) > likeness(old.at, &new.at[best]) ? j : best;
        if (likeness(old.at, &new.at[best]))
            pair(alignment, old.at, &new.at[best]);
        return;
    }
    Span head = {old.at, old.count / 2}, tail = {old.at + head.count, old.count - head.count};
    int *before = score_row(head, new, false), *after = score_row(tail, new, true);
    for (int j = 1; j <= new.count; j++)
        if (before[j] + after[new.count - j] > before[best] + after[new.count - best])
            best = j;
    free(before);
    free(after);
    align_spans(alignment, head, (Span){new.at, best});
    align_spans(alignment, tail, (Span){new.at + best, new.count - best});
}

static int *unpaired(int count)
{
    int *partners = allocate(count, sizeof *partners);
    for (int i = 0; i < count; i++)
        partners[i] = UNPAIRED;
    return partners;
}

Alignment align_steps(OutlineSteps old, OutlineSteps new)
{
    Alignment alignment = {unpaired(old.count), unpaired(new.count)};
    Item *old_items = put_in_order(old), *new_items = put_in_order(new);
    align_spans(alignment, (Span){old_items, old.count}, (Span){new_items, new.count});
    free(old_items);
    free(new_items);
    return alignment;
}

void alignment_free(Alignment alignment)
{
    free(alignment.of_old);
    free(alignment.of_new);
}
