/* The schedule of matrix products and convolutions.
 *
 * The columns are cut into panels one register tile wide, and the rows into blocks; a task is one
 * panel of one block. Constant weights are packed in the order in which they are read, and each
 * tile asks for its share of the next piece while it works on this one, so that weights stream from
 * memory behind the arithmetic. The input is never packed. A row that falls into a convolution's
 * padding points at zeros.
 *
 * A deep product is cut into blocks of depth too, so that one block of weights stays in the cache
 * for all the rows. Its sums then wait on the stack between blocks. A block of narrow weights is
 * widened to the stack, once for all of a task's rows. */
#include "lowering/cpu/byte_tile.h"
#include "lowering/cpu/cpu.h"
#include "lowering/cpu/lines.h"
#include "lowering/cpu/matrix_vector.h"
#include "lowering/emit/interleave.h"
#include "lowering/emit/packing.h"
#include "lowering/emit/product_view.h"
#include "lowering/layout.h"

enum { ROWS, VECTORS, BLOCK_ROWS, BLOCK_DEPTH, ROWS_OUTSIDE };

enum {
    WEIGHT_BLOCK_STEPS = 384, /* a block of weights that stays near the core */
    UNBLOCKED_STEPS = 640,    /* up to here, cutting it would gain less than it costs */
    MOST_BLOCK_ROWS = 256,    /* their sums are on the stack */
    INPUT_BLOCK_BYTES = 96 << 10,
    STREAMED_ELEMENTS = 64 << 10,
    ENOUGH_TASKS = 8,
    LEAST_TASK_STEPS = 8 << 10, /* of one vector each */
    FEWEST_POINTED_CHANNELS = 16,
    TILES_OF_A_LINE = 8, /* make a block, in a chain */
    WIDE_PADDING = 8,    /* is at least this part of its axis */
};

static void prepare_input(Scheduled *kernel, const ProductView *view)
{
    Region *input = &kernel->op->regions[ANCHOR_INPUT];
    int axis = view->input_depth_axis;
    /* With few channels, choosing a pointer for each tap would take as long as using it, and any
     * stride is as good. */
    bool shallow = view->depth->high < FEWEST_POINTED_CHANNELS;
    bool contiguous = operand_is_contiguous(input, axis);
    Storage storage =
        storage_with_innermost(input, shallow && !contiguous ? input->indices.rank - 1 : axis);
    storage.with_border = op_is(kernel->op, TILE_CONV) && conv_reads_padding(kernel->op) &&
                          (shallow || !contiguous || !dim_is_const(view->depth));
    bool uneven =
        shallow && op_is(kernel->op, TILE_CONV) && !operand_stride(input, input->indices.rank - 1);
    if (storage.with_border || uneven || !operand_stride(input, axis))
        operand_store(kernel->arena, input, storage);
}

/* Whether the taps of a line can be read as one run of bytes. */
static bool has_adjacent_taps(const Op *anchor)
{
    const Region *input = &anchor->regions[ANCHOR_INPUT];
    return op_is(anchor, TILE_CONV) && !conv_reads_padding(anchor) &&
           operand_is_contiguous(input, CHANNEL_AXIS) &&
           operand_stride(input, input->indices.rank - 1) == region_extents(input).at[CHANNEL_AXIS];
}

static void prepare_bytes(Scheduled *kernel, const ProductView *view)
{
    Region *input = &kernel->op->regions[ANCHOR_INPUT];
    bool contiguous = operand_is_contiguous(input, view->input_depth_axis);
    Storage storage = storage_with_innermost(input, view->input_depth_axis);
    storage.with_border = op_is(kernel->op, TILE_CONV) && conv_reads_padding(kernel->op) &&
                          (view->depth->high < FEWEST_POINTED_CHANNELS || !contiguous);
    if (storage.with_border || !contiguous ||
        (byte_tile_needs_joined_taps(kernel->op) && !has_adjacent_taps(kernel->op)))
        operand_store(kernel->arena, input, storage);
}

