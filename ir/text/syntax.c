/* Builds the syntax tree for the lexer and the grammar, and keeps it shallow. */
#include "ir/text/syntax.h"

#include "common/utf8.h"
#include "ir/support/job_file.h"
#include "ir/text/grammar.h"

void scanner_error(Scanner *scanner, Position at, const char *format, ...)
{
    if (scanner->failed)
        return;
    scanner->failed = true;
    Loc loc = loc_file(&scanner->ctx->arena, scanner->path, at.line, at.column);
    va_list arguments;
    va_start(arguments, format);
    diag_vreport(&scanner->ctx->diag, SEVERITY_ERROR, loc, format, arguments);
    va_end(arguments);
}

Syntax *syntax_append(Scanner *scanner, Syntax *node, Syntax *part)
{
    VEC_PUSH(scanner->arena, &node->parts, part);
    if (part->depth >= node->depth)
        node->depth = part->depth + 1;
    if (node->depth > DEEPEST_TREE)
        scanner_error(scanner, node->at, "this is nested over %d deep", DEEPEST_TREE);
    return node;
}

Syntax *syntax_new(Scanner *scanner, SyntaxKind kind, Position at, int count, Syntax *const *parts)
{
    Syntax *node = ARENA_NEW(scanner->arena, Syntax, 1);
    *node = (Syntax){.kind = kind, .at = at, .number = ""};
    for (int i = 0; i < count; i++)
        syntax_append(scanner, node, parts[i]);
    return node;
}

Syntax *syntax_parse(Context *ctx, Arena *arena, const Source *source)
{
    Scanner scanner = {
        .ctx = ctx, .arena = arena, .path = source->path, .line = source->first_line};
    if (source->length > LARGEST_TEXT) {
        scanner_error(&scanner, (Position){0}, TEXT_TOO_LARGE);
        return NULL;
    }
    scanner.begin = arena_copy(arena, source->text, source->length);
    scanner.end = scanner.begin + source->length;
    const char *refusal = utf8_refusal(scanner.begin);
    if (refusal) {
        scanner_error(&scanner, (Position){0}, "%s", refusal);
        return NULL;
    }
    scanner.begin += utf8_mark_length(scanner.begin);
    scanner.cursor = scanner.line_start = scanner.begin;
    return gir_parse(&scanner) || scanner.failed ? NULL : scanner.tree;
}
