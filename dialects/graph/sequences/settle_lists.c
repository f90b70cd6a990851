/* What lists need once there are types. An empty list does not say the rank of its items, so that
 * is taken from the first typed tensor that shares its path. So are the sizes, but only as a guess:
 * if it is wrong, the list counts as padded. */
#include "dialects/graph/definitions/sizes.h"
#include "dialects/graph/sequences/list.h"
#include "ir/defined_sizes.h"

/* A list's rows, or one of its items. */
typedef struct Relative {
    Value *value;
    bool is_item;
} Relative;

typedef struct Search {
    Arena *scratch;
    Map seen;
    VEC(Relative) found;
    bool gets_items;
} Search;

static void add(Search *search, Value *value, bool is_item)
{
    if (!value || map_get(&search->seen, value))
        return;
    map_put(&search->seen, value, value);
    VEC_PUSH(search->scratch, &search->found, (Relative){value, is_item});
}

/* All that an If's result or a Loop's carried value can be. */
static void add_slot(Search *search, Op *op, int slot, bool is_item)
{
    if (slot < 0 || (op_is(op, GRAPH_LOOP) && slot >= loop_carried_count(op)))
        return;
    add(search, &op->results[slot], is_item);
    if (op_is(op, GRAPH_IF)) {
        add(search, op_operand(op->regions[0].last, slot), is_item);
        add(search, op_operand(op->regions[1].last, slot), is_item);
        return;
    }
    add(search, op_operand(op, LOOP_FIRST + slot), is_item);
    add(search, &op->regions[0].args[ROUND_CARRIED + slot], is_item);
    add(search, op_operand(op->regions[0].last, YIELD_CARRIED + slot), is_item);
}

static void follow_source(Search *search, Relative from)
{
    Op *op = from.value->op;
    if (is_control_op(op))
        add_slot(search, op, (int)(from.value - op->results), from.is_item);
    for (int i = 0; !from.is_item && op_is(op, GRAPH_LISTJOIN) && i < op->operand_count; i++) {
        add(search, op_operand(op, i), false);
        search->gets_items = true;
    }
    if (!from.is_item && op_is(op, GRAPH_UNSQUEEZE))
        add(search, op_operand(op, 0), true);
}

static void follow_use(Search *search, Relative from, const Use *use)
{
    Op *user = use->user, *owner = op_parent(user);
    int number = (int)(use - user->operands);
    if (op_is(user, GRAPH_LOOP))
        add_slot(search, user, number - LOOP_FIRST, from.is_item);
    if (op_is(user, BUILTIN_YIELD) && is_control_op(owner))
        add_slot(search, owner, number - (op_is(owner, GRAPH_LOOP) ? YIELD_CARRIED : 0),
                 from.is_item);
    if (op_is(user, GRAPH_IDENTITY))
        add(search, op_result(user), from.is_item);
    if (!from.is_item && (op_is(user, GRAPH_LISTJOIN) || op_is(user, GRAPH_LISTREORDER) ||
                          op_is(user, GRAPH_LISTITEM)))
        add(search, op_result(user), op_is(user, GRAPH_LISTITEM));
}

/* The type of an item, or NULL if none is typed yet. */
static const Type *find_item_type(Arena *scratch, Op *empty)
{
    Search search = {scratch, .seen.arena = scratch};
    add(&search, op_result(empty), false);
    for (int i = 0; i < search.found.count; i++) {
        Relative next = search.found.at[i];
        Shape shape = value_shape(next.value);
        if (next.value->type->kind == TYPE_TENSOR &&
            (next.is_item ? shape.rank < MAX_RANK : shape.rank > 0))
            return type_tensor(empty->ctx, value_elem(next.value),
                               shape_slice(shape, !next.is_item, shape.rank));
        follow_source(&search, next);
        FOR_USES(use, next.value)
            follow_use(&search, next, use);
    }
    return search.gets_items ? NULL
                             : type_tensor(empty->ctx, (Elem)op_int(empty, "dtype"), (Shape){0});
}

/* The symbols that are defined in the function, but not by the time that `op` runs. */
static Map later_sizes(Arena *scratch, const Op *func, const Op *op)
{
    Map later = {.arena = scratch};
    collect_defined_sizes(&func->regions[0], &later);
    for (; op != func; op = op->prev ? op->prev : op_parent(op))
        for (int i = 0; i < op_defined_count(op); i++)
            map_put(&later, op_defined_size(op, i), NULL);
    return later;
}

static void replace_empty(PassContext *pass, const Op *func, Op *empty, const Type *item)
{
    Builder b = pass_builder(pass, empty);
    Map later = later_sizes(pass->scratch, func, empty);
    Shape shape = shape_concat(SHAPE(dim_const(b.ctx, 0)), item->shape);
    for (int d = 1; d < shape.rank; d++)
        if (shape.at[d]->low < 0 || dim_uses_any(shape.at[d], &later))
            shape.at[d] = shape.at[0];
    const Attr *zero =
        attr_splat(b.ctx, type_tensor(b.ctx, item->elem, SHAPE(dim_const(b.ctx, 1))), (Scalar){0});
    op_replace(empty, untyped(&b, GRAPH_CONSTANTOFSHAPE, VALUES(build_shape(&b, shape)),
                              ATTRS({"value", zero})));
}

static bool type_empty_lists(PassContext *pass, Op *func)
{
    VEC(Op *) empties = {0};
    FOR_NESTED_OPS(op, func)
        if (op_is(op, GRAPH_LISTEMPTY))
            VEC_PUSH(pass->scratch, &empties, op);
    bool any = false;
    for (int i = 0; i < empties.count; i++) {
        const Type *item = find_item_type(pass->scratch, empties.at[i]);
        if (item)
            replace_empty(pass, func, empties.at[i], item);
        any = any || item;
    }
    return any;
}

static void simplify_join(PassContext *pass, Op *op)
{
    for (int i = 0; i < op->operand_count; i++)
        if (!have_equal_rows(op_operand(op, i), op_result(op)))
            return;
    Builder b = pass_builder(pass, op);
    op_replace(op, op->operand_count == 1 ? op_operand(op, 0)
                                          : build_value(&b, GRAPH_CONCAT, op_result(op)->type,
                                                        op_operands(op, 0, pass->scratch),
                                                        ATTRS({"axis", attr_int(b.ctx, 0)})));
}

/* `sizes` and `floor` are the last two operands. */
static void simplify_reader(Op *op)
{
    if (op->operand_count < op->def->operand_count ||
        !have_equal_rows(op_operand(op, 0), op_operand(op, op->operand_count - 1)))
        return;
    for (int i = 0; i < 2; i++, op->operand_count--)
        op_set_operand(op, op->operand_count - 1, NULL);
}

static void drop_padding(PassContext *pass, Op *root)
{
    for (int r = 0; r < root->region_count; r++) {
        FOR_OPS(op, &root->regions[r]) {
            drop_padding(pass, op);
            if (!op->result_count || op_result(op)->type->kind != TYPE_TENSOR)
                continue;
            if (op_is(op, GRAPH_LISTJOIN))
                simplify_join(pass, op);
            if (op_is(op, GRAPH_LISTITEM) || op_is(op, GRAPH_LISTCONCAT))
                simplify_reader(op);
        }
    }
}

bool settle_lists(PassContext *pass, Op *func)
{
    do {
        if (!pass_infer_shapes.run(pass, func))
            return false;
    } while (type_empty_lists(pass, func));
    drop_padding(pass, func);
    return true;
}
