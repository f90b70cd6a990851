/* The schedule of a convolution in which each channel has a filter of its own. There is no sum over
 * channels to tile, so a vector holds neighbouring channels, and a tile is a run of pixels along
 * the last axis. Each input vector is loaded once for all the pixels of the run that use it.
 *
 * Groups that are too narrow for a register tile run this way too. There is then a step for each
 * input channel of a group, in which every lane takes that input of its own group. */
#include "lowering/cpu/cpu.h"
#include "lowering/cpu/lines.h"
#include "lowering/emit/interleave.h"
#include "lowering/emit/packing.h"

enum { PIXELS, BLOCK_LINES };
enum { MOST_TAPS_IN_LINE = 128, TAPS_AT_ONCE = 15, TASK_STEPS = 16 << 10 };

static int group_inputs(const Op *conv)
{
    return (int)region_extents(&conv->regions[ANCHOR_WEIGHTS]).at[1]->number;
}

static int group_outputs(const Op *conv)
{
    return (int)(region_extents(&conv->regions[ANCHOR_WEIGHTS]).at[0]->number /
                 op_int(conv, "groups"));
}

/* Whether no vector, of any target, straddles the edge of a group. */
static bool has_narrow_groups(const Op *conv)
{
    enum { WIDEST_VECTOR = 16 };
    const Region *weights = &conv->regions[ANCHOR_WEIGHTS];
    Shape w = region_extents(weights);
    int64_t groups = op_int(conv, "groups");
    if (groups == 1 || !shape_is_static(w) || !operand_is_constant(weights))
        return false;
    int inputs = group_inputs(conv), outputs = group_outputs(conv);
    return inputs > 0 && dim_is(w.at[1], inputs) && inputs <= outputs &&
           WIDEST_VECTOR % outputs == 0 && dim_is(w.at[0], outputs * groups);
}

static bool takes(const Op *kernel)
{
    return op_is(kernel, TILE_CONV) && value_rank(op_result(kernel)) <= MOST_CONV_RANK &&
           (conv_is_depthwise(kernel) || has_narrow_groups(kernel)) &&
           extent_from_end(kernel, ANCHOR_WEIGHTS, 1)->number <= MOST_TAPS_IN_LINE;
}

static bool pays(const Scheduled *kernel)
{
    return group_outputs(kernel->op) <= sum_type(kernel)->lanes;
}

static void prepare(Scheduled *kernel)
{
    make_input_contiguous(kernel, CHANNEL_AXIS);
}
static void choose(Scheduled *kernel)
{
    Context *ctx = kernel->op->ctx;
    Shape result = value_shape(op_result(kernel->op));
    Dim width = result.at[result.rank - 1];
    int most = kernel->target->vector_registers >= 32 ? 8 : 7;
    int64_t pixels = most;
    if (dim_is_const(width) && width->number)
        pixels = dim_ceil_div(width, dim_ceil_divc(width, most))->number;
    Dim weights = shape_count(ctx, region_extents(&kernel->op->regions[ANCHOR_WEIGHTS]));
    int64_t line_steps = dim_estimate(dim_mul(weights, width)) / sum_type(kernel)->lanes;
    kernel->values[PIXELS] = pixels;
    kernel->values[BLOCK_LINES] = 1 + TASK_STEPS / (line_steps > 1 ? line_steps : 1);
}

/* One run of pixels, for one vector of channels. */
typedef struct Run {
    const Emitter *e;
    const Op *conv;
    Value *weights; /* tap, channel */
    Value *zeros;
    bool in_floats; /* though the sums are of bytes */
    Dim padded_channels;
    Index line; /* the result's index, but for the channel and the last axis */
    const RowTiles *pixels;
    const Strip *channels;
    Dim member; /* the input channel of a group that this step takes */
} Run;

/* For each lane, the step's input of its group. */
static Value *load_members(const Run *run, Value *pixel)
{
    Builder *b = run->e->b;
    int lanes = run->channels->lanes.count;
    int inputs = group_inputs(run->conv), outputs = group_outputs(run->conv);
    Dim first = dim_mulc(dim_divc(run->channels->start, outputs), inputs);
    if (outputs >= lanes)
        return loop_splat(b, loop_load(b, pixel, dim_add(first, run->member), 1, NULL), lanes);
    Dim left =
        dim_sub(extent_from_end(run->conv, ANCHOR_INPUT, run->line.rank - CHANNEL_AXIS), first);
    Value *groups = loop_load(b, pixel, first, lanes, lanes_new(b, lanes, left).mask);
    int64_t picks[MAX_LANES];
    for (int lane = 0; lane < lanes; lane++)
        picks[lane] = (int64_t)lane / outputs * inputs + run->member->number;
    return loop_shuffle(b, groups, groups, (Ints){lanes, picks});
}

