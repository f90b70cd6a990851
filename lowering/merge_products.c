/* Products of one input with several weight matrices, such as attention's Q, K and V, become one
 * product with the matrices side by side. The input is read once, and the threads meet once. The
 * Split that takes the result apart costs nothing, since it fuses into its readers.
 *
 * The gate and the up projection of a gated layer are merged too if they may have few rows. Their
 * activation is then a kernel of its own, but one too small to be shared among threads. */
#include "lowering/passes.h"

#include "dialects/graph/definitions/build.h"
#include "dialects/graph/widening.h"
#include "ir/cleanup.h"
#include "ir/remark.h"
#include "ir/steps.h"

enum { MOST_MERGED = 16, FEW_ROWS = 8, LONGEST_ACTIVATION = 6 };

typedef struct Projection {
    Op *product;
    Value *weights;   /* a constant, or narrow ones that are widened */
    const Attr *bias; /* may be NULL */
    Value *result;    /* after the bias */
} Projection;

typedef struct Group {
    Projection at[MOST_MERGED];
    int count;
    struct Group *other; /* of the same input */
} Group;

static bool stored_alike(const Value *a, const Value *b)
{
    return value_constant(a) ? value_constant(b) && value_rank(a) == 2 : widened_alike(a, b);
}

static bool find_projection(Op *op, Projection *found)
{
    Value *weights = op_is(op, GRAPH_MATMUL) ? op_operand(op, 1) : NULL;
    if (!weights || !stored_alike(weights, weights) || op_result(op)->type->kind != TYPE_TENSOR ||
        value_constant(op_operand(op, 0)))
        return false;
    *found = (Projection){op, weights, NULL, op_result(op)};
    Op *add = value_has_one_use(found->result) ? found->result->uses->user : NULL;
    if (!op_is(add, GRAPH_ADD))
        return true;
    const Attr *bias = value_constant(op_operand(add, op_operand(add, 0) == found->result));
    if (bias && shape_provably_equal(bias->type->shape, SHAPE(weights->type->shape.at[1]))) {
        found->bias = bias;
        found->result = op_result(add);
    }
    return true;
}

/* An activation could not follow its own part of a merged product into the epilogue. */
static bool is_only_moved(const Value *value)
{
    FOR_USES(use, value)
        if (!op_has_trait(use->user, TRAIT_MOVEMENT | TRAIT_ANCHOR))
            return false;
    return true;
}

/* The product that `value` is a pointwise function of, or NULL. */
static Op *activated_product(const Value *value, int steps)
{
    Op *op = value->op;
    if (!op || op_is(op, GRAPH_MATMUL))
        return op;
    for (int i = 0; steps && op_has_trait(op, TRAIT_POINTWISE) && i < op->operand_count; i++) {
        const Value *operand = op_operand(op, i);
        if (operand && !value_constant(operand))
            return activated_product(operand, steps - 1);
    }
    return NULL;
}

/* Notes the products that `op` joins, if they share an input that may have few rows. */
static void note_gated(const Op *op, Map *gated)
{
    if (!op_has_trait(op, TRAIT_POINTWISE) || op->operand_count != 2 || !op_operand(op, 1))
        return;
    Op *gate = activated_product(op_operand(op, 0), LONGEST_ACTIVATION);
    Op *up = activated_product(op_operand(op, 1), LONGEST_ACTIVATION);
    if (!gate || !up || gate == up || op_operand(gate, 0) != op_operand(up, 0))
        return;
    Shape input = value_shape(op_operand(up, 0));
    if (input.rank &&
        shape_count(op->ctx, shape_slice(input, 0, input.rank - 1))->low <= FEW_ROWS) {
        map_put(gated, gate, gate);
        map_put(gated, up, up);
    }
}

/* The weights, or the biases, side by side. A missing bias is -0, which changes no sum. */
static Value *concatenate(Builder *b, const Group *group, bool biases)
{
    Value *parts[MOST_MERGED];
    for (int i = 0; i < group->count; i++) {
        const Projection *projection = &group->at[i];
        const Attr *part = biases ? projection->bias : value_constant(projection->weights);
        if (!part && biases) {
            const Type *weights = projection->weights->type;
            part =
                attr_splat(b->ctx, type_tensor(b->ctx, weights->elem, SHAPE(weights->shape.at[1])),
                           scalar_cast(ELEM_F64, (Scalar){.f = -0.0}, weights->elem));
        }
        parts[i] = part ? build_constant(b, part) : projection->weights;
    }
    if (!value_constant(parts[0]))
        return join_widened(b, (Values){group->count, parts});
    return apply(b, GRAPH_CONCAT, (Values){group->count, parts},
                 ATTRS({"axis", attr_int(b->ctx, -1)}));
}

