/* Reads a module, picks it up at whichever level it is, runs the passes, and writes the product. */
#include "frontend/driver/compile.h"

#include "backend/backend.h"
#include "dialects/graph/graph.h"
#include "dialects/graph/sequences/passes.h"
#include "frontend/driver/comparison.h"
#include "frontend/driver/cut.h"
#include "frontend/driver/files.h"
#include "frontend/driver/monitor.h"
#include "frontend/driver/pipeline.h"
#include "frontend/driver/plugins.h"
#include "frontend/driver/precision/precision.h"
#include "frontend/driver/profiles/footprint.h"
#include "frontend/driver/record/metadata.h"
#include "frontend/driver/record/provenance.h"
#include "frontend/driver/record/test_vector.h"
#include "frontend/driver/remarks.h"
#include "frontend/driver/report.h"
#include "frontend/driver/simplified.h"
#include "frontend/driver/specialize.h"
#include "frontend/driver/states.h"
#include "frontend/driver/trial.h"
#include "frontend/driver/tune/tune.h"
#include "frontend/driver/verify/verify.h"
#include "frontend/onnx/import.h"
#include "frontend/onnx/opsets.h"
#include "ir/pass_manager.h"
#include "ir/text/printer.h"
#include "ir/verifier.h"

#include <ctype.h>

typedef struct Compilation {
    Context *ctx;
    const CompileOptions *options;
    Arena *arena;
    Module *module;
    const Target *target; /* that is wanted, or NULL */
    EngineBuild *engine;
    bool is_last; /* of the targets */
    const char *path;
    const char *model_path; /* NULL unless the input is an ONNX file */
    Monitor monitor;
    Report report;
    Provenance *provenance; /* NULL unless it is stored */
    PrecisionTable precision;
    Variants variants; /* of the current target; `module` is the first */
    Tuning tuning;
} Compilation;

static void set_target(Module *module, const Target *target)
{
    op_set_attr(module->op, "target", attr_string(module->ctx, target->name));
}

/* A graph suits any target, and so is left without one unless it is given. Below that level,
 * schedules and vector widths have been chosen for one. */
static bool choose_target(Module *module, const Target *wanted)
{
    bool is_graph = module_level(module) == LEVEL_GRAPH, has_own = op_attr(module->op, "target");
    if (wanted && (is_graph || !has_own))
        set_target(module, wanted);
    const Target *target = module_target(module);
    if (!target)
        return false;
    if (wanted && wanted != target)
        return diag_error(&module->ctx->diag, module->op->loc,
                          "this module was lowered for %s, so it cannot be compiled for %s; "
                          "start from its graph",
                          target->name, wanted->name);
    if (!is_graph)
        set_target(module, target);
    return true;
}

/* Like the target, the host is settled once the module has been lowered for it. */
static bool choose_host(Module *module, const Target *wanted)
{
    const Target *target = module_target(module);
    if (target->arch != ARCH_NVPTX)
        return !wanted ||
               diag_error(&module->ctx->diag, module->op->loc,
                          "-host names the CPU beside a GPU, but the target is %s", target->name);
    bool is_graph = module_level(module) == LEVEL_GRAPH;
    if (wanted && (is_graph || !op_attr(module->op, "host")))
        op_set_attr(module->op, "host", attr_string(module->ctx, wanted->name));
    const Target *host = module_host_target(module);
    if (host && wanted && wanted != host)
        return diag_error(&module->ctx->diag, module->op->loc,
                          "this module was lowered for the host %s, so it cannot be compiled for "
                          "%s; start from its graph",
                          host->name, wanted->name);
    return host;
}

/* The level at whose end the pipeline stops. */
static Level last_level(const Compilation *c)
{
    Product product = c->options->product;
    if (product == PRODUCT_ONNX)
        return LEVEL_GRAPH;
    if (product == PRODUCT_IR)
        return module_level(c->module);
    return product < PRODUCT_IR ? (Level)product : LEVEL_LOOP;
}

/* Most graph passes rely on types, so infer-shapes runs even if it is not asked for. */
static PassList passes_on_request(const Compilation *c)
{
    PassList asked = c->options->passes, list = {0};
    bool starts_untyped =
        asked.count && (asked.at[0] == &pass_infer_shapes || asked.at[0] == &pass_lower_scans ||
                        asked.at[0] == &pass_lower_sequences);
    if (module_level(c->module) == LEVEL_GRAPH && !starts_untyped)
        VEC_PUSH(c->arena, &list, &pass_infer_shapes);
    for (int i = 0; i < asked.count; i++)
        VEC_PUSH(c->arena, &list, asked.at[i]);
    return list;
}

