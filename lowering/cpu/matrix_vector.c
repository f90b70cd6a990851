/* The schedule of a product of few rows, such as one token's, with narrow weights. Each weight is
 * used as it arrives from memory, so what counts is the number of instructions that widen it.
 *
 * A task is one strip of columns (codes.h). Integer codes take two instructions: a mask, which
 * leaves a code where it lies in the word, and a conversion. The rest is done to sums. The zero
 * and the scale come in after a run of steps, by
 *
 *     sum of x * (code - zero) * scale = (sum of x * code - zero * sum of x) * scale
 *
 * and the power of two that a code's place in the word brings is divided out at the very end. */
#include "lowering/cpu/matrix_vector.h"

#include "lowering/cpu/cpu.h"

enum { ROWS };

enum {
    FEW_ROWS = 16, /* for more, it pays to widen the weights once and to store them */
    MOST_ROWS = 4,
    LONGEST_RUN = 64, /* the two sums of a longer one would cancel too many digits */
    MOST_RUNS = 2048, /* their sums of x are on the stack */
    PREFETCH_BYTES = 2 << 10,
};

/* A run lies within one block. */
static int64_t run_length(const NarrowWeights *weights, int64_t depth)
{
    int64_t run = LONGEST_RUN;
    while (weights->block < depth && weights->block % run)
        run -= ROUND_STEPS;
    return run;
}

static bool has_suitable_weights(const ProductView *view)
{
    NarrowWeights weights;
    return dim_is(shape_count(view->op->ctx, view->taps), 1) && codes_find(view, &weights) &&
           view->depth->number / run_length(&weights, view->depth->number) < MOST_RUNS;
}

static bool takes(const Op *kernel)
{
    if (!is_matrix_product(kernel) || (op_is(kernel, TILE_CONV) && conv_reads_padding(kernel)))
        return false;
    ProductView view = product_view(kernel);
    return view.rows->high <= FEW_ROWS && has_suitable_weights(&view);
}

/* Half of the registers hold sums. */
static int tile_rows(const Target *target)
{
    return target->vector_registers / (2 * STRIP_VECTORS);
}

static void choose(Scheduled *kernel)
{
    kernel->values[ROWS] = tile_rows(kernel->target);
}

static void prepare(Scheduled *kernel)
{
    make_input_contiguous(kernel, product_view(kernel->op).input_depth_axis);
}
/* What the code for some rows of one strip is built from. */
typedef struct Tile {
    Builder *b;
    const PackedCodes *packed;
    const Type *type;
    StripPlace start;
    int64_t depth, run, runs;
    Value *input_sums; /* of each row and run; NULL for weights that are floats */
    int height;
    Dim first_row;
    Value *rows[MOST_ROWS];
} Tile;

static bool has_scales(const Tile *tile)
{
    return tile->packed->buffers[NARROW_SCALE];
}

static StripPlace place_of(const Tile *tile, Dim step)
{
    StripPlace at = tile->start;
    at.step = step;
    return at;
}

/* How far up a vector's codes are left. The top of a word would be taken for a sign. */
static int code_shift(const Tile *tile, int vector)
{
    int bits = tile->packed->weights.bits;
    return has_scales(tile) && (vector + 1) * bits < 32 ? vector * bits : 0;
}

static Value *load_codes(const Tile *tile, Dim step, int vector)
{
    Builder *b = tile->b;
    if (!has_scales(tile))
        return codes_load_part(b, tile->packed, NARROW_CODE, place_of(tile, step),
                               dim_const(b->ctx, vector));
    int bits = tile->packed->weights.bits, shift = code_shift(tile, vector);
    Value *words = codes_load(b, tile->packed, place_of(tile, step));
    Value *codes =
        shift == vector * bits
            ? arith_binary(b, ARITH_AND, words,
                           arith_int(b, words->type, ((1 << bits) - 1) << shift))
            : arith_binary(b, ARITH_SHR, words, arith_int(b, words->type, (int64_t)vector * bits));
    return arith_cast(b, arith_bitcast(b, codes, ELEM_I32), ELEM_F32);
}

