/* gopt-engine diff: gathers the findings, prints them, and holds them against -fail-on. */
#include "runtime/cli/report.h"
#include "runtime/gate/commands.h"
#include "runtime/gate/fields.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_PRINTED = 10, MOST_NODES = 4 };

const char *const kind_names[KIND_COUNT] = {
    [LOST_FUSION] = "lost-fusion",           [NEW_COPY] = "new-copy",
    [NEW_FALLBACK] = "new-fallback",         [MORE_LAUNCHES] = "more-launches",
    [MORE_MEMORY] = "more-memory",           [IO_CHANGE] = "io-change",
    [PRECISION_CHANGE] = "precision-change", [TARGET_CHANGE] = "target-change",
};

void place_add(Place *place, const OutlineStep *step)
{
    if (!step)
        return;
    const char **nodes = allocate(place->count + step->node_count, sizeof *nodes);
    for (int i = 0; i < place->count + step->node_count; i++)
        nodes[i] = i < place->count ? place->nodes[i] : step->nodes[i - place->count];
    free((void *)place->nodes);
    *place = (Place){nodes, place->count + step->node_count};
}

FILE *findings_add(Findings *findings, Kind kind, const OutlineStep *old_step,
                   const OutlineStep *new_step)
{
    Finding *finding = allocate(0, sizeof *finding);
    *finding = (Finding){kind, .target = findings->target};
    place_add(&finding->old_place, old_step);
    place_add(&finding->new_place, new_step);
    if (findings->last)
        phrase_end(&findings->last->reason);
    *(findings->last ? &findings->last->next : &findings->first) = finding;
    findings->last = finding;
    return phrase_begin(&finding->reason);
}

/* A target may have several reports, which are paired in order. */
static const Outline *counterpart(const Contents *old, const Contents *new, int number)
{
    const char *target = new->outlines[number].target;
    int earlier = 0;
    for (int i = 0; i < number; i++)
        earlier += !strcmp(new->outlines[i].target, target);
    for (int i = 0; i < old->outline_count; i++)
        if (!strcmp(old->outlines[i].target, target) && earlier-- == 0)
            return &old->outlines[i];
    return NULL;
}

static void compare(Findings *findings, const Contents *old, const Contents *new)
{
    compare_interfaces(findings, old, new);
    bool has_pair = false;
    for (int i = 0; i < new->outline_count; i++) {
        const Outline *before = counterpart(old, new, i);
        if (!before)
            continue;
        findings->target = new->outlines[i].target;
        compare_outlines(findings, before, &new->outlines[i]);
        has_pair = true;
    }
    if (!has_pair)
        compare_outlines(findings, old->outline_count ? old->outlines : NULL,
                         new->outline_count ? new->outlines : NULL);
    if (findings->last)
        phrase_end(&findings->last->reason);
}

/* Provenance */

static bool has_entry(const Contents *contents, const char *const *entry)
{
    for (int i = 0; i < contents->provenance_count; i += 2)
        if (!strcmp(contents->provenance[i], entry[0]) &&
            !strcmp(contents->provenance[i + 1], entry[1]))
            return true;
    return false;
}

/* The entries that `other` lacks. */
static void print_own_entries(const Contents *contents, const Contents *other, char sign, bool json)
{
    for (int i = 0, printed = 0; i < contents->provenance_count; i += 2) {
        if (has_entry(other, contents->provenance + i))
            continue;
        if (json)
            fputs(printed++ ? ", " : "", stdout);
        else
            printf("%c ", sign);
        print_entry(contents->provenance[i], contents->provenance[i + 1], json);
    }
}

/* Text */

static void print_place(const char *side, Place place)
{
    if (!place.count)
        return;
    printf("    in the %s model at ", side);
    for (int i = 0; i < place.count && i < MOST_NODES; i++) {
        fputs(i ? ", " : "", stdout);
        print_plain(stdout, place.nodes[i]);
    }
    if (place.count > MOST_NODES)
        printf(" and %d more", place.count - MOST_NODES);
    putchar('\n');
}

static void print_text(const Findings *findings, const int *counts, const Contents *old,
                       const Contents *new)
{
    print_own_entries(old, new, '-', false);
    print_own_entries(new, old, '+', false);
    for (Kind kind = 0; kind < KIND_COUNT; kind++) {
        int printed = 0;
        for (const Finding *f = findings->first; f && printed < MOST_PRINTED; f = f->next) {
            if (f->kind != kind)
                continue;
            printed++;
            printf("%s: ", kind_names[kind]);
            if (f->target && new->file.code_count > 1) {
                print_plain(stdout, f->target);
                fputs(": ", stdout);
            }
            print_plain(stdout, f->reason.text);
            putchar('\n');
            print_place("old", f->old_place);
            print_place("new", f->new_place);
        }
        if (counts[kind] > printed)
            printf("%s: and %d more, which -json lists\n", kind_names[kind],
                   counts[kind] - printed);
    }
    if (!findings->first)
        puts("no findings");
}

/* JSON */

static void print_json(const Findings *findings, bool passes, const Contents *old,
                       const Contents *new)
{
    printf("{\"schema_version\": %d, \"passed\": %s,\n\"provenance\": {\"removed\": [",
           JSON_SCHEMA_VERSION, passes ? "true" : "false");
    print_own_entries(old, new, '-', true);
    fputs("], \"added\": [", stdout);
    print_own_entries(new, old, '+', true);
    fputs("]},\n\"findings\": [", stdout);
    for (const Finding *f = findings->first; f; f = f->next) {
        print_field("\n{", "kind", kind_names[f->kind]);
        printf(", \"fails\": %s", findings->gates->is_set[f->kind] ? "true" : "false");
        print_field(", ", "target", f->target);
        print_field(", ", "reason", f->reason.text);
        print_nodes("old_nodes", f->old_place.nodes, f->old_place.count);
        print_nodes("new_nodes", f->new_place.nodes, f->new_place.count);
        fputs(f->next ? "}," : "}", stdout);
    }
    puts("]}");
}

static bool judge(const GateOptions *options, const Contents *old, const Contents *new)
{
    Findings findings = {.gates = &options->gates};
    compare(&findings, old, new);
    int counts[KIND_COUNT] = {0};
    for (const Finding *f = findings.first; f; f = f->next)
        counts[f->kind]++;
    ErrorText failures = {""};
    for (Kind kind = 0; kind < KIND_COUNT; kind++)
        if (counts[kind] && options->gates.is_set[kind])
            error_text_append(&failures, "%s%s (%d)", *failures.text ? ", " : "", kind_names[kind],
                              counts[kind]);
    if (options->json)
        print_json(&findings, !*failures.text, old, new);
    else
        print_text(&findings, counts, old, new);
    for (Finding *f = findings.first, *next; f; f = next) {
        next = f->next;
        free(f->reason.text);
        free((void *)f->old_place.nodes);
        free((void *)f->new_place.nodes);
        free(f);
    }
    return !*failures.text || report_error(new->path, "it fails on %s", failures.text);
}

bool command_diff(const GateOptions *options)
{
    Contents old = {0}, new = {0};
    bool fine = contents_open(&old, options->engines[0]) &&
                contents_open(&new, options->engines[1]) && judge(options, &old, &new);
    contents_close(&old);
    contents_close(&new);
    return fine;
}
