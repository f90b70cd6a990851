/* What the lexer and the parser share. */
#ifndef GOPT_IR_RULES_READER_H
#define GOPT_IR_RULES_READER_H

#include "ir/rules/syntax.h"

typedef struct Reader {
    SourceFile *file;
    const char *path;
    const char *cursor, *end, *line_start; /* there is a zero byte at `end` */
    int line;
    int declaration_tokens; /* since the last one ended */
    VEC(char) summary;      /* the `///` lines since the last declaration began */
    OpSyntax op;            /* the declaration being read */
} Reader;

#endif
