/* Messages hold names from files, so each is formatted first and then printed as plain text. */
#include "runtime/cli/report.h"

#include "common/utf8.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdint.h>

enum { LONGEST_MESSAGE = 2048 };

void print_plain(FILE *out, const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        fprintf(out, iscntrl(*at) ? "\\x%02x" : "%c", *at);
}

/* A model's names are any bytes, but JSON must be UTF-8. */
void print_json_string(FILE *out, const char *string)
{
    fputc('"', out);
    for (const unsigned char *c = (const unsigned char *)string; *c;) {
        int length = utf8_length(c);
        if (!length || *c < ' ' || *c == '"' || *c == '\\')
            fprintf(out, "\\u%04x", length ? *c : 0xfffd);
        else
            fwrite(c, 1, (size_t)length, out);
        c += length ? length : 1;
    }
    fputc('"', out);
}

__attribute__((format(printf, 3, 0))) static void report(const char *place, const char *severity,
                                                         const char *format, va_list arguments)
{
    char message[LONGEST_MESSAGE];
    vsnprintf(message, sizeof message, format, arguments);
    fflush(stdout);
    print_plain(stderr, place);
    fprintf(stderr, ": %s: ", severity);
    print_plain(stderr, message);
    fputc('\n', stderr);
}

bool report_error(const char *place, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(place, "error", format, arguments);
    va_end(arguments);
    return false;
}

void report_note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(PROGRAM, "note", format, arguments);
    va_end(arguments);
}

bool report_out_of_memory(void)
{
    return report_error(PROGRAM, "out of memory");
}
