/* The GPU's schedules, and how they divide work among blocks and threads. */
#ifndef GOPT_LOWERING_GPU_GPU_H
#define GOPT_LOWERING_GPU_GPU_H

#include "dialects/loop/gpu.h"
#include "lowering/schedule.h"

enum {
    CHUNK_BYTES = 16,   /* the widest access of a thread */
    ENOUGH_BLOCKS = 96, /* to give nearly every multiprocessor of a large GPU work */
    PLAIN_BLOCK_THREADS = 256,
};

extern const ScheduleKind gpu_elements, gpu_rows, gpu_depthwise, gpu_matrix_vector, gpu_product,
    gpu_attention, gpu_update;

/* A launch that is being built. tasks_end ends it. */
typedef struct Grid {
    Index block;
    Dim thread, warp, lane;
    int threads;
} Grid;

/* A block for each index into `blocks`. */
Grid grid_begin(Builder *b, Shape blocks, int threads);

/* A team of threads for each index into `items`. A team is one thread, a warp or a block. Threads
 * beyond the last item do nothing. teams_end ends the launch. */
typedef struct Team {
    Index item;
    Dim member;
    int size;
    Op *inside; /* private */
} Team;

Team teams_begin(Builder *b, Shape items, int size);
void teams_end(Builder *b, const Team *team);
/* Combines `x` over a team, lane by lane, and gives the result to every member. */
Value *team_reduce(Builder *b, const Team *team, ReduceKind kind, Value *x);

/* The members share [0, count) in vectors, taking turns. Between begin and end is what a member
 * does for one vector. A value at `carried`, which may be NULL, is carried through. */
typedef struct Turns {
    Dim start;
    Lanes lanes;
    Nest nest;
} Turns;

Turns turns_begin(Builder *b, const Team *team, Dim count, int lanes, Value **carried);
void turns_end(Builder *b, const Turns *turns, Value **carried);

/* How many elements a tile.reduce combines. */
Dim reduce_length(const Op *reduce);

/* `count` lanes from `start` on, in an axis of `extent`. The start is a multiple of the count. */
Lanes lanes_within(Builder *b, int count, Dim start, Dim extent);

#endif
