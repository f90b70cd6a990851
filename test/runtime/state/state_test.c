// A state that appends and one that is replaced, through the C API.
// RUN: gopt %S/Inputs/cache.gir -state=present=past -o %t.cache.gopt
// RUN: gopt %S/Inputs/counter.gir -state=next=count -o %t.counter.gopt
// RUN: state_test %t.cache.gopt %t.counter.gopt
// RUN: export GOPT_PTXAS=
// RUN: gopt %S/Inputs/cache.gir -state=present=past -target=sm_80 -o %t.cache.gopt
// RUN: gopt %S/Inputs/counter.gir -state=next=count -target=sm_80 -o %t.counter.gopt
// RUN: export GOPT_EMULATOR_COUNTERS=%t.json
// RUN: %{emulator} state_test %t.cache.gopt %t.counter.gopt
//
// Hundreds of lengths share a graph in each session.
// RUN: FileCheck %s < %t.json
// CHECK:      "graph_launches": 3{{[0-9][0-9]}},
// CHECK-NEXT: "graph_instantiations": {{[1-9]}},
// CHECK-NEXT: "direct_launches": 0,
#include "runtime/gopt-runtime.h"

#include <assert.h>
#include <string.h>

enum { IDS, PAST };
enum { SUM, PRESENT };
enum { BATCH = 2, LONGEST = 400, OUT_OF_RANGE = 9 };

static int64_t history[BATCH][LONGEST];

static const float *output(GoptSession *session, int index, const int64_t **shape)
{
    const void *data;
    assert(gopt_session_get_output(session, index, NULL, NULL, shape, &data) == GOPT_OK);
    return data;
}

static GoptStatus feed(GoptSession *session, int64_t batch, int64_t count, const int64_t *ids)
{
    assert(gopt_session_set_input(session, IDS, GOPT_INT64, 2, (int64_t[]){batch, count}, ids) ==
           GOPT_OK);
    return gopt_session_run(session);
}

/* Adds `count` tokens to the first `length`, and checks the sums of all. */
static void extend(GoptSession *session, int length, int count)
{
    static unsigned seed;
    int64_t ids[BATCH * LONGEST];
    for (int i = 0; i < BATCH * count; i++)
        ids[i] = history[i / count][length + i % count] = (seed = seed * 69069 + 1) >> 30;
    assert(gopt_session_state_length(session) == length);
    assert(feed(session, BATCH, count, ids) == GOPT_OK);
    for (int b = 0; b < BATCH; b++) {
        int64_t sum = 0;
        for (int t = 0; t < length + count; t++)
            sum += 30 * history[b][t] + 3;
        assert(output(session, SUM, NULL)[b] == (float)sum);
    }
}

static void check_contents(GoptSession *session, int length)
{
    const int64_t *shape;
    const float *present = output(session, PRESENT, &shape);
    assert(shape[0] == BATCH && shape[1] == length && shape[2] == 3);
    for (int i = 0; i < BATCH * length * 3; i++)
        assert((int64_t)present[i] == 10 * history[i / 3 / length][i / 3 % length] + i % 3);
}

static void fails(GoptStatus status, GoptStatus wanted, const char *words)
{
    assert(status == wanted && strstr(gopt_last_error(), words));
}

static void test_appending(GoptEngine *engine, GoptSession *session)
{
    assert(gopt_engine_input(engine, PAST)->is_state && !gopt_engine_input(engine, IDS)->is_state);
    extend(session, 0, 5);
    for (int length = 5; length < 300; length++)
        extend(session, length, 1);
    check_contents(session, 300);

    int64_t bad[BATCH * LONGEST] = {OUT_OF_RANGE};
    fails(feed(session, BATCH, LONGEST, bad), GOPT_ERROR_FAULT, "out of range");
    fails(feed(session, 1, 1, history[0]), GOPT_ERROR_INPUT, "'past' has batch = 2");
    fails(gopt_session_truncate_state(session, 301), GOPT_ERROR_ARGUMENT, "has length 300");
    fails(gopt_session_truncate_state(session, -1), GOPT_ERROR_ARGUMENT, "has length 300");
    fails(gopt_session_set_output(session, PRESENT, bad, sizeof bad), GOPT_ERROR_ARGUMENT, "state");
    extend(session, 300, 0);
    check_contents(session, 300);

    assert(gopt_session_truncate_state(session, 7) == GOPT_OK);
    assert(gopt_session_hold_state(session, 1) == GOPT_OK);
    extend(session, 7, 4);
    check_contents(session, 11);
    assert(gopt_session_hold_state(session, 0) == GOPT_OK);
    extend(session, 7, 2);

    GoptSession *fork;
    const int64_t *shape;
    const float *saved = output(session, PRESENT, &shape);
    assert(gopt_session_create(engine, 1, &fork) == GOPT_OK);
    assert(gopt_session_set_input(fork, PAST, GOPT_FLOAT32, 3, shape, saved) == GOPT_OK);
    extend(fork, 9, 3);
    check_contents(fork, 12);
    gopt_session_destroy(fork);

    assert(gopt_session_reset_state(session) == GOPT_OK);
    assert(feed(session, 1, 1, (int64_t[]){2}) == GOPT_OK && *output(session, SUM, NULL) == 63);
}

static GoptStatus count(GoptSession *session, int64_t id)
{
    assert(gopt_session_set_input(session, IDS, GOPT_INT64, 1, (int64_t[]){1}, &id) == GOPT_OK);
    return gopt_session_run(session);
}

static void test_replacing(GoptEngine *engine, GoptSession *session)
{
    assert(gopt_engine_output(engine, 0)->is_state);
    assert(count(session, 3) == GOPT_OK && *output(session, 0, NULL) == 3);
    assert(count(session, 1) == GOPT_OK && *output(session, 0, NULL) == 7);
    fails(count(session, OUT_OF_RANGE), GOPT_ERROR_FAULT, "out of range");
    fails(gopt_session_truncate_state(session, 0), GOPT_ERROR_ARGUMENT, "cannot be truncated");
    assert(count(session, 2) == GOPT_OK && *output(session, 0, NULL) == 16);
    assert(gopt_session_set_input(session, PAST, GOPT_FLOAT32, 1, (int64_t[]){1}, &(float){50}) ==
           GOPT_OK);
    assert(count(session, 1) == GOPT_OK && count(session, 0) == GOPT_OK);
    assert(*output(session, 0, NULL) == 202);
    assert(gopt_session_reset_state(session) == GOPT_OK);
    assert(count(session, 1) == GOPT_OK && *output(session, 0, NULL) == 1);
}

int main(int argc, char **argv)
{
    assert(argc == 3);
    for (int i = 1; i < argc; i++) {
        GoptEngine *engine;
        GoptSession *session;
        assert(gopt_engine_open(argv[i], NULL, &engine) == GOPT_OK);
        assert(gopt_session_create(engine, 2, &session) == GOPT_OK);
        (i == 1 ? test_appending : test_replacing)(engine, session);
        gopt_session_destroy(session);
        gopt_engine_close(engine);
    }
    return 0;
}
