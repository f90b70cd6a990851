/* gopt-engine verify: opens an engine as a server would, and replays its test vectors. They are
 * read from the very bytes that were checked. */
#include "runtime/cli/key_file.h"
#include "runtime/cli/report.h"
#include "runtime/cli/tensor.h"
#include "runtime/engine.h"
#include "runtime/format/element.h"
#include "runtime/gate/commands.h"
#include "runtime/gate/fields.h"
#include "runtime/signature.h"

#include <stdlib.h>
#include <string.h>

typedef struct Verification {
    const GateOptions *options;
    GoptEngine *engine;
    GoptSession *session;
    int replayed;
    ErrorText error;
} Verification;

static bool succeeds(Verification *v, GoptStatus status)
{
    return status == GOPT_OK || error_text_set(&v->error, "%s", gopt_last_error());
}

/* The caller frees the data, which is a copy so that it is aligned. */
static bool get_array(Verification *v, Cursor *in, GoptType type, NpyArray *array)
{
    *array = (NpyArray){(int32_t)type, .rank = (int)codec_get_number(in, 0, GOPT_MAX_RANK)};
    for (int d = 0; d < array->rank; d++)
        array->shape[d] = codec_get_number(in, 0, INT64_MAX);
    size_t wanted = 0;
    const char *data = codec_get_blob(in, &array->bytes);
    if (in->failed || !engine_tensor_bytes(array->type, array->rank, array->shape, &wanted) ||
        wanted != array->bytes)
        return error_text_set(&v->error, "it is malformed");
    array->data = memcpy(allocate(0, wanted + 1), data, wanted);
    return true;
}

static bool check_output(Verification *v, Cursor *in, int number, const double *tolerances)
{
    if (!codec_get_number(in, 0, 1))
        return !in->failed || error_text_set(&v->error, "it is malformed");
    const GoptTensorInfo *info = gopt_engine_output(v->engine, number);
    NpyArray expected, actual = tensor_of_output(v->session, number);
    bool fine =
        get_array(v, in, info->type, &expected) &&
        tensor_compare(&actual, &expected, info->name, tolerances[0], tolerances[1], &v->error);
    free(expected.data);
    return fine;
}

/* Each has a new session, so that none depends on another. */
static bool replay(Verification *v, Cursor *in)
{
    double tolerances[2] = {0};
    const char *stored = codec_get_bytes(in, sizeof tolerances);
    if (stored)
        memcpy(tolerances, stored, sizeof tolerances);
    int count = gopt_engine_input_count(v->engine);
    NpyArray *inputs = allocate(count, sizeof *inputs);
    gopt_session_destroy(v->session);
    v->session = NULL;
    bool fine = succeeds(v, gopt_session_create(v->engine, 0, &v->session));
    for (int i = 0; fine && i < count; i++) {
        GoptType type = gopt_engine_input(v->engine, i)->type;
        fine = get_array(v, in, type, &inputs[i]) &&
               succeeds(v, gopt_session_set_input(v->session, i, type, inputs[i].rank,
                                                  inputs[i].shape, inputs[i].data));
    }
    fine = fine && succeeds(v, gopt_session_run(v->session));
    for (int i = 0; fine && i < gopt_engine_output_count(v->engine); i++)
        fine = check_output(v, in, i, tolerances);
    for (int i = 0; i < count; i++)
        free(inputs[i].data);
    free(inputs);
    return fine;
}

static bool load_and_replay(Verification *v, const GoptOpenOptions *checks)
{
    if (!succeeds(v, gopt_engine_open(v->options->engines[0], checks, &v->engine)) ||
        !succeeds(v, gopt_session_create(v->engine, 0, &v->session)))
        return false;
    for (Cursor in;
         engine_file_annex(&v->engine->file, ENGINE_SECTION_TEST_VECTOR, v->replayed, &in);
         v->replayed++) {
        if (replay(v, &in))
            continue;
        ErrorText cause = v->error;
        return error_text_set(&v->error, "test vector %d: %s", v->replayed, cause.text);
    }
    return true;
}

static bool verify(Verification *v)
{
    const GateOptions *options = v->options;
    KeyFile key;
    if (options->trust && !key_file_read(options->trust, &key, &v->error))
        return false;
    GoptOpenOptions checks = {sizeof checks, .trusted_key = options->trust ? key.text : NULL,
                              .plugins = options->plugins};
    if (!options->no_run)
        return load_and_replay(v, &checks);
    EngineFile file;
    if (!succeeds(v, checked_file_open(&file, options->engines[0], &checks)))
        return false;
    engine_file_close(&file);
    return true;
}

static void print_success(const Verification *v)
{
    const char *target = gopt_engine_target(v->engine);
    print_entry("checksums", "good", false);
    print_entry("signature", v->options->trust ? "good" : "not checked, since -trust is not given",
                false);
    print_entry("runs as", target ? target : "not checked, since -no-run is given", false);
    ErrorText samples;
    error_text_set(&samples, v->replayed ? "%d replayed, with the expected outputs" : "%d stored",
                   v->replayed);
    if (target)
        print_entry("samples", samples.text, false);
}

bool command_verify(const GateOptions *options)
{
    Verification v = {.options = options};
    bool fine = verify(&v);
    if (options->json) {
        printf("{\"schema_version\": %d, \"passed\": %s, \"trusted\": %s, \"samples_passed\": %d",
               JSON_SCHEMA_VERSION, fine ? "true" : "false",
               fine && options->trust ? "true" : "false", v.replayed);
        print_field(", ", "target", gopt_engine_target(v.engine));
        print_field(", ", "error", fine ? NULL : v.error.text);
        puts("}");
    } else if (fine) {
        print_success(&v);
    }
    gopt_session_destroy(v.session);
    gopt_engine_close(v.engine);
    return fine || report_error(options->engines[0], "%s", v.error.text);
}
