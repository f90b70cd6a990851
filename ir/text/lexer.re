/* The lexer, for re2c. Line breaks mean nothing, so it looks a little ahead to tell apart what would
 * otherwise take the grammar more than one token: a dictionary from a region, and `f32[2]` from
 * `f32 [i0 < 2]`. */
#include "ir/text/grammar.h"

#include <ctype.h>
#include <stdlib.h>

/*!re2c
    re2c:api:style = free-form;
    re2c:define:YYCTYPE = "unsigned char";
    re2c:define:YYCURSOR = cursor;
    re2c:define:YYMARKER = marker;
    re2c:define:YYCTXMARKER = context;
    re2c:yyfill:enable = 0;

    digits  = [0-9]+;
    hex     = [0-9a-fA-F];
    word    = [a-zA-Z_] [a-zA-Z_0-9]*;
    dotted  = [a-zA-Z_] [a-zA-Z_0-9.]*;
    escape  = "\\" (["\\nt] | "x" ([1-9a-fA-F] hex | "0" [1-9a-fA-F]));
    string  = ["] ([^"\\\n\x00] | escape)* ["];
    power   = [eE] [+-]? digits;
    float   = digits "." [0-9]* power? | digits power | "0x" hex+;
    comment = "//" [^\r\n\x00]*;
    gap     = ([ \t\r\n] | comment [\r\n])*;
    key     = dotted | string;
*/

static const struct {
    const char *word;
    int token;
} keywords[] = {
    {"_", '_'},
    {"buffer", TOKEN_BUFFER},
    {"dense", TOKEN_DENSE},
    {"elided", TOKEN_ELIDED},
    {"func", TOKEN_FUNC},
    {"inf", TOKEN_FLOAT},
    {"loc", TOKEN_LOC},
    {"max", TOKEN_MAX},
    {"min", TOKEN_MIN},
    {"module", TOKEN_MODULE},
    {"nan", TOKEN_FLOAT},
    {"order", TOKEN_ORDER},
    {"resource", TOKEN_RESOURCE},
    {"return", TOKEN_TERMINATOR},
    {"splat", TOKEN_SPLAT},
    {"where", TOKEN_WHERE},
    {"yield", TOKEN_TERMINATOR},
};

static int word_token(const char *word)
{
    for (int i = 0; i < COUNT_OF(keywords); i++)
        if (!strcmp(keywords[i].word, word))
            return keywords[i].token;
    return TOKEN_NAME;
}

bool is_keyword(const char *identifier)
{
    return word_token(identifier) != TOKEN_NAME;
}

static Position token_position(const Scanner *scanner)
{
    return (Position){scanner->line, (int)(scanner->token - scanner->line_start) + 1};
}

/* Reads one character of a string, and moves past it. */
static char unescape(const char **from)
{
    const char *c = *from;
    if (c[0] != '\\') {
        *from += 1;
        return c[0];
    }
    if (c[1] == 'x') {
        *from += 4;
        return (char)strtol((char[]){c[2], c[3], '\0'}, NULL, 16);
    }
    *from += 2;
    return c[1] == 'n' ? '\n' : c[1] == 't' ? '\t' : c[1];
}

/* The characters from `begin` to `end`, without quotes and escapes, interned. */
static const char *text_between(Scanner *scanner, const char *begin, const char *end)
{
    bool quoted = *begin == '"';
    char *text = arena_alloc(scanner->arena, (size_t)(end - begin) + 1), *next = text;
    for (begin += quoted, end -= quoted; begin < end;)
        *next++ = unescape(&begin);
    return intern(scanner->ctx, text);
}

/* A leaf for the current token, less `before` characters at its start and `after` at its end. */
static Syntax *leaf(Scanner *scanner, SyntaxKind kind, int before, int after)
{
    Syntax *node = syntax_new(scanner, kind, token_position(scanner), 0, NULL);
    node->text = text_between(scanner, scanner->token + before, scanner->cursor - after);
    return node;
}

static Syntax *value_leaf(Scanner *scanner)
{
    const char *name = scanner->token + 1, *number = scanner->cursor;
    while (isdigit((unsigned char)number[-1]))
        number--;
    Syntax *node = syntax_new(scanner, SYNTAX_VALUE, token_position(scanner), 0, NULL);
    if (number == name || number[-1] == '#')
        node->number = text_between(scanner, number, scanner->cursor);
    if (number != name)
        node->text = text_between(scanner, name, *node->number ? number - 1 : scanner->cursor);
    return node;
}

