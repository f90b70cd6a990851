/* Finds narrow weights by following them to their readers, and joins them without widening them. */
#include "dialects/graph/widening.h"

#include "dialects/graph/definitions/build.h"
#include "dialects/graph/quantized.h"

enum { LONGEST_CHAIN = 10 };

static bool is_known(const Value *value, int steps)
{
    if (!value || value_constant(value))
        return true;
    const Op *op = value->op;
    if (!steps || !op || !op->operand_count || op->region_count)
        return false;
    for (int i = 0; i < (op_is(op, GRAPH_CASTLIKE) ? 1 : op->operand_count); i++)
        if (!is_known(op_operand(op, i), steps - 1))
            return false;
    return true;
}

bool will_be_constant(const Value *value)
{
    return is_known(value, LONGEST_CHAIN);
}

/* Some exporters write out the arithmetic of DequantizeLinear after a Cast. */
static bool passes_weights_on(const Op *user, int number, const Op *source)
{
    bool spelled = op_is(source, GRAPH_CAST) && !elem_is_float(value_elem(op_operand(source, 0)));
    if (op_is(user, GRAPH_MUL) || (op_is(user, GRAPH_SUB) && !number))
        return spelled && will_be_constant(op_operand(user, !number));
    if (op_is(user, GRAPH_CAST) || op_is(user, GRAPH_CASTLIKE))
        return !number && elem_in(value_elem(op_result(user)), ELEMS_FLOAT);
    if (!op_is(user, GRAPH_TRANSPOSE) && !op_is(user, GRAPH_RESHAPE) && !op_is(user, GRAPH_SLICE) &&
        !op_is(user, GRAPH_IDENTITY))
        return false;
    return !number && will_be_constant(op_result(user));
}

static bool is_read_as_weights(const Value *value, const Op *source, int steps)
{
    FOR_USES(use, value) {
        const Op *user = use->user;
        int number = (int)(use - user->operands);
        bool fine;
        if (op_is(user, GRAPH_MATMUL) || op_is(user, GRAPH_GEMM) || op_is(user, GRAPH_CONV))
            fine = number == 1 && !will_be_constant(op_operand(user, 0));
        else if (op_is(user, GRAPH_GATHER))
            fine = !number && !will_be_constant(op_operand(user, 1));
        else
            fine = steps && passes_weights_on(user, number, source) &&
                   is_read_as_weights(op_result(user), source, steps - 1);
        if (!fine && !(user->result_count && op_is_unused(user)))
            return false;
    }
    return true;
}

static bool widens_constants(const Op *op)
{
    if (!op_is(op, GRAPH_DEQUANTIZELINEAR) && !op_is(op, GRAPH_CAST))
        return false;
    for (int i = 0; i < op->operand_count; i++)
        if (op_operand(op, i) && !value_constant(op_operand(op, i)))
            return false;
    Elem from = value_elem(op_operand(op, QUANTIZED_DATA)), to = value_elem(op_result(op));
    return elem_in(to, ELEMS_FLOAT) && elem_size(from) <= 2 && elem_size(from) < elem_size(to) &&
           !value_constant(op_operand(op, QUANTIZED_DATA))->splat;
}

bool widens_weights(const Op *op)
{
    return widens_constants(op) && is_read_as_weights(op_result(op), op, LONGEST_CHAIN);
}

static void narrow_operand(Arena *arena, Op *op, int number, Elem elem)
{
    Builder b = builder_before(arena, op);
    op_set_operand(op, number, apply_cast(&b, op_operand(op, number), elem));
}

void narrow_unpacked_codes(Arena *arena, const Op *op, Region *definition)
{
    if (!op_is(op, GRAPH_MATMULNBITS) || op_int(op, "bits") == 8)
        return;
    Elem elem = op_int(op, "bits") == 4 ? ELEM_U4 : ELEM_U2;
    FOR_OPS(step, definition) {
        if (op_is(step, GRAPH_DEQUANTIZELINEAR) || op_is(step, GRAPH_DEQUANTIZEBLOCKS))
            narrow_operand(arena, step, QUANTIZED_DATA, elem);
        if (op_is(step, GRAPH_DEQUANTIZELINEAR))
            narrow_operand(arena, step, QUANTIZED_ZERO, elem);
    }
}

