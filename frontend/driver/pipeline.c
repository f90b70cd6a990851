/* The pipeline is one table, and a row is all that a new pass needs: -passes, -list-passes and the
 * printing flags find it here.
 *
 * A printed module resumes at the first row of its level. So running a level's passes a second time
 * must change nothing. */
#include "frontend/driver/pipeline.h"

#include "dialects/graph/graph.h"
#include "dialects/graph/quantized.h"
#include "dialects/graph/rules/rules.h"
#include "dialects/graph/sequences/passes.h"
#include "dialects/graph/simplify/passes.h"
#include "dialects/loop/math/math.h"
#include "dialects/tile/simplify.h"
#include "frontend/driver/weights.h"
#include "frontend/onnx/opsets.h"
#include "ir/cleanup.h"
#include "lowering/passes.h"

typedef struct Step {
    const Pass *pass;
    int least_optimization; /* it runs from this -O level on */
} Step;

// clang-format off
static const Step steps[] = {
    {&pass_lower_scans, 0},
    {&pass_lower_sequences, 0},
    {&pass_infer_shapes, 0},
    {&pass_simplify_loops, 1},
    {&pass_outline_control, 0},
    {&pass_standardize, 1},
    {&pass_move_quantization, 2},
    {&pass_integer_products, 0},
    {&pass_fold_constants, 1},
    {&pass_cse, 1},
    {&pass_canonicalize, 1},
    {&pass_raise, 2},
    {&pass_prepare_engine, 1},
    {&pass_open_loaded, 1},
    {&pass_narrow_weights, 0},
    {&pass_merge_products, 2},
    {&pass_split_directions, 2},
    {&pass_fold_constants, 1},
    {&pass_cse, 1},
    {&pass_dce, 0},

    {&pass_graph_to_tile, 0},
    {&pass_simplify_kernels, 0},
    {&pass_tabulate_bytes, 2},
    {&pass_fuse_widening, 1},
    {&pass_narrow_integers, 2},
    {&pass_channels_last, 3},
    {&pass_fuse_movement, 2},
    {&pass_fuse_epilogues, 2},
    {&pass_fuse_producers, 2},
    {&pass_rescale_cheaply, 2},
    {&pass_shrink_broadcasts, 2},
    {&pass_layout_for_readers, 3},
    {&pass_join_in_place, 3},
    {&pass_fuse_lines, 3},
    {&pass_save_launches, 2},
    {&pass_split_reductions, 1},
    {&pass_narrow_operands, 0},
    {&pass_schedule, 0},

    {&pass_tile_to_loop, 0},
    {&pass_outline_kernels, 0},
    {&pass_prove_alignment, 0},
    {&pass_cse, 0},
    {&pass_expand_math, 0},
    {&pass_plan_buffers, 0},
    {&pass_cse, 0},
    {&pass_dce, 0},
};

/* For an ONNX file, which holds nothing that only gopt's engines need. */
static const Step export_steps[] = {
    {&pass_simplify, 0},
    {&pass_raise, 2},
    {&pass_fit_opset, 0},
    {&pass_merge_plain_products, 3},
    {&pass_simplify, 1},
    {&pass_narrow_file_weights, 0},
    {&pass_fit_opset, 1},
    {&pass_spell_sizes, 0},
    {&pass_fit_opset, 0},
};
// clang-format on

bool pass_list_has(PassList list, const Pass *pass)
{
    for (int i = 0; i < list.count; i++)
        if (list.at[i] == pass)
            return true;
    return false;
}

PassList pipeline_all_passes(Arena *arena)
{
    PassList list = {0};
    for (int i = 0; i < COUNT_OF(steps); i++)
        if (!pass_list_has(list, steps[i].pass))
            VEC_PUSH(arena, &list, steps[i].pass);
    for (int i = 0; i < COUNT_OF(export_steps); i++)
        if (!pass_list_has(list, export_steps[i].pass))
            VEC_PUSH(arena, &list, export_steps[i].pass);
    return list;
}

PassList pipeline_for_export(Arena *arena, int optimization)
{
    PassList list = {0};
    for (int i = 0; i < COUNT_OF(export_steps); i++)
        if (optimization >= export_steps[i].least_optimization)
            VEC_PUSH(arena, &list, export_steps[i].pass);
    return list;
}

PassList pipeline_between(Arena *arena, Level from, Level to, int optimization)
{
    PassList list = {0};
    Level level = LEVEL_GRAPH;
    for (const Step *step = steps; step < steps + COUNT_OF(steps); step++) {
        if (level == to && step->pass->lowers)
            break;
        bool applies = step->pass->levels >> level & 1;
        if (applies && level >= from && optimization >= step->least_optimization)
            VEC_PUSH(arena, &list, step->pass);
        level += step->pass->lowers;
    }
    return list;
}