static void prepare(Scheduled *kernel)
{
    ProductView view = product_view(kernel->op);
    if (has_byte_tile(kernel->op, kernel->target)) {
        prepare_bytes(kernel, &view);
        return;
    }
    prepare_input(kernel, &view);
    Region *weights = &kernel->op->regions[ANCHOR_WEIGHTS];
    if (product_can_pack(&view) || (operand_stride(weights, view.weight_depth_axis) &&
                                    operand_is_contiguous(weights, view.weight_column_axis)))
        return;
    Storage storage = storage_with_innermost(weights, view.weight_depth_axis);
    storage.layout =
        layout_with_innermost(storage.layout, weights->indices.rank, view.weight_column_axis);
    operand_store(kernel->arena, weights, storage);
}

static int64_t ceil_div(int64_t a, int64_t b)
{
    return a / b + (a % b != 0);
}

static int64_t clamp(double value, int64_t least, int64_t most)
{
    return value<(double)least ? least : value>(double) most ? most : (int64_t)value;
}

static int64_t typical(Dim d)
{
    return clamp((double)dim_estimate(d), 1, INT32_MAX);
}

/* Blocks of equal depth, or 0 for no blocks. */
static int64_t choose_block_depth(const ProductView *view, int64_t tile_rows, int step_depth)
{
    int64_t depth = ceil_div(typical(view->depth), step_depth),
            taps = typical(shape_count(view->op->ctx, view->taps));
    if (view->rows->high <= tile_rows || depth * taps <= UNBLOCKED_STEPS ||
        !dim_is_const(view->depth))
        return 0;
    int64_t wanted = clamp((double)WEIGHT_BLOCK_STEPS / (double)taps, 64, depth);
    int64_t blocks = ceil_div(depth, wanted);
    return blocks == 1
               ? 0
               : ceil_div(ceil_div(depth, blocks), UNROLLED_STEPS) * UNROLLED_STEPS * step_depth;
}

/* Equal blocks of at most `most` rows. While tasks are few, an odd one would leave a thread idle,
 * so there may be more blocks than needed, as long as each is worth handing out. */
static int64_t even_block_rows(int64_t rows, int64_t height, int64_t least, int64_t most,
                               int64_t panels)
{
    int64_t tiles = ceil_div(rows, height), fewest = ceil_div(tiles, ceil_div(most, height));
    for (int64_t blocks = fewest; blocks * panels < 4 * ENOUGH_TASKS && rows / blocks >= least;
         blocks++) {
        int64_t each = ceil_div(tiles, blocks), tasks = ceil_div(tiles, each) * panels;
        if (tasks % 2 == 0 &&
            (tasks >= ENOUGH_TASKS || panels % 2 == 0 || rows / (blocks + 2) < least))
            return each * height;
    }
    return ceil_div(tiles, fewest) * height;
}

static void choose(Scheduled *kernel)
{
    ProductView view = product_view(kernel->op);
    const Type *type = sum_type(kernel);
    int vectors = choose_tile_vectors(kernel, view.columns);
    int step_depth = has_byte_tile(kernel->op, kernel->target) ? STEP_DEPTH : 1;
    /* With few rows, only a wider tile has enough sums to hide their latency. */
    while (view.rows->high < 2 * MOST_CHAINS && view.rows->high * vectors < 2 * MOST_CHAINS &&
           2 * vectors <= MOST_TILE_VECTORS &&
           view.columns->low >= (int64_t)4 * vectors * type->lanes)
        vectors *= 2;
    int tile_rows = choose_tile_rows(kernel->target, vectors);
    if (step_depth > 1)
        fit_byte_tile(kernel->target, &tile_rows, &vectors);
    int64_t height = clamp((double)view.rows->high, 1, tile_rows);
    int64_t rows = clamp((double)product_typical_rows(&view), 1, INT32_MAX);
    int64_t columns = typical(view.columns), depth = ceil_div(typical(view.depth), step_depth);
    double steps = (double)depth * (double)typical(shape_count(kernel->op->ctx, view.taps));

    /* The larger operand goes outside, to be read once and shared out among the threads. */
    bool rows_outside = (double)rows * (double)depth > (double)columns * steps;
    int64_t most = MOST_BLOCK_ROWS;
    if (rows_outside)
        most = clamp((double)INPUT_BLOCK_BYTES / elem_size(type->elem) / (double)depth, 4 * height,
                     most);
    int64_t least = clamp(LEAST_TASK_STEPS / steps / vectors, 2 * height, MOST_BLOCK_ROWS);
    int64_t panels = typical(view.groups) * ceil_div(columns, (int64_t)vectors * type->lanes);
    kernel->values[ROWS] = height;
    kernel->values[VECTORS] = vectors;
    kernel->values[BLOCK_ROWS] =
        dim_is_const(view.rows)
            ? even_block_rows(rows, height, least, most, clamp((double)panels, 1, INT32_MAX))
            : most / height * height;
    kernel->values[BLOCK_DEPTH] = wide_block_depth(&view, vectors * type->lanes,
                                                   choose_block_depth(&view, height, step_depth));
    kernel->values[ROWS_OUTSIDE] = rows_outside;
}

