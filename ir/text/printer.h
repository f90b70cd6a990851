/* Writes the textual form, which docs/ir.md describes. A module need not verify to be printed.
 * These return false after a diagnostic. */
#ifndef GOPT_IR_TEXT_PRINTER_H
#define GOPT_IR_TEXT_PRINTER_H

#include "ir/builtin.h"

typedef enum PrintedLocations {
    LOCATIONS_NONE,  /* nor annotations, which in an imported model would bury the operations */
    LOCATIONS_NODES, /* without file positions, since the printed file will supply its own */
    LOCATIONS_ALL,
} PrintedLocations;

/* Appends the module. A tensor that is too large to read is elided, and will not parse back. */
bool print_module(const Module *module, PrintedLocations locations, Text *out);

/* Writes the module to `path`, and its large tensors, if it has any, to `path`.weights. Each file
 * appears whole or not at all. */
bool print_module_to_file(const Module *module, PrintedLocations locations, const char *path);

/* Appends an operation that lies in a function, after comments that give the types of the tensors
 * that it takes from there. */
bool print_op(const Op *op, Text *out);

/* Appends one attribute that uses no index, as print_module would. */
bool print_attr(Context *ctx, const Attr *attr, Text *out);

#endif
