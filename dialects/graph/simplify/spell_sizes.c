/* A file has no symbols, so each graph.Dims becomes nodes that read its sizes off tensors. Whatever
 * chain of Shape, Gather, Unsqueeze and Concat the model had, the new one is built from the sizes
 * alone, before their first user and from the earliest tensors that have them. So equal sizes are
 * computed once, and a second run gives the same nodes. */
#include "dialects/graph/definitions/build.h"
#include "dialects/graph/simplify/passes.h"
#include "dialects/graph/simplify/simplify.h"
#include "ir/cleanup.h"

typedef struct Speller {
    Builder b;
    int64_t opset;
    bool as_list; /* a single size is to be a list of one, and not a scalar */
    Arena *scratch;
    VEC(Value *) sources; /* the tensors of dynamic size that it can see, earliest first */
} Speller;

/* Neighbouring axes of a tensor. */
typedef struct Run {
    Value *x;
    int first, count;
} Run;

static void add_sources(Speller *s, Value *values, int count)
{
    for (Value *x = values; x < values + count; x++)
        if (x->type->kind == TYPE_TENSOR && !shape_is_static(value_shape(x)))
            VEC_PUSH(s->scratch, &s->sources, x);
}

static void find_sources(Speller *s, const Op *place)
{
    if (!is_function(op_parent(place)))
        find_sources(s, op_parent(place));
    add_sources(s, place->parent->args, place->parent->arg_count);
    for (const Op *op = place->parent->first; op != place; op = op->next)
        add_sources(s, op->results, op->result_count);
}

/* The longest start of `wanted` that a tensor has. */
static Run find_run(const Speller *s, Sizes wanted)
{
    Run best = {0};
    for (int i = 0; i < s->sources.count && best.count < wanted.count; i++) {
        Value *x = s->sources.at[i];
        for (int first = 0; first < value_rank(x); first++) {
            int length = 0;
            while (length < wanted.count && first + length < value_rank(x) &&
                   x->type->shape.at[first + length] == wanted.at[length])
                length++;
            if (length > best.count)
                best = (Run){x, first, length};
        }
    }
    return best;
}

/* A tensor's size that is itself a sum, and that `*factor` times differs from `sum` by a constant.
 */
static Dim find_multiple(const Speller *s, Dim sum, int64_t *factor)
{
    for (int i = 0; i < s->sources.count; i++) {
        Shape shape = value_shape(s->sources.at[i]);
        for (int d = 0; d < shape.rank; d++) {
            Dim size = shape.at[d];
            if (size->kind != DIM_SUM || size->terms->factor < 1 ||
                size->terms->part != sum->terms->part)
                continue;
            *factor = sum->terms->factor / size->terms->factor;
            if (dim_is_const(dim_sub(sum, dim_mulc(size, *factor))))
                return size;
        }
    }
    return NULL;
}

static Value *number(Speller *s, int64_t n)
{
    Context *ctx = s->b.ctx;
    Shape shape = s->as_list ? SHAPE(dim_const(ctx, 1)) : (Shape){0};
    return build_constant(&s->b,
                          attr_splat(ctx, type_tensor(ctx, ELEM_I64, shape), (Scalar){.i = n}));
}

static Value *read_run(Speller *s, Run run)
{
    Context *ctx = s->b.ctx;
    int end = run.first + run.count;
    if (s->as_list && (run.count == value_rank(run.x) || s->opset >= OPSET_SHAPE_RANGE))
        return apply(&s->b, GRAPH_SHAPE, VALUES(run.x),
                     ATTRS({"start", attr_int(ctx, run.first)},
                           {"end", end < value_rank(run.x) ? attr_int(ctx, end) : NULL}));
    int64_t axes[MAX_RANK];
    for (int i = 0; i < run.count; i++)
        axes[i] = run.first + i;
    Value *whole = apply(&s->b, GRAPH_SHAPE, VALUES(run.x), NO_ATTRS);
    Value *at = s->as_list ? build_int_list(&s->b, (Ints){run.count, axes}) : number(s, run.first);
    return apply(&s->b, GRAPH_GATHER, VALUES(whole, at), NO_ATTRS);
}

static Value *binary(Speller *s, int code, Value *x, Value *y)
{
    return apply(&s->b, code, VALUES(x, y), NO_ATTRS);
}

