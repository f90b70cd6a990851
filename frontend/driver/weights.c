/* Chooses each layer's storage, and spells it in operators. An engine takes the widening wherever
 * it is written. A file spells it so that other runtimes widen no more than they use. */
#include "frontend/driver/weights.h"

#include "dialects/graph/definitions/build.h"
#include "dialects/graph/expansion.h"
#include "frontend/driver/round_weights.h"
#include "frontend/onnx/form.h"
#include "ir/cleanup.h"

#include <math.h>
#include <stdio.h>

enum {
    FEWEST_WEIGHTS = 2048,
    FEWEST_WORDS = 16384, /* of a vocabulary */
    FEWEST_ROWS = 4096,   /* a shorter table, such as one of positions, is not worth four bits */
    DEFAULT_BLOCK = 32,
    LEAST_BLOCK = 16, /* these are the blocks that ONNX Runtime takes */
    MOST_BLOCK = 256,
    BLOCKS_OPSET = 21, /* brought i4, and blocks in DequantizeLinear */
    INT8_ACCURACY = 4,
    LONGEST_CHAIN = 6,
};

bool weight_format_parse(const char *text, WeightFormat *format, ErrorText *error)
{
    static const struct {
        const char *name;
        WeightFormat format;
    } formats[] = {{"f16", {ELEM_F16, 0}},
                   {"bf16", {ELEM_BF16, 0}},
                   {"int8", {ELEM_I8, 0}},
                   {"int4", {ELEM_I4, DEFAULT_BLOCK}}};
    for (int i = 0; i < COUNT_OF(formats); i++) {
        *format = formats[i].format;
        if (!strcmp(text, formats[i].name))
            return true;
    }
    for (int block = LEAST_BLOCK; block <= MOST_BLOCK; block *= 2) {
        char name[32];
        snprintf(name, sizeof name, "int4:%d", block);
        *format = (WeightFormat){ELEM_I4, block};
        if (!strcmp(text, name))
            return true;
    }
    return error_text_set(error,
                          "-weights: found '%s', but expected f16, bf16, int8, int4, or int4:BLOCK "
                          "with a power of two from %d to %d",
                          text, LEAST_BLOCK, MOST_BLOCK);
}

typedef struct Layer {
    Op *op;
    const Attr *weights;
    bool lines_first;    /* as in a Rounding */
    WeightFormat format; /* its own */
    CodeOrder order;
} Layer;

/* Such a table has the cosines of a rotary embedding, say, which must stay exact. */
static bool is_used_as_factor(const Value *value, int steps)
{
    FOR_USES(use, value) {
        const Op *user = use->user;
        if (op_is(user, GRAPH_ROTARY) || op_is(user, GRAPH_ROTARYEMBEDDING) ||
            (op_is(user, GRAPH_MUL) && !value_constant(op_operand(user, use == user->operands))))
            return true;
        bool moves = op_has_trait(user, TRAIT_MOVEMENT) || op_is(user, GRAPH_CAST);
        for (int i = 0; moves && steps && i < user->result_count; i++)
            if (is_used_as_factor(&user->results[i], steps - 1))
                return true;
    }
    return false;
}

static bool read_layer(const Op *op, Layer *layer)
{
    bool is_table = op_is(op, GRAPH_GATHER), is_conv = op_is(op, GRAPH_CONV);
    if ((!is_table && !is_conv && !op_is(op, GRAPH_MATMUL) && !op_is(op, GRAPH_GEMM)) ||
        !can_expand(op) || value_constant(op_operand(op, is_table)))
        return false;
    const Value *w = op_operand(op, !is_table);
    bool swapped = !is_table && !is_conv && op_is(w->op, GRAPH_TRANSPOSE) &&
                   op_ints(w->op, "perm").count == 2 && op_ints(w->op, "perm").at[0] == 1;
    bool flipped = op_is(op, GRAPH_GEMM) && op_int(op, "transB");
    *layer = (Layer){(Op *)op, value_constant(swapped ? op_operand(w->op, 0) : w),
                     .lines_first = is_table || is_conv || swapped != flipped};
    if (!layer->weights || layer->weights->splat ||
        shape_count(op->ctx, value_shape(w))->number < FEWEST_WEIGHTS)
        return false;
    if (is_conv)
        return op_int(op, "group") == 1 || !dim_is(value_shape(w).at[1], 1);
    return value_rank(w) == 2 &&
           (!is_table || (!op_int(op, "axis") && !is_used_as_factor(op_result(op), LONGEST_CHAIN)));
}

