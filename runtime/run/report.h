/* The messages of gopt-run, and of gopt-engine, whose build defines PROGRAM. */
#ifndef GOPT_RUNTIME_RUN_REPORT_H
#define GOPT_RUNTIME_RUN_REPORT_H

#include <stdbool.h>
#include <stdio.h>

#ifndef PROGRAM
#define PROGRAM "gopt-run"
#endif

/* Prints "place: error: ...", and returns false. */
bool report_error(const char *place, const char *format, ...) __attribute__((format(printf, 2, 3)));
void report_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
bool report_out_of_memory(void);

/* Prints text from a file with its control characters escaped, so that it cannot drive a terminal.
 */
void print_plain(FILE *out, const char *text);
void print_json_string(FILE *out, const char *string);

#endif
