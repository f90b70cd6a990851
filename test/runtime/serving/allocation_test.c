// Each of the runtime's allocations fails in turn. The call says so, and works when it is repeated.
// RUN: gopt %S/Inputs/model.gir -o %t.gopt
// RUN: gopt %S/../state/Inputs/cache.gir -state=present=past -o %t.cache.gopt
// RUN: allocation_test %t.gopt %t.cache.gopt
// RUN: export GOPT_PTXAS=
// RUN: gopt %S/Inputs/model.gir -target=sm_80 -o %t.gopt
// RUN: gopt %S/../state/Inputs/cache.gir -state=present=past -target=sm_80 -o %t.cache.gopt
// RUN: %{emulator} allocation_test %t.gopt %t.cache.gopt
#include "Inputs/request.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>

static int countdown; /* the allocation that brings it to 0 fails, and so do all after it */
static bool has_failed;

static bool fails(void)
{
    has_failed |= countdown > 0 && --countdown == 0;
    errno = has_failed ? ENOMEM : errno;
    return has_failed;
}

/* The linker sends the runtime's calls here. */
// NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses,cert-dcl37-c,cert-dcl51-cpp)
#define WRAP(name, parameters, ...)                                                                \
    void *__real_##name parameters, *__wrap_##name parameters;                                     \
    void *__wrap_##name parameters                                                                 \
    {                                                                                              \
        return fails() ? NULL : __real_##name(__VA_ARGS__);                                        \
    }
WRAP(malloc, (size_t a), a)
WRAP(calloc, (size_t a, size_t b), a, b)
WRAP(aligned_alloc, (size_t a, size_t b), a, b)
WRAP(reallocarray, (void *old, size_t a, size_t b), old, a, b)
// NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses,cert-dcl37-c,cert-dcl51-cpp)

static int refusals;

/* Whether to repeat the call, which is then given memory. */
static bool was_refused(GoptStatus status)
{
    if (status == GOPT_OK)
        return false;
    assert(has_failed && status == GOPT_ERROR_MEMORY && strstr(gopt_last_error(), "memory"));
    has_failed = false;
    refusals++;
    return true;
}

#define INSIST(call) while (was_refused(call))

static void serve(GoptSession *session)
{
    int64_t ids[MOST_IDS] = {3, 0, 2};
    for (int count = 3; count <= MOST_IDS; count *= 5) {
        ids[count - 1] = 1;
        INSIST(request(session, ids, count, 1));
    }
}

/* Each token adds 33. */
static void converse(GoptSession *session)
{
    int64_t ids[MOST_IDS], length = 0;
    for (int i = 0; i < MOST_IDS; i++)
        ids[i] = 1;
    for (int64_t count = 3; count <= MOST_IDS; count *= 5) {
        const void *sum, *present;
        const int64_t *shape;
        INSIST(gopt_session_set_input(session, 0, GOPT_INT64, 2, (int64_t[]){1, count}, ids));
        INSIST(gopt_session_run(session))
        assert(gopt_session_state_length(session) == length);
        length += count;
        INSIST(gopt_session_get_output(session, 0, NULL, NULL, NULL, &sum));
        INSIST(gopt_session_get_output(session, 1, NULL, NULL, &shape, &present));
        assert(*(const float *)sum == (float)(33 * length));
        INSIST(gopt_session_set_input(session, 1, GOPT_FLOAT32, 3, shape, present));
    }
}

int main(int argc, char **argv)
{
    assert(argc == 3);
    for (int i = 1; i < argc; i++) {
        refusals = 0;
        for (int nth = 1; nth == 1 || countdown == 0; nth++) {
            GoptEngine *engine;
            GoptSession *session;
            countdown = nth;
            INSIST(gopt_engine_open(argv[i], NULL, &engine));
            INSIST(gopt_session_create(engine, 2, &session));
            (i == 1 ? serve : converse)(session);
            gopt_session_destroy(session);
            gopt_engine_close(engine);
            has_failed = false;
        }
        assert(refusals > 20);
    }
    return 0;
}
