/* The GPU's schedule of matrix products and convolutions. A block computes a tile of the result,
 * and each of its warps a part of that in registers. Both operands pass through shared memory with
 * their depth along the rows, 128 bytes of it a round.
 *
 * A convolution's depth is its taps and channels together. A chunk lies within one tap, so it is a
 * piece of one pixel or of the padding, and no matrix of patches is ever built. Padding that is not
 * zero is copied from a constant. */
#include "lowering/emit/packing.h"
#include "lowering/emit/product_view.h"
#include "lowering/gpu/merge_groups.h"
#include "lowering/gpu/narrow_tile.h"

enum { ROWS, COLUMNS, WARPS_DOWN, WARPS_ACROSS, STAGES, TENSOR_CORES };
enum { ROUND_BYTES = BANK_CHUNKS * CHUNK_BYTES, PAIR_WIDTH = 2 * BLOCK_WIDTH };
/* Copies bypass the first cache, so those of padding are spread over this many lines of the second.
 */
enum { FILL_ROWS = 32 };

typedef struct Tiling {
    int rows, columns, warps_down, warps_across;
} Tiling;

/* From the one that loads least for each multiplication to the one that makes most blocks. */
static const Tiling tilings[] = {
    {128, 128, 2, 4}, {128, 64, 4, 2}, {64, 64, 2, 2}, {128, 32, 4, 1}, {64, 32, 2, 2},
    {32, 64, 2, 2},   {64, 16, 4, 1},  {32, 32, 2, 2}, {16, 32, 1, 2},  {16, 16, 1, 1},
};

static double ceil_quotient(int64_t size, int step)
{
    int64_t steps = size / step + (size % step != 0);
    return (double)steps;
}

/* The time of the blocks that one multiprocessor gets, by what they load and multiply. */
static double tiling_cost(const ProductView *view, const Tiling *tiling, double *blocks)
{
    *blocks = (double)dim_estimate(view->groups) *
              ceil_quotient(product_typical_rows(view), tiling->rows) *
              ceil_quotient(dim_estimate(view->columns), tiling->columns);
    double each = (double)tiling->rows * tiling->columns / 64 + tiling->rows + tiling->columns;
    return each * (*blocks > ENOUGH_BLOCKS ? *blocks / ENOUGH_BLOCKS : 1);
}

/* Smaller tiles are used up sooner, so their copies must start further ahead. Those that go through
 * registers cannot. */
static int choose_stages(const Tiling *tiling, const Target *target)
{
    int rows = tiling->rows + tiling->columns;
    if (target->sm < FIRST_AMPERE)
        return 2;
    if (rows > 128)
        return 3;
    return rows > 48 ? 4 : MOST_STAGES;
}

/* How many blocks of sums side by side hold one vector of each thread. Four threads store a piece
 * of a row, which should be no less than a sector of 32 bytes. */
static int wanted_run(const Op *anchor)
{
    return elem_size(value_elem(op_result(anchor))) == 1 ? 4 : 2;
}

static void choose(Scheduled *kernel)
{
    ProductView view = product_view(kernel->op);
    int64_t merged = op_is(kernel->op, TILE_CONV) ? groups_to_merge(kernel->op) : 1;
    view.groups = dim_divc(view.groups, merged);
    view.columns = dim_mulc(view.columns, merged);
    const Tiling *best = NULL;
    double lowest = 0;
    for (const Tiling *tiling = tilings; tiling < tilings + COUNT_OF(tilings); tiling++) {
        double blocks, cost = tiling_cost(&view, tiling, &blocks);
        bool is_last = tiling == tilings + COUNT_OF(tilings) - 1;
        if ((blocks >= ENOUGH_BLOCKS || (is_last && !best)) && (!best || cost < lowest)) {
            best = tiling;
            lowest = cost;
        }
    }
    kernel->values[ROWS] = best->rows;
    kernel->values[COLUMNS] = best->columns;
    kernel->values[WARPS_DOWN] = best->warps_down;
    kernel->values[WARPS_ACROSS] = best->warps_across;
    kernel->values[STAGES] = choose_stages(best, kernel->target);
    kernel->values[TENSOR_CORES] = choose_tensor_cores(kernel);
    /* Tensor cores outrun shared memory unless a warp has 64 x 64 sums. The registers for that are
     * there only if copies need none, and there are no addresses of pixels to keep. */
    if (best == tilings && kernel->values[TENSOR_CORES] && kernel->target->sm >= FIRST_AMPERE &&
        op_is(kernel->op, TILE_CONTRACT))
        kernel->values[WARPS_ACROSS] = 2;
    if (best->columns < best->warps_across * wanted_run(kernel->op) * BLOCK_WIDTH &&
        best->warps_across > 1 && best->rows > best->warps_down * BLOCK_HEIGHT) {
        kernel->values[WARPS_ACROSS] /= 2;
        kernel->values[WARPS_DOWN] *= 2;
    }
}

