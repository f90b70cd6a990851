/* The CPU's schedules, and the choices that they share. */
#ifndef GOPT_LOWERING_CPU_CPU_H
#define GOPT_LOWERING_CPU_CPU_H

#include "lowering/cpu/register_tile.h"
#include "lowering/schedule.h"

/* Private memory of a task. The calling thread does tasks too, and may have little stack. */
enum { MOST_STACK_BYTES = 192 << 10 };

extern const ScheduleKind cpu_pointwise, cpu_matrix_vector, cpu_product, cpu_winograd, cpu_strassen,
    cpu_depthwise, cpu_attention, cpu_update;

bool winograd_is_allowed(const PassOptions *options);

int target_lanes(const Target *target, Elem elem);
/* The type of a vector of an anchor's sums. */
const Type *sum_type(const Scheduled *anchor);
/* How many vectors wide a register tile should be to cover `columns`, and how many rows high. */
int choose_tile_vectors(const Scheduled *anchor, Dim columns);
int choose_tile_rows(const Target *target, int vectors);
/* Whether an anchor's input is too large to be near the core when the anchor starts. */
bool input_is_far(const Op *anchor);
/* Reports a schedule that needs too much. */
bool check_stack(const Op *kernel, int64_t bytes);

#endif
