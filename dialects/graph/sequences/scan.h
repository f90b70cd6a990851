/* The parts of a Scan. An engine has it as a Loop, and a file keeps it. */
#ifndef GOPT_DIALECTS_GRAPH_SEQUENCES_SCAN_H
#define GOPT_DIALECTS_GRAPH_SEQUENCES_SCAN_H

#include "dialects/graph/propagate.h"

typedef struct Scan {
    Op *op;
    Arena *scratch;
    int states, inputs, outputs; /* the numbers of each; the last two are the scanned ones */
} Scan;

/* An entry of one of the attributes that are all 0 by default. */
static inline int64_t scan_setting(const Scan *scan, const char *name, int number)
{
    Ints list = op_ints(scan->op, name);
    return list.count ? list.at[number] : 0;
}

/* Counts the parts, from the operand `first` on. Returns false after a diagnostic. */
bool read_scan(Scan *scan, int first);

/* Sweeps the region and types the results. Returns false after a diagnostic. */
bool infer_scan(Sweep *sweep, Op *op);

#endif
