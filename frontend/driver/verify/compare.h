/* Whether two arrays are the same but for rounding. */
#ifndef GOPT_FRONTEND_DRIVER_VERIFY_COMPARE_H
#define GOPT_FRONTEND_DRIVER_VERIFY_COMPARE_H

#include "frontend/driver/options.h"
#include "runtime/cli/tensor.h"

typedef enum Measure {
    MEASURE_GIVEN,    /* each element, as numpy.isclose does */
    MEASURE_ELEMENTS, /* likewise, with an `atol` of `rtol` times the array's median magnitude */
    MEASURE_NORM,     /* the whole array's relative L2 error, where single elements may jump */
} Measure;

typedef struct Tolerance {
    Measure measure;
    double rtol, atol;
} Tolerance;

/* What the user has asked for, or else what the arithmetic of a function below the graph level
 * calls for. */
Tolerance tolerance_of_function(const Op *func, const VerifyOptions *asked);
/* The looser of `tolerance` and what products of that precision call for. */
Tolerance tolerance_with_precision(Tolerance tolerance, Precision precision);

/* `slack` is NULL, or has for each element a further difference that is excused. `*error` grows to
 * the relative L2 error. Unless they agree, it appends how they differ to `why`. */
bool arrays_agree(const NpyArray *got, const NpyArray *wanted, const double *slack,
                  Tolerance tolerance, double *error, Text *why);

/* Infinite if only one is a NaN or an infinity, or if they are different ones. */
double element_distance(const NpyArray *first, const NpyArray *second, size_t index);

#endif
