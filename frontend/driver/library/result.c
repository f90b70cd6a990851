/* Text that is kept goes through a memory stream, so that the compiler writes in one way. */
#include "frontend/driver/library/result.h"

#include "common/error.h"

#include <stdlib.h>
#include <string.h>

typedef struct Channel {
    FILE *stream;
    bool is_kept; /* the stream is the result's own, and fills `text` */
    char *text;
    size_t length;
} Channel;

struct GoptResult {
    Channel output, log;
    GoptDiagnostic **diagnostics; /* each is one block, with its strings */
    int count, capacity;
    bool has_lost;
};

static bool channel_open(Channel *channel, FILE *given)
{
    channel->is_kept = !given;
    channel->stream = given ? given : open_memstream(&channel->text, &channel->length);
    return channel->stream;
}

static bool channel_close(Channel *channel)
{
    FILE *stream = channel->stream;
    channel->stream = NULL;
    if (!stream || !channel->is_kept)
        return true;
    bool is_whole = !ferror(stream);
    return fclose(stream) == 0 && is_whole && channel->text;
}

GoptResult *result_create(FILE *output, FILE *log)
{
    GoptResult *result = calloc(1, sizeof *result);
    if (result && channel_open(&result->output, output) && channel_open(&result->log, log))
        return result;
    gopt_result_free(result);
    return NULL;
}

FILE *result_output_stream(const GoptResult *result)
{
    return result->output.stream;
}

FILE *result_log_stream(const GoptResult *result)
{
    return result->log.stream;
}

static GoptDiagnostic *copy_diagnostic(GoptDiagnostic diagnostic)
{
    const char **strings[] = {&diagnostic.place, &diagnostic.message, &diagnostic.text};
    enum { COUNT = sizeof strings / sizeof *strings };
    size_t size = sizeof diagnostic;
    for (int i = 0; i < COUNT; i++)
        size += strlen(*strings[i]) + 1;
    GoptDiagnostic *copy = malloc(size);
    if (!copy)
        return NULL;
    char *next = (char *)(copy + 1);
    for (int i = 0; i < COUNT; i++) {
        const char *string = *strings[i];
        *strings[i] = next;
        next = stpcpy(next, string) + 1;
    }
    *copy = diagnostic;
    return copy;
}

static bool make_room(GoptResult *result)
{
    if (result->count < result->capacity)
        return true;
    int capacity = 2 * result->capacity + 8;
    void *grown = reallocarray((void *)result->diagnostics, (size_t)capacity, sizeof(void *));
    if (!grown)
        return false;
    result->diagnostics = (GoptDiagnostic **)grown;
    result->capacity = capacity;
    return true;
}

void result_add(GoptResult *result, GoptDiagnostic diagnostic)
{
    if (!result->log.is_kept) {
        fputs(diagnostic.text, result->log.stream);
        return;
    }
    GoptDiagnostic *copy = make_room(result) ? copy_diagnostic(diagnostic) : NULL;
    if (copy)
        result->diagnostics[result->count++] = copy;
    result->has_lost |= !copy;
}

void result_add_failure(GoptResult *result, const char *message)
{
    ErrorText line;
    error_text_set(&line, "gopt: error: %s\n", message);
    result_add(result, (GoptDiagnostic){GOPT_SEVERITY_ERROR, "gopt", message, line.text});
}

bool result_close(GoptResult *result)
{
    result->has_lost |= !channel_close(&result->output);
    result->has_lost |= !channel_close(&result->log);
    return !result->has_lost;
}

const char *gopt_result_output(const GoptResult *result)
{
    return result && result->output.text ? result->output.text : "";
}

const char *gopt_result_log(const GoptResult *result)
{
    return result && result->log.text ? result->log.text : "";
}

int gopt_result_diagnostic_count(const GoptResult *result)
{
    return result ? result->count : 0;
}

const GoptDiagnostic *gopt_result_diagnostic(const GoptResult *result, int index)
{
    return result && index >= 0 && index < result->count ? result->diagnostics[index] : NULL;
}

void gopt_result_free(GoptResult *result)
{
    if (!result)
        return;
    result_close(result);
    for (int i = 0; i < result->count; i++)
        free(result->diagnostics[i]);
    free((void *)result->diagnostics);
    free(result->output.text);
    free(result->log.text);
    free(result);
}
