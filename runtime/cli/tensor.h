/* The elements of an array of any type, and where a sample keeps its arrays. */
#ifndef GOPT_RUNTIME_CLI_TENSOR_H
#define GOPT_RUNTIME_CLI_TENSOR_H

#include "runtime/cli/npy.h"
#include "runtime/gopt-runtime.h"

/* The data stays the session's, until its next run. */
NpyArray tensor_of_output(GoptSession *session, int index);

size_t tensor_count(const NpyArray *array);
bool tensors_have_one_shape(const NpyArray *first, const NpyArray *second);

/* Whether its elements are compared with a tolerance. */
bool tensor_is_float(const NpyArray *array);

/* Wide enough for every integer. */
long double tensor_element(const NpyArray *array, size_t index);

/* Floats lie in [-1, 1], and integers in [0, index_limit), or in {0, 1} if that is 0. */
void tensor_fill_random(NpyArray *array, int64_t index_limit, uint64_t seed);

enum { INTEGER_DIGITS = 20 };

/* Floats may differ as numpy.isclose allows. Otherwise it says how the output `name` differs. */
bool tensor_compare(const NpyArray *actual, const NpyArray *expected, const char *name, double rtol,
                    double atol, ErrorText *why);

typedef struct ListText {
    char text[GOPT_MAX_RANK * sizeof "9223372036854775807, " + sizeof "[]"];
} ListText;

/* "[2, 3]" */
ListText tensor_format_list(const int64_t *numbers, int count);

/* Likewise the index of an element. */
ListText tensor_format_position(const NpyArray *array, size_t flat);

/* The path of a sample's file: FOLDER/ROLE_INDEX, or else FOLDER/NAME, with the extension. NULL if
 * neither exists. The caller frees the path. */
char *tensor_find_file(const char *folder, const char *role, int index, const char *name,
                       const char *extension);

#endif
