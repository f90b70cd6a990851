/* Callers see a state as a dense tensor on the host, which is copied only when they ask for it. */
#include "runtime/state.h"

#include "runtime/cuda/request.h"
#include "runtime/format/element.h"
#include "runtime/status.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define FOR_STATES(state, session)                                                                 \
    for (SessionState *state = (session)->states; state && state->declared; state++)

GoptStatus states_open(GoptEngine *engine)
{
    const EngineTables *tables = &engine->file.tables;
    Cursor in;
    if (!engine_file_annex(&engine->file, ENGINE_SECTION_STATE, 0, &in))
        return GOPT_OK;
    engine->states = codec_begin_list(&in, sizeof *engine->states, &engine->state_count);
    for (int i = 0; i < engine->state_count && !in.failed; i++) {
        EngineState *state = &engine->states[i];
        state->input = (int)codec_get_number(&in, 0, tables->input_count - 1);
        state->output = (int)codec_get_number(&in, 0, tables->output_count - 1);
        GoptTensorInfo *input = &engine->inputs[state->input].info;
        GoptTensorInfo *output = &engine->outputs[state->output].info;
        state->appends = codec_get_number(&in, 0, 1);
        state->axis = (int)codec_get_number(&in, state->appends ? 0 : -1, input->rank - 1);
        bool has_gpu = tables->gpu.target;
        in.failed |= input->is_state || output->is_state || input->type != output->type ||
                     input->rank != output->rank || input->on_device != has_gpu ||
                     output->on_device != has_gpu;
        input->is_state = output->is_state = true;
        input->on_device = output->on_device = false;
    }
    return in.failed ? STATUS_FAIL(GOPT_ERROR_ENGINE,
                                   "the engine's states are malformed; compile the model again")
                     : GOPT_OK;
}

GoptStatus states_create(GoptSession *session)
{
    const GoptEngine *engine = session->engine;
    session->states = calloc((size_t)engine->state_count + 1, sizeof *session->states);
    if (!session->states)
        return status_out_of_memory();
    for (int i = 0; i < engine->state_count; i++) {
        const EngineState *declared = session->states[i].declared = &engine->states[i];
        session->input_is_on_device[declared->input] = session->gpu;
        session->outputs[declared->output].is_on_device = session->gpu;
        if (session->gpu && declared->axis >= 0)
            gpu_session_expect_growth(session->gpu);
    }
    return GOPT_OK;
}

static SessionState *find(const GoptSession *session, int index, bool is_output)
{
    SessionState *state = session->states;
    while ((is_output ? state->declared->output : state->declared->input) != index)
        state++;
    return state;
}

static const GoptTensorInfo *input_of(const GoptSession *session, const SessionState *state)
{
    return &session->engine->inputs[state->declared->input].info;
}

/* Memory */

static void release(GoptSession *session, SessionBuffer *buffer)
{
    if (session->gpu)
        gpu_session_free(session->gpu, buffer);
    else
        free(buffer->data);
    *buffer = (SessionBuffer){0};
}

void states_destroy(GoptSession *session)
{
    FOR_STATES(state, session) {
        release(session, &state->memory);
        release(session, &state->spare);
    }
    free(session->states);
}

static GoptStatus allocate(GoptSession *session, SessionBuffer *buffer, size_t bytes)
{
    if (session->gpu)
        return gpu_session_allocate(session->gpu, buffer, bytes ? bytes : 1);
    return session_buffer_reserve(buffer, bytes)
               ? GOPT_OK
               : STATUS_FAIL(GOPT_ERROR_MEMORY, "out of memory for %zu bytes of state", bytes);
}

static GoptStatus transfer(GoptSession *session, CommandKind kind, void *to, const void *from,
                           size_t bytes)
{
    if (bytes && session->gpu)
        return gpu_session_transfer(session->gpu, kind, to, from, bytes);
    if (bytes)
        memcpy(to, from, bytes);
    return GOPT_OK;
}

/* Keeps the first `kept` bytes, and on failure all. By doubling, a byte moves once on average. */
static GoptStatus grow(GoptSession *session, SessionBuffer *buffer, size_t bytes, size_t kept)
{
    if (buffer->data && bytes <= buffer->capacity)
        return GOPT_OK;
    SessionBuffer grown = {0};
    GoptStatus status = GOPT_OK;
    if (bytes / 2 >= buffer->capacity || allocate(session, &grown, 2 * buffer->capacity) != GOPT_OK)
        status = allocate(session, &grown, bytes);
    if (status == GOPT_OK)
        status = transfer(session, COMMAND_MOVE, grown.data, buffer->data, kept);
    release(session, status == GOPT_OK ? buffer : &grown);
    if (status == GOPT_OK)
        *buffer = grown;
    return status;
}

