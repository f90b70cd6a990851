/* States that are appended in place; see ir/state.h. */
#ifndef GOPT_LOWERING_APPEND_H
#define GOPT_LOWERING_APPEND_H

#include "ir/pass.h"
#include "ir/state.h"

/* Makes the output of each such state a tile.join of its input, which lies in place already, and
 * of a generate for the rest. Doing that twice changes nothing. */
bool append_states(PassContext *pass, Op *func);

/* Whether `op` is such a join. If so, it gives the state, unless that is NULL. */
bool is_append(const Op *op, State *state);
/* The same for a function that has been scheduled, even while it is being lowered. */
bool joins_state(const Op *op);
/* Whether the tensor is returned as a state that appends. */
bool is_appended(const Value *tensor);

#endif
