/* Text IR can hold any annotation, so one of the wrong kind counts as empty. */
#include "frontend/driver/record/metadata.h"

#include "frontend/onnx/encode.h"
#include "runtime/format/codec.h"

static void put_text(FILE *out, const Attr *attr)
{
    codec_put_string(out, if_kind(attr, ATTR_STRING) ? attr->string : "");
}

static void put_number(FILE *out, const Attr *attr, int64_t otherwise)
{
    codec_put_number(out, if_kind(attr, ATTR_INT) ? attr->number.i : otherwise);
}

static void put_list(FILE *out, const Attr *list, void (*put)(FILE *out, const Attr *item))
{
    int count = if_kind(list, ATTR_LIST) ? list->count : 0;
    codec_put_number(out, count);
    for (int i = 0; i < count; i++)
        put(out, list->items[i]);
}

static void put_pair(FILE *out, const Attr *pair)
{
    for (int i = 0; i < 2; i++)
        put_text(out, if_kind(pair, ATTR_LIST) && i < pair->count ? pair->items[i] : NULL);
}

static void put_size(FILE *out, const Attr *size)
{
    put_text(out, size);
    put_number(out, size, -1);
}

static void put_output(FILE *out, const Attr *info)
{
    put_text(out, attr_get(info, "name"));
    put_list(out, attr_get(attr_get(info, "type"), "shape"), put_size);
}

void metadata_write(const Module *module, FILE *out)
{
    const Attr *model = module->op->attrs, *graph = NULL;
    FOR_OPS(func, module_body(module))
        graph = graph ? graph : func->attrs;
    put_text(out, attr_get(model, "onnx.producer"));
    put_text(out, attr_get(graph, "onnx.name"));
    put_text(out, attr_get(model, "onnx.domain"));
    put_text(out, attr_get(model, "onnx.doc"));
    put_text(out, attr_get(graph, "onnx.doc"));
    put_number(out, attr_get(model, "onnx.model_version"), 0);
    put_list(out, attr_get(model, "onnx.metadata"), put_pair);
    put_list(out, attr_get(graph, "onnx.unnamed_dims"), put_text);
    put_list(out, attr_get(graph, "onnx.outputs"), put_output);
}
