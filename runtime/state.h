/* Outputs that a session keeps as the inputs of its next run.
 *
 * A state that appends lies with its growing axis outermost. Its input and its output are then one
 * address, and a run writes only beyond the input's end. Any other state has two buffers, which
 * swap. Either way a run leaves the input whole, so one that fails needs no undoing. */
#ifndef GOPT_RUNTIME_STATE_H
#define GOPT_RUNTIME_STATE_H

#include "runtime/buffer.h"
#include "runtime/sizes.h"

typedef struct EngineState {
    int input, output;
    int axis; /* that grows, or -1 */
    bool appends;
} EngineState;

typedef struct SessionState {
    const EngineState *declared;
    InputShape shape;            /* not set until a run or the caller gives it contents */
    SessionBuffer memory, spare; /* on the GPU, if the session has one */
    bool has_result;             /* the last run's output is still in one of them */
    bool is_copied_out;          /* and in the output's own buffer */
} SessionState;

/* Reads the engine's states, and marks their tensors. */
GoptStatus states_open(GoptEngine *engine);

GoptStatus states_create(GoptSession *session);
void states_destroy(GoptSession *session);

/* These take the index of a tensor that `is_state`. */
GoptStatus state_copy_in(GoptSession *session, int input, const InputShape *shape,
                         const void *data);
GoptStatus state_copy_out(GoptSession *session, int output, const void **data);
GoptStatus state_place_output(GoptSession *session, int output);

/* The steps of a run: before its plan, after that, and once it has succeeded. */
GoptStatus states_give_shapes(GoptSession *session);
GoptStatus states_find_memory(GoptSession *session);
GoptStatus states_advance(GoptSession *session);

#endif