bool can_narrow_weights(const Op *layer, WeightFormat format)
{
    Layer found;
    if (!format.elem || !read_layer(layer, &found))
        return false;
    Elem elem = found.weights->type->elem;
    return elem_in(elem, ELEMS_FLOAT) && elem != ELEM_F64 &&
           elem_bits(format.elem) < elem_bits(elem);
}

static bool needs_n_bits(const WeightNarrower *n)
{
    return n->opset && n->opset < BLOCKS_OPSET;
}

/* Whether an output follows from it with no product in between. */
static bool is_near_output(const Value *value, int steps)
{
    FOR_USES(use, value) {
        const Op *user = use->user;
        if (op_is(user, BUILTIN_RETURN) ||
            (steps && is_graph_op(user) && user->result_count &&
             !op_has_trait(user, TRAIT_ANCHOR) && is_near_output(op_result(user), steps - 1)))
            return true;
    }
    return false;
}

/* A layer that does not suit four bits gets eight. The product that scores a vocabulary would cause
 * most of a language model's error. */
static WeightFormat choose_format(const WeightNarrower *n, const Layer *layer)
{
    const Op *op = layer->op;
    const WeightFormat by_line = {ELEM_I8, 0}, by_block = {ELEM_I8, n->format.block};
    int64_t lines = layer->weights->type->shape.at[!layer->lines_first]->number;
    if (n->format.elem != ELEM_I4)
        return n->format;
    if (op_is(op, GRAPH_GATHER))
        return lines < FEWEST_ROWS ? by_line : n->format;
    bool is_odd_gemm =
        op_is(op, GRAPH_GEMM) &&
        (op_int(op, "transA") || op_float(op, "alpha") != 1 || op_float(op, "beta") != 1);
    if (op_is(op, GRAPH_CONV) || (is_odd_gemm && needs_n_bits(n)))
        return by_line;
    return lines >= FEWEST_WORDS && is_near_output(op_result(op), LONGEST_CHAIN) ? by_block
                                                                                 : n->format;
}

typedef struct Stored {
    const Attr *codes, *scales; /* floats have no scales */
} Stored;

static CodeOrder choose_order(const WeightNarrower *n, const Layer *layer)
{
    bool is_table = op_is(layer->op, GRAPH_GATHER);
    if (layer->format.block && (is_table ? n->opset != 0 : needs_n_bits(n)))
        return IN_BLOCKS;
    return is_table || op_is(layer->op, GRAPH_CONV) ? LINES_FIRST : DEPTH_FIRST;
}

/* Scales of 16 bits are a ninth of the bytes, and cost nothing when codes are chosen after them. A
 * file holds the same numbers in the weights' type, since that decides the type of the result. */
static bool round_to_integers(const WeightNarrower *n, const Layer *layer, Stored *stored)
{
    Context *ctx = layer->op->ctx;
    Shape shape = layer->weights->type->shape;
    Elem wide = layer->weights->type->elem;
    Rounding wanted = {layer->weights, shape.at[!layer->lines_first]->number,
                       .lines_first = layer->lines_first, .code = layer->format.elem,
                       .scale = layer->format.block && wide == ELEM_F32 ? ELEM_BF16 : wide};
    wanted.depth = shape_count(ctx, shape)->number / wanted.lines;
    wanted.block = layer->format.block ? layer->format.block : wanted.depth;
    const Rounding *r = rounding_choose(ctx, wanted);
    if (!r)
        return false;
    stored->codes = rounded_codes(ctx, r, layer->order);
    stored->scales = rounded_scales(ctx, r, layer->order, n->opset ? wide : r->scale);
    if (op_is(layer->op, GRAPH_CONV))
        stored->codes = attr_tensor_reshape(ctx, stored->codes, shape);
    if (!layer->format.block)
        stored->scales = attr_tensor_reshape(ctx, stored->scales, SHAPE(dim_const(ctx, r->lines)));
    return true;
}

static bool round_to_floats(const WeightNarrower *n, const Layer *layer, Stored *stored)
{
    Builder b = builder_before(n->arena, layer->op);
    Value *narrow = apply_cast(&b, build_constant(&b, layer->weights), n->format.elem);
    bool folded = false;
    if (!narrow || !graph_fold(n->arena, narrow->op, &folded))
        return false;
    stored->codes = value_constant(op_result(layer->op->prev));
    return true;
}

