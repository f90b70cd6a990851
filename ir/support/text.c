/* The buffer doubles as it fills, and always ends in a zero byte. */
#include "ir/support/text.h"

#include <stdio.h>
#include <string.h>

/* Lengthens the text and returns the new part, for the caller to fill. */
static char *extend(Text *text, size_t length)
{
    if (text->length + length >= text->capacity) {
        text->capacity = 2 * (text->length + length) + 64;
        text->data = job_realloc(text->data, text->capacity);
    }
    text->length += length;
    text->data[text->length] = '\0';
    return text->data + text->length - length;
}

void text_append(Text *text, const char *data, size_t length)
{
    if (length)
        memcpy(extend(text, length), data, length);
}

void text_add(Text *text, const char *string)
{
    text_append(text, string, strlen(string));
}

void text_printf(Text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (length <= 0)
        return;
    va_start(arguments, format);
    vsnprintf(extend(text, (size_t)length), (size_t)length + 1, format, arguments);
    va_end(arguments);
}

static void add_escaped(Text *text, const char *string, const char *special)
{
    for (const char *c = string; *c; c++) {
        if ((unsigned char)*c < ' ' || *c == 0x7f)
            text_printf(text, "\\x%02x", (unsigned)*c);
        else if (strchr(special, *c))
            text_printf(text, "\\%c", *c);
        else
            text_append(text, c, 1);
    }
}

void text_quote(Text *text, const char *string)
{
    text_add(text, "\"");
    add_escaped(text, string, "\"\\");
    text_add(text, "\"");
}

void text_add_printable(Text *text, const char *string)
{
    add_escaped(text, string, "");
}

const char *text_string(const Text *text)
{
    return text->data ? text->data : "";
}

char *text_finish(Text *text, Arena *arena)
{
    char *string = arena_copy(arena, text->data, text->length);
    text_release(text);
    return string;
}

void text_release(Text *text)
{
    job_free(text->data);
    *text = (Text){0};
}

bool is_identifier(const char *string)
{
    static const char word[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    return *string && (*string < '0' || *string > '9') && !string[strspn(string, word)];
}
