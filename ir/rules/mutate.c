/* Each mutation changes one thing, so that a failure names its cause. A tensor of another shape or
 * type takes its numbers from the old one in turn, which keeps what `positive` and `zeros` asked
 * for. Constants of i64 are shapes, axes and the like, and change as attributes do. */
#include "ir/rules/mutate.h"

#include <inttypes.h>
#include <math.h>

enum { LONGEST_VARIED = 2 * MAX_RANK, MOST_ELEMENTS = 1 << 16 };

typedef struct Mutator {
    const Case *c;
    Context *ctx;
    Arena *arena;
    VEC(const Value *) data, parameters; /* arguments and constants */
    bool keeps_last; /* of the old numbers, in a smaller tensor; and otherwise the first */
    Mutations list;
} Mutator;

static Mutator mutator_start(const Case *c, Arena *arena)
{
    Mutator m = {c, c->module->ctx, .arena = arena};
    for (int i = 0; i < c->body->arg_count; i++)
        VEC_PUSH(arena, &m.data, &c->body->args[i]);
    FOR_OPS(op, c->body) {
        if (op_is(op, BUILTIN_CONSTANT) && value_elem(op_result(op)) == ELEM_I64)
            VEC_PUSH(arena, &m.parameters, op_result(op));
        else if (op_is(op, BUILTIN_CONSTANT))
            VEC_PUSH(arena, &m.data, op_result(op));
    }
    return m;
}

/* It stays where it is only until the next one is added. */
static Mutation *PRINTF_LIKE(2) add(Mutator *m, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    Mutation mutation = {arena_vprintf(m->arena, format, arguments), .tensors.arena = m->arena};
    va_end(arguments);
    VEC_PUSH(m->arena, &m->list, mutation);
    return &m->list.at[m->list.count - 1];
}

static void drop_last_if_idle(Mutator *m)
{
    m->list.count -= !m->list.at[m->list.count - 1].tensors.count;
}

static const char *name_of(const Value *value)
{
    return value->name ? value->name : "a constant";
}

/* Tensors */

/* Gives the element at `position` from what it would have been. */
typedef double Change(double x, int64_t position, int turn);

static const Type *tensor_type(const Mutator *m, const Value *value)
{
    return case_tensor(m->c, value)->type;
}

static void put_tensor(Mutator *m, Mutation *mutation, const Value *value, const Type *type,
                       Change *change, int turn)
{
    const Attr *old = case_tensor(m->c, value);
    int64_t count = shape_count(m->ctx, type->shape)->number;
    int64_t period = shape_count(m->ctx, old->type->shape)->number;
    if (count > MOST_ELEMENTS || old->blob->depth || (type == old->type && !change))
        return;
    int64_t first = m->keeps_last && count < period ? period - count : 0;
    Arena scratch = {0};
    char *bytes = ARENA_NEW(&scratch, char, count *elem_size(type->elem));
    for (int64_t i = 0; i < count; i++) {
        Scalar x = {.f = (double)(i % 4) - 1.5}; /* if there are no old numbers */
        if (period)
            x = scalar_cast(old->type->elem, attr_tensor_element(old, (first + i) % period),
                            ELEM_F64);
        x.f = change ? change(x.f, i, turn) : x.f;
        scalar_store(type->elem, bytes + i * elem_size(type->elem),
                     scalar_cast(ELEM_F64, x, type->elem));
    }
    const Attr *new = attr_tensor_copy(m->ctx, type, bytes);
    if (new != old)
        map_put(&mutation->tensors, value, new);
    arena_release(&scratch);
}

static void put_shape(Mutator *m, Mutation *mutation, const Value *value, Shape shape)
{
    put_tensor(m, mutation, value, type_tensor(m->ctx, value_elem(value), shape), NULL, 0);
}

/* Numbers */

static double jitter(double x, int64_t position, int turn)
{
    uint64_t random = hash_mix(hash_mix((uint64_t)position, (uint64_t)turn), 0) >> 11;
    return x * (0.5 + (double)random * 0x1p-54);
}

