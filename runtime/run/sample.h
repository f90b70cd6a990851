/* How gopt-run finds and reads the files of a sample. */
#ifndef GOPT_RUNTIME_RUN_SAMPLE_H
#define GOPT_RUNTIME_RUN_SAMPLE_H

#include "runtime/cli/tensor.h"

/* As tensor_find_file finds a .npy file, but it reports one that is missing. */
char *sample_find_file(const char *folder, const char *role, int index, const char *name);

/* Reads the file of the input or output `name`, or reports why it cannot. */
bool sample_read_file(const char *path, const char *role, const char *name, int32_t type,
                      NpyArray *array);

#endif
