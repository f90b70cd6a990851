/* Messages hold names from files, so each is formatted first and then printed as plain text. */
#include "runtime/run/report.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdint.h>

enum { LONGEST_MESSAGE = 2048 };

void print_plain(FILE *out, const char *text)
{
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        fprintf(out, iscntrl(*at) ? "\\x%02x" : "%c", *at);
}

/* The bytes of the UTF-8 character that is there, or 0 if there is none. */
static int character_length(const unsigned char *c)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    int length = *c < 0x80 ? 1 : *c < 0xc0 || *c >= 0xf8 ? 0 : *c < 0xe0 ? 2 : *c < 0xf0 ? 3 : 4;
    uint32_t code = *c & 0xffU >> (length + 1);
    for (int i = 1; i < length; i++) {
        if (c[i] >> 6 != 2)
            return 0;
        code = code << 6 | (c[i] & 0x3f);
    }
    return code >= least[length] && code <= 0x10ffff && code >> 11 != 0x1b ? length : 0;
}

/* A model's names are any bytes, but JSON must be UTF-8. */
void print_json_string(FILE *out, const char *string)
{
    fputc('"', out);
    for (const unsigned char *c = (const unsigned char *)string; *c;) {
        int length = character_length(c);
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
