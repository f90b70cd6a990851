/* Whether the new profiles take every size that the old ones took. A profile is a box of sizes, and
 * several new ones may cover an old one together. */
#include "runtime/gate/findings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct Span {
    int64_t least, greatest;
} Span;

/* For each symbol by position. NULL gives all sizes. The caller frees it. */
static Span *box_of(const EngineTables *tables, const GoptProfile *profile)
{
    Span *box = allocate(tables->symbol_count, sizeof *box);
    for (int s = 0; s < tables->symbol_count; s++) {
        box[s] = (Span){0, GOPT_MAX_SIZE};
        for (int r = 0; profile && r < profile->range_count; r++)
            if (!strcmp(profile->ranges[r].name, tables->symbols[s]))
                box[s] = (Span){profile->ranges[r].least, profile->ranges[r].greatest};
    }
    return box;
}

/* By the profiles from `first` on. If it is not, `box` is left as a part that none of them takes.
 */
static bool is_covered(const Contents *new, int first, Span *box)
{
    if (first == new->profiles.count)
        return false;
    int count = new->file.tables.symbol_count;
    Span *cover = box_of(&new->file.tables, &new->profiles.at[first]);
    Span *part = allocate(count, sizeof *part);
    bool overlaps = true;
    for (int s = 0; s < count; s++)
        overlaps &= cover[s].least <= box[s].greatest && box[s].least <= cover[s].greatest;
    bool covered = overlaps || is_covered(new, first + 1, box);
    /* Cuts off what lies below and above the cover, an axis at a time. */
    for (int side = 0; overlaps && covered && side < 2 * count; side++) {
        int s = side / 2;
        memcpy(part, box, (size_t)count * sizeof *box);
        part[s] = side % 2 ? (Span){cover[s].greatest + 1, box[s].greatest}
                           : (Span){box[s].least, cover[s].least - 1};
        if (part[s].least > part[s].greatest)
            continue;
        box[s] = side % 2 ? (Span){box[s].least, cover[s].greatest}
                          : (Span){cover[s].least, box[s].greatest};
        if (!(covered = is_covered(new, first + 1, part)))
            memcpy(box, part, (size_t)count * sizeof *box);
    }
    free(cover);
    free(part);
    return covered;
}

void compare_ranges(Findings *findings, const Contents *old, const Contents *new)
{
    const EngineTables *tables = &new->file.tables;
    /* With other symbols, the inputs' shapes are a finding already. */
    if (!new->profiles.count || old->file.tables.symbol_count != tables->symbol_count)
        return;
    for (int p = 0; p == 0 || p < old->profiles.count; p++) {
        Span *box = box_of(&old->file.tables, old->profiles.count ? &old->profiles.at[p] : NULL);
        if (!is_covered(new, 0, box)) {
            FILE *reason = findings_add(findings, IO_CHANGE, NULL, NULL);
            fputs("its profiles no longer take ", reason);
            for (int s = 0; s < tables->symbol_count; s++)
                fprintf(reason, "%s%s=%" PRId64, s ? "," : "", tables->symbols[s], box[s].least);
        }
        free(box);
    }
}
