/* The flags that say how a model is narrowed, and how far. */
#ifndef GOPT_FRONTEND_DRIVER_PRECISION_OPTIONS_H
#define GOPT_FRONTEND_DRIVER_PRECISION_OPTIONS_H

#include "common/error.h"
#include "ir/pass.h"

typedef enum RangeMethod {
    RANGES_DEFAULT,
    RANGES_MINMAX,
    RANGES_PERCENTILE,
    RANGES_ENTROPY,
} RangeMethod;

typedef struct PrecisionOptions {
    const char *samples; /* the folder, or NULL */
    RangeMethod ranges;
    double percentile;
    bool has_budget;
    double max_error;
    NameList kept;      /* regular expressions */
    const char *metric; /* a command, or NULL */
} PrecisionOptions;

const char *precision_name(Precision precision);

bool precision_read_type(const char *text, Precision *precision, ErrorText *error);
bool precision_read_ranges(PrecisionOptions *options, const char *text, ErrorText *error);
bool precision_read_kept(PrecisionOptions *options, const char *text, Arena *arena,
                         ErrorText *error);

struct CompileOptions;

/* Refuses the flags that would have no effect, or that lack one which they need. */
bool precision_check_flags(const struct CompileOptions *options, ErrorText *error);

#endif
