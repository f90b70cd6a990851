/* The course of it: simplify the graph, observe it, decide on each layer, and rewrite it. */
#include "frontend/driver/precision/plan.h"

#include "dialects/graph/graph.h"
#include "frontend/driver/pipeline.h"
#include "frontend/driver/specialize.h"
#include "frontend/onnx/form.h"
#include "ir/verifier.h"

enum { FIRST_HALF_SCALE_OPSET = 19, FIRST_BF16_CONV_OPSET = 22 };

PassOptions options_after(const Plan *plan, PassOptions options)
{
    if (plan->precision == PRECISION_INT8 || (is_half(plan) && !is_for_gpu(plan)))
        options.precision = PRECISION_DEFAULT;
    options.weights = (WeightFormat){0};
    return options;
}

static void raise_opset(const Plan *plan)
{
    if (plan->options->opset)
        return;
    Elem weights = plan->options->pass.weights.elem;
    int64_t least = plan->precision >= PRECISION_BF16 ? FIRST_NARROW_OPSET : 0;
    if (is_half(plan) && weights && !elem_is_float(weights))
        least = FIRST_HALF_SCALE_OPSET;
    FOR_NESTED_OPS(op, plan->func)
        if (plan->precision == PRECISION_BF16 &&
            (op_is(op, GRAPH_CONV) || op_is(op, GRAPH_CONVTRANSPOSE)))
            least = FIRST_BF16_CONV_OPSET;
    const NameList *avoided = &plan->options->avoided_ops;
    if (module_opset(plan->module).version < least)
        choose_opset(plan->module, least, avoided->count, avoided->at);
}

/* Layers are what the passes leave: with their normalizations folded in, and merged. */
static bool prepare(const Plan *plan, const PassManager *manager)
{
    int level = manager->options.optimization;
    if (plan->for_file)
        raise_opset(plan);
    PassList passes = plan->for_file
                          ? pipeline_for_export(plan->arena, level)
                          : pipeline_between(plan->arena, LEVEL_GRAPH, LEVEL_GRAPH, level);
    for (int i = 0; i < passes.count; i++)
        if (!pass_manager_run(manager, passes.at[i], plan->module))
            return false;
    return verify_module(plan->module);
}

static bool decide_layers(Plan *plan)
{
    Trial trial = {0};
    find_layers(plan);
    if (plan->samples.count)
        find_parts(plan);
    bool fine =
        (!plan->samples.count || observe_first(plan, &trial)) &&
        (plan->precision == PRECISION_INT8 ? plan_integers(plan, &trial) : check_half_layers(plan));
    trial_close(&trial);
    return fine;
}

static bool choose_layers(Plan *plan, PrecisionTable *table)
{
    int count = 0;
    for (int i = 0; i < plan->layers.count; i++)
        count += plan->layers.at[i].is_narrow = is_candidate(&plan->layers.at[i]);
    if (!count)
        diag_warning(&plan->ctx->diag, plan->func->loc,
                     "no layer is narrowed, so the model keeps its precision");
    if (!count || !plan->parts.count)
        return true;
    Diag outer;
    report_only_errors(plan->ctx, &outer);
    bool fine =
        plan->options->precision.has_budget ? meet_budget(plan, table) : measure_candidate(plan);
    plan->ctx->diag = outer;
    return fine;
}

static bool make_and_apply(Plan *plan, PassManager *manager, PrecisionTable *table)
{
    const char *folder = plan->options->precision.samples;
    if (!check_kept_names(plan) ||
        (folder && !(require_ranked_inputs(plan->module) &&
                     samples_find(plan->func, folder, plan->arena, &plan->samples))))
        return false;
    manager->options = options_after(plan, manager->options);
    if (!prepare(plan, manager))
        return false;
    monitor_begin_phase(plan->monitor, "narrow");
    bool fine = decide_layers(plan) && choose_layers(plan, table) && candidate_commit(plan);
    if (fine)
        fill_table(plan, table);
    monitor_end_phase(plan->monitor);
    return fine;
}

bool lower_precision(Module *module, PassManager *manager, Monitor *monitor, PrecisionTable *table)
{
    const CompileOptions *options = monitor->options;
    *table = (PrecisionTable){0};
    bool for_file = options->product == PRODUCT_ONNX;
    Plan plan = {module->ctx,
                 monitor->arena,
                 options,
                 monitor,
                 module,
                 module_body(module)->first,
                 options->pass.precision,
                 for_file,
                 .target = for_file && !options->targets.count ? NULL : module_target(module),
                 .activation_of.arena = monitor->arena};
    bool is_steered = options->precision.samples || options->precision.kept.count;
    /* Without a choice to make, a GPU needs only its own pass, at whichever level it starts. */
    if (options->has_passes || !(is_steered || (is_half(&plan) && !is_for_gpu(&plan))))
        return true;
    if (module_level(module) != LEVEL_GRAPH || !plan.func || plan.func->next)
        return diag_error(&plan.ctx->diag, module->op->loc,
                          "layers can be narrowed only in one function at the graph level; start "
                          "from the model");
    plan.scheme = integer_scheme(plan.target);
    bool fine = make_and_apply(&plan, manager, table);
    for (int i = 0; plan.expected && i < plan.samples.count; i++)
        arrays_release(&plan.expected[i]);
    return fine;
}
