/* Builders of arithmetic, and the inference of its result types. */
#include "dialects/loop/arith.h"

#include "dialects/loop/verify.h"

#include "ir/verifier.h"

/* A result has the lanes of the last operand, and its element type too unless the table fixes one.
 */
static const Type *result_type(Context *ctx, const OpDef *def, const Value *last)
{
    bool compares = def->results[0].elems == 1 << ELEM_BOOL;
    return compares ? type_vector(ctx, ELEM_BOOL, last->type->lanes) : last->type;
}

static bool infer(Builder *b, Op *op)
{
    if (!verify_against_descriptor(op))
        return false;
    if (!op->operand_count || op_is(op, ARITH_CAST) || op_is(op, ARITH_BITCAST))
        return op_error(op, "its result type does not follow from its operands");
    op_result(op)->type = result_type(b->ctx, op->def, op_operand(op, op->operand_count - 1));
    return true;
}

const Dialect arith_dialect = {.table = &arith_ops,
                               .levels = 1 << LEVEL_TILE | 1 << LEVEL_LOOP,
                               .verify = verify_arith_op,
                               .infer = infer};

static Value *build(Builder *b, int code, Values operands)
{
    const Value *last = operands.at[operands.count - 1];
    return build_value(b, code, result_type(b->ctx, registry_op(b->ctx, code), last), operands,
                       NO_ATTRS);
}

Value *arith_constant(Builder *b, const Type *type, Scalar value)
{
    return build_value(b, ARITH_CONSTANT, type, NO_VALUES,
                       ATTRS({"value", attr_scalar(b->ctx, type->elem, value)}));
}

Value *arith_float(Builder *b, const Type *type, double value)
{
    return arith_constant(b, type, scalar_cast(ELEM_F64, (Scalar){.f = value}, type->elem));
}

Value *arith_int(Builder *b, const Type *type, int64_t value)
{
    return arith_constant(b, type, scalar_cast(ELEM_I64, (Scalar){.i = value}, type->elem));
}

Value *arith_index(Builder *b, Dim value)
{
    const Type *type = type_scalar(b->ctx, ELEM_I64);
    if (dim_is_const(value))
        return arith_int(b, type, value->number);
    return build_value(b, ARITH_INDEX, type, NO_VALUES, ATTRS({"value", attr_dim(value)}));
}

Value *arith_check(Builder *b, Value *x, Dim limit, const char *message)
{
    return build_value(
        b, ARITH_CHECK, x->type, VALUES(x),
        ATTRS({"limit", attr_dim(limit)}, {"message", attr_string(b->ctx, message)}));
}

Value *arith_unary(Builder *b, int code, Value *x)
{
    return build(b, code, VALUES(x));
}

Value *arith_binary(Builder *b, int code, Value *x, Value *y)
{
    return build(b, code, VALUES(x, y));
}

Value *arith_fma(Builder *b, Value *x, Value *y, Value *z)
{
    return build(b, ARITH_FMA, VALUES(x, y, z));
}

Value *arith_select(Builder *b, Value *condition, Value *x, Value *y)
{
    return build(b, ARITH_SELECT, VALUES(condition, x, y));
}

static Value *convert(Builder *b, int code, Value *x, Elem to, int lanes)
{
    if (value_elem(x) == to)
        return x;
    return build_value(b, code, type_vector(b->ctx, to, lanes), VALUES(x), NO_ATTRS);
}

Value *arith_cast(Builder *b, Value *x, Elem to)
{
    return convert(b, ARITH_CAST, x, to, x->type->lanes);
}

Value *arith_bitcast(Builder *b, Value *x, Elem to)
{
    int bytes = x->type->lanes * elem_size(value_elem(x));
    return convert(b, ARITH_BITCAST, x, to, bytes / elem_size(to));
}

bool arith_is_constant(const Value *value, Scalar *number)
{
    if (!op_is(value->op, ARITH_CONSTANT))
        return false;
    const Attr *attr = op_attr(value->op, "value");
    Elem written = attr->kind == ATTR_FLOAT ? ELEM_F64 : ELEM_I64;
    *number = scalar_cast(written, attr->number, value_elem(value));
    return true;
}

Value *with_number(Builder *b, int code, Value *x, double number)
{
    return arith_binary(b, code, x, arith_float(b, x->type, number));
}
