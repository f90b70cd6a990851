/* Opens engines and answers questions about them. The whole file is checked before its code is
 * loaded, since loading already runs the system's loader over it. */
#include "runtime/engine.h"

#include "runtime/format/element.h"
#include "runtime/options.h"
#include "runtime/signature.h"
#include "runtime/status.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

const char *gopt_runtime_version(void)
{
    return GOPT_VERSION;
}

const char *gopt_type_name(GoptType type)
{
    const EngineElement *element = engine_element(type);
    return element ? element->name : NULL;
}

size_t gopt_type_size(GoptType type)
{
    const EngineElement *element = engine_element(type);
    return element ? (size_t)element->bytes : 0;
}

static void describe(TensorDescription *tensor, const char *name, int32_t type, int rank)
{
    tensor->info = (GoptTensorInfo){
        .name = name,
        .type = (GoptType)type,
        .rank = rank,
        .shape = tensor->shape,
        .dim_names = tensor->dim_names,
    };
}

static void describe_input(TensorDescription *tensor, const EngineInput *input,
                           const char *const *symbols)
{
    describe(tensor, input->name, input->type, input->rank);
    tensor->info.index_limit = input->index_limit;
    tensor->info.on_device = input->on_device;
    for (int d = 0; d < input->rank; d++) {
        EngineDim dim = input->dims[d];
        bool is_fixed = dim.symbol == ENGINE_NO_SYMBOL;
        tensor->shape[d] = is_fixed ? dim.size : GOPT_DYNAMIC;
        tensor->dim_names[d] = is_fixed ? NULL : symbols[dim.symbol];
    }
}

static void describe_output(TensorDescription *tensor, const EngineOutput *output)
{
    describe(tensor, output->name, output->type, output->rank);
    tensor->info.on_device = output->on_device;
    for (int d = 0; d < output->rank; d++) {
        const char *text = output->dims[d];
        char *end = NULL;
        int64_t size = strtoll(text, &end, 10);
        bool is_fixed = end != text && *end == '\0' && size >= 0;
        tensor->shape[d] = is_fixed ? size : GOPT_DYNAMIC;
        tensor->dim_names[d] = is_fixed ? NULL : text;
    }
}

static GoptStatus load(GoptEngine *engine, const char *path, const GoptOpenOptions *options)
{
    GoptStatus status = checked_file_open(&engine->file, path, options);
    if (status == GOPT_OK)
        status = profiles_read(&engine->file, &engine->profiles);
    if (status != GOPT_OK)
        return status;

    const EngineTables *tables = &engine->file.tables;
    engine->inputs = calloc((size_t)tables->input_count + 1, sizeof *engine->inputs);
    engine->outputs = calloc((size_t)tables->output_count + 1, sizeof *engine->outputs);
    if (!engine->inputs || !engine->outputs)
        return status_out_of_memory();
    for (int i = 0; i < tables->input_count; i++)
        describe_input(&engine->inputs[i], &tables->inputs[i], tables->symbols);
    for (int i = 0; i < tables->output_count; i++)
        describe_output(&engine->outputs[i], &tables->outputs[i]);
    status = states_open(engine);
    if (status == GOPT_OK)
        status = plugins_open(&engine->plugins, &engine->file, options->plugins);
    return status == GOPT_OK ? loaded_code_open(&engine->code, &engine->file) : status;
}

GoptStatus gopt_engine_open(const char *path, const GoptOpenOptions *options_or_null,
                            GoptEngine **engine)
{
    if (engine)
        *engine = NULL;
    if (!path || !engine)
        return STATUS_NULL_ARGUMENT();
    GoptOpenOptions options = {0};
    GoptStatus status = options_or_null
                            ? READ_OPTIONS(GoptOpenOptions, options_or_null,
                                           offsetof(GoptOpenOptions, trusted_key), &options)
                            : GOPT_OK;
    if (status != GOPT_OK)
        return status;
    GoptEngine *opened = calloc(1, sizeof *opened);
    if (!opened)
        return status_out_of_memory();
    atomic_init(&opened->references, 1);
    gpu_devices_init(&opened->gpus);

    errno = 0;
    status = load(opened, path, &options);
    if (status == GOPT_ERROR_ENGINE && errno == ENOMEM) /* a list could not be decoded for that */
        status = status_out_of_memory();
    if (status == GOPT_OK)
        *engine = opened;
    else
        gopt_engine_close(opened);
    return status;
}

void gopt_engine_close(GoptEngine *engine)
{
    if (!engine || atomic_fetch_sub(&engine->references, 1) > 1)
        return;
    plugins_close(&engine->plugins);
    gpu_devices_release(&engine->gpus);
    loaded_code_close(&engine->code);
    engine_file_close(&engine->file);
    profiles_release(&engine->profiles);
    free(engine->inputs);
    free(engine->outputs);
    free(engine->states);
    free(engine);
}

const char *gopt_engine_target(const GoptEngine *engine)
{
    if (!engine)
        return NULL;
    return engine->file.tables.gpu.target ? engine->file.tables.gpu.target : engine->code.target;
}

int gopt_engine_input_count(const GoptEngine *engine)
{
    return engine ? engine->file.tables.input_count : 0;
}

int gopt_engine_output_count(const GoptEngine *engine)
{
    return engine ? engine->file.tables.output_count : 0;
}

const GoptTensorInfo *gopt_engine_input(const GoptEngine *engine, int index)
{
    bool exists = index >= 0 && index < gopt_engine_input_count(engine);
    return exists ? &engine->inputs[index].info : NULL;
}

const GoptTensorInfo *gopt_engine_output(const GoptEngine *engine, int index)
{
    bool exists = index >= 0 && index < gopt_engine_output_count(engine);
    return exists ? &engine->outputs[index].info : NULL;
}

static GoptStatus find_tensor(const TensorDescription *tensors, int count, const char *role,
                              const char *name, int *index)
{
    for (int i = 0; i < count; i++) {
        if (strcmp(tensors[i].info.name, name) == 0) {
            *index = i;
            return GOPT_OK;
        }
    }
    return STATUS_FAIL(GOPT_ERROR_ARGUMENT, "the engine has no %s '%s'", role, name);
}

GoptStatus gopt_engine_find_input(const GoptEngine *engine, const char *name, int *index)
{
    if (!engine || !name || !index)
        return STATUS_NULL_ARGUMENT();
    return find_tensor(engine->inputs, gopt_engine_input_count(engine), "input", name, index);
}

GoptStatus gopt_engine_find_output(const GoptEngine *engine, const char *name, int *index)
{
    if (!engine || !name || !index)
        return STATUS_NULL_ARGUMENT();
    return find_tensor(engine->outputs, gopt_engine_output_count(engine), "output", name, index);
}
