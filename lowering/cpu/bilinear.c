/* The stages, and the products between the transforms. */
#include "lowering/cpu/bilinear.h"

#include "lowering/emit/packing.h"

enum { PATCHES_PER_TASK = 4, CACHED_FILTER_BYTES = 640 << 10, LEAST_BLOCKS = 8 };
enum { SUM_BYTES = 4 };

static Elem point_elem(BilinearShape shape)
{
    return shape.of_bytes ? ELEM_I16 : ELEM_F32;
}

/* Of a vector of points, where one of sums has `lanes`. */
static int point_lanes(BilinearShape shape, int lanes)
{
    return lanes * SUM_BYTES / elem_size(point_elem(shape));
}

static int64_t point_stride(BilinearShape shape, int lanes)
{
    int whole = point_lanes(shape, lanes);
    return (shape.depth + whole - 1) / whole * whole;
}

/* The extra line keeps a tile's rows out of one another's cache sets. */
static int64_t patch_stride(BilinearShape shape, int lanes)
{
    return shape.points * point_stride(shape, lanes) + CACHE_LINE / elem_size(point_elem(shape));
}

static int64_t patch_bytes(BilinearShape shape, int lanes)
{
    return patch_stride(shape, lanes) * elem_size(point_elem(shape));
}

void bilinear_choose(Scheduled *kernel, BilinearShape shape)
{
    int lanes = sum_type(kernel)->lanes;
    int vectors = choose_tile_vectors(kernel, dim_const(kernel->op->ctx, shape.columns));
    int rows = choose_tile_rows(kernel->target, vectors);
    int64_t room = MOST_STACK_BYTES / rows,
            sums = (int64_t)shape.points * vectors * lanes * SUM_BYTES;
    int64_t most = room / (sums + patch_bytes(shape, lanes));
    bool in_one = most >= 2 && shape.typical_patches >= (double)(LEAST_BLOCKS * most * rows) &&
                  shape.depth * shape.columns * shape.points * elem_size(point_elem(shape)) <=
                      CACHED_FILTER_BYTES;
    most = in_one ? most : room / sums;
    Dim tiles = dim_maxc(dim_ceil_divc(shape.patches, rows), 1);
    kernel->values[PATCH_ROWS] = rows;
    kernel->values[PATCH_VECTORS] = vectors;
    kernel->values[BLOCK_PATCHES] =
        rows *
        (dim_is_const(tiles) ? dim_ceil_div(tiles, dim_ceil_divc(tiles, most))->number : most);
    kernel->values[STAGES] = in_one ? 1 : 2;
}

static Dim transformed_offset(const Bilinear *w, Dim patch, Dim point)
{
    int lanes = w->type->lanes;
    return dim_add(dim_mulc(dim_sub(patch, w->first_transformed), patch_stride(w->shape, lanes)),
                   dim_mulc(point, point_stride(w->shape, lanes)));
}

static void transform_patches(const Bilinear *w, Dim first, Dim count, Value *zeros)
{
    Builder *b = w->e->b;
    int lanes = point_lanes(w->shape, w->type->lanes),
        inputs = w->transform.input.columns * w->transform.input.columns;
    Nest nest = nest_begin(b, SHAPE(count), NULL, 0);
    Dim patch = dim_add(first, nest.index.at[0]);
    Value *pointers[MOST_POINTS], *x[MOST_POINTS];
    w->point_at_patch(w, patch, zeros, pointers);
    for (Strip strip = strip_over(b, dim_const(b->ctx, w->shape.depth), lanes);
         strip_next(&strip);) {
        for (int p = 0; p < inputs; p++)
            x[p] = arith_cast(b, loop_load(b, pointers[p], strip.start, lanes, strip.lanes.mask),
                              point_elem(w->shape));
        transform_square(b, &w->transform.input, x);
        for (int p = 0; p < w->shape.points; p++)
            loop_store(b, x[p], w->transformed,
                       dim_add(transformed_offset(w, patch, dim_const(b->ctx, p)), strip.start),
                       NULL);
    }
    nest_end(b, &nest, NULL, 0);
}

/* Fills `sums`, which is [patch, point, column]. Each tile asks for its share of the next point's
 * filters. */
