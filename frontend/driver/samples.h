/* Stored inputs, and perhaps outputs, of a model.
 *
 * A sample is a folder of `input_K` and `output_K` files, or of files named after the tensors, as
 * .npy or .pb. A set of samples is one such folder or a folder of them. For a model with one input
 * it may also be a folder of files with any names, each of which is that input.
 *
 * Samples are read one at a time, since a set may be larger than memory. Every function that
 * returns false has reported why, at the file or folder concerned. */
#ifndef GOPT_FRONTEND_DRIVER_SAMPLES_H
#define GOPT_FRONTEND_DRIVER_SAMPLES_H

#include "ir/builtin.h"
#include "runtime/cli/tensor.h"

typedef struct Sample {
    const char *path;
    bool is_file; /* and so the only input */
} Sample;

typedef VEC(Sample) Samples;

/* It owns the arrays and their data. */
typedef struct Arrays {
    int count;
    NpyArray *at;
} Arrays;

/* Each has no data yet. */
Arrays arrays_create(int count);
/* Takes zeroed ones too. */
void arrays_release(Arrays *arrays);
/* Returns false, silently, if there is not enough memory. */
bool array_copy(const NpyArray *from, NpyArray *to);
/* Likewise, though a lazy tensor reports its own failure. */
bool array_from_tensor(const Attr *tensor, NpyArray *array);

/* By its extension. */
bool path_is_array_file(const char *path);

/* Finds at least one, in the order of their names. */
bool samples_find(const Op *func, const char *folder, Arena *arena, Samples *samples);

/* Checks the types and shapes against the function's, whose inputs are ranked. Release the arrays
 * in either case. */
bool sample_read_inputs(const Op *func, Sample sample, Arrays *inputs);
/* An output that the sample lacks has no data, and is no failure. The caller frees the data. */
bool sample_read_output(const Op *func, Sample sample, int number, int32_t type, NpyArray *output);

/* Refuses inputs that have no elements at all, or a NaN or an infinity. */
bool sample_require_finite(const Op *func, Sample sample, Arrays inputs);

#endif
