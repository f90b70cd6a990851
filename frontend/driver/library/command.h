/* Carries out one command line. */
#ifndef GOPT_FRONTEND_DRIVER_LIBRARY_COMMAND_H
#define GOPT_FRONTEND_DRIVER_LIBRARY_COMMAND_H

#include "frontend/driver/gopt.h"
#include "frontend/onnx/file.h"

/* `input` stands for the input file, unless its `at` is NULL. */
GoptCompileStatus command_run(const char *const *arguments, Bytes input, GoptResult *result);

#endif
