/* -report: what became of the model's operators, level by level. */
#ifndef GOPT_FRONTEND_DRIVER_REPORT_H
#define GOPT_FRONTEND_DRIVER_REPORT_H

#include "frontend/driver/census.h"
#include "frontend/driver/options.h"
#include "frontend/driver/page/atlas.h"
#include "frontend/driver/record/outline.h"
#include "ir/remark.h"

typedef struct Report {
    const CompileOptions *options;
    Arena *arena;
    Text text;
    Census census;
    Atlas atlas;
    Outliner outliner;
    RemarkListener listener;
} Report;

/* Whether the product stores one, and whether one is gathered for that or for -report. */
bool report_is_stored(const CompileOptions *options);
bool report_is_wanted(const CompileOptions *options);

/* Call this before the first pass. The report must not move until it is finished. */
void report_start(Report *report, const Module *module, const CompileOptions *options,
                  Arena *arena);
/* The table must last until the report is finished. */
void report_precision(Report *report, const PrecisionTable *table);
/* Adds the section on the module's level. Call it after that level's last pass. */
void report_level(Report *report, const Module *module);
/* Writes ENGINE_SECTION_REPORT, after the last level. */
void report_store(Report *report, const Variants *variants, const char *input, FILE *out);
/* Does what may fail, so that it comes before any file is written. Both return false after a
 * diagnostic. */
bool report_prepare(Report *report);
/* Writes its file if the compilation of `input` has succeeded, and releases it in any case. */
bool report_finish(Report *report, const char *input, bool has_succeeded);

#endif
