/* A recurrent layer is one product of all steps' inputs, and a loop with the product that has to
 * wait for the step before. Both directions go through the loop together, as a batch. */
#include "dialects/graph/definitions/recurrent.h"

#include "dialects/graph/control.h"
#include "dialects/graph/definitions/build.h"

static Value *operand(const Layer *layer, int number)
{
    return op_operand(layer->op, number);
}

/* The axes of a sequence or a state, in the order that `layout` gives them. */
static Shape laid_out(const Layer *layer, Dim outer, Dim batch, Dim inner)
{
    return layer->batch_first ? SHAPE(batch, outer, inner) : SHAPE(outer, batch, inner);
}

static Shape state_shape(const Layer *layer)
{
    return SHAPE(layer->directions, layer->batch, layer->units);
}

static bool read_layer(Builder *b, Layer *layer)
{
    const Op *op = layer->op;
    Shape x = value_shape(operand(layer, LAYER_X)), r = value_shape(operand(layer, LAYER_R));
    int direction = require_one_of(op, "direction", WORDS("bidirectional", "forward", "reverse"));
    if (direction < 0)
        return false;
    if (x.rank != 3 || r.rank != 3)
        return op_error(op, "`x` and `r` must have three axes, but are %s and %s",
                        shape_string(b->ctx, x), shape_string(b->ctx, r));
    if (!require_flag(op, "layout"))
        return false;
    if (op_attr(op, "clip") && !(op_float(op, "clip") > 0))
        return op_error(op, "`clip` must be positive, not %g", op_float(op, "clip"));
    layer->batch_first = op_int(op, "layout");
    layer->directions = dim_const(b->ctx, direction ? 1 : 2);
    layer->length = x.at[layer->batch_first];
    layer->batch = x.at[!layer->batch_first];
    layer->units = op_attr(op, "hidden_size") ? op_dim(op, "hidden_size") : r.at[2];

    Dim directions = layer->directions, rows = dim_mulc(layer->units, layer->cell->gates);
    Shape state = laid_out(layer, directions, layer->batch, layer->units);
    return require_shape(b, op, LAYER_R, SHAPE(directions, rows, layer->units)) &&
           require_shape(b, op, LAYER_W, SHAPE(directions, rows, x.at[2])) &&
           require_shape(b, op, LAYER_BIAS, SHAPE(directions, dim_mulc(rows, 2))) &&
           require_shape(b, op, LAYER_LENGTHS, SHAPE(layer->batch)) &&
           require_shape(b, op, LAYER_INITIAL, state) &&
           require_shape(b, op, LAYER_INITIAL + 1, state) &&
           require_shape(b, op, LAYER_PEEPHOLES, SHAPE(directions, dim_mulc(layer->units, 3))) &&
           read_activations(layer);
}

/* Ends a product whose input has been built. The weights are read where they lie, and not through a
 * Transpose, so that they are packed in advance at every level of optimization. */
static Value *times_weights(Builder *b, const Layer *layer, Op *product, Value *weights, int first,
                            int end)
{
    Shape input = region_extents(&product->regions[ANCHOR_INPUT]);
    Dim columns = dim_mulc(layer->units, end - first);
    Index at =
        anchor_region_begin(b, product, ANCHOR_WEIGHTS, SHAPE(input.at[0], input.at[2], columns));
    Dim row = dim_add(at.at[2], dim_mulc(layer->units, first));
    Value *weight = load_widened(b, weights, SHAPE(at.at[0], row, at.at[1]));
    region_end(b, VALUES(weight));
    return anchor_finish(b, product, SHAPE(input.at[0], input.at[1], columns));
}

/* `x . w`, whose rows are the first two axes of `x`. */
static Value *project(Builder *b, const Layer *layer)
{
    Value *x = operand(layer, LAYER_X);
    Shape rows = shape_slice(value_shape(x), 0, 2);
    Dim width = simpler_size(value_shape(x).at[2], value_shape(operand(layer, LAYER_W)).at[2]);
    Op *product = anchor_create(b, TILE_CONTRACT, NO_ATTRS);
    Index at = anchor_region_begin(b, product, ANCHOR_INPUT,
                                   SHAPE(layer->directions, shape_count(b->ctx, rows), width));
    Value *element =
        load_widened(b, x, shape_concat(index_delinearize(at.at[1], rows), SHAPE(at.at[2])));
    region_end(b, VALUES(element));
    return times_weights(b, layer, product, operand(layer, LAYER_W), 0, layer->cell->gates);
}

