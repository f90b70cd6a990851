/* A session takes three steps, and repeats only those that a change has undone: it plans (when a
 * shape has changed), finds memory for the plan (when a pointer has too), and runs. */
#include "runtime/session.h"

#include "runtime/cores.h"
#include "runtime/cuda/request.h"
#include "runtime/format/element.h"
#include "runtime/image/decode.h"
#include "runtime/options.h"
#include "runtime/status.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static void *place_late_output(void *context, int64_t number);

/* Creating */

static void *allocate_array(int count, size_t item_bytes)
{
    return calloc((size_t)count + 1, item_bytes);
}

static GoptStatus initialize(GoptSession *session)
{
    const EngineTables *tables = session->tables;
    session->input_shapes = allocate_array(tables->input_count, sizeof(InputShape));
    session->input_is_on_device = allocate_array(tables->input_count, sizeof(bool));
    session->outputs = allocate_array(tables->output_count, sizeof(SessionOutput));
    session->sizes = allocate_array(tables->symbol_count, sizeof(int64_t));
    session->input_data = allocate_array(tables->input_count, sizeof(void *));
    session->output_data = allocate_array(tables->output_count, sizeof(void *));
    session->output_shapes = allocate_array(tables->output_count, sizeof(int64_t[GOPT_MAX_RANK]));
    session->plugin_contexts =
        allocate_array(session->engine->plugins.operator_count, sizeof(void *));
    if (!session->plugin_contexts || !session->input_shapes || !session->input_is_on_device ||
        !session->outputs || !session->sizes || !session->input_data || !session->output_data ||
        !session->output_shapes)
        return status_out_of_memory();

    const int64_t *shape = session->output_shapes;
    for (int i = 0; i < tables->output_count; i++) {
        session->outputs[i].shape = shape;
        shape += tables->outputs[i].rank;
    }
    session->pool = thread_pool_create(session->threads);
    if (!session->pool)
        return STATUS_FAIL(errno == ENOMEM ? GOPT_ERROR_MEMORY : GOPT_ERROR_SYSTEM,
                           "cannot start %d threads: %s", session->threads, strerror(errno));
    session->call = (GoptCall){
        .weights = session->engine->file.weights,
        .sizes = session->sizes,
        .inputs = session->input_data,
        .outputs = session->output_data,
        .output_shapes = session->output_shapes,
        .launch = thread_pool_launch,
        .pool = session->pool,
        .reserve = sites_reserve,
        .append = sites_append,
        .place_output = place_late_output,
        .session = session,
        .decode_image = image_decode,
        .call_plugin = plugins_call,
    };
    if (getentropy(session->call.draws, sizeof *session->call.draws))
        session->call.draws[0] = (uint64_t)time(NULL) ^ (uintptr_t)session;
    return GOPT_OK;
}

GoptStatus gopt_session_create(GoptEngine *engine, int threads, GoptSession **session)
{
    GoptSessionOptions options = {sizeof options, .threads = threads};
    return gopt_session_create_with(engine, &options, session);
}

GoptStatus gopt_session_create_with(GoptEngine *engine, const GoptSessionOptions *options,
                                    GoptSession **session)
{
    if (session)
        *session = NULL;
    if (!engine || !options || !session)
        return STATUS_NULL_ARGUMENT();
    GoptSessionOptions wanted = {0};
    size_t least = offsetof(GoptSessionOptions, stream) + sizeof wanted.stream;
    GoptStatus status = READ_OPTIONS(GoptSessionOptions, options, least, &wanted);
    if (status != GOPT_OK)
        return status;
    int threads = wanted.threads;
    if (threads < 0 || threads > GOPT_MAX_THREADS)
        return STATUS_FAIL(GOPT_ERROR_ARGUMENT, "the number of threads is %d, outside [0, %d]",
                           threads, GOPT_MAX_THREADS);
    GoptSession *created = calloc(1, sizeof *created);
    if (!created)
        return status_out_of_memory();
    atomic_fetch_add(&engine->references, 1);
    created->engine = engine;
    created->tables = &engine->file.tables;
    created->threads = threads ? threads : usable_core_count();

    status = initialize(created);
    if (status == GOPT_OK && created->tables->gpu.target)
        status = gpu_session_create(created, wanted.device, wanted.stream);
    if (status == GOPT_OK)
        status = states_create(created);
    if (status == GOPT_OK)
        *session = created;
    else
        gopt_session_destroy(created);
    return status;
}

