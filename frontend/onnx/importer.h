/* What the parts of the importer share. A function that returns false, or NULL where a result is
 * due, has reported why. */
#ifndef GOPT_FRONTEND_ONNX_IMPORTER_H
#define GOPT_FRONTEND_ONNX_IMPORTER_H

#include "frontend/onnx/file.h"
#include "frontend/onnx/import.h"

#include "onnx.pb-c.h"

typedef Onnx__AttributeProto AttributeProto;
typedef Onnx__GraphProto GraphProto;
typedef Onnx__ModelProto ModelProto;
typedef Onnx__NodeProto NodeProto;
typedef Onnx__SparseTensorProto SparseTensorProto;
typedef Onnx__TensorProto TensorProto;
typedef Onnx__TensorShapeProto ShapeProto;
typedef Onnx__TensorShapeProto__Dimension DimensionProto;
typedef Onnx__TypeProto__Tensor TensorTypeProto;
typedef Onnx__ValueInfoProto ValueInfoProto;

/* The location of a node without a name is its operator, this, and its first output. */
#define UNNAMED_MARK " -> "

/* What a name stands for. */
typedef struct Definition {
    const char *name;                /* interned */
    struct Node *node;               /* that gives it; NULL for an input or an initializer */
    Value *value;                    /* NULL until it is imported */
    Elem elem;                       /* ELEM_NONE if it is not known */
    const TensorTypeProto *declared; /* of a subgraph's input or a node's result, or NULL */
    /* Of an initializer: the tensor, or else the values of the sparse one. */
    const TensorProto *tensor;
    const SparseTensorProto *sparse;
} Definition;

typedef VEC(Definition *) Definitions;

/* The main graph, or a subgraph. */
typedef struct Scope {
    const GraphProto *graph;
    struct Scope *outer;
    struct Node *owner;              /* in the outer scope */
    const AttributeProto *attribute; /* of the owner */
    Map definitions;                 /* by interned name */
    Definitions inputs;              /* of a subgraph */
    Definitions initializers, outputs;
    struct Node **order; /* each comes after those that it uses */
} Scope;

typedef struct Node {
    NodeProto *proto;
    Loc loc;
    /* The node's inputs, with NULL for an omitted one, then the values that its subgraphs use. */
    Definitions uses;
    Map captured; /* the latter, as a set */
    VEC(Scope *) subgraphs;
} Node;

/* A model in memory, which lives as long as the context. */
typedef struct Image {
    Loc place;
    Bytes bytes;
    /* By the position of the initializer. One that is there has no data in `bytes`, but is marked
     * as external, with its position for an offset. */
    const Attr **weights;
    int count;
} Image;

typedef struct Importer {
    Context *ctx;
    Arena scratch;
    const char *path;
    const Image *image; /* that is read in place of a file, or NULL */
    ImportOptions options;
    Loc file;
    Loc place;               /* where errors are reported: the file, or the node in hand */
    const char *subject;     /* what they are about, such as `initializer "w"`, or NULL */
    int64_t opset;           /* of the default domain; 0 if the model names none */
    Map node_opsets;         /* the same for a NodeProto from a function, which names its own */
    Scope *scope;            /* the graph in hand */
    Map data_files;          /* Bytes, by interned path */
    VEC(const Attr *) paths; /* of the model, and then of those */
    Builder b;
} Importer;

/* protobuf-c leaves an absent string NULL. */
static inline const char *or_empty(const char *string)
{
    return string ? string : "";
}

static inline bool is_default_domain(const char *domain)
{
    return !domain || !*domain || !strcmp(domain, DEFAULT_DOMAIN);
}

/* The subgraphs of an attribute are numbered from 0, and this gives NULL after the last. */
static inline GraphProto **subgraph_at(AttributeProto *attribute, size_t number)
{
    if (number < attribute->n_graphs)
        return &attribute->graphs[number];
    return number == attribute->n_graphs && attribute->g ? &attribute->g : NULL;
}

static inline const TensorTypeProto *tensor_type_of(const ValueInfoProto *info)
{
    bool tensor = info->type && info->type->value_case == ONNX__TYPE_PROTO__VALUE_TENSOR_TYPE;
    return tensor ? info->type->tensor_type : NULL;
}

/* Reports an error about the current subject, and returns false. */
bool import_error(Importer *im, const char *format, ...) PRINTF_LIKE(2);
/* Makes `kind "name"` the subject. */
void import_subject(Importer *im, const char *kind, const char *name);

/* import.c */

Module *image_import(Context *ctx, const Image *image, ImportOptions options);
/* Fills an empty region with a subgraph. */
bool subgraph_import(Importer *im, Scope *scope, Region *region);

/* decode.c */

