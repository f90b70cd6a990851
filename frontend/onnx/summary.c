/* Decoding a file again takes little, since its weights are only mapped. */
#include "frontend/onnx/summary.h"

#include "frontend/onnx/importer.h"

#include <sys/stat.h>

typedef struct Counter {
    Importer *im;
    Arena *arena;
    ModelSummary *summary;
    Map operators, files; /* by interned name */
} Counter;

static void count_file(Counter *c, const char *path)
{
    struct stat status;
    path = intern(c->im->ctx, path);
    if (!map_get(&c->files, path) && !stat(path, &status))
        c->summary->bytes += status.st_size;
    map_put(&c->files, path, path);
}

static void count_tensor(Counter *c, const TensorProto *tensor)
{
    const char *path = tensor ? external_path(c->im, tensor) : NULL;
    if (path)
        count_file(c, path);
}

static void count_graph(Counter *c, const GraphProto *graph);

static void count_node(Counter *c, const NodeProto *node)
{
    const char *name = or_empty(node->op_type);
    if (!is_default_domain(node->domain))
        name = arena_printf(&c->im->scratch, "%s.%s", node->domain, name);
    name = intern(c->im->ctx, name);
    OperatorCount *row = map_get(&c->operators, name);
    if (!row) {
        row = arena_copy(c->arena, &(OperatorCount){name, 0}, sizeof *row);
        map_put(&c->operators, name, row);
        VEC_PUSH(c->arena, &c->summary->operators, row);
    }
    row->count++;
    for (size_t a = 0; a < node->n_attribute; a++) {
        count_tensor(c, node->attribute[a]->t);
        for (size_t i = 0; subgraph_at(node->attribute[a], i); i++)
            count_graph(c, *subgraph_at(node->attribute[a], i));
    }
}

static void count_graph(Counter *c, const GraphProto *graph)
{
    c->summary->initializers += (int64_t)(graph->n_initializer + graph->n_sparse_initializer);
    for (size_t i = 0; i < graph->n_initializer; i++)
        count_tensor(c, graph->initializer[i]);
    for (size_t n = 0; n < graph->n_node; n++)
        count_node(c, graph->node[n]);
}

static void count_model(Counter *c, const ModelProto *model)
{
    c->summary->bytes = (int64_t)c->im->options.contents.size;
    if (!c->im->options.contents.at)
        count_file(c, c->im->path);
    if (model->graph)
        count_graph(c, model->graph);
    for (size_t f = 0; f < model->n_functions; f++)
        for (size_t n = 0; n < model->functions[f]->n_node; n++)
            count_node(c, model->functions[f]->node[n]);
    for (size_t i = 0; i < model->n_opset_import; i++)
        if (is_default_domain(model->opset_import[i]->domain) &&
            model->opset_import[i]->version > c->summary->opset)
            c->summary->opset = model->opset_import[i]->version;
}

bool onnx_summarize(Context *ctx, const char *path, Bytes contents, Arena *arena,
                    ModelSummary *summary)
{
    Importer im = {.ctx = ctx, .path = path, .options.contents = contents};
    im.file = im.place = loc_file(&ctx->arena, intern(ctx, path), 0, 0);
    *summary = (ModelSummary){0};
    const ModelProto *model = model_decode(&im);
    if (model)
        count_model(&(Counter){&im, arena, summary, {.arena = &im.scratch}, {.arena = &im.scratch}},
                    model);
    arena_release(&im.scratch);
    return model;
}
