/* Checks the regions of tile operations, and that an anchor's regions agree in their extents. */
#include "dialects/tile/verify.h"

#include "dialects/tile/update.h"

enum { LARGEST_STEP = 1 << 30 };

static bool is_scalar(const Type *type)
{
    return type->kind == TYPE_SCALAR && type->lanes == 1;
}

/* An update's steps, or the body of a repeat, which takes and yields what the results are. */
static bool verify_steps(const Op *op, const Region *region)
{
    bool repeats = op_is(op, TILE_REPEAT);
    int count = repeats ? op->result_count : 0;
    if (region->arg_count != count || region->last->operand_count != count ||
        op->operand_count != repeats + count)
        return op_error(op, "must start with, take and yield %d values", count);
    for (int i = 0; i < count; i++) {
        const Type *type = op->results[i].type;
        if (!is_scalar(type) || op_operand(op, i + 1)->type != type ||
            region->args[i].type != type || op_operand(region->last, i)->type != type)
            return op_error(op, "value %d must be a scalar of one type throughout", i);
    }
    return true;
}

static bool verify_region(const Op *op, int number)
{
    const Region *region = &op->regions[number];
    for (int d = 0; d < region->indices.rank; d++)
        if (region->indices.at[d]->extent->has_index)
            return op_error(op, "an extent cannot depend on an index");
    FOR_OPS(inner, region)
        if (op_is(inner, BUILTIN_CONSTANT))
            return op_error(inner, "must lie directly in a function");
    if (op_is(op, TILE_REPEAT) || (op_is(op, TILE_UPDATE) && number == UPDATE_STEPS))
        return verify_steps(op, region);
    if (region->last->operand_count != 1 || !is_scalar(region_result(region)->type))
        return op_error(op, "region %d must yield one scalar", number);
    bool anchor = op_has_trait(op, TRAIT_ANCHOR);
    if (region->arg_count != (anchor && anchor_region_takes_sum(op, number)))
        return op_error(op, "region %d cannot have %d arguments", number, region->arg_count);

    const Type *sum = region_result(&op->regions[0])->type, *yielded = region_result(region)->type;
    if (region->arg_count && region->args[0].type != sum)
        return op_error(op, "region %d must take %s", number, type_string(op->ctx, sum));
    const Type *wanted = anchor ? sum : op_result(op)->type;
    if (is_kernel(op) && region == kernel_result_region(op))
        wanted = type_scalar(op->ctx, value_elem(op_result(op)));
    return yielded == wanted ||
           op_error(op, "region %d yields %s, but must yield %s", number,
                    type_string(op->ctx, yielded), type_string(op->ctx, wanted));
}

static bool has_extents(const Op *op, int number, Shape wanted)
{
    Shape found = region_extents(&op->regions[number]);
    return shape_provably_equal(found, wanted) ||
           op_error(op, "region %d ranges over %s, but must range over %s", number,
                    shape_string(op->ctx, found), shape_string(op->ctx, wanted));
}

static bool has_uniform_rank(const Op *op, int least)
{
    for (int r = 0; r < op->region_count; r++)
        if (op->regions[r].indices.rank != value_rank(op_result(op)) ||
            op->regions[r].indices.rank < least)
            return op_error(op, "its regions must bind equally many indices, at least %d", least);
    return true;
}

/* Region `number` is a batch of matrices, with the result's batch. */
static bool has_matrices(const Op *op, int number, Dim rows, Dim columns)
{
    Shape batch = shape_slice(value_shape(op_result(op)), 0, value_rank(op_result(op)) - 2);
    return has_extents(op, number, shape_concat(batch, SHAPE(rows, columns)));
}

static bool verify_contract(const Op *op)
{
    Dim m = extent_from_end(op, 2, 2), n = extent_from_end(op, 2, 1);
    Dim k = extent_from_end(op, ANCHOR_INPUT, 1);
    return has_matrices(op, ANCHOR_INPUT, m, k) && has_matrices(op, ANCHOR_WEIGHTS, k, n);
}

static bool verify_attention(const Op *op)
{
    Dim s = extent_from_end(op, 4, 2), e = extent_from_end(op, 4, 1);
    Dim t = extent_from_end(op, ATTENTION_K, 2), d = extent_from_end(op, ATTENTION_K, 1);
    if (!elem_is_float(value_elem(region_result(&op->regions[0]))))
        return op_error(op, "its operands must be floats");
    return has_matrices(op, ATTENTION_Q, s, d) && has_matrices(op, ATTENTION_K, t, d) &&
           has_matrices(op, ATTENTION_V, t, e) && has_matrices(op, ATTENTION_SCORE, s, t);
}

static bool has_steps(const Op *op, const char *name, int count)
{
    Ints steps = op_ints(op, name);
    bool fine = steps.count == count;
    for (int d = 0; fine && d < count; d++)
        fine = steps.at[d] > 0 && steps.at[d] <= LARGEST_STEP;
    return fine || op_error(op, "`%s` must be %d positive numbers", name, count);
}

