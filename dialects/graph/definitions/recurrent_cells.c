/* One step of RNN, GRU and LSTM. A gate is an activation of the input's share and the state's. */
#include "dialects/graph/definitions/build.h"
#include "dialects/graph/definitions/recurrent.h"

/* The element for unit `at` in part `number` of a tensor whose last axis has parts end to end. */
static Value *load_part(Builder *b, const Layer *layer, Value *x, int number, Index at)
{
    Dim column = dim_add(dim_mulc(layer->units, number), at.at[STATE_UNIT]);
    return load_widened(b, x, shape_concat(shape_slice(at, 0, value_rank(x) - 1), SHAPE(column)));
}

/* Part `number` of a product, plus part `bias_number` of the bias. */
static Value *share(Builder *b, const Layer *layer, Value *product, int number, int bias_number,
                    Index at)
{
    Value *bias = op_operand(layer->op, LAYER_BIAS), *x = load_part(b, layer, product, number, at);
    return bias ? arith_binary(b, ARITH_ADD, x, load_part(b, layer, bias, bias_number, at)) : x;
}

/* Both shares of the first `gates` gates. As a tensor, they become the product's epilogue. */
static Value *add_shares(Builder *b, const Layer *layer, Value *inputs, Value *recurred, int gates)
{
    Space y =
        generate_begin(b, SHAPE(layer->directions, layer->batch, dim_mulc(layer->units, gates)));
    Value *from_input = share(b, layer, inputs, 0, 0, y.index);
    Value *from_state = share(b, layer, recurred, 0, layer->cell->gates, y.index);
    return generate_end(b, y, arith_binary(b, ARITH_ADD, from_input, from_state));
}

static Value *open_gate(Builder *b, const Layer *layer, int activation, Index at, Value *x)
{
    if (op_attr(layer->op, "clip")) {
        double limit = op_float(layer->op, "clip");
        x = with_number(b, ARITH_MIN, with_number(b, ARITH_MAX, x, -limit), limit);
    }
    return activate(b, layer, activation, at.at[STATE_DIRECTION], x);
}

static Value *complement(Builder *b, Value *x)
{
    return arith_binary(b, ARITH_SUB, arith_float(b, x->type, 1), x);
}

/* The activations, by the letters that ONNX gives them. */
enum { F, G, H };

static void rnn_step(Builder *b, const Layer *layer, Value *inputs, Value **states)
{
    Value *sums = add_shares(b, layer, inputs, recur(b, layer, states[0], 0, 1), 1);
    Space y = generate_begin(b, value_shape(states[0]));
    states[0] = generate_end(b, y, open_gate(b, layer, F, y.index, tile_load(b, sums, y.index)));
}

bool expand_rnn(Builder *b, const RNNOp *op, Value **results)
{
    return expand_layer(b, op->op, &(Cell){1, 1, WORDS("Tanh"), rnn_step}, results);
}

enum { UPDATE, RESET, CANDIDATE, GRU_GATES };

static Value *gru_gate(Builder *b, const Layer *layer, Value *sums, int gate, Index at)
{
    return open_gate(b, layer, F, at, load_part(b, layer, sums, gate, at));
}

static void gru_step(Builder *b, const Layer *layer, Value *inputs, Value **states)
{
    bool resets_first = !op_int(layer->op, "linear_before_reset");
    Value *h = states[0], *recurred = recur(b, layer, h, 0, resets_first ? CANDIDATE : GRU_GATES);
    Value *sums = add_shares(b, layer, inputs, recurred, CANDIDATE), *last_product = recurred;
    if (resets_first) {
        Space y = generate_begin(b, value_shape(h));
        Value *reset = gru_gate(b, layer, sums, RESET, y.index);
        Value *kept = arith_binary(b, ARITH_MUL, reset, tile_load(b, h, y.index));
        last_product = recur(b, layer, generate_end(b, y, kept), CANDIDATE, GRU_GATES);
    }
    Space y = generate_begin(b, value_shape(h));
    Value *sum =
        share(b, layer, last_product, resets_first ? 0 : CANDIDATE, GRU_GATES + CANDIDATE, y.index);
    if (!resets_first)
        sum = arith_binary(b, ARITH_MUL, sum, gru_gate(b, layer, sums, RESET, y.index));
    sum = arith_binary(b, ARITH_ADD, sum, share(b, layer, inputs, CANDIDATE, CANDIDATE, y.index));
    Value *candidate = open_gate(b, layer, G, y.index, sum);
    Value *update = gru_gate(b, layer, sums, UPDATE, y.index);
    Value *fresh = arith_binary(b, ARITH_MUL, complement(b, update), candidate);
    states[0] = generate_end(b, y, arith_fma(b, update, tile_load(b, h, y.index), fresh));
}

bool expand_gru(Builder *b, const GRUOp *op, Value **results)
{
    return expand_layer(b, op->op, &(Cell){GRU_GATES, 1, WORDS("Sigmoid", "Tanh"), gru_step},
                        results);
}

enum { INPUT, OUTPUT, FORGET, CELL, LSTM_GATES };

static Value *lstm_gate(Builder *b, const Layer *layer, Value *sums, int gate, Index at,
                        Value *cell)
{
    Value *peepholes = op_operand(layer->op, LAYER_PEEPHOLES);
    Value *sum = load_part(b, layer, sums, gate, at);
    if (peepholes && gate != CELL)
        sum = arith_fma(b, load_part(b, layer, peepholes, gate, at), cell, sum);
    return open_gate(b, layer, gate == CELL ? G : F, at, sum);
}

static void lstm_step(Builder *b, const Layer *layer, Value *inputs, Value **states)
{
    Value *recurred = recur(b, layer, states[0], 0, LSTM_GATES);
    Value *sums = add_shares(b, layer, inputs, recurred, LSTM_GATES);
    Space y = generate_begin(b, value_shape(states[1]));
    Value *cell = tile_load(b, states[1], y.index);
    Value *input = lstm_gate(b, layer, sums, INPUT, y.index, cell);
    Value *forget = op_int(layer->op, "input_forget")
                        ? complement(b, input)
                        : lstm_gate(b, layer, sums, FORGET, y.index, cell);
    Value *candidate = lstm_gate(b, layer, sums, CELL, y.index, cell);
    Value *fresh = arith_binary(b, ARITH_MUL, input, candidate);
    states[1] = generate_end(b, y, arith_fma(b, forget, cell, fresh));

    y = generate_begin(b, value_shape(states[0]));
    cell = tile_load(b, states[1], y.index);
    Value *output = lstm_gate(b, layer, sums, OUTPUT, y.index, cell);
    Value *shown = activate(b, layer, H, y.index.at[STATE_DIRECTION], cell);
    states[0] = generate_end(b, y, arith_binary(b, ARITH_MUL, output, shown));
}

bool expand_lstm(Builder *b, const LSTMOp *op, Value **results)
{
    Cell cell = {LSTM_GATES, 2, WORDS("Sigmoid", "Tanh", "Tanh"), lstm_step};
    return expand_layer(b, op->op, &cell, results);
}
