/* The section ENGINE_SECTION_REPORT: the text of -report for one target, and the facts
 * by which gopt-engine compares it with another. */
#ifndef GOPT_RUNTIME_FORMAT_OUTLINE_H
#define GOPT_RUNTIME_FORMAT_OUTLINE_H

#include "runtime/format/codec.h"

typedef struct OutlineNumbers {
    int32_t *at;
    int32_t count;
} OutlineNumbers;

/* The `kind` of a kernel that computes nothing. */
#define OUTLINE_COPY "copy"

/* An operator, a kernel or a transfer. */
typedef struct OutlineStep {
    const char *kind;   /* the operator, the kernel's tile operation, or the direction */
    const char *type;   /* of its result */
    const char **nodes; /* the model's, that it stems from */
    int32_t node_count;
    OutlineNumbers reads; /* earlier steps of the same list */

    /* Of an operator. */
    bool is_ordered;        /* what it reads cannot be swapped */
    bool is_composite;      /* it stands for several simpler ones */
    int32_t products;       /* how many of its nodes are products */
    OutlineNumbers kernels; /* that compute it; for a chain, its last */

    /* Of a kernel, and otherwise empty. */
    const char *operators, *schedule;
    const char *precision; /* of an anchor's operands, or else of a float result */
    bool is_anchor, is_fallback;
} OutlineStep;

typedef struct OutlineSteps {
    OutlineStep *at;
    int32_t count;
} OutlineSteps;

/* Operators that only move elements are left out. Transfers are between the host and a GPU. */
typedef enum OutlinePart {
    OUTLINE_OPERATORS,
    OUTLINE_KERNELS,
    OUTLINE_TRANSFERS,
    OUTLINE_PARTS,
} OutlinePart;

/* The bytes that a run needs with every dynamic size as near to `size` as it can be. */
typedef struct OutlineMemory {
    int64_t size, weights, arena, tensors;
} OutlineMemory;

/* INT64_MAX if it overflows. */
int64_t memory_total(OutlineMemory use);

enum { OUTLINE_SIZES = 3 };

typedef struct Outline {
    const char *target, *text;
    /* The earlier parts are unknown, since the input was below their level. */
    OutlinePart first_part;
    OutlineSteps parts[OUTLINE_PARTS];
    int64_t launches; /* those in a loop count once */
    OutlineMemory memory[OUTLINE_SIZES];
} Outline;

void outline_write(FILE *out, const Outline *outline);
/* Strings point into the section. Free the outline even if this fails. */
bool outline_read(Cursor *in, Outline *outline);
void outline_free(Outline *outline);

#endif
