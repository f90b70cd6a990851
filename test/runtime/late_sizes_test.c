// One session, whose outputs' sizes depend on data and change from run to run.
// RUN: gopt %S/Inputs/repeat.gir -strip -o %t.gopt && late_sizes_test %t.gopt
// RUN: env GOPT_PTXAS= gopt %S/Inputs/repeat.gir -target=sm_80 -fno-fallback -o %t.gpu.gopt
// RUN: %{emulator} late_sizes_test %t.gpu.gopt
//
// Each printed level compiles to the same engine.
// RUN: gopt %S/Inputs/repeat.gir -emit=graph -o %t.graph.gir
// RUN: gopt %t.graph.gir -emit=tile -o %t.tile.gir && gopt %t.tile.gir -emit=loop -o %t.loop.gir
// RUN: gopt %t.loop.gir -strip -o %t.again.gopt && cmp %t.gopt %t.again.gopt
#include "runtime/gopt-runtime.h"

#include <assert.h>
#include <string.h>

enum { N, X, K };
enum { LIST, STACK };

static const float x[] = {1, 2, 3};
static int64_t n, k;

static GoptStatus run(GoptSession *session, int64_t rounds, int64_t picked)
{
    n = rounds;
    k = picked;
    return gopt_session_run(session);
}

static void check(GoptSession *session, int64_t rounds)
{
    assert(run(session, rounds, 1) == GOPT_OK);
    rounds = rounds > 0 ? rounds : 0;
    const int64_t *shape;
    const void *data;
    assert(gopt_session_get_output(session, LIST, NULL, NULL, &shape, &data) == GOPT_OK);
    assert(shape[0] == 3 * rounds);
    for (int i = 0; i < shape[0]; i++)
        assert(((const float *)data)[i] == x[i % 3]);
    assert(gopt_session_get_output(session, STACK, NULL, NULL, &shape, &data) == GOPT_OK);
    assert(shape[0] == rounds);
    for (int i = 0; i < rounds; i++)
        assert(((const float *)data)[i] == x[1]);
}

int main(int argc, char **argv)
{
    GoptEngine *engine;
    GoptSession *session;
    assert(argc == 2 && gopt_engine_open(argv[1], NULL, &engine) == GOPT_OK);
    assert(gopt_session_create(engine, 2, &session) == GOPT_OK);
    assert(gopt_session_set_input(session, N, GOPT_INT64, 0, NULL, &n) == GOPT_OK);
    assert(gopt_session_set_input(session, X, GOPT_FLOAT32, 1, (int64_t[]){3}, x) == GOPT_OK);
    assert(gopt_session_set_input(session, K, GOPT_INT64, 0, NULL, &k) == GOPT_OK);

    const int64_t *shape;
    assert(gopt_session_plan(session) == GOPT_OK);
    assert(gopt_session_get_output(session, LIST, NULL, NULL, &shape, NULL) == GOPT_OK);
    assert(shape[0] == -1);

    const int64_t counts[] = {0, 2, 100, -4, 7};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        check(session, counts[i]);

    assert(run(session, 2, 3) == GOPT_ERROR_FAULT && strstr(gopt_last_error(), "\"pick\""));
    check(session, 3);

    float mine[6] = {0};
    assert(gopt_session_set_output(session, LIST, mine, sizeof mine) == GOPT_OK);
    assert(run(session, 3, 0) == GOPT_ERROR_ARGUMENT &&
           strstr(gopt_last_error(), "needs 36 bytes"));
    check(session, 2);
    assert(mine[5] == x[2]);

    gopt_session_destroy(session);
    gopt_engine_close(engine);
    return 0;
}
