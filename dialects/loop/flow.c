/* Builds the flow dialect's operations, and checks that each fits its bodies. */
#include "dialects/loop/flow.h"

bool is_flow_op(const Op *op)
{
    return op_is(op, FLOW_SIZE) || op_is(op, FLOW_IF) || op_is(op, FLOW_REPEAT) ||
           op_is(op, FLOW_DECODE_IMAGE) || op_is(op, FLOW_CUSTOM);
}

bool flow_needs_host(const Op *op)
{
    return op_is(op, FLOW_DECODE_IMAGE) || (op_is(op, FLOW_CUSTOM) && !op_int(op, "launches"));
}

Op *flow_body(const Op *op, int region)
{
    return op->regions[region].first;
}

static Op *build_size(Builder *b, Dim symbol, Value *count, const char *message)
{
    return build_op(b, FLOW_SIZE, NULL, VALUES(count),
                    ATTRS({DEFINES, attr_dims(b->ctx, SHAPE(symbol))},
                          {"message", attr_string(b->ctx, message)}));
}

Dim flow_read_size(Builder *b, Value *count, const char *message)
{
    return op_defined_size(build_size(b, dim_fresh_size(b->ctx), count, message), 0);
}

void flow_define_size(Builder *b, Dim symbol, Dim value, const char *message)
{
    op_set_attr(build_size(b, symbol, NULL, message), "value", attr_dim(value));
}

static Shape image_shape(Dim height, Dim width)
{
    return SHAPE(height, width, dim_const(height->ctx, IMAGE_CHANNELS));
}

Value *flow_decode_image(Builder *b, Value *stream)
{
    Dim height = dim_fresh_size(b->ctx), width = dim_fresh_size(b->ctx);
    Dim bytes = shape_count(b->ctx, value_shape(stream));
    return build_value(
        b, FLOW_DECODE_IMAGE, type_tensor(b->ctx, ELEM_U8, image_shape(height, width)),
        VALUES(stream),
        ATTRS({DEFINES, attr_dims(b->ctx, SHAPE(height, width))}, {"bytes", attr_dim(bytes)}));
}

static bool is_data(const Op *op, const Value *value)
{
    TypeKind kind = value->type->kind;
    if (op_level(op) == LEVEL_LOOP ? kind == TYPE_BUFFER || kind == TYPE_POINTER
                                   : kind == TYPE_TENSOR)
        return true;
    return op_error(op, "cannot take or give %s", type_string(op->ctx, value->type));
}

static bool verify_size(const Op *op)
{
    const Value *count = op_operand(op, 0);
    if (op_defined_count(op) != 1 || !count == !op_attr(op, "value"))
        return op_error(op, "defines one size, from either an operand or `value`");
    if (!count || count->type->kind == TYPE_UNKNOWN)
        return true;
    bool single =
        count->type->kind == TYPE_POINTER || dim_is(shape_count(op->ctx, value_shape(count)), 1);
    return is_data(op, count) && (count->type->memory == MEMORY_HOST && single
                                      ? true
                                      : op_error(op, "reads one number on the host"));
}

static bool verify_decode_image(const Op *op)
{
    const Value *stream = op_operand(op, 0), *image = op_result(op);
    if (op_defined_count(op) != 2)
        return op_error(op, "defines two sizes: a height and a width");
    if (!is_data(op, stream) || !is_data(op, image))
        return false;
    if (stream->type->memory != MEMORY_HOST || image->type->memory != MEMORY_HOST)
        return op_error(op, "works on the host");
    Dim height = op_defined_size(op, 0), width = op_defined_size(op, 1),
        bytes = op_dim(op, "bytes");
    Shape shape = image_shape(height, width);
    if (height->high < LARGEST_SIZE || width->high < LARGEST_SIZE ||
        !type_is_row_major(image->type) || !shape_provably_equal(value_shape(image), shape))
        return op_error(op, "must give a row-major %s, whose sizes have no bounds",
                        shape_string(op->ctx, shape));
    return op_level(op) == LEVEL_LOOP ||
           dim_provably_equal(bytes, shape_count(op->ctx, value_shape(stream))) ||
           op_error(op, "`bytes` must count the elements of %s",
                    type_string(op->ctx, stream->type));
}

