/* Indices simplify themselves as they are substituted. What is left to do here is to act on that:
 * to drop a branch that can no longer be taken, say, once a slice has been fused with a concat. */
#include "dialects/tile/simplify.h"

#include "dialects/loop/loop.h"
#include "ir/cleanup.h"

Op *enclosing_kernel(const Op *op)
{
    while (!is_function(op_parent(op)))
        op = op_parent(op);
    return (Op *)op;
}

void inline_load(Arena *arena, Op *load)
{
    const Op *producer = op_operand(load, 0)->op;
    Op *consumer = enclosing_kernel(load);
    consumer->loc = loc_merge(&load->ctx->arena, producer->loc, consumer->loc);
    Builder b = builder_before(arena, load);
    op_replace(load, region_inline(&b, &producer->regions[0], op_index(load, "at"), NO_VALUES));
}

/* A load from a small constant at a known place, or from a splat, is a number. */
static void simplify_load(Builder *b, Op *load)
{
    const Attr *tensor = value_constant(op_operand(load, 0));
    if (!tensor || tensor->blob->depth)
        return;
    Dim position = type_offset(b->ctx, tensor->type, op_index(load, "at"));
    Dim count = shape_count(b->ctx, tensor->type->shape);
    bool known =
        dim_is_const(position) && position->number >= 0 && position->number < count->number;
    if (tensor->splat || known) {
        Scalar number = attr_tensor_element(tensor, known ? position->number : 0);
        op_replace(load, arith_constant(b, op_result(load)->type, number));
    }
}

static void simplify_choice(Builder *b, Op *choice)
{
    Shape conditions = op_index(choice, "conditions");
    bool possible = conditions_simplify(&conditions);
    if (possible && conditions.rank)
        op_set_attr(choice, "conditions", attr_dims(b->ctx, conditions));
    else
        op_replace(choice, region_inline(b, &choice->regions[!possible], (Index){0}, NO_VALUES));
}

/* The dimension that an i64 value equals, or NULL. */
static Dim known_dim(const Value *value)
{
    Scalar number;
    if (arith_is_constant(value, &number))
        return dim_const(value->op->ctx, number.i);
    return op_is(value->op, ARITH_INDEX) ? op_dim(value->op, "value") : NULL;
}

static bool is_known_below(Dim d, Dim limit)
{
    return d && dim_provably_nonnegative(d) && dim_provably_less(d, limit);
}

static void simplify_lookup(Builder *b, Op *lookup)
{
    const Region *body = &lookup->regions[0];
    Dim index = known_dim(op_operand(lookup, 0));
    if (is_known_below(index, body->indices.at[0]->extent))
        op_replace(lookup, region_inline(b, body, SHAPE(index), NO_VALUES));
}

/* Settles comparisons of indices, such as the one that wraps a negative index in Gather. */
static void simplify_comparison(Builder *b, Op *op)
{
    if (value_elem(op_operand(op, 0)) != ELEM_I64)
        return;
    Dim left = known_dim(op_operand(op, 0)), right = known_dim(op_operand(op, 1));
    if (!left || !right)
        return;
    if (op_is(op, ARITH_LT))
        left = dim_addc(left, 1);
    bool holds = dim_provably_at_most(left, right);
    if (holds || dim_provably_less(right, left))
        op_replace(op, arith_int(b, op_result(op)->type, holds));
}

/* A 16-bit float that is widened and narrowed again is itself. */
static void simplify_cast(Op *cast)
{
    const Value *wide = op_operand(cast, 0);
    Value *first = op_is(wide->op, ARITH_CAST) ? op_operand(wide->op, 0) : NULL;
    if (first && first->type == op_result(cast)->type && elem_is_float(value_elem(first)) &&
        value_elem(wide) == ELEM_F32 && elem_size(value_elem(first)) == 2)
        op_replace(cast, first);
}

static bool varies_in(const Op *op, const Region *region)
{
    for (int d = 0; d < region->indices.rank; d++)
        if (op_uses_symbol(op, region->indices.at[d]))
            return true;
    for (const Op *inner = op; inner; inner = op_walk(inner, op))
        for (int i = 0; i < inner->operand_count; i++)
            if (value_region(op_operand(inner, i)) == region)
                return true;
    return false;
}

bool can_speculate(const Op *op)
{
    for (const Op *inner = op; inner; inner = op_walk(inner, op)) {
        if (op_is(inner, ARITH_CHECK) || op_is(inner, TILE_LOOKUP) ||
            op_has_trait(inner, TRAIT_STATEFUL | TRAIT_EFFECT))
            return false;
        if (!op_is(inner, TILE_LOAD))
            continue;
        Index at = op_index(inner, "at");
        for (int d = 0; d < at.rank; d++)
            if (!is_known_below(at.at[d], value_shape(op_operand(inner, 0)).at[d]))
                return false;
    }
    return true;
}

static void simplify_reduce(Builder *b, Op *reduce)
{
    Region *body = &reduce->regions[0];
    Dim count = shape_count(b->ctx, region_extents(body));
    if (dim_is(count, 0)) {
        Scalar identity = reduce_identity(reduce_kind(reduce), value_elem(op_result(reduce)));
        op_replace(reduce, arith_constant(b, op_result(reduce)->type, identity));
    } else if (dim_is(count, 1)) {
        op_replace(reduce, region_inline(b, body, region_index(body), NO_VALUES));
    } else {
        FOR_OPS(op, body)
            if (op != body->last && !varies_in(op, body) && (count->low > 0 || can_speculate(op)))
                op_move(op, reduce->parent, reduce);
    }
}

static void simplify_op(Builder *b, Op *op)
{
    Scalar condition;
    switch (op->def->code) {
    case TILE_LOAD: simplify_load(b, op); break;
    case TILE_IF: simplify_choice(b, op); break;
    case TILE_LOOKUP: simplify_lookup(b, op); break;
    case TILE_REDUCE: simplify_reduce(b, op); break;
    case ARITH_CAST: simplify_cast(op); break;
    case ARITH_LT:
    case ARITH_LE: simplify_comparison(b, op); break;
    case ARITH_SELECT:
        if (arith_is_constant(op_operand(op, 0), &condition))
            op_replace(op, op_operand(op, condition.i ? 1 : 2));
        break;
    case ARITH_CHECK:
        if (is_known_below(known_dim(op_operand(op, 0)), op_dim(op, "limit")))
            op_replace(op, op_operand(op, 0));
        break;
    default: break;
    }
}

static void simplify_inside(Arena *arena, Op *owner)
{
    for (int r = 0; r < owner->region_count; r++) {
        FOR_OPS(op, &owner->regions[r]) {
            simplify_inside(arena, op);
            Builder b = builder_before(arena, op);
            simplify_op(&b, op);
        }
    }
}

void kernel_simplify(Arena *arena, Op *kernel)
{
    simplify_inside(arena, kernel);
    remove_common_subexpressions(kernel);
    remove_dead_code(kernel);
}

static bool run(PassContext *pass, Op *func)
{
    FOR_OPS(op, &func->regions[0])
        if (is_kernel(op))
            kernel_simplify(&pass->module->arena, op);
    remove_dead_code(func);
    return true;
}

const Pass pass_simplify_kernels = {"simplify-kernels",
                                    "Settle what index bounds decide, and hoist out of reductions",
                                    AT_TILE, .run = run};