static bool takes(const Op *kernel)
{
    return is_gpu_product(kernel) && (op_is(kernel, TILE_CONTRACT) || groups_to_merge(kernel));
}

static void prepare(Scheduled *kernel)
{
    if (op_is(kernel->op, TILE_CONV))
        merge_groups(kernel->arena, kernel->op);
    ProductView view = product_view(kernel->op);
    Format format;
    if (!anchor_format(kernel, kernel->values[TENSOR_CORES], &format))
        return;
    operand_make_chunks(kernel->arena, &kernel->op->regions[ANCHOR_INPUT], view.input_depth_axis,
                        format.elem);
    if (!product_can_pack(&view))
        operand_make_chunks(kernel->arena, &kernel->op->regions[ANCHOR_WEIGHTS],
                            view.weight_depth_axis, format.weights);
}

typedef struct Block {
    const Emitter *e;
    ProductView view;
    Format format;
    Tiling tiling;
    Shape depth_shape; /* tap, and channels padded to whole chunks */
    int64_t round_depth;
    Shape packed_shape; /* group, panel, round, column, depth */
    Value *packed;      /* NULL if the weights are read where they lie, or are narrow */
    NarrowTile *narrow; /* NULL unless they are */
    Value *fill;        /* NULL if the padding is zeros */
    int run;            /* see wanted_run */
    Dim group, first_row, panel;
} Block;

/* A thread has columns 2t and 2t + 1 of each block of a run. With the weights in this order those
 * are neighbouring columns of the result, which it loads and stores as one vector. */
static Dim column_of(const Block *block, Dim panel, Dim row)
{
    int64_t run = block->run, width = run * BLOCK_WIDTH;
    Dim within = dim_modc(row, BLOCK_WIDTH), number = dim_modc(dim_divc(row, BLOCK_WIDTH), run);
    Dim column = dim_add(dim_mulc(dim_divc(within, 2), 2 * run),
                         dim_add(dim_mulc(number, 2), dim_modc(within, 2)));
    column = dim_add(column, dim_mulc(dim_divc(row, width), width));
    return dim_add(dim_mulc(panel, block->tiling.columns), column);
}

/* Splits a place in the depth into its tap and channel, and adds the condition that it exists. */
static Index locate_depth(const Block *block, Dim round, Dim start, Dim *c, Shape *conditions)
{
    Dim k = dim_add(dim_mulc(round, block->round_depth), start);
    Index at = index_delinearize(k, block->depth_shape);
    shape_append(conditions, dim_below(k, shape_count(k->ctx, block->depth_shape)));
    *c = at.at[1];
    return index_delinearize(at.at[0], block->view.taps);
}

/* Adds half of the last bit that tf32 keeps, and cuts off the rest. */
static Value *round_constant(Builder *b, Value *x)
{
    Value *bits = arith_bitcast(b, x, ELEM_U32);
    Value *raised = arith_binary(b, ARITH_ADD, bits, arith_int(b, bits->type, 0x1000));
    Value *cut = arith_binary(b, ARITH_AND, raised, arith_int(b, bits->type, 0xffffe000));
    Value *is_number = arith_binary(b, ARITH_EQ, x, x);
    return arith_select(b, is_number, arith_bitcast(b, cut, ELEM_F32), x);
}

static Index locate_weight(const void *user, Index at, Shape *inside)
{
    const Block *block = user;
    Dim c, column = column_of(block, at.at[1], at.at[3]);
    shape_append(inside, dim_below(column, block->view.columns));
    Index tap = locate_depth(block, at.at[2], at.at[4], &c, inside);
    shape_append(inside, dim_below(c, block->view.depth));
    return product_weight_index(&block->view, at.at[0], column, tap, c);
}

static Value *pack_weights(const Block *block)
{
    Packing packing;
    Shape inside = {0};
    Index from =
        locate_weight(block, packing_begin(&packing, block->e->b, block->packed_shape), &inside);
    Value *weight =
        packing_element(&packing, &block->view.op->regions[ANCHOR_WEIGHTS], from, inside);
    if (block->format.mma && block->format.elem == ELEM_F32)
        weight = round_constant(&packing.b, weight);
    const Attr *packed =
        packing_data(&packing, arith_cast(&packing.b, weight, block->format.weights));
    return constant_buffer(block->e->b, packed, MEMORY_DEVICE);
}