static bool verify_passed(const Op *op, const Value *outer, const Value *inner, int stacked)
{
    if (!is_data(op, outer))
        return false;
    bool fits = value_elem(outer) == value_elem(inner) &&
                outer->type->memory == inner->type->memory &&
                (op_level(op) == LEVEL_LOOP || value_rank(outer) == value_rank(inner) + stacked);
    return fits || op_error(op, "%s does not fit its body's %s", type_string(op->ctx, outer->type),
                            type_string(op->ctx, inner->type));
}

static bool has_dims(const Attr *list, int count)
{
    bool fine = list && list->kind == ATTR_LIST && list->count == count;
    for (int i = 0; fine && i < count; i++)
        fine = list->items[i]->dim;
    return fine;
}

/* The sizes that a branch or a loop passes on, given the values in `list`. */
static Map bind_sizes(Arena *arena, const Op *op, const Attr *list)
{
    Map bindings = {.arena = arena};
    int skipped = op_defined_count(op) - list->count;
    for (int i = 0; i < list->count; i++)
        map_put(&bindings, op_defined_size(op, skipped + i), list->items[i]->dim);
    return bindings;
}

static bool verify_shape(const Op *op, const char *role, int number, Shape found, Shape wanted)
{
    bool empty = dim_is(shape_count(op->ctx, found), 0) && dim_is(shape_count(op->ctx, wanted), 0);
    return empty || shape_provably_equal(found, wanted) ||
           op_error(op, "%s %d has the shape %s, but must have %s", role, number,
                    shape_string(op->ctx, found), shape_string(op->ctx, wanted));
}

static Dim stack_length(const Op *op, const Value *stack)
{
    Dim round = op_defined_size(op, 0);
    bool never_breaks = op_dim(flow_body(op, 0)->regions[0].last, "again")->low > 0;
    return never_breaks && value_shape(stack).at[0] != round ? op_dim(op, "trips") : round;
}

/* Tensors are passed as bare memory, so both sides must agree on their sizes. */
static bool verify_shapes(const Op *op, const Region *code, int carried, Arena *scratch)
{
    bool repeats = op_is(op, FLOW_REPEAT);
    Map next = bind_sizes(scratch, op, op_attr(code->last, "sizes"));
    Map first = repeats ? bind_sizes(scratch, op, op_attr(op, "first")) : (Map){.arena = scratch};
    for (int i = 0; i < op->operand_count; i++) {
        Shape taken = value_shape(&code->args[i]);
        bool changes = repeats && i < carried;
        if (!verify_shape(op, "operand", i, value_shape(op_operand(op, i)),
                          changes ? shape_substitute(taken, &first) : taken) ||
            (changes && !verify_shape(op, "result", i, value_shape(&op->results[i]), taken)))
            return false;
    }
    for (int i = 0; i < op->result_count; i++) {
        if (!type_is_row_major(op->results[i].type))
            return op_error(op, "result %d must be row-major", i);
        Shape whole = value_shape(&op->results[i]);
        Shape piece = shape_slice(whole, i >= carried, whole.rank);
        if (!verify_shape(op, "its body's result", i, value_shape(op_operand(code->last, i)),
                          shape_substitute(piece, &next)) ||
            (i >= carried &&
             !verify_shape(op, "result", i, whole,
                           shape_concat(SHAPE(stack_length(op, &op->results[i])), piece))))
            return false;
    }
    return true;
}

static bool verify_end(const Op *op, const Region *code, int carried, int sizes)
{
    if (!has_dims(op_attr(code->last, "sizes"), sizes))
        return op_error(code->last, "`sizes` must list %d dimensions", sizes);
    if (op_is(op, FLOW_REPEAT) && !op_attr(code->last, "again"))
        return op_error(op, "the `return` of its body needs `again`");
    for (int i = 0; op_is(op, FLOW_IF) && i < sizes; i++)
        if (op_uses_symbol(code->owner, op_defined_size(op, i)))
            return op_error(op, "its body uses %s, which has no value until it ends",
                            dim_string(op_defined_size(op, i)));
    Arena scratch = {0};
    bool fine = op_level(op) == LEVEL_LOOP || verify_shapes(op, code, carried, &scratch);
    arena_release(&scratch);
    return fine;
}

