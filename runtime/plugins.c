/* An engine holds no paths, so it cannot make the runtime load anything that the caller has not
 * named. */
#include "runtime/plugins.h"

#include "common/clock.h"
#include "runtime/cuda/request.h"
#include "runtime/status.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum { HASH_LENGTH = sizeof(Sha256) - 1 };

static GoptStatus refuse(const Plugins *plugins, const char *hash, const char *name)
{
    ErrorText *message = status_message();
    error_text_set(message, "the engine needs %s from the plugin whose SHA-256 is %.*s, but ", name,
                   HASH_LENGTH, hash);
    if (!plugins->file_count)
        error_text_append(message, "none is named; give its file with -plugin, or in "
                                   "GoptOpenOptions.plugins");
    for (int i = 0; i < plugins->file_count; i++)
        error_text_append(message, "%s'%s' has %.12s...", i ? " and " : "", plugins->files[i].path,
                          plugins->files[i].hash.text);
    if (plugins->file_count)
        error_text_append(message, "; after a plugin changes, compile the model again");
    return GOPT_ERROR_PLUGIN;
}

static PluginFile *find_file(const Plugins *plugins, const char *hash)
{
    for (int i = 0; i < plugins->file_count; i++)
        if (strncmp(plugins->files[i].hash.text, hash, HASH_LENGTH) == 0)
            return &plugins->files[i];
    return NULL;
}

static GoptStatus open_files(Plugins *plugins, const char *const *paths)
{
    size_t count = 0;
    while (paths && paths[count])
        count++;
    plugins->files = calloc(count + 1, sizeof *plugins->files);
    GoptStatus status = plugins->files ? GOPT_OK : status_out_of_memory();
    for (size_t i = 0; status == GOPT_OK && i < count; i++)
        status = plugin_file_open(&plugins->files[plugins->file_count++], paths[i]);
    return status;
}

static GoptStatus load_operator(const Plugins *plugins, EngineOperator *wanted)
{
    PluginFile *file = find_file(plugins, wanted->name - HASH_LENGTH - 1);
    GoptStatus status = plugin_file_load(file);
    if (status == GOPT_OK && !(wanted->entry = plugin_file_find(file, wanted->name)))
        return STATUS_FAIL(GOPT_ERROR_PLUGIN, "the plugin '%s' has no operator %s", file->path,
                           wanted->name);
    return status;
}

GoptStatus plugins_open(Plugins *plugins, const EngineFile *file, const char *const *paths)
{
    Cursor in;
    if (!engine_file_annex(file, ENGINE_SECTION_PLUGINS, 0, &in))
        return GOPT_OK;
    plugins->operators =
        codec_begin_list(&in, sizeof *plugins->operators, &plugins->operator_count);
    GoptStatus status = plugins->operators ? open_files(plugins, paths) : status_out_of_memory();
    for (int i = 0; status == GOPT_OK && i < plugins->operator_count; i++) {
        const char *text = codec_get_string(&in);
        in.failed |= strcspn(text, " ") != HASH_LENGTH || text[HASH_LENGTH] != ' ';
        if (in.failed)
            break;
        plugins->operators[i].name = text + HASH_LENGTH + 1;
        if (!find_file(plugins, text))
            status = refuse(plugins, text, plugins->operators[i].name);
    }
    if (status == GOPT_OK && in.failed)
        return STATUS_FAIL(GOPT_ERROR_ENGINE,
                           "the engine's plugins are malformed; compile the model again");
    for (int i = 0; status == GOPT_OK && i < plugins->operator_count; i++)
        status = load_operator(plugins, &plugins->operators[i]);
    return status;
}

void plugins_close(Plugins *plugins)
{
    for (int i = 0; i < plugins->file_count; i++)
        plugin_file_close(&plugins->files[i]);
    free(plugins->files);
    free(plugins->operators);
}

/* A pool takes one launch at a time, so a task that asks for more does them itself. */
typedef struct LentPool {
    ThreadPool *pool;
    atomic_bool is_busy;
} LentPool;

static void run_in_parallel(void *pool, GoptTasks *tasks, const void *arguments, int64_t count,
                            int64_t grain)
{
    LentPool *lent = pool;
    if (!atomic_exchange(&lent->is_busy, true)) {
        thread_pool_launch(lent->pool, tasks, arguments, count, grain);
        atomic_store(&lent->is_busy, false);
    } else if (count > 0) {
        tasks(arguments, 0, count);
    }
}

static GoptStatus invoke(GoptSession *session, const EngineOperator *called, GoptKernelCall *call,
                         bool on_device)
{
    if (on_device && (!session->gpu || !called->entry->launch))
        return STATUS_FAIL(GOPT_ERROR_PLUGIN, "%s cannot run on a GPU", called->name);
    GoptStatus status = on_device ? gpu_session_lend_stream(session->gpu, &call->stream) : GOPT_OK;
    if (status != GOPT_OK)
        return status;
    const char *problem = on_device ? called->entry->launch(call) : called->entry->run(call);
    return problem ? STATUS_FAIL(GOPT_ERROR_PLUGIN, "%s: %s", called->name, problem) : GOPT_OK;
}

void *plugins_call(void *context, int64_t number, const void *parameters, const void *tensors,
                   int64_t input_count, int64_t output_count, int64_t on_device)
{
    GoptSession *session = context;
    const EngineOperator *called = &session->engine->plugins.operators[number];
    const GoptTensor *inputs = tensors, *outputs = inputs + input_count;
    GoptKernelCall call = {(int)input_count,
                           (int)output_count,
                           inputs,
                           outputs,
                           parameters,
                           .workspace = outputs[output_count].data,
                           .context = &session->plugin_contexts[number],
                           .parallel = run_in_parallel,
                           .pool = &(LentPool){.pool = session->pool}};
    const Observation *observation = &session->observation;
    int64_t start = observation->observer ? now_ns() : 0;
    session->failure = invoke(session, called, &call, on_device);
    if (observation->observer && on_device && session->failure == GOPT_OK)
        session->failure = gpu_session_wait(session->gpu);
    if (observation->observer)
        observation->observer(observation->user,
                              &(GoptKernelEvent){called->name, start, now_ns(), 0, (int)on_device});
    return session->failure == GOPT_OK ? session : NULL;
}

void plugins_end_session(GoptSession *session)
{
    const Plugins *plugins = &session->engine->plugins;
    for (int i = 0; session->plugin_contexts && i < plugins->operator_count; i++) {
        void (*release)(void *) = plugins->operators[i].entry->release;
        if (release && session->plugin_contexts[i] && session->gpu)
            gpu_session_call_inside(session->gpu, release, session->plugin_contexts[i]);
        else if (release && session->plugin_contexts[i])
            release(session->plugin_contexts[i]);
    }
    free((void *)session->plugin_contexts);
}
