/* What happens around every pass: the check of its level, its scratch arena, and verification. */
#include "ir/pass_manager.h"

#include "ir/steps.h"
#include "ir/verifier.h"

static bool check_level(const Pass *pass, const Module *module)
{
    if (pass->levels >> module_level(module) & 1)
        return true;
    Text wanted = {0};
    for (Level level = LEVEL_GRAPH; level <= LEVEL_LOOP; level++)
        if (pass->levels >> level & 1)
            text_printf(&wanted, "%s%s", wanted.length ? " or " : "", level_name(level));
    diag_error(&module->ctx->diag, module->op->loc,
               "the pass %s runs at the %s level, but the module is at the %s level", pass->name,
               text_string(&wanted), level_name(module_level(module)));
    text_release(&wanted);
    return false;
}

/* Bodies come after the function around them, which may have just made them. */
static bool run_on_function(const Pass *pass, PassContext *context, Op *func)
{
    if (!pass->run(context, func))
        return false;
    FOR_OPS(op, &func->regions[0])
        for (int r = 0; r < op->region_count; r++)
            if (is_function(op->regions[r].first) &&
                !run_on_function(pass, context, op->regions[r].first))
                return false;
    return true;
}

static bool run_on_functions(const Pass *pass, Module *module, const PassOptions *options)
{
    Arena scratch = {0};
    PassContext context = {module->ctx, module, &scratch, options};
    bool fine = true;
    FOR_OPS(func, module_body(module))
        fine = fine && run_on_function(pass, &context, func);
    arena_release(&scratch);
    return fine;
}

bool pass_manager_run(const PassManager *manager, const Pass *pass, Module *module)
{
    if (!check_level(pass, module))
        return false;
    PassContext asking = {module->ctx, module, .options = &manager->options};
    if (!step_allowed(&asking, (PassStep){STEP_PASS, .name = pass->name}))
        return true;
    if (manager->before && !manager->before(manager->user, pass, module))
        return false;
    if (!run_on_functions(pass, module, &manager->options))
        return false;
    if (pass->lowers)
        module_set_level(module, module_level(module) + 1);
    /* The observer comes first, so that a module that does not verify can be seen. */
    if (manager->after && !manager->after(manager->user, pass, module))
        return false;
    return !manager->verify_each || verify_module(module) ||
           diag_error(&module->ctx->diag, NULL, "the module does not verify after the pass %s",
                      pass->name);
}