/* What the code of one task is built from. */
typedef struct Task {
    const Emitter *e;
    Builder *b;
    ProductView view;
    const Type *type;
    int height, vectors, width;
    Dim block_depth, depth_blocks;
    Shape packed_shape; /* group, panel, block of depth, tap, c, column */
    Value *packed;      /* NULL if the weights are read where they lie */
    ByteWeights *bytes; /* in place of those, or NULL */
    WideBlock *wide;    /* likewise */
    Value *zeros;       /* NULL if no row falls into padding */
    bool skips_taps;    /* many do */
    bool steps_rows;
    int prefetch_lines;
    bool streams_input; /* each tile asks for the rows of the next but one */
    bool streams;       /* a residual is too large to be in the cache already */

    Dim group, panel, first_row, row_count;
    Index *places; /* of the current tile's rows in the result */
} Task;

static Dim first_column(const Task *task)
{
    return dim_mulc(task->panel, task->width);
}

static Value *pack_weights(const Task *task)
{
    const ProductView *view = &task->view;
    Packing packing;
    Index at = packing_begin(&packing, task->e->b, task->packed_shape);
    Dim column = dim_add(dim_mulc(at.at[1], task->width), at.at[5]);
    Dim c = dim_add(dim_mul(at.at[2], task->block_depth), at.at[4]);
    Index from =
        product_weight_index(view, at.at[0], column, index_delinearize(at.at[3], view->taps), c);
    Shape inside = SHAPE(dim_below(column, view->columns), dim_below(c, view->depth));
    Value *weight = packing_element(&packing, &view->op->regions[ANCHOR_WEIGHTS], from, inside);
    return packing_buffer(&packing, weight, task->e->memory);
}

/* Dividing by symbolic sizes is slow, so where that would be needed, each row steps on from the
 * last. This opens regions. */
static void place_rows(const Task *task, const RowTiles *rows)
{
    const ProductView *view = &task->view;
    Dim zero = dim_const(task->b->ctx, 0);
    for (int r = 0; r < rows->height; r++) {
        Dim row = dim_add(task->first_row, rows->at[r]);
        if (!task->steps_rows)
            task->places[r] = product_result_index(view, task->group, row, zero);
        else if (!r)
            task->places[r] = name_coordinates(task->b, row, view->row_axes);
        else
            task->places[r] =
                name_next_coordinates(task->b, task->places[r - 1],
                                      dim_sub(rows->at[r], rows->at[r - 1]), view->row_axes);
    }
}

static Value *row_pointer(const Task *task, int r, Index tap, Dim c)
{
    const Op *op = task->view.op;
    Index at = product_input_at(&task->view, task->places[r], task->group, tap, c);
    Value *pointer = operand_pointer(task->e, &op->regions[ANCHOR_INPUT], at);
    return task->zeros ? loop_pick(task->b, conv_bounds(op, at, 2, at.rank), pointer, task->zeros)
                       : pointer;
}

static void point_at_packed(const Task *task, Dim depth_block, Index tap, Dim tile_number,
                            TileOperands *operands)
{
    Context *ctx = task->b->ctx;
    Dim zero = dim_const(ctx, 0), tap_number = index_linearize(ctx, tap, task->view.taps);
    Index at = SHAPE(task->group, task->panel, depth_block, tap_number, zero, zero);
    operands->columns =
        loop_view(task->b, task->packed, index_linearize(ctx, at, task->packed_shape));
    operands->column_step = dim_const(ctx, task->width);
    if (!task->prefetch_lines)
        return;
    /* The tiles divide the next block among them, and each spreads its share over its taps. */
    int64_t share = ceil_div(task->block_depth->number, UNROLLED_STEPS) * task->prefetch_lines *
                    (CACHE_LINE / elem_size(task->type->elem));
    Dim part = dim_add(dim_mul(tile_number, task->packed_shape.at[3]), tap_number);
    at = SHAPE(task->group, task->panel, dim_addc(depth_block, 1), zero, zero, zero);
    Dim next = dim_add(index_linearize(ctx, at, task->packed_shape), dim_mulc(part, share));
    operands->prefetch = loop_view(task->b, task->packed, next);
    operands->prefetch_lines = task->prefetch_lines;
}

