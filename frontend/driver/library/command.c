/* Reads the arguments, loads the rules, and does what is asked. */
#include "frontend/driver/library/command.h"

#include "backend/backend.h"
#include "dialects/graph/graph.h"
#include "dialects/graph/rules/rules.h"
#include "frontend/driver/command_line.h"
#include "frontend/driver/compile.h"
#include "frontend/driver/expectations.h"
#include "frontend/driver/files.h"
#include "frontend/driver/library/result.h"
#include "frontend/driver/pipeline.h"
#include "frontend/driver/rule_flags.h"

#include <unistd.h>

#define SEPARATOR "// -----"

typedef struct Listener {
    GoptResult *result;
    const char *place; /* stands in for unknown locations */
} Listener;

typedef struct Command {
    CommandLine line;
    Arena arena;
    Bytes input;
    Listener listener;
    Diag diag;
} Command;

static void keep_diagnostic(void *user, Severity severity, Loc loc, const char *message)
{
    static const GoptSeverity severities[] = {[SEVERITY_ERROR] = GOPT_SEVERITY_ERROR,
                                              [SEVERITY_WARNING] = GOPT_SEVERITY_WARNING,
                                              [SEVERITY_REMARK] = GOPT_SEVERITY_REMARK};
    const Listener *listener = user;
    Text place = {0}, text = {0};
    diag_format_place(&place, listener->place, loc);
    diag_format(&text, listener->place, severity, loc, message);
    result_add(listener->result, (GoptDiagnostic){severities[severity], text_string(&place),
                                                  message, text_string(&text)});
    text_release(&place);
    text_release(&text);
}

static Context *open_context(const Command *c, Listener *listener)
{
    Context *ctx = context_create();
    ctx->diag = (Diag){.handler = keep_diagnostic, .user = listener};
    register_dialects(ctx);
    rule_book_register(c->line.options.pass.rules, ctx);
    return ctx;
}

static bool compile_source(const Command *c, const Source *source)
{
    const CommandLine *line = &c->line;
    Listener listener = {c->listener.result, source->path};
    Context *ctx = open_context(c, &listener);
    Expectations expectations;
    if (line->verify_diagnostics)
        expectations_begin(&expectations, ctx, source);
    bool fine = compile(ctx, source, &line->options);
    if (line->verify_diagnostics)
        fine = expectations_end(&expectations);
    context_destroy(ctx);
    return fine;
}

/* Each part but the first starts with its separator, which the parser takes as a comment. */
static bool compile_parts(const Command *c, Source rest)
{
    static const char separator[] = "\n" SEPARATOR;
    bool fine = true;
    for (const char *end; (end = memmem(rest.text, rest.length, separator, strlen(separator)));) {
        Source part = rest;
        part.length = (size_t)(end + 1 - rest.text);
        fine &= compile_source(c, &part);
        fputs(SEPARATOR "\n", c->line.options.out);
        for (size_t i = 0; i < part.length; i++)
            rest.first_line += part.text[i] == '\n';
        rest.text += part.length;
        rest.length -= part.length;
    }
    return compile_source(c, &rest) && fine;
}

static bool read_text(Command *c, const char *place, Text *text)
{
    ErrorText error;
    text_append(text, (const char *)c->input.at, c->input.size);
    return c->input.at || file_read(c->line.input, text, &error) ||
           diag_error(&c->diag, loc_file(&c->arena, place, 0, 0), "%s", error.text);
}

static bool compile_input(Command *c)
{
    CommandLine *line = &c->line;
    Source source = {.path = strcmp(line->input, "-") != 0 ? line->input : "<stdin>",
                     .first_line = 1};
    if (!line->split_input && !line->verify_diagnostics &&
        !input_is_text_ir(line->input, c->input)) {
        line->options.import.contents = c->input;
        return compile_source(c, &source);
    }

    Text text = {0};
    bool fine = read_text(c, source.path, &text);
    source.text = text_string(&text);
    source.length = text.length;
    fine = fine && (line->split_input ? compile_parts(c, source) : compile_source(c, &source));
    text_release(&text);
    return fine;
}

static void list_passes(Arena *arena, Text *text)
{
    PassList passes = pipeline_all_passes(arena);
    for (int i = 0; i < passes.count; i++)
        text_printf(text, "%-20s %s\n", passes.at[i]->name, passes.at[i]->summary);
}

static bool check_rules(Command *c, Text *report)
{
    Text text = {0};
    bool fine = !c->line.input || read_text(c, c->line.input, &text);
    Source cases = {c->line.input, text_string(&text), text.length, .first_line = 1};
    Context *ctx = open_context(c, &c->listener);
    fine = fine && check_chosen_rules(ctx, &c->line, c->line.input ? &cases : NULL, report);
    context_destroy(ctx);
    text_release(&text);
    return fine;
}

static bool act(Command *c)
{
    FILE *out = c->line.options.out;
    Text text = {0};
    bool fine = true;
    switch (c->line.action) {
    case ACTION_COMPILE: fine = compile_input(c); break;
    case ACTION_HELP: command_line_print_help(out); break;
    case ACTION_VERSION:
        text_printf(&text, "gopt %s (LLVM %s)\n", gopt_version(), backend_llvm_version());
        break;
    case ACTION_LIST_PASSES: list_passes(&c->arena, &text); break;
    case ACTION_LIST_RULES: list_rules(&c->line.options.pass, &text); break;
    case ACTION_CHECK_RULES: fine = check_rules(c, &text); break;
    }
    fputs(text_string(&text), out);
    text_release(&text);
    if (fflush(out) || ferror(out))
        return diag_error(&c->diag, NULL, "cannot write to standard output");
    return fine;
}

static GoptCompileStatus read_and_act(Command *c, const char *const *arguments)
{
    CompileOptions *options = &c->line.options;
    ErrorText error;
    bool is_sound = command_line_read((char **)arguments, &c->arena, &c->line, &error);
    if (is_sound && !(options->pass.rules = load_rules(&c->arena, &c->diag, c->line.rule_files)))
        return GOPT_COMPILE_FAILED;
    if (!is_sound || !check_rule_names(&options->pass, &error) ||
        !check_avoided_ops(options, &error)) {
        diag_error(&c->diag, NULL, "%s", error.text);
        return GOPT_COMPILE_USAGE;
    }
    options->out = result_output_stream(c->listener.result);
    options->log = result_log_stream(c->listener.result);
    options->show_progress = isatty(fileno(options->log));
    return act(c) ? GOPT_COMPILE_OK : GOPT_COMPILE_FAILED;
}

GoptCompileStatus command_run(const char *const *arguments, Bytes input, GoptResult *result)
{
    Command c = {.input = input, .listener = {result, "gopt"}};
    c.diag = (Diag){.handler = keep_diagnostic, .user = &c.listener};
    GoptCompileStatus status = read_and_act(&c, arguments);
    arena_release(&c.arena);
    return status;
}
