/* Descriptors of operations. gopt-gen writes them from each dialect's op table, and a context keeps
 * a registry of them that can grow at run time. Passes ask for traits, so that they need not know
 * every operation. */
#ifndef GOPT_IR_REGISTRY_H
#define GOPT_IR_REGISTRY_H

#include "ir/attr.h"

typedef struct Op Op;
typedef struct Value Value;
typedef struct Builder Builder;

/* An operation with neither of the first two traits is pure. */
typedef enum Trait {
    TRAIT_EFFECT = 1 << 0,     /* never removed, merged or moved */
    TRAIT_STATEFUL = 1 << 1,   /* reads or makes memory: removed if unused, never merged or moved */
    TRAIT_TERMINATOR = 1 << 2, /* ends a region */
    TRAIT_ISOLATED = 1 << 3,   /* its regions use no value or index from outside */
    TRAIT_COMMUTATIVE = 1 << 4, /* in its two operands */
    TRAIT_POINTWISE = 1 << 5,   /* element by element, after broadcasting */
    TRAIT_MOVEMENT = 1 << 6,    /* rearranges elements and computes nothing */
    TRAIT_ANCHOR = 1 << 7,      /* a product at heart, around which a kernel is built */
    TRAIT_DEAR = 1 << 8,        /* a scalar operation that takes many instructions */
} Trait;

/* An omitted optional operand is NULL; omitted results are left off the end. */
typedef enum Arity { ARITY_ONE, ARITY_OPTIONAL, ARITY_VARIADIC } Arity;

/* An operand or a result. Only the last of either can be variadic. */
typedef struct PortDef {
    const char *name;
    Arity arity;
    ElemSet elems; /* 0 allows any type, even one without elements */
    int variable;  /* ports with the same number, unless it is 0, have the same element type */
} PortDef;

typedef enum AttrForm {
    FORM_ANY,
    FORM_INT,
    FORM_FLOAT,
    FORM_STRING,
    FORM_INTS,
    FORM_AXIS, /* an axis of the first operand; inference makes it nonnegative */
    FORM_AXES, /* distinct ones, likewise */
    FORM_ELEM, /* an element type's number */
    FORM_DIM,
    FORM_DIMS,
    FORM_TENSOR,
    FORM_DICT,
} AttrForm;

typedef enum Presence { PRESENCE_REQUIRED, PRESENCE_OPTIONAL, PRESENCE_DEFAULT } Presence;

typedef struct AttrDef {
    const char *name;
    AttrForm form;
    Presence presence;
    Scalar default_number;
    const char *default_string;
} AttrDef;

/* Builds the operations that compute `op`'s results, and stores those. If the operands do not fit,
 * it reports that and returns false. */
typedef bool OpExpander(Builder *b, const Op *op, Value **results);

#define DEFAULT_DOMAIN "ai.onnx"

typedef struct OpDef {
    const char *dialect, *name;
    const char *summary;
    int code; /* the constant in the dialect's enum, unique among all dialects */
    unsigned traits;
    int since;             /* the ONNX opset that introduced it, or 0 */
    const char *domain;    /* where files have it, if it is not one of ONNX's own; or NULL */
    const char *file_name; /* what they call it there; NULL if op_def_file_name can tell */
    /* Operands, results and attributes that must be absent, or have their defaults. NULL ends the
     * list, or stands for it. */
    const char *const *refused;
    int operand_count, result_count, attr_count, region_count;
    const PortDef *operands, *results;
    const AttrDef *attrs;
    OpExpander *native;        /* its definition in C, */
    const struct OpBody *body; /* or as an expression in the table, or neither */
} OpDef;

/* The code of `ops[i]` is `ops[0].code + i`. */
typedef struct OpTable {
    const char *dialect;
    int count;
    const OpDef *ops;
} OpTable;

typedef enum Level { LEVEL_GRAPH, LEVEL_TILE, LEVEL_LOOP } Level;

typedef struct Dialect {
    const OpTable *table;
    unsigned levels; /* bit l is set if the dialect is legal at level l */
    /* Checks what a descriptor cannot say, once all that it does say holds. May be NULL. */
    bool (*verify)(const Op *op);
    /* Gives `op` its result types, or reports why it has none. `b` inserts before it. May be NULL.
     */
    bool (*infer)(Builder *b, Op *op);
} Dialect;

/* Adding one twice does nothing. A further table under a known name adds to that dialect. */
void registry_add_dialect(Context *ctx, const Dialect *dialect);

/* NULL if there is none. Built-in operations are in the dialect "". */
const OpDef *registry_find(Context *ctx, const char *dialect, const char *name);
const Dialect *registry_dialect(Context *ctx, const char *name);
/* The descriptor for a constant of a registered dialect's enum. */
const OpDef *registry_op(Context *ctx, int code);

/* The name that files give an operator with a `domain`: its own, less a leading "Ort". */
const char *op_def_file_name(const OpDef *def);
const AttrDef *op_def_attr(const OpDef *def, const char *name);
/* The port that describes operand or result `number`, or NULL if there cannot be so many. */
const PortDef *op_def_operand(const OpDef *def, int number);
const PortDef *op_def_result(const OpDef *def, int number);
/* NULL if the attribute has no default. */
const Attr *attr_def_default(Context *ctx, const AttrDef *def);

#endif
