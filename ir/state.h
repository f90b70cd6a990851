/* A state is an output that a session keeps as an input of its next run. A func lists them:
 *
 *     states = [{input = "past", output = "present", axis = 2, appends = 1}, ...]
 *
 * `axis` is the first on which their sizes differ, or -1. `appends` promises that the output is the
 * input followed by more along that axis. The two then share their memory, in which the axis is the
 * outermost, so the input is a prefix of the output and nothing moves as it grows.
 *
 * An entry does not count once its input or its output has been cut away. */
#ifndef GOPT_IR_STATE_H
#define GOPT_IR_STATE_H

#include "ir/builtin.h"

typedef struct State {
    int input, output, axis;
    bool appends;
} State;

const Attr *state_attr(const Op *func, State state);

/* Gives the next state, or returns false. Start with `*position` at 0. */
bool next_state(const Op *func, int *position, State *state);
/* These return false if it is not a state's. `state` may be NULL. */
bool state_of_input(const Value *value, State *state);
bool state_of_output(const Op *func, int output, State *state);

/* The input's type, with the layout that the session gives it. */
const Type *state_type(Context *ctx, const Type *type, State state);

bool verify_states(const Op *func);

#endif
