/* The passes that weigh a whole function or ask about the target, in the order of the pipeline. */
#ifndef GOPT_LOWERING_PASSES_H
#define GOPT_LOWERING_PASSES_H

#include "ir/pass.h"

extern const Pass pass_merge_products, pass_merge_plain_products, pass_split_directions;

/* These leave alone a kernel that has a schedule, so a printed tile level compiles as it stands. */
extern const Pass pass_fuse_widening, pass_channels_last;
extern const Pass pass_narrow_integers, pass_tabulate_bytes, pass_rescale_cheaply;
extern const Pass pass_fuse_movement, pass_fuse_epilogues, pass_fuse_producers,
    pass_shrink_broadcasts;
extern const Pass pass_layout_for_readers, pass_join_in_place, pass_fuse_lines,
    pass_narrow_operands, pass_save_launches, pass_split_reductions;

extern const Pass pass_schedule, pass_tile_to_loop;
extern const Pass pass_outline_kernels, pass_prove_alignment, pass_plan_buffers;

#endif