static bool choose_passes(const Compilation *c, PassList *passes)
{
    Level first = module_level(c->module), last = last_level(c);
    if (last < first)
        return diag_error(&c->ctx->diag, c->module->op->loc,
                          "this module is at the %s level, which comes after the %s level",
                          level_name(first), level_name(last));
    if (first != LEVEL_GRAPH && c->options->pass.weights.elem)
        return diag_error(&c->ctx->diag, c->module->op->loc,
                          "-weights works on a graph, but this module is at the %s level",
                          level_name(first));
    if (c->options->has_passes)
        *passes = passes_on_request(c);
    else if (c->options->product == PRODUCT_ONNX)
        *passes = pipeline_for_export(c->arena, c->options->pass.optimization);
    else
        *passes = pipeline_between(c->arena, first, last, c->options->pass.optimization);
    for (int i = 0; i < passes->count; i++)
        if (passes->at[i]->lowers)
            return require_ranked_inputs(c->module);
    return true;
}

/* What comes before the passes, in the order in which each needs the last: a lower precision, the
 * variants, their tactics, and -verify, which also needs the module as it was. */
static bool prepare_variants(Compilation *c, PassManager *manager, PassList passes)
{
    bool verifies = c->options->verify.is_wanted;
    Module *original = verifies ? module_copy(c->module, &(Map){.arena = c->arena}) : NULL;
    bool fine = variants_plan(&c->variants, c->module, c->options, c->arena) &&
                lower_precision(c->module, manager, &c->monitor, &c->precision);
    if (fine && report_is_wanted(c->options))
        report_precision(&c->report, &c->precision);
    fine = fine && variants_split(&c->variants, manager->options) &&
           tuning_settle(&c->tuning, &c->variants, c->is_last);
    if (fine && verifies) {
        monitor_begin_phase(&c->monitor, "verify");
        fine = verify_compilation(&c->variants, original, c->precision.layers.count, passes);
        monitor_end_phase(&c->monitor);
    }
    module_destroy(original);
    return fine;
}

static bool run_passes(Compilation *c, PassList passes)
{
    const CompileOptions *options = c->options;
    PassManager manager = {options->pass, options->verify_each, monitor_before_pass,
                           monitor_after_pass, &c->monitor};
    Remarks *remarks = remarks_begin(c->module, options, passes, c->arena);
    bool fine = prepare_variants(c, &manager, passes);
    for (int i = 0; fine && i < passes.count; i++) {
        const Pass *pass = passes.at[i];
        if (pass->lowers && report_is_wanted(options))
            report_level(&c->report, c->module);
        fine = pass_manager_run(&manager, pass, c->module) &&
               (!pass->lowers || choose_target(c->module, c->target));
        if (fine)
            remarks_after_pass(remarks, i);
    }
    remarks_end(remarks);
    tuning_forget(c->module);
    if (fine && report_is_wanted(options))
        report_level(&c->report, c->module);
    return fine && variants_lower(&c->variants);
}

static bool write_file(const Compilation *c, const char *path, const Text *text)
{
    ErrorText error;
    return file_write(path, text, &error) ||
           diag_error(&c->ctx->diag, loc_file(&c->ctx->arena, path, 0, 0), "%s", error.text);
}

static bool deliver_text(const Compilation *c, const Text *text)
{
    if (c->options->output)
        return write_file(c, c->options->output, text);
    fwrite(text_string(text), 1, text->length, c->options->out);
    return true;
}

/* The file's stem, made into an identifier, starts its symbols and names its header. */
static bool write_object(const Compilation *c, Text *object)
{
    const char *path = c->options->output, *end = path_extension(path), *name = basename(path);
    char *prefix = arena_printf(c->arena, "%s%.*s", isalpha((unsigned char)*name) ? "" : "model_",
                                (int)(end - name), name);
    for (char *letter = prefix; *letter; letter++)
        *letter = isalnum((unsigned char)*letter) ? *letter : '_';
    Text header = {0};
    bool fine = backend_make_object(c->module, prefix, object, &header) &&
                write_file(c, path, object) &&
                write_file(c, arena_printf(c->arena, "%.*s.h", (int)(end - path), path), &header);
    text_release(&header);
    return fine;
}