/* The model lives in the scratch arena, apart from its `bytes` fields, which lie in the file. */
ModelProto *model_decode(Importer *im);
/* Any message, likewise. */
ProtobufCMessage *message_decode(Diag *diag, Loc loc, Arena *arena,
                                 const ProtobufCMessageDescriptor *type, Bytes bytes);

/* functions.c */

/* Puts the bodies of the model's functions in the place of their calls, in subgraphs too. */
bool functions_inline(Importer *im, ModelProto *model);

/* names.c */

/* Makes `graph` the one in hand, and defines its initializers. */
bool scope_begin(Importer *im, const GraphProto *graph, Node *owner);
/* Resolves the names that its nodes, subgraphs and outputs use, and orders the nodes. Its inputs
 * must be defined already. */
bool scope_resolve(Importer *im);
/* In the graph in hand alone. NULL, silently, if there is none. */
Definition *name_find(Importer *im, const char *name);
/* Fails if the name is taken or empty. */
Definition *name_define(Importer *im, const char *name, Node *node);
Loc node_loc(Importer *im, const NodeProto *proto);

/* tensor.c */

bool check_elem(Importer *im, int64_t elem);
bool check_rank(Importer *im, size_t rank);
/* The type, if its size can be computed with. */
const Type *checked_tensor_type(Importer *im, Elem elem, Shape shape);
const Attr *tensor_import(Importer *im, const TensorProto *tensor);
const Attr *sparse_tensor_import(Importer *im, const SparseTensorProto *sparse);

/* foreign.c */

/* These give NULL, silently, unless gopt lacks the type. Then the first describes it, as in "a
 * sequence", and the second names the element type that a node's attributes ask for. */
const char *foreign_type(Importer *im, const Onnx__TypeProto *type);
const char *foreign_node(const NodeProto *node);
Value *foreign_initializer(Importer *im, const TensorProto *tensor);

/* external.c */

/* The file that holds a tensor's data; NULL, silently, if it names none that may be read. */
const char *external_path(Importer *im, const TensorProto *tensor);
/* The tensor that an external one of an image stands for. */
const Attr *image_weights(Importer *im, const TensorProto *tensor);
/* Finds the `size` bytes of a tensor whose data is in another file. */
bool external_data(Importer *im, const TensorProto *tensor, size_t size, Bytes *data);
/* For an export, brings all such data into a node that is kept serialized, since the file that is
 * written may lie elsewhere. */
bool external_embed(Importer *im, const NodeProto *node);

/* inputs.c */

/* Adds the function, with an argument for each input that is not a constant, and points the builder
 * at its body. */
bool inputs_import(Importer *im, Module *module, const ModelProto *model);

/* attribute.c */

/* Sorts the node's attributes by name and gives each a type. Fails if a name is repeated. */
bool attributes_prepare(Importer *im, NodeProto *node);
/* The attributes as a dictionary, for an operator that gopt knows. */
const Attr *attributes_import(Importer *im, const NodeProto *node);
/* The same for one that it does not know: what has no exact counterpart is {proto = bytes}. */
const Attr *attributes_keep(Importer *im, const NodeProto *node);
/* The tensor that a Constant node gives. */
const Attr *constant_import(Importer *im, const NodeProto *node);

/* node.c */

bool node_import(Importer *im, const Node *node);

/* subgraphs.c */

/* The name of the attribute that a region comes from. */
const char *region_attribute(const OpDef *def, int number);
/* The node without the attributes that become the operator's regions. */
NodeProto without_subgraphs(Importer *im, const NodeProto *node, const OpDef *def);
bool regions_import(Importer *im, const Node *node, Op *op);
/* A result's element type, as far as the subgraph tells. */
Elem yielded_elem(const Node *node, int number);

/* upgrade.c */

/* A node on its way to becoming an operation. */
typedef struct Draft {
    const OpDef *def;
    const Attr *attrs;
    VEC(Value *) operands;
    int result_count;
} Draft;

/* The name under which the op table would have one of ONNX's operators. */
const char *table_name(const char *op_type);
/* Rewrites a node of the model's opset into the form of the newest. */
bool draft_upgrade(Importer *im, Draft *draft);

/* annotate.c */

/* The serialized message, as a tensor of bytes. */
const Attr *message_bytes(Context *ctx, const ProtobufCMessage *message);
void annotate_module(Importer *im, Op *module, const ModelProto *model);
void annotate_function(Importer *im, Op *func, const GraphProto *graph);
void annotate_region(Importer *im, const Region *region, const GraphProto *graph);
void annotate_node(Importer *im, Op *op, const NodeProto *node);
void annotate_initializer(Importer *im, Op *op, const TensorProto *tensor);

#endif
