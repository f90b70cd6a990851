/* Calls definitions, and checks once for all of them that the sizes they give make sense. */
#include "dialects/graph/expansion.h"

#include "dialects/graph/control.h"
#include "dialects/graph/definitions/build.h"
#include "dialects/graph/result_sizes.h"
#include "dialects/graph/unranked.h"
#include "ir/pass.h"
#include "ir/rules/expand.h"

bool is_graph_op(const Op *op)
{
    return !strcmp(op->def->dialect, graph_ops.dialect);
}

bool has_typed_operands(const Op *op)
{
    for (int i = 0; i < op->operand_count; i++)
        if (op_operand(op, i) && op_operand(op, i)->type->kind == TYPE_UNKNOWN)
            return false;
    return true;
}

bool can_expand(const Op *op)
{
    return is_graph_op(op) && (op->def->native || op->def->body) && has_typed_operands(op) &&
           !is_unranked(op);
}

static bool build_definition(Builder *b, const Op *op, Value **results)
{
    if (op->def->native)
        return op->def->native(b, op, results);
    if (!op_has_trait(op, TRAIT_POINTWISE))
        return expand_body(b, op, results);
    results[0] = expand_pointwise(b, op);
    return results[0] != NULL;
}

static bool require_sizes(Builder *b, const Op *op, const Type *type)
{
    /* An empty tensor's other sizes must not overflow either, since they make its strides. */
    Dim bytes = dim_const(b->ctx, elem_size(type->elem));
    for (int d = 0; d < type->shape.rank; d++) {
        Dim size = type->shape.at[d];
        bytes = dim_is(size, 0) ? bytes : dim_mul(bytes, size);
        if (bytes->kind == DIM_OVERFLOW)
            return op_error(op, "the size of %s overflows", type_string(b->ctx, type));
        if (size->low < 0 &&
            !require_at_most(b, op, dim_const(b->ctx, 0), size, "the result %s has a negative size",
                             type_string(b->ctx, type)))
            return false;
    }
    return true;
}

static bool holds_overflow(const Attr *attr)
{
    for (int i = 0; i < attr->count; i++)
        if (holds_overflow(attr->kind == ATTR_LIST ? attr->items[i] : attr->entries[i].value))
            return true;
    return attr->kind == ATTR_DIM && attr->dim->kind == DIM_OVERFLOW;
}

static bool check_indices(const Op *op, const Region *definition)
{
    FOR_OPS(outer, definition)
        for (const Op *inner = outer; inner; inner = op_walk(inner, outer))
            if (holds_overflow(inner->attrs))
                return op_error(op, "an index overflows");
    return true;
}

static bool holds_control(const Region *definition)
{
    FOR_OPS(op, definition)
        if (is_control_op(op))
            return true;
    return false;
}

bool expand(Arena *arena, Op *op, Region *into)
{
    Builder b = builder_at_end(op->ctx, arena, into, op->loc);
    Value **results = ARENA_NEW(arena, Value *, op->result_count);
    if (!normalize_op(op) || !build_definition(&b, op, results))
        return false;
    for (int i = 0; i < op->result_count; i++)
        if (!results[i])
            return false;
    b.before = build_op(&b, BUILTIN_YIELD, NULL, (Values){op->result_count, results}, NO_ATTRS);
    Sweep sweep = sweep_for_types(arena);
    if (holds_control(into) && !sweep_region(&sweep, into))
        return false;
    for (int i = 0; i < op->result_count; i++) {
        const Type *type = op_operand(into->last, i)->type;
        if (type->kind == TYPE_TENSOR && !require_sizes(&b, op, type))
            return false;
    }
    return check_indices(op, into) && adopt_result_sizes(arena, op, into);
}

bool expand_and_infer(Arena *arena, Op *op, Region *into)
{
    if (!expand(arena, op, into))
        return false;
    for (int i = 0; i < op->result_count; i++)
        op->results[i].type = op_operand(into->last, i)->type;
    return true;
}

void replace_by_definition(Op *op, Region *definition)
{
    while (definition->first != definition->last)
        op_move(definition->first, op->parent, op);
    for (int i = 0; i < op->result_count; i++)
        value_replace(&op->results[i], op_operand(definition->last, i));
    op_erase(op);
}

static bool inline_definition(Arena *arena, Op *op)
{
    Region definition = {0};
    bool fine = expand(arena, op, &definition) && inline_definitions(arena, &definition);
    FOR_OPS(inner, &definition)
        if (op_has_trait(inner, TRAIT_ANCHOR) && op_attr(op, KEEP_PRECISION))
            op_set_attr(inner, KEEP_PRECISION, op_attr(op, KEEP_PRECISION));
    if (fine)
        replace_by_definition(op, &definition);
    region_clear(&definition);
    return fine;
}

static bool holds_kernels(const Region *definition)
{
    FOR_OPS(op, definition)
        if (is_kernel(op))
            return true;
    return false;
}

bool inline_if_control(Arena *arena, Op *op, bool *inlined)
{
    if (!can_expand(op) || op_has_trait(op, TRAIT_POINTWISE | TRAIT_MOVEMENT))
        return true;
    Arena scratch = {0};
    Region definition = {0};
    bool fine = expand(&scratch, op, &definition),
         wanted = fine && holds_control(&definition) && !holds_kernels(&definition);
    region_clear(&definition);
    arena_release(&scratch);
    if (wanted && (fine = expand(arena, op, &definition)))
        replace_by_definition(op, &definition);
    region_clear(&definition);
    *inlined |= wanted;
    return fine;
}

/* Outlining has yet to read it. */
static bool is_trip_count(const Op *op)
{
    return op_is(op, GRAPH_DIMS) && value_has_one_use(op_result(op)) &&
           op_is(op_result(op)->uses->user, GRAPH_LOOP);
}

bool inline_definitions(Arena *arena, Region *region)
{
    /* Users go first, so that a definition still finds the graph.Dims among its operands. */
    FOR_OPS_REVERSE(op, region)
        if (can_expand(op) && !is_trip_count(op) && !inline_definition(arena, op))
            return false;
    return true;
}
