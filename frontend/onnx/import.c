/* The course of an import: opsets, inputs, initializers, nodes, outputs. */
#include "frontend/onnx/import.h"

#include "dialects/graph/control.h"
#include "dialects/graph/graph.h"
#include "frontend/onnx/importer.h"
#include "frontend/onnx/opsets.h"

#include <inttypes.h>
#include <stdlib.h>

bool import_error(Importer *im, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vprintf(&im->scratch, format, arguments);
    va_end(arguments);
    return diag_error(&im->ctx->diag, im->place, "%s%s%s", or_empty(im->subject),
                      im->subject ? ": " : "", message);
}

void import_subject(Importer *im, const char *kind, const char *name)
{
    im->place = im->file;
    im->subject = arena_printf(&im->scratch, "%s \"%s\"", kind, or_empty(name));
}

static int by_domain_then_version(const void *a, const void *b)
{
    const NamedAttr *first = a, *second = b;
    int order = strcmp(first->name, second->name);
    int64_t left = first->value->number.i, right = second->value->number.i;
    return order ? order : (left > right) - (left < right);
}

/* The bodies of functions become part of the graph, and may use domains that it does not. */
static const Attr *with_function_opsets(Importer *im, const Attr *opsets, const ModelProto *model)
{
    VEC(NamedAttr) entries = {0};
    for (size_t f = 0; f < model->n_functions; f++) {
        for (size_t i = 0; i < model->functions[f]->n_opset_import; i++) {
            const Onnx__OperatorSetIdProto *opset = model->functions[f]->opset_import[i];
            const char *domain = is_default_domain(opset->domain) ? DEFAULT_DOMAIN : opset->domain;
            if (opset->version > 0)
                VEC_PUSH(&im->scratch, &entries,
                         (NamedAttr){domain, attr_int(im->ctx, opset->version)});
        }
    }
    for (int i = 0; i < opsets->count; i++)
        VEC_PUSH(&im->scratch, &entries, opsets->entries[i]);
    return attr_dict(im->ctx, (NamedAttrs){entries.count, entries.at});
}

/* Of two imports of one domain, the newer counts. */
static bool import_opsets(Importer *im, Module *module, const ModelProto *model)
{
    NamedAttr *entries = ARENA_NEW(&im->scratch, NamedAttr, model->n_opset_import);
    for (size_t i = 0; i < model->n_opset_import; i++) {
        const Onnx__OperatorSetIdProto *opset = model->opset_import[i];
        entries[i].name = is_default_domain(opset->domain) ? DEFAULT_DOMAIN : opset->domain;
        entries[i].value = attr_int(im->ctx, opset->version);
    }
    qsort(entries, model->n_opset_import, sizeof *entries, by_domain_then_version);
    const Attr *opsets = attr_dict(im->ctx, (NamedAttrs){(int)model->n_opset_import, entries});
    op_set_attr(module->op, "onnx.opsets", with_function_opsets(im, opsets, model));

    bool predates_opsets = model->ir_version == 1 || model->ir_version == 2;
    im->opset = attr_get_int(opsets, DEFAULT_DOMAIN, predates_opsets ? 1 : 0);
    if (im->opset < 0)
        return import_error(im, "there is no opset %" PRId64, im->opset);
    if (im->opset > NEWEST_OPSET)
        diag_warning(&im->ctx->diag, im->file,
                     "opset %" PRId64 " is newer than gopt; its operators are read as in opset %d",
                     im->opset, NEWEST_OPSET);
    return true;
}

static bool import_initializers(Importer *im)
{
    im->b.loc = NULL; /* they are not nodes, and should not be counted among a kernel's */
    VEC(NamedAttr) defaults = {0};
    for (int i = 0; i < im->scope->initializers.count; i++) {
        Definition *definition = im->scope->initializers.at[i];
        import_subject(im, "initializer", definition->name);
        if (!definition->value && !definition->sparse &&
            (definition->value = foreign_initializer(im, definition->tensor))) {
            definition->value->name = definition->name;
            continue;
        }
        const Attr *tensor = definition->sparse ? sparse_tensor_import(im, definition->sparse)
                                                : tensor_import(im, definition->tensor);
        if (!tensor)
            return false;
        if (definition->value) { /* it is an input too */
            VEC_PUSH(&im->scratch, &defaults, (NamedAttr){definition->name, tensor});
            continue;
        }
        definition->elem = tensor->type->elem;
        definition->value = build_constant(&im->b, tensor);
        definition->value->name = definition->name;
        annotate_initializer(im, definition->value->op, definition->tensor);
    }
    if (defaults.count)
        op_set_attr(im->b.region->owner, "onnx.defaults",
                    attr_dict(im->ctx, (NamedAttrs){defaults.count, defaults.at}));
    return true;
}

