/* The functions that expressions can call. They are pure, and they are all the C that a rule can
 * reach. */
#include "ir/rules/interpret.h"

#include <math.h>

enum { LONGEST_RANGE = 1 << 16 };

static Datum integer(Interpreter *in, int64_t value)
{
    return datum_attr(attr_int(in->ctx, value));
}

static Datum real(Interpreter *in, double value)
{
    return datum_attr(attr_float(in->ctx, value));
}

static int64_t as_int(Datum datum)
{
    return datum.attr->number.i;
}

/* Tensors */

static Datum rank(Interpreter *in, const Datum *x)
{
    return integer(in, value_rank(x->value));
}

static Datum shape(Interpreter *in, const Datum *x)
{
    return datum_attr(attr_dims(in->ctx, value_shape(x->value)));
}

static Datum elem(Interpreter *in, const Datum *x)
{
    return integer(in, value_elem(x->value));
}

static Datum is_float(Interpreter *in, const Datum *x)
{
    return integer(in, elem_is_float(value_elem(x->value)));
}

static Datum bits(Interpreter *in, const Datum *x)
{
    return integer(in, elem_bits(value_elem(x->value)));
}

static Datum wide_float(Interpreter *in, const Datum *x)
{
    Elem type = value_elem(x->value);
    return integer(in, elem_is_float(type) && type != ELEM_F64 ? ELEM_F32 : ELEM_F64);
}

static Datum may_be_empty(Interpreter *in, const Datum *x)
{
    Shape sizes = value_shape(x->value);
    bool empty = false;
    for (int d = 0; d < sizes.rank; d++)
        empty |= sizes.at[d]->low < 1;
    return integer(in, empty);
}

static Datum uses(Interpreter *in, const Datum *x)
{
    int64_t count = 0;
    FOR_USES(use, x->value)
        count++;
    return integer(in, count);
}

bool shape_broadcasts_to(Shape from, Shape to)
{
    int offset = to.rank - from.rank;
    for (int d = 0; d < from.rank && offset >= 0; d++)
        if (!dim_is(from.at[d], 1) && !dim_provably_equal(from.at[d], to.at[offset + d]))
            return false;
    return offset >= 0;
}

static Datum broadcasts_to(Interpreter *in, const Datum *x)
{
    return integer(in, x[0].kind == DATUM_ABSENT ||
                           shape_broadcasts_to(value_shape(x[0].value), value_shape(x[1].value)));
}

/* Whether three stacks of matrices have the same axes before their last two. */
static Datum same_batch(Interpreter *in, const Datum *x)
{
    Shape first = value_shape(x[0].value);
    bool same = true;
    for (int i = 1; i < 3; i++) {
        Shape other = value_shape(x[i].value);
        same &= other.rank == first.rank;
        for (int d = 0; same && d < first.rank - 2; d++)
            same = dim_provably_equal(first.at[d], other.at[d]);
    }
    return integer(in, same);
}

/* Whether a tensor that is broadcast with one of rank `x[2]` varies only along the axis `x[1]`. */
static Datum only_along(Interpreter *in, const Datum *x)
{
    Shape sizes = value_shape(x[0].value);
    int64_t rank = as_int(x[2]);
    bool holds = sizes.rank <= rank;
    for (int d = 0; d < sizes.rank && holds; d++)
        holds = dim_is(sizes.at[d], 1) || rank - (sizes.rank - d) == as_int(x[1]);
    return integer(in, holds);
}

/* The items of a small constant tensor, in row-major order. */
static Datum elements(Interpreter *in, const Datum *x)
{
    const Attr *tensor = value_constant(x->value);
    if (!tensor || tensor->blob->depth ||
        type_bytes(in->ctx, tensor->type)->number > SMALL_TENSOR_BYTES)
        return interpret_fail(in, "a small constant was wanted");
    Data items = {0};
    int64_t count = shape_count(in->ctx, tensor->type->shape)->number;
    for (int64_t i = 0; i < count; i++) {
        const Attr *item = attr_scalar(in->ctx, tensor->type->elem, attr_tensor_element(tensor, i));
        VEC_PUSH(in->scratch, &items, datum_attr(item));
    }
    return datum_list(in, items);
}