static void point_at_widened(const Task *task, Index tap, TileOperands *operands)
{
    Dim first = dim_mul(index_linearize(task->b->ctx, tap, task->view.taps), task->wide->depth);
    operands->columns = loop_view(task->b, task->wide->buffer, dim_mulc(first, task->width));
    operands->column_step = dim_const(task->b->ctx, task->width);
}

static void point_at_unpacked(const Task *task, Index tap, Dim c, TileOperands *operands)
{
    const ProductView *view = &task->view;
    const Region *weights = &view->op->regions[ANCHOR_WEIGHTS];
    Index at = product_weight_index(view, task->group, first_column(task), tap, c);
    operands->columns = operand_pointer(task->e, weights, at);
    operands->column_step = operand_stride(weights, view->weight_depth_axis);
    int lanes = task->type->lanes;
    for (int v = 0; v < task->vectors; v++) {
        Dim left = dim_addc(dim_sub(view->columns, first_column(task)), (int64_t)-v * lanes);
        if (!dim_provably_nonnegative(dim_addc(left, -lanes)))
            operands->masks[v] = lanes_below(task->b, lanes, left);
    }
}

/* Opens code that runs only if some row of the tile has this tap inside the input. */
static Op *if_any_inside(const Task *task, const RowTiles *rows, Index tap, int result_count)
{
    Builder *b = task->b;
    Dim zero = dim_const(b->ctx, 0);
    Value *any = arith_index(b, zero), *one = arith_index(b, dim_const(b->ctx, 1));
    for (int r = 0; r < rows->height; r++) {
        Index at = product_input_at(&task->view, task->places[r], task->group, tap, zero);
        any = loop_pick(b, conv_bounds(task->view.op, at, 2, at.rank), one, any);
    }
    return if_nonzero_begin(b, any, result_count);
}

static void accumulate_bytes(const Task *task, RegisterTile *tile, const RowTiles *rows,
                             Dim depth_block, Index tap)
{
    Context *ctx = task->b->ctx;
    Value *pointers[MOST_TILE_ROWS];
    for (int r = 0; r < tile->rows; r++)
        pointers[r] = row_pointer(task, r, tap, dim_const(ctx, 0));
    Index list =
        SHAPE(task->group, task->panel, depth_block, index_linearize(ctx, tap, task->view.taps));
    byte_tile_accumulate(task->b, tile, task->bytes, pointers, list, rows->number);
}

static void accumulate_numbers(const Task *task, RegisterTile *tile, const RowTiles *rows,
                               Dim depth_block, Index tap)
{
    const ProductView *view = &task->view;
    Dim c = dim_mul(depth_block, task->block_depth);
    TileOperands operands = {
        .row_step = operand_stride(&view->op->regions[ANCHOR_INPUT], view->input_depth_axis)};
    for (int r = 0; r < tile->rows; r++)
        operands.rows[r] = row_pointer(task, r, tap, c);
    if (task->wide)
        point_at_widened(task, tap, &operands);
    else if (task->packed)
        point_at_packed(task, depth_block, tap, rows->number, &operands);
    else
        point_at_unpacked(task, tap, c, &operands);
    if (task->streams_input) {
        int64_t bytes = (int64_t)tile->rows * UNROLLED_STEPS * elem_size(task->type->elem);
        operands.prefetch =
            loop_view(task->b, operands.rows[0], dim_mulc(view->depth, (int64_t)2 * task->height));
        operands.prefetch_lines = (int)ceil_div(bytes, CACHE_LINE);
    }
    tile_accumulate(task->b, tile, &operands,
                    block_length(view->depth, task->block_depth, depth_block));
}