static double multiply(double x, int64_t position, int factor)
{
    (void)position;
    return x * factor;
}

static double to_digits(double x, int64_t position, int scale)
{
    (void)position;
    return round(x * scale) / scale + (x == 0 ? x : 0);
}

static const struct {
    const char *name;
    double number;
} specials[] = {{"NaN", NAN}, {"infinity", INFINITY}, {"-infinity", -INFINITY}, {"-0", -0.0}};

static double with_special(double x, int64_t position, int turn)
{
    return position ? x : specials[turn].number;
}

/* Of the floats, but for those that fill a constant, which a pattern may name. */
static void change_floats(Mutator *m, Mutation *mutation, Change *change, int turn)
{
    for (int i = 0; i < m->data.count; i++) {
        const Value *x = m->data.at[i];
        if (elem_is_float(value_elem(x)) && !(x->op && case_tensor(m->c, x)->splat))
            put_tensor(m, mutation, x, tensor_type(m, x), change,
                       change == jitter ? turn + i : turn);
    }
    drop_last_if_idle(m);
}

static void vary_input(Mutator *m, const Value *x, bool is_finite)
{
    const Type *type = tensor_type(m, x);
    bool is_float = elem_is_float(type->elem);
    /* The last takes a wide integer past what f32, or i32, holds. */
    const int factors[] = {-1, is_float ? 8 : 1001,
                           elem_size(type->elem) == 4 ? (1 << 24) + 1 : INT32_MAX};
    int count = type->elem == ELEM_BOOL ? 0 : is_float || elem_size(type->elem) < 4 ? 2 : 3;
    for (int i = 0; i < count; i++)
        put_tensor(m, add(m, "with %s times %d", name_of(x), factors[i]), x, type, multiply,
                   factors[i]);
    for (int i = 0; i < COUNT_OF(specials) && is_float; i++)
        if (!is_finite || isfinite(specials[i].number))
            put_tensor(m, add(m, "with %s in %s", specials[i].name, name_of(x)), x, type,
                       with_special, i);
}

static double to_one(double x, int64_t position, int turn)
{
    (void)position;
    (void)turn;
    return x != 0;
}

/* Random numbers are never equal, so they do not tell < from <=. */
static void tie_inputs(Mutator *m)
{
    Mutation *mutation = add(m, "with equal numbers in the inputs");
    for (const Value *x = m->c->body->args; x < m->c->body->args + m->c->body->arg_count; x++)
        put_tensor(m, mutation, x, tensor_type(m, x), to_one, 0);
    drop_last_if_idle(m);
}

/* Shapes */

typedef VEC(int64_t) SizeList;

/* Those above 1, the greatest first. */
static SizeList sizes_of(Mutator *m)
{
    SizeList sizes = {0};
    for (int64_t limit = INT64_MAX;;) {
        int64_t next = 1;
        for (int i = 0; i < m->data.count; i++) {
            Shape shape = tensor_type(m, m->data.at[i])->shape;
            for (int d = 0; d < shape.rank; d++)
                next = shape.at[d]->number > next && shape.at[d]->number < limit
                           ? shape.at[d]->number
                           : next;
        }
        if (next == 1)
            return sizes;
        VEC_PUSH(m->arena, &sizes, limit = next);
    }
}

/* A size of 0 stands for all above 1. */
static void resize(Mutator *m, Mutation *mutation, int64_t from, int64_t to)
{
    for (int i = 0; i < m->data.count; i++) {
        Shape shape = tensor_type(m, m->data.at[i])->shape;
        for (int d = 0; d < shape.rank; d++)
            if (from ? shape.at[d]->number == from : shape.at[d]->number > 1)
                shape.at[d] = dim_const(m->ctx, to);
        put_shape(m, mutation, m->data.at[i], shape);
    }
}

static void vary_sizes(Mutator *m)
{
    SizeList sizes = sizes_of(m);
    for (int i = 0; i < sizes.count; i++) {
        int64_t size = sizes.at[i];
        resize(m, add(m, "with 1 for the size %" PRId64, size), size, 1);
        add(m, "with a symbol for the size %" PRId64, size)->symbolic_size = size;
        Mutation *both = add(m, "with a symbol for the size %" PRId64 ", which is then 1", size);
        both->symbolic_size = size;
        resize(m, both, size, 1);
    }
}

