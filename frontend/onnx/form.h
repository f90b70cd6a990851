/* The node that an operation is in some opset, or the reason why it is none. */
#ifndef GOPT_FRONTEND_ONNX_FORM_H
#define GOPT_FRONTEND_ONNX_FORM_H

#include "frontend/onnx/opsets.h"
#include "frontend/onnx/schemas.h"

typedef struct Opset {
    int64_t version;     /* to write */
    int64_t source;      /* that the model was read in */
    const Attr *avoided; /* for is_avoided */
} Opset;

Opset module_opset(const Module *module);

/* A value, a new constant, or neither if the input is omitted. */
typedef struct Input {
    Value *value;
    const Attr *tensor;
} Input;

typedef struct Form {
    const Op *op;
    const Opset *opset;
    Arena *scratch;
    const Schema *schema; /* NULL for what is not ONNX's own */
    const Attr *attrs;
    VEC(Input) inputs;
    int result_count;
    const char *misfit; /* as in "it has no attribute `axis`"; NULL if there is such a node */
} Form;

/* Changes nothing. An operation that is no operator, such as a constant, always fits. */
Form form_of(const Op *op, const Opset *opset, Arena *scratch);
/* Whether inference has checked the operation, so that its axes and sizes can be relied on. */
bool op_is_inferred(const Op *op);
bool op_fits(const Op *op, const Opset *opset);
bool opset_avoids(const Opset *opset, const Op *op);

/* Keeps the first reason, and returns false. */
bool form_misfit(Form *form, const char *format, ...) PRINTF_LIKE(2);
/* NULL removes it. */
void form_set(Form *form, const char *name, const Attr *value);
/* Removes an attribute, and returns it. */
const Attr *form_take(Form *form, const char *name);
/* It adds omitted inputs as far as needed. */
Input *form_input(Form *form, int number);
/* The elements of a constant input as a list; NULL if it is omitted or not constant. */
const Attr *form_numbers(Form *form, int number);
/* A list of integers as a tensor of i64. */
const Attr *ints_tensor(Context *ctx, Ints values);

/* tidy.c */

/* Drops what has no effect, and refuses what the opset lacks though its signature would do. */
bool form_tidy(Form *form);

/* Whether the list has floats that are all at least 1, or else all at most 1. */
bool scales_all(const Attr *scales, bool grow);

/* restate.c */

/* Replaces `op` by operations that fit, or returns false. It may leave dead operations. */
bool restate(const Opset *opset, Arena *arena, Op *op);

/* restate_einsum.c */

/* Likewise, for an Einsum that has been inferred. */
bool einsum_to_products(const Opset *opset, Arena *arena, Op *op);

/* upgrade.c */

/* The inverse of table_name. */
const char *onnx_name(const char *name);
/* Undoes the upgrades that a node of the form's opset would get. */
bool form_downgrade(Form *form);
/* Whether a node of one opset would get other upgrades than the same node of another. */
bool upgrades_differ(const char *op_type, int64_t opset, int64_t other);

#endif
