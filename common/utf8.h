/* Names from files are any bytes, but pages and JSON must be UTF-8. */
#ifndef GOPT_COMMON_UTF8_H
#define GOPT_COMMON_UTF8_H

/* The bytes of the character that is there, or 0 if there is none. */
int utf8_length(const unsigned char *c);

#endif