/* A single row has too few sums to hide their latency, so its odd steps have sums of their own. */
static void add_steps(const Tile *tile, RegisterTile *sums, Dim first, int count)
{
    Builder *b = tile->b;
    for (int s = 0; s < count; s++) {
        Dim step = dim_addc(first, s);
        Value *factors[MOST_ROWS];
        for (int r = 0; r < tile->height; r++)
            factors[r] =
                loop_splat(b, loop_load(b, tile->rows[r], step, 1, NULL), tile->type->lanes);
        for (int v = 0; v < STRIP_VECTORS; v++) {
            Value *codes = load_codes(tile, step, v);
            for (int r = 0; r < tile->height; r++) {
                Value **sum = &sums->sums[(tile->height == 1 ? s % 2 : r) * STRIP_VECTORS + v];
                *sum = arith_fma(b, factors[r], codes, *sum);
            }
        }
    }
}

static RegisterTile sum_with_codes(const Tile *tile, Dim first, int64_t steps)
{
    Builder *b = tile->b;
    RegisterTile sums =
        tile_of_zeros(b, tile->height == 1 ? 2 : tile->height, STRIP_VECTORS, tile->type);
    int count = sums.rows * sums.vectors;
    int64_t whole = steps / ROUND_STEPS;
    if (whole) {
        Nest rounds = nest_begin(b, SHAPE(dim_const(b->ctx, whole)), sums.sums, count);
        Dim step = dim_add(first, dim_mulc(rounds.index.at[0], ROUND_STEPS));
        codes_prefetch(b, tile->packed, NARROW_CODE, place_of(tile, step), PREFETCH_BYTES, 1);
        add_steps(tile, &sums, step, ROUND_STEPS);
        nest_end(b, &rounds, sums.sums, count);
    }
    add_steps(tile, &sums, dim_addc(first, whole * ROUND_STEPS), (int)(steps % ROUND_STEPS));
    for (int v = 0; tile->height == 1 && v < STRIP_VECTORS; v++)
        sums.sums[v] = arith_binary(b, ARITH_ADD, sums.sums[v], sums.sums[STRIP_VECTORS + v]);
    sums.rows = tile->height;
    return sums;
}

static Value *times_power(Builder *b, Value *x, int shift, double sign)
{
    double power = shift < 0 ? 1.0 / (1 << -shift) : 1 << shift;
    return arith_binary(b, ARITH_MUL, x, arith_float(b, x->type, sign * power));
}

static Dim input_sum_place(const Tile *tile, Dim row, Dim run)
{
    return dim_add(dim_mulc(row, tile->runs), run);
}

static void add_run(const Tile *tile, RegisterTile *totals, Dim run, int64_t steps)
{
    Builder *b = tile->b;
    Dim first = dim_mulc(run, tile->run);
    for (NarrowPart part = NARROW_ZERO; part <= NARROW_SCALE; part++)
        codes_prefetch(b, tile->packed, part, place_of(tile, first), PREFETCH_BYTES / 4, 1);
    RegisterTile sums = sum_with_codes(tile, first, steps);
    Value *inputs[MOST_ROWS];
    for (int r = 0; r < tile->height; r++) {
        Dim at = input_sum_place(tile, dim_addc(tile->first_row, r), run);
        inputs[r] = loop_splat(b, loop_load(b, tile->input_sums, at, 1, NULL), tile->type->lanes);
    }
    for (int v = 0; v < STRIP_VECTORS; v++) {
        Dim vector = dim_const(b->ctx, v);
        Value *zero = codes_load_part(b, tile->packed, NARROW_ZERO, place_of(tile, first), vector);
        zero = times_power(b, zero, code_shift(tile, v), -1);
        Value *scale =
            codes_load_part(b, tile->packed, NARROW_SCALE, place_of(tile, first), vector);
        for (int r = 0, i = v; r < tile->height; r++, i += STRIP_VECTORS) {
            Value *centred = arith_fma(b, zero, inputs[r], sums.sums[i]);
            totals->sums[i] = arith_fma(b, centred, scale, totals->sums[i]);
        }
    }
}

static RegisterTile multiply(const Tile *tile)
{
    Builder *b = tile->b;
    int64_t depth = tile->depth, run = tile->run;
    if (!has_scales(tile))
        return sum_with_codes(tile, tile->start.step, depth);
    RegisterTile totals = tile_of_zeros(b, tile->height, STRIP_VECTORS, tile->type);
    int count = totals.rows * totals.vectors;
    if (depth >= run) {
        Nest runs = nest_begin(b, SHAPE(dim_const(b->ctx, depth / run)), totals.sums, count);
        add_run(tile, &totals, runs.index.at[0], run);
        nest_end(b, &runs, totals.sums, count);
    }
    if (depth % run)
        add_run(tile, &totals, dim_const(b->ctx, depth / run), depth % run);
    for (int i = 0; i < count; i++)
        totals.sums[i] = times_power(b, totals.sums[i], -code_shift(tile, i % STRIP_VECTORS), 1);
    return totals;
}