static Value *load_input(const Run *run, Index at, Dim position)
{
    Builder *b = run->e->b;
    at.at[at.rank - 1] = position;
    Value *pointer = operand_pointer(run->e, &run->conv->regions[ANCHOR_INPUT], at);
    int first = conv_fill(run->conv) ? 2 : at.rank - 1; /* a line of zeros has been skipped */
    pointer = loop_pick(b, conv_bounds(run->conv, at, first, at.rank), pointer, run->zeros);
    if (group_outputs(run->conv) > 1)
        return load_members(run, pointer);
    return loop_load(b, pointer, run->channels->start, run->channels->lanes.count,
                     run->channels->lanes.mask);
}

/* Adds `taps` taps along the last axis, from `first` on. `at` is the input's line, and `line_start`
 * numbers the first tap of the filter's line. */
static void add_taps(const Run *run, RegisterTile *tile, Index at, Dim line_start, int first,
                     int taps)
{
    Builder *b = run->e->b;
    Value *weights[TAPS_AT_ONCE];
    for (int t = 0; t < taps; t++) {
        Dim step = dim_mulc(dim_addc(line_start, first + t), group_inputs(run->conv));
        Dim row = dim_mul(dim_add(step, run->member), run->padded_channels);
        weights[t] =
            loop_load(b, run->weights, dim_add(row, run->channels->start), tile->type->lanes, NULL);
    }
    Dim positions[MOST_TILE_ROWS * TAPS_AT_ONCE];
    int count = tile->rows * taps;
    for (int i = 0; i < count; i++)
        positions[i] = conv_input_position(run->conv, at.rank - 3, run->pixels->at[i / taps],
                                           dim_const(b->ctx, first + i % taps));
    for (int i = 0; i < count; i++) {
        Dim position = positions[i];
        Value *input =
            position ? arith_cast(b, load_input(run, at, position), tile->type->elem) : NULL;
        for (int j = i; input && j < count; j++) {
            if (positions[j] != position)
                continue;
            tile->sums[j / taps] = multiply_add(b, input, weights[j % taps], tile->sums[j / taps]);
            positions[j] = NULL;
        }
    }
}

/* A shuffle needs to know its member, so then the steps are written out. */
static void add_line(Run run, RegisterTile *tile, Index at, Dim line_start)
{
    Builder *b = run.e->b;
    int taps = (int)extent_from_end(run.conv, ANCHOR_WEIGHTS, 1)->number;
    int inputs = group_inputs(run.conv);
    int written = group_outputs(run.conv) < tile->type->lanes ? inputs : 1;
    Nest members =
        nest_begin(b, SHAPE(dim_const(b->ctx, inputs / written)), tile->sums, tile->rows);
    for (int m = 0; m < written; m++) {
        run.member = dim_addc(members.index.at[0], m);
        for (int t = 0; t < taps; t += TAPS_AT_ONCE)
            add_taps(&run, tile, at, line_start, t,
                     taps - t < TAPS_AT_ONCE ? taps - t : TAPS_AT_ONCE);
    }
    nest_end(b, &members, tile->sums, tile->rows);
}

/* Asks for the lines of the input that the next line of the result will be the first to read. */
static void prefetch_lines(const Run *run)
{
    Builder *b = run->e->b;
    int rank = run->line.rank;
    Ints strides = op_ints(run->conv, "strides");
    if (rank != 4 || strides.at[0] * strides.at[1] > 4 || !input_is_far(run->conv))
        return;
    Dim zero = dim_const(b->ctx, 0),
        last_tap = dim_addc(extent_from_end(run->conv, ANCHOR_WEIGHTS, 2), -1);
    Dim line = conv_input_position(run->conv, 0, dim_addc(run->line.at[2], 1), last_tap);
    for (int down = 0; down < strides.at[0]; down++) {
        for (int i = 0; i < run->pixels->height * strides.at[1]; i++) {
            Index at = run->line;
            at.at[2] = dim_addc(line, -down);
            at.at[3] = dim_addc(conv_input_position(run->conv, 1, run->pixels->at[0], zero), i);
            loop_prefetch(b, operand_pointer(run->e, &run->conv->regions[ANCHOR_INPUT], at),
                          run->channels->start, 2);
        }
    }
}