/* Imports the graph in hand, whose inputs have their values, and ends it with `terminator`. */
static bool import_graph(Importer *im, int terminator, Loc end)
{
    const Scope *scope = im->scope;
    if (!import_initializers(im))
        return false;
    int64_t graph_opset = im->opset;
    for (size_t n = 0; n < scope->graph->n_node; n++) {
        const int64_t *own_opset = map_get(&im->node_opsets, scope->order[n]->proto);
        im->opset = own_opset ? *own_opset : graph_opset;
        if (!node_import(im, scope->order[n]))
            return false;
    }
    im->opset = graph_opset;
    Value **values = ARENA_NEW(&im->scratch, Value *, scope->outputs.count);
    for (int i = 0; i < scope->outputs.count; i++)
        values[i] = scope->outputs.at[i]->value;
    im->b.loc = end;
    build_op(&im->b, terminator, NULL, (Values){scope->outputs.count, values}, NO_ATTRS);
    return true;
}

/* A Loop's counter and condition are scalars, but ONNX Runtime feeds lists of one to a subgraph
 * that declares them so, and PyTorch writes such subgraphs. */
static Value *argument_as_declared(Importer *im, Value *argument, const TensorTypeProto *declared)
{
    const Region *region = argument->region;
    if (!op_is(region->owner, GRAPH_LOOP) || argument - region->args >= ROUND_CARRIED ||
        !declared || !declared->shape || declared->shape->n_dim != 1)
        return argument;
    return build_value(&im->b, GRAPH_UNSQUEEZE, type_unknown(im->ctx), VALUES(argument),
                       ATTRS({"axes", attr_ints(im->ctx, (Ints){1, (int64_t[]){0}})}));
}

bool subgraph_import(Importer *im, Scope *scope, Region *region)
{
    Builder outside = im->b;
    const char *subject = im->subject;
    im->b.region = region;
    im->scope = scope;
    region_add_args(&im->b, region, scope->inputs.count);
    for (int i = 0; i < scope->inputs.count; i++) {
        Definition *input = scope->inputs.at[i];
        input->value = argument_as_declared(im, &region->args[i], input->declared);
        input->value->name = input->name;
    }
    if (!import_graph(im, BUILTIN_YIELD, outside.loc))
        return false;
    annotate_region(im, region, scope->graph);
    im->scope = scope->outer;
    im->b = outside;
    im->place = outside.loc;
    im->subject = subject;
    return true;
}

static bool import_model(Importer *im, Module *module, ModelProto *model)
{
    const GraphProto *graph = model->graph;
    if (!graph)
        return import_error(im, "there is no graph: the file is cut off, or not an ONNX model");
    if (!import_opsets(im, module, model) || !functions_inline(im, model) ||
        !scope_begin(im, graph, NULL) || !inputs_import(im, module, model) || !scope_resolve(im) ||
        !import_graph(im, BUILTIN_RETURN, im->file))
        return false;
    Definitions outputs = im->scope->outputs;
    const Attr **names = ARENA_NEW(&im->scratch, const Attr *, outputs.count);
    for (int i = 0; i < outputs.count; i++)
        names[i] = attr_string(im->ctx, outputs.at[i]->name);
    op_set_attr(im->b.region->owner, "outputs", attr_list(im->ctx, outputs.count, names));
    annotate_module(im, module->op, model);
    if (im->options.for_export)
        op_set_attr(module->op, "onnx.files", attr_list(im->ctx, im->paths.count, im->paths.at));
    annotate_function(im, im->b.region->owner, graph);
    return true;
}

static Module *import_and_release(Importer *im, ModelProto *model)
{
    im->data_files.arena = im->node_opsets.arena = &im->scratch;
    Module *module = model ? module_create(im->ctx, im->file) : NULL;
    if (module && !import_model(im, module, model)) {
        module_destroy(module);
        module = NULL;
    }
    arena_release(&im->scratch);
    return module;
}

Module *onnx_import(Context *ctx, const char *path, ImportOptions options)
{
    Importer im = {.ctx = ctx, .path = path, .options = options};
    im.file = im.place = loc_file(&ctx->arena, intern(ctx, path), 0, 0);
    VEC_PUSH(&im.scratch, &im.paths, attr_string(ctx, path));
    return import_and_release(&im, model_decode(&im));
}

const Attr *onnx_import_tensor(Context *ctx, const char *path)
{
    Importer im = {.ctx = ctx, .path = path};
    im.file = im.place = loc_file(&ctx->arena, intern(ctx, path), 0, 0);
    im.data_files.arena = &im.scratch;
    Bytes file;
    const char *failure = file_map(ctx, path, &file);
    const ProtobufCMessage *message = NULL;
    if (failure)
        import_error(&im, "cannot read the file: %s", failure);
    else
        message =
            message_decode(&ctx->diag, im.file, &im.scratch, &onnx__tensor_proto__descriptor, file);
    const Attr *tensor = message ? tensor_import(&im, (const TensorProto *)message) : NULL;
    arena_release(&im.scratch);
    return tensor;
}

Module *image_import(Context *ctx, const Image *image, ImportOptions options)
{
    Importer im = {.ctx = ctx, .image = image, .options = options};
    im.file = im.place = image->place;
    ProtobufCMessage *model = message_decode(&ctx->diag, im.file, &im.scratch,
                                             &onnx__model_proto__descriptor, image->bytes);
    return import_and_release(&im, (ModelProto *)model);
}