static Value *row_pointer(const Emitter *e, const ProductView *view, const Tile *tile, Dim row)
{
    Index at = product_input_index(view, tile->start.group, row,
                                   index_new(e->b->ctx, view->taps.rank), tile->start.step);
    return operand_pointer(e, &view->op->regions[ANCHOR_INPUT], at);
}

static void sum_run(const Tile *tile, Value *inputs, Dim row, Dim run, int64_t steps)
{
    Builder *b = tile->b;
    Value *sum = NULL;
    for (int64_t s = 0; s < steps; s += ROUND_STEPS) {
        Lanes lanes = lanes_new(b, ROUND_STEPS, dim_const(b->ctx, steps - s));
        Dim at = dim_addc(dim_mulc(run, tile->run), s);
        Value *x = loop_load(b, inputs, at, lanes.count, lanes.mask);
        sum = sum ? arith_binary(b, ARITH_ADD, sum, x) : x;
    }
    loop_store(b, combine_lanes(b, REDUCE_ADD, sum), tile->input_sums,
               input_sum_place(tile, row, run), NULL);
}

/* A thread does this once for the strips that follow each other. Within the loop over runs, these
 * long chains would hold up the rest. */
static void sum_inputs(const Emitter *e, const ProductView *view, const Tile *tile, Dim task,
                       Dim count)
{
    Builder *b = e->b;
    Value *begun =
        build_value(b, LOOP_FIRST_TASK, type_scalar(b->ctx, ELEM_I64), NO_VALUES, NO_ATTRS);
    Dim first = let_begin(b, begun, count, 0).index;
    Op *anew = when_begin(b, SHAPE(dim_mulc(dim_min(dim_sub(task, first), tile->start.strip), -1)));
    Nest rows = nest_begin(b, SHAPE(view->rows), NULL, 0);
    Dim row = rows.index.at[0], whole = dim_const(b->ctx, tile->depth / tile->run);
    Value *inputs = row_pointer(e, view, tile, row);
    if (whole->number) {
        Nest runs = nest_begin(b, SHAPE(whole), NULL, 0);
        sum_run(tile, inputs, row, runs.index.at[0], tile->run);
        nest_end(b, &runs, NULL, 0);
    }
    if (tile->depth % tile->run)
        sum_run(tile, inputs, row, whole, tile->depth % tile->run);
    nest_end(b, &rows, NULL, 0);
    when_end(b, anew);
}

/* Codes are larger than their weights, and the two sums of an infinite input cancel to NaN. So a
 * vector of sums that is not finite is taken again, as floats would have it. */
static Value *redo_unless_finite(const Emitter *e, const ProductView *view, const Tile *tile,
                                 Dim row, Dim vector, Value *sum)
{
    Builder *b = e->b;
    Value *nothing = arith_binary(b, ARITH_SUB, sum, sum);
    Value *is_odd = arith_cast(b, arith_binary(b, ARITH_NE, nothing, nothing), ELEM_I32);
    Op *redo =
        if_nonzero_begin(b, arith_cast(b, combine_lanes(b, REDUCE_MAX, is_odd), ELEM_I64), 1);
    Value *inputs = row_pointer(e, view, tile, row), *again = arith_float(b, tile->type, 0),
          *weights;
    Nest steps = nest_begin(b, SHAPE(view->depth), &again, 1);
    codes_widen(b, tile->packed, place_of(tile, steps.index.at[0]), vector, 1, &weights);
    Value *x = loop_splat(b, loop_load(b, inputs, steps.index.at[0], 1, NULL), tile->type->lanes);
    again = arith_fma(b, x, weights, again);
    nest_end(b, &steps, &again, 1);
    if_nonzero_end(b, redo, &again, &sum);
    return again;
}

