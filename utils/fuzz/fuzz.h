/* What a fuzz target defines, and what all of them share. Like gopt's programs, a target prints its
 * diagnostics, so that replaying an input shows what became of it. */
#ifndef GOPT_UTILS_FUZZ_FUZZ_H
#define GOPT_UTILS_FUZZ_FUZZ_H

#include <stddef.h>
#include <stdint.h>

/* Returns 0. A finding ends the process. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Replaces the contents of the one file in a folder of this process's own, and returns its path.
 * The file is called `input`. */
const char *input_file(const void *data, size_t size);

#endif