/* Adds one block of depth to a tile. */
static void accumulate(const Task *task, RegisterTile *tile, const RowTiles *rows, Dim depth_block)
{
    const ProductView *view = &task->view;
    int count = tile->rows * tile->vectors;
    Nest taps = nest_begin(task->b, view->taps, tile->sums, count);
    RegisterTile before = *tile;
    Op *inside = task->skips_taps ? if_any_inside(task, rows, taps.index, count) : NULL;
    if (task->bytes)
        accumulate_bytes(task, tile, rows, depth_block, taps.index);
    else
        accumulate_numbers(task, tile, rows, depth_block, taps.index);
    if (inside)
        if_nonzero_end(task->b, inside, tile->sums, before.sums);
    nest_end(task->b, &taps, tile->sums, count);
}

static Pending pending(const Task *task, Dim row, Dim column, Value *sum, Lanes lanes)
{
    Index at = product_result_index(&task->view, task->group, dim_add(task->first_row, row),
                                    lanes_index(lanes, dim_add(first_column(task), column)));
    return (Pending){at, sum, lanes};
}

/* The epilogue on the sums as they leave the inner loop. */
static void finish_in_registers(const Task *task, const RegisterTile *tile, const RowTiles *rows)
{
    int lanes = task->type->lanes;
    Dim left = dim_sub(task->view.columns, first_column(task));
    for (int v = 0; v < tile->vectors; v++) {
        Dim column = dim_const(task->b->ctx, (int64_t)v * lanes);
        Lanes active = lanes_new(task->b, lanes, dim_sub(left, column));
        for (int r = 0; r < tile->rows; r++) {
            Pending y =
                pending(task, rows->at[r], column, tile->sums[r * tile->vectors + v], active);
            vectorize_epilogue(task->e, task->view.op, y.at, y.sum, y.lanes);
        }
    }
}

/* Asks for the residual that the epilogue will read, so that it arrives during the sums. */
static void prefetch_for_epilogue(const Task *task, const RowTiles *rows)
{
    int line = CACHE_LINE / elem_size(task->type->elem);
    for (int r = 0; r < rows->height; r++) {
        for (int column = 0; column < task->width; column += line) {
            Index at = product_result_index(&task->view, task->group,
                                            dim_add(task->first_row, rows->at[r]),
                                            dim_addc(first_column(task), column));
            prefetch_elements(task->e, task->view.op, at);
        }
    }
}

static void finish_from_stack(const Task *task, Value *sums)
{
    Builder *b = task->b;
    int lanes = task->type->lanes;
    Dim columns = block_length(task->view.columns, dim_const(b->ctx, task->width), task->panel);
    int chains = task->view.rows->high >= MOST_CHAINS ? epilogue_chains(task->view.op) : 1;
    for (RowTiles rows = row_tiles(b, task->row_count, chains, task->row_count);
         row_tiles_next(&rows);) {
        for (Strip strip = strip_over(b, columns, lanes); strip_next(&strip);) {
            Pending vectors[MOST_CHAINS];
            for (int r = 0; r < rows.height; r++) {
                Dim at = dim_add(dim_mulc(rows.at[r], task->width), strip.start);
                Value *sum = loop_load(b, sums, at, lanes, NULL);
                vectors[r] = pending(task, rows.at[r], strip.start, sum, strip.lanes);
            }
            interleave_epilogues(task->e, task->view.op, vectors, rows.height);
        }
    }
}

/* The epilogue is repeated for every register of the tile, and needs an active lane in each. */
static bool can_finish_in_registers(const Task *task)
{
    enum { MOST_REPEATED_WORK = 10 };
    Dim last_panel = dim_modc(dim_addc(task->view.columns, -1), task->width);
    return dim_is(task->depth_blocks, 1) && last_panel->low >= task->width - task->type->lanes &&
           region_work(kernel_result_region(task->view.op)) <= MOST_REPEATED_WORK;
}