/* Leaves the codes NULL if the weights must stay as they are. */
static bool store(WeightNarrower *n, const Layer *layer, Stored *stored)
{
    Context *ctx = layer->op->ctx;
    Elem elem = layer->format.elem;
    int64_t how[] = {elem, layer->format.block, layer->lines_first, layer->order};
    const Attr *facts[] = {layer->weights, attr_ints(ctx, (Ints){COUNT_OF(how), how})};
    const Attr *key = elem_is_float(elem) ? layer->weights : attr_list(ctx, COUNT_OF(facts), facts);
    const Stored *known = map_get(&n->done, key);
    if (known) {
        *stored = *known;
        return true;
    }
    double greatest;
    if (!weights_magnitude(layer->weights, &greatest))
        return false;
    if (!(greatest <= small_float_largest(elem == ELEM_F16 ? elem : ELEM_BF16)))
        diag_warning(&ctx->diag, layer->op->loc,
                     "%s: a weight is %g, which -weights cannot store; this layer keeps %s",
                     layer->op->def->name, greatest, elem_name(layer->weights->type->elem));
    else if (elem_is_float(elem) ? !round_to_floats(n, layer, stored)
                                 : !round_to_integers(n, layer, stored))
        return false;
    map_put(&n->done, key, arena_copy(n->done.arena, stored, sizeof *stored));
    return true;
}

static Value *gather_rows(Builder *b, const Layer *layer, const Attr *table)
{
    return apply(b, GRAPH_GATHER, VALUES(build_constant(b, table), op_operand(layer->op, 1)),
                 NO_ATTRS);
}

static Value *gather_nibbles(const WeightNarrower *n, Builder *b, const Layer *layer, Stored stored)
{
    Context *ctx = b->ctx;
    Value *codes = build_constant(b, stored.codes), *scales = build_constant(b, stored.scales);
    Value *rows =
        apply(b, GRAPH_GATHERBLOCKQUANTIZED, VALUES(codes, op_operand(layer->op, 1), scales),
              ATTRS({"block_size", attr_int(ctx, n->format.block)}));
    Shape axes = SHAPE(dim_const(ctx, 0), layer->weights->type->shape.at[1], dim_const(ctx, -1));
    Value *limits[3];
    for (int i = 0; i < COUNT_OF(limits); i++)
        limits[i] = build_constant(b, ints_tensor(ctx, (Ints){1, &axes.at[i]->number}));
    Value *y = rows && rows->type != op_result(layer->op)->type
                   ? apply(b, GRAPH_SLICE, VALUES(rows, limits[0], limits[1], limits[2]), NO_ATTRS)
                   : rows;
    if (!y || needs_n_bits(n))
        return y;
    /* ONNX's own operators can say it. */
    value_replace(op_result(layer->op), y);
    Region definition = {0};
    bool fine = expand(n->arena, rows->op, &definition);
    if (fine)
        replace_by_definition(rows->op, &definition);
    region_clear(&definition);
    return fine ? op_result(layer->op) : NULL;
}

/* Widens only the rows that are looked up. */
static Value *gather_for_file(const WeightNarrower *n, Builder *b, const Layer *layer,
                              Stored stored)
{
    if (layer->order == IN_BLOCKS)
        return gather_nibbles(n, b, layer, stored);
    Value *rows = apply_cast(b, gather_rows(b, layer, stored.codes), layer->weights->type->elem);
    if (!stored.scales)
        return rows;
    Shape column = shape_concat(stored.scales->type->shape, SHAPE(dim_const(b->ctx, 1)));
    Value *scales = gather_rows(b, layer, attr_tensor_reshape(b->ctx, stored.scales, column));
    return apply(b, GRAPH_MUL, VALUES(rows, scales), NO_ATTRS);
}

/* ONNX Runtime has a kernel for eight bits only if it may round the input, and is otherwise ten
 * times as slow. */
static Value *multiply_n_bits(const WeightNarrower *n, Builder *b, const Layer *layer,
                              Stored stored)
{
    Context *ctx = b->ctx;
    int bits = elem_bits(layer->format.elem);
    Shape blocks = stored.scales->type->shape;
    Shape shape = shape_concat(blocks, SHAPE(dim_const(ctx, n->format.block * bits / 8)));
    Value *codes = build_constant(b, attr_tensor_reshape(ctx, stored.codes, shape));
    Value *scales = build_constant(b, stored.scales), *term = op_operand(layer->op, 2);
    Value *y = apply(b, GRAPH_MATMULNBITS, VALUES(op_operand(layer->op, 0), codes, scales),
                     ATTRS({"K", attr_dim(layer->weights->type->shape.at[layer->lines_first])},
                           {"N", attr_dim(blocks.at[0])}, {"bits", attr_int(ctx, bits)},
                           {"accuracy_level", attr_int(ctx, bits == 8 ? INT8_ACCURACY : 0)},
                           {"block_size", attr_int(ctx, n->format.block)}));
    return term ? apply(b, GRAPH_ADD, VALUES(y, term), NO_ATTRS) : y;
}

