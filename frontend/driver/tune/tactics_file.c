/* The reader checks only the form of a line. What a kind or a parameter means may change, and an
 * entry that no longer makes sense is stale, not wrong. */
#include "frontend/driver/tune/tactics_file.h"

#include "common/utf8.h"
#include "frontend/driver/files.h"
#include "runtime/cli/flags.h"

#include <inttypes.h>
#include <stdlib.h>

#define MAGIC "gopt-tactics"
#define BLANKS " \t"

enum { NEWEST_VERSION = 1, KEY_DIGITS = 16 };

Tactic *tactics_find(const TacticsFile *file, const char *target, uint64_t key)
{
    for (int i = 0; i < file->entries.count; i++)
        if (file->entries.at[i]->key == key && !strcmp(file->entries.at[i]->target, target))
            return file->entries.at[i];
    return NULL;
}

/* Empty at the end of the line. */
static char *next_word(char **rest)
{
    char *word = *rest + strspn(*rest, BLANKS), *end = word + strcspn(word, BLANKS);
    *rest = end + (*end != '\0');
    *end = '\0';
    return word;
}

static bool read_header(char *line, ErrorText *error)
{
    int64_t version;
    if (strcmp(next_word(&line), MAGIC) != 0 ||
        !cli_parse_integer("tactics", next_word(&line), 1, INT32_MAX, &version, error) ||
        *next_word(&line))
        return error_text_set(error,
                              "this is not a file of tactics, which starts with `" MAGIC
                              " %d`; -tune writes one",
                              NEWEST_VERSION);
    return version <= NEWEST_VERSION || error_text_set(error,
                                                       "the tactics have format version %" PRId64
                                                       ", but this gopt reads versions up to %d",
                                                       version, NEWEST_VERSION);
}

/* Reads up to a `+` or the end of the line, and says which it was. NULL on failure. */
static const Attr *read_schedule(Context *ctx, char **rest, bool *goes_on, ErrorText *error)
{
    const char *kind = next_word(rest);
    if (!*kind || strpbrk(kind, "=+")) {
        error_text_set(error, "found '%s', but expected a kind of schedule", kind);
        return NULL;
    }
    const Attr *schedule = attr_dict(ctx, ATTRS({"kind", attr_string(ctx, kind)}));
    for (char *word = next_word(rest); !(*goes_on = !strcmp(word, "+")) && *word;
         word = next_word(rest)) {
        char *value = word;
        const char *name = strsep(&value, "=");
        int64_t number;
        if (!value || !is_identifier(name) || attr_get(schedule, name) ||
            !cli_parse_integer("tactics", value, 0, INT64_MAX, &number, error)) {
            error_text_set(
                error, "found '%s%s%s', but expected a parameter as NAME=NUMBER, each name once",
                name, value ? "=" : "", value ? value : "");
            return NULL;
        }
        schedule = attr_with(ctx, schedule, name, attr_int(ctx, number));
    }
    return schedule;
}

static bool read_entry(TacticsFile *file, Context *ctx, Arena *arena, char *line, int number,
                       ErrorText *error)
{
    char *comment = line;
    strsep(&comment, "#");
    const char *target = next_word(&line), *key = next_word(&line);
    if (!*target)
        return true;
    if (strlen(key) != KEY_DIGITS || strspn(key, "0123456789abcdef") != KEY_DIGITS)
        return error_text_set(error,
                              "found '%s', but expected a kernel's key of %d hexadecimal digits",
                              key, KEY_DIGITS);
    VEC(const Attr *) schedules = {0};
    for (bool goes_on = true; goes_on;) {
        const Attr *schedule = read_schedule(ctx, &line, &goes_on, error);
        if (!schedule)
            return false;
        VEC_PUSH(arena, &schedules, schedule);
    }
    Tactic tactic = {target, strtoull(key, NULL, 16), attr_list(ctx, schedules.count, schedules.at),
                     comment ? comment + strspn(comment, BLANKS) : "", .line = number};
    const Tactic *earlier = tactics_find(file, target, tactic.key);
    if (earlier)
        return error_text_set(error, "this kernel has a tactic already, on line %d", earlier->line);
    VEC_PUSH(arena, &file->entries, arena_copy(arena, &tactic, sizeof tactic));
    return true;
}

static bool check_text(const Text *text, ErrorText *error)
{
    const char *refusal = utf8_refusal(text_string(text));
    if (refusal)
        return error_text_set(error, "%s", refusal);
    return strlen(text_string(text)) == text->length ||
           error_text_set(error, "this is not a file of tactics, which are text");
}

bool tactics_read(TacticsFile *file, Context *ctx, Arena *arena)
{
    Text text = {0};
    ErrorText error;
    bool fine = file_read(file->path, &text, &error) && check_text(&text, &error);
    int number = 0;
    char *start = text_finish(&text, arena);
    for (char *rest = start + utf8_mark_length(start); fine && rest;) {
        char *line = strsep(&rest, "\n");
        if (*line && line[strlen(line) - 1] == '\r')
            line[strlen(line) - 1] = '\0';
        fine = ++number == 1 ? read_header(line, &error)
                             : read_entry(file, ctx, arena, line, number, &error);
    }
    return fine || diag_error(&ctx->diag, loc_file(&ctx->arena, file->path, number, number > 0),
                              "%s", error.text);
}

static void write_schedule(const Attr *schedule, Text *text)
{
    text_printf(text, " %s", attr_get(schedule, "kind")->string);
    for (const NamedAttr *entry = schedule->entries; entry < schedule->entries + schedule->count;
         entry++)
        if (entry->value->kind == ATTR_INT)
            text_printf(text, " %s=%" PRId64, entry->name, entry->value->number.i);
}

bool tactics_write(const TacticsFile *file, Context *ctx)
{
    Text text = {0};
    text_printf(&text, MAGIC " %d\n", NEWEST_VERSION);
    for (int i = 0; i < file->entries.count; i++) {
        const Tactic *tactic = file->entries.at[i];
        text_printf(&text, "%s %0*" PRIx64, tactic->target, KEY_DIGITS, tactic->key);
        for (int s = 0; s < tactic->schedules->count; s++) {
            text_add(&text, s ? " +" : "");
            write_schedule(tactic->schedules->items[s], &text);
        }
        text_add(&text, *tactic->comment ? "  # " : "");
        text_add_printable(&text, tactic->comment);
        text_add(&text, "\n");
    }
    ErrorText error;
    bool fine = file_write(file->path, &text, &error) ||
                diag_error(&ctx->diag, loc_file(&ctx->arena, file->path, 0, 0), "%s", error.text);
    text_release(&text);
    return fine;
}
