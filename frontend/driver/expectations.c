/* Each diagnostic meets at most one expectation, and each expectation is met at most once. */
#include "frontend/driver/expectations.h"

#include "common/utf8.h"

#include <stdlib.h>

#define PREFIX "expected-"

enum { FARTHEST_OFFSET = 1 << 20 };

static bool is_on_line(Loc loc, int line)
{
    bool has_line = false;
    for (int i = 0; i < loc_part_count(loc); i++) {
        if (loc_part(loc, i)->line == line)
            return true;
        has_line |= loc_part(loc, i)->line != 0;
    }
    /* A diagnostic about a node, or about the whole file, may be expected anywhere. */
    return !has_line;
}

static void receive(void *user, Severity severity, Loc loc, const char *message)
{
    Expectations *expectations = user;
    for (int i = 0; i < expectations->list.count; i++) {
        Expectation *e = &expectations->list.at[i];
        if (!e->met && e->severity == severity && is_on_line(loc, e->line) &&
            strstr(message, e->text)) {
            e->met = true;
            return;
        }
    }
    diag_error(&expectations->complaints, loc, "unexpected %s: %s", severity_name(severity),
               message);
}

static bool take(const char **text, const char *word)
{
    bool found = !strncmp(*text, word, strlen(word));
    if (found) {
        *text += strlen(word);
        *text += strspn(*text, " \t");
    }
    return found;
}

/* Reads `@+N {{text}}` or `{{text}}`. */
static bool read_details(Arena *arena, const char *text, Expectation *e)
{
    if (take(&text, "@")) {
        char *end = NULL;
        long offset = strtol(text, &end, 10);
        if (end == text || offset < -FARTHEST_OFFSET || offset > FARTHEST_OFFSET)
            return false;
        e->line += (int)offset;
        text = end + strspn(end, " \t");
    }
    const char *close = strstr(text, "}}");
    if (strncmp(text, "{{", 2) != 0 || !close)
        return false;
    close += strspn(close, "}") - 2;
    e->text = arena_copy(arena, text + 2, (size_t)(close - text - 2));
    return true;
}

static void read_line(Expectations *expectations, Arena *arena, const char *path, int number,
                      const char *line)
{
    for (const char *text = strstr(line, "//"); text && (text = strstr(text, PREFIX));) {
        Loc comment = loc_file(arena, path, number, (int)(text - line) + 1);
        text += strlen(PREFIX);
        for (Severity severity = SEVERITY_ERROR; severity <= SEVERITY_REMARK; severity++) {
            if (!take(&text, severity_name(severity)))
                continue;
            Expectation e = {severity, comment, .line = number};
            if (read_details(arena, text, &e))
                VEC_PUSH(arena, &expectations->list, e);
            else
                diag_error(&expectations->complaints, comment,
                           "an expectation goes on with {{text}} or @+N {{text}}");
        }
    }
}

void expectations_begin(Expectations *expectations, Context *ctx, const Source *source)
{
    *expectations = (Expectations){.complaints = ctx->diag};
    ctx->diag = (Diag){.handler = receive, .user = expectations};
    char *rest = arena_copy(&ctx->arena, source->text, source->length);
    rest += utf8_mark_length(rest);
    for (int number = source->first_line; rest; number++)
        read_line(expectations, &ctx->arena, source->path, number, strsep(&rest, "\n"));
}

bool expectations_end(Expectations *expectations)
{
    for (int i = 0; i < expectations->list.count; i++) {
        const Expectation *e = &expectations->list.at[i];
        if (!e->met)
            diag_error(&expectations->complaints, e->comment, "the expected %s did not appear: %s",
                       severity_name(e->severity), e->text);
    }
    return !expectations->complaints.error_count;
}