static Datum is_finite(Interpreter *in, const Datum *x)
{
    const Attr *tensor = value_constant(x->value);
    const char *bytes = tensor ? blob_acquire(tensor->blob) : NULL;
    if (!bytes)
        return interpret_fail(in, "a constant was wanted");
    Elem type = tensor->type->elem;
    bool finite = true;
    for (size_t at = 0; elem_is_float(type) && at < tensor->blob->size; at += elem_size(type))
        finite = finite && isfinite(scalar_load(type, bytes + at).f);
    blob_release(tensor->blob);
    return integer(in, finite);
}

/* Whether the second half of a constant's last axis repeats the first. */
static Datum has_equal_halves(Interpreter *in, const Datum *x)
{
    const Attr *tensor = value_constant(x->value);
    Shape sizes = value_shape(x->value);
    const char *bytes = tensor && sizes.rank ? blob_acquire(tensor->blob) : NULL;
    if (!bytes)
        return interpret_fail(in, "a constant with an axis was wanted");
    int64_t width = sizes.at[sizes.rank - 1]->number;
    size_t half = (size_t)(width / 2 * elem_size(tensor->type->elem));
    bool equal = half && width % 2 == 0;
    for (size_t at = 0; equal && !tensor->splat && at < tensor->blob->size; at += 2 * half)
        equal = !memcmp(bytes + at, bytes + at + half, half);
    blob_release(tensor->blob);
    return integer(in, equal);
}

/* Element types */

/* The binary digits of a value, without its sign. */
static int digits(Elem type)
{
    switch (type) {
    case ELEM_BOOL: return 1;
    case ELEM_BF16: return 8;
    case ELEM_F16: return 11;
    case ELEM_F32: return 24;
    case ELEM_F64: return 53;
    default: return 8 * elem_size(type) - elem_in(type, ELEMS_SIGNED);
    }
}

/* The greatest number below 1 in a float's type. */
static Datum almost_one(Interpreter *in, const Datum *x)
{
    return real(in, 1 - ldexp(1, -digits(value_elem(x->value))));
}

/* Whether every number of the first type is one of the second. */
static Datum lossless(Interpreter *in, const Datum *x)
{
    if (!elem_in(as_int(x[0]), ELEMS_ANY) || !elem_in(as_int(x[1]), ELEMS_ANY))
        return interpret_fail(in, "element types were wanted");
    Elem from = (Elem)as_int(x[0]), to = (Elem)as_int(x[1]);
    /* Casts of narrow types saturate or wrap in ways of their own, so they are never joined. */
    if (elem_in(from, ELEMS_NARROW) || elem_in(to, ELEMS_NARROW))
        return integer(in, false);
    if (elem_is_float(from))
        return integer(in, from == to || (elem_is_float(to) && elem_size(from) < elem_size(to)));
    bool keeps_sign = !elem_in(from, ELEMS_SIGNED) || elem_in(to, ELEMS_SIGNED | ELEMS_FLOAT);
    return integer(in, keeps_sign && digits(from) <= digits(to));
}

/* Numbers */

static Datum to_float(Interpreter *in, const Datum *x)
{
    return real(in, datum_number(*x));
}

static Datum square_root(Interpreter *in, const Datum *x)
{
    return real(in, sqrt(datum_number(*x)));
}

static Datum magnitude(Interpreter *in, const Datum *x)
{
    return datum_number(*x) < 0 ? apply_operator(in, OPERATOR_NEG, *x, *x) : *x;
}

static Datum is_fixed(Interpreter *in, const Datum *x)
{
    return integer(in, datum_is_number(*x));
}

static Datum greater(Interpreter *in, const Datum *x)
{
    if (!datum_is_dim(x[0]) || !datum_is_dim(x[1]))
        return interpret_fail(in, "sizes were wanted");
    return datum_attr(attr_dim(dim_max(x[0].attr->dim, x[1].attr->dim)));
}

/* Lists */

static Datum range(Interpreter *in, const Datum *x)
{
    Data items = {0};
    for (int64_t i = as_int(x[0]); i < as_int(x[1]); i++) {
        if (items.count == LONGEST_RANGE)
            return interpret_fail(in, "a range has over %d items", LONGEST_RANGE);
        VEC_PUSH(in->scratch, &items, integer(in, i));
    }
    return datum_list(in, items);
}