/* Equal sizes let a rule through that only the type of its replacement had held back. */
static void equalize(Mutator *m)
{
    SizeList sizes = sizes_of(m);
    for (int i = 0; i < 2 && sizes.count > 1; i++) {
        int64_t size = sizes.at[sizes.count - 1 - i];
        resize(m, add(m, "with %" PRId64 " for every size", size), 0, size);
    }
}

static void add_shape(Mutator *m, const Value *x, Shape shape)
{
    put_shape(m, add(m, "with the shape %s for %s", shape_string(m->ctx, shape), name_of(x)), x,
              shape);
    drop_last_if_idle(m);
}

static void narrow(Mutator *m, const Value *x)
{
    Shape shape = tensor_type(m, x)->shape;
    if (shape.rank)
        add_shape(m, x, shape_slice(shape, 1, shape.rank));
    for (int d = 0; d < shape.rank; d++) {
        Shape narrower = shape;
        narrower.at[d] = dim_const(m->ctx, 1);
        add_shape(m, x, narrower);
    }
}

/* To the result's sizes, and beyond its rank. */
static void widen(Mutator *m, const Value *x)
{
    Shape shape = tensor_type(m, x)->shape, result = value_shape(region_result(m->c->body));
    for (int d = 0; d < result.rank; d++)
        result.at[d] = dim_is_const(result.at[d]) ? result.at[d] : dim_const(m->ctx, 2);
    for (int d = 1; d <= shape.rank; d++) {
        Shape wider = shape;
        if (dim_is(shape.at[shape.rank - d], 1))
            wider.at[shape.rank - d] =
                d <= result.rank ? result.at[result.rank - d] : dim_const(m->ctx, 2);
        add_shape(m, x, wider);
    }
    if (shape.rank < result.rank) {
        add_shape(m, x, result);
        add_shape(m, x, shape_slice(result, result.rank - shape.rank - 1, result.rank));
    }
    if (shape.rank >= result.rank && shape.rank < MAX_RANK) {
        Shape stacked = SHAPE(dim_const(m->ctx, 2));
        for (int d = 0; d < shape.rank; d++)
            shape_append(&stacked, shape.at[d]);
        add_shape(m, x, stacked);
    }
}

/* Types */

static void retype(Mutator *m, Elem from, Elem to)
{
    Mutation *mutation = add(m, "with %s for %s", elem_name(to), elem_name(from));
    mutation->old_elem = from;
    mutation->new_elem = to;
    for (int i = 0; i < m->data.count; i++) {
        const Value *x = m->data.at[i];
        bool spreads = !elem_is_float(to) && !(x->op && case_tensor(m->c, x)->splat);
        if (value_elem(x) == from)
            put_tensor(m, mutation, x, type_tensor(m->ctx, to, tensor_type(m, x)->shape), multiply,
                       spreads && elem_is_float(from) ? 10 : 1);
    }
    drop_last_if_idle(m);
}

static void vary_types(Mutator *m)
{
    static const Elem pairs[][2] = {
        {ELEM_F32, ELEM_F16}, {ELEM_F32, ELEM_F64}, {ELEM_F32, ELEM_I32}, {ELEM_F16, ELEM_F32},
        {ELEM_F64, ELEM_F32}, {ELEM_I32, ELEM_F32}, {ELEM_I32, ELEM_I8},  {ELEM_I32, ELEM_U8},
        {ELEM_I8, ELEM_U8},   {ELEM_U8, ELEM_I8}};
    for (int i = 0; i < COUNT_OF(pairs); i++)
        retype(m, pairs[i][0], pairs[i][1]);
}

/* Attributes, and the constants that are like them */

typedef VEC(const Attr *) Choices;