/* A file keeps the names of the source nodes, so that compiling from it loses nothing. */
static bool write_ir(const Compilation *c, Text *text)
{
    const CompileOptions *options = c->options;
    PrintedLocations locations = options->output ? LOCATIONS_NODES : LOCATIONS_NONE;
    if (options->print_locations)
        locations = LOCATIONS_ALL;
    if (options->output)
        return print_module_to_file(c->module, locations, options->output);
    return print_module(c->module, locations, text) && deliver_text(c, text);
}

/* Adds to the engine what only describes it. */
static bool write_records(Compilation *c)
{
    if (c->is_last)
        variants_store_profiles(&c->variants, c->engine);
    if (report_is_stored(c->options))
        report_store(&c->report, &c->variants, c->path,
                     backend_engine_annex(c->engine, ENGINE_SECTION_REPORT));
    if (c->is_last && c->provenance)
        provenance_write(c->provenance, c->options,
                         backend_engine_annex(c->engine, ENGINE_SECTION_PROVENANCE));
    return !c->is_last || !c->options->test_vector ||
           store_test_vectors(c->module, &c->variants, c->engine);
}

static bool write_code(Compilation *c, Text *text)
{
    if (module_level(c->module) != LEVEL_LOOP)
        return diag_error(
            &c->ctx->diag, c->module->op->loc,
            "code is generated from the loop level, but the passes end at the %s level",
            level_name(module_level(c->module)));
    /* The back end trusts its input, and would turn a pass's mistake into wrong code. */
    if (!verify_module(c->module))
        return diag_error(&c->ctx->diag, NULL,
                          "this is a fault in gopt; -verify-each names the pass that made it");
    if ((c->options->product == PRODUCT_ENGINE && !variants_stage(&c->variants, c->engine)) ||
        !footprint_check(&c->variants))
        return false;
    if (report_is_wanted(c->options))
        footprint_describe(&c->variants, &c->report.text);
    switch (c->options->product) {
    case PRODUCT_LLVM: return backend_print_llvm(c->module, text) && deliver_text(c, text);
    case PRODUCT_ASSEMBLY: return backend_print_assembly(c->module, text) && deliver_text(c, text);
    case PRODUCT_OBJECT: return write_object(c, text);
    default:
        return write_records(c) &&
               backend_engine_link(c->engine, variants_refusal(&c->variants), c->is_last);
    }
}

static bool write_onnx(Compilation *c)
{
    if (module_level(c->module) != LEVEL_GRAPH)
        return diag_error(
            &c->ctx->diag, c->module->op->loc,
            "ONNX is written from the graph level, but the passes end at the %s level",
            level_name(module_level(c->module)));
    EncodedModel *model = onnx_encode(c->module, c->options->export);
    if (!model)
        return false;
    monitor_begin_phase(&c->monitor, "simplify again");
    model = settle_model(c->ctx, model, c->options);
    monitor_end_phase(&c->monitor);
    monitor_begin_phase(&c->monitor, "write");
    const char *path = c->options->output;
    bool compares = c->model_path && !path_is_device(path) && !path_is_device(c->model_path);
    ModelSummary before, after; /* the output may replace the input */
    bool fine = (!compares || onnx_summarize(c->ctx, c->model_path, c->options->import.contents,
                                             c->arena, &before)) &&
                encoded_write(model, path) &&
                (!compares || onnx_summarize(c->ctx, path, (Bytes){0}, c->arena, &after));
    monitor_end_phase(&c->monitor);
    encoded_destroy(model);
    if (fine && compares)
        print_comparison(c->options->out, &before, &after);
    return fine;
}

static bool write_product(Compilation *c)
{
    if (c->options->product == PRODUCT_ONNX)
        return write_onnx(c);
    bool is_ir = c->options->product <= PRODUCT_IR;
    Text text = {0};
    monitor_begin_phase(&c->monitor, is_ir ? "print" : "generate code");
    bool fine = is_ir ? write_ir(c, &text) : write_code(c, &text);
    monitor_end_phase(&c->monitor);
    text_release(&text);
    return fine;
}

