/* The course of an export: prepare the graph, name its parts, and put the model around it. */
#include "frontend/onnx/exporter.h"
#include "frontend/onnx/form.h"

static void require_opset(Exporter *ex, const char *domain, int64_t version)
{
    Op *module = ex->module->op;
    const Attr *opsets = kept(module->attrs, "onnx.opsets", ATTR_DICT);
    if (!kept(opsets, domain, ATTR_INT))
        op_set_attr(module, "onnx.opsets",
                    attr_with(ex->ctx, opsets, domain, attr_int(ex->ctx, version)));
}

/* Some tools use ONNX Runtime's operators without importing their domain. */
static void require_versions(Exporter *ex)
{
    Op *module = ex->module->op;
    int64_t version = module_opset(ex->module).version;
    if (!attr_entries(kept(module->attrs, "onnx.opsets", ATTR_DICT)).count)
        require_opset(ex, DEFAULT_DOMAIN, version);
    FOR_NESTED_OPS(op, ex->func) {
        if (is_node(op) && *node_domain(op))
            require_opset(ex, node_domain(op), 1);
        else if (is_node(op))
            require_opset(ex, DEFAULT_DOMAIN, version);
    }
}

static void put_model_fields(Message model, const Op *module)
{
    put_int(model, "ir_version", op_int(module, "onnx.ir_version"));
    put_kept_string(model, "producer_name", op_attr(module, "onnx.producer"));
    put_kept_string(model, "producer_version", op_attr(module, "onnx.producer_version"));
    put_kept_string(model, "domain", op_attr(module, "onnx.domain"));
    put_kept_int(model, "model_version", op_attr(module, "onnx.model_version"));
    put_kept_string(model, "doc_string", op_attr(module, "onnx.doc"));
    NamedAttrs opsets = attr_entries(op_attr(module, "onnx.opsets"));
    for (int i = 0; i < opsets.count && op_int(module, "onnx.ir_version") >= 3; i++) {
        Message opset = message_begin(model, "opset_import");
        put_string(opset, "domain", is_default_domain(opsets.at[i].name) ? "" : opsets.at[i].name);
        put_kept_int(opset, "version", opsets.at[i].value);
        message_end(opset);
    }
    put_kept_metadata(model, op_attr(module, "onnx.metadata"));
    put_kept_fields(model, op_attr(module, "onnx.rest"));
}

static bool encode_module(Exporter *ex)
{
    const Op *module = ex->module->op;
    if (!ex->func || ex->func->next)
        return diag_error(&ex->ctx->diag, module->loc,
                          "an ONNX file holds one graph, so the module must have one function");
    if (op_attr(module, "onnx.training_info"))
        diag_warning(
            &ex->ctx->diag, module->loc,
            "`training_info` is left out, since the weights that it updates may be folded");
    if (!export_prepare(ex) || !spell_for_opset(ex->module))
        return false;
    require_versions(ex);
    export_name_all(ex);
    find_named_symbols(ex);

    Message model = {&onnx__model_proto__descriptor, .out = &ex->head};
    put_model_fields(model, module);
    ex->graph = message_begin(model, "graph");
    return put_graph(ex, ex->graph, &ex->func->regions[0]) && make_image(ex);
}

EncodedModel *onnx_encode(Module *module, ExportOptions options)
{
    Exporter *ex = ARENA_NEW(&module->ctx->arena, Exporter, 1);
    *ex = (Exporter){module->ctx, .module = module, .func = module_body(module)->first,
                     .options = options, .files = kept(module->op->attrs, "onnx.files", ATTR_LIST)};
    ex->image.place = module->op->loc;
    Map empty = {.arena = &ex->scratch};
    ex->values = ex->nodes = (Names){empty, empty, empty};
    ex->symbols = empty;
    if (encode_module(ex))
        return ex;
    encoded_destroy(ex);
    return NULL;
}

void encoded_destroy(EncodedModel *model)
{
    if (!model)
        return;
    text_release(&model->head);
    arena_release(&model->scratch);
}

Module *encoded_import(const EncodedModel *model, ImportOptions options)
{
    Module *module = image_import(model->ctx, &model->image, options);
    if (module)
        op_set_attr(module->op, "onnx.files", model->files);
    return module;
}

bool encoded_equal(const EncodedModel *first, const EncodedModel *second)
{
    const Image *a = &first->image, *b = &second->image;
    if (a->count != b->count || a->bytes.size != b->bytes.size ||
        memcmp(a->bytes.at, b->bytes.at, a->bytes.size) != 0)
        return false;
    for (int i = 0; i < a->count; i++)
        if (a->weights[i] != b->weights[i])
            return false;
    return true;
}