static void offer_lists(Mutator *m, Ints old, Choices *choices)
{
    for (int turn = 0; turn < 4 && old.count && old.count <= LONGEST_VARIED; turn++) {
        int64_t new[LONGEST_VARIED];
        for (int i = 0; i < old.count; i++)
            new[i] = old.at[turn == 0 ? old.count - 1 - i : i];
        int64_t *changed = &new[turn == 1 ? 0 : old.count - 1];
        if (turn && *changed > INT64_MIN && *changed < INT64_MAX)
            *changed += turn == 3 ? -1 : 1;
        VEC_PUSH(m->arena, choices, attr_ints(m->ctx, (Ints){old.count, new}));
    }
}

/* For one that is absent: of the lengths that strides and pads have, and of a single axis. */
static void guess_lists(Mutator *m, const Op *op, Choices *choices)
{
    int spatial = op_operand(op, 0) ? value_rank(op_operand(op, 0)) - 2 : 0;
    const int guesses[][2] = {{spatial, 2}, {2 * spatial, 1}, {1, 0}};
    for (int g = 0; g < COUNT_OF(guesses); g++) {
        int64_t items[LONGEST_VARIED];
        for (int i = 0; i < guesses[g][0]; i++)
            items[i] = guesses[g][1];
        if (guesses[g][0] > 0)
            VEC_PUSH(m->arena, choices, attr_ints(m->ctx, (Ints){guesses[g][0], items}));
    }
}

static void offer_strings(Mutator *m, const Expr *body, Choices *choices)
{
    if (body->kind == EXPR_STRING && is_identifier(body->name))
        VEC_PUSH(m->arena, choices, attr_string(m->ctx, body->name));
    for (int i = 0; i < body->count; i++)
        offer_strings(m, &body->at[i], choices);
}

/* Those that definitions in C compare with. Inference refuses one that is another operator's. */
static void offer_keywords(Mutator *m, const char *name, Choices *choices)
{
    static const char *const keywords[][9] = {
        {"mode", "constant", "reflect", "edge", "wrap", "nearest", "linear", "DCR", "CRD"},
        {"auto_pad", "SAME_UPPER", "SAME_LOWER", "VALID"},
        {"coordinate_transformation_mode", "asymmetric", "align_corners", "half_pixel"},
        {"nearest_mode", "floor", "ceil"},
        {"reduction", "none", "add", "mul", "max", "sum", "mean"},
        {"approximate", "none", "tanh"},
        {"direction", "LEFT", "RIGHT"},
    };
    for (int i = 0; i < COUNT_OF(keywords); i++)
        for (int k = 1; k < COUNT_OF(keywords[i]) && keywords[i][k]; k++)
            if (!strcmp(keywords[i][0], name))
                VEC_PUSH(m->arena, choices, attr_string(m->ctx, keywords[i][k]));
}

static Choices other_values(Mutator *m, const Op *op, const AttrDef *def)
{
    static const Elem elems[] = {ELEM_F16, ELEM_F32, ELEM_F64, ELEM_I8, ELEM_I32, ELEM_BOOL};
    const Attr *old = op_attr(op, def->name);
    Choices choices = {0};
    if (def->form == FORM_INT || def->form == FORM_AXIS) {
        int64_t n = old ? old->number.i : 0;
        VEC_PUSH(m->arena, &choices, attr_int(m->ctx, n < INT64_MAX ? n + 1 : 1));
        VEC_PUSH(m->arena, &choices, attr_int(m->ctx, n > 0 ? n - 1 : 0));
    } else if (def->form == FORM_FLOAT) {
        double x = old ? datum_number(datum_attr(old)) : 0;
        VEC_PUSH(m->arena, &choices, attr_float(m->ctx, (float)(1.5 * x + 0.25)));
    } else if (def->form == FORM_STRING) {
        offer_keywords(m, def->name, &choices);
        if (!choices.count && op->def->body)
            offer_strings(m, op->def->body->expr, &choices);
    } else if (def->form == FORM_INTS || def->form == FORM_AXES) {
        offer_lists(m, attr_as_ints(old), &choices);
        if (!old)
            guess_lists(m, op, &choices);
    }
    for (int i = 0; def->form == FORM_ELEM && i < COUNT_OF(elems); i++)
        VEC_PUSH(m->arena, &choices, attr_int(m->ctx, elems[i]));
    return choices;
}

