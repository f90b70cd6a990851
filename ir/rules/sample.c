/* Runs a pattern backwards: where the matcher would look for an operation, this builds one. The
 * random numbers are a fixed sequence, so a check always gives the same verdict. */
#include "ir/rules/sample.h"

#include <math.h>

enum { MOST_ELEMENTS = 1 << 16, LONGEST_LIST = 2, PERMUTATIONS_TRIED = 4 };

typedef enum Wish {
    WISH_CONSTANT = 1,
    WISH_POSITIVE = 2,
    WISH_NUMBER = 4,
    WISH_ZERO = 8,
    WISH_FINITE = 16,
} Wish;

static int choose(Sampler *s, const Expr *among, int count)
{
    if (s->choice_count == s->choices.count)
        VEC_PUSH(s->arena, &s->choices, (Choice){0});
    Choice *choice = &s->choices.at[s->choice_count++];
    choice->among = among;
    choice->count = count;
    return choice->taken % count;
}

bool sampler_advance(Sampler *s)
{
    for (s->choices.count = s->choice_count; s->choices.count; s->choices.count--) {
        Choice *last = &s->choices.at[s->choices.count - 1];
        if (++last->taken < last->count)
            return true;
    }
    return false;
}

static int random_below(Sampler *s, int limit)
{
    return (int)((hash_mix(hash_mix(0, s->random++), 0) >> 16) % (uint64_t)limit);
}

static Scalar random_element(Sampler *s, Elem elem, bool positive)
{
    double x = random_below(s, 40001) / 10000.0 - 2;
    if (elem == ELEM_BOOL)
        return (Scalar){.i = x > -1};
    if (positive || elem_in(elem, ELEMS_UNSIGNED))
        x = fabs(x) + 0.25;
    return scalar_cast(ELEM_F64, (Scalar){.f = elem_is_float(elem) ? x : x * 50}, elem);
}

/* Samples */

static Datum make_sample(Sampler *s, const Expr *sample, unsigned wishes);

/* NULL unless `sample` is such as `f32[2, any]`. */
static const Type *sample_type(Sampler *s, const Expr *sample, int64_t *count)
{
    Context *ctx = s->in->ctx;
    if (sample->at->kind != EXPR_INT || !elem_in(sample->at->number.i, ELEMS_ANY) ||
        sample->count - 1 > MAX_RANK)
        return NULL;
    Shape shape = {0};
    *count = 1;
    for (int i = 1; i < sample->count; i++) {
        Datum size = make_sample(s, &sample->at[i], 0);
        if (!datum_is(size, ATTR_INT) || (uint64_t)size.attr->number.i > MOST_ELEMENTS ||
            (*count *= size.attr->number.i) > MOST_ELEMENTS)
            return NULL;
        shape_append(&shape, size.attr->dim);
    }
    return type_tensor(ctx, (Elem)sample->at->number.i, shape);
}

static Datum make_tensor(Sampler *s, const Expr *sample, unsigned wishes)
{
    int64_t count;
    const Type *type = sample_type(s, sample, &count);
    if (!type || s->input_count == MOST_INPUTS)
        return interpret_fail(s->in, "a sample must be a small tensor, such as f32[2, 3]");
    int size = elem_size(type->elem);
    char *bytes = ARENA_NEW(s->in->scratch, char, count *size);
    for (int64_t i = 0; i < count && !(wishes & WISH_ZERO); i++)
        scalar_store(type->elem, bytes + i * size,
                     random_element(s, type->elem, wishes & WISH_POSITIVE));
    const Attr *tensor = attr_tensor_copy(s->in->ctx, type, bytes);
    if (wishes & WISH_CONSTANT)
        return datum_value(build_constant(s->in->b, tensor));
    Value *input = &s->in->b->region->args[s->input_count];
    input->type = type;
    s->finite |= (uint32_t)!!(wishes & WISH_FINITE) << s->input_count;
    s->inputs[s->input_count++] = tensor;
    return datum_value(input);
}

static Datum make_positive(Sampler *s, const Expr *call, unsigned wishes)
{
    return make_sample(s, call->at, wishes | WISH_POSITIVE);
}

static Datum make_finite(Sampler *s, const Expr *call, unsigned wishes)
{
    return make_sample(s, call->at, wishes | WISH_FINITE);
}

static Datum make_zeros(Sampler *s, const Expr *call, unsigned wishes)
{
    return make_sample(s, call->at, wishes | WISH_ZERO);
}

static Datum make_permutation(Sampler *s, const Expr *call, unsigned wishes)
{
    Datum length = make_sample(s, call->at, wishes);
    if (!datum_is(length, ATTR_INT) || (uint64_t)length.attr->number.i > MAX_RANK)
        return interpret_fail(s->in, "permutation takes a rank");
    choose(s, call, PERMUTATIONS_TRIED);
    int64_t order[MAX_RANK] = {0};
    int count = (int)length.attr->number.i;
    for (int i = 0; i < count; i++) {
        int j = random_below(s, i + 1);
        order[i] = order[j];
        order[j] = i;
    }
    return datum_attr(attr_ints(s->in->ctx, (Ints){count, order}));
}

static Datum make_list(Sampler *s, const Expr *call, unsigned wishes)
{
    Data items = {0};
    for (int count = choose(s, call, LONGEST_LIST + 1); count; count--) {
        Datum item = make_sample(s, call->at, wishes);
        VEC_PUSH(s->in->scratch, &items, item);
    }
    return datum_list(s->in, items);
}