typedef struct Matrix {
    const Op *widening;
    int column_axis; /* of its codes; 0 if a Transpose follows */
    int64_t block;   /* along the depth, or 0 for one scale in each column */
} Matrix;

static bool read_matrix(const Value *value, Matrix *m)
{
    bool swapped = op_is(value->op, GRAPH_TRANSPOSE) && value_rank(value) == 2 &&
                   op_ints(value->op, "perm").count && op_ints(value->op, "perm").at[0] == 1;
    const Op *op = swapped ? op_operand(value->op, 0)->op : value->op;
    *m = (Matrix){op, .column_axis = !swapped};
    if (value_rank(value) != 2 || !widens_constants(op))
        return false;
    if (op_is(op, GRAPH_CAST) || is_one_number(op_operand(op, QUANTIZED_SCALE)))
        return true;
    m->block = op_int(op, "block_size");
    bool by_column = (op_int(op, "axis") + 2) % 2 == m->column_axis;
    return m->block ? !by_column : by_column;
}

bool widened_alike(const Value *a, const Value *b)
{
    Matrix first, second;
    if (!read_matrix(a, &first) || !read_matrix(b, &second) || first.block != second.block ||
        first.column_axis != second.column_axis || first.widening->def != second.widening->def)
        return false;
    for (int part = 0; part < QUANTIZED_PARTS; part++) {
        const Value *x = op_operand(first.widening, part), *y = op_operand(second.widening, part);
        if (!x != !y || (x && value_elem(x) != value_elem(y)))
            return false;
    }
    return value_elem(a) == value_elem(b);
}

/* With an element for each block or column, even if it has been one for all. */
static const Attr *spread_part(Context *ctx, const Matrix *m, int part)
{
    const Attr *tensor = value_constant(op_operand(m->widening, part));
    if (part == QUANTIZED_DATA || !is_one_number(op_operand(m->widening, part)))
        return tensor;
    Shape shape = m->block ? value_shape(op_operand(m->widening, QUANTIZED_SCALE))
                           : SHAPE(value_shape(op_result(m->widening)).at[m->column_axis]);
    return attr_splat(ctx, type_tensor(ctx, tensor->type->elem, shape),
                      attr_tensor_element(tensor, 0));
}

/* One zero point for all stays one number, which kernels need not load. */
static Value *join_part(Builder *b, Values matrices, int part)
{
    Value **pieces = ARENA_NEW(b->arena, Value *, matrices.count);
    Matrix m = {0};
    bool uniform = part == QUANTIZED_ZERO;
    for (int i = 0; i < matrices.count; i++) {
        read_matrix(matrices.at[i], &m);
        const Attr *piece = spread_part(b->ctx, &m, part);
        pieces[i] = build_constant(b, piece);
        uniform =
            uniform && piece->splat &&
            attr_tensor_element(piece, 0).i == attr_tensor_element(value_constant(pieces[0]), 0).i;
    }
    const Attr *axis = attr_int(b->ctx, part == QUANTIZED_DATA || m.block ? m.column_axis : 0);
    Value *joined = apply(b, GRAPH_CONCAT, (Values){matrices.count, pieces}, ATTRS({"axis", axis}));
    if (!joined || !uniform)
        return joined;
    Scalar zero = attr_tensor_element(value_constant(pieces[0]), 0);
    return build_constant(b, attr_splat(b->ctx, joined->type, zero));
}

Value *join_widened(Builder *b, Values matrices)
{
    Matrix m;
    read_matrix(matrices.at[0], &m);
    Value *parts[QUANTIZED_PARTS] = {0};
    for (int part = 0; part < QUANTIZED_PARTS; part++)
        if (op_operand(m.widening, part) && !(parts[part] = join_part(b, matrices, part)))
            return NULL;
    const Attr *attrs = m.widening->attrs;
    if (parts[QUANTIZED_SCALE]) {
        attrs = attr_with(b->ctx, attrs, "block_size", attr_int(b->ctx, m.block));
        attrs = attr_with(b->ctx, attrs, "axis",
                          attr_int(b->ctx, m.block ? !m.column_axis : m.column_axis));
    }
    Values operands = {m.widening->operand_count, parts};
    Value *wide = apply(b, m.widening->def->code, operands, attr_entries(attrs));
    if (!wide || m.column_axis)
        return wide;
    return apply(b, GRAPH_TRANSPOSE, VALUES(wide), attr_entries(matrices.at[0]->op->attrs));
}
