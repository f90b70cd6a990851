/* The driver's dealings with the file system. */
#ifndef GOPT_FRONTEND_DRIVER_FILES_H
#define GOPT_FRONTEND_DRIVER_FILES_H

#include "common/error.h"
#include "frontend/onnx/file.h"

/* The end of `path` from the last dot of the file's name on; empty if there is none. */
const char *path_extension(const char *path);
/* Whether it is there, and neither a regular file nor a folder: /dev/null, say. */
bool path_is_device(const char *path);

/* Whether the input is text IR and not an ONNX model: by its extension, or else by how it starts.
 * `contents` stand for the file, unless their `at` is NULL. */
bool input_is_text_ir(const char *path, Bytes contents);
/* Appends a file of text, or standard input for "-". */
bool file_read(const char *path, Text *contents, ErrorText *error);
/* The file appears whole or not at all. */
bool file_write(const char *path, const Text *contents, ErrorText *error);

#endif
