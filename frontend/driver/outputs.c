/* Whatever can be refused without opening the input is refused here, as a wrong command line. */
#include "frontend/driver/outputs.h"

#include "common/staged_file.h"
#include "dialects/graph/simplify/passes.h"
#include "frontend/driver/files.h"
#include "frontend/onnx/opsets.h"

/* What -emit calls each product, and the extension of a file that holds it. */
static const struct {
    const char *stage, *extension;
} products[] = {
    [PRODUCT_GRAPH] = {"graph", ".gir"}, [PRODUCT_TILE] = {"tile", ".gir"},
    [PRODUCT_LOOP] = {"loop", ".gir"},   [PRODUCT_IR] = {NULL, ".gir"},
    [PRODUCT_LLVM] = {"llvm", ".ll"},    [PRODUCT_ASSEMBLY] = {"asm", ".s"},
    [PRODUCT_OBJECT] = {NULL, ".o"},     [PRODUCT_ENGINE] = {NULL, ".gopt"},
    [PRODUCT_ONNX] = {NULL, ".onnx"},
};

static bool file_admits(void *pass, const struct Proposal *proposal)
{
    return stays_within_limit(((const PassContext *)pass)->options, proposal) &&
           opset_admits(pass, proposal);
}

typedef struct Choice {
    Arena *arena;
    CommandLine *line;
    CompileOptions *options;
    ErrorText *error;
} Choice;

const char *product_stage(Product product)
{
    return products[product].stage;
}

/* The output's extension picks the product, or must not belie the one that -emit picked. */
static bool choose_product(Choice *c)
{
    CompileOptions *options = c->options;
    const char *extension = path_extension(options->output);
    if (!strcmp(extension, ".ptx")) /* the assembly language of a GPU */
        extension = products[PRODUCT_ASSEMBLY].extension;
    for (Product product = PRODUCT_IR; product <= PRODUCT_ENGINE; product++) {
        if (strcmp(products[product].extension, extension) != 0)
            continue;
        if (!c->line->has_stage)
            options->product = product;
        const char *stage = products[options->product].stage;
        return !strcmp(products[options->product].extension, extension) ||
               error_text_set(c->error, "%s%s gives a %s file, but -o names '%s'",
                              stage ? "-emit=" : "-c", stage ? stage : "",
                              products[options->product].extension, options->output);
    }
    bool is_text = options->product < PRODUCT_OBJECT;
    return is_text || (options->product == PRODUCT_ENGINE && path_is_device(options->output)) ||
           error_text_set(
               c->error,
               "cannot write '%s': -o takes a .gopt, .onnx, .o, .gir, .ll, .s or .ptx file",
               options->output);
}

static const char *default_name(Choice *c)
{
    const char *input = c->line->input;
    const char *name = !strcmp(input, "-") ? "a" : basename(input);
    return arena_printf(c->arena, "%.*s%s", (int)(path_extension(name) - name), name,
                        products[c->options->product].extension);
}

/* An ONNX file keeps the model's interface, is the same on every machine, and may replace the
 * input. */
static bool settle_export(Choice *c)
{
    CompileOptions *options = c->options;
    Precision precision = options->pass.precision;
    if ((options->targets.count && precision != PRECISION_INT8) || options->host ||
        (precision && precision < PRECISION_F16) || options->max_memory ||
        options->pass.no_fallback || (options->report && !options->report_file && !precision))
        return error_text_set(c->error,
                              "-target, -host, -precision=f32 and tf32, -max-memory, -fno-fallback "
                              "and -report are for engines, but -o names an ONNX file");
    options->import.for_export = true;
    options->pass.admit = file_admits;
    options->export.sizes_fixed = options->sizes.count || options->inputs.count;
    return true;
}

static bool choose_output(Choice *c)
{
    CommandLine *line = c->line;
    CompileOptions *options = c->options;
    if (c->line->has_stage && options->product < PRODUCT_IR && options->has_passes)
        return error_text_set(c->error, "-passes and -emit=%s both say where to stop; give one",
                              products[options->product].stage);
    /* A test that asks for nothing else wants its input checked, not an engine. */
    if (!c->line->has_stage && !options->output && (line->split_input || line->verify_diagnostics))
        options->has_passes = true;
    bool to_standard_output = options->output && !strcmp(options->output, "-");
    if (!c->line->has_stage)
        options->product = options->has_passes || to_standard_output ? PRODUCT_IR : PRODUCT_ENGINE;

    if (to_standard_output)
        options->output = NULL;
    if (options->output && line->split_input)
        return error_text_set(c->error,
                              "-split-input-file prints several results, so it takes no -o");
    if (options->output && !choose_product(c))
        return false;
    if (options->product == PRODUCT_ONNX)
        return settle_export(c);
    if (options->opset || options->avoided_ops.count)
        return error_text_set(c->error,
                              "-opset and -avoid-ops are for ONNX files; name one with -o");
    if (options->export.external_data)
        return error_text_set(c->error, "-external-data is for ONNX files; name one with -o");
    if (options->targets.count > 1 && options->product != PRODUCT_ENGINE)
        return error_text_set(c->error, "-target: only an engine can have several targets");
    if (options->product == PRODUCT_OBJECT && to_standard_output)
        return error_text_set(c->error, "-c writes two files, so -o must name one");
    if (!options->output && options->product >= PRODUCT_OBJECT)
        options->output = default_name(c);
    if (options->output && paths_are_one_file(options->output, line->input))
        return error_text_set(c->error,
                              "writing '%s' would overwrite the input; name another file with -o",
                              options->output);
    return true;
}

static bool check_report_file(Choice *c)
{
    const CompileOptions *options = c->options;
    const char *path = options->report_file, *extension = path ? path_extension(path) : NULL;
    if (!path)
        return true;
    if (strcmp(extension, ".html") != 0 && strcmp(extension, ".json") != 0)
        return error_text_set(c->error, "-report: found '%s', but expected an .html or .json file",
                              path);
    if (options->targets.count > 1 || c->line->split_input)
        return error_text_set(c->error, "-report: a file describes one input, for one target");
    return !paths_are_one_file(path, c->line->input) ||
           error_text_set(c->error, "-report: writing '%s' would overwrite the input", path);
}

/* The files that show a fault lie beside the output, and replace no input. */
static bool settle_verify(Choice *c)
{
    CompileOptions *options = c->options;
    if ((options->test_vector || options->strip) && options->product != PRODUCT_ENGINE)
        return error_text_set(c->error, "-test-vector and -strip are for engines");
    if (!options->verify.is_wanted)
        return !options->verify.has_tolerance || options->test_vector ||
               options->tune.seconds > 0 ||
               error_text_set(c->error, "-rtol and -atol are for -verify, which is not given");
    if (options->has_passes || options->product <= PRODUCT_IR)
        return error_text_set(c->error, "-verify runs the whole pipeline, so it does not go with "
                                        "-passes, or with IR as the output");
    const char *path =
        options->output && !path_is_device(options->output) ? options->output : default_name(c);
    const char *stem =
        arena_printf(c->arena, "%.*s.fault", (int)(path_extension(path) - path), path);
    while (paths_are_one_file(arena_printf(c->arena, "%s.gir", stem), c->line->input) ||
           (options->verify.folder && paths_are_one_name(stem, options->verify.folder)))
        stem = arena_printf(c->arena, "%s.fault", stem);
    options->verify.stem = stem;
    return true;
}

bool outputs_choose(CommandLine *line, Arena *arena, ErrorText *error)
{
    Choice c = {arena, line, &line->options, error};
    return choose_output(&c) && check_report_file(&c) && settle_verify(&c);
}