static bool verify_body(const Op *op, const Region *region, int carried, int sizes)
{
    const Op *body = region->first;
    if (!op_is(body, BUILTIN_BODY) || body->next != region->last || region->last->operand_count ||
        region->arg_count || region->indices.rank)
        return op_error(op, "each of its regions must hold just a `body` and a `yield`");
    const Region *code = &body->regions[0];
    int inputs = func_input_count(body);
    bool buffers = op_level(op) == LEVEL_LOOP;
    if (inputs != op->operand_count ||
        (buffers ? code->arg_count - inputs : code->last->operand_count) != op->result_count)
        return op_error(op, "its body must take its operands and give its results");
    for (int i = 0; i < inputs; i++)
        if (!verify_passed(op, op_operand(op, i), &code->args[i], 0))
            return false;
    for (int i = 0; i < op->result_count; i++) {
        const Value *given = buffers ? &code->args[inputs + i] : op_operand(code->last, i);
        if (!verify_passed(op, &op->results[i], given, i >= carried) ||
            (op_is(op, FLOW_REPEAT) && i < carried &&
             !verify_passed(op, op_operand(op, i), given, 0)))
            return false;
    }
    return verify_end(op, code, carried, sizes);
}

static bool verify_repeat(const Op *op)
{
    int64_t carried = op_int(op, "carried");
    int sizes = op_defined_count(op) - 1;
    if (carried < 0 || carried > op->operand_count || carried > op->result_count)
        return op_error(op, "`carried` must count some of its operands and results");
    if (!has_dims(op_attr(op, "first"), sizes))
        return op_error(op, "must define its round, and a size for each dimension in `first`");
    return verify_body(op, &op->regions[0], (int)carried, sizes);
}

static bool verify_call(const Op *op)
{
    const Attr *shapes = op_attr(op, "shapes");
    int count = op->operand_count - 1;
    bool fine = shapes->kind == ATTR_LIST && shapes->count == count && op_int(op, "inputs") >= 0 &&
                op_int(op, "inputs") < count && op_operand(op, 0)->type->memory == MEMORY_HOST;
    for (int i = 0; fine && i < count; i++)
        fine = shapes->items[i]->count <= MAX_RANK &&
               has_dims(shapes->items[i], shapes->items[i]->count) &&
               op_operand(op, 1 + i)->type->memory == op_operand(op, 1)->type->memory;
    return fine || op_error(op, "needs its parameters on the host, and then its inputs, results "
                                "and workspace in one memory, each with a shape");
}

static bool verify_plugin_op(const Op *op)
{
    if (op_is(op, FLOW_CALL) != (op_level(op) == LEVEL_LOOP))
        return op_error(op, "cannot be at the %s level", level_name(op_level(op)));
    for (int i = 0; i < op->operand_count; i++)
        if (!op_operand(op, i) || !is_data(op, op_operand(op, i)))
            return op_operand(op, i) ? false : op_error(op, "cannot omit an operand");
    for (int i = 0; i < op->result_count; i++)
        if (op->results[i].type->kind != TYPE_TENSOR || !type_is_row_major(op->results[i].type))
            return op_error(op, "result %d must be a row-major tensor", i);
    if (op_is(op, FLOW_CALL))
        return verify_call(op);
    return op->result_count || op_error(op, "needs a result for its workspace");
}

static bool verify(const Op *op)
{
    if (!lies_in_function(op))
        return op_error(op, "must lie directly in a function");
    if (op_is(op, FLOW_IF))
        return verify_body(op, &op->regions[0], op->result_count, op_defined_count(op)) &&
               verify_body(op, &op->regions[1], op->result_count, op_defined_count(op));
    if (op_is(op, FLOW_CUSTOM) || op_is(op, FLOW_CALL))
        return verify_plugin_op(op);
    if (op_is(op, FLOW_DECODE_IMAGE))
        return verify_decode_image(op);
    return op_is(op, FLOW_SIZE) ? verify_size(op) : verify_repeat(op);
}

const Dialect flow_dialect = {.table = &flow_ops,
                              .levels = 1 << LEVEL_GRAPH | 1 << LEVEL_TILE | 1 << LEVEL_LOOP,
                              .verify = verify};
