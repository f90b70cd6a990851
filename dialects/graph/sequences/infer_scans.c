/* The types of a Scan that stays one, as in a file. Unlike a Loop's, its states keep their shapes,
 * so one sweep settles them. */
#include "dialects/graph/expansion.h"
#include "dialects/graph/sequences/scan.h"
#include "ir/defined_sizes.h"

/* Returns the number of steps, or NULL if an axis is out of range. */
static Dim type_arguments(const Scan *scan)
{
    Op *op = scan->op;
    Value *args = op->regions[0].args;
    Dim steps = NULL;
    for (int i = 0; i < scan->states; i++)
        args[i].type = op_operand(op, i)->type;
    for (int i = 0; i < scan->inputs; i++) {
        const Value *x = op_operand(op, scan->states + i);
        Shape shape = value_shape(x);
        int64_t given = scan_setting(scan, "scan_input_axes", i);
        if (given < -shape.rank || given >= shape.rank)
            return NULL;
        int axis = (int)(given < 0 ? given + shape.rank : given);
        steps = shape.at[axis];
        shape = shape_concat(shape_slice(shape, 0, axis), shape_slice(shape, axis + 1, shape.rank));
        args[scan->states + i].type = type_tensor(op->ctx, value_elem(x), shape);
    }
    return steps;
}

/* It is unknown if a size of the pieces is defined in the region. */
static const Type *stack_type(const Scan *scan, int number, Dim steps, const Map *inner)
{
    Context *ctx = scan->op->ctx;
    const Value *piece = op_operand(scan->op->regions[0].last, scan->states + number);
    Shape shape = value_shape(piece);
    int rank = shape.rank + 1;
    int64_t given = scan_setting(scan, "scan_output_axes", number);
    bool is_known =
        piece->type->kind == TYPE_TENSOR && rank <= MAX_RANK && given >= -rank && given < rank;
    for (int d = 0; d < shape.rank; d++)
        is_known &= !dim_uses_any(shape.at[d], inner);
    if (!is_known)
        return type_unknown(ctx);
    int axis = (int)(given < 0 ? given + rank : given);
    Shape front = shape_concat(shape_slice(shape, 0, axis), SHAPE(steps));
    return type_tensor(ctx, value_elem(piece),
                       shape_concat(front, shape_slice(shape, axis, shape.rank)));
}

bool infer_scan(Sweep *sweep, Op *op)
{
    Region *body = &op->regions[0];
    if (op_int(op, "batched") || !has_typed_operands(op))
        return sweep_region(sweep, body);
    Scan scan = {.op = op};
    if (!read_scan(&scan, 0))
        return false;
    Dim steps = type_arguments(&scan);
    if (!sweep_region(sweep, body))
        return false;
    Arena scratch = {0};
    Map inner = {.arena = &scratch};
    collect_defined_sizes(body, &inner);
    for (int i = 0; steps && i < op->result_count; i++)
        op->results[i].type = i < scan.states ? body->args[i].type
                                              : stack_type(&scan, i - scan.states, steps, &inner);
    arena_release(&scratch);
    return true;
}