static bool verify_conv(const Op *op)
{
    Shape x = region_extents(&op->regions[ANCHOR_INPUT]), y = value_shape(op_result(op));
    Shape w = region_extents(&op->regions[ANCHOR_WEIGHTS]);
    int spatial = y.rank - 2;
    if (!has_steps(op, "strides", spatial) || !has_steps(op, "dilations", spatial))
        return false;
    if (op_index(op, "pads").rank != spatial)
        return op_error(op, "`pads` must have the padding before each of %d axes", spatial);
    const Value *input = region_result(&op->regions[ANCHOR_INPUT]);
    Elem narrow = value_elem(op_is(input->op, ARITH_CAST) ? op_operand(input->op, 0) : input);
    if (op_attr(op, "fill") &&
        (value_elem(input) != ELEM_I32 || !elem_in(narrow, ELEMS_BYTE) ||
         scalar_cast(ELEM_I64, (Scalar){.i = conv_fill(op)}, narrow).i != conv_fill(op)))
        return op_error(op, "`fill` needs an input that is cast from u8 or i8, and must fit that");
    int64_t groups = op_int(op, "groups");
    if (groups < 1 || !dim_provably_equal(x.at[0], y.at[0]) ||
        !dim_provably_equal(w.at[0], y.at[1]) ||
        !dim_provably_equal(dim_mulc(w.at[1], groups), x.at[1]))
        return op_error(op, "an input of %s and weights of %s in %lld groups cannot give %s",
                        shape_string(op->ctx, x), shape_string(op->ctx, w), (long long)groups,
                        shape_string(op->ctx, y));
    return true;
}

static bool verify_kernel(const Op *op)
{
    if (!lies_in_function(op))
        return op_error(op, "must lie directly in a function");
    if (op_result(op)->type->kind != TYPE_TENSOR)
        return op_error(op, "must give a tensor");
    if (!has_extents(op, (int)(kernel_result_region(op) - op->regions), value_shape(op_result(op))))
        return false;
    if (op_has_trait(op, TRAIT_ANCHOR) && value_elem(region_result(&op->regions[0])) == ELEM_BOOL)
        return op_error(op, "its operands must be numbers");
    switch (op->def->code) {
    case TILE_CONTRACT: return has_uniform_rank(op, 2) && verify_contract(op);
    case TILE_CONV: return has_uniform_rank(op, 3) && verify_conv(op);
    case TILE_ATTENTION: return has_uniform_rank(op, 2) && verify_attention(op);
    default: return true;
    }
}

static bool verify_access(const Op *op, const Type *type)
{
    if (type->kind != TYPE_TENSOR || op_index(op, "at").rank != type->shape.rank)
        return op_error(op, "%d indices do not fit %s", op_index(op, "at").rank,
                        type_string(op->ctx, type));
    return true;
}

static bool verify_step(const Op *op)
{
    const Op *update = enclosing_update(op);
    if (!update)
        return op_error(op, "must lie among the steps of an update");
    for (const Op *outer = op_parent(op); outer != update; outer = op_parent(outer))
        if (op_is(outer, TILE_REDUCE) && !op_is(op, TILE_READ))
            return op_error(op, "cannot lie in a reduction, which has no order");
    if (op_operand(op, 0) && !is_scalar(op_operand(op, 0)->type))
        return op_error(op, "takes only scalars");
    if (op_is(op, TILE_REPEAT))
        return op->regions[0].indices.rank == 1 || op_error(op, "its region binds one index");
    const Type *tensor = op_result(update)->type;
    return verify_access(op, tensor) &&
           (op_result(op)->type == type_scalar(op->ctx, tensor->elem) ||
            op_error(op, "must give an element of %s", type_string(op->ctx, tensor)));
}

static bool verify_join(const Op *op)
{
    const Type *type = op_result(op)->type;
    int64_t axis = op_int(op, "axis");
    if (!is_function(op_parent(op)) || type->kind != TYPE_TENSOR || axis < 0 ||
        axis >= type->shape.rank)
        return op_error(op, "must lie directly in a function, and give a tensor that has `axis`");
    Dim total = dim_const(op->ctx, 0);
    for (int i = 0; i < op->operand_count; i++) {
        const Type *piece = op_operand(op, i)->type;
        Shape wanted = type->shape;
        wanted.at[axis] = axis < piece->shape.rank ? piece->shape.at[axis] : total;
        if (piece->kind != TYPE_TENSOR || !shape_provably_equal(piece->shape, wanted))
            return op_error(op, "%s is no piece of %s", type_string(op->ctx, piece),
                            type_string(op->ctx, type));
        total = dim_add(total, wanted.at[axis]);
    }
    return dim_provably_equal(total, type->shape.at[axis]) ||
           op_error(op, "its pieces do not fill it");
}

bool verify_tile_op(const Op *op)
{
    for (int r = 0; r < op->region_count; r++)
        if (!verify_region(op, r))
            return false;
    if (is_kernel(op))
        return verify_kernel(op);
    if (op_is(op, TILE_JOIN))
        return verify_join(op);
    if (op_is(op, TILE_READ) || op_is(op, TILE_WRITE) || op_is(op, TILE_REPEAT))
        return verify_step(op);
    if (lies_in_function(op) || !is_scalar(op_result(op)->type))
        return op_error(op, "must give a scalar, inside a generate or an anchor");
    switch (op->def->code) {
    case TILE_LOAD: return verify_access(op, op_operand(op, 0)->type);
    case TILE_REDUCE:
        return reduce_kind(op) != REDUCE_INVALID ||
               op_error(op, "the kind must be add, mul, min or max");
    case TILE_IF:
        return (!op->regions[0].indices.rank && !op->regions[1].indices.rank) ||
               op_error(op, "its regions bind no indices");
    default:
        return (op->regions[0].indices.rank == 1 && is_scalar(op_operand(op, 0)->type)) ||
               op_error(op, "binds one scalar to one index");
    }
}