static Value *input_chunk(const void *user, Dim round, Dim row, Dim start, Shape *conditions)
{
    const Block *block = user;
    const Op *op = block->view.op;
    Dim c;
    Index tap = locate_depth(block, round, start, &c, conditions);
    Dim own = dim_add(block->first_row, row);
    shape_append(conditions, dim_below(own, block->view.rows));
    Index at = product_input_index(&block->view, block->group, own, tap, c);
    Value *place = operand_pointer(block->e, &op->regions[ANCHOR_INPUT], at);
    if (!op_is(op, TILE_CONV) || !conv_reads_padding(op))
        return place;
    Shape bounds = conv_bounds(op, at, 2, at.rank);
    if (!block->fill) {
        *conditions = shape_concat(*conditions, bounds);
        return place;
    }
    Dim spread = dim_add(dim_mulc(dim_modc(row, FILL_ROWS), block->round_depth), start);
    return loop_pick(block->e->b, bounds, place, loop_view(block->e->b, block->fill, spread));
}

static Value *fill_buffer(const Block *block)
{
    Context *ctx = block->e->b->ctx;
    Scalar fill = {.i = conv_fill(block->view.op)};
    const Type *type =
        type_tensor(ctx, block->format.elem, SHAPE(dim_const(ctx, FILL_ROWS * block->round_depth)));
    return fill.i ? constant_buffer(block->e->b, attr_splat(ctx, type, fill), MEMORY_DEVICE) : NULL;
}

static Value *weight_chunk(const void *user, Dim round, Dim row, Dim start, Shape *conditions)
{
    const Block *block = user;
    if (block->packed) {
        shape_append(conditions, dim_below(round, block->packed_shape.at[2]));
        Index at = SHAPE(block->group, block->panel, round, row, start);
        return loop_view(block->e->b, block->packed,
                         index_linearize(round->ctx, at, block->packed_shape));
    }
    Dim c, column = column_of(block, block->panel, row);
    Index tap = locate_depth(block, round, start, &c, conditions);
    shape_append(conditions, dim_below(column, block->view.columns));
    return operand_pointer(block->e, &block->view.op->regions[ANCHOR_WEIGHTS],
                           product_weight_index(&block->view, block->group, column, tap, c));
}

/* A thread's sums in the upper or lower row of `run` blocks. */
static Value *sums_of_row(Builder *b, Value *const *blocks, int run, bool lower)
{
    int first = lower ? 2 : 0;
    Value *left = PICK_LANES(b, blocks[0], blocks[1], first, first + 1, first + 4, first + 5);
    if (run == 2)
        return left;
    Value *right = sums_of_row(b, blocks + 2, 2, lower);
    return PICK_LANES(b, left, right, 0, 1, 2, 3, 4, 5, 6, 7);
}

static void finish(const Block *block, const WarpTile *tile, Dim first_row, Dim first_column)
{
    Builder *b = block->e->b;
    const ProductView *view = &block->view;
    first_row = dim_add(dim_add(block->first_row, first_row), dim_divc(tile->lane, 4));
    first_column = dim_add(dim_add(dim_mulc(block->panel, block->tiling.columns), first_column),
                           dim_mulc(dim_modc(tile->lane, 4), 2 * (int64_t)block->run));
    for (int half = 0; half < 2 * tile->down; half++) {
        for (int n = 0; n < tile->across; n += block->run) {
            Dim row = dim_addc(first_row, (int64_t)half * 8),
                column = dim_addc(first_column, (int64_t)n * BLOCK_WIDTH);
            Op *inside =
                when_begin(b, SHAPE(dim_below(row, view->rows), dim_below(column, view->columns)));
            Value *sums =
                sums_of_row(b, &tile->sums[half / 2 * tile->across + n], block->run, half % 2);
            Lanes lanes = lanes_within(b, 2 * block->run, column, view->columns);
            vectorize_epilogue(
                block->e, view->op,
                product_result_index(view, block->group, row, lanes_index(lanes, column)), sums,
                lanes);
            when_end(b, inside);
        }
    }
}

/* Of a round. A depth of less than one leaves the rest zeros. */
static int used_chunks(const Block *block)
{
    Dim depth = shape_count(block->e->b->ctx, block->depth_shape);
    int64_t pair = 2 * block->round_depth / BANK_CHUNKS;
    return depth->high < block->round_depth ? 2 * (int)dim_ceil_divc(depth, pair)->high
                                            : BANK_CHUNKS;
}

