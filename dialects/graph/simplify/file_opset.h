/* What the passes know of the opset that a file will have. The exporter notes it on the module, and
 * has the schemas, which this layer cannot see. */
#ifndef GOPT_DIALECTS_GRAPH_SIMPLIFY_FILE_OPSET_H
#define GOPT_DIALECTS_GRAPH_SIMPLIFY_FILE_OPSET_H

#include "ir/builtin.h"

#define TARGET_OPSET "onnx.target_opset"
#define AVOIDED_OPS "onnx.avoided_ops"

/* The first opsets with what the passes would like to build. */
enum {
    OPSET_MOD = 10,
    OPSET_INTEGER_EXTREMES = 12, /* Min and Max */
    OPSET_SOFTMAX_AXIS = 13,     /* an axis other than the last */
    OPSET_ALLOW_ZERO = 14,
    OPSET_SHAPE_RANGE = 15,
};

static inline int64_t target_opset(const Module *module)
{
    return attr_get_int(module->op->attrs, TARGET_OPSET, INT64_MAX);
}

/* `avoided` is the annotation AVOIDED_OPS, which may be absent or hold anything. */
static inline bool is_avoided(const Attr *avoided, const char *op_type)
{
    for (int i = 0; avoided && avoided->kind == ATTR_LIST && i < avoided->count; i++)
        if (avoided->items[i]->kind == ATTR_STRING && !strcmp(avoided->items[i]->string, op_type))
            return true;
    return false;
}

#endif
