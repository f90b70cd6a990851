/* The program gopt. It owns the standard streams and the exit status; the library does the rest. */
#include "backend/backend.h"
#include "dialects/graph/graph.h"
#include "dialects/graph/rules/rules.h"
#include "frontend/driver/command_line.h"
#include "frontend/driver/compile.h"
#include "frontend/driver/expectations.h"
#include "frontend/driver/files.h"
#include "frontend/driver/pipeline.h"
#include "frontend/driver/rule_flags.h"
#include "runtime/cli/flags.h"

#include <unistd.h>

#define SEPARATOR "// -----"

/* `place` stands in for unknown locations. */
static Context *open_context(const CommandLine *line, const char *place)
{
    Context *ctx = context_create();
    ctx->diag = (Diag){.handler = diag_print, .user = (void *)place};
    register_dialects(ctx);
    rule_book_register(line->options.pass.rules, ctx);
    return ctx;
}

static bool complain(const char *place, const char *message)
{
    diag_print((void *)place, SEVERITY_ERROR, NULL, message);
    return false;
}

static bool compile_source(const CommandLine *line, const Source *source)
{
    Context *ctx = open_context(line, source->path);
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
static bool compile_parts(const CommandLine *line, Source rest)
{
    static const char separator[] = "\n" SEPARATOR;
    bool fine = true;
    for (const char *end; (end = memmem(rest.text, rest.length, separator, strlen(separator)));) {
        Source part = rest;
        part.length = (size_t)(end + 1 - rest.text);
        fine &= compile_source(line, &part);
        puts(SEPARATOR);
        for (size_t i = 0; i < part.length; i++)
            rest.first_line += part.text[i] == '\n';
        rest.text += part.length;
        rest.length -= part.length;
    }
    return compile_source(line, &rest) && fine;
}

static bool compile_input(const CommandLine *line)
{
    Source source = {.path = strcmp(line->input, "-") != 0 ? line->input : "<stdin>",
                     .first_line = 1};
    if (!line->split_input && !line->verify_diagnostics && !file_is_text_ir(line->input))
        return compile_source(line, &source);

    Text text = {0};
    ErrorText error;
    bool fine = file_read(line->input, &text, &error) || complain(source.path, error.text);
    source.text = text_string(&text);
    source.length = text.length;
    fine =
        fine && (line->split_input ? compile_parts(line, source) : compile_source(line, &source));
    text_release(&text);
    return fine;
}

static void list_passes(Arena *arena)
{
    PassList passes = pipeline_all_passes(arena);
    for (int i = 0; i < passes.count; i++)
        printf("%-20s %s\n", passes.at[i]->name, passes.at[i]->summary);
}

static bool check(const CommandLine *line, Text *report)
{
    Context *ctx = open_context(line, "gopt");
    bool fine = check_chosen_rules(ctx, line, report);
    context_destroy(ctx);
    return fine;
}

static bool act(const CommandLine *line, Arena *arena)
{
    Text text = {0};
    bool fine = true;
    switch (line->action) {
    case ACTION_COMPILE: fine = compile_input(line); break;
    case ACTION_HELP: command_line_print_help(stdout); break;
    case ACTION_VERSION: printf("gopt %s (LLVM %s)\n", GOPT_VERSION, backend_llvm_version()); break;
    case ACTION_LIST_PASSES: list_passes(arena); break;
    case ACTION_LIST_RULES: list_rules(&line->options.pass, &text); break;
    case ACTION_CHECK_RULES: fine = check(line, &text); break;
    }
    fputs(text_string(&text), stdout);
    text_release(&text);
    if (fflush(stdout) || ferror(stdout))
        return complain("gopt", "cannot write to standard output");
    return fine;
}

static int load_and_act(CommandLine *line, Arena *arena)
{
    Diag diag = {.handler = diag_print, .user = "gopt"};
    ErrorText error;
    if (!(line->options.pass.rules = load_rules(arena, &diag, line->rule_files)))
        return CLI_EXIT_FAILED;
    if (check_rule_names(&line->options.pass, &error) && check_avoided_ops(&line->options, &error))
        return act(line, arena) ? CLI_EXIT_OK : CLI_EXIT_FAILED;
    complain("gopt", error.text);
    return CLI_EXIT_USAGE;
}

int main(int argc, char **argv)
{
    Arena arena = {0};
    CommandLine line;
    ErrorText error;
    int status = CLI_EXIT_USAGE;
    if (command_line_read(argv + (argc > 0), &arena, &line, &error)) {
        line.options.out = stdout;
        line.options.log = stderr;
        line.options.show_progress = isatty(STDERR_FILENO);
        status = load_and_act(&line, &arena);
    } else {
        complain("gopt", error.text);
    }
    arena_release(&arena);
    return status;
}