static bool merge(PassContext *pass, const Group *group)
{
    Builder b = pass_builder(pass, group->at[0].product);
    Builder aside = b;
    aside.loc = NULL;
    int64_t widths[MOST_MERGED];
    bool biased = false;
    Loc bias_loc = NULL;
    for (int i = 0; i < group->count; i++) {
        const Projection *projection = &group->at[i];
        widths[i] = projection->weights->type->shape.at[1]->number;
        b.loc = loc_merge(&b.ctx->arena, b.loc, projection->product->loc);
        if (projection->bias)
            bias_loc = loc_merge(&b.ctx->arena, bias_loc, projection->result->op->loc);
        biased |= projection->bias != NULL;
    }
    Value *weights = concatenate(&aside, group, false);
    Value *biases = biased ? concatenate(&aside, group, true) : NULL;
    Value *input = op_operand(group->at[0].product, 0);
    Value *result = apply(&b, GRAPH_MATMUL, VALUES(input, weights), NO_ATTRS);
    b.loc = bias_loc;
    if (biased)
        result = apply(&b, GRAPH_ADD, VALUES(result, biases), NO_ATTRS);
    if (!result)
        return false;

    Value *sizes = build_int_list(&aside, (Ints){group->count, widths});
    Op *split = build_inferred(&aside, registry_op(b.ctx, GRAPH_SPLIT), VALUES(result, sizes),
                               ATTRS({"axis", attr_int(b.ctx, -1)}), group->count);
    for (int i = 0; split && i < group->count; i++)
        value_replace(group->at[i].result, &split->results[i]);
    return split;
}

/* Runtimes fuse a bias into its own product, and weights that stay for others would be stored
 * twice.
 */
static bool suits_file(const Projection *projection)
{
    return !projection->bias && value_constant(projection->weights) &&
           value_has_one_use(projection->weights) && is_only_moved(projection->result);
}

static void remark_on_group(const char *name, const Group *group)
{
    for (int i = 1; i < group->count; i++)
        REMARK(REMARK_DONE, name, group->at[i].product, "%s merged with %s, which has its input",
               op_place(group->at[i].product), op_place(group->at[0].product));
}

static void remark_on_loner(const char *name, const Op *product, bool for_file)
{
    const Op *sibling = NULL;
    FOR_USES(use, op_operand(product, 0))
        if (use->user != product && find_projection(use->user, &(Projection){0}) &&
            use == use->user->operands)
            sibling = use->user;
    if (sibling)
        REMARK(REMARK_MISSED, name, product, "%s not merged with %s: %s", op_place(product),
               op_place(sibling),
               for_file ? "it has a bias, an activation or shared weights"
                        : "the work after it could then not be its epilogue");
}

static bool merge_all(PassContext *pass, Op *func, bool for_file)
{
    Map by_input = {.arena = pass->scratch}, gated = {.arena = pass->scratch};
    const char *name = (for_file ? &pass_merge_plain_products : &pass_merge_products)->name;
    VEC(Group *) groups = {0};
    FOR_OPS(op, &func->regions[0])
        if (!for_file)
            note_gated(op, &gated);
    FOR_OPS(op, &func->regions[0]) {
        Projection projection;
        if (!find_projection(op, &projection))
            continue;
        if (!(for_file ? suits_file(&projection)
                       : is_only_moved(projection.result) || map_get(&gated, op))) {
            if (remark_wanted(pass->ctx, REMARK_MISSED, name))
                remark_on_loner(name, op, for_file);
            continue;
        }
        Group *latest = map_get(&by_input, op_operand(op, 0)), *group = latest;
        while (group && !stored_alike(group->at[0].weights, projection.weights))
            group = group->other;
        if (!group || group->count == MOST_MERGED) {
            group = ARENA_NEW(pass->scratch, Group, 1);
            group->other = latest;
            map_put(&by_input, op_operand(op, 0), group);
            VEC_PUSH(pass->scratch, &groups, group);
        }
        group->at[group->count++] = projection;
    }
    for (int i = 0; i < groups.count; i++) {
        if (groups.at[i]->count == 1 || !change_allowed(pass, groups.at[i]->at[0].product))
            continue;
        remark_on_group(name, groups.at[i]);
        if (!merge(pass, groups.at[i]))
            return false;
    }
    remove_dead_code(func);
    return true;
}

static bool run(PassContext *pass, Op *func)
{
    return merge_all(pass, func, false);
}

static bool run_for_file(PassContext *pass, Op *func)
{
    return merge_all(pass, func, true);
}

const Pass pass_merge_plain_products = {
    "merge-plain-products", "For an ONNX file, merge the products of one input that have no bias",
    AT_GRAPH, .run = run_for_file};
const Pass pass_merge_products = {"merge-products",
                                  "Compute products of one input with several weights as one",
                                  AT_GRAPH, .run = run};
