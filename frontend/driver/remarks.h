/* Prints the remarks that -Rpass and -Rpass-missed select, counts rules for -stats, and warns of
 * loaded rules that never fire. */
#ifndef GOPT_FRONTEND_DRIVER_REMARKS_H
#define GOPT_FRONTEND_DRIVER_REMARKS_H

#include "common/error.h"
#include "frontend/driver/options.h"
#include "ir/remark.h"

typedef struct Remarks Remarks;

/* Whether `pattern` is a regular expression. */
bool remarks_check_pattern(const char *flag, const char *pattern, ErrorText *error);

/* Listens until the end, to one run of `passes` on the module. */
Remarks *remarks_begin(const Module *module, const CompileOptions *options, PassList passes,
                       Arena *arena);
void remarks_after_pass(Remarks *remarks, int number);
void remarks_end(Remarks *remarks);

#endif
