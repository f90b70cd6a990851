/* Besides what the sanitizers see, these are findings: a refusal without a message, a message
 * without a refusal, and a valid module whose text does not give the same module. */
#include "modules.h"

#include "dialects/graph/graph.h"
#include "dialects/graph/sequences/passes.h"
#include "ir/pass_manager.h"
#include "ir/text/parser.h"
#include "ir/text/printer.h"
#include "ir/verifier.h"

#include <assert.h>
#include <stdio.h>

Context *open_context(void)
{
    Context *ctx = context_create();
    ctx->diag = (Diag){.handler = diag_print, .user = "input"};
    register_dialects(ctx);
    return ctx;
}

static void parse_back(Context *ctx, const Text *text)
{
    Source source = {"printed", text_string(text), text->length, .first_line = 1};
    Module *module = parse_module(ctx, &source);
    Text again = {0};
    assert(module && verify_module(module) && print_module(module, LOCATIONS_NODES, &again));
    assert(!strcmp(text_string(text), text_string(&again)));
    text_release(&again);
    module_destroy(module);
}

static bool verify_and_print(Module *module)
{
    Text text = {0};
    bool fine = verify_module(module) && print_module(module, LOCATIONS_NODES, &text);
    fputs(text_string(&text), stdout);
    if (fine && !strstr(text_string(&text), "elided"))
        parse_back(module->ctx, &text);
    text_release(&text);
    return fine;
}

/* As at the start of an engine's pipeline. */
static bool infer_shapes(Module *module)
{
    PassManager manager = {0};
    return pass_manager_run(&manager, &pass_lower_scans, module) &&
           pass_manager_run(&manager, &pass_lower_sequences, module) &&
           pass_manager_run(&manager, &pass_infer_shapes, module);
}

void examine_module(Context *ctx, Module *module)
{
    bool fine = module && verify_and_print(module);
    if (fine && module_level(module) == LEVEL_GRAPH)
        fine = infer_shapes(module) && verify_and_print(module);
    assert(fine == !ctx->diag.error_count);
    module_destroy(module);
}