static void multiply_points(const Bilinear *w, Dim panel, Dim first, Dim count, Value *sums)
{
    Builder *b = w->e->b;
    int points = w->shape.points;
    int64_t steps = (w->shape.depth + w->step_depth - 1) / w->step_depth,
            step = (int64_t)w->step_depth * w->width;
    int64_t plane = steps * step, tiles = w->block_patches / w->rows;
    if (!dim_is_const(w->shape.patches) && w->shape.typical_patches < w->block_patches)
        tiles = ((int64_t)w->shape.typical_patches + w->rows) / w->rows;
    int64_t line = CACHE_LINE / elem_size(point_elem(w->shape));
    int64_t lines = (UNROLLED_STEPS * step + line * tiles - 1) / (line * tiles);
    Loop point = for_begin(b, dim_const(b->ctx, points), NO_VALUES);
    Value *filters =
        loop_view(b, w->filters, dim_mulc(dim_add(dim_mulc(panel, points), point.index), plane));
    for (RowTiles rows = row_tiles(b, count, w->rows, w->shape.patches); row_tiles_next(&rows);) {
        Dim share = dim_mulc(rows.number, steps / UNROLLED_STEPS * lines * line);
        TileOperands operands = {.row_step = dim_const(b->ctx, w->step_depth),
                                 .columns = filters,
                                 .column_step = dim_const(b->ctx, step),
                                 .in_pairs = w->step_depth == 2,
                                 .prefetch = loop_view(b, filters, dim_addc(share, plane)),
                                 .prefetch_lines = (int)lines};
        Dim places[MOST_TILE_ROWS];
        for (int r = 0; r < rows.height; r++) {
            operands.rows[r] = loop_view(
                b, w->transformed, transformed_offset(w, dim_add(first, rows.at[r]), point.index));
            places[r] = dim_add(dim_mulc(rows.at[r], points), point.index);
        }
        RegisterTile tile = tile_of_zeros(b, rows.height, w->vectors, w->type);
        tile_accumulate(b, &tile, &operands, dim_const(b->ctx, steps));
        tile_store_sums(b, &tile, sums, places);
    }
    for_end(b, point, NO_VALUES);
}

void bilinear_outputs(const Bilinear *w, Value *sums, Dim column, Value **x)
{
    for (int p = 0; p < w->shape.points; p++)
        x[p] =
            loop_load(w->e->b, sums, dim_addc(column, (int64_t)p * w->width), w->type->lanes, NULL);
    transform_square(w->e->b, &w->transform.output, x);
}

static void emit_stages(Bilinear *w, bool in_one, Dim panels)
{
    Builder *b = w->e->b;
    Dim one = dim_const(b->ctx, 1), patches = w->shape.patches;
    int64_t stride = patch_stride(w->shape, w->type->lanes),
            patch_sums = (int64_t)w->shape.points * w->width;
    Dim depth = dim_const(b->ctx, w->shape.depth);
    Value *zeros = w->shape.of_bytes ? padding_buffer(w->e, w->op, depth)
                                     : zeros_buffer(w->e, ELEM_F32, depth);
    if (!in_one) {
        w->transformed =
            loop_alloc(b, point_elem(w->shape), dim_mulc(patches, stride), MEMORY_HOST);
        w->first_transformed = dim_const(b->ctx, 0);
        Dim few = dim_const(b->ctx, PATCHES_PER_TASK);
        Dim block = tasks_begin(b, SHAPE(dim_ceil_div(patches, few))).at[0];
        transform_patches(w, dim_mul(block, few), block_length(patches, few, block), zeros);
        tasks_end(b);
    }
    Dim each = dim_const(b->ctx, w->block_patches);
    Index task = tasks_begin(b, SHAPE(in_one ? one : panels, dim_ceil_div(patches, each)));
    Dim first = dim_mul(task.at[1], each), count = block_length(patches, each, task.at[1]);
    Value *sums = loop_stack(b, w->type->elem, w->block_patches * patch_sums);
    if (in_one) {
        w->transformed = loop_stack(b, point_elem(w->shape), w->block_patches * stride);
        w->first_transformed = first;
        transform_patches(w, first, count, zeros);
    }
    Nest nest = nest_begin(b, SHAPE(in_one ? panels : one), NULL, 0);
    Dim panel = dim_add(task.at[0], nest.index.at[0]);
    multiply_points(w, panel, first, count, sums);
    Loop patch = for_begin(b, count, NO_VALUES);
    w->finish(w, dim_add(first, patch.index), panel,
              loop_view(b, sums, dim_mulc(patch.index, patch_sums)));
    for_end(b, patch, NO_VALUES);
    nest_end(b, &nest, NULL, 0);
    tasks_end(b);
}

bool bilinear_lower(const Scheduled *kernel, Bilinear *w)
{
    Context *ctx = kernel->op->ctx;
    w->type = sum_type(kernel);
    w->rows = (int)kernel->values[PATCH_ROWS];
    w->vectors = (int)kernel->values[PATCH_VECTORS];
    w->block_patches = (int)kernel->values[BLOCK_PATCHES];
    w->width = w->vectors * w->type->lanes;
    w->step_depth = w->shape.of_bytes && kernel->target->arch == ARCH_X86_64 ? 2 : 1;
    bool in_one = kernel->values[STAGES] == 1;
    if (w->block_patches % w->rows)
        return op_error(w->op, "the schedule's `block_patches` must be a multiple of its `rows`");
    int64_t each = (int64_t)w->shape.points * w->width * SUM_BYTES +
                   (in_one ? patch_bytes(w->shape, w->type->lanes) : 0);
    if (!check_stack(w->op, w->block_patches * each))
        return false;
    Dim panels = dim_ceil_divc(dim_const(ctx, w->shape.columns), w->width);
    const Attr *plain = w->pack(w, panels);
    if (!plain)
        return false;
    w->filters = constant_buffer(
        w->e->b, transform_filters(ctx, &w->transform.filter, plain, point_elem(w->shape)),
        MEMORY_HOST);
    emit_stages(w, in_one, panels);
    return true;
}
