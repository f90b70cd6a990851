/* The pieces of what gopt-engine prints on standard output. */
#ifndef GOPT_RUNTIME_GATE_FIELDS_H
#define GOPT_RUNTIME_GATE_FIELDS_H

#include <stdbool.h>

/* A field of JSON follows `before`, and is null if `value` is. */
void print_field(const char *before, const char *key, const char *value);
/* A field after a comma, with a list of strings. */
void print_nodes(const char *key, const char *const *nodes, int count);
/* A line of text, or an object. */
void print_entry(const char *key, const char *value, bool json);

#endif
