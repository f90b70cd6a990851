/* The interpreter of expressions, which serves the bodies of operators and the guards and
 * replacements of rules. */
#ifndef GOPT_IR_RULES_INTERPRET_H
#define GOPT_IR_RULES_INTERPRET_H

#include "common/nearest.h"
#include "ir/builtin.h"
#include "ir/rules/expr.h"

typedef enum DatumKind {
    DATUM_UNBOUND,  /* only in a slot, where it reads as absent */
    DATUM_DEFERRED, /* only in a slot: an expression that runs when the slot is read */
    DATUM_FAILED,   /* it spreads, like a NaN */
    DATUM_ABSENT,
    DATUM_ATTR, /* truth is the integer 0 or 1 */
    DATUM_VALUE,
    DATUM_VALUES,
} DatumKind;

typedef struct Datum {
    DatumKind kind;
    union {
        const Expr *deferred;
        const Attr *attr;
        Value *value;
        Values values;
    };
} Datum;

typedef VEC(Datum) Data;

/* Replaces `op` by constants if its operands are constants. False after a diagnostic. */
typedef bool FoldHook(Arena *arena, Op *op, bool *folded);

typedef struct Interpreter {
    Context *ctx;
    Arena *scratch;
    Datum *slots;
    Builder *b; /* NULL in a guard, which must build nothing */
    /* For each new graph operation; may be NULL. It leaves yields among the new operations, which
     * the caller erases. */
    FoldHook *fold;
    const Type *scalar_type; /* if values are scalars and not tensors, the one to fall back on */
    Elem lifted;         /* likewise if a pointwise body runs on whole tensors; else ELEM_NONE */
    const char *failure; /* why it failed, unless that has been reported as a diagnostic */
    int steps;
} Interpreter;

static inline Datum datum_failed(void)
{
    return (Datum){.kind = DATUM_FAILED};
}

/* Both of these give an absent datum for NULL. */
static inline Datum datum_attr(const Attr *attr)
{
    return (Datum){.kind = attr ? DATUM_ATTR : DATUM_ABSENT, .attr = attr};
}

static inline Datum datum_value(Value *value)
{
    return (Datum){.kind = value ? DATUM_VALUE : DATUM_ABSENT, .value = value};
}

static inline bool datum_is(Datum datum, AttrKind kind)
{
    return datum.kind == DATUM_ATTR && datum.attr->kind == kind;
}

static inline bool datum_is_number(Datum datum)
{
    return datum_is(datum, ATTR_INT) || datum_is(datum, ATTR_FLOAT);
}

static inline bool datum_is_dim(Datum datum)
{
    return datum_is(datum, ATTR_INT) || datum_is(datum, ATTR_DIM);
}

static inline double datum_number(Datum number)
{
    return datum_is(number, ATTR_FLOAT) ? number.attr->number.f : (double)number.attr->number.i;
}

/* interpret.c */

Datum interpret(Interpreter *in, const Expr *expr);
Datum interpret_slot(Interpreter *in, int slot);
/* Whether `expr` is true. One that fails is not. */
bool interpret_guard(Interpreter *in, const Expr *expr);
/* Records the reason, and returns a failed datum. */
Datum interpret_fail(Interpreter *in, const char *format, ...) PRINTF_LIKE(2);
/* Counts work that is about to be done. Once there has been too much for one rule at one operation,
 * or for one definition, it records that reason and returns false. */
bool interpret_charge(Interpreter *in, int steps);
/* Appends the items of a list of attributes or values. False if it is neither. */
bool datum_items(Interpreter *in, Datum list, Data *items);
/* The inverse. */
Datum datum_list(Interpreter *in, Data items);
/* Runs `def`'s body in slots of its own. */
Datum interpret_body(Interpreter *in, const OpDef *def, Values operands, const Attr *attrs);

typedef struct Arguments {
    Data positional;
    VEC(NamedAttr) named;
} Arguments;

/* The `x` of `name = x` and of `x...`; any other argument itself. */
const Expr *argument_content(const Expr *argument);
/* Adds what an argument's content gave. False on failure. */
bool arguments_add(Interpreter *in, Arguments *arguments, const Expr *argument, Datum datum);

/* operators.c */

/* Provably equal. An integer equals the float of the same value. */
bool datum_equal(Datum a, Datum b);
/* Arithmetic and comparison on attributes. A negation ignores `b`. */
Datum apply_operator(Interpreter *in, Operator op, Datum a, Datum b);
/* The operation that an operator builds on tensors or on scalars, or NULL if there is none. */
const char *operator_op_name(Operator op, bool scalar);

/* construct.c */

/* Builds an operation, with constants for operands that are attributes, and gives one result. */
Datum construct_op(Interpreter *in, const OpDef *def, Data operands, NamedAttrs attrs, int result);
/* Combines the items from the left. */
Datum construct_fold(Interpreter *in, const OpDef *def, Data items);
Datum construct_scalar_cast(Interpreter *in, Data arguments);
/* What the arith operation `name` is on whole tensors. */
Datum construct_lifted(Interpreter *in, const char *name, Data arguments);
/* A value as it is, or a constant for an attribute. */
Datum construct_value(Interpreter *in, Datum datum, Elem elem);

/* functions.c */

typedef struct Function {
    const char *name;
    /* A letter for each parameter: v for a value, o for a value that may be absent, l for a list,
     * s for a shape, i for an integer, n for a number, t for a string, and a for anything. */
    const char *parameters;
    Datum (*call)(Interpreter *in, const Datum *arguments);
} Function;

/* A function's number, or -1 if there is none with that name and so many parameters. */
int function_find(const char *name, int parameter_count);
/* Whether all that it asks of a value is its element type. */
bool function_reads_only_type(int number);
/* Whether it counts a value's users, or reads a constant of any size. */
bool function_looks_far(int number);
void function_offer_names(NearestName *nearest);
Datum function_call(Interpreter *in, int number, const Datum *arguments);
/* Whether broadcasting `from` with `to` provably gives `to`. */
bool shape_broadcasts_to(Shape from, Shape to);

#endif
