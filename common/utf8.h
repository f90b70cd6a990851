/* Text files, pages and JSON are UTF-8. Names from models are any bytes. */
#ifndef GOPT_COMMON_UTF8_H
#define GOPT_COMMON_UTF8_H

/* The bytes of the character that is there, or 0 if there is none. */
int utf8_length(const unsigned char *c);

/* The bytes of the byte order mark that `text` starts with, or 0. It must end in a zero byte. */
int utf8_mark_length(const char *text);
/* If its mark shows that it is not UTF-8, what to tell the user; otherwise NULL. */
const char *utf8_refusal(const char *text);

#endif
