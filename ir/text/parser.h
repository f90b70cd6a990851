/* Reads the textual form, which docs/ir.md describes. One grammar serves every dialect: the parser
 * knows operations only through the context's registry. */
#ifndef GOPT_IR_TEXT_PARSER_H
#define GOPT_IR_TEXT_PARSER_H

#include "ir/builtin.h"

typedef struct Source {
    const char *path; /* names it in locations, and says in which folder its resources lie */
    const char *text; /* need not end in a zero byte, nor outlive the call */
    size_t length;
    int first_line;       /* 1, unless the text is a later part of a file */
    NameList *data_files; /* unless NULL, gains the resource file, in the context's arena */
} Source;

/* NULL after a diagnostic. The module has not been verified. */
Module *parse_module(Context *ctx, const Source *source);

#endif