/* Runs `count` tiles from row `first` on. */
static void emit_tiles(const Emitter *e, const ProductView *view, Tile tile, Dim first, Dim count)
{
    Builder *b = e->b;
    if (dim_is(count, 0))
        return;
    int width = STRIP_VECTORS * tile.type->lanes;
    Value *stored = loop_stack(b, ELEM_F32, (int64_t)tile.height * width);
    Nest tiles = nest_begin(b, SHAPE(count), NULL, 0);
    first = dim_add(first, dim_mulc(tiles.index.at[0], tile.height));
    Dim numbers[MOST_ROWS], group = tile.start.group;
    for (int r = 0; r < tile.height; r++) {
        numbers[r] = dim_const(b->ctx, r);
        tile.rows[r] = row_pointer(e, view, &tile, dim_addc(first, r));
    }
    tile.first_row = first;
    RegisterTile totals = multiply(&tile);
    tile_store_sums(b, &totals, stored, numbers);

    Nest rows = nest_begin(b, SHAPE(dim_const(b->ctx, tile.height)), NULL, 0);
    Dim r = rows.index.at[0], first_column = dim_mulc(tile.start.strip, width);
    Dim columns = block_length(view->columns, dim_const(b->ctx, width), tile.start.strip);
    for (Strip strip = strip_over(b, columns, tile.type->lanes); strip_next(&strip);) {
        Value *sum =
            loop_load(b, stored, dim_add(dim_mulc(r, width), strip.start), tile.type->lanes, NULL);
        if (has_scales(&tile))
            sum = redo_unless_finite(e, view, &tile, dim_add(first, r),
                                     dim_divc(strip.start, tile.type->lanes), sum);
        Dim column = lanes_index(strip.lanes, dim_add(first_column, strip.start));
        vectorize_epilogue(e, view->op,
                           product_result_index(view, group, dim_add(first, r), column), sum,
                           strip.lanes);
    }
    nest_end(b, &rows, NULL, 0);
    nest_end(b, &tiles, NULL, 0);
}

/* `wanted` is 1, or 0 for no tasks. */
static void emit_launch(const Scheduled *kernel, const Emitter *e, const PackedCodes *packed,
                        int height, Dim wanted)
{
    ProductView view = product_view(kernel->op);
    Dim zero = dim_const(e->b->ctx, 0);
    Dim strips = dim_ceil_divc(view.columns, (int64_t)STRIP_VECTORS * packed->lanes);
    Shape tasks = SHAPE(wanted, view.groups, strips);
    Dim count = shape_count(e->b->ctx, tasks), task = parallel_begin(e->b, count).index;
    Index at = name_coordinates(e->b, task, tasks);
    Tile tile = {e->b,
                 packed,
                 sum_type(kernel),
                 {at.at[1], at.at[2], zero, zero},
                 view.depth->number,
                 run_length(&packed->weights, view.depth->number),
                 .height = height};
    tile.runs = dim_ceil_divc(view.depth, tile.run)->number;
    if (has_scales(&tile)) {
        tile.input_sums = loop_stack(e->b, ELEM_F32, FEW_ROWS * tile.runs);
        sum_inputs(e, &view, &tile, task, count);
    }
    Dim whole = dim_divc(view.rows, height), left = dim_modc(view.rows, height);
    emit_tiles(e, &view, tile, zero, whole);
    tile.height = dim_is_const(left) && left->number ? (int)left->number : 1;
    emit_tiles(e, &view, tile, dim_mulc(whole, height), dim_divc(left, tile.height));
    tasks_end(e->b);
}

static bool lower(const Scheduled *kernel, const Emitter *e)
{
    PackedCodes packed;
    if (!codes_pack(kernel, e, &packed))
        return false;
    emit_launch(kernel, e, &packed, (int)kernel->values[ROWS], dim_const(e->b->ctx, 1));
    return true;
}

Dim matrix_vector_if_few(const Scheduled *kernel, const Emitter *e, const PackedCodes *packed)
{
    ProductView view = product_view(kernel->op);
    Dim one = dim_const(e->b->ctx, 1);
    if (dim_is_const(view.rows) || view.rows->low > FEW_ROWS || !op_is(kernel->op, TILE_CONTRACT) ||
        !has_suitable_weights(&view) ||
        !operand_is_contiguous(&kernel->op->regions[ANCHOR_INPUT], view.input_depth_axis))
        return one;
    Dim many = dim_minc(dim_maxc(dim_addc(view.rows, -FEW_ROWS), 0), 1);
    emit_launch(kernel, e, packed, tile_rows(kernel->target), dim_sub(one, many));
    return many;
}

const ScheduleKind cpu_matrix_vector = {
    "matrix-vector",    {[ROWS] = {"rows", 1, MOST_ROWS}},
    .takes = takes,     .choose = choose,
    .prepare = prepare, .lower = lower,
};