/* The caller's side */

/* Copies a tensor from the dense order to the state's, or back. */
static void rearrange(const SessionState *state, const int64_t *dims, size_t bytes, bool to_dense,
                      char *to, const char *from)
{
    size_t outer = 1, length = 1;
    for (int d = 0; state->declared->appends && d <= state->declared->axis; d++) {
        outer *= length;
        length = (size_t)dims[d];
    }
    size_t row = bytes ? bytes / outer / length : 0;
    for (size_t at = 0; at < bytes; at += row) {
        size_t own = (at / row % length * outer + at / row / length) * row;
        memcpy(to + (to_dense ? at : own), from + (to_dense ? own : at), row);
    }
}

/* Null data are zeros. */
static GoptStatus fill(GoptSession *session, SessionState *state, const InputShape *shape,
                       const void *data)
{
    char *staged = session->gpu ? calloc(shape->bytes + 1, 1) : NULL;
    if (session->gpu && !staged)
        return status_out_of_memory();
    GoptStatus status = grow(session, &state->memory, shape->bytes, 0);
    char *place = staged ? staged : state->memory.data;
    if (status == GOPT_OK && data)
        rearrange(state, shape->dims, shape->bytes, false, place, data);
    else if (status == GOPT_OK)
        memset(place, 0, shape->bytes);
    if (status == GOPT_OK && staged)
        status = transfer(session, COMMAND_UPLOAD, state->memory.data, staged, shape->bytes);
    free(staged);
    return status;
}

static void set_shape(GoptSession *session, SessionState *state, InputShape shape)
{
    session->shapes_changed |= memcmp(&state->shape.dims, shape.dims, sizeof shape.dims) != 0 ||
                               state->shape.is_set != shape.is_set;
    session->has_memory = false;
    state->shape = shape;
}

GoptStatus state_copy_in(GoptSession *session, int input, const InputShape *shape, const void *data)
{
    SessionState *state = find(session, input, false);
    GoptStatus status = fill(session, state, shape, data);
    if (status == GOPT_OK) {
        set_shape(session, state, *shape);
        state->has_result = false;
    }
    return status;
}

GoptStatus state_copy_out(GoptSession *session, int output, const void **data)
{
    SessionState *state = find(session, output, true);
    SessionOutput *result = &session->outputs[output];
    *data = result->own.data;
    if (state->is_copied_out)
        return GOPT_OK;
    if (!state->has_result)
        return STATUS_FAIL(GOPT_ERROR_ARGUMENT, "output '%s' was replaced by setting input '%s'",
                           session->tables->outputs[output].name, input_of(session, state)->name);
    char *staged = session->gpu ? malloc(result->bytes + 1) : NULL;
    const char *from = session->output_data[output];
    GoptStatus status = GOPT_OK;
    if ((session->gpu && !staged) || !session_buffer_reserve(&result->own, result->bytes))
        status = status_out_of_memory();
    else if (staged)
        status = transfer(session, COMMAND_DOWNLOAD, staged, from, result->bytes);
    if (status == GOPT_OK)
        rearrange(state, result->shape, result->bytes, true, result->own.data,
                  staged ? staged : from);
    free(staged);
    state->is_copied_out = status == GOPT_OK;
    *data = result->own.data;
    return status;
}

GoptStatus gopt_session_reset_state(GoptSession *session)
{
    if (!session)
        return STATUS_NULL_ARGUMENT();
    FOR_STATES(state, session)
        set_shape(session, state, (InputShape){0});
    return GOPT_OK;
}

GoptStatus gopt_session_truncate_state(GoptSession *session, int64_t length)
{
    if (!session)
        return STATUS_NULL_ARGUMENT();
    if (!session->engine->state_count)
        return STATUS_FAIL(GOPT_ERROR_ARGUMENT, "the engine has no state; compile it with -state");
    FOR_STATES(state, session) {
        const char *name = input_of(session, state)->name;
        if (!state->declared->appends)
            return STATUS_FAIL(GOPT_ERROR_ARGUMENT,
                               "each run replaces the state '%s', so it cannot be truncated; reset "
                               "it, or set it to a copy",
                               name);
        int64_t held = state->shape.dims[state->declared->axis];
        if (length < 0 || length > held)
            return STATUS_FAIL(GOPT_ERROR_ARGUMENT,
                               "cannot truncate to %" PRId64 ": the state '%s' has length %" PRId64,
                               length, name, held);
    }
    FOR_STATES(state, session) {
        const GoptTensorInfo *input = input_of(session, state);
        InputShape shape = length ? state->shape : (InputShape){0};
        shape.dims[state->declared->axis] = length;
        if (length)
            engine_tensor_bytes(input->type, input->rank, shape.dims, &shape.bytes);
        set_shape(session, state, shape);
    }
    return GOPT_OK;
}