static Datum range_from_zero(Interpreter *in, const Datum *x)
{
    return range(in, (Datum[]){integer(in, 0), *x});
}

static Data items_of(Interpreter *in, Datum list)
{
    Data items = {0};
    datum_items(in, list, &items);
    return items;
}

static Datum length(Interpreter *in, const Datum *x)
{
    return integer(in, items_of(in, *x).count);
}

static Datum contains(Interpreter *in, const Datum *x)
{
    Data items = items_of(in, x[0]);
    for (int i = 0; i < items.count; i++)
        if (datum_equal(items.at[i], x[1]))
            return integer(in, true);
    return integer(in, false);
}

static Datum all(Interpreter *in, const Datum *x)
{
    return integer(in, !as_int(contains(in, (Datum[]){*x, integer(in, 0)})));
}

static Datum sorted(Interpreter *in, const Datum *x)
{
    Data items = items_of(in, *x);
    for (int i = 0; i < items.count; i++) {
        if (!datum_is(items.at[i], ATTR_INT))
            return interpret_fail(in, "only integers can be sorted");
        Datum next = items.at[i];
        int place = i;
        for (; place && as_int(items.at[place - 1]) > as_int(next); place--)
            items.at[place] = items.at[place - 1];
        items.at[place] = next;
    }
    return datum_list(in, items);
}

/* Shapes */

static Datum inverse(Interpreter *in, const Datum *x)
{
    Datum in_order = sorted(in, x);
    if (!datum_equal(in_order, range_from_zero(in, (Datum[]){length(in, x)})))
        return interpret_fail(in, "only a permutation has an inverse");
    Data order = items_of(in, *x), places = items_of(in, *x);
    for (int i = 0; i < order.count; i++)
        places.at[as_int(order.at[i])] = integer(in, i);
    return datum_list(in, places);
}

/* For a reshape from `x[0]` to `x[1]` that only joins neighbouring axes, the list of old axes that
 * make up each new one. */
static Datum joined_axes(Interpreter *in, const Datum *x)
{
    Shape from = attr_as_shape(x[0].attr), to = attr_as_shape(x[1].attr);
    Data groups = {0};
    int next = 0;
    for (int d = 0; d < to.rank; d++) {
        int first = next;
        Dim size = dim_const(in->ctx, 1);
        bool takes_the_rest = d == to.rank - 1;
        while (next < from.rank && (takes_the_rest || !dim_provably_equal(size, to.at[d])))
            size = dim_mul(size, from.at[next++]);
        if (!dim_provably_equal(size, to.at[d]))
            return interpret_fail(in, "the reshape does more than join axes");
        VEC_PUSH(in->scratch, &groups, range(in, (Datum[]){integer(in, first), integer(in, next)}));
    }
    return datum_list(in, groups);
}

static Datum flatten(Interpreter *in, const Datum *x)
{
    Data lists = items_of(in, *x), items = {0};
    for (int i = 0; i < lists.count; i++)
        if (!datum_items(in, lists.at[i], &items))
            return datum_failed();
    return datum_list(in, items);
}

/* Operators */

/* The operator that gives `x[0]`, built again with the operand `x[1]` replaced by `x[2]`, or with
 * the attribute of that name set to it. So one rule serves a family of operators. */
static Datum changed(Interpreter *in, const Datum *x)
{
    const Op *op = x->value->op;
    bool is_operator = op && !strcmp(op->def->dialect, "graph") && !op->region_count;
    if (!is_operator || x[2].kind != (datum_is(x[1], ATTR_STRING) ? DATUM_ATTR : x[1].kind))
        return interpret_fail(in, "an operator, and one of its operands or attributes were wanted");
    Data operands = {0};
    for (int i = 0; i < op->operand_count; i++) {
        Datum old = datum_value(op_operand(op, i));
        VEC_PUSH(in->scratch, &operands, datum_equal(old, x[1]) ? x[2] : old);
    }
    const Attr *attrs = op->attrs;
    if (datum_is(x[1], ATTR_STRING))
        attrs = attr_with(in->ctx, attrs, x[1].attr->string, x[2].attr);
    return construct_op(in, op->def, operands, attr_entries(attrs), 0);
}

