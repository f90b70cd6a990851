/* The ways in which a new engine can be worse than an old one, and the search for each. */
#ifndef GOPT_RUNTIME_GATE_FINDINGS_H
#define GOPT_RUNTIME_GATE_FINDINGS_H

#include "runtime/gate/contents.h"

typedef enum Kind {
    LOST_FUSION,
    NEW_COPY,
    NEW_FALLBACK,
    MORE_LAUNCHES,
    MORE_MEMORY,
    IO_CHANGE,
    PRECISION_CHANGE,
    TARGET_CHANGE,
    KIND_COUNT,
} Kind;

extern const char *const kind_names[KIND_COUNT];

/* What -fail-on says. */
typedef struct Gates {
    bool is_set[KIND_COUNT];
    double allowed[KIND_COUNT]; /* the growth that is no finding: 0.05 is 5% */
} Gates;

/* Nodes of a model. It owns the list. */
typedef struct Place {
    const char **nodes;
    int count;
} Place;

/* The step may be NULL. */
void place_add(Place *place, const OutlineStep *step);

typedef struct Finding {
    Kind kind;
    const char *target; /* NULL if it concerns the whole engine */
    Place old_place, new_place;
    Phrase reason;
    struct Finding *next;
} Finding;

typedef struct Findings {
    const Gates *gates;
    const char *target; /* of those that are added next */
    Finding *first, *last;
} Findings;

/* Gives the stream for the reason. Either step may be NULL. */
FILE *findings_add(Findings *findings, Kind kind, const OutlineStep *old_step,
                   const OutlineStep *new_step);

/* From the tables, which every engine has. */
void compare_interfaces(Findings *findings, const Contents *old, const Contents *new);
/* A part of that. */
void compare_ranges(Findings *findings, const Contents *old, const Contents *new);
/* From the reports. `old` and `new` are NULL for an engine that has none. */
void compare_outlines(Findings *findings, const Outline *old, const Outline *new);
/* A part of that. */
void compare_fusion(Findings *findings, OutlineSteps old, OutlineSteps new);

#endif