Value *recur(Builder *b, const Layer *layer, Value *state, int first, int end)
{
    Op *product = anchor_create(b, TILE_CONTRACT, NO_ATTRS);
    Index at = anchor_region_begin(b, product, ANCHOR_INPUT, state_shape(layer));
    Value *element = tile_load(b, state, at);
    region_end(b, VALUES(element));
    return times_weights(b, layer, product, operand(layer, LAYER_R), first, end);
}

/* The length of one sequence of the batch. */
static Value *load_length(Builder *b, const Layer *layer, Dim sequence)
{
    if (!operand(layer, LAYER_LENGTHS))
        return arith_index(b, layer->length);
    Value *given = tile_load(b, operand(layer, LAYER_LENGTHS), SHAPE(sequence));
    return arith_check(b, arith_cast(b, given, ELEM_I64), dim_addc(layer->length, 1),
                       run_time_message(layer->op, "a sequence's length is out of range"));
}

/* Binds the time that a round works on, or the round that works on a time: one is the other, or its
 * mirror image. Beyond the sequence's end it is just some valid position. */
static Space mirror_begin(Builder *b, const Layer *layer, Dim direction, Dim sequence, Value *step)
{
    const char *mode = op_string(layer->op, "direction");
    if (strcmp(mode, "forward") != 0) {
        Value *last = with_number(b, ARITH_SUB, load_length(b, layer, sequence), 1);
        Value *mirrored = with_number(b, ARITH_MAX, arith_binary(b, ARITH_SUB, last, step), 0);
        if (strcmp(mode, "reverse") != 0)
            mirrored = arith_select(b, size_as(b, direction, ELEM_BOOL), mirrored, step);
        step = mirrored;
    }
    return lookup_begin(b, step, layer->length,
                        run_time_message(layer->op, "a step is out of range"));
}

/* `x` if the sequence has that step, and else `otherwise`. */
static Value *within_sequence(Builder *b, const Layer *layer, Dim sequence, Value *step, Value *x,
                              Value *otherwise)
{
    Value *inside = arith_binary(b, ARITH_LT, step, load_length(b, layer, sequence));
    return arith_select(b, inside, x, otherwise);
}

static Value *round_inputs(Builder *b, const Layer *layer, Value *projected, Value *round)
{
    Space y =
        generate_begin(b, SHAPE(layer->directions, layer->batch, value_shape(projected).at[2]));
    Dim direction = y.index.at[STATE_DIRECTION], sequence = y.index.at[STATE_BATCH];
    Space time = mirror_begin(b, layer, direction, sequence, load_single(b, round, ELEM_I64));
    Index in_x = shape_slice(laid_out(layer, time.index.at[0], sequence, sequence), 0, 2);
    Shape rows = shape_slice(value_shape(operand(layer, LAYER_X)), 0, 2);
    Index from = SHAPE(direction, index_linearize(b->ctx, in_x, rows), y.index.at[STATE_UNIT]);
    return generate_end(b, y, lookup_end(b, time, tile_load(b, projected, from)));
}

/* A sequence that has ended keeps its state. */
static Value *hold_ended(Builder *b, const Layer *layer, Value *round, Value *next, Value *state)
{
    if (!operand(layer, LAYER_LENGTHS))
        return next;
    Space y = generate_begin(b, state_shape(layer));
    Value *step = load_single(b, round, ELEM_I64), *moved = tile_load(b, next, y.index);
    Value *held = tile_load(b, state, y.index);
    return generate_end(b, y,
                        within_sequence(b, layer, y.index.at[STATE_BATCH], step, moved, held));
}

static Value *initial_state(Builder *b, const Layer *layer, int number)
{
    Value *given = operand(layer, LAYER_INITIAL + number);
    Elem elem = widened(value_elem(operand(layer, LAYER_X)));
    Space y = generate_begin(b, state_shape(layer));
    Index from = laid_out(layer, y.index.at[0], y.index.at[1], y.index.at[2]);
    return generate_end(
        b, y, given ? load_widened(b, given, from) : arith_float(b, type_scalar(b->ctx, elem), 0));
}

