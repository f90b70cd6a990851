/* What Winograd's and Strassen's schedules share. Both cut the input into patches and transform
 * each into points. A task then takes a block of patches and a panel of columns: it does one matrix
 * product for each point, keeps the sums on its stack, and transforms them back for the epilogue.
 *
 * The input is transformed by a stage of its own. But on a large map with few channels it would
 * leave the cache between the stages, so there one task does both, for all panels. */
#ifndef GOPT_LOWERING_CPU_BILINEAR_H
#define GOPT_LOWERING_CPU_BILINEAR_H

#include "lowering/cpu/cpu.h"
#include "lowering/cpu/transforms.h"

enum { MOST_POINTS = LARGEST_PATCH * LARGEST_PATCH };

/* The parameters that both kinds start with. */
enum { PATCH_ROWS, PATCH_VECTORS, BLOCK_PATCHES, STAGES, BILINEAR_PARAMETERS };
#define BILINEAR_PARAMETER_LIST                                                                    \
    {"rows", 1, MOST_TILE_ROWS}, {"vectors", 1, MOST_TILE_VECTORS}, {"block_patches", 1, 1 << 16}, \
        {"stages", 1, 2}

/* The products of one kernel: `points` of them, each [patches, depth] by [depth, columns]. */
typedef struct BilinearShape {
    int points;
    Dim patches;
    int64_t depth, columns;
    double typical_patches;
    bool of_bytes; /* then the points are i16, and their sums i32 */
} BilinearShape;

typedef struct Bilinear Bilinear;

struct Bilinear {
    const Emitter *e;
    const Op *op;
    BilinearShape shape;
    Transform transform;
    /* The filters before their transform, as f32 [panel, tap, c, column]; NULL after a diagnostic.
     * With a `step_depth` of 2, a column has that many neighbouring c. */
    const Attr *(*pack)(const Bilinear *w, Dim panels);
    /* Sets a pointer to the `depth` elements of each of a patch's inputs, row by row. */
    void (*point_at_patch)(const Bilinear *w, Dim patch, Value *zeros, Value **pointers);
    /* Runs the epilogue on a patch, whose sums are at `sums` as [point, column]. */
    void (*finish)(const Bilinear *w, Dim patch, Dim panel, Value *sums);

    /* Filled in by bilinear_lower. */
    const Type *type;
    int rows, vectors, width, block_patches, step_depth;
    Value *filters;        /* panel, point, c, column */
    Value *transformed;    /* patch, point, c */
    Dim first_transformed; /* the patch that it starts with */
};

void bilinear_choose(Scheduled *kernel, BilinearShape shape);
bool bilinear_lower(const Scheduled *kernel, Bilinear *w);

/* For `finish`: a patch's outputs in the vector of columns from `column` on, row by row. `x` has
 * room for all points. */
void bilinear_outputs(const Bilinear *w, Value *sums, Dim column, Value **x);

#endif