static Value *dequantize(Builder *b, const Layer *layer, Stored stored)
{
    Context *ctx = b->ctx;
    Elem wide = layer->weights->type->elem;
    bool lines_first = layer->order == LINES_FIRST, blocked = layer->format.block;
    Value *codes = build_constant(b, stored.codes), *scales = build_constant(b, stored.scales);
    return apply(b, GRAPH_DEQUANTIZELINEAR, VALUES(codes, scales),
                 ATTRS({"axis", attr_int(ctx, lines_first == blocked)},
                       {"block_size", attr_int(ctx, layer->format.block)},
                       {"output_dtype", attr_int(ctx, value_elem(scales) == wide ? 0 : wide)}));
}

/* Gives the layer its weights by way of their widening. */
static bool widen_weights(Builder *b, const Layer *layer, Stored stored)
{
    Op *op = layer->op;
    int number = !op_is(op, GRAPH_GATHER);
    Value *w = stored.scales
                   ? dequantize(b, layer, stored)
                   : apply_cast(b, build_constant(b, stored.codes), layer->weights->type->elem);
    if (!stored.scales && !value_constant(op_operand(op, number)))
        w = apply(b, GRAPH_TRANSPOSE, VALUES(w), attr_entries(op_operand(op, number)->op->attrs));
    if (w && stored.scales && op_is(op, GRAPH_GEMM))
        op_set_attr(op, "transB", attr_int(b->ctx, 0));
    if (w)
        op_set_operand(op, number, w);
    return w;
}

bool narrow_weights_of(WeightNarrower *n, Op *op)
{
    Layer layer;
    Stored stored = {0};
    n->latest = ELEM_NONE;
    if (!read_layer(op, &layer))
        return true;
    layer.format = choose_format(n, &layer);
    layer.order = choose_order(n, &layer);
    if (!store(n, &layer, &stored))
        return false;
    if (!stored.codes)
        return true;
    n->latest = layer.format.elem;
    Builder b = builder_before(n->arena, op);
    bool is_table = op_is(op, GRAPH_GATHER);
    if (is_table ? !n->opset : layer.order != IN_BLOCKS) {
        b.loc = NULL;
        return widen_weights(&b, &layer, stored);
    }
    Value *y =
        is_table ? gather_for_file(n, &b, &layer, stored) : multiply_n_bits(n, &b, &layer, stored);
    if (!y)
        return false;
    if (y != op_result(op))
        value_replace(op_result(op), y);
    op_erase(op);
    return true;
}

static bool narrow_inside(WeightNarrower *n, Op *owner)
{
    for (int r = 0; r < owner->region_count; r++) {
        FOR_OPS(op, &owner->regions[r]) {
            if (is_graph_op(op) && !narrow_inside(n, op))
                return false;
            if (!op_attr(op, KEEP_PRECISION) && can_narrow_weights(op, n->format) &&
                !narrow_weights_of(n, op))
                return false;
        }
    }
    return true;
}

static bool narrow_all(PassContext *pass, Op *func, int64_t opset)
{
    WeightNarrower n = {&pass->module->arena, pass->options->weights, opset,
                        .done.arena = pass->scratch};
    if (!n.format.elem)
        return true;
    bool fine = narrow_inside(&n, func);
    remove_dead_code(func);
    return fine;
}

static bool run(PassContext *pass, Op *func)
{
    return narrow_all(pass, func, 0);
}

static bool run_for_file(PassContext *pass, Op *func)
{
    Op *module = pass->module->op;
    int64_t opset = module_opset(pass->module).version, needed = opset_ir_version(BLOCKS_OPSET);
    /* Some writers state an older version than their opset's, which has no i4. */
    if (pass->options->weights.elem == ELEM_I4 && opset >= BLOCKS_OPSET &&
        attr_get_int(module->attrs, "onnx.ir_version", needed) < needed)
        op_set_attr(module, "onnx.ir_version", attr_int(pass->ctx, needed));
    return narrow_all(pass, func, opset);
}

const Pass pass_narrow_weights = {"narrow-weights", "Store weights as -weights says", AT_GRAPH,
                                  .run = run};
const Pass pass_narrow_file_weights = {"narrow-file-weights",
                                       "The same, in the forms that other runtimes take", AT_GRAPH,
                                       .run = run_for_file};