/* Its results are the last states, and then the stack of each round's hidden state. */
static Op *build_rounds(Builder *b, const Layer *layer)
{
    int count = layer->cell->states;
    Value *projected = project(b, layer), *operands[LOOP_FIRST + MOST_STATES] = {0};
    operands[LOOP_TRIPS] = build_size(b, layer->length);
    for (int i = 0; i < count; i++)
        operands[LOOP_FIRST + i] = initial_state(b, layer, i);
    Op *loop = build_untyped(b, registry_op(b->ctx, GRAPH_LOOP),
                             (Values){LOOP_FIRST + count, operands}, NO_ATTRS, count + 1);
    region_add_args(b, &loop->regions[0], ROUND_CARRIED + count);
    region_begin(b, &loop->regions[0], (Shape){0});
    Value *args = loop->regions[0].args, *round = &args[ROUND_NUMBER];
    Value *yielded[YIELD_CARRIED + MOST_STATES + 1] = {&args[ROUND_CONDITION]};
    Value **states = yielded + YIELD_CARRIED;
    round->type = operands[LOOP_TRIPS]->type;
    args[ROUND_CONDITION].type = type_tensor(b->ctx, ELEM_BOOL, (Shape){0});
    for (int i = 0; i < count; i++) {
        states[i] = &args[ROUND_CARRIED + i];
        states[i]->type = loop->results[i].type = operands[LOOP_FIRST + i]->type;
    }
    layer->cell->step(b, layer, round_inputs(b, layer, projected, round), states);
    for (int i = 0; i < count; i++)
        states[i] = hold_ended(b, layer, round, states[i], &args[ROUND_CARRIED + i]);
    states[count] = states[0];
    region_end(b, (Values){YIELD_CARRIED + count + 1, yielded});
    Shape stack = shape_concat(SHAPE(layer->length), state_shape(layer));
    loop->results[count].type = type_tensor(b->ctx, value_elem(states[0]), stack);
    return loop;
}

/* Ends a result, which is 0 where the sequence has no such step. */
static Value *result_end(Builder *b, const Layer *layer, Space y, Dim sequence, Dim time, Value *x)
{
    if (operand(layer, LAYER_LENGTHS) || !dim_provably_less(time, layer->length)) {
        Value *zero = arith_float(b, x->type, 0);
        x = within_sequence(b, layer, sequence, arith_index(b, time), x, zero);
    }
    return generate_end(b, y, arith_cast(b, x, value_elem(operand(layer, LAYER_X))));
}

static Value *all_states(Builder *b, const Layer *layer, Value *stack)
{
    Shape shape = shape_concat(SHAPE(layer->length), state_shape(layer));
    Space y = generate_begin(
        b, layer->batch_first ? shape_permute(shape, (Ints){4, (int64_t[]){2, 0, 1, 3}}) : shape);
    Index at =
        layer->batch_first ? shape_permute(y.index, (Ints){4, (int64_t[]){1, 2, 0, 3}}) : y.index;
    Dim time = at.at[0], direction = at.at[1 + STATE_DIRECTION], sequence = at.at[1 + STATE_BATCH];
    Space round = mirror_begin(b, layer, direction, sequence, arith_index(b, time));
    at.at[0] = round.index.at[0];
    return result_end(b, layer, y, sequence, time, lookup_end(b, round, tile_load(b, stack, at)));
}

static Value *last_state(Builder *b, const Layer *layer, Value *state)
{
    Space y = generate_begin(b, laid_out(layer, layer->directions, layer->batch, layer->units));
    Index at = laid_out(layer, y.index.at[0], y.index.at[1], y.index.at[2]);
    return result_end(b, layer, y, at.at[STATE_BATCH], dim_const(b->ctx, 0),
                      tile_load(b, state, at));
}

bool expand_layer(Builder *b, const Op *op, const Cell *cell, Value **results)
{
    Layer layer = {.op = op, .cell = cell};
    if (!read_layer(b, &layer))
        return false;
    Op *loop = build_rounds(b, &layer);
    results[0] = all_states(b, &layer, &loop->results[cell->states]);
    for (int i = 1; i < op->result_count; i++)
        results[i] = last_state(b, &layer, &loop->results[i - 1]);
    return true;
}
