/* The sizes of vectors and register tiles. */
#include "lowering/cpu/cpu.h"

#include "lowering/emit/operands.h"

#include <inttypes.h>

enum { MOST_ROW_POINTERS = 8 };

int target_lanes(const Target *target, Elem elem)
{
    int size = elem_size(elem);
    return target->vector_bytes / (size < 4 ? 4 : size);
}

const Type *sum_type(const Scheduled *anchor)
{
    Elem elem = sums_elem(anchor->op);
    return type_vector(anchor->op->ctx, elem, target_lanes(anchor->target, elem));
}

/* A narrower tile wastes less on a ragged edge, but loads more for each multiplication. */
int choose_tile_vectors(const Scheduled *anchor, Dim columns)
{
    int best = anchor->target->tile_vectors, lanes = sum_type(anchor)->lanes;
    double lowest = -1;
    for (int vectors = best; vectors > 0 && dim_is_const(columns); vectors--) {
        int64_t panels = dim_ceil_divc(columns, (int64_t)vectors * lanes)->number;
        double cost = (double)panels * (vectors + 0.2);
        if (lowest < 0 || cost < lowest) {
            best = vectors;
            lowest = cost;
        }
    }
    return best;
}

int choose_tile_rows(const Target *target, int vectors)
{
    int rows = target->tile_rows * target->tile_vectors / vectors;
    return rows < MOST_ROW_POINTERS ? rows : MOST_ROW_POINTERS;
}

bool input_is_far(const Op *anchor)
{
    enum { NEAR_ELEMENTS = 256 << 10 };
    const Op *load = operand_load(&anchor->regions[ANCHOR_INPUT]);
    if (load && op_operand(load, 0)->type->wraps)
        return false;
    Shape input = region_extents(&anchor->regions[ANCHOR_INPUT]);
    return (op_is(anchor, TILE_CONV)
                ? images_estimate(anchor->ctx, input)
                : dim_estimate(shape_count(anchor->ctx, input))) > NEAR_ELEMENTS;
}

bool check_stack(const Op *kernel, int64_t bytes)
{
    return bytes <= MOST_STACK_BYTES ||
           op_error(kernel, "the schedule needs %" PRId64 " bytes of stack, but the limit is %d",
                    bytes, MOST_STACK_BYTES);
}