static void emit_run(const Run *run, const Type *type)
{
    Builder *b = run->e->b;
    Shape w = region_extents(&run->conv->regions[ANCHOR_WEIGHTS]);
    Shape outer_taps = shape_slice(w, 2, w.rank - 1);
    int taps = (int)w.at[w.rank - 1]->number;
    prefetch_lines(run);
    RegisterTile tile = tile_of_zeros(b, run->pixels->height, 1, type);
    Value *origin = run->in_floats ? arith_float(b, type, INTEGER_FLOAT_ORIGIN) : NULL;
    for (int r = 0; origin && r < tile.rows; r++)
        tile.sums[r] = origin;
    Nest nest = nest_begin(b, outer_taps, tile.sums, tile.rows);
    Index at = run->line;
    for (int d = 0; d < outer_taps.rank; d++)
        at.at[d + 2] = conv_input_position(run->conv, d, at.at[d + 2], nest.index.at[d]);

    RegisterTile before = tile;
    Op *inside = if_begin(b, conv_bounds(run->conv, at, 2, conv_fill(run->conv) ? 2 : at.rank - 1),
                          tile.rows);
    Dim line_start = dim_mulc(index_linearize(b->ctx, nest.index, outer_taps), taps);
    add_line(*run, &tile, at, line_start);
    if_else(b, inside, (Values){tile.rows, tile.sums});
    Value *after = if_end(b, inside, (Values){tile.rows, before.sums});
    for (int r = 0; r < tile.rows; r++)
        tile.sums[r] = &after[r];
    nest_end(b, &nest, tile.sums, tile.rows);

    at = run->line;
    at.at[CHANNEL_AXIS] = lanes_index(run->channels->lanes, run->channels->start);
    Pending vectors[MOST_TILE_ROWS];
    for (int r = 0; r < tile.rows; r++) {
        at.at[at.rank - 1] = run->pixels->at[r];
        if (origin) {
            Value *bits = arith_bitcast(b, tile.sums[r], ELEM_I32);
            tile.sums[r] = arith_binary(b, ARITH_SUB, bits, arith_bitcast(b, origin, ELEM_I32));
        }
        vectors[r] = (Pending){at, tile.sums[r], run->channels->lanes};
    }
    interleave_epilogues(run->e, run->conv, vectors, tile.rows);
}

static void emit_line(Run run, const Scheduled *kernel, Index line)
{
    Builder *b = run.e->b;
    const Type *type = type_vector(b->ctx, value_elem(run.weights), sum_type(kernel)->lanes);
    Shape result = value_shape(op_result(kernel->op));
    Dim width = result.at[result.rank - 1];
    run.line = line;
    for (RowTiles pixels = row_tiles(b, width, (int)kernel->values[PIXELS], width);
         row_tiles_next(&pixels);) {
        for (Strip strip = strip_over(b, result.at[CHANNEL_AXIS], type->lanes);
             strip_next(&strip);) {
            run.pixels = &pixels;
            run.channels = &strip;
            emit_run(&run, type);
        }
    }
}

/* A short sum of bytes is exact in an f32, whose multiply-add is the fastest that vectors have. */
static bool floats_are_exact(const Op *conv)
{
    Shape w = region_extents(&conv->regions[ANCHOR_WEIGHTS]);
    return is_byte_product(conv) && shape_count(conv->ctx, shape_slice(w, 1, w.rank))->number <
                                        INTEGER_FLOAT_REACH / (UINT8_MAX * -INT8_MIN);
}

static bool lower(const Scheduled *kernel, const Emitter *e)
{
    Builder *b = e->b;
    const Type *type = sum_type(kernel);
    Shape lines = value_shape(op_result(kernel->op));
    Dim channels = lines.at[CHANNEL_AXIS];
    lines.at[CHANNEL_AXIS] = lines.at[lines.rank - 1] = dim_const(b->ctx, 1);
    Run run = {e, kernel->op, .padded_channels = dim_round_up(channels, type->lanes)};
    run.in_floats = floats_are_exact(kernel->op);
    run.weights = pack_depthwise_weights(e, kernel->op, run.padded_channels,
                                         run.in_floats ? ELEM_F32 : type->elem);
    if (!run.weights)
        return false;
    run.zeros = padding_buffer(e, kernel->op, channels); /* no fewer than the input has */
    if (kernel->line) {
        Dim zero = dim_const(b->ctx, 0);
        emit_line(run, kernel, SHAPE(kernel->item, zero, kernel->line, zero));
        return true;
    }

    Dim count = shape_count(b->ctx, lines), each = dim_const(b->ctx, kernel->values[BLOCK_LINES]);
    Dim block = tasks_begin(b, SHAPE(dim_ceil_div(count, each))).at[0];
    Nest nest = nest_begin(b, SHAPE(block_length(count, each, block)), NULL, 0);
    emit_line(run, kernel,
              index_delinearize(dim_add(dim_mul(block, each), nest.index.at[0]), lines));
    nest_end(b, &nest, NULL, 0);
    tasks_end(b);
    return true;
}

const ScheduleKind cpu_depthwise = {
    "depthwise",
    {[PIXELS] = {"pixels", 1, MOST_TILE_ROWS}, [BLOCK_LINES] = {"block_lines", 1, 1 << 30}},
    .by_lines = true,
    .takes = takes,
    .pays = pays,
    .choose = choose,
    .prepare = prepare,
    .lower = lower,
};
