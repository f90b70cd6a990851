/* Overlong forms and surrogates are no characters. */
#include "common/utf8.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

int utf8_length(const unsigned char *c)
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

int utf8_mark_length(const char *text)
{
    return strncmp(text, "\xef\xbb\xbf", 3) ? 0 : 3;
}

const char *utf8_refusal(const char *text)
{
    bool is_utf16 = !strncmp(text, "\xff\xfe", 2) || !strncmp(text, "\xfe\xff", 2);
    return is_utf16 ? "the text is in UTF-16; save it as UTF-8" : NULL;
}