void gopt_session_destroy(GoptSession *session)
{
    if (!session)
        return;
    plugins_end_session(session);
    states_destroy(session);
    gpu_session_destroy(session);
    sites_release(&session->sites);
    thread_pool_destroy(session->pool);
    for (int i = 0; session->outputs && i < session->tables->output_count; i++)
        free(session->outputs[i].own.data);
    free(session->arena.data);
    free(session->input_shapes);
    free(session->input_is_on_device);
    free(session->outputs);
    free(session->sizes);
    free(session->input_data);
    free(session->output_data);
    free(session->output_shapes);
    gopt_engine_close(session->engine);
    free(session);
}

int gopt_session_threads(const GoptSession *session)
{
    return session ? session->threads : 0;
}

/* Inputs and outputs */

static GoptStatus no_such(const char *role, int index, int count)
{
    return STATUS_FAIL(GOPT_ERROR_ARGUMENT, "there is no %s %d: the engine has %d", role, index,
                       count);
}

static GoptStatus check_place(const char *role, const GoptTensorInfo *tensor, const void *data,
                              bool on_device)
{
    if (on_device && tensor->is_state)
        return STATUS_FAIL(GOPT_ERROR_ARGUMENT, "%s '%s' is a state, so it takes no device pointer",
                           role, tensor->name);
    if (on_device && !tensor->on_device)
        return STATUS_FAIL(GOPT_ERROR_ARGUMENT,
                           "the engine has %s '%s' on the host, so it takes no device pointer",
                           role, tensor->name);
    size_t alignment = on_device ? GOPT_DEVICE_ALIGNMENT : gopt_type_size(tensor->type);
    if ((uintptr_t)data % alignment != 0)
        return STATUS_FAIL(GOPT_ERROR_ARGUMENT, "the data of %s '%s' is not aligned to %zu bytes",
                           role, tensor->name, alignment);
    return GOPT_OK;
}

static GoptStatus set_input(GoptSession *session, int index, GoptType type, int rank,
                            const int64_t *shape, const void *data, bool on_device)
{
    /* What an empty input points to, so that generated code never sees NULL. */
    static const _Alignas(GOPT_ALIGNMENT) char nothing[GOPT_ALIGNMENT];

    const GoptTensorInfo *input = gopt_engine_input(session->engine, index);
    if (!input)
        return no_such("input", index, session->tables->input_count);
    InputShape checked = {0};
    GoptStatus status = sizes_check_input(input, type, rank, shape, &checked);
    if (status != GOPT_OK)
        return status;
    if (checked.bytes == 0)
        data = nothing;
    if (!data)
        return STATUS_FAIL(GOPT_ERROR_ARGUMENT, "the data of input '%s' is NULL", input->name);
    status = check_place("input", input, data, on_device);
    if (status != GOPT_OK)
        return status;
    if (input->is_state)
        return state_copy_in(session, index, &checked, data);

    InputShape *current = &session->input_shapes[index];
    session->shapes_changed |= memcmp(current->dims, checked.dims, sizeof checked.dims) != 0;
    session->has_memory = false;
    *current = checked;
    session->input_data[index] = data;
    session->input_is_on_device[index] = on_device && checked.bytes > 0;
    return GOPT_OK;
}

GoptStatus gopt_session_set_input(GoptSession *session, int index, GoptType type, int rank,
                                  const int64_t *shape, const void *data)
{
    return session ? set_input(session, index, type, rank, shape, data, false)
                   : STATUS_NULL_ARGUMENT();
}

GoptStatus gopt_session_set_device_input(GoptSession *session, int index, GoptType type, int rank,
                                         const int64_t *shape, const void *data)
{
    return session ? set_input(session, index, type, rank, shape, data, true)
                   : STATUS_NULL_ARGUMENT();
}

static GoptStatus set_output(GoptSession *session, int index, SessionBuffer place, bool on_device)
{
    const GoptTensorInfo *output = gopt_engine_output(session->engine, index);
    if (!output)
        return no_such("output", index, session->tables->output_count);
    if (output->is_state)
        return STATUS_FAIL(GOPT_ERROR_ARGUMENT,
                           "output '%s' is a state, so it stays in the session's memory",
                           output->name);
    GoptStatus status = check_place("output", output, place.data, on_device);
    if (status != GOPT_OK)
        return status;
    session->outputs[index].borrowed = place;
    session->outputs[index].is_on_device = on_device && place.data;
    session->has_memory = false;
    return GOPT_OK;
}

GoptStatus gopt_session_set_output(GoptSession *session, int index, void *data, size_t capacity)
{
    return session ? set_output(session, index, (SessionBuffer){data, capacity}, false)
                   : STATUS_NULL_ARGUMENT();
}