static Datum make_attributes(Sampler *s, const Expr *call, unsigned wishes)
{
    const Attr *dict = attr_dict(s->in->ctx, NO_ATTRS);
    for (int i = 0; i < call->count; i++) {
        const Expr *entry = &call->at[i];
        Datum datum =
            entry->kind == EXPR_ATTRIBUTE ? make_sample(s, entry->at, wishes) : datum_attr(NULL);
        if (datum.kind != DATUM_ATTR)
            return interpret_fail(s->in, "attributes takes 'name = value'");
        dict = attr_with(s->in->ctx, dict, entry->name, datum.attr);
    }
    return datum_attr(dict);
}

typedef Datum Maker(Sampler *s, const Expr *call, unsigned wishes);

static const struct {
    const char *name;
    Maker *make;
} makers[] = {
    {"attributes", make_attributes},   {"finite", make_finite},     {"list", make_list},
    {"permutation", make_permutation}, {"positive", make_positive}, {"zeros", make_zeros},
};

static Maker *find_maker(const Expr *call)
{
    for (int i = 0; i < COUNT_OF(makers); i++)
        if (!strcmp(call->name, makers[i].name))
            return call->count == 1 || makers[i].make == make_attributes ? makers[i].make : NULL;
    return NULL;
}

bool is_sample_maker(const Expr *call)
{
    return find_maker(call) != NULL;
}

static Datum make_sample(Sampler *s, const Expr *sample, unsigned wishes)
{
    switch (sample->kind) {
    case EXPR_ANYTHING: return datum_attr(attr_int(s->in->ctx, 1 + random_below(s, 4)));
    case EXPR_ALTERNATIVES:
        return make_sample(s, &sample->at[choose(s, sample, sample->count)], wishes);
    case EXPR_INDEX: return make_tensor(s, sample, wishes);
    case EXPR_CALL: return find_maker(sample)(s, sample, wishes);
    default: return interpret(s->in, sample);
    }
}

/* Patterns */

static const Expr *find_sample(const Sampler *s, const char *name)
{
    for (int i = 0; i < s->line->count; i++)
        if (!strcmp(s->line->at[i].name, name))
            return s->line->at[i].at;
    return NULL;
}

static Datum new_variable(Sampler *s, const Expr *variable, unsigned wishes)
{
    const Expr *sample = find_sample(s, variable->name);
    if (sample)
        return make_sample(s, sample, wishes);
    if (variable->kind == EXPR_REST)
        return datum_attr(NULL);
    if (wishes & WISH_NUMBER)
        return datum_attr(attr_float(s->in->ctx, 0.3 + random_below(s, 7) / 4.0));
    s->missing = variable->name;
    return interpret_fail(s->in, "'%s' has no sample", variable->name);
}

static Datum instantiate(Sampler *s, const Expr *pattern, unsigned wishes);

static Datum instantiate_named(Sampler *s, const Expr *pattern, unsigned wishes)
{
    Datum *slot = &s->in->slots[pattern->id];
    if (slot->kind == DATUM_UNBOUND)
        *slot = pattern->kind == EXPR_BIND && pattern->at->kind != EXPR_ANYTHING
                    ? instantiate(s, pattern->at, wishes)
                    : new_variable(s, pattern, wishes);
    if (slot->kind == DATUM_VALUE && !slot->value->name)
        slot->value->name = pattern->name;
    return *slot;
}

static Datum instantiate_call(Sampler *s, const Expr *call, int result)
{
    Interpreter *in = s->in;
    Arguments arguments = {0};
    for (int i = 0; i < call->count; i++) {
        const Expr *argument = &call->at[i];
        Datum datum = instantiate(s, argument_content(argument), 0);
        if (!arguments_add(in, &arguments, argument, datum))
            return datum_failed();
    }
    if (call->kind == EXPR_LIST)
        return datum_list(in, arguments.positional);
    const OpDef *def = registry_op(in->ctx, call->id);
    if (call->kind == EXPR_PRODUCT)
        return construct_fold(in, def, arguments.positional);
    NamedAttrs attrs = {arguments.named.count, arguments.named.at};
    return construct_op(in, def, arguments.positional, attrs, result);
}

static Datum instantiate(Sampler *s, const Expr *pattern, unsigned wishes)
{
    switch (pattern->kind) {
    case EXPR_ANYTHING: return datum_attr(NULL);
    case EXPR_VARIABLE:
    case EXPR_REST:
    case EXPR_BIND: return instantiate_named(s, pattern, wishes);
    case EXPR_OPTIONAL:
        return choose(s, pattern, 2) ? datum_attr(NULL) : instantiate(s, pattern->at, wishes);
    case EXPR_ALTERNATIVES:
        return instantiate(s, &pattern->at[choose(s, pattern, pattern->count)], wishes);
    case EXPR_CONST: return instantiate(s, pattern->at, WISH_CONSTANT);
    case EXPR_SCALAR: return instantiate(s, pattern->at, WISH_CONSTANT | WISH_NUMBER);
    case EXPR_WITH:
    case EXPR_GUARDED:
    case EXPR_ONCE: return instantiate(s, pattern->at, wishes);
    case EXPR_ABOUT: return interpret(s->in, pattern->at);
    case EXPR_LIST:
    case EXPR_PRODUCT:
    case EXPR_OP: return instantiate_call(s, pattern, 0);
    case EXPR_RESULT: return instantiate_call(s, pattern->at, pattern->id);
    default: return interpret(s->in, pattern);
    }
}

Datum sampler_build(Sampler *s, Interpreter *in, const Expr *pattern)
{
    s->in = in;
    s->input_count = 0;
    s->finite = 0;
    s->choice_count = 0;
    return instantiate(s, pattern, 0);
}
