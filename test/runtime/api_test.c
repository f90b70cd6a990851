// RUN: %{lookup-code}
// RUN: write-engine %t.gopt %t.so 2
// RUN: api_test %t.gopt
#include "runtime/gopt-runtime.h"

#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { X, IDS, RAW };
enum { Y, ECHO };
enum { WIDTH = 3, MOST_ROWS = 1001, CALLERS = 3 };

typedef struct Batch {
    float x[MOST_ROWS * WIDTH];
    int64_t ids[MOST_ROWS];
} Batch;

static void expect(GoptStatus status, GoptStatus wanted, const char *message)
{
    if (status == wanted && (!message || strstr(gopt_last_error(), message)))
        return;
    fprintf(stderr, "got %d (%s), wanted %d (%s)\n", status, gopt_last_error(), wanted,
            message ? message : "");
    abort();
}

static void ok(GoptStatus status)
{
    expect(status, GOPT_OK, NULL);
}

static GoptStatus set_x(GoptSession *session, int64_t rows, int64_t width, const void *data)
{
    return gopt_session_set_input(session, X, GOPT_FLOAT32, 2, (int64_t[]){rows, width}, data);
}

static void set_inputs(GoptSession *session, Batch *batch, int64_t rows)
{
    for (int i = 0; i < rows * WIDTH; i++) {
        batch->x[i] = (float)i;
        batch->ids[i / WIDTH] = (i / WIDTH + rows) % 5;
    }
    ok(set_x(session, rows, WIDTH, batch->x));
    ok(gopt_session_set_input(session, IDS, GOPT_INT64, 1, &rows, batch->ids));
    ok(gopt_session_set_input(session, RAW, GOPT_UINT8, 1, (int64_t[]){0}, NULL));
}

static const void *run_and_check(GoptSession *session, const Batch *batch, int64_t rows)
{
    GoptType type;
    int rank;
    const int64_t *shape;
    const void *data;
    ok(gopt_session_run(session));
    ok(gopt_session_get_output(session, Y, &type, &rank, &shape, &data));
    assert(type == GOPT_FLOAT32 && rank == 2 && shape[0] == rows && shape[1] == WIDTH);
    for (int i = 0; i < rows * WIDTH; i++) {
        int64_t id = batch->ids[i / WIDTH];
        assert(((const float *)data)[i] == batch->x[i] + 10 * (float)id);
    }
    return data;
}

static void test_queries(const GoptEngine *engine)
{
    assert(gopt_engine_input_count(engine) == 3 && gopt_engine_output_count(engine) == 2);
    assert(strcmp(gopt_engine_target(engine), "baseline") == 0);
    int index = -1;
    ok(gopt_engine_find_input(engine, "token_ids", &index));
    assert(index == IDS && gopt_engine_input(engine, IDS)->index_limit == 5);
    ok(gopt_engine_find_output(engine, "echo", &index));
    assert(index == ECHO);
    expect(gopt_engine_find_output(engine, "x", &index), GOPT_ERROR_ARGUMENT, "no output 'x'");
    assert(!gopt_engine_input(engine, 3) && !gopt_engine_output(engine, -1));

    const GoptTensorInfo *both[] = {gopt_engine_input(engine, X), gopt_engine_output(engine, Y)};
    for (int i = 0; i < 2; i++) {
        assert(both[i]->type == GOPT_FLOAT32 && both[i]->rank == 2);
        assert(both[i]->shape[0] == GOPT_DYNAMIC && strcmp(both[i]->dim_names[0], "batch") == 0);
        assert(both[i]->shape[1] == WIDTH && !both[i]->dim_names[1]);
    }
}

static void test_bad_inputs(GoptSession *session, Batch *batch)
{
    const void *data;
    expect(gopt_session_run(session), GOPT_ERROR_INPUT, "input 'x' has not been set");
    expect(gopt_session_get_output(session, Y, NULL, NULL, NULL, &data), GOPT_ERROR_ARGUMENT,
           "needs a successful run");
    set_inputs(session, batch, 2);

    int64_t two = 2;
    expect(gopt_session_set_input(session, 3, GOPT_INT64, 1, &two, batch->ids), GOPT_ERROR_ARGUMENT,
           "there is no input 3");
    expect(gopt_session_set_input(session, IDS, GOPT_INT32, 1, &two, batch->ids), GOPT_ERROR_INPUT,
           "input 'token_ids' has type int32, but the engine wants int64");
    expect(gopt_session_set_input(session, X, GOPT_FLOAT32, 1, &two, batch->x), GOPT_ERROR_INPUT,
           "rank 2, not 1");
    expect(set_x(session, 2, 4, batch->x), GOPT_ERROR_INPUT,
           "input 'x' has shape [2, 4], but the engine wants [batch, 3]");
    expect(set_x(session, -1, WIDTH, batch->x), GOPT_ERROR_INPUT, "size -1 on axis 0");
    expect(set_x(session, INT64_MAX, WIDTH, batch->x), GOPT_ERROR_INPUT, "outside [0, 2147483647]");
    expect(set_x(session, 2, WIDTH, NULL), GOPT_ERROR_ARGUMENT, "input 'x' is NULL");
    expect(set_x(session, 2, WIDTH, (char *)batch->x + 1), GOPT_ERROR_ARGUMENT, "not aligned to 4");
    run_and_check(session, batch, 2);

    ok(set_x(session, 4, WIDTH, batch->x));
    expect(gopt_session_run(session), GOPT_ERROR_INPUT,
           "input 'token_ids' has batch = 2 on axis 0, but input 'x' has 4 on axis 0");
}