GoptStatus gopt_session_set_device_output(GoptSession *session, int index, void *data,
                                          size_t capacity)
{
    return session ? set_output(session, index, (SessionBuffer){data, capacity}, true)
                   : STATUS_NULL_ARGUMENT();
}

GoptStatus gopt_session_get_output(GoptSession *session, int index, GoptType *type, int *rank,
                                   const int64_t **shape, const void **data)
{
    if (!session)
        return STATUS_NULL_ARGUMENT();
    const GoptTensorInfo *output = gopt_engine_output(session->engine, index);
    if (!output)
        return no_such("output", index, session->tables->output_count);
    if (data ? !session->has_results : !session->has_plan)
        return STATUS_FAIL(GOPT_ERROR_ARGUMENT, "output '%s' needs a successful run first",
                           output->name);
    if (type)
        *type = output->type;
    if (rank)
        *rank = output->rank;
    if (shape)
        *shape = session->outputs[index].shape;
    if (data && output->is_state)
        return state_copy_out(session, index, data);
    if (data)
        *data = session->output_data[index];
    return GOPT_OK;
}

/* Planning */

static GoptStatus with_sizes(const GoptSession *session, GoptStatus status)
{
    sizes_append_to_error(session->tables, session->sizes);
    return status;
}

static GoptStatus call_entry(GoptSession *session, GoptPhase phase)
{
    session->call.fault = 0;
    session->failure = GOPT_OK;
    GoptStatus status = GOPT_OK;
    if (session->gpu && phase == GOPT_PHASE_RUN)
        status = gpu_session_run(session);
    else
        session->engine->code.entry(&session->call, phase);
    thread_pool_rest(session->pool);
    if (session->failure != GOPT_OK || status != GOPT_OK)
        return session->failure != GOPT_OK ? session->failure : status;

    int64_t fault = session->call.fault;
    if (fault == 0)
        return GOPT_OK;
    bool has_message = fault > 0 && fault <= session->tables->fault_count;
    const char *message = has_message ? session->tables->faults[fault - 1] : "a check failed";
    return with_sizes(session, STATUS_FAIL(GOPT_ERROR_FAULT, "%s", message));
}

static GoptStatus measure_output(GoptSession *session, int index)
{
    const EngineOutput *declared = &session->tables->outputs[index];
    SessionOutput *output = &session->outputs[index];
    if (engine_tensor_bytes(declared->type, declared->rank, output->shape, &output->bytes))
        return GOPT_OK;
    return STATUS_FAIL(GOPT_ERROR_INPUT, "output '%s' would have a negative or unaddressable size",
                       declared->name);
}

static GoptStatus measure_plan(GoptSession *session)
{
    for (int i = 0; i < session->tables->output_count; i++) {
        SessionOutput *output = &session->outputs[i];
        output->is_late = false;
        for (int d = 0; d < session->tables->outputs[i].rank; d++)
            output->is_late |= output->shape[d] == GOPT_LATE_SIZE;
        GoptStatus status = output->is_late ? GOPT_OK : measure_output(session, i);
        if (status != GOPT_OK)
            return status;
    }
    if (session->call.arena_bytes < 0 || session->call.device_arena_bytes < 0)
        return STATUS_FAIL(GOPT_ERROR_INPUT,
                           "the run would need more memory than can be addressed");
    return GOPT_OK;
}

GoptStatus gopt_session_plan(GoptSession *session)
{
    if (!session)
        return STATUS_NULL_ARGUMENT();
    if (session->has_plan && !session->shapes_changed)
        return GOPT_OK;
    session->shapes_changed = session->has_plan = false;
    session->has_memory = session->has_results = false;

    GoptStatus status = states_give_shapes(session);
    if (status == GOPT_OK)
        status = sizes_bind(session->tables, session->input_shapes, session->sizes);
    if (status == GOPT_OK)
        status = call_entry(session, GOPT_PHASE_PLAN);
    if (status != GOPT_OK)
        return status;
    status = measure_plan(session);
    session->has_plan = status == GOPT_OK;
    return session->has_plan ? GOPT_OK : with_sizes(session, status);
}

/* Finding memory */

#define OVERLAP_ADVICE "; copy it, or give the output other memory with gopt_session_set_output"

static bool overlap(const void *a, size_t a_bytes, const void *b, size_t b_bytes)
{
    return a_bytes > 0 && b_bytes > 0 && (uintptr_t)a < (uintptr_t)b + b_bytes &&
           (uintptr_t)b < (uintptr_t)a + a_bytes;
}

/* Passing a run's output as the next run's input is a natural mistake, and would give wrong
 * numbers in silence. */
