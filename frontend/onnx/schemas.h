/* What each opset of ai.onnx allows: its operators, their attributes and their element types. */
#ifndef GOPT_FRONTEND_ONNX_SCHEMAS_H
#define GOPT_FRONTEND_ONNX_SCHEMAS_H

#include "ir/registry.h"

enum { MOST_TYPE_VARIABLES = 6 };

/* An operator, from one opset until its next row. */
typedef struct Schema {
    const char *op_type;
    int since;
    const char *attributes; /* their names, with spaces between */
    /* For each port the letter of its type variable, from 'a'. After it, '?' makes the port
     * optional, and '*' variadic; so does '+', but then the types may differ. */
    const char *inputs, *outputs;
    /* By variable. Bits outside ELEMS_ANY are for strings, sequences and the like. */
    ElemSet types[MOST_TYPE_VARIABLES];
    bool deprecated;
} Schema;

typedef struct SchemaPort {
    ElemSet types; /* 0 if there is no such port */
    int variable;  /* ports with the same number, unless it is -1, have the same type */
    Arity arity;
} SchemaPort;

/* NULL if the opset lacks the operator, or has deprecated it. */
const Schema *schema_find(const char *op_type, int64_t opset);
/* The first opset after `opset` that has the operator in another form, or 0. */
int schema_next_change(const char *op_type, int64_t opset);
bool schema_has_attribute(const Schema *schema, const char *name);
/* `ports` is the schema's inputs or its outputs. */
SchemaPort schema_port(const Schema *schema, const char *ports, int number);
/* The IR version of the release of ONNX that brought the opset. */
int opset_ir_version(int64_t opset);

#endif
