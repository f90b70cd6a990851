/* Einsum as MatMuls from left to right, between Transposes and Reshapes. An axis that nothing later
 * needs is summed first. A diagonal has no such spelling. */
#include "dialects/graph/definitions/build.h"
#include "dialects/graph/definitions/einsum.h"
#include "dialects/graph/expansion.h"
#include "frontend/onnx/form.h"
#include "ir/muffle.h"

/* Bit l stands for label l. */
typedef uint64_t LabelSet;

/* `x` is NULL after a failure. */
typedef struct Factor {
    Value *x;
    AxisLabels labels;
} Factor;

static LabelSet set_of(AxisLabels labels)
{
    LabelSet set = 0;
    for (int d = 0; d < labels.rank; d++)
        set |= UINT64_C(1) << labels.at[d];
    return set;
}

/* Adds those of `from` that are `wanted`, in their order, as far as there is room. */
static AxisLabels extended(AxisLabels labels, AxisLabels from, LabelSet wanted)
{
    for (int d = 0; d < from.rank && labels.rank < MAX_RANK; d++)
        if (wanted >> from.at[d] & 1)
            labels.at[labels.rank++] = from.at[d];
    return labels;
}

static Factor summed_to(Builder *b, Factor f, LabelSet needed)
{
    int64_t axes[MAX_RANK];
    int count = 0;
    for (int d = 0; d < f.labels.rank; d++)
        if (!(needed >> f.labels.at[d] & 1))
            axes[count++] = d;
    if (count)
        f.x = apply(b, GRAPH_REDUCESUM, VALUES(f.x),
                    ATTRS({"axes", attr_ints(b->ctx, (Ints){count, axes})},
                          {"keepdims", attr_int(b->ctx, 0)}));
    return (Factor){f.x, extended((AxisLabels){0}, f.labels, needed)};
}

static Value *arranged(Builder *b, Factor f, AxisLabels order)
{
    int64_t perm[MAX_RANK] = {0};
    bool moves = false;
    for (int d = 0; d < order.rank; d++) {
        while (perm[d] < f.labels.rank && f.labels.at[perm[d]] != order.at[d])
            perm[d]++;
        moves |= perm[d] != d;
    }
    const Attr *list = attr_ints(b->ctx, (Ints){order.rank, perm});
    return moves ? apply(b, GRAPH_TRANSPOSE, VALUES(f.x), ATTRS({"perm", list})) : f.x;
}

static Value *apply_reshape(Builder *b, Value *x, Shape shape, bool allows_zero)
{
    if (!x || shape_provably_equal(value_shape(x), shape))
        return x;
    Value *sizes = build_shape(b, shape);
    return apply(b, GRAPH_RESHAPE, VALUES(x, sizes),
                 ATTRS({"allowzero", attr_int(b->ctx, allows_zero)}));
}

/* After `batch` axes, those before `middle` become the rows, and the others the columns. */
static Value *as_matrices(Builder *b, Value *x, int batch, int middle, bool allows_zero)
{
    Shape from = value_shape(x);
    Dim rows = shape_count(b->ctx, shape_slice(from, batch, middle));
    Dim columns = shape_count(b->ctx, shape_slice(from, middle, from.rank));
    return apply_reshape(b, x, shape_concat(shape_slice(from, 0, batch), SHAPE(rows, columns)),
                         allows_zero);
}

static Factor multiplied(Builder *b, Factor left, Factor right, LabelSet needed, bool allows_zero)
{
    left = summed_to(b, left, needed | set_of(right.labels));
    right = summed_to(b, right, needed | set_of(left.labels));
    LabelSet shared = set_of(left.labels) & set_of(right.labels), inner = shared & ~needed;
    AxisLabels batch = extended((AxisLabels){0}, left.labels, shared & needed);
    AxisLabels rows = extended(batch, left.labels, ~shared);
    AxisLabels depth = extended(batch, left.labels, inner);
    AxisLabels all = extended(rows, right.labels, ~shared);
    if (batch.rank + 2 > MAX_RANK ||
        set_of(all) != ((set_of(left.labels) | set_of(right.labels)) & ~inner))
        return (Factor){0};
    Value *x = arranged(b, left, extended(rows, left.labels, inner));
    Value *w = arranged(b, right, extended(depth, right.labels, ~shared));
    if (!x || !w)
        return (Factor){0};
    Shape outer = shape_concat(shape_slice(value_shape(x), batch.rank, rows.rank),
                               shape_slice(value_shape(w), depth.rank, value_rank(w)));
    x = as_matrices(b, x, batch.rank, rows.rank, allows_zero);
    w = as_matrices(b, w, batch.rank, depth.rank, allows_zero);
    Value *y = apply(b, GRAPH_MATMUL, VALUES(x, w), NO_ATTRS);
    if (y)
        y = apply_reshape(b, y, shape_concat(shape_slice(value_shape(y), 0, batch.rank), outer),
                          allows_zero);
    return (Factor){y, all};
}

static Value *build_products(Builder *b, const Op *op, const AxisLabels *labels, bool allows_zero)
{
    int count = op->operand_count;
    for (int i = 0; i < count; i++)
        if (__builtin_popcountll(set_of(labels[i])) != labels[i].rank)
            return NULL;
    Factor f = {op_operand(op, 0), labels[0]};
    for (int i = 1; f.x && i < count; i++) {
        LabelSet needed = 0;
        for (int later = i + 1; later <= count; later++)
            needed |= set_of(labels[later]);
        f = multiplied(b, f, (Factor){op_operand(op, i), labels[i]}, needed, allows_zero);
    }
    return f.x ? arranged(b, summed_to(b, f, set_of(labels[count])), labels[count]) : NULL;
}

bool einsum_to_products(const Opset *opset, Arena *arena, Op *op)
{
    Region aside = {0};
    Builder b = builder_at_end(op->ctx, arena, &aside, op->loc);
    Muffle muffle;
    muffle_begin(&muffle, op->ctx, arena);
    const AxisLabels *labels = einsum_labels(&b, op);
    region_clear(&aside);
    const Schema *reshape = schema_find("Reshape", opset->version);
    bool allows_zero = reshape && schema_has_attribute(reshape, "allowzero");
    Value *y = labels ? build_products(&b, op, labels, allows_zero) : NULL;
    muffle_end(&muffle, op->ctx);
    bool fine = y && y->type == op_result(op)->type;
    FOR_OPS(added, &aside)
        fine = fine && op_fits(added, opset);
    if (fine) {
        build_op(&b, BUILTIN_YIELD, NULL, VALUES(y), NO_ATTRS);
        replace_by_definition(op, &aside);
    }
    region_clear(&aside);
    return fine;
}
