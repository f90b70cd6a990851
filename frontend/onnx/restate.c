/* The expansions that rules cannot say: those that keep the sizes which an operation defines, work
 * on unknown types, or concern several results. */
#include "dialects/graph/definitions/build.h"
#include "dialects/graph/expansion.h"
#include "frontend/onnx/form.h"
#include "ir/defined_sizes.h"

/* Another operator with the same results takes the place of `op`, if that one fits. */
static bool rename_op(const Opset *opset, Arena *arena, Op *op, int code, Values operands,
                      NamedAttrs attrs)
{
    Builder b = builder_before(arena, op);
    Op *other = build_op(&b, code, op_result(op)->type, operands, attrs);
    for (int i = 0; i < op->attrs->count; i++) {
        NamedAttr attr = op->attrs->entries[i];
        if (attr_name_is_annotation(attr.name) || !strcmp(attr.name, DEFINES))
            op_set_attr(other, attr.name, attr.value);
    }
    bool fine = op_fits(other, opset);
    if (fine)
        value_replace(op_result(op), op_result(other));
    op_erase(fine ? op : other);
    return fine;
}

/* Its scales are at least 1, so it always rounds down. */
static bool upsample_to_resize(const Opset *opset, Arena *arena, Op *op)
{
    Context *ctx = op->ctx;
    bool is_nearest = !strcmp(op_string(op, "mode"), "nearest");
    bool is_first = upgrades_differ("Resize", opset->version, NEWEST_OPSET);
    return rename_op(opset, arena, op, GRAPH_RESIZE,
                     VALUES(op_operand(op, 0), NULL, op_operand(op, 1)),
                     ATTRS({"mode", attr_string(ctx, is_nearest ? "nearest" : "linear")},
                           {"coordinate_transformation_mode", attr_string(ctx, "asymmetric")},
                           {"nearest_mode", attr_string(ctx, is_first ? "by_scale" : "floor")}));
}

/* The first Resize is an Upsample that can also shrink. */
static bool resize_to_upsample(const Opset *opset, Arena *arena, Op *op)
{
    Arena scratch = {0};
    Opset first = {.version = schema_next_change("Resize", 0), .source = opset->source};
    Form form = form_of(op, &first, &scratch);
    bool fine = !form.misfit && scales_all(form_numbers(&form, 1), true);
    arena_release(&scratch);
    return fine &&
           rename_op(opset, arena, op, GRAPH_UPSAMPLE, VALUES(op_operand(op, 0), op_operand(op, 2)),
                     ATTRS({"mode", op_attr(op, "mode")}));
}

/* The keys and values that Attention gives back are the past ones and the new ones, by head. Once
 * they are computed apart, rules can expand the rest. */
static void detach_caches(Builder *b, Op *op)
{
    enum { PAST_AFTER = 3, LENGTH_AXIS = 2, PACKED_RANK = 3 };
    for (int i = 1; i <= 2 && i < op->result_count; i++) {
        Value *x = op_operand(op, i), *past = op_operand(op, i + PAST_AFTER);
        if (!op->results[i].uses)
            continue;
        if (value_rank(x) == PACKED_RANK) {
            int64_t sizes[] = {0, 0, op_int(op, "kv_num_heads"), -1}, swap[] = {0, 2, 1, 3};
            x = apply(b, GRAPH_RESHAPE, VALUES(x, build_int_list(b, (Ints){4, sizes})), NO_ATTRS);
            x = apply(b, GRAPH_TRANSPOSE, VALUES(x),
                      ATTRS({"perm", attr_ints(b->ctx, (Ints){4, swap})}));
        }
        if (past)
            x = apply(b, GRAPH_CONCAT, VALUES(past, x),
                      ATTRS({"axis", attr_int(b->ctx, LENGTH_AXIS)}));
        if (x && x->type == op->results[i].type)
            value_replace(&op->results[i], x);
    }
}

static bool split_to_slices(const Opset *opset, Builder *b, Op *op)
{
    int64_t axis = op_int(op, "axis"), end = 0;
    Value **parts = ARENA_NEW(b->arena, Value *, op->result_count);
    for (int i = 0; i < op->result_count; i++) {
        Dim size = value_shape(&op->results[i]).at[axis];
        if (!dim_is_const(size))
            return false;
        Value *starts = build_int_list(b, (Ints){1, &end});
        end += size->number;
        Value *ends = build_int_list(b, (Ints){1, &end});
        Value *axes = build_int_list(b, (Ints){1, &axis});
        parts[i] = apply(b, GRAPH_SLICE, VALUES(op_operand(op, 0), starts, ends, axes), NO_ATTRS);
        if (!parts[i] || parts[i]->type != op->results[i].type || !op_fits(parts[i]->op, opset))
            return false;
    }
    op_replace_all(op, (Values){op->result_count, parts});
    return true;
}

bool restate(const Opset *opset, Arena *arena, Op *op)
{
    Builder b = builder_before(arena, op);
    if (op_is(op, GRAPH_UPSAMPLE) && op->operand_count == 2)
        return upsample_to_resize(opset, arena, op);
    if (op_is(op, GRAPH_RESIZE))
        return resize_to_upsample(opset, arena, op);
    if (!op_is_inferred(op))
        return false;
    if (op_is(op, GRAPH_EINSUM))
        return einsum_to_products(opset, arena, op);
    if (op_is(op, GRAPH_ONNXATTENTION))
        detach_caches(&b, op);
    return op_is(op, GRAPH_SPLIT) && split_to_slices(opset, &b, op);
}
