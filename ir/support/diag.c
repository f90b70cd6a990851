/* Builds locations and formats diagnostics. */
#include "ir/support/diag.h"

#include <ctype.h>
#include <string.h>

/* Rewriting a long chain would otherwise take quadratic time and memory. */
enum { MOST_PARTS = 128 };

static Loc keep(Arena *arena, struct Location location)
{
    if (location.name)
        location.name = arena_copy(arena, location.name, strlen(location.name));
    return arena_copy(arena, &location, sizeof location);
}

Loc loc_in_text(Arena *arena, const char *path, int line, int column, const char *excerpt)
{
    return keep(arena, (struct Location){LOC_FILE, path, line, column, .excerpt = excerpt});
}

Loc loc_file(Arena *arena, const char *path, int line, int column)
{
    return loc_in_text(arena, path, line, column, NULL);
}

Loc loc_node(Arena *arena, const char *name)
{
    return keep(arena, (struct Location){.kind = LOC_NODE, .name = name});
}

int loc_part_count(Loc loc)
{
    if (!loc)
        return 0;
    return loc->kind == LOC_FUSED ? loc->count : 1;
}

Loc loc_part(Loc loc, int number)
{
    return loc->kind == LOC_FUSED ? loc->parts[number] : loc;
}

static bool has_part(Loc loc, Loc part)
{
    for (int i = 0; i < loc_part_count(loc); i++) {
        Loc own = loc_part(loc, i);
        if (own == part || (own->kind == part->kind && own->line == part->line &&
                            own->column == part->column && !strcmp(own->name, part->name)))
            return true;
    }
    return false;
}

Loc loc_merge(Arena *arena, Loc first, Loc second)
{
    if (!first || first == second)
        return second;
    Loc parts[MOST_PARTS];
    int count = 0;
    for (; count < loc_part_count(first); count++)
        parts[count] = loc_part(first, count);
    for (int i = 0; i < loc_part_count(second) && count < MOST_PARTS; i++)
        if (!has_part(first, loc_part(second, i)))
            parts[count++] = loc_part(second, i);
    if (count == loc_part_count(first))
        return first;
    const Loc *kept = arena_copy(arena, parts, (size_t)count * sizeof(Loc));
    return keep(arena, (struct Location){.kind = LOC_FUSED, .count = count, .parts = kept});
}

void loc_format(Text *text, Loc loc)
{
    if (!loc) {
        text_add(text, "unknown place");
        return;
    }
    Loc first = loc_part(loc, 0);
    if (first->kind == LOC_NODE) {
        text_add(text, "node ");
        text_quote(text, first->name);
        return;
    }
    text_add_printable(text, first->name);
    if (first->line)
        text_printf(text, ":%d:%d", first->line, first->column);
}

void diag_vreport(Diag *diag, Severity severity, Loc loc, const char *format, va_list arguments)
{
    diag->error_count += severity == SEVERITY_ERROR;
    if (!diag->handler)
        return;
    Arena scratch = {0};
    diag->handler(diag->user, severity, loc, arena_vprintf(&scratch, format, arguments));
    arena_release(&scratch);
}

bool diag_error(Diag *diag, Loc loc, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    diag_vreport(diag, SEVERITY_ERROR, loc, format, arguments);
    va_end(arguments);
    return false;
}

void diag_warning(Diag *diag, Loc loc, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    diag_vreport(diag, SEVERITY_WARNING, loc, format, arguments);
    va_end(arguments);
}

const char *severity_name(Severity severity)
{
    static const char *const names[] = {"error", "warning", "remark"};
    return names[severity];
}

/* The caret's line repeats the tabs, so that it is right however wide those are. */
static void add_excerpt(Text *text, Loc loc)
{
    enum { MOST_AROUND = 120 };
    int length = (int)strcspn(loc->excerpt, "\r\n"), at = loc->column - 1;
    int first = at > MOST_AROUND ? at - MOST_AROUND : 0;
    text_add(text, "\n");
    for (int i = first; i < length && i < at + MOST_AROUND; i++) {
        unsigned char c = (unsigned char)loc->excerpt[i];
        text_append(text, iscntrl(c) && c != '\t' ? "?" : &loc->excerpt[i], 1);
    }
    text_add(text, "\n");
    for (int i = first; i < at && i < length; i++)
        if ((loc->excerpt[i] & 0xC0) != 0x80) /* not a later byte of a character */
            text_add(text, loc->excerpt[i] == '\t' ? "\t" : " ");
    text_add(text, "^");
}

void diag_format_place(Text *text, const char *fallback, Loc loc)
{
    if (loc || !fallback)
        loc_format(text, loc);
    else
        text_add_printable(text, fallback);
}

void diag_format(Text *text, const char *fallback, Severity severity, Loc loc, const char *message)
{
    diag_format_place(text, fallback, loc);
    text_printf(text, ": %s: ", severity_name(severity));
    text_add_printable(text, message);
    if (loc && loc->excerpt)
        add_excerpt(text, loc);
    text_add(text, "\n");
}
