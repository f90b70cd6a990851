/* The one structure that all three levels share: operations that take and give typed SSA values,
 * carry attributes and a location, and nest through regions.
 *
 * A region is a straight list of operations that ends in a terminator. It may use the values of the
 * regions around it. Besides arguments it can bind index symbols, so that it reads as a function of
 * an index: the body of a loop, or the element of a tensor.
 *
 * An erased operation stays readable until its arena is released, so worklists may point at it. */
#ifndef GOPT_IR_IR_H
#define GOPT_IR_IR_H

#include "ir/registry.h"

typedef struct Region Region;

typedef struct Use {
    Value *value; /* NULL for an omitted operand */
    Op *user;
    struct Use *next, **link;
} Use;

struct Value {
    const Type *type;
    Op *op;           /* that gives it, or NULL for an argument */
    Region *region;   /* of an argument */
    Use *uses;        /* in no meaningful order */
    const char *name; /* the user's name for it, or NULL; it has no effect on meaning */
};

struct Region {
    Op *owner; /* NULL for a scratch region that stands alone */
    Op *first, *last;
    int arg_count;
    Value *args;
    Index indices;
};

struct Op {
    const OpDef *def;
    Context *ctx;
    Loc loc;
    /* A dictionary, with the defaults filled in. A name with a dot, such as `onnx.doc`, is an
     * annotation: it needs no declaration and has no effect on meaning. */
    const Attr *attrs;
    Region *parent; /* NULL once erased */
    Op *prev, *next;
    int operand_count, result_count, region_count;
    Use *operands;
    Value *results;
    Region *regions;
};

/* A borrowed list. */
typedef struct Values {
    int count;
    Value *const *at;
} Values;

#define VALUES(...) ((Values){COUNT_OF(((Value *[]){__VA_ARGS__})), (Value *[]){__VA_ARGS__}})
#define NO_VALUES ((Values){0})

typedef VEC(Value *) ValueList;
typedef VEC(Op *) OpList;

/* The body may erase or move the current operation. What it inserts right after is not visited. */
#define FOR_OPS(op, region)                                                                        \
    for (Op *op = (region)->first, *op##_next; op && (op##_next = op->next, true); op = op##_next)
#define FOR_OPS_REVERSE(op, region)                                                                \
    for (Op *op = (region)->last, *op##_prev; op && (op##_prev = op->prev, true); op = op##_prev)
/* Every operation inside `root`, outer ones first. The body must not erase the current one. */
#define FOR_NESTED_OPS(op, root) for (Op *op = op_walk(root, root); op; op = op_walk(op, root))
#define FOR_USES(use, value) for (Use *use = (value)->uses; use; use = use->next)

/* The operation after `op` in a walk of `root`, or NULL. */
Op *op_walk(const Op *op, const Op *root);

static inline bool op_is(const Op *op, int code)
{
    return op && op->def->code == code;
}

static inline bool op_has_trait(const Op *op, unsigned traits)
{
    return op && op->def->traits & traits;
}

/* NULL if it is omitted. */
static inline Value *op_operand(const Op *op, int number)
{
    return number < op->operand_count ? op->operands[number].value : NULL;
}

static inline Value *op_result(const Op *op)
{
    return &op->results[0];
}

static inline Shape value_shape(const Value *value)
{
    return value->type->shape;
}

static inline int value_rank(const Value *value)
{
    return value->type->shape.rank;
}

static inline Elem value_elem(const Value *value)
{
    return value->type->elem;
}

/* Copies of the lists, from operand `first` on. */
Values op_operands(const Op *op, int first, Arena *arena);
Values op_results(const Op *op, Arena *arena);
void op_set_operand(Op *op, int number, Value *value);

/* NULL if it is absent. */
const Attr *op_attr(const Op *op, const char *name);
/* NULL removes it. */
void op_set_attr(Op *op, const char *name, const Attr *value);
bool attr_name_is_annotation(const char *name);
/* For attributes that the verifier has seen to be there. Absent lists read as empty. */
int64_t op_int(const Op *op, const char *name);
double op_float(const Op *op, const char *name);
const char *op_string(const Op *op, const char *name);
Dim op_dim(const Op *op, const char *name);
Ints op_ints(const Op *op, const char *name);
Index op_index(const Op *op, const char *name);

/* Reports an error at the operation, with its name in front, and returns false. */
bool op_error(const Op *op, const char *format, ...) PRINTF_LIKE(2);
/* The same where the model may be valid, and it is gopt that has a limit. */
bool op_unsupported(const Op *op, const char *format, ...) PRINTF_LIKE(2);

/* Moves `op`, which may be in no region, before `before`, or to the end if that is NULL. */
void op_move(Op *op, Region *region, Op *before);
/* Removes the operation and its uses of other values. Its results must be unused. */
void op_erase(Op *op);
/* Redirects the uses of its one result, or of each, and erases it. */
void op_replace(Op *op, Value *value);
void op_replace_all(Op *op, Values values);
/* Substitutes for symbols in its attributes and types, and in all that lies inside it. */
void op_substitute(Op *op, Map *bindings);
/* Erases all of its operations. */
void region_clear(Region *region);

Op *op_parent(const Op *op);
/* `op` or the operation around it that lies directly in `region`; NULL if there is none. */
Op *op_ancestor_in(const Op *op, const Region *region);
/* Whether the operation, or any inside it, has one of the traits. What lies inside a stateful
 * operation works only on that one's own memory, and does not count. */
bool op_contains_trait(const Op *op, unsigned traits);
/* Whether an attribute or an extent, here or inside, uses the symbol. */
bool op_uses_symbol(const Op *op, Dim symbol);
bool op_is_unused(const Op *op);

/* The first operand of the region's terminator. */
Value *region_result(const Region *region);
Region *value_region(const Value *value);
bool value_has_one_use(const Value *value);
/* The operations that use `value`, as a list that stays as it is while they are rewritten. */
OpList users_of(const Value *value, Arena *arena);
/* Redirects every use of `from` to `to`, which takes over the name if it has none. */
void value_replace(Value *from, Value *to);

#endif