/* For opsets that have an operator only for floats. A quotient is rounded down. */
static Value *in_floats(Speller *s, int code, Value *x, Value *y)
{
    x = apply_cast(&s->b, x, ELEM_F64);
    y = apply_cast(&s->b, y, ELEM_F64);
    x = binary(s, code, x, y);
    x = code == GRAPH_DIV ? apply(&s->b, GRAPH_FLOOR, VALUES(x), NO_ATTRS) : x;
    return apply_cast(&s->b, x, ELEM_I64);
}

static Value *spell(Speller *s, Dim d);

/* Sizes are divided rounding down, and ONNX's integers towards zero. */
static Value *spell_division(Speller *s, Dim d)
{
    Value *x = spell(s, d->terms[0].part), *y = spell(s, dim_maxc(d->terms[1].part, 1)), *quotient;
    if (d->kind == DIM_MOD && s->opset >= OPSET_MOD)
        return binary(s, GRAPH_MOD, x, y);
    if (dim_provably_nonnegative(d->terms[0].part))
        quotient = binary(s, GRAPH_DIV, x, y);
    else if (s->opset >= OPSET_MOD)
        quotient = binary(s, GRAPH_DIV, binary(s, GRAPH_SUB, x, binary(s, GRAPH_MOD, x, y)), y);
    else
        quotient = in_floats(s, GRAPH_DIV, x, y);
    return d->kind == DIM_MOD ? binary(s, GRAPH_SUB, x, binary(s, GRAPH_MUL, quotient, y))
                              : quotient;
}

/* Terms that are added come first, so that the others can be subtracted. */
static Value *spell_sum(Speller *s, Dim d)
{
    DimTerm whole;
    whole.part = find_multiple(s, d, &whole.factor);
    const DimTerm *terms = whole.part ? &whole : d->terms;
    int count = whole.part ? 1 : d->count;
    int64_t rest = whole.part ? dim_sub(d, dim_mulc(whole.part, whole.factor))->number : d->number;
    Value *total = NULL;
    for (int i = 0; i < 2 * count; i++) {
        DimTerm term = terms[i % count];
        if ((term.factor > 0) != (i < count))
            continue;
        if (term.factor == -1 && !total) {
            total = number(s, rest);
            rest = 0;
        }
        Value *part = spell(s, term.part);
        if (term.factor != 1 && term.factor != -1)
            part = binary(s, GRAPH_MUL, part, number(s, term.factor));
        total = total ? binary(s, term.factor == -1 ? GRAPH_SUB : GRAPH_ADD, total, part) : part;
        if (!total)
            return NULL;
    }
    return rest ? binary(s, GRAPH_ADD, total, number(s, rest)) : total;
}

static Value *spell_chain(Speller *s, Dim d, int code)
{
    Value *total = spell(s, d->terms[0].part);
    for (int i = 1; i < d->count; i++) {
        Value *next = spell(s, d->terms[i].part);
        total = code == GRAPH_MUL || s->opset >= OPSET_INTEGER_EXTREMES
                    ? binary(s, code, total, next)
                    : in_floats(s, code, total, next);
    }
    return total;
}

static Value *spell(Speller *s, Dim d)
{
    if (dim_is_const(d))
        return number(s, d->number);
    Run run = find_run(s, (Sizes){1, &d});
    if (run.count)
        return read_run(s, run);
    switch (d->kind) {
    case DIM_SUM: return spell_sum(s, d);
    case DIM_PRODUCT: return spell_chain(s, d, GRAPH_MUL);
    case DIM_MIN: return spell_chain(s, d, GRAPH_MIN);
    case DIM_MAX: return spell_chain(s, d, GRAPH_MAX);
    case DIM_FLOORDIV:
    case DIM_MOD: return spell_division(s, d);
    default: op_error(s->b.before, "needs %s, which is the size of no tensor", dim_string(d));
    }
    return NULL;
}

static int leading_constants(Sizes sizes)
{
    int count = 0;
    while (count < sizes.count && dim_is_const(sizes.at[count]))
        count++;
    return count;
}