/* In `i0%8` the sign is a remainder, since it touches its left operand. */
static bool follows_operand(const Scanner *scanner)
{
    unsigned char before = scanner->token > scanner->begin ? scanner->token[-1] : ' ';
    return isalnum(before) || strchr("_)\"", before);
}

static int refuse_character(Scanner *scanner)
{
    unsigned char c = *scanner->token;
    Position at = token_position(scanner);
    if (c == '"')
        scanner_error(scanner, at,
                      "this string does not end on its line, or has an escape other than "
                      "\\\", \\\\, \\n, \\t and \\x01 to \\xff");
    else if (c > ' ' && c < 0x7f)
        scanner_error(scanner, at, "unexpected character '%c'", c);
    else
        scanner_error(scanner, at, "unexpected byte 0x%02x; is this text IR?", c);
    return TOKEN_GIR_error;
}

/* What `match` finds that is not simply a token of the grammar. */
enum { SPACE = -1, NEWLINE = -2, WORD = -3, ZERO_BYTE = -4, STRAY = -5 };

/* Moves the cursor past one token, and returns its kind. */
static int match(Scanner *scanner)
{
    const char *cursor = scanner->cursor, *marker = NULL, *context = NULL;
    int kind = STRAY;
    do {
        /*!re2c
            [ \t\r]+ | comment                 { kind = SPACE; break; }
            "\n"                               { kind = NEWLINE; break; }
            "\x00"                             { kind = ZERO_BYTE; break; }
            key / gap "="                      { kind = TOKEN_KEY; break; }
            word "["                           { kind = TOKEN_ARRAY; break; }
            word                               { kind = WORD; break; }
            dotted                             { kind = TOKEN_QUALIFIED; break; }
            string                             { kind = TOKEN_STRING; break; }
            digits                             { kind = TOKEN_INTEGER; break; }
            float                              { kind = TOKEN_FLOAT; break; }
            "%" (digits | key ("#" digits)?)   { kind = TOKEN_VALUE; break; }
            "@" key                            { kind = TOKEN_SYMBOL; break; }
            "{" / gap ("}" | key gap "=")      { kind = TOKEN_DICT; break; }
            "<="                               { kind = TOKEN_AT_MOST; break; }
            [-+*/%()[\]{}<>,:;=?]              { kind = cursor[-1]; break; }
            *                                  { break; }
        */
    } while (false);
    scanner->token = scanner->cursor;
    scanner->cursor = cursor;
    return kind;
}

int gir_lex(Syntax **token, Position *at, Scanner *scanner)
{
    int kind = match(scanner);
    for (; kind == SPACE || kind == NEWLINE; kind = match(scanner)) {
        if (kind == NEWLINE) {
            scanner->line++;
            scanner->line_start = scanner->cursor;
        }
    }
    *at = token_position(scanner);
    *token = NULL;

    switch (kind) {
    case ZERO_BYTE:
        scanner->cursor = scanner->token;
        return scanner->token == scanner->end ? TOKEN_END : refuse_character(scanner);
    case STRAY: return refuse_character(scanner);
    case WORD:
        *token = leaf(scanner, SYNTAX_NAME, 0, 0);
        kind = word_token((*token)->text);
        (*token)->kind = kind == TOKEN_FLOAT ? SYNTAX_FLOAT : SYNTAX_NAME;
        break;
    case TOKEN_VALUE:
        if (follows_operand(scanner)) {
            scanner->cursor = scanner->token + 1;
            return '%';
        }
        *token = value_leaf(scanner);
        break;
    case TOKEN_KEY:
    case TOKEN_QUALIFIED: *token = leaf(scanner, SYNTAX_NAME, 0, 0); break;
    case TOKEN_ARRAY: *token = leaf(scanner, SYNTAX_NAME, 0, 1); break;
    case TOKEN_SYMBOL: *token = leaf(scanner, SYNTAX_NAME, 1, 0); break;
    case TOKEN_STRING: *token = leaf(scanner, SYNTAX_STRING, 0, 0); break;
    case TOKEN_INTEGER: *token = leaf(scanner, SYNTAX_INTEGER, 0, 0); break;
    case TOKEN_FLOAT: *token = leaf(scanner, SYNTAX_FLOAT, 0, 0); break;
    }
    return kind;
}