/* Definitions */

static Datum absent(Interpreter *in, const Datum *x)
{
    (void)in;
    (void)x;
    return datum_attr(NULL);
}

static Datum refuse(Interpreter *in, const Datum *x)
{
    return interpret_fail(in, "%s", x->attr->string);
}

static Datum refuse_word(Interpreter *in, const Datum *x)
{
    return interpret_fail(in, "%s \"%s\"", x[0].attr->string, x[1].attr->string);
}

static Datum unsupported(Interpreter *in, const Datum *x)
{
    in->ctx->diag.met_limit = true;
    return refuse(in, x);
}

static const Function functions[] = {
    {"rank", "v", rank},
    {"shape", "v", shape},
    {"elem", "v", elem},
    {"is_float", "v", is_float},
    {"bits", "v", bits},
    {"wide_float", "v", wide_float},
    {"may_be_empty", "v", may_be_empty},
    {"uses", "v", uses},
    {"broadcasts_to", "ov", broadcasts_to},
    {"same_batch", "vvv", same_batch},
    {"only_along", "vii", only_along},
    {"elements", "v", elements},
    {"is_finite", "v", is_finite},
    {"has_equal_halves", "v", has_equal_halves},
    {"almost_one", "v", almost_one},
    {"lossless", "ii", lossless},
    {"float", "n", to_float},
    {"sqrt", "n", square_root},
    {"abs", "n", magnitude},
    {"is_fixed", "a", is_fixed},
    {"greater", "aa", greater},
    {"range", "i", range_from_zero},
    {"range", "ii", range},
    {"len", "l", length},
    {"contains", "la", contains},
    {"all", "l", all},
    {"sorted", "l", sorted},
    {"flatten", "l", flatten},
    {"inverse", "l", inverse},
    {"joined_axes", "ss", joined_axes},
    {"changed", "vaa", changed},
    {"absent", "", absent},
    {"refuse", "t", refuse},
    {"refuse", "tt", refuse_word},
    {"unsupported", "t", unsupported},
};

int function_find(const char *name, int parameter_count)
{
    for (int i = 0; i < COUNT_OF(functions); i++)
        if (!strcmp(functions[i].name, name) &&
            (int)strlen(functions[i].parameters) == parameter_count)
            return i;
    return -1;
}

bool function_reads_only_type(int number)
{
    const Function *f = number < 0 ? NULL : &functions[number];
    return f && (f->call == elem || f->call == is_float || f->call == bits ||
                 f->call == wide_float || f->call == almost_one);
}

bool function_looks_far(int number)
{
    const Function *f = number < 0 ? NULL : &functions[number];
    return f && (f->call == uses || f->call == is_finite || f->call == has_equal_halves);
}

void function_offer_names(NearestName *nearest)
{
    for (int i = 0; i < COUNT_OF(functions); i++)
        nearest_name_offer(nearest, functions[i].name);
}

static bool is_shape(Datum datum)
{
    if (!datum_is(datum, ATTR_LIST) || datum.attr->count > MAX_RANK)
        return false;
    for (int i = 0; i < datum.attr->count; i++)
        if (!datum_is_dim(datum_attr(datum.attr->items[i])))
            return false;
    return true;
}

static bool fits(char parameter, Datum argument)
{
    switch (parameter) {
    case 'v': return argument.kind == DATUM_VALUE;
    case 'o': return argument.kind == DATUM_VALUE || argument.kind == DATUM_ABSENT;
    case 'l': return argument.kind == DATUM_VALUES || datum_is(argument, ATTR_LIST);
    case 's': return is_shape(argument);
    case 'i': return datum_is(argument, ATTR_INT);
    case 't': return datum_is(argument, ATTR_STRING);
    case 'n': return datum_is_number(argument);
    default: return true;
    }
}

Datum function_call(Interpreter *in, int number, const Datum *arguments)
{
    const Function *function = &functions[number];
    for (int i = 0; function->parameters[i]; i++)
        if (!fits(function->parameters[i], arguments[i]))
            return interpret_fail(in, "argument %d does not fit %s", i + 1, function->name);
    return function->call(in, arguments);
}
