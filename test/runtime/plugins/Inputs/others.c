/* Operators that use the rest of the interface, and none has a CUDA launch. Macros spoil it. */
#include <gopt-plugin.h>

#include <stdio.h>
#include <string.h>

#ifndef VERSION
#define VERSION GOPT_PLUGIN_VERSION
#endif

#ifdef ANNOUNCE
__attribute__((constructor)) static void announce(void)
{
    fputs("the plugin was loaded\n", stderr);
}
#endif

/* Join(a, omitted, b) gives a and b end to end, `times` over, and their length. */
static const char *join_shape(GoptNode *node)
{
    GoptAttribute times = node->attribute(node, "times"), mode = node->attribute(node, "mode");
    if (!times.ints || !mode.strings || strcmp(mode.strings[0], "plain") != 0)
        return "it needs `times` and `mode`";
    if (node->value(node->inputs[1].sizes[0]) != 0)
        return "its second input must be omitted";
    GoptSize both =
        node->combine(node, node->inputs[0].sizes[0], GOPT_SIZE_ADD, node->inputs[2].sizes[0]);
    node->outputs[0] = (GoptShape){GOPT_FLOAT32, 2, {node->number(node, times.ints[0]), both}};
    node->outputs[1].type = GOPT_INT64;
    node->workspace_bytes = node->combine(node, both, GOPT_SIZE_MULTIPLY, node->number(node, 4));
    return NULL;
}

static const char *join_run(const GoptKernelCall *call)
{
    const GoptTensor *a = &call->inputs[0], *b = &call->inputs[2], *y = &call->outputs[0];
    float *row = call->workspace;
    memcpy(row, a->data, 4 * (size_t)a->shape[0]);
    memcpy(row + a->shape[0], b->data, 4 * (size_t)b->shape[0]);
    for (int64_t i = 0; i < y->shape[0]; i++)
        memcpy((float *)y->data + i * y->shape[1], row, 4 * (size_t)y->shape[1]);
    *(int64_t *)call->outputs[1].data = y->shape[1];
    return a->shape[0] == 13 ? "13 is unlucky" : NULL;
}

static const char *lazy_shape(GoptNode *node)
{
    node->outputs[0] = (GoptShape){node->attribute(node, "typed").count ? GOPT_FLOAT32 : 0, 1, {0}};
    return NULL;
}

/* Ones() has no input, and each of its tasks asks for more tasks. */
enum { ROWS = 64, COLUMNS = 256 };

typedef struct Row {
    const GoptKernelCall *call;
    float *at;
} Row;

static const char *ones_shape(GoptNode *node)
{
    node->outputs[0] =
        (GoptShape){GOPT_FLOAT32, 2, {node->number(node, ROWS), node->number(node, COLUMNS)}};
    return NULL;
}

static void count_columns(const void *row, int64_t begin, int64_t end)
{
    for (int64_t i = begin; i < end; i++)
        ((const Row *)row)->at[i]++;
}

static void count_rows(const void *first, int64_t begin, int64_t end)
{
    const Row *row = first;
    for (int64_t i = begin; i < end; i++)
        row->call->parallel(row->call->pool, count_columns, &(Row){.at = row->at + i * COLUMNS},
                            COLUMNS, 1);
}

static const char *ones_run(const GoptKernelCall *call)
{
    Row first = {call, memset(call->outputs[0].data, 0, sizeof(float[ROWS][COLUMNS]))};
    call->parallel(call->pool, count_rows, &first, ROWS, 1);
    return NULL;
}

static const GoptOperator operators[] = {
    {"test", "Join", join_shape, .run = join_run},
    {"test", "Lazy", lazy_shape, .run = join_run},
    {"test", "Ones", ones_shape, .run = ones_run},
};

const GoptPlugin gopt_plugin = {VERSION, 3, operators};
