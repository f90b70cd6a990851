/* A file says less than the IR knows, and spelling it can open the way for more rewrites. So it is
 * read back and simplified until that changes nothing, which one turn mostly confirms. */
#include "frontend/driver/simplified.h"

#include "frontend/driver/pipeline.h"
#include "frontend/onnx/opsets.h"
#include "ir/muffle.h"
#include "ir/pass_manager.h"
#include "ir/verifier.h"

EncodedModel *simplify_and_encode(Module *module, const CompileOptions *options)
{
    choose_opset(module, options->opset, options->avoided_ops.count, options->avoided_ops.at);
    Arena scratch = {0};
    PassManager manager = {.options = options->pass};
    PassList passes = pipeline_for_export(&scratch, options->pass.optimization);
    bool fine = true;
    for (int i = 0; fine && i < passes.count; i++)
        fine = pass_manager_run(&manager, passes.at[i], module);
    arena_release(&scratch);
    return fine && verify_module(module) ? onnx_encode(module, options->export) : NULL;
}

/* NULL if the model cannot be taken through the passes again. Nothing is reported, since warnings
 * would repeat, and the model is sound as it is. */
static EncodedModel *simplify_again(Context *ctx, const EncodedModel *model,
                                    const CompileOptions *options)
{
    Arena scratch = {0};
    Muffle muffle;
    muffle_begin(&muffle, ctx, &scratch);
    CompileOptions same = *options;
    same.pass.weights = (WeightFormat){0}; /* what is wide by now is to stay so */
    Module *module = encoded_import(model, options->import);
    EncodedModel *again =
        module && verify_module(module) ? simplify_and_encode(module, &same) : NULL;
    muffle_end(&muffle, ctx);
    module_destroy(module);
    arena_release(&scratch);
    return again;
}

EncodedModel *settle_model(Context *ctx, EncodedModel *model, const CompileOptions *options)
{
    enum { MOST_TURNS = 6 };
    bool settled = options->has_passes || !options->pass.optimization;
    for (int turn = 0; !settled && turn < MOST_TURNS; turn++) {
        EncodedModel *again = simplify_again(ctx, model, options);
        settled = !again || encoded_equal(model, again);
        encoded_destroy(again ? model : NULL);
        model = again ? again : model;
    }
    return model;
}