static void emit_task(const Task *task, int64_t block_rows)
{
    Builder *b = task->b;
    bool blocked = !dim_is(task->depth_blocks, 1);
    Value *sums = NULL;
    if (!can_finish_in_registers(task))
        sums = loop_stack(b, task->type->elem, block_rows * task->width);
    if (blocked)
        fill_with_zeros(b, sums, dim_mulc(task->row_count, task->vectors), task->type);

    Nest depth = nest_begin(b, SHAPE(task->depth_blocks), NULL, 0);
    if (task->wide)
        wide_block_fill(b, task->wide, task->group, task->panel,
                        dim_mul(depth.index.at[0], task->block_depth),
                        block_length(task->view.depth, task->block_depth, depth.index.at[0]));
    RowTiles rows = row_tiles(b, task->row_count, task->height, task->view.rows);
    while (row_tiles_next(&rows)) {
        const Region *outside = b->region;
        place_rows(task, &rows);
        RegisterTile tile = tile_of_zeros(b, rows.height, task->vectors, task->type);
        if (blocked)
            tile_load_sums(b, &tile, sums, rows.at);
        else if (task->streams)
            prefetch_for_epilogue(task, &rows);
        accumulate(task, &tile, &rows, depth.index.at[0]);
        if (sums)
            tile_store_sums(b, &tile, sums, rows.at);
        else
            finish_in_registers(task, &tile, &rows);
        while (b->region != outside)
            region_end(b, NO_VALUES);
    }
    nest_end(b, &depth, NULL, 0);
    if (sums)
        finish_from_stack(task, sums);
}

/* The tiles that share the prefetching. Weights that the last block of rows has just read need
 * none. */
static int64_t prefetching_tiles(const Scheduled *kernel, const Task *task)
{
    int64_t rows = clamp((double)product_typical_rows(&task->view), 1, kernel->values[BLOCK_ROWS]);
    return kernel->values[ROWS_OUTSIDE] || kernel->line || rows <= task->height
               ? 0
               : rows / task->height;
}

/* Packs the weights, if they are constant. Returns false after a diagnostic. */
static bool pack(const Scheduled *kernel, Task *task, Dim panels)
{
    Context *ctx = task->b->ctx;
    const ProductView *view = &task->view;
    int64_t tiles = prefetching_tiles(kernel, task);
    Shape lists = SHAPE(view->groups, panels, task->depth_blocks, shape_count(ctx, view->taps));
    if (task->bytes) {
        if (kernel->values[BLOCK_DEPTH] % STEP_DEPTH)
            return op_error(view->op,
                            "the schedule's `block_depth` must be a multiple of %d for bytes",
                            STEP_DEPTH);
        if (!pack_byte_weights(task->e, view, kernel->target, lists, task->block_depth->number,
                               task->width, task->bytes))
            return false;
        task->bytes->prefetching_tiles = tiles;
    } else if (task->wide) {
        task->wide->depth = dim_round_up(task->block_depth, ROUND_STEPS);
        return codes_pack(kernel, task->e, &task->wide->packed);
    } else if (product_can_pack(view)) {
        int64_t bytes = (int64_t)UNROLLED_STEPS * task->width * elem_size(task->type->elem);
        task->packed_shape =
            shape_concat(lists, SHAPE(task->block_depth, dim_const(ctx, task->width)));
        task->packed = pack_weights(task);
        task->prefetch_lines = tiles ? (int)ceil_div(bytes, CACHE_LINE * tiles) : 0;
        return task->packed;
    }
    return true;
}

/* Whether whole tiles will often see only padding, as with a large dilation or a small map. */
static bool has_wide_padding(const ProductView *view)
{
    Shape pads = op_index(view->op, "pads"), result = value_shape(op_result(view->op));
    for (int d = 0; d < pads.rank; d++)
        if (WIDE_PADDING * dim_estimate(pads.at[d]) >= dim_estimate(result.at[d + 2]))
            return view->depth->number >= 4 * FEWEST_POINTED_CHANNELS;
    return false;
}

/* Whether finding a row of the input takes a division by a symbolic size. */
static bool divides_rows(const ProductView *view)
{
    if (!op_is(view->op, TILE_CONV))
        return false;
    Shape image = value_shape(op_result(view->op));
    const Region *input = &view->op->regions[ANCHOR_INPUT];
    Shape pixels = shape_slice(image, 2, image.rank);
    return !shape_is_static(shape_slice(view->row_axes, 2, image.rank)) &&
           (!dim_is(shape_count(view->op->ctx, view->taps), 1) ||
            !shape_provably_equal(pixels, shape_slice(region_extents(input), 2, image.rank)));
}

