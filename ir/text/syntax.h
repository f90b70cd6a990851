/* The first half of parsing: from text to a tree, with no knowledge of dialects or scopes. The tree
 * keeps the grammar free of actions, and lets a function's `where` clause bound the sizes in the
 * argument types that come before it. */
#ifndef GOPT_IR_TEXT_SYNTAX_H
#define GOPT_IR_TEXT_SYNTAX_H

#include "ir/text/parser.h"

/* The tree is read recursively. */
enum { DEEPEST_TREE = 500 };

/* Each kind is followed by its parts. Those in the plural are lists. */
typedef enum SyntaxKind {
    SYNTAX_LIST, /* any number */
    SYNTAX_NAME,
    SYNTAX_STRING,
    SYNTAX_INTEGER,
    SYNTAX_FLOAT,
    SYNTAX_VALUE,
    SYNTAX_BLANK, /* an omitted operand, or an unknown type */
    SYNTAX_PAIR,  /* key and attribute; index and extent; size and bound; or value and type */

    SYNTAX_GROUP,  /* what is in the parentheses */
    SYNTAX_NEGATE, /* operand */
    SYNTAX_ADD,    /* left, right; and so on */
    SYNTAX_SUBTRACT,
    SYNTAX_MULTIPLY,
    SYNTAX_DIVIDE,
    SYNTAX_REMAINDER,
    SYNTAX_MIN,
    SYNTAX_MAX,

    SYNTAX_ARRAY,  /* element type, sizes, axes in memory order */
    SYNTAX_BUFFER, /* type, and perhaps a memory */

    SYNTAX_DICT,     /* any number of pairs */
    SYNTAX_DENSE,    /* type, elements */
    SYNTAX_SPLAT,    /* type, element */
    SYNTAX_RESOURCE, /* type, offset */
    SYNTAX_ELIDED,   /* type */

    SYNTAX_LOC,       /* any number of node names and positions */
    SYNTAX_POSITION,  /* path, line, column */
    SYNTAX_REGION,    /* see below */
    SYNTAX_OPERATION, /* see below */
    SYNTAX_FUNCTION,  /* see below */
    SYNTAX_MODULE,    /* dictionary, functions */
} SyntaxKind;

enum { REGION_INDICES, REGION_ARGS, REGION_OPS };
enum { OP_RESULTS, OP_NAME, OP_OPERANDS, OP_ATTRS, OP_TYPES, OP_REGIONS, OP_LOC };
enum { FUNC_NAME, FUNC_ARGS, FUNC_BOUNDS, FUNC_ATTRS, FUNC_OPS, FUNC_LOC };

typedef struct Position {
    int line, column;
} Position;

typedef struct Syntax {
    SyntaxKind kind;
    Position at;
    const char *text;   /* interned and unescaped; NULL for a value that has only a number */
    const char *number; /* of a value: `%7`, or `%x#7`; otherwise empty */
    int depth;
    VEC(struct Syntax *) parts;
} Syntax;

/* The state of the lexer and of Bison's parser. */
typedef struct Scanner {
    Context *ctx;
    Arena *arena; /* owns the tree */
    const char *path;
    const char *begin, *end; /* there is a zero byte at `end` */
    const char *token, *cursor, *line_start;
    int line;
    bool failed;
    Syntax *tree;
} Scanner;

/* NULL after a diagnostic. The tree is shallow enough to be walked by recursion. */
Syntax *syntax_parse(Context *ctx, Arena *arena, const Source *source);

/* Whether the lexer gives the identifier a meaning of its own. */
bool is_keyword(const char *identifier);

/* For the lexer and the grammar. */
Syntax *syntax_new(Scanner *scanner, SyntaxKind kind, Position at, int count, Syntax *const *parts);
Syntax *syntax_append(Scanner *scanner, Syntax *node, Syntax *part);
/* Only the first error is reported. */
void scanner_error(Scanner *scanner, Position at, const char *format, ...) PRINTF_LIKE(3);
/* Returns the kind of the next token, as grammar.y numbers them. */
int gir_lex(Syntax **token, Position *at, Scanner *scanner);

#endif