int64_t gopt_session_state_length(const GoptSession *session)
{
    for (int i = 0; session && i < session->engine->state_count; i++)
        if (session->states[i].declared->axis >= 0)
            return session->states[i].shape.dims[session->states[i].declared->axis];
    return 0;
}

GoptStatus gopt_session_hold_state(GoptSession *session, int holds)
{
    if (!session)
        return STATUS_NULL_ARGUMENT();
    session->holds_state = holds;
    return GOPT_OK;
}

/* Running */

/* The value that an input with contents gives the symbol, or 0. */
static int64_t given_size(const GoptSession *session, int32_t symbol)
{
    for (int i = 0; i < session->tables->input_count; i++)
        for (int d = 0; session->input_shapes[i].is_set && d < session->tables->inputs[i].rank; d++)
            if (session->tables->inputs[i].dims[d].symbol == symbol)
                return session->input_shapes[i].dims[d];
    return 0;
}

GoptStatus states_give_shapes(GoptSession *session)
{
    FOR_STATES(state, session)
        session->input_shapes[state->declared->input] = state->shape;
    FOR_STATES(state, session) {
        if (state->shape.is_set)
            continue;
        const GoptTensorInfo *input = input_of(session, state);
        const EngineDim *declared = session->tables->inputs[state->declared->input].dims;
        int64_t dims[GOPT_MAX_RANK];
        for (int d = 0; d < input->rank; d++)
            dims[d] = declared[d].symbol == ENGINE_NO_SYMBOL ? declared[d].size
                      : d == state->declared->axis           ? 0
                                                   : given_size(session, declared[d].symbol);
        GoptStatus status = sizes_check_input(input, input->type, input->rank, dims,
                                              &session->input_shapes[state->declared->input]);
        if (status != GOPT_OK)
            return status;
    }
    return GOPT_OK;
}

GoptStatus state_place_output(GoptSession *session, int output)
{
    SessionState *state = find(session, output, true);
    bool appends = state->declared->appends;
    SessionBuffer *buffer = appends ? &state->memory : &state->spare;
    GoptStatus status = grow(session, buffer, session->outputs[output].bytes,
                             appends ? session->input_shapes[state->declared->input].bytes : 0);
    session->output_data[output] = buffer->data;
    return status;
}

GoptStatus states_find_memory(GoptSession *session)
{
    FOR_STATES(state, session) {
        const EngineState *declared = state->declared;
        GoptStatus status = GOPT_OK;
        if (!state->shape.is_set)
            status = fill(session, state, &session->input_shapes[declared->input], NULL);
        if (status == GOPT_OK && !session->outputs[declared->output].is_late)
            status = state_place_output(session, declared->output);
        session->input_data[declared->input] = state->memory.data;
        if (status != GOPT_OK)
            return status;
    }
    return GOPT_OK;
}

static GoptStatus next_shape(const GoptSession *session, const SessionState *state,
                             InputShape *shape)
{
    const GoptTensorInfo *input = input_of(session, state);
    *shape = (InputShape){0};
    return sizes_check_input(input, input->type, input->rank,
                             session->outputs[state->declared->output].shape, shape);
}

GoptStatus states_advance(GoptSession *session)
{
    InputShape shape;
    FOR_STATES(state, session) {
        if (next_shape(session, state, &shape) == GOPT_OK)
            continue;
        error_text_append(status_message(), ", so output '%s' cannot be kept as its state",
                          session->tables->outputs[state->declared->output].name);
        return GOPT_ERROR_FAULT;
    }
    FOR_STATES(state, session) {
        state->has_result = true;
        state->is_copied_out = false;
        if (session->holds_state)
            continue;
        next_shape(session, state, &shape);
        set_shape(session, state, shape);
        SessionBuffer old = state->memory;
        if (!state->declared->appends) {
            state->memory = state->spare;
            state->spare = old;
        }
    }
    return GOPT_OK;
}