static bool lower(const Scheduled *kernel, const Emitter *e)
{
    Builder *b = e->b;
    const Op *op = kernel->op;
    Task task = {e,
                 b,
                 kernel->line ? product_view_of_line(op, kernel->item, kernel->line)
                              : product_view(op),
                 sum_type(kernel),
                 (int)kernel->values[ROWS],
                 .vectors = (int)kernel->values[VECTORS]};
    const ProductView *view = &task.view;
    ByteWeights bytes;
    task.bytes = has_byte_tile(op, kernel->target) ? &bytes : NULL;
    if (task.bytes && view->depth->number < FEWEST_POINTED_CHANNELS && has_adjacent_taps(op))
        product_view_join_taps(&task.view);
    int64_t block_rows = kernel->values[BLOCK_ROWS], block_depth = kernel->values[BLOCK_DEPTH];
    task.width = task.vectors * task.type->lanes;
    if (block_rows % task.height)
        return op_error(op, "the schedule's `block_rows` must be a multiple of its `rows`");
    if (kernel->line)
        block_rows = (int64_t)TILES_OF_A_LINE * task.height;
    int64_t wide_bytes = kernel->line ? 0 : wide_block_bytes(view, task.width, block_depth);
    WideBlock wide = {.vectors = task.vectors};
    task.wide = wide_bytes ? &wide : NULL;
    if (!check_stack(op, wide_bytes + block_rows * task.width * elem_size(task.type->elem)))
        return false;
    task.block_depth = block_depth ? dim_const(b->ctx, block_depth) : view->depth;
    task.depth_blocks =
        block_depth ? dim_ceil_divc(view->depth, block_depth) : dim_const(b->ctx, 1);

    Dim panels = dim_ceil_divc(view->columns, task.width);
    if (!pack(kernel, &task, panels))
        return false;
    if (op_is(op, TILE_CONV) && dim_is_const(view->depth) && conv_reads_padding(op))
        task.zeros = padding_buffer(e, op, view->depth);
    Index places[MOST_TILE_ROWS];
    task.places = places;
    task.steps_rows = divides_rows(view);
    task.skips_taps = task.zeros && !conv_fill(op) && has_wide_padding(view);

    bool rows_outside = kernel->values[ROWS_OUTSIDE] || kernel->line;
    task.streams_input = rows_outside && input_is_far(op) && dim_is(task.depth_blocks, 1) &&
                         dim_is(shape_count(b->ctx, view->taps), 1);
    ProductView whole = product_view(op);
    task.streams =
        (double)product_typical_rows(&whole) * (double)typical(view->columns) >= STREAMED_ELEMENTS;
    Dim blocks = dim_ceil_divc(view->rows, block_rows);
    if (task.wide)
        blocks = dim_mul(blocks, matrix_vector_if_few(kernel, e, &wide.packed));
    Shape tasks =
        rows_outside ? SHAPE(view->groups, blocks, panels) : SHAPE(view->groups, panels, blocks);
    Nest nest =
        kernel->line ? nest_begin(b, tasks, NULL, 0) : (Nest){.index = tasks_begin(b, tasks)};
    Index at = nest.index;
    Dim block = at.at[rows_outside ? 1 : 2];
    task.group = at.at[0];
    task.panel = at.at[rows_outside ? 2 : 1];
    task.first_row = dim_mulc(block, block_rows);
    task.row_count = block_length(view->rows, dim_const(b->ctx, block_rows), block);
    if (task.wide)
        wide.buffer = loop_stack(b, ELEM_F32, wide_bytes / elem_size(ELEM_F32));
    emit_task(&task, block_rows);
    if (kernel->line)
        nest_end(b, &nest, NULL, 0);
    else
        tasks_end(b);
    return true;
}

const ScheduleKind cpu_product = {
    "product",
    {
        [ROWS] = {"rows", 1, MOST_TILE_ROWS},
        [VECTORS] = {"vectors", 1, MOST_TILE_VECTORS},
        [BLOCK_ROWS] = {"block_rows", 1, 1 << 16},
        [BLOCK_DEPTH] = {"block_depth", 0, 1 << 16},
        [ROWS_OUTSIDE] = {"rows_outside", 0, 1},
    },
    .by_lines = true,
    .takes = is_matrix_product,
    .choose = choose,
    .prepare = prepare,
    .lower = lower,
};