static void vary_attributes(Mutator *m, const Op *op)
{
    for (int a = 0; a < op->def->attr_count; a++) {
        const AttrDef *def = &op->def->attrs[a];
        Choices choices = other_values(m, op, def);
        for (int i = 0; i < choices.count; i++) {
            if (choices.at[i] == op_attr(op, def->name))
                continue;
            Mutation *mutation = add(m, "with another `%s` on %s", def->name, op->def->name);
            mutation->op = op;
            mutation->attribute = (NamedAttr){def->name, choices.at[i]};
        }
    }
}

static void vary_parameter(Mutator *m, const Value *x)
{
    const Attr *old = value_constant(x);
    int64_t count = shape_count(m->ctx, old->type->shape)->number, items[LONGEST_VARIED];
    if (count > LONGEST_VARIED || old->blob->depth)
        return;
    for (int i = 0; i < count; i++)
        items[i] = attr_tensor_element(old, i).i;
    Choices choices = {0};
    offer_lists(m, (Ints){(int)count, items}, &choices);
    for (int i = 0; i < choices.count; i++)
        map_put(&add(m, "with other numbers in %s", name_of(x))->tensors, x,
                attr_tensor_copy(m->ctx, old->type, choices.at[i]->ints));
}

static void vary_scalar(Mutator *m, const Value *x)
{
    const int factors[] = {-1, 0, 3};
    for (int i = 0; i < COUNT_OF(factors); i++) {
        put_tensor(m, add(m, "with %s times %d", name_of(x), factors[i]), x, x->type, multiply,
                   factors[i]);
        drop_last_if_idle(m);
    }
}

Mutations mutations_of(const Case *c, bool any_numbers, Arena *arena)
{
    Mutator m = mutator_start(c, arena);
    FOR_OPS(op, c->body)
        if (op->def->dialect[0])
            vary_attributes(&m, op);
    for (int i = 0; i < m.parameters.count; i++)
        vary_parameter(&m, m.parameters.at[i]);
    for (int i = 0; i < m.data.count; i++) {
        narrow(&m, m.data.at[i]);
        widen(&m, m.data.at[i]);
        if (m.data.at[i]->op && case_tensor(c, m.data.at[i])->splat)
            vary_scalar(&m, m.data.at[i]);
    }
    vary_sizes(&m);
    equalize(&m);
    for (int turn = 0; turn < 3; turn++)
        change_floats(&m, add(&m, "with other numbers"), jitter, 100 * turn);
    for (int i = 0; any_numbers && i < c->body->arg_count; i++)
        vary_input(&m, &c->body->args[i], c->finite >> i & 1);
    if (any_numbers)
        tie_inputs(&m);
    vary_types(&m);
    add(&m, "with a second user of each value")->returns_all = true;
    return m.list;
}

Mutations equalizations_of(const Case *c, Arena *arena)
{
    Mutator m = mutator_start(c, arena);
    equalize(&m);
    return m.list;
}

Mutations simplifications_of(const Case *c, Arena *arena)
{
    Mutator m = mutator_start(c, arena);
    SizeList sizes = sizes_of(&m);
    for (int turn = 0; turn < 2; turn++) {
        m.keeps_last = turn;
        for (int i = 0; i < sizes.count; i++) {
            resize(&m, add(&m, "smaller"), sizes.at[i], 1);
            resize(&m, add(&m, "smaller"), sizes.at[i], (sizes.at[i] + 1) / 2);
            resize(&m, add(&m, "smaller"), sizes.at[i], sizes.at[i] - 1);
        }
        for (int i = 0; i < m.data.count; i++)
            narrow(&m, m.data.at[i]);
    }
    change_floats(&m, add(&m, "whole numbers"), to_digits, 1);
    change_floats(&m, add(&m, "eighths"), to_digits, 8);
    return m.list;
}
