/* The activations that a recurrent layer names. Most are operators, and have those bodies. */
#include "dialects/graph/definitions/build.h"
#include "dialects/graph/definitions/recurrent.h"
#include "ir/rules/expand.h"

#include <strings.h>

enum { AFFINE, SCALED_TANH };

static const struct {
    const char *name;
    int parameters; /* none, alpha, or alpha and beta */
    double alpha, beta;
} kinds[] = {
    [AFFINE] = {"Affine", 2, 1, 0},
    [SCALED_TANH] = {"ScaledTanh", 2, 1, 1},
    {"Elu", 1, 1, 0},
    {"HardSigmoid", 2, 0.2, 0.5},
    {"LeakyRelu", 1, 0.01, 0},
    {"Relu", 0, 0, 0},
    {"Sigmoid", 0, 0, 0},
    {"Softplus", 0, 0, 0},
    {"Softsign", 0, 0, 0},
    {"Tanh", 0, 0, 0},
    {"ThresholdedRelu", 1, 1, 0},
};

/* Each activation that has the parameter takes the next one of the list, while there is one. */
static double take_parameter(const Attr *list, int *taken, double otherwise)
{
    return list && *taken < list->count ? list->items[(*taken)++]->number.f : otherwise;
}

bool read_activations(Layer *layer)
{
    const Op *op = layer->op;
    if (!require_list_of(op, "activations", ATTR_STRING, "names") ||
        !require_list_of(op, "activation_alpha", ATTR_FLOAT, "floats") ||
        !require_list_of(op, "activation_beta", ATTR_FLOAT, "floats"))
        return false;
    const Attr *names = op_attr(op, "activations");
    int each = layer->cell->activations.count, count = each * (int)layer->directions->number;
    int given = names ? names->count : 0, alphas = 0, betas = 0;
    /* ONNX's default for RNN lists both directions' even where there is one. */
    if (given && given != count && given != 2 * each)
        return op_error(op, "`activations` has %d names, but must have %d", given, count);
    for (int i = 0; i < count; i++) {
        const char *name = given ? names->items[i]->string : layer->cell->activations.at[i % each];
        int kind = 0;
        while (kind < COUNT_OF(kinds) && strcasecmp(name, kinds[kind].name) != 0)
            kind++;
        if (kind == COUNT_OF(kinds))
            return op_error(op, "there is no activation \"%s\"", name);
        Activation a = {kind, kinds[kind].alpha, kinds[kind].beta};
        if (kinds[kind].parameters > 0)
            a.alpha = take_parameter(op_attr(op, "activation_alpha"), &alphas, a.alpha);
        if (kinds[kind].parameters > 1)
            a.beta = take_parameter(op_attr(op, "activation_beta"), &betas, a.beta);
        layer->activations[i / each][i % each] = a;
    }
    return true;
}

static Value *apply_activation(Builder *b, Activation a, Value *x)
{
    if (a.kind == AFFINE)
        return with_number(b, ARITH_ADD, scale_by(b, x, a.alpha), a.beta);
    if (a.kind == SCALED_TANH)
        return scale_by(b, arith_unary(b, ARITH_TANH, scale_by(b, x, a.beta)), a.alpha);
    const Op op = {.def = registry_find(b->ctx, "graph", kinds[a.kind].name),
                   .ctx = b->ctx,
                   .loc = b->loc,
                   .attrs = attr_dict(b->ctx, ATTRS({"alpha", attr_float(b->ctx, a.alpha)},
                                                    {"beta", attr_float(b->ctx, a.beta)}))};
    return expand_scalar_body(b, &op, VALUES(x));
}

Value *activate(Builder *b, const Layer *layer, int number, Dim direction, Value *x)
{
    Activation first = layer->activations[0][number], second = layer->activations[1][number];
    bool agree =
        first.kind == second.kind && first.alpha == second.alpha && first.beta == second.beta;
    if (agree || dim_is(layer->directions, 1))
        return apply_activation(b, first, x);
    Op *choice = choice_begin(b, SHAPE(dim_mulc(direction, -1)));
    choice_else(b, choice, apply_activation(b, first, x));
    return choice_end(b, choice, apply_activation(b, second, x));
}
