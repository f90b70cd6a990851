/* A sum's rounding error goes with the size of its terms and not of its result, so an element near
 * zero is held to the array's typical magnitude. That is the median, which a mask's huge fill does
 * not sway. Where values are rounded to a few bits, a last bit decides whole steps, and only the
 * norm of the error means anything. */
#include "frontend/driver/verify/compare.h"

#include "common/order.h"
#include "dialects/tile/tile.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_STEPS = 6 };

static const double float_rtol = 5e-4, float_atol = 1e-7;
static const double half_error = 2e-2, bfloat_error = 6e-2, quantized_error = 0.15;
static const double huge = 1e30; /* from here on a number is a fill, and has no part in a norm */

static Tolerance loosen(Tolerance tolerance, double error)
{
    bool suffices = tolerance.measure == MEASURE_GIVEN || error <= tolerance.rtol;
    return suffices ? tolerance : (Tolerance){MEASURE_NORM, error, float_atol};
}

/* Whether it is a float, or an integer that a few steps have made of one. */
static bool stems_from_float(const Value *value, int steps)
{
    if (elem_is_float(value_elem(value)))
        return true;
    const Op *op = value->op;
    bool goes_on = steps && op && value_elem(value) != ELEM_BOOL && !op_is(op, TILE_LOAD);
    for (int i = 0; goes_on && i < op->operand_count; i++)
        if (stems_from_float(op_operand(op, i), steps - 1))
            return true;
    return false;
}

/* The error to expect of a model that rounds as `op` does, or 0. */
static double error_of_rounding(const Op *op)
{
    if (strcmp(op->def->dialect, "arith") != 0)
        return 0;
    Elem elem = op->result_count && op->operand_count ? value_elem(op_result(op)) : ELEM_NONE;
    if (elem == ELEM_F16 || elem == ELEM_BF16)
        return elem == ELEM_F16 ? half_error : bfloat_error;
    bool quantizes = op_is(op, ARITH_CAST) && elem != ELEM_BOOL && elem_bits(elem) <= 8 &&
                     stems_from_float(op_operand(op, 0), MOST_STEPS);
    return quantizes ? quantized_error : 0;
}

Tolerance tolerance_of_function(const Op *func, const VerifyOptions *asked)
{
    if (asked->has_tolerance)
        return (Tolerance){MEASURE_GIVEN, asked->rtol, asked->atol};
    Tolerance tolerance = {MEASURE_ELEMENTS, float_rtol, float_atol};
    FOR_NESTED_OPS(op, func) {
        tolerance = loosen(tolerance, error_of_rounding(op));
        Elem elem = op->result_count && op->region_count ? value_elem(op_result(op)) : ELEM_NONE;
        if (op_has_trait(op, TRAIT_ANCHOR) && (elem == ELEM_F16 || elem == ELEM_BF16))
            tolerance = loosen(tolerance, elem == ELEM_F16 ? half_error : bfloat_error);
    }
    return tolerance;
}

Tolerance tolerance_with_precision(Tolerance tolerance, Precision precision)
{
    return loosen(tolerance, precision == PRECISION_BF16 ? bfloat_error : half_error);
}

double element_distance(const NpyArray *first, const NpyArray *second, size_t index)
{
    long double a = tensor_element(first, index), b = tensor_element(second, index);
    if (isfinite(a) && isfinite(b))
        return (double)fabsl(a - b);
    return a == b || (isnan(a) && isnan(b)) ? 0 : INFINITY;
}

/* 0 for a NaN, an infinity or a fill. */
static double magnitude(const NpyArray *array, size_t index)
{
    double value = fabs((double)tensor_element(array, index));
    return value < huge ? value : 0;
}

static double median_magnitude(const NpyArray *array)
{
    enum { MOST_PICKED = 1023 };
    double picked[MOST_PICKED];
    size_t count = tensor_count(array), found = 0;
    for (size_t i = 0; i < count && i < MOST_PICKED; i++) {
        picked[found] = magnitude(array, count <= MOST_PICKED ? i : hash_mix(0, i) % count);
        found += picked[found] > 0;
    }
    qsort(picked, found, sizeof *picked, compare_doubles);
    return found ? picked[found / 2] : 0;
}

typedef struct Difference {
    size_t count, worst;             /* of the elements that are beyond the tolerance */
    double distance;                 /* of the worst */
    double norm, whole_error, error; /* squared; the last is without the slack */
} Difference;

static Difference measure(const NpyArray *got, const NpyArray *wanted, const double *slack,
                          Tolerance tolerance)
{
    Difference d = {0};
    bool by_median = tolerance.measure != MEASURE_GIVEN;
    double atol = tolerance.atol + (by_median ? tolerance.rtol * median_magnitude(wanted) : 0);
    for (size_t i = 0, count = tensor_count(wanted); i < count; i++) {
        double size = magnitude(wanted, i), whole = element_distance(got, wanted, i);
        double distance = !slack ? whole : whole <= slack[i] ? 0 : whole - slack[i];
        double value = fabs((double)tensor_element(wanted, i));
        double allowed =
            tensor_is_float(wanted) && isfinite(value) ? atol + tolerance.rtol * value : 0;
        bool counts = value < huge || distance > allowed;
        d.norm += size * size;
        d.whole_error += counts && isfinite(whole) ? whole * whole : 0;
        d.error += counts ? distance * distance : 0;
        d.count += distance > allowed;
        if (distance > allowed && distance > d.distance) {
            d.distance = distance;
            d.worst = i;
        }
    }
    return d;
}

/* Integers of more than a byte are labels or positions, which are either right or wrong. */
static bool norm_is_small(Difference d, const NpyArray *wanted, Tolerance tolerance)
{
    Elem elem = (Elem)wanted->type;
    if (tensor_is_float(wanted) || (elem != ELEM_BOOL && elem_size(elem) == 1))
        return sqrt(d.error) <= tolerance.rtol * sqrt(d.norm);
    return (double)d.count <= ceil(tolerance.rtol * (double)tensor_count(wanted));
}

bool arrays_agree(const NpyArray *got, const NpyArray *wanted, const double *slack,
                  Tolerance tolerance, double *error, Text *why)
{
    if (!tensors_have_one_shape(got, wanted)) {
        text_printf(why, "has the shape %s, but %s is expected",
                    tensor_format_list(got->shape, got->rank).text,
                    tensor_format_list(wanted->shape, wanted->rank).text);
        return false;
    }
    Difference d = measure(got, wanted, slack, tolerance);
    double own_error = d.norm > 0 ? sqrt(d.whole_error / d.norm) : 0;
    if (tensor_is_float(wanted))
        *error = fmax(*error, own_error);
    if (!d.count || (tolerance.measure == MEASURE_NORM && norm_is_small(d, wanted, tolerance)))
        return true;
    int digits = tensor_is_float(wanted) ? 7 : 20;
    text_printf(why,
                "differs in %zu of %zu elements; the worst, at %s, is %.*Lg, but %.*Lg is expected",
                d.count, tensor_count(wanted), tensor_format_position(wanted, d.worst).text, digits,
                tensor_element(got, d.worst), digits, tensor_element(wanted, d.worst));
    return false;
}
