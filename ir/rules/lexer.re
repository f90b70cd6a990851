/* The tokens of op tables and rules. */
#include "ir/rules/parser.h"

#include <errno.h>
#include <stdlib.h>

/* Expressions are walked recursively, and this bounds their depth. */
enum { LONGEST_DECLARATION = 2000 };

static const char *token_text(const Reader *reader, const char *start, const char *end)
{
    return arena_copy(reader->file->arena, start, (size_t)(end - start));
}

static int keyword_or_name(const char *text)
{
    static const struct {
        const char *text;
        int token;
    } keywords[] = {
        {"check", TOKEN_CHECK},   {"dialect", TOKEN_DIALECT}, {"for", TOKEN_FOR},
        {"if", TOKEN_IF},         {"in", TOKEN_IN},           {"let", TOKEN_LET},
        {"match", TOKEN_MATCH},   {"native", TOKEN_NATIVE},   {"op", TOKEN_OP},
        {"pattern", TOKEN_PATTERN}, {"regions", TOKEN_REGIONS}, {"rule", TOKEN_RULE},
        {"set", TOKEN_SET},       {"since", TOKEN_SINCE},     {"where", TOKEN_WHERE},
        {"with", TOKEN_WITH},     {"domain", TOKEN_DOMAIN},   {"without", TOKEN_WITHOUT},
        {"require", TOKEN_REQUIRE}, {"as", TOKEN_AS},
    };
    for (int i = 0; i < COUNT_OF(keywords); i++)
        if (!strcmp(text, keywords[i].text))
            return keywords[i].token;
    return TOKEN_NAME;
}

static void add_to_summary(Reader *reader, const char *line)
{
    if (reader->summary.count)
        VEC_PUSH(reader->file->arena, &reader->summary, ' ');
    for (; *line; line++)
        VEC_PUSH(reader->file->arena, &reader->summary, *line);
}

static int fail(const Reader *reader, Place place, const char *message)
{
    source_error(reader->file, place, "%s", message);
    return TOKEN_RULES_error;
}

static int integer(const Reader *reader, Place place, const char *start, int base, int64_t *value)
{
    errno = 0;
    *value = strtoll(start, NULL, base);
    return errno ? fail(reader, place, "this integer does not fit in 64 bits") : TOKEN_INT;
}

static int next_token(RULES_STYPE *value, Place *place, Reader *reader)
{
    bool spaced = false;
    for (;; spaced = true) {
        const char *start = reader->cursor, *marker, *text;
        *place = (Place){reader->line, (int)(start - reader->line_start) + 1, reader->path,
                         reader->line_start};
        /*!re2c
        re2c:yyfill:enable = 0;
        re2c:define:YYCTYPE = "unsigned char";
        re2c:define:YYCURSOR = "reader->cursor";
        re2c:define:YYMARKER = "marker";

        digits = [0-9]+;
        exponent = [eE] [+-]? digits;

        [ \t\r]+ { continue; }
        "\n" {
            reader->line++;
            reader->line_start = reader->cursor;
            continue;
        }
        "///" [^\r\n\x00]* {
            text = start + strspn(start, "/ \t");
            add_to_summary(reader, token_text(reader, text, reader->cursor));
            continue;
        }
        "//" [^\r\n\x00]* { continue; }

        [a-zA-Z_] [a-zA-Z0-9_]* {
            text = token_text(reader, start, reader->cursor);
            value->TOKEN_NAME = (Word){text, *place};
            return keyword_or_name(text);
        }
        digits { return integer(reader, *place, start, 10, &value->TOKEN_INT); }
        "0x" [0-9a-fA-F]+ { return integer(reader, *place, start, 16, &value->TOKEN_INT); }
        digits ("." digits exponent? | exponent) {
            value->TOKEN_FLOAT = strtod(start, NULL);
            return TOKEN_FLOAT;
        }
        ["] [^"\n\x00]* ["] {
            value->TOKEN_STRING = token_text(reader, start + 1, reader->cursor - 1);
            return TOKEN_STRING;
        }
        ["] { return fail(reader, *place, "this string does not end on its line"); }

        "->" { return TOKEN_ARROW; }
        "=>" { return TOKEN_BECOMES; }
        "..." { return TOKEN_ELLIPSIS; }
        ".." { return TOKEN_DOTS; }
        "?" "?" { return TOKEN_OTHERWISE; }
        "==" { return TOKEN_EQ; }
        "!=" { return TOKEN_NE; }
        "<=" { return TOKEN_LE; }
        ">=" { return TOKEN_GE; }
        "&&" { return TOKEN_AND; }
        "||" { return TOKEN_OR; }
        "?" { return spaced ? TOKEN_THEN : '?'; }
        [-+*/%!~@|<>=.,:;()[\]{}] { return *start; }

        * {
            return start == reader->end ? TOKEN_END : fail(reader, *place, "unexpected character");
        }
        */
    }
}

int rules_lex(RULES_STYPE *value, Place *place, Reader *reader)
{
    int token = next_token(value, place, reader);
    if (++reader->declaration_tokens <= LONGEST_DECLARATION)
        return token;
    source_error(reader->file, *place, "this declaration has over %d tokens", LONGEST_DECLARATION);
    return TOKEN_RULES_error;
}
