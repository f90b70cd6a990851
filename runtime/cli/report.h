/* What gopt-run and gopt-engine print. The build of each defines PROGRAM as its name. */
#ifndef GOPT_RUNTIME_CLI_REPORT_H
#define GOPT_RUNTIME_CLI_REPORT_H

#include <stdbool.h>
#include <stdio.h>

enum { JSON_SCHEMA_VERSION = 1 };

/* Prints "place: error: ...", and returns false. */
bool report_error(const char *place, const char *format, ...) __attribute__((format(printf, 2, 3)));
void report_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
bool report_out_of_memory(void);

/* Prints text from a file with its control characters escaped, so that it cannot drive a terminal.
 */
void print_plain(FILE *out, const char *text);
void print_json_string(FILE *out, const char *string);

#endif