static GoptStatus check_apart(const GoptSession *session, int index, const void *data, size_t bytes)
{
    const EngineTables *tables = session->tables;
    const char *name = tables->outputs[index].name;
    for (int i = 0; i < tables->input_count; i++)
        if (overlap(data, bytes, session->input_data[i], session->input_shapes[i].bytes))
            return STATUS_FAIL(GOPT_ERROR_ARGUMENT,
                               "input '%s' overlaps output '%s'" OVERLAP_ADVICE,
                               tables->inputs[i].name, name);
    int placed = session->outputs[index].is_late ? tables->output_count : index;
    for (int i = 0; i < placed; i++)
        if (i != index && overlap(data, bytes, session->output_data[i], session->outputs[i].bytes))
            return STATUS_FAIL(GOPT_ERROR_ARGUMENT, "output '%s' overlaps output '%s'",
                               tables->outputs[i].name, name);
    return GOPT_OK;
}

static GoptStatus reserve(const GoptSession *session, SessionBuffer *buffer, size_t bytes)
{
    if (session_buffer_reserve(buffer, bytes))
        return GOPT_OK;
    return with_sizes(session,
                      STATUS_FAIL(GOPT_ERROR_MEMORY, "out of memory for %zu bytes", bytes));
}

static GoptStatus place_output(GoptSession *session, int index)
{
    SessionOutput *output = &session->outputs[index];
    if (session->engine->outputs[index].info.is_state)
        return state_place_output(session, index);
    if (output->borrowed.data) {
        if (output->bytes > output->borrowed.capacity)
            return STATUS_FAIL(
                GOPT_ERROR_ARGUMENT, "output '%s' needs %zu bytes, but was given %zu",
                session->tables->outputs[index].name, output->bytes, output->borrowed.capacity);
        session->output_data[index] = output->borrowed.data;
        return check_apart(session, index, output->borrowed.data, output->bytes);
    }
    if (session->tables->outputs[index].on_device && !output->is_late)
        return GOPT_OK;
    /* The check comes first, because growing frees the memory that an input might point into. */
    GoptStatus status = check_apart(session, index, output->own.data, output->own.capacity);
    if (status == GOPT_OK)
        status = reserve(session, &output->own, output->bytes);
    session->output_data[index] = output->own.data;
    return status;
}

static void *place_late_output(void *context, int64_t number)
{
    GoptSession *session = context;
    int index = (int)number;
    GoptStatus status = measure_output(session, index);
    if (status == GOPT_OK)
        status = place_output(session, index);
    void *data = session->output_data[index];
    if (status == GOPT_OK && session->gpu)
        status = gpu_session_place_late_output(session, index, &data);
    session->failure = status;
    return status == GOPT_OK ? data : NULL;
}

/* The last run's outputs lie in the staging memory, which this run rearranges or frees. */
static GoptStatus find_gpu_memory(GoptSession *session)
{
    SessionBuffer staging = gpu_session_staging(session->gpu);
    for (int i = 0; i < session->tables->input_count; i++)
        if (overlap(staging.data, staging.capacity, session->input_data[i],
                    session->input_shapes[i].bytes))
            return STATUS_FAIL(GOPT_ERROR_ARGUMENT, "input '%s' overlaps an output" OVERLAP_ADVICE,
                               session->tables->inputs[i].name);
    GoptStatus status = gpu_session_find_memory(session);
    return status == GOPT_OK ? GOPT_OK : with_sizes(session, status);
}

static GoptStatus find_memory(GoptSession *session)
{
    GoptStatus status = states_find_memory(session);
    if (status == GOPT_OK && session->gpu)
        status = find_gpu_memory(session);
    if (status == GOPT_OK && !session->tables->gpu.copies) {
        status = reserve(session, &session->arena, (size_t)session->call.arena_bytes);
        session->call.arena = session->arena.data;
    }
    for (int i = 0; status == GOPT_OK && i < session->tables->output_count; i++)
        status = session->outputs[i].is_late ? GOPT_OK : place_output(session, i);
    session->has_memory = status == GOPT_OK;
    return status;
}

GoptStatus gopt_session_run(GoptSession *session)
{
    if (!session)
        return STATUS_NULL_ARGUMENT();
    GoptStatus status = gopt_session_plan(session);
    for (int i = 0; i < session->tables->output_count; i++)
        if (session->outputs[i].is_late)
            session->outputs[i].bytes = 0;
    if (status == GOPT_OK && !session->has_memory)
        status = find_memory(session);
    if (status == GOPT_OK)
        status = call_entry(session, GOPT_PHASE_RUN);
    if (status == GOPT_OK)
        status = states_advance(session);
    session->has_results = status == GOPT_OK;
    return status;
}
