/* What constants cost in a file. A fold is judged by itself, and not against a budget for the whole
 * model, so that simplifying the result again finds no more to fold. */
#include "dialects/graph/simplify/simplify.h"

#include "dialects/graph/adapters.h"
#include "dialects/graph/widening.h"
#include "ir/defined_sizes.h"

/* A chain of operators is followed this far to find the constants that go with it. */
enum { DEEPEST_CHAIN = 8 };
/* The ends of a tensor that its hash covers, and the largest one that is computed just to be
 * compared. */
enum { SAMPLED_BYTES = 128, LARGEST_COMPUTED = 1 << 16 };

/* A symbolic size counts as its bound. */
static double bytes_of(const Type *type)
{
    double bytes = elem_bits(type->elem) / 8.0;
    for (int d = 0; d < type->shape.rank; d++)
        bytes *= (double)type->shape.at[d]->high;
    return bytes;
}

/* Folding has to reach the lists that shapes are made of, whatever the limit. */
static double growth_limit(const PassOptions *options)
{
    return options->fold_limit > SMALL_TENSOR_BYTES ? (double)options->fold_limit
                                                    : SMALL_TENSOR_BYTES;
}

bool is_large_splat(const PassOptions *options, const Attr *tensor)
{
    return tensor->splat && bytes_of(tensor->type) > growth_limit(options);
}

static double stored_bytes(const PassOptions *options, const Attr *tensor)
{
    return is_large_splat(options, tensor) ? 0 : bytes_of(tensor->type);
}

/* Of the constants that nothing but `op` needs. */
static double freed_bytes(const PassOptions *options, const Op *op, int depth)
{
    double bytes = value_constant(op_result(op)) ? stored_bytes(options, op_attr(op, "value")) : 0;
    for (int i = 0; depth && i < op->operand_count; i++) {
        const Value *x = op_operand(op, i);
        if (x && x->op && x->op->result_count == 1 && value_has_one_use(x))
            bytes += freed_bytes(options, x->op, depth - 1);
    }
    return bytes;
}

/* Each large splat comes from a ConstantOfShape, so the opset can write it as one again. */
static bool gives_splat(const PassOptions *options, const Op *op)
{
    if (op_is(op, GRAPH_CONSTANTOFSHAPE))
        return true;
    const Attr *first = value_constant(op_operand(op, 0));
    bool moves = op_is(op, GRAPH_EXPAND) || op_is(op, GRAPH_RESHAPE) || op_is(op, GRAPH_TILE) ||
                 op_is(op, GRAPH_UNSQUEEZE) || op_is(op, GRAPH_TRANSPOSE);
    return moves && first && is_large_splat(options, first);
}

/* Of sizes that depend on data, none is larger than NonZero's. */
static double result_bytes(const Op *op)
{
    const Value *x = op_defined_count(op) ? op_operand(op, 0) : NULL;
    if (x)
        return bytes_of(type_tensor(op->ctx, ELEM_I64, value_shape(x))) * value_rank(x);
    double bytes = 0;
    for (int i = 0; i < op->result_count; i++)
        bytes += bytes_of(op->results[i].type);
    return bytes;
}

/* Runtimes look for the DequantizeLinear on a weight, however small, to pick an integer kernel. */
bool suits_file(const PassOptions *options, const Op *op)
{
    if (op_is(op, GRAPH_DEQUANTIZELINEAR) || !op->result_count)
        return false;
    if (!options->optimization || widens_weights(op))
        return result_bytes(op) <= SMALL_TENSOR_BYTES;
    const Value *weight = adapted_weight(op);
    return result_bytes(op) - freed_bytes(options, op, 1) <= growth_limit(options) ||
           gives_splat(options, op) || (weight && value_has_one_use(weight));
}

static bool is_live(const Proposal *proposal, const Value *value)
{
    FOR_USES(use, value)
        if (!op_is(use->user, BUILTIN_YIELD))
            return true;
    return value == proposal->replacement;
}

bool stays_within_limit(const PassOptions *options, const Proposal *proposal)
{
    double added = 0;
    FOR_OPS(op, proposal->aside)
        if (op_is(op, BUILTIN_CONSTANT) && is_live(proposal, op_result(op)))
            added += stored_bytes(options, op_attr(op, "value"));
    return added - freed_bytes(options, proposal->root, DEEPEST_CHAIN) <= growth_limit(options);
}

static bool same_contents(const void *member, const void *probe)
{
    const Attr *a = member, *b = probe;
    if (a == b || a->type != b->type)
        return a == b;
    const void *first = blob_acquire(a->blob), *second = blob_acquire(b->blob);
    bool same = first && second && !memcmp(first, second, a->blob->size);
    if (first)
        blob_release(a->blob);
    if (second)
        blob_release(b->blob);
    return same;
}

/* The tensor that stands for all with these contents, or NULL after a diagnostic. One that holds a
 * single number becomes a splat, which rules can see through. */
static const Attr *representative(const PassContext *pass, Map *seen, const Attr *tensor)
{
    const char *bytes = blob_acquire(tensor->blob);
    if (!bytes)
        return NULL;
    const Type *type = tensor->type;
    size_t size = tensor->blob->size, step = (size_t)elem_size(type->elem);
    size_t sampled = size < SAMPLED_BYTES ? size : SAMPLED_BYTES;
    uint64_t hash = hash_bytes(hash_pointer(0, type), bytes, sampled);
    hash = hash_bytes(hash, bytes + size - sampled, sampled);
    const Attr *found = NULL;
    if (bytes_of(type) <= growth_limit(pass->options) && !memcmp(bytes, bytes + step, size - step))
        found = attr_splat(pass->ctx, type, scalar_load(type->elem, bytes));
    else if (!(found = set_find(seen, hash, same_contents, tensor)))
        set_add(seen, hash, found = tensor);
    blob_release(tensor->blob);
    return found;
}

bool merge_equal_weights(PassContext *pass, Op *func)
{
    Map seen = {.arena = pass->scratch};
    FOR_NESTED_OPS(op, func) {
        const Attr *tensor = op_is(op, BUILTIN_CONSTANT) ? op_attr(op, "value") : NULL;
        if (!tensor || tensor->splat || !tensor->blob->size ||
            (tensor->blob->depth ? tensor->blob->size > LARGEST_COMPUTED
                                 : tensor->blob->size <= SMALL_TENSOR_BYTES))
            continue;
        if (!(tensor = representative(pass, &seen, tensor)))
            return false;
        op_set_attr(op, "value", tensor);
    }
    return true;
}
