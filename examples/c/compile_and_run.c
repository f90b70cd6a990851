/* Compiles a model with libgopt, and runs it on zeros with libgopt-runtime:
 *
 *     compile-and-run MODEL.onnx ENGINE.gopt
 *
 * A size that the model leaves open is taken as 1. */
#include <gopt-runtime.h>
#include <gopt.h>
#include <inttypes.h>
#include <stdlib.h>

static int compile(const char *model, const char *engine)
{
    const char *arguments[] = {"-O3", "-o", engine, "--", model, NULL};
    GoptResult *result;
    GoptCompileStatus status = gopt_compile(arguments, NULL, &result);
    for (int i = 0; i < gopt_result_diagnostic_count(result); i++)
        fputs(gopt_result_diagnostic(result, i)->text, stderr);
    gopt_result_free(result);
    return status == GOPT_COMPILE_OK;
}

/* The session borrows `*zeros`, which the caller frees. */
static GoptStatus set_zeros(GoptSession *session, int index, const GoptTensorInfo *input,
                            void **zeros)
{
    int64_t shape[input->rank + 1];
    size_t count = 1;
    for (int axis = 0; axis < input->rank; axis++) {
        shape[axis] = input->shape[axis] == GOPT_DYNAMIC ? 1 : input->shape[axis];
        count *= (size_t)shape[axis];
    }
    *zeros = calloc(count + 1, gopt_type_size(input->type));
    return gopt_session_set_input(session, index, input->type, input->rank, shape, *zeros);
}

static GoptStatus print_output(GoptSession *session, int index, const char *name)
{
    GoptType type;
    int rank;
    const int64_t *shape;
    GoptStatus status = gopt_session_get_output(session, index, &type, &rank, &shape, NULL);
    if (status != GOPT_OK)
        return status;
    printf("%s: %s[", name, gopt_type_name(type));
    for (int axis = 0; axis < rank; axis++)
        printf("%s%" PRId64, axis ? ", " : "", shape[axis]);
    printf("]\n");
    return GOPT_OK;
}

static GoptStatus run(GoptEngine *engine)
{
    int count = gopt_engine_input_count(engine), set = 0;
    void *inputs[count + 1];
    GoptSession *session = NULL;
    GoptStatus status = gopt_session_create(engine, 0, &session);
    for (; status == GOPT_OK && set < count; set++)
        status = set_zeros(session, set, gopt_engine_input(engine, set), &inputs[set]);
    if (status == GOPT_OK)
        status = gopt_session_run(session);
    for (int i = 0; status == GOPT_OK && i < gopt_engine_output_count(engine); i++)
        status = print_output(session, i, gopt_engine_output(engine, i)->name);
    gopt_session_destroy(session);
    while (set--)
        free(inputs[set]);
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: compile-and-run MODEL.onnx ENGINE.gopt\n", stderr);
        return 2;
    }
    if (!compile(argv[1], argv[2]))
        return 1;
    GoptEngine *engine = NULL;
    GoptStatus status = gopt_engine_open(argv[2], NULL, &engine);
    if (status == GOPT_OK)
        status = run(engine);
    if (status != GOPT_OK)
        fprintf(stderr, "%s: error: %s\n", argv[2], gopt_last_error());
    gopt_engine_close(engine);
    return status != GOPT_OK;
}