static void test_faults(GoptSession *session, Batch *batch)
{
    set_inputs(session, batch, MOST_ROWS);
    for (int repeat = 0; repeat < 2; repeat++)
        expect(gopt_session_run(session), GOPT_ERROR_FAULT,
               "at most 1000 (batch = 1001, length = 0)");
    set_inputs(session, batch, 7);
    batch->ids[6] = 5;
    expect(gopt_session_run(session), GOPT_ERROR_FAULT, "an index is outside [0, 5) (batch = 7");
    batch->ids[6] = 4;
    run_and_check(session, batch, 7);
}

static void test_output_memory(GoptSession *session, Batch *batch)
{
    set_inputs(session, batch, 100);
    const void *first = run_and_check(session, batch, 100);
    set_inputs(session, batch, 2);
    const void *second = run_and_check(session, batch, 2);
    assert(first == second);
    ok(set_x(session, 2, WIDTH, second));
    expect(gopt_session_run(session), GOPT_ERROR_ARGUMENT, "input 'x' overlaps output 'y'");

    float mine[4 * WIDTH];
    const int64_t *shape;
    set_inputs(session, batch, 4);
    ok(gopt_session_plan(session));
    ok(gopt_session_get_output(session, Y, NULL, NULL, &shape, NULL));
    assert(shape[0] == 4);
    ok(gopt_session_set_output(session, Y, mine, sizeof mine));
    const void *written = run_and_check(session, batch, 4);
    assert(written == mine);
    set_inputs(session, batch, 5);
    expect(gopt_session_run(session), GOPT_ERROR_ARGUMENT, "needs 60 bytes, but was given 48");
    ok(gopt_session_set_output(session, Y, NULL, 0));
    run_and_check(session, batch, 5);
}

static void *run_many_sizes(void *engine)
{
    const int64_t sizes[] = {0, 1, 1000, 7, 0, 64};
    Batch batch;
    GoptSession *session;
    ok(gopt_session_create(engine, 3, &session));
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        set_inputs(session, &batch, sizes[i]);
        run_and_check(session, &batch, sizes[i]);
    }
    gopt_session_destroy(session);
    return NULL;
}

static void test_shared_engine(GoptEngine *engine)
{
    pthread_t callers[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        if (pthread_create(&callers[i], NULL, run_many_sizes, engine) != 0)
            abort();
    for (int i = 0; i < CALLERS; i++)
        pthread_join(callers[i], NULL);
}

int main(int argc, char **argv)
{
    assert(argc == 2);
    GoptEngine *engine;
    GoptSession *session;
    GoptOpenOptions options = {.skip_weight_checksum = 1};
    expect(gopt_engine_open(NULL, NULL, &engine), GOPT_ERROR_ARGUMENT, "NULL");
    expect(gopt_engine_open(argv[1], &options, &engine), GOPT_ERROR_ARGUMENT, "sizeof");
    options.size = sizeof options;
    ok(gopt_engine_open(argv[1], &options, &engine));
    test_queries(engine);
    test_shared_engine(engine);

    expect(gopt_session_create(engine, -1, &session), GOPT_ERROR_ARGUMENT, "threads is -1");
    struct {
        GoptSessionOptions known;
        int64_t unknown;
    } newer = {{.size = sizeof newer}, 1};
    expect(gopt_session_create_with(engine, &newer.known, &session), GOPT_ERROR_UNSUPPORTED,
           "does not know");
    newer.unknown = 0;
    ok(gopt_session_create_with(engine, &newer.known, &session));
    gopt_engine_close(engine); /* the session keeps it alive */
    Batch batch;
    test_bad_inputs(session, &batch);
    test_faults(session, &batch);
    test_output_memory(session, &batch);
    gopt_session_destroy(session);
    return 0;
}
