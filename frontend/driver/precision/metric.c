/* -metric: writes a candidate as the product would be written, and has the user's command score it.
 * Only the command itself is shell text. The paths are arguments. */
#include "frontend/driver/precision/plan.h"

#include "backend/tool.h"
#include "frontend/driver/pipeline.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

static bool write_onnx(const Plan *plan, Module *module, PassOptions options, const char *path)
{
    PassManager manager = {.options = options};
    PassList passes = pipeline_for_export(plan->arena, options.optimization);
    for (int i = 0; i < passes.count; i++)
        if (!pass_manager_run(&manager, passes.at[i], module))
            return false;
    EncodedModel *model = onnx_encode(module, plan->options->export);
    bool fine = model && encoded_write(model, path);
    encoded_destroy(model);
    return fine;
}

static bool write_candidate(const Plan *plan, const char *path)
{
    Module *module = candidate_create(plan, CANDIDATE_FINAL);
    PassOptions options = options_after(plan, plan->options->pass);
    options.gate = NULL;
    bool fine = module && (plan->for_file ? write_onnx(plan, module, options, path)
                                          : trial_write(module, options, path));
    module_destroy(module);
    return fine;
}

/* The last line that is not blank, made safe to print. */
static const char *last_line(ToolFolder *folder, const char *path)
{
    Text text = {0}, line = {0};
    tool_folder_read(folder, path, &text);
    char *all = text_finish(&text, &folder->arena), *end = strchr(all, '\0');
    while (end > all && isspace((unsigned char)end[-1]))
        *--end = '\0';
    const char *newline = strrchr(all, '\n');
    text_add_printable(&line, newline ? newline + 1 : all);
    return text_finish(&line, &folder->arena);
}

static bool run_command(const Plan *plan, ToolFolder *folder, const char *candidate, double *score)
{
    const char *metric = plan->options->precision.metric;
    const char *printed = tool_folder_write(folder, "txt", &(Text){.data = ""});
    const char *script = arena_printf(&folder->arena, "exec >\"$1\"; shift; %s \"$1\"", metric);
    const char *command[] = {"/bin/sh", "-c", script, "sh", printed, candidate, NULL};
    if (!printed)
        return false;
    ToolRun run;
    int error = tool_start(folder, command, &run);
    if (error)
        return diag_error(folder->diag, NULL, "-metric: cannot start a shell: %s", strerror(error));
    if (tool_finish(folder, run)) {
        const char *said = last_line(folder, run.log);
        return diag_error(folder->diag, NULL, "-metric: '%s' failed%s%s", metric, *said ? ": " : "",
                          said);
    }
    const char *line = last_line(folder, printed);
    char *end;
    *score = strtod(line, &end);
    return (*line && !*end) ||
           diag_error(folder->diag, NULL,
                      "-metric: '%s' printed '%s' last, but expected a line with just its score",
                      metric, line);
}

bool score_candidate(const Plan *plan, double *score)
{
    ToolFolder *folder = tool_folder_open(&plan->ctx->diag);
    bool fine = folder;
    if (fine) {
        const char *path = tool_folder_name(folder, plan->for_file ? "onnx" : "gopt");
        VEC_PUSH(&folder->arena, &folder->files, arena_printf(&folder->arena, "%s.data", path));
        fine = write_candidate(plan, path) && run_command(plan, folder, path, score);
    }
    tool_folder_close(folder);
    return fine;
}
