/* The second half of parsing: from the syntax tree to the IR. Every function here returns NULL or
 * false after a diagnostic. */
#ifndef GOPT_IR_TEXT_READER_H
#define GOPT_IR_TEXT_READER_H

#include "ir/text/syntax.h"

typedef struct Reader {
    Context *ctx;
    Arena *scratch;
    const char *path; /* interned */
    /* What is in scope, by interned name. */
    Map values, indices, bounded_sizes;
    NameList *data_files;
    Blob *resources;    /* NULL if the module's header names none */
    Map resource_blobs; /* so that a tensor that is used twice is still one blob */
} Reader;

static inline const Syntax *part(const Syntax *node, int number)
{
    return node->parts.at[number];
}

bool reader_error(const Reader *r, const Syntax *node, const char *format, ...) PRINTF_LIKE(3);

/* An integer literal, perhaps negated, in the range of `elem`. */
bool read_integer(Reader *r, const Syntax *node, Elem elem, int64_t *value);
Dim read_dim(Reader *r, const Syntax *node);
const Type *read_type(Reader *r, const Syntax *node);
/* `op`, which may be NULL, is the operation that it belongs to, with its result types. */
const Attr *read_dict(Reader *r, const Syntax *node, const Op *op);

/* The number without its sign, and whether it had one. */
static inline const Syntax *unsigned_part(const Syntax *node, bool *negative)
{
    *negative = node->kind == SYNTAX_NEGATE;
    return *negative ? part(node, 0) : node;
}

#endif
