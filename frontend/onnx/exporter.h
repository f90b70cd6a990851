/* What the parts of the exporter share. A function that returns false has reported why. */
#ifndef GOPT_FRONTEND_ONNX_EXPORTER_H
#define GOPT_FRONTEND_ONNX_EXPORTER_H

#include "dialects/graph/graph.h"
#include "frontend/onnx/encode.h"
#include "frontend/onnx/export.h"
#include "frontend/onnx/importer.h"
#include "frontend/onnx/opsets.h"

typedef struct Initializer {
    const char *name;
    const Attr *tensor;
    const Attr *annotations; /* or NULL */
    bool is_default;         /* of an input */
} Initializer;

/* One of ONNX's name spaces. No name is given twice, even in different subgraphs. */
typedef struct Names {
    Map given;    /* from what is named, to its name */
    Map taken;    /* interned names */
    Map counters; /* from an interned stem to the next suffix to try */
} Names;

typedef struct EncodedModel {
    Context *ctx;
    Arena scratch;
    Module *module;
    Op *func;
    ExportOptions options;
    Names values, nodes;
    Map symbols; /* the interned names that the model gave to the sizes of its inputs */
    VEC(Initializer) initializers; /* all lie in the main graph */
    const Attr *files;             /* the paths of the input and its external data, or NULL */
    Text head;                     /* the model, up to its initializers */
    Message graph;                 /* its last field, which has not been ended */
    Image image;
} Exporter;

/* Equal constants are one initializer, so they are known by their tensor. */
static inline const void *value_identity(const Value *value)
{
    const Attr *tensor = value_constant(value);
    return tensor ? (const void *)tensor : value;
}

static inline bool is_node(const Op *op)
{
    return !op_is(op, BUILTIN_CONSTANT) && !op_has_trait(op, TRAIT_TERMINATOR);
}

/* export_prepare.c */

/* Leaves only constants and operators, and gives each output a value that can bear its name. */
bool export_prepare(Exporter *ex);

/* export_names.c */

/* Names every value and node, and lists the initializers. */
void export_name_all(Exporter *ex);
/* Empty for an omitted one. */
const char *value_name(const Exporter *ex, const Value *value);

/* export_graph.c */

/* Empty for ONNX's own. */
const char *node_domain(const Op *op);
/* Those of the function, or their like for a subgraph; or NULL. */
const Attr *region_annotations(Exporter *ex, const Region *region);
/* All but the initializers. */
bool put_graph(Exporter *ex, Message graph, const Region *region);

/* export_values.c */

void find_named_symbols(Exporter *ex);
/* The graph's `input`, `output` and `value_info`. */
void put_value_infos(Exporter *ex, Message graph, const Region *region, const Attr *annotations);

/* export_opaque.c */

/* Keeps other values from taking the names that the subgraphs of an Opaque define. */
void reserve_inner_names(Exporter *ex, const Op *opaque);
/* Puts the fields of a serialized attribute, with the new names of the outer values in it. */
bool put_opaque_attribute(Exporter *ex, Message attribute, const Op *opaque, const Attr *bytes);

/* export_tensors.c */

/* The fields of a TensorProto, with its data. */
bool put_tensor(Exporter *ex, Message message, const Attr *tensor);
/* Fills in `image`, once `head` is complete. */
bool make_image(Exporter *ex);

#endif