static void emit_block(Block *block, const Scheduled *kernel, Dim rounds)
{
    Builder *b = block->e->b;
    const Tiling *t = &block->tiling;
    int stages = (int)kernel->values[STAGES];
    /* Blocks that run together share their weights, and so read them from memory once. */
    Shape blocks = SHAPE(block->view.groups, dim_ceil_divc(block->view.columns, t->columns),
                         dim_ceil_divc(block->view.rows, t->rows));
    Grid grid = grid_begin(b, blocks, t->warps_down * t->warps_across * WARP_THREADS);
    block->group = grid.block.at[0];
    block->panel = grid.block.at[1];
    block->first_row = dim_mulc(grid.block.at[2], t->rows);
    SharedTile input = shared_tile(b, block->format.elem, t->rows, block->round_depth, stages);
    SharedTile weights = shared_tile(b, block->format.weights, t->columns, block->round_depth,
                                     block->narrow ? 1 : stages);

    Value *sums[MOST_WARP_BLOCKS];
    WarpTile tile = {block->format, grid.lane, t->rows / t->warps_down / BLOCK_HEIGHT,
                     t->columns / t->warps_across / BLOCK_WIDTH, sums};
    Dim first_row = dim_mulc(dim_divc(grid.warp, t->warps_across), t->rows / t->warps_down);
    Dim first_column = dim_mulc(dim_modc(grid.warp, t->warps_across), t->columns / t->warps_across);
    warp_tile_zero(b, &tile);
    Pipeline pipeline = {
        block->e,
        kernel->target,
        &grid,
        {{&input, input_chunk, .user = block}, {&weights, weight_chunk, .user = block}},
        stages,
        sums,
        .carried_count = tile.down * tile.across};
    if (block->narrow)
        narrow_tile_feed(block->narrow, &pipeline, block->group, block->panel);
    pipeline_begin(&pipeline, rounds);
    if (block->narrow)
        narrow_tile_widen(block->narrow, &pipeline, block->format, &weights);
    warp_multiply(b, &tile, (TileRows){&input, first_row, false},
                  (TileRows){&weights, first_column, block->packed || block->narrow},
                  used_chunks(block));
    pipeline_end(&pipeline);
    finish(block, &tile, first_row, first_column);
    tasks_end(b);
}

static bool check_tiling(const Op *op, const Tiling *t)
{
    int warps = t->warps_down * t->warps_across, copied_rows = warps * WARP_THREADS / BANK_CHUNKS;
    if (t->rows % (t->warps_down * BLOCK_HEIGHT) || t->columns % (t->warps_across * PAIR_WIDTH) ||
        t->rows % copied_rows || t->columns % copied_rows || (warps > 1 && warps % 2))
        return op_error(
            op, "the schedule's `rows` and `columns` must give each warp a multiple of 16 of each, "
                "and be multiples of 4 times the number of warps, which must be 1 or even");
    return t->rows * t->columns <= warps * MOST_WARP_BLOCKS * BLOCK_HEIGHT * BLOCK_WIDTH ||
           op_error(op, "the schedule gives a warp more sums than it has registers for");
}

static bool lower(const Scheduled *kernel, const Emitter *e)
{
    Context *ctx = e->b->ctx;
    const int64_t *values = kernel->values;
    Block block = {e, product_view(kernel->op),
                   .tiling = {(int)values[ROWS], (int)values[COLUMNS], (int)values[WARPS_DOWN],
                              (int)values[WARPS_ACROSS]}};
    const ProductView *view = &block.view;
    if (!anchor_format(kernel, values[TENSOR_CORES], &block.format) ||
        !check_tiling(kernel->op, &block.tiling))
        return false;
    int size = elem_size(block.format.elem), chunk = CHUNK_BYTES / size;
    block.round_depth = ROUND_BYTES / size;
    block.run = wanted_run(kernel->op);
    if (block.tiling.columns % (block.tiling.warps_across * block.run * BLOCK_WIDTH))
        block.run = 2;
    block.fill = fill_buffer(&block);
    block.depth_shape = SHAPE(shape_count(ctx, view->taps), dim_round_up(view->depth, chunk));
    Dim rounds = dim_ceil_divc(shape_count(ctx, block.depth_shape), block.round_depth);
    NarrowTile narrow;
    if (product_can_pack(view)) {
        block.packed_shape =
            SHAPE(view->groups, dim_ceil_divc(view->columns, block.tiling.columns), rounds,
                  dim_const(ctx, block.tiling.columns), dim_const(ctx, block.round_depth));
        if (narrow_tile_find(&narrow, view, block.format, block.depth_shape, block.packed_shape))
            block.narrow = &narrow;
        else
            block.packed = pack_weights(&block);
        if (block.narrow ? !narrow_tile_pack(&narrow, e, locate_weight, &block) : !block.packed)
            return false;
    }
    emit_block(&block, kernel, rounds);
    return true;
}

const ScheduleKind gpu_product = {
    "gpu-product",
    {
        [ROWS] = {"rows", 16, 256},
        [COLUMNS] = {"columns", 16, 256},
        [WARPS_DOWN] = {"warps_down", 1, 4},
        [WARPS_ACROSS] = {"warps_across", 1, 4},
        [STAGES] = {"stages", 2, MOST_STAGES},
        [TENSOR_CORES] = {"tensor_cores", 0, 1},
    },
    .on_gpu = true,
    .takes = takes,
    .choose = choose,
    .prepare = prepare,
    .lower = lower,
};
