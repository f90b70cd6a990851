/* The engine passes through a private temporary folder, and stays mapped once that is removed. */
#include "frontend/driver/trial.h"

#include "backend/backend.h"
#include "backend/tool.h"
#include "frontend/driver/fixed_draws.h"
#include "frontend/driver/pipeline.h"
#include "ir/pass_manager.h"
#include "ir/verifier.h"

Module *module_copy(const Module *module, Map *mapping)
{
    Module *copy = module_create(module->ctx, module->op->loc);
    copy->op->attrs = module->op->attrs;
    Builder b = builder_at_end(copy->ctx, &copy->arena, module_body(copy), NULL);
    FOR_OPS(func, module_body(module))
        op_clone(&b, func, mapping);
    return copy;
}

void module_add_outputs(Module *copy, Values probes, const Map *mapping)
{
    Op *func = module_body(copy)->first, *end = func->regions[0].last;
    int own = end->operand_count, count = own + probes.count;
    Value **values = ARENA_NEW(mapping->arena, Value *, count);
    const Attr **names = ARENA_NEW(mapping->arena, const Attr *, count);
    for (int i = 0; i < count; i++) {
        values[i] = i < own ? op_operand(end, i) : value_mapped(mapping, probes.at[i - own]);
        names[i] = attr_string(copy->ctx, i < own ? func_output_name(func, i)
                                                  : arena_printf(mapping->arena, "probe %d", i));
    }
    Builder b = builder_before(&copy->arena, end);
    build_op(&b, BUILTIN_RETURN, NULL, (Values){count, values}, NO_ATTRS);
    op_erase(end);
    op_set_attr(func, "outputs", attr_list(copy->ctx, count, names));
}

static void forward_errors(void *user, Severity severity, Loc loc, const char *message)
{
    if (severity == SEVERITY_ERROR)
        diag_error(user, loc, "%s", message);
}

void report_only_errors(Context *ctx, Diag *outer)
{
    *outer = ctx->diag;
    ctx->diag = (Diag){.handler = forward_errors, .user = outer};
}

bool trial_lower(Module *module, PassOptions options, Level last)
{
    Arena scratch = {0};
    Diag outer;
    report_only_errors(module->ctx, &outer);
    options.admit = NULL;
    PassManager manager = {.options = options};
    PassList passes = pipeline_between(&scratch, module_level(module), last, options.optimization);
    bool fine = true;
    for (int i = 0; fine && i < passes.count; i++)
        fine = pass_manager_run(&manager, passes.at[i], module);
    fine = fine && verify_module(module);
    module->ctx->diag = outer;
    arena_release(&scratch);
    return fine;
}

bool trial_write(Module *module, PassOptions options, const char *path)
{
    if (!trial_lower(module, options, LEVEL_LOOP))
        return false;
    Diag outer;
    report_only_errors(module->ctx, &outer);
    fix_draws(module);
    EngineBuild *engine = backend_engine_begin(path);
    bool fine = backend_engine_add(engine, module, true);
    backend_engine_free(engine);
    module->ctx->diag = outer;
    return fine;
}

bool trial_compile(Trial *trial, const Module *module, PassOptions options, const Target *target,
                   Values probes)
{
    Context *ctx = module->ctx;
    *trial = (Trial){.ctx = ctx};
    Arena scratch = {0};
    Map mapping = {.arena = &scratch};
    Module *copy = module_copy(module, &mapping);
    if (probes.count)
        module_add_outputs(copy, probes, &mapping);
    if (target)
        op_set_attr(copy->op, "target", attr_string(ctx, target->name));
    if (target && target->arch != ARCH_NVPTX)
        op_set_attr(copy->op, "host", NULL);

    ToolFolder *folder = tool_folder_open(&ctx->diag);
    const char *path = folder ? tool_folder_name(folder, "gopt") : NULL;
    bool fine = path && trial_write(copy, options, path) && trial_open(trial, ctx, path);
    tool_folder_close(folder);
    module_destroy(copy);
    arena_release(&scratch);
    return fine;
}

static void close_spare(void *spare)
{
    trial_close(spare);
}

bool trial_open(Trial *trial, Context *ctx, const char *path)
{
    Trial *spare = job_alloc_owner(sizeof *spare, close_spare);
    GoptOpenOptions options = {sizeof options, .skip_weight_checksum = 1, .plugins = ctx->plugins};
    bool fine = gopt_engine_open(path, &options, &spare->engine) == GOPT_OK &&
                gopt_session_create(spare->engine, 0, &spare->session) == GOPT_OK;
    *trial = (Trial){ctx, spare->engine, spare->session, spare};
    return fine || diag_error(&ctx->diag, NULL, "this machine cannot run the engine: %s",
                              gopt_last_error());
}

void trial_close(Trial *trial)
{
    gopt_session_destroy(trial->session);
    gopt_engine_close(trial->engine);
    job_free(trial->spare);
    *trial = (Trial){0};
}

bool trial_run(Trial *trial, Arrays inputs, const char *place)
{
    bool fine = true;
    for (int i = 0; fine && i < inputs.count; i++) {
        const NpyArray *input = &inputs.at[i];
        fine = gopt_session_set_input(trial->session, i, (GoptType)input->type, input->rank,
                                      input->shape, input->data) == GOPT_OK;
    }
    if (fine && gopt_session_run(trial->session) == GOPT_OK)
        return true;
    Context *ctx = trial->ctx;
    return diag_error(&ctx->diag, place ? loc_file(&ctx->arena, intern(ctx, place), 0, 0) : NULL,
                      "the model does not run on these inputs: %s", gopt_last_error());
}

bool trial_keep_outputs(const Trial *trial, Arrays *outputs)
{
    bool fine = true;
    for (int i = 0; fine && i < outputs->count; i++) {
        NpyArray output = tensor_of_output(trial->session, i);
        fine = outputs->at[i].data || array_copy(&output, &outputs->at[i]);
    }
    return fine ||
           diag_error(&trial->ctx->diag, NULL, "there is no memory for a copy of the outputs");
}