static bool check_ptx_output(const Compilation *c)
{
    const char *path = c->options->output;
    const Target *target = module_target(c->module);
    if (!path || strcmp(path_extension(path), ".ptx") != 0 || target->arch == ARCH_NVPTX)
        return true;
    return diag_error(&c->ctx->diag, c->module->op->loc,
                      "PTX is for GPUs, but the target is %s; give one such as -target=sm_80",
                      target->name);
}

static bool read_input(Compilation *c, const Source *source)
{
    monitor_begin_phase(&c->monitor, "read");
    c->path = source->path;
    c->model_path = source->text ? NULL : source->path;
    NameList data_files = {0};
    ImportOptions import = c->options->import;
    Source text = *source;
    import.data_files = text.data_files = &data_files;
    c->module =
        source->text ? parse_module(c->ctx, &text) : onnx_import(c->ctx, source->path, import);
    Bytes contents =
        source->text ? (Bytes){(const uint8_t *)source->text, source->length} : import.contents;
    if (c->module && report_is_stored(c->options))
        c->provenance = provenance_begin(source->path, contents, data_files, c->arena);
    bool fine = c->module && verify_module(c->module) && bind_plugins(c->module, c->options) &&
                cut_and_specialize(c->module, c->options) &&
                declare_states(c->module, c->options) && choose_target(c->module, c->target) &&
                choose_host(c->module, c->options->host) && check_ptx_output(c);
    if (fine && report_is_stored(c->options))
        metadata_write(c->module, backend_engine_annex(c->engine, ENGINE_SECTION_METADATA));
    monitor_end_phase(&c->monitor);
    return fine;
}

static bool prints_report(const CompileOptions *options)
{
    return options->report && !options->report_file;
}

/* The report has the table of precisions in it. Alone, that keeps out of the way of a product. */
static void print_findings(const Compilation *c)
{
    const CompileOptions *options = c->options;
    if (!prints_report(options) && !options->precision.samples)
        return;
    FILE *out = options->output || prints_report(options) ? options->out : options->log;
    Text table = {0};
    precision_table_format(&c->precision, &table);
    if (options->targets.count > 1)
        fprintf(out, "for %s:\n", c->target->name);
    fputs(text_string(prints_report(options) ? &c->report.text : &table), out);
    text_release(&table);
}

static bool compile_module(Compilation *c)
{
    const CompileOptions *options = c->options;
    PassList passes = {0};
    if (!choose_target(c->module, c->target) || !choose_passes(c, &passes))
        return false;
    if (options->product == PRODUCT_ONNX)
        choose_opset(c->module, options->opset, options->avoided_ops.count,
                     options->avoided_ops.at);
    if (report_is_wanted(options))
        report_start(&c->report, c->module, options, c->arena);
    /* Any pass may build an index that overflows, which the verifier is the one to report. */
    bool fine = run_passes(c, passes) && verify_module(c->module) &&
                (!options->report || report_prepare(&c->report)) && write_product(c);
    if (fine)
        print_findings(c);
    if (report_is_wanted(options))
        fine = report_finish(&c->report, c->path, fine);
    return fine;
}

/* Each target but the last works on a copy of the input. */
static bool compile_for_each_target(Compilation *c)
{
    Module *input = c->module;
    bool fine = true;
    for (int i = 0; fine && !c->is_last; i++) {
        c->target = c->target ? c->options->targets.at[i] : NULL;
        c->is_last = i + 1 >= c->options->targets.count;
        c->module = c->is_last ? input : module_copy(input, &(Map){.arena = c->arena});
        fine = compile_module(c);
        variants_release(&c->variants);
        if (!c->is_last)
            module_destroy(c->module);
    }
    c->module = input;
    return fine;
}

bool compile(Context *ctx, const Source *source, const CompileOptions *options)
{
    Arena arena = {0};
    Compilation c = {ctx,
                     options,
                     &arena,
                     .target = options->targets.count ? options->targets.at[0] : NULL,
                     .engine = backend_engine_begin(options->output),
                     .monitor = monitor_start(options, &arena)};
    bool fine = tuning_begin(&c.tuning, ctx, &c.monitor) && read_input(&c, source) &&
                compile_for_each_target(&c);
    if (fine && prints_report(options))
        fprintf(options->out, "compile time: %.2f s\n", monitor_elapsed(&c.monitor));
    monitor_finish(&c.monitor);
    provenance_end(c.provenance);
    backend_engine_free(c.engine);
    module_destroy(c.module);
    arena_release(&arena);
    return fine;
}