static Value *spell_list(Speller *s, Sizes sizes)
{
    VEC(Value *) pieces = {0};
    do {
        int taken = leading_constants(sizes);
        Run run = taken < sizes.count ? find_run(s, sizes) : (Run){0};
        /* Constants cost no node, unless they are all that needs a Concat. */
        bool is_whole = !pieces.count && run.count && run.count == sizes.count;
        while (!is_whole && run.count && dim_is_const(sizes.at[run.count - 1]))
            run.count--;
        Value *piece;
        if (is_whole || (!taken && run.count)) {
            piece = read_run(s, run);
            taken = run.count;
        } else if (taken || !sizes.count) {
            piece = build_size_list(&s->b, (Sizes){taken, sizes.at});
        } else {
            piece = spell(s, sizes.at[taken++]);
        }
        VEC_PUSH(s->scratch, &pieces, piece);
        sizes = (Sizes){sizes.count - taken, sizes.at + taken};
    } while (sizes.count);
    return pieces.count == 1 ? pieces.at[0]
                             : apply(&s->b, GRAPH_CONCAT, (Values){pieces.count, pieces.at},
                                     ATTRS({"axis", attr_int(s->b.ctx, 0)}));
}

static Value *spell_dims(PassContext *pass, const Value *dims, Op *place)
{
    Arena scratch = {0};
    Speller s = {pass_builder(pass, place), target_opset(pass->module), value_rank(dims) > 0,
                 .scratch = &scratch};
    s.b.loc = NULL;
    find_sources(&s, place);
    Sizes sizes;
    known_sizes(&scratch, dims, &sizes);
    Value *x = s.as_list ? spell_list(&s, sizes) : spell(&s, sizes.at[0]);
    if (value_rank(dims) == 2)
        x = binary(&s, GRAPH_RESHAPE, x, build_shape(&s.b, value_shape(dims)));
    arena_release(&scratch);
    return apply_cast(&s.b, x, value_elem(dims));
}

static Value *spell_splat(PassContext *pass, const Attr *tensor, Op *place)
{
    Builder b = pass_builder(pass, place);
    b.loc = NULL;
    const Type *single = type_tensor(b.ctx, tensor->type->elem, SHAPE(dim_const(b.ctx, 1)));
    Value *sizes = build_shape(&b, tensor->type->shape);
    return apply(&b, GRAPH_CONSTANTOFSHAPE, VALUES(sizes),
                 ATTRS({"value", attr_splat(b.ctx, single, attr_tensor_element(tensor, 0))}));
}

static bool spell_operands(PassContext *pass, Op *user)
{
    for (int i = 0; i < user->operand_count; i++) {
        Value *x = op_operand(user, i);
        const Attr *tensor = x ? value_constant(x) : NULL;
        if (tensor ? !is_large_splat(pass->options, tensor) : !x || !op_is(x->op, GRAPH_DIMS))
            continue;
        Op *place = op_ancestor_in(user, x->op->parent);
        Value *spelled = tensor ? spell_splat(pass, tensor, place) : spell_dims(pass, x, place);
        if (!spelled)
            return false;
        x->name = NULL;
        value_replace(x, spelled);
    }
    return true;
}

static bool uses_avoided_operator(const PassContext *pass, const Respelling *respelling)
{
    for (int step = 0; step < respelling->count; step++)
        if (is_avoided(op_attr(pass->module->op, AVOIDED_OPS),
                       registry_op(pass->ctx, respelling->steps[step].code)->name))
            return true;
    return false;
}

static bool respell_reshapes(PassContext *pass, Op *func)
{
    FOR_NESTED_OPS(op, func) {
        Respelling respelling = find_respelling(op, target_opset(pass->module));
        if (!respelling.count || uses_avoided_operator(pass, &respelling))
            continue;
        Builder b = pass_builder(pass, op);
        Value *y = build_respelling(&b, &respelling, op_operand(op, 0));
        if (!y)
            return false;
        y->type = op_result(op)->type;
        value_replace(op_result(op), y);
    }
    return true;
}

static bool run(PassContext *pass, Op *func)
{
    if (!respell_reshapes(pass, func))
        return false;
    remove_dead_code(func);
    FOR_NESTED_OPS(op, func)
        if (!spell_operands(pass, op))
            return false;
    if (wants_part(pass->options, pass_cse.name))
        remove_common_subexpressions(func);
    remove_dead_code(func);
    return true;
}

const Pass pass_spell_sizes = {"spell-sizes", "Compute dynamic sizes with few operators of ONNX",
                               AT_GRAPH, .run = run};
