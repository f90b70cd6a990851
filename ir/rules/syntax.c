/* Reads a file and hands it to the parser. */
#include "common/utf8.h"
#include "ir/rules/parser.h"
#include "ir/support/job_file.h"

#include <errno.h>
#include <stdio.h>

Loc place_loc(Arena *arena, Place place, const char *path)
{
    return loc_in_text(arena, place.path ? place.path : path, place.line, place.column, place.text);
}

bool source_error(const SourceFile *file, Place place, const char *format, ...)
{
    Loc loc = place_loc(file->arena, place, file->path);
    va_list arguments;
    va_start(arguments, format);
    diag_vreport(file->diag, SEVERITY_ERROR, loc, format, arguments);
    va_end(arguments);
    return false;
}

bool source_unknown(const SourceFile *file, Place place, const NearestName *nearest,
                    const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vprintf(file->arena, format, arguments);
    va_end(arguments);
    ErrorText suggestion = {""};
    nearest_name_suggest(nearest, "", &suggestion);
    return source_error(file, place, "%s%s", message, suggestion.text);
}

static bool read_file(const SourceFile *file, const char *path, Text *text)
{
    int error = job_file_read(path, FILE_OF_TEXT, text);
    return !error || source_error(file, (Place){.path = path}, "cannot read this file: %s",
                                  job_file_reason(error));
}

bool source_parse_more(SourceFile *file, const char *path)
{
    Text text = {0};
    bool ok = read_file(file, path, &text);
    const char *start = arena_copy(file->arena, text_string(&text), text.length);
    const char *end = start + text.length, *refusal = utf8_refusal(start);
    text_release(&text);
    if (ok && refusal)
        return source_error(file, (Place){.path = path}, "%s", refusal);
    start += utf8_mark_length(start);
    Reader reader = {
        .file = file, .path = path, .cursor = start, .end = end, .line_start = start, .line = 1};
    return ok && !rules_parse(&reader);
}

bool source_parse(SourceFile *file)
{
    return source_parse_more(file, file->path);
}
