/* The expressions of op tables and rules. The parser, the compiled tables and the interpreter all
 * use this one node. It holds no interned object, so gopt-gen can write it out as static data. */
#ifndef GOPT_IR_RULES_EXPR_H
#define GOPT_IR_RULES_EXPR_H

#include "ir/element.h"

/* Each kind is shown with its children, a, b and c. */
typedef enum ExprKind {
    EXPR_INT,
    EXPR_FLOAT,
    EXPR_STRING,
    EXPR_VARIABLE,      /* `id` is its slot, as it is for every kind that names a variable */
    EXPR_LIST,          /* [a, b] */
    EXPR_COMPREHENSION, /* [b for name in a], or [b for name in a if c] */
    EXPR_LET,           /* let name = a in b */
    EXPR_CONDITIONAL,   /* a ? b : c */
    EXPR_DEFAULT,       /* a ?? b */
    EXPR_OPTIONAL,      /* a? */
    EXPR_SPREAD,        /* a... */
    EXPR_OPERATOR,      /* a + b or -a; `id` is the Operator */
    EXPR_INDEX,         /* a[b] */
    EXPR_RESULT,        /* a.name; `id` is the result's number */
    EXPR_CALL,          /* name(a, b), until it is resolved to one of the kinds below */
    EXPR_ATTRIBUTE,     /* name = a, in a call */
    EXPR_REST,          /* ..name, in a call */

    EXPR_OP,       /* Name(a, b); `id` is the operation's code */
    EXPR_FUNCTION, /* name(a, b); `id` is the function's number, or -1 if arith alone has it */
    EXPR_FOLD,     /* fold(Name, a); `id` is the operation's code */

    /* Only in patterns. */
    EXPR_ANYTHING,     /* _ */
    EXPR_ABOUT,        /* ~a */
    EXPR_BIND,         /* name @ a */
    EXPR_ALTERNATIVES, /* a | b | c */
    EXPR_WITH,         /* a with name = b */
    EXPR_GUARDED,      /* a if b */
    EXPR_ONCE,         /* once(a) */
    EXPR_CONST,        /* const(a) */
    EXPR_SCALAR,       /* scalar(a) */
    EXPR_PRODUCT,      /* product(a, b, c) */
} ExprKind;

enum { MOST_FACTORS = 6 }; /* of a product */

typedef enum Operator {
    OPERATOR_ADD,
    OPERATOR_SUB,
    OPERATOR_MUL,
    OPERATOR_DIV,
    OPERATOR_MOD,
    OPERATOR_NEG,
    OPERATOR_EQ,
    OPERATOR_NE,
    OPERATOR_LT,
    OPERATOR_LE,
    OPERATOR_GT,
    OPERATOR_GE,
    OPERATOR_AND,
    OPERATOR_OR,
    OPERATOR_NOT,
} Operator;

typedef struct Place {
    int line, column;
    const char *path, *text; /* and the text from the line's start on; NULL in a built-in table */
} Place;

typedef struct Expr {
    ExprKind kind;
    int id;
    Place place;
    const char *name; /* or a string's contents */
    Scalar number;
    int count;
    const struct Expr *at; /* the children, which several nodes may share */
} Expr;

/* How many of a pattern's first children are patterns too, and not expressions. */
static inline int subpattern_count(const Expr *pattern)
{
    if (pattern->kind == EXPR_WITH || pattern->kind == EXPR_GUARDED)
        return 1;
    return pattern->kind == EXPR_ABOUT || pattern->kind == EXPR_ATTRIBUTE ? 0 : pattern->count;
}

/* The first slots hold the operands, and the next ones the attributes, in the table's order. */
typedef struct OpBody {
    const Expr *expr;
    int slot_count;
} OpBody;

#endif
