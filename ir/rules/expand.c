/* Joins the interpreter to the operations whose bodies it runs. */
#include "ir/rules/expand.h"

#include "ir/rules/interpret.h"

/* Stores `count` results, of which any that is a literal has the element type `elem`. */
static bool run_body(Interpreter *in, const Op *op, Values operands, Elem elem, int count,
                     Value **results)
{
    Datum body = interpret_body(in, op->def, operands, op->attrs);
    Data items = {&body, 1, 1};
    if (body.kind == DATUM_VALUES) {
        items = (Data){0};
        datum_items(in, body, &items);
    }
    for (int i = 0; i < count; i++) {
        Datum result = i < items.count ? construct_value(in, items.at[i], elem) : datum_attr(NULL);
        if (result.kind == DATUM_ABSENT)
            return op_error(op, "its definition gives no result %d", i);
        if (result.kind != DATUM_VALUE)
            return in->failure && op_error(op, "%s", in->failure);
        results[i] = result.value;
    }
    return true;
}

bool expand_body(Builder *b, const Op *op, Value **results)
{
    Arena scratch = {0};
    Interpreter in = {.ctx = b->ctx, .scratch = &scratch, .b = b};
    Values operands = op_operands(op, 0, &scratch);
    bool ok = run_body(&in, op, operands, ELEM_I64, op->result_count, results);
    arena_release(&scratch);
    return ok;
}

Value *expand_scalar_body(Builder *b, const Op *op, Values scalars)
{
    Arena scratch = {0};
    const Type *first = scalars.at[0]->type;
    Interpreter in = {.ctx = b->ctx, .scratch = &scratch, .b = b, .scalar_type = first};
    Value *result = NULL;
    run_body(&in, op, scalars, first->elem, 1, &result);
    arena_release(&scratch);
    return result;
}

Value *expand_lifted_body(Builder *b, const Op *op)
{
    Arena scratch = {0};
    Elem first = value_elem(op_operand(op, 0));
    Interpreter in = {.ctx = b->ctx, .scratch = &scratch, .b = b, .lifted = first};
    Value *result = NULL;
    run_body(&in, op, op_operands(op, 0, &scratch), first, 1, &result);
    arena_release(&scratch);
    return result;
}
