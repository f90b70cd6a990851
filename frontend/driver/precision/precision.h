/* Makes a model of lower precision from a float one, within an error budget if there is one.
 * docs/precision.md describes the result. */
#ifndef GOPT_FRONTEND_DRIVER_PRECISION_PRECISION_H
#define GOPT_FRONTEND_DRIVER_PRECISION_PRECISION_H

#include "frontend/driver/monitor.h"
#include "ir/pass_manager.h"

/* Errors are relative L2 errors on the samples. One that was not measured is NaN. */
typedef struct LayerRow {
    const char *name, *operator_name, *precision;
    double error;     /* of the worst output or part, when only this layer is narrow */
    const char *note; /* why it is wider than was asked for; perhaps empty */
} LayerRow;

typedef struct OutputRow {
    const char *name, *part; /* the part is NULL for a whole output */
    double error;
} OutputRow;

typedef struct PrecisionTable {
    VEC(LayerRow) layers;
    VEC(OutputRow) outputs;
    bool has_score;
    double score, float_score; /* by -metric */
} PrecisionTable;

/* Does nothing unless the flags ask for it. Otherwise it runs the graph's passes, rewrites the
 * graph, and takes from the manager's options what is thereby done. The table lives in the
 * monitor's arena. Returns false after a diagnostic. */
bool lower_precision(Module *module, PassManager *manager, Monitor *monitor, PrecisionTable *table);

/* Appends nothing for a table without layers. */
void precision_table_format(const PrecisionTable *table, Text *text);

#endif
